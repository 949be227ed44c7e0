//! One draw call.

use bytemuck::{Pod, Zeroable};
use openacre_mesh_core::stored::{Impostor, MaterialsView};

use crate::{Asset, ContentHash};

/// The instances of one LOD of one model.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Draw<'a> {
    /// Covers all but the instances, so what a game makes for a draw can be kept under it.
    pub id: ContentHash,
    /// What they are.
    pub kind: Kind,
    /// The name of a type of plant or grass; empty for props.
    pub name: &'a str,
    /// What to draw.
    pub shape: Shape<'a>,
    /// One for each part of a mesh, or an impostor's atlas. An engine's asset has none, or one override.
    pub materials: MaterialsView<'a>,
    /// Whether the matrices turn it inside out, so that front faces become clockwise.
    pub is_mirrored: bool,
    /// A plant's root in the shape's own space, for wind.
    pub root: [f32; 3],
    /// A plant's height above that; 0 for props.
    pub height: f32,
    /// At least one.
    pub instances: &'a [Instance],
}

impl Draw<'_> {
    /// With each instance counted. An engine's asset counts as none.
    pub fn triangles(&self) -> u64 {
        let each = match self.shape {
            Shape::Mesh(asset) => asset.mesh().map_or(0, |it| it.triangles().len()),
            Shape::Impostor(_) => 2,
            Shape::Engine(_) => 0,
        };
        each as u64 * self.instances.len() as u64
    }
}

/// What a draw's instances are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// Props, or the mesh that a proxy has merged some into.
    Prop,
    /// Plants.
    Plant,
    /// Tufts of grass.
    Grass,
}

/// What each instance of a draw shows.
#[derive(Clone, Copy, Debug)]
pub enum Shape<'a> {
    /// A mesh asset, or one of its finer levels.
    Mesh(&'a Asset),
    /// A quad, which [`ImpostorShader`](openacre_mesh_core::stored::ImpostorShader) draws.
    Impostor(Impostor),
    /// An asset that the game's engine loads by name.
    Engine(&'a str),
}

/// One instance, as a vertex buffer takes it: 52 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Instance {
    /// The rows of a matrix from the shape's own space to metres from the camera's eye.
    pub rows: [[f32; 4]; 3],
    /// 1, unless it is fading. One that fades in rises from 0 to 1, and one that fades out from -1 to 0.
    ///
    /// With a dither value `d` from 0 to 1, keep a pixel if `d < weight`, or if `weight < 0` and
    /// `d >= 1 + weight`. The two LODs of an instance then share out its pixels.
    pub weight: f32,
}
