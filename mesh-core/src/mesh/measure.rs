//! Lengths, areas, volumes and geometric normals.

use glam::DVec3;

use super::{CornerId, EdgeId, Mesh, TriangleId};

impl Mesh {
    /// In metres.
    #[inline]
    pub fn edge_length(&self, edge: EdgeId) -> f64 {
        let [a, b] = self.edge_vertices(edge);
        DVec3::from(self.position(a)).distance(self.position(b).into())
    }

    /// In square metres.
    #[inline]
    pub fn triangle_area(&self, triangle: TriangleId) -> f64 {
        self.cross(triangle).length() / 2.0
    }

    /// The unit normal of a triangle's plane, or zero if it has no area.
    #[inline]
    pub fn triangle_normal(&self, triangle: TriangleId) -> [f64; 3] {
        self.cross(triangle).normalize_or_zero().into()
    }

    /// The angle of a triangle at one corner, in degrees.
    pub fn corner_angle(&self, corner: CornerId) -> f64 {
        let at = |corner| DVec3::from(self.position(self.corner_vertex(corner)));
        let (a, b) = (
            at(corner.next()) - at(corner),
            at(corner.previous()) - at(corner),
        );
        libm::atan2(a.cross(b).length(), a.dot(b)).to_degrees()
    }

    /// The surface area, in square metres.
    pub fn area(&self) -> f64 {
        self.triangles()
            .fold(0.0, |sum, triangle| sum + self.triangle_area(triangle))
    }

    /// The enclosed volume in cubic metres, if the mesh is closed; negative if it is inside out.
    pub fn volume(&self) -> f64 {
        let first_corner = |triangle| DVec3::from(self.triangle_positions(triangle)[0]);
        // Measuring from a point of the mesh keeps the digits far from the origin.
        let apex = self.triangles().next().map_or(DVec3::ZERO, first_corner);
        let cone = |triangle| (first_corner(triangle) - apex).dot(self.cross(triangle));
        self.triangles()
            .fold(0.0, |sum, triangle| sum + cone(triangle))
            / 6.0
    }

    #[inline]
    fn cross(&self, triangle: TriangleId) -> DVec3 {
        let [a, b, c] = self.triangle_positions(triangle).map(DVec3::from);
        (b - a).cross(c - a)
    }
}
