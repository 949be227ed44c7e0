//! What a game finds on the entities of a cell.

use std::sync::Arc;

use bevy::math::Affine3A;
use bevy::prelude::*;
use openacre_client::Cell;
use openacre_client::drawing::{Instance, Kind};

/// The root of one revision of a cell. The cell itself has its collision and your own sections.
#[derive(Component, Clone, Debug, Deref)]
pub struct StreamedCell(pub(crate) Cell);

/// On a cell's root while it is shown. Until then it is hidden, and its children may be incomplete.
#[derive(Component, Clone, Copy, Debug)]
pub struct ActiveCell;

/// A mesh of a cell's terrain.
#[derive(Component, Clone, Debug)]
#[non_exhaustive]
pub struct Ground {
    /// The paint layer that it blends over the ground; `None` for the opaque ground itself.
    pub layer: Option<String>,
}

/// A placed model, with a `Name`. It is drawn among the [`Instances`] of its model, unless its `Visibility`
/// is `Hidden`; or else has an [`EngineAsset`]. Moving it does not move what is drawn.
#[derive(Component, Clone, Copy, Debug)]
pub struct Prop(pub(crate) usize);

/// The props, plants or tufts in view that share one level of detail of one model. Each of its materials
/// has such an entity, with the `Name` of a plant's type.
#[derive(Component, Clone, Debug)]
pub struct Instances {
    pub(crate) kind: Kind,
    pub(crate) all: Arc<[Instance]>,
    /// How many at the start cast shadows.
    pub(crate) casting: usize,
    /// The translation that their matrices count from.
    pub(crate) eye: Vec3,
    pub(crate) root: Vec3,
}

impl Instances {
    /// What they are.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// For each, from the space of the mesh or the engine's asset to Bevy's.
    pub fn transforms(&self) -> impl ExactSizeIterator<Item = Affine3A> {
        self.all.iter().map(
            |&Instance {
                 rows: [x, y, z], ..
             }| {
                let from_eye = Mat4::from_cols_array_2d(&[x, y, z, Vec4::W.into()]).transpose();
                Affine3A::from_translation(self.eye) * Affine3A::from_mat4(from_eye)
            },
        )
    }

    /// Where a plant stands, in the space of its mesh.
    pub fn root(&self) -> Vec3 {
        self.root
    }
}

/// The name of what the game itself is to draw for this prop, or for these [`Instances`] of a plant.
#[derive(Component, Clone, Debug, Deref)]
pub struct EngineAsset(pub String);

/// A spawn point, trigger or other entity of the world file.
#[derive(Component, Clone, Debug, Deref)]
pub struct Placed(pub openacre_client::Entity<'static>);
