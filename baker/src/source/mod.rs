//! The description of a world: what a world file holds, or what a program builds in its place.
//!
//! Each type here is one table of the world file, and its documentation is also the file's JSON
//! Schema. Space is right-handed with +Y up, lengths are in metres and angles in degrees.

mod content;
mod detail;
mod file;
mod foliage;
mod foliage_rules;
mod heights;
mod input;
mod material;
mod navigation;
mod partition;
mod placements;
mod reader;
pub mod rules;
mod splines;
mod terrain;
mod textures;
mod values;
mod words;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

pub use content::{
    AssetBounds, Collision, EngineAsset, Entity, NodeEntities, PlacedScene, Placements, Prop,
};
pub use detail::{Detail, PropLod};
pub(crate) use file::{read_bytes, read_text};
pub use foliage::{Exclusion, Foliage, FoliageLayers, FoliageLod, ImportedPoints, Mask};
pub(crate) use foliage_rules::area_of;
pub use input::Input;
pub use material::Material;
pub use navigation::{Agent, Area, Link, Navmesh, Volume};
pub(crate) use openacre_files::portable_path;
pub use openacre_files::table::DecimalMark;
pub use openacre_mesh_core::AlphaMode;
pub use openacre_mesh_core::heightmap::{ByteOrder, Channel, Voids};
pub(crate) use partition::CellChoice;
pub use partition::{Grid, Layer};
pub(crate) use placements::{Placement, PlacementTable};
pub(crate) use reader::Reader;
pub use splines::{Lake, Repeat, River, Road, SplinePoint, Sweep};
pub use terrain::{HoleColor, PaintLayer, Terrain};
pub use textures::{TextureFormat, Textures};

/// A world to bake. Every table is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Openacre world file")]
#[non_exhaustive]
pub struct WorldSource {
    /// The version of this format. Default 1, the only one.
    #[serde(rename = "version")]
    #[schemars(with = "Option<u32>", range(min = 1, max = 1))]
    _version: Option<u32>,
    /// The seed of foliage and grass. Nothing else depends on it. Default 0.
    pub seed: u64,
    /// The streaming grids. Default: `near`, and `far` with cells eight times as wide.
    #[serde(rename = "grid")]
    pub grids: Vec<Grid>,
    /// Data layers. Default: each name that is used is a layer, unloaded and of priority 0.
    #[serde(rename = "layer")]
    pub layers: Vec<Layer>,
    /// Named materials, for the terrain, its paint layers and props.
    #[serde(rename = "material")]
    pub materials: Vec<Material>,
    /// How images are stored.
    pub textures: Textures,
    /// LODs and impostors.
    pub detail: Detail,
    /// The ground.
    pub terrain: Option<Terrain>,
    /// Roads, which are cut into the ground.
    #[serde(rename = "road")]
    pub roads: Vec<Road>,
    /// Lakes and seas.
    #[serde(rename = "lake")]
    pub lakes: Vec<Lake>,
    /// Rivers, which are cut into the ground after the roads.
    #[serde(rename = "river")]
    pub rivers: Vec<River>,
    /// Assets that the game's engine loads by name.
    #[serde(rename = "asset")]
    pub assets: Vec<EngineAsset>,
    /// Models placed one by one.
    #[serde(rename = "prop")]
    pub props: Vec<Prop>,
    /// Tables of props, as CSV.
    pub placements: Vec<Placements>,
    /// Scenes that are split into a prop for each node.
    #[serde(rename = "scene")]
    pub scenes: Vec<PlacedScene>,
    /// Things with no mesh, such as spawn points and triggers.
    #[serde(rename = "entity")]
    pub entities: Vec<Entity>,
    /// Types of plant, which are scattered on the terrain, imported or placed by hand.
    pub foliage: Vec<Foliage>,
    /// Types of grass, which cells hold as masks and a game generates round its camera.
    pub grass: Vec<Foliage>,
    /// Images that steer foliage and grass.
    #[serde(rename = "mask")]
    pub masks: Vec<Mask>,
    /// Ground that foliage and grass keep off.
    #[serde(rename = "exclusion")]
    pub exclusions: Vec<Exclusion>,
    /// Files of plants.
    pub foliage_layers: FoliageLayers,
    /// Navigation. Default: none is baked.
    pub navmesh: Option<Navmesh>,
    /// The journal of edits, which every bake applies if it exists. Default: the world file's name
    /// with the extension `edits`; none for a world that is described in code.
    pub edits: Option<PathBuf>,
    /// More folders from which models may take textures, material libraries and buffers. The world
    /// file's folder and each model's own are always allowed.
    pub asset_folders: Vec<PathBuf>,
    /// What relative paths start from. Default: the working directory.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    text: Option<file::Text>,
}
