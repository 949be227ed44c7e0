//! Shapes made from numbers. Each has normals, one UV set and polygon groups, and no material.

mod boxes;
mod lathe;
mod loft;
mod outline;
mod prism;
mod rings;
mod round;
mod sweep;

use glam::{DVec2, DVec3};
use openacre_mesh_core::{Attribute, IndexedMesh};

pub use boxes::{Cuboid, Plane, cuboid, cuboid_between, plane};
pub use lathe::{Lathe, lathe};
pub use loft::{Loft, loft};
pub use prism::{Prism, prism};
pub use round::{Cone, Cylinder, Sphere, Torus, cone, cylinder, sphere, torus};
pub use sweep::{Sweep, sweep};

use crate::{Error, Mesh, numbers};

#[derive(Clone, Copy)]
struct Corner {
    vertex: u32,
    normal: DVec3,
    uv: DVec2,
}

/// A shape under construction, round the origin.
#[derive(Default)]
struct Shell {
    positions: Vec<DVec3>,
    triangles: Vec<[Corner; 3]>,
    polygons: Vec<u32>,
}

impl Shell {
    fn vertex(&mut self, position: DVec3) -> u32 {
        self.positions.push(position);
        self.positions.len() as u32 - 1
    }

    /// Leaves out triangles that repeat a vertex, as half of each quad at a pole does.
    fn polygon(&mut self, triangles: impl IntoIterator<Item = [Corner; 3]>) {
        let polygon = self.polygons.last().map_or(0, |last| last + 1);
        let is_proper = |[a, b, c]: &[Corner; 3]| {
            a.vertex != b.vertex && b.vertex != c.vertex && c.vertex != a.vertex
        };
        self.triangles
            .extend(triangles.into_iter().filter(is_proper));
        self.polygons.resize(self.triangles.len(), polygon);
    }

    fn quad(&mut self, [a, b, c, d]: [Corner; 4]) {
        self.polygon([[a, b, c], [a, c, d]]);
    }

    fn finish(self, center: [f64; 3]) -> Result<Mesh, Error> {
        numbers::finite("center", &center)?;
        let moved = self
            .positions
            .iter()
            .map(|&at| (at + DVec3::from(center)).to_array());
        let triangles = self
            .triangles
            .iter()
            .map(|of| of.map(|corner| corner.vertex));
        let mut shape = IndexedMesh::new(moved.collect(), triangles.collect());
        shape.normals = Some(self.attribute(|corner| corner.normal.as_vec3().to_array()));
        shape.uvs = vec![self.attribute(|corner| corner.uv.as_vec2().to_array())];
        shape.polygons = self.polygons;
        Ok(Mesh::from_indexed(&shape)?.0)
    }

    fn attribute<T>(&self, value: impl Fn(&Corner) -> T) -> Attribute<T> {
        let corners = (0..self.triangles.len() as u32).map(|at| [0, 1, 2].map(|k| 3 * at + k));
        Attribute {
            values: self.triangles.as_flattened().iter().map(value).collect(),
            corners: Some(corners.collect()),
        }
    }
}

fn at_least(name: &'static str, value: u32, least: u32) -> Result<(), Error> {
    let expected = ["", "1 or more", "2 or more", "3 or more"][least as usize];
    Error::check_setting(value >= least, name, value, expected)
}
