//! What a game finds on the entities of a cell.

use bevy::prelude::*;
use openacre_client::Cell;
use openacre_foliage::Id;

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

/// A placed model, with a `Name`. It has a child for each of its materials, or an [`EngineAsset`].
#[derive(Component, Clone, Copy, Debug)]
pub struct Prop;

/// A plant or a tuft of grass near the camera. It is spawned anew when its level of detail changes.
#[derive(Component, Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Plant {
    /// The same in every bake.
    pub id: Id,
    /// Its level of detail, from 0.
    pub lod: usize,
    /// Whether it is grass.
    pub is_grass: bool,
}

/// The name of what the game itself is to draw for this prop or plant.
#[derive(Component, Clone, Debug, Deref)]
pub struct EngineAsset(pub String);

/// A spawn point, trigger or other entity of the world file.
#[derive(Component, Clone, Debug, Deref)]
pub struct Placed(pub openacre_client::Entity<'static>);
