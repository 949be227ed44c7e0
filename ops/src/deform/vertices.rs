//! Points in each space, and a mesh at rest in the form that the kernel reads.

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Mat2, Vec2, Vec3};
use openacre_mesh_core::{Bounds, RenderMesh};

use super::real::{LANES, Lanes};
use crate::Error;

/// A point in a model's own space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct ObjectPoint(pub [f32; 3]);

/// A point in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct WorldPoint(pub [f64; 3]);

/// A point measured from the camera, along the world's axes. What is near the camera keeps its digits
/// anywhere in the world.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(transparent)]
pub struct CameraPoint(pub [f32; 3]);

impl WorldPoint {
    /// The same point, from a camera.
    pub fn seen_from(self, camera: Self) -> CameraPoint {
        CameraPoint(
            (DVec3::from(self.0) - DVec3::from(camera.0))
                .as_vec3()
                .to_array(),
        )
    }
}

impl CameraPoint {
    /// The same point, in the world.
    pub fn in_world(self, camera: WorldPoint) -> WorldPoint {
        WorldPoint((Vec3::from(self.0).as_dvec3() + DVec3::from(camera.0)).to_array())
    }
}

/// A position and a weight; or how both change along a tangent.
pub(super) type Rest<R> = [R; 4];

/// A mesh at rest, ready to be deformed under any placement.
#[derive(Clone, Debug)]
pub struct Vertices {
    pub(super) count: usize,
    pub(super) points: Vec<Rest<Lanes>>,
    /// The first crossed with the second is the normal.
    pub(super) tangents: Vec<[Rest<Lanes>; 2]>,
    pub(super) bounds: Option<Bounds>,
}

impl Vertices {
    /// Weights are clamped to 0 to 1. The triangles show how the weights change over the surface,
    /// which is what turns a bending blade's normals.
    ///
    /// # Errors
    /// If the lengths differ, an index is out of range, or a number is not finite.
    pub fn new(
        positions: &[ObjectPoint],
        normals: &[[f32; 3]],
        weights: &[f32],
        triangles: &[[u32; 3]],
    ) -> Result<Self, Error> {
        let (count, refuse) = (positions.len(), |cause| {
            Err(Error::unsuitable("deform the vertices", cause))
        });
        if normals.len() != count || weights.len() != count {
            return refuse(format!(
                "there are {count} positions, {} normals and {} weights",
                normals.len(),
                weights.len()
            ));
        }
        if let Some(index) = triangles
            .as_flattened()
            .iter()
            .find(|&&index| index as usize >= count)
        {
            return refuse(format!(
                "a triangle uses vertex {index}, but there are only {count}"
            ));
        }
        let is_finite = |at: usize| {
            positions[at]
                .0
                .iter()
                .chain(&normals[at])
                .chain([&weights[at]])
                .all(|it| it.is_finite())
        };
        if let Some(vertex) = (0..count).find(|&at| !is_finite(at)) {
            return refuse(format!("vertex {vertex} has a number that is not finite"));
        }
        let rest = |at: usize| Vec3::from(positions[at].0).extend(weights[at].clamp(0.0, 1.0));
        let frames: Vec<_> = normals
            .iter()
            .map(|&it| Vec3::from(it).normalize_or(Vec3::Y).any_orthonormal_pair())
            .collect();
        // The slope of the weight that best fits each vertex's edges, by least squares.
        let mut fits = vec![(Mat2::ZERO, Vec2::ZERO); count];
        for [from, to] in triangles
            .iter()
            .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a], [b, a], [c, b], [a, c]])
        {
            let (edge, (along, across)) = (
                rest(to as usize) - rest(from as usize),
                frames[from as usize],
            );
            let (flat, fit) = (
                Vec2::new(edge.truncate().dot(along), edge.truncate().dot(across)),
                &mut fits[from as usize],
            );
            *fit = (
                fit.0 + Mat2::from_cols(flat * flat.x, flat * flat.y),
                fit.1 + flat * edge.w,
            );
        }
        let runs = count.div_ceil(LANES);
        let (mut points, mut tangents) = (
            vec![Rest::<Lanes>::default(); runs],
            vec![[Rest::<Lanes>::default(); 2]; runs],
        );
        for (vertex, (&(spread, pull), (along, across))) in fits.iter().zip(frames).enumerate() {
            let size = spread.x_axis.x + spread.y_axis.y;
            let slope = (spread / size + Mat2::IDENTITY * 1e-6).inverse() * pull / size;
            let slope = if slope.is_finite() { slope } else { Vec2::ZERO };
            let ([first, second], point) =
                (&mut tangents[vertex / LANES], &mut points[vertex / LANES]);
            for (columns, values) in [
                (point, rest(vertex)),
                (first, along.extend(slope.x)),
                (second, across.extend(slope.y)),
            ] {
                (0..4).for_each(|column| columns[column].0[vertex % LANES] = values[column]);
            }
        }
        let bounds = Bounds::of_points(positions.iter().map(|point| point.0.map(f64::from)));
        Ok(Self {
            count,
            points,
            tangents,
            bounds,
        })
    }

    /// With one channel of the vertex colours as the weight: 0 for red, up to 3 for alpha. With no
    /// colours every weight is 1.
    ///
    /// # Errors
    /// If `channel` is above 3, or as [`new`](Self::new).
    pub fn of_colored(mesh: &RenderMesh, channel: usize) -> Result<Self, Error> {
        Error::check_setting(channel < 4, "channel", channel, "from 0 to 3")?;
        let positions: Vec<_> = mesh
            .positions
            .iter()
            .map(|point| ObjectPoint(point.map(|at| at as f32)))
            .collect();
        let weights: Vec<_> = (0..positions.len())
            .map(|at| mesh.colors.get(at).map_or(1.0, |color| color[channel]))
            .collect();
        Self::new(
            &positions,
            &mesh.normals,
            &weights,
            mesh.indices.as_chunks().0,
        )
    }

    /// For a shader's vertex buffer: each vertex's position, and its two tangents. The fourth number
    /// of each is the weight, or its slope along that tangent.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = [[f32; 4]; 3]> {
        (0..self.count).map(|vertex| {
            let [along, across] = &self.tangents[vertex / LANES];
            [&self.points[vertex / LANES], along, across]
                .map(|it| it.each_ref().map(|lanes| lanes.0[vertex % LANES]))
        })
    }
}
