//! The description of a world: what a world file holds, or what a program builds in its place.
//!
//! Each type here is one table of the world file, and its documentation is also the file's JSON
//! Schema. Space is right-handed with +Y up, lengths are in metres and angles in degrees.

mod content;
mod file;
mod input;
mod material;
mod navigation;
pub(crate) mod rules;
mod terrain;
mod values;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

pub use content::{
    AssetBounds, Collision, DecimalMark, EngineAsset, Entity, Level, NodeEntities, Placements, Prop,
};
pub(crate) use file::{read_bytes, read_text};
pub use input::Input;
pub use material::{Alpha, Material};
pub use navigation::{Agent, Area, Link, Navmesh, Volume};
pub(crate) use openacre_mesh_core::files::portable_path;
pub use terrain::{ByteOrder, Channel, HoleColor, PaintLayer, Terrain, Voids};

/// A world to bake. Every table is optional.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Openacre world file")]
#[non_exhaustive]
pub struct WorldSource {
    /// The world's random seed. Terrain, props and entities do not depend on it. Default 0.
    pub seed: u64,
    /// The streaming grids. Default: `near`, and `far` with cells eight times as wide.
    #[serde(rename = "grid")]
    pub grids: Vec<Grid>,
    /// Named materials, for the terrain, its paint layers and props.
    #[serde(rename = "material")]
    pub materials: Vec<Material>,
    /// The ground.
    pub terrain: Option<Terrain>,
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
    pub scenes: Vec<Level>,
    /// Things with no mesh, such as spawn points and triggers.
    #[serde(rename = "entity")]
    pub entities: Vec<Entity>,
    /// Navigation. Default: none is baked.
    pub navmesh: Option<Navmesh>,
    /// What relative paths start from. Default: the working directory.
    #[serde(skip)]
    pub folder: PathBuf,
    #[serde(skip)]
    text: Option<file::Text>,
}

/// Square cells of one size, loaded within one range.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Grid {
    /// What terrain, props and entities call it.
    pub name: String,
    /// The side of a cell, in metres, from 1 to 32768. Smaller cells load in smaller steps, but
    /// there are more of them.
    #[schemars(range(min = 1, max = 32768))]
    pub cell_size: f64,
    /// How near an observer must be for a cell to load, in metres; at most 128 cells.
    #[schemars(range(min = 0))]
    pub loading_range: f64,
    /// How long a cell stays after leaving that range, in seconds. Default 2.
    #[serde(default = "Grid::default_unload_delay")]
    #[schemars(range(min = 0))]
    pub unload_delay: f64,
    /// Levels of distant proxies. Only 0, the default, is supported.
    #[serde(default)]
    #[schemars(range(max = 0))]
    pub hlod_levels: u32,
}

impl Grid {
    /// A grid with the default unload delay.
    pub fn new(name: impl Into<String>, cell_size: f64, loading_range: f64) -> Self {
        Self {
            name: name.into(),
            cell_size,
            loading_range,
            unload_delay: Self::default_unload_delay(),
            hlod_levels: 0,
        }
    }

    pub(crate) fn stored(&self) -> openacre_worldpart::Grid {
        let mut grid =
            openacre_worldpart::Grid::new(&self.name, self.cell_size, self.loading_range);
        grid.unload_delay = self.unload_delay;
        grid
    }

    fn default_unload_delay() -> f64 {
        2.0
    }
}
