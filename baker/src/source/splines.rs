//! The `[[road]]`, `[[river]]` and `[[lake]]` tables.

use std::path::PathBuf;

use openacre_mesh_core::Scene;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::rules::{MAX_COORDINATE, each, within};
use super::values::exactly;
use super::{Area, Collision, Input, WorldSource};
use crate::error::Fault;

/// A point that a spline passes through: `[x, z]`, or `[x, y, z]` to hold a road at that height.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "Vec<f64>")]
#[non_exhaustive]
pub struct SplinePoint {
    /// Its x and z.
    pub at: [f64; 2],
    /// Its y, if that is given.
    pub height: Option<f64>,
}

impl From<[f64; 2]> for SplinePoint {
    fn from(at: [f64; 2]) -> Self {
        Self { at, height: None }
    }
}

impl From<[f64; 3]> for SplinePoint {
    fn from([x, y, z]: [f64; 3]) -> Self {
        Self {
            at: [x, z],
            height: Some(y),
        }
    }
}

impl TryFrom<Vec<f64>> for SplinePoint {
    type Error = String;

    fn try_from(numbers: Vec<f64>) -> Result<Self, String> {
        match numbers[..] {
            [x, z] => Ok([x, z].into()),
            [x, y, z] => Ok([x, y, z].into()),
            _ => Err(format!(
                "expected x and z, or x, y and z; found {} numbers",
                numbers.len()
            )),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number, or one for each point")]
enum Widths {
    One(f64),
    Each(Vec<f64>),
}

fn widths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f64>, D::Error> {
    Ok(match Widths::deserialize(deserializer)? {
        Widths::One(width) => vec![width],
        Widths::Each(widths) => widths,
    })
}

fn path<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<PathBuf>, D::Error> {
    let text = String::deserialize(deserializer)?;
    (super::portable_path(&text).map(Some)).map_err(de::Error::custom)
}

/// A road, which is cut into the terrain, and which plants keep off.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Road {
    /// The name of the props that it makes. Default: none.
    pub name: String,
    /// Two or more: `[x, z]`, or `[x, y, z]` to hold it at that height. Give this or `file`.
    #[schemars(with = "Vec<Vec<f64>>")]
    pub points: Vec<SplinePoint>,
    /// A GeoJSON or OBJ file, each of whose lines is a road.
    #[serde(deserialize_with = "path")]
    pub file: Option<PathBuf>,
    /// The easting and the northing, in a GeoJSON file, of the world's x = 0, z = 0. Default 0, 0.
    #[serde(deserialize_with = "exactly")]
    pub origin: [f64; 2],
    /// In metres: one number, or one for each point. Default 6.
    #[serde(deserialize_with = "widths")]
    #[schemars(with = "Widths")]
    pub width: Vec<f64>,
    /// Its steepest rise over run. Default 0.2.
    pub max_grade: f64,
    /// The length over which the ground's heights are averaged, in metres. Default 20.
    pub smoothing: f64,
    /// That of its cuttings and embankments, in degrees. Default 35.
    pub bank_slope: f64,
    /// How far those may reach, in metres. They steepen to end by then. Default 24.
    pub bank_width: f64,
    /// The paint layer that covers it. Default: none.
    pub paint: Option<String>,
    /// Its area type in the navmesh. Default: that of the ground.
    pub area: Option<Area>,
    /// Models that are bent along it, such as its surface or a rail.
    pub sweep: Vec<Sweep>,
    /// Props that are repeated along it, such as lamps or a fence.
    pub repeat: Vec<Repeat>,
}

impl Default for Road {
    fn default() -> Self {
        Self {
            name: String::new(),
            points: Vec::new(),
            file: None,
            origin: [0.0; 2],
            width: vec![6.0],
            max_grade: 0.2,
            smoothing: 20.0,
            bank_slope: 35.0,
            bank_width: 24.0,
            paint: None,
            area: None,
            sweep: Vec::new(),
            repeat: Vec::new(),
        }
    }
}

/// A model that runs along +z, with y = 0 on the road. Copies are laid end to end, and bent.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Sweep {
    /// The model.
    pub mesh: Option<Input<Scene>>,
    /// Metres to the right of the road's middle. Default 0.
    pub offset: f64,
    /// What it collides as. Default: its triangles.
    pub collision: Collision,
}

/// A prop that stands on the ground at even distances, with its +z along the road.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Repeat {
    /// Its model. Give this or `asset`.
    pub mesh: Option<Input<Scene>>,
    /// The name of an engine's asset.
    pub asset: Option<String>,
    /// About how many metres apart they stand.
    pub spacing: f64,
    /// Metres to the right of the road's middle. Default 0.
    pub offset: f64,
    /// Degrees by which each is turned about y. Default 0.
    pub turn: f64,
    /// Whether each, which is `spacing` long, is tilted and stretched to meet the next. Default false.
    pub join: bool,
    /// What it collides as. Default: what its file has authored, or else its triangles.
    pub collision: Collision,
}

