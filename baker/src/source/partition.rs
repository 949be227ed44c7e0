//! The tables that say how a world is cut up: grids and data layers.

use openacre_worldpart::{self as worldpart, Channel, Channels, LayerState};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, de};

use super::{Entity, PlacedScene, Prop};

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
    /// Levels of distant proxies, at most 12. Each doubles the cell size and the range. Default 0.
    #[serde(default)]
    #[schemars(range(max = 12))]
    pub hlod_levels: u16,
    /// The most triangles that the small props of one proxy are merged into, and the most props that
    /// it keeps as instances; at least 64. Default 8192.
    #[serde(default = "Grid::default_hlod_triangles")]
    pub hlod_triangles: u32,
    /// Cuts props and entities into storeys this high, in metres. Default: no storeys.
    pub cell_height: Option<f64>,
    /// How near an observer must also be vertically, in metres. Default: `loading_range` if there
    /// are storeys, and otherwise any distance.
    pub vertical_range: Option<f64>,
    /// Splits a cell into quarters, up to four times over, while it and its assets take more bytes
    /// than this. Default: cells are not split.
    pub split_bytes: Option<u64>,
    /// The channels whose sections are compressed; `true` is all of them. Default false.
    #[serde(default = "no_channels", deserialize_with = "read_channels")]
    #[schemars(schema_with = "channels_schema", skip_serializing_if = "is_any")]
    pub compress: Channels,
}

impl Grid {
    /// A flat grid with the default unload delay, and no proxies.
    pub fn new(name: impl Into<String>, cell_size: f64, loading_range: f64) -> Self {
        Self {
            name: name.into(),
            cell_size,
            loading_range,
            unload_delay: Self::default_unload_delay(),
            hlod_levels: 0,
            hlod_triangles: Self::default_hlod_triangles(),
            cell_height: None,
            vertical_range: None,
            split_bytes: None,
            compress: Channels::NONE,
        }
    }

    pub(crate) fn stored(&self) -> worldpart::Grid {
        let mut grid = worldpart::Grid::new(&self.name, self.cell_size, self.loading_range);
        (grid.unload_delay, grid.hlod_levels) = (self.unload_delay, self.hlod_levels);
        grid.cell_height = self.cell_height;
        let by_default = self.cell_height.map(|_| self.loading_range.min(1e6));
        grid.vertical_range = self.vertical_range.or(by_default);
        grid
    }

    fn default_unload_delay() -> f64 {
        2.0
    }

    fn default_hlod_triangles() -> u32 {
        8192
    }
}

fn no_channels() -> Channels {
    Channels::NONE
}

/// Keeps a default out of the schema, where it would not be written as users write it.
fn is_any<T>(_: &T) -> bool {
    true
}

fn read_channels<'de, D: Deserializer<'de>>(input: D) -> Result<Channels, D::Error> {
    #[derive(Deserialize)]
    #[serde(
        untagged,
        expecting = "expected true, false, or a list of channels' names"
    )]
    enum Choice {
        All(bool),
        Named(Vec<String>),
    }
    match Choice::deserialize(input)? {
        Choice::All(true) => Ok(Channels::ALL),
        Choice::All(false) => Ok(Channels::NONE),
        Choice::Named(names) => (names.iter())
            .map(|name| name.parse::<Channel>().map_err(de::Error::custom))
            .collect(),
    }
}

fn channels_schema(_: &mut SchemaGenerator) -> Schema {
    let names = ["render", "collision", "navigation", "game"];
    json_schema!({ "anyOf": [{ "type": "boolean" }, { "type": "array", "items": { "enum": names } }] })
}

fn state_schema(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "enum": ["unloaded", "loaded", "active"] })
}

/// Content that each client switches on and off, such as a festival's stalls.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Layer {
    /// What props, entities and clients call it; at most 64 bytes.
    pub name: String,
    /// Added to the priority of each of its cells. Default 0.
    #[serde(default)]
    pub priority: i32,
    /// Its state for a client that has not chosen one. Default unloaded.
    #[serde(default)]
    #[schemars(schema_with = "state_schema")]
    pub state: LayerState,
}

impl Layer {
    /// An unloaded layer of priority 0.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            priority: 0,
            state: LayerState::Unloaded,
        }
    }

    pub(crate) fn stored(&self) -> worldpart::Layer {
        let mut layer = worldpart::Layer::new(&self.name);
        (layer.priority, layer.initial) = (self.priority, self.state);
        layer
    }
}

/// What a table says about the cell that its things go to.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct CellChoice<'a> {
    pub(crate) grid: Option<&'a str>,
    pub(crate) layer: Option<&'a str>,
    pub(crate) always_loaded: bool,
}

macro_rules! chooses_a_cell {
    ($($table:ty),*) => {$(
        impl $table {
            pub(crate) fn cell_choice(&self) -> CellChoice<'_> {
                CellChoice {
                    grid: self.grid.as_deref(),
                    layer: self.layer.as_deref(),
                    always_loaded: self.always_loaded,
                }
            }
        }
    )*};
}

chooses_a_cell!(Prop, PlacedScene, Entity);
