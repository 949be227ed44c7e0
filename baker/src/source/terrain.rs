//! The `[terrain]` table and its paint layers.

use openacre_mesh_core::{Heightfield, Raster};
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{PerAxis, exactly, some_exactly};
use super::{ByteOrder, Channel, Input, Voids, words};

/// The ground. The sample in column `c`, row `r` lies at `origin + (c, r) * spacing`, and at the
/// height `stored value * height_scale + height_offset`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Terrain {
    /// A PNG, RAW, EXR, SRTM or GeoTIFF file. Give this or `tiles`.
    pub heightmap: Option<Input<Heightfield>>,
    /// Heightmap files to join: rows from north to south, each from west to east. An empty string
    /// leaves a void.
    pub tiles: Vec<Vec<String>>,
    /// Whether neighbouring tiles repeat their common edge. Default: as their coordinates say, or else
    /// they do if all such edges match.
    pub shared_edges: Option<bool>,
    /// The part to bake: its first column and row, then its columns and rows. Default: all.
    #[serde(deserialize_with = "some_exactly")]
    pub window: Option<[usize; 4]>,
    /// Metres between columns and between rows. Default: what the file says.
    #[serde(deserialize_with = "PerAxis::<2>::read_some")]
    #[schemars(schema_with = "PerAxis::<2>::schema")]
    pub spacing: Option<[f64; 2]>,
    /// The x and z of the first sample. Default 0, 0.
    #[serde(deserialize_with = "exactly")]
    pub origin: [f64; 2],
    /// Metres for each stored unit. Default: what the file says, or else 1. A PNG or RAW file whose
    /// values pass 9,000 needs it.
    pub height_scale: Option<f64>,
    /// Metres added to every height, on top of any offset that the file declares. Default 0.
    pub height_offset: f64,
    /// What becomes of a file's samples that have no data. Default: filled.
    #[serde(deserialize_with = "words::Voids::deserialize")]
    #[schemars(with = "words::Voids")]
    pub voids: Voids,
    /// A stored value that means "no data", besides any that the file declares.
    pub nodata: Option<f64>,
    /// Columns and rows of a RAW file. Default: square.
    #[serde(deserialize_with = "some_exactly")]
    pub raw_size: Option<[usize; 2]>,
    /// The byte order of a RAW file. Default little.
    #[serde(deserialize_with = "words::ByteOrder::deserialize")]
    #[schemars(with = "words::ByteOrder")]
    pub raw_byte_order: ByteOrder,
    /// Whether each file's first row is the southernmost, as in Unity's RAW files. Default false.
    pub flip_rows: bool,
    /// An image of any size, stretched over the terrain, that marks holes.
    pub holes: Option<Input<Raster>>,
    /// The colour of a hole in that image. Default white.
    pub hole_color: HoleColor,
    /// The material that shows where no layer is painted. Default: plain white.
    pub material: Option<String>,
    /// Paint layers, at most 64.
    pub paint: Vec<PaintLayer>,
    /// Whether cells also get a heightfield for a physics engine. Default true.
    pub collision: Option<bool>,
    /// The grid that cuts it into cells. Default: the first.
    pub grid: Option<String>,
}

impl Terrain {
    /// Unpainted ground from one heightmap.
    pub fn new(heightmap: Input<Heightfield>) -> Self {
        Self {
            heightmap: Some(heightmap),
            ..Self::default()
        }
    }
}

/// A material painted on the terrain. Where the layers' weights add up to more than 1, they are
/// scaled down together.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PaintLayer {
    /// What the game calls it.
    pub name: String,
    /// An image of any size, stretched over the terrain. White is full cover. Default: black, for a layer
    /// that only roads, rivers and edits paint.
    #[serde(default = "black")]
    pub weights: Input<Raster>,
    /// The channel of that image to read. Default grey.
    #[serde(default, deserialize_with = "words::Channel::deserialize")]
    #[schemars(with = "words::Channel")]
    pub channel: Channel,
    /// Its material. Default: the one with the layer's name, or else plain white.
    pub material: Option<String>,
}

fn black() -> Input<Raster> {
    Input::memory(Raster::from_u8(1, 1, vec![0]).expect("it has its one pixel"))
}

impl PaintLayer {
    /// A layer that uses the material of the same name.
    pub fn new(name: impl Into<String>, weights: Input<Raster>) -> Self {
        Self {
            name: name.into(),
            weights,
            channel: Channel::Grey,
            material: None,
        }
    }
}

/// The colour that marks a hole.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum HoleColor {
    /// Mid-grey and lighter.
    #[default]
    White,
    /// Darker than mid-grey.
    Black,
}