/// A river. It flows from its higher end, and never uphill, in a bed that is cut into the terrain.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct River {
    /// The name of the props that are its surface. Default: none.
    pub name: String,
    /// The x and z of two or more points. Give this or `file`.
    #[schemars(with = "Vec<Vec<f64>>")]
    pub points: Vec<SplinePoint>,
    /// A GeoJSON or OBJ file, each of whose lines is a river.
    #[serde(deserialize_with = "path")]
    pub file: Option<PathBuf>,
    /// The easting and the northing, in a GeoJSON file, of the world's x = 0, z = 0. Default 0, 0.
    #[serde(deserialize_with = "exactly")]
    pub origin: [f64; 2],
    /// In metres: one number, or one for each point. Default 8.
    #[serde(deserialize_with = "widths")]
    #[schemars(with = "Widths")]
    pub width: Vec<f64>,
    /// Of the water in its middle, in metres. Default 1.5.
    pub depth: f64,
    /// That of its banks, in degrees. Default 35.
    pub bank_slope: f64,
    /// How far those may reach, in metres. They steepen to end by then. Default 24.
    pub bank_width: f64,
    /// The paint layer that covers its bed. Default: none.
    pub paint: Option<String>,
    /// The material of its surface. Default: clear blue.
    pub material: Option<String>,
    /// The area type, in the navmesh, of water that can be waded. Default: that of the ground.
    pub area: Option<Area>,
    /// Deeper water than this is not walked, in metres. Default 1.
    pub wading_depth: f64,
}

impl Default for River {
    fn default() -> Self {
        Self {
            name: String::new(),
            points: Vec::new(),
            file: None,
            origin: [0.0; 2],
            width: vec![8.0],
            depth: 1.5,
            bank_slope: 35.0,
            bank_width: 24.0,
            paint: None,
            material: None,
            area: None,
            wading_depth: 1.0,
        }
    }
}

/// Level water over the ground within an outline.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Lake {
    /// The name of the props that are its surface. Default: none.
    pub name: String,
    /// The x and z of three or more corners. With neither this nor `file`, it is a sea over all the terrain.
    #[schemars(with = "Vec<Vec<f64>>")]
    pub points: Vec<SplinePoint>,
    /// A GeoJSON or OBJ file, each of whose polygons or lines is the outline of a lake.
    #[serde(deserialize_with = "path")]
    pub file: Option<PathBuf>,
    /// The easting and the northing, in a GeoJSON file, of the world's x = 0, z = 0. Default 0, 0.
    #[serde(deserialize_with = "exactly")]
    pub origin: [f64; 2],
    /// The y of its surface. Default: that of the lowest ground on its outline.
    pub level: Option<f64>,
    /// The material of its surface. Default: clear blue.
    pub material: Option<String>,
    /// The area type, in the navmesh, of water that can be waded. Default: that of the ground.
    pub area: Option<Area>,
    /// Deeper water than this is not walked, in metres. Default 1.
    pub wading_depth: f64,
}

impl Default for Lake {
    fn default() -> Self {
        Self {
            name: String::new(),
            points: Vec::new(),
            file: None,
            origin: [0.0; 2],
            level: None,
            material: None,
            area: None,
            wading_depth: 1.0,
        }
    }
}

pub(super) fn check(source: &WorldSource) -> Result<(), Fault> {
    let counts = [
        ("road", source.roads.len()),
        ("river", source.rivers.len()),
        ("lake", source.lakes.len()),
    ];
    if let Some((table, _)) = counts
        .iter()
        .find(|it| it.1 > 0 && source.terrain.is_none())
    {
        return Err(Fault::new(
            format!("{table}[0]"),
            "the world has no [terrain] for it to lie on",
        ));
    }
    each("road", &source.roads, check_road)?;
    each("river", &source.rivers, |it| {
        check_banks(it.bank_slope, it.bank_width)?;
        within("depth", &[it.depth], 0.01..=1000.0)?;
        check_water(&it.points, it.area, it.wading_depth)
    })?;
    each("lake", &source.lakes, |it| {
        within(
            "level",
            it.level.as_slice(),
            -MAX_COORDINATE..=MAX_COORDINATE,
        )?;
        check_water(&it.points, it.area, it.wading_depth)
    })
}

fn check_banks(slope: f64, width: f64) -> Result<(), Fault> {
    within("bank_slope", &[slope], 1.0..=89.0).and(within("bank_width", &[width], 0.0..=500.0))
}

fn check_area(area: Option<Area>) -> Result<(), Fault> {
    match area {
        Some(Area::Type(number)) => within("area", &[number], 0..=63),
        _ => Ok(()),
    }
}

fn check_water(points: &[SplinePoint], area: Option<Area>, wading_depth: f64) -> Result<(), Fault> {
    if let Some(index) = points.iter().position(|it| it.height.is_some()) {
        let message = "give only x and z, since water finds its own level";
        return Err(Fault::new(format!("points[{index}]"), message));
    }
    check_area(area).and(within("wading_depth", &[wading_depth], 0.0..=1e6))
}

fn check_road(road: &Road) -> Result<(), Fault> {
    within("max_grade", &[road.max_grade], 0.0..=10.0)?;
    within("smoothing", &[road.smoothing], 0.0..=500.0)?;
    check_banks(road.bank_slope, road.bank_width).and(check_area(road.area))?;
    each("sweep", &road.sweep, |it| {
        within("offset", &[it.offset], -500.0..=500.0)?;
        (it.mesh.as_ref().map(drop)).ok_or_else(|| Fault::new("mesh", "it is missing"))
    })?;
    each("repeat", &road.repeat, |it| {
        if it.mesh.is_some() == it.asset.is_some() {
            return Err(Fault::new("", "give either `mesh` or `asset`"));
        }
        within("spacing", &[it.spacing], 0.1..=10_000.0)?;
        within("offset", &[it.offset], -500.0..=500.0).and(within(
            "turn",
            &[it.turn],
            -360.0..=360.0,
        ))
    })
}
