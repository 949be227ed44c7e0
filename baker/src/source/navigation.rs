//! The `[navmesh]` table.

use std::collections::BTreeMap;

use openacre_navmesh::build::{self, Settings, Shape};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{exactly, some_exactly};

/// Bakes navigation over the terrain and all that has collision.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Navmesh {
    /// How it is built, for agent 0. Up must be +y, and the default tile is no wider than a cell.
    #[serde(flatten)]
    pub settings: Settings,
    /// The grid whose cells hold the tiles. Default: the finest.
    pub grid: Option<String>,
    /// The x and z of two opposite corners: only tiles that touch this rectangle are built.
    /// Default: the whole world.
    #[serde(deserialize_with = "some_exactly")]
    pub region: Option<[f64; 4]>,
    /// Whether each cell also stores its part of the coarse graph. If not, reading the graph works it
    /// out. Default true.
    pub coarse_graph: bool,
    /// The area type of each paint layer or material, by name. Others have type 0.
    pub areas: BTreeMap<String, Area>,
    /// Shapes that give the floors in them an area type. A later one wins.
    #[serde(rename = "volume")]
    pub volumes: Vec<Volume>,
    /// Ways that are not walked, such as ladders.
    #[serde(rename = "link")]
    pub links: Vec<Link>,
    /// Agents 1 to 7, each with a navmesh of its own.
    #[serde(rename = "agent")]
    pub agents: Vec<Agent>,
}

impl Default for Navmesh {
    fn default() -> Self {
        Self {
            settings: Settings::default(),
            grid: None,
            region: None,
            coarse_graph: true,
            areas: BTreeMap::new(),
            volumes: Vec::new(),
            links: Vec::new(),
            agents: Vec::new(),
        }
    }
}

/// An area type: a number, or the word "unwalkable".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(
    rename_all = "lowercase",
    expecting = "expected an area type from 0 to 63, or \"unwalkable\""
)]
#[non_exhaustive]
pub enum Area {
    /// Solid, but never walked on.
    Unwalkable,
    /// From 0 to 63.
    #[serde(untagged)]
    Type(u8),
}

impl Area {
    /// As the builder takes it.
    pub fn number(self) -> u8 {
        match self {
            Self::Type(number) => number,
            Self::Unwalkable => build::UNWALKABLE,
        }
    }
}

/// A shape that gives the floors in it an area type.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Volume {
    /// A box, a cylinder or a convex outline.
    pub shape: Shape,
    /// With "unwalkable", agents keep their radius from it.
    pub area: Area,
}

impl Volume {
    /// A shape with its area type.
    pub fn new(shape: Shape, area: Area) -> Self {
        Self { shape, area }
    }
}

/// A way between two floors.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Link {
    /// Where it begins.
    #[serde(deserialize_with = "exactly")]
    pub start: [f64; 3],
    /// Where it ends.
    #[serde(deserialize_with = "exactly")]
    pub end: [f64; 3],
    /// Each end joins the nearest floor within this many metres. Default 1.
    pub radius: Option<f64>,
    /// Whether it cannot be taken back. Default false.
    #[serde(default)]
    pub one_way: bool,
    /// The area type, from 0 to 63, by which a query prices it. Default 0.
    #[serde(default)]
    pub area: u8,
    /// Comes back in paths. Default 0.
    #[serde(default)]
    pub id: u32,
}

impl Link {
    /// A link that can be taken both ways.
    pub fn new(start: [f64; 3], end: [f64; 3]) -> Self {
        Self {
            start,
            end,
            radius: None,
            one_way: false,
            area: 0,
            id: 0,
        }
    }

    pub(crate) fn to_build(&self) -> build::Link {
        let mut link = build::Link::new(self.start, self.end);
        link.radius = self.radius.unwrap_or(link.radius);
        (link.two_way, link.area, link.user_id) = (!self.one_way, self.area, self.id);
        link
    }
}

/// Another size of agent. What it leaves out is as for agent 0.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Agent {
    /// Its clearance from walls, in metres.
    pub radius: Option<f64>,
    /// The headroom that it needs, in metres.
    pub height: Option<f64>,
    /// Its highest step, in metres.
    pub climb: Option<f64>,
    /// Its steepest ground, in degrees.
    pub max_slope: Option<f64>,
}

impl Agent {
    pub(crate) fn settings(&self, first: &Settings) -> Settings {
        let mut settings = first.clone();
        settings.agent_radius = self.radius.unwrap_or(first.agent_radius);
        settings.agent_height = self.height.unwrap_or(first.agent_height);
        settings.agent_climb = self.climb.unwrap_or(first.agent_climb);
        settings.max_slope = self.max_slope.unwrap_or(first.max_slope);
        settings
    }
}
