//! The tables that plant a world: types of foliage and grass, masks, exclusions and layer files.

use std::collections::BTreeMap;
use std::fmt;

use openacre_foliage::formats::{Points, Space};
use openacre_foliage::{Layer, Species};
use openacre_mesh_core::{Raster, Scene};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{self, DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};

use super::values::some_exactly;
use super::{Channel, DecimalMark, Input, words};

/// A type of plant or of grass: what it looks like, and the rules by which it grows on the terrain.
#[derive(Clone, Debug, Default, PartialEq, JsonSchema)]
#[schemars(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Foliage {
    /// Its name and its rules.
    #[schemars(flatten)]
    pub species: Species,
    /// Its model, with the root at the origin. Give this or `asset`.
    pub mesh: Option<Input<Scene>>,
    /// The name of an engine's asset to draw.
    pub asset: Option<String>,
    /// Coarser models for further away, nearest first. Default: those in its file, or else made by the bake.
    pub lods: Vec<FoliageLod>,
    /// A material that replaces the models' own.
    pub material: Option<String>,
    /// Beyond this many metres none is drawn. Default: 600 times its size, and for grass 150 spacings.
    pub cull_distance: Option<f64>,
    /// Beyond this many metres ever fewer are. Default: three quarters of `cull_distance`.
    pub fade_distance: Option<f64>,
    /// For grass, the metres between the samples of its mask. Default: 1, or a 64th of a larger cell.
    pub resolution: Option<f64>,
}

impl Foliage {
    /// With one model.
    pub fn new(species: Species, mesh: Input<Scene>) -> Self {
        Self {
            species,
            mesh: Some(mesh),
            ..Self::default()
        }
    }
}

/// A coarser model of a plant.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct FoliageLod {
    /// It is drawn from this many metres away.
    pub distance: f64,
    /// Its model. Give this or `asset`.
    pub mesh: Option<Input<Scene>>,
    /// The name of an engine's asset.
    pub asset: Option<String>,
}

impl FoliageLod {
    /// A model from this distance out.
    pub fn new(mesh: Input<Scene>, distance: f64) -> Self {
        Self {
            distance,
            mesh: Some(mesh),
            asset: None,
        }
    }
}

/// An image that foliage and grass can name in `grow_on` and `avoid`, as they can a paint layer.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mask {
    /// What they call it.
    pub name: String,
    /// An image of any size. Outside its area it is black.
    pub image: Input<Raster>,
    /// The channel to read. Default grey.
    #[serde(default, deserialize_with = "words::Channel::deserialize")]
    #[schemars(with = "words::Channel")]
    pub channel: Channel,
    /// The x and z of two opposite corners. Default: those of the terrain.
    #[serde(default, deserialize_with = "some_exactly")]
    pub area: Option<[f64; 4]>,
}

impl Mask {
    /// Stretched over the terrain.
    pub fn new(name: impl Into<String>, image: Input<Raster>) -> Self {
        Self {
            name: name.into(),
            image,
            channel: Channel::Grey,
            area: None,
        }
    }
}

/// Ground where nothing is scattered. Give one shape.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Exclusion {
    /// The x and z of two opposite corners.
    #[serde(rename = "box", deserialize_with = "some_exactly")]
    pub rectangle: Option<[f64; 4]>,
    /// The x and z of the middle, and the radius.
    #[serde(deserialize_with = "some_exactly")]
    pub circle: Option<[f64; 3]>,
    /// The x and z of three or more corners.
    #[serde(deserialize_with = "pairs")]
    pub polygon: Vec<[f64; 2]>,
    /// The x and z of two or more points, through which a smooth road or river runs.
    #[serde(deserialize_with = "pairs")]
    pub spline: Vec<[f64; 2]>,
    /// The width of that spline, in metres.
    pub width: Option<f64>,
    /// How far trunks stay from the shape, in metres. Default 0.
    pub margin: f64,
    /// Over how many metres beyond that plants return. Default 0.
    pub soft: f64,
    /// The foliage and grass that it keeps out. Default: all.
    pub types: Vec<String>,
}

fn pairs<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<[f64; 2]>, D::Error> {
    #[derive(Deserialize)]
    struct Pair(#[serde(deserialize_with = "super::values::exactly")] [f64; 2]);
    Ok(Vec::<Pair>::deserialize(deserializer)?
        .into_iter()
        .map(|pair| pair.0)
        .collect())
}

/// Plants that are kept in files. A later layer hides an earlier one's plant of the same id.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct FoliageLayers {
    /// A layer file that stands in for scatter, and changes only where it is regenerated. Default:
    /// each bake scatters by the rules.
    pub procedural: Option<Input<Layer>>,
    /// Point clouds from other programs.
    pub imported: Vec<ImportedPoints>,
    /// The layer file of additions, moves and deletions.
    pub hand: Option<Input<Layer>>,
}

/// A point cloud: Houdini geometry, CSV, PLY or glTF.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ImportedPoints {
    /// The file.
    pub file: Input<Points>,
    /// The foliage for points whose own type matches none.
    #[serde(rename = "type")]
    pub species: Option<String>,
    /// The foliage for each of the file's types. Default: the one whose name or asset is that type,
    /// or the last word of its path.
    #[serde(default)]
    pub types: BTreeMap<String, String>,
    /// The attribute or column that holds the type. Default: `unreal_instance`, `name` or the like.
    pub type_attribute: Option<String>,
    /// The file's axes and units. Default houdini.
    #[serde(default)]
    pub space: Space,
    /// A CSV file's decimal mark. Default: what its numbers show.
    #[serde(default, deserialize_with = "words::DecimalMark::read_some")]
    #[schemars(with = "Option<words::DecimalMark>")]
    pub decimal: Option<DecimalMark>,
    /// Whether the points are set on the terrain, whatever their y, and so follow it. Default false.
    #[serde(default)]
    pub on_ground: bool,
}

impl ImportedPoints {
    /// Points that stay where the file puts them.
    pub fn new(file: Input<Points>) -> Self {
        Self {
            file,
            species: None,
            types: BTreeMap::new(),
            type_attribute: None,
            space: Space::Houdini,
            decimal: None,
            on_ground: false,
        }
    }
}

const OWN_KEYS: [&str; 7] = [
    "mesh",
    "asset",
    "lods",
    "material",
    "cull_distance",
    "fade_distance",
    "resolution",
];

/// Serde's `flatten` would lose the line of every value, so [`Species`] is read from the table
/// itself, and the other keys are taken out on the way.
impl<'de> Deserialize<'de> for Foliage {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Table;
        impl<'de> Visitor<'de> for Table {
            type Value = Foliage;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a table")
            }

            fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Foliage, A::Error> {
                let mut foliage = Foliage::default();
                let species = Species::deserialize(Sieve {
                    table,
                    own: &mut foliage,
                    known: &[],
                })?;
                Ok(Foliage { species, ..foliage })
            }
        }
        deserializer.deserialize_map(Table)
    }
}

struct Sieve<'a, A> {
    table: A,
    own: &'a mut Foliage,
    /// The keys of [`Species`].
    known: &'static [&'static str],
}

impl<'de, A: MapAccess<'de>> Deserializer<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, A::Error> {
        visitor.visit_map(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, A::Error> {
        visitor.visit_map(Self { known, ..self })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

/// A key that is among these or [`OWN_KEYS`].
struct Key(&'static [&'static str]);

impl<'de> DeserializeSeed<'de> for Key {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        let (key, all) = (
            String::deserialize(deserializer)?,
            [&OWN_KEYS, self.0].concat(),
        );
        if all.contains(&key.as_str()) {
            Ok(key)
        } else {
            Err(de::Error::custom(format!(
                "unknown field `{key}`, expected one of `{}`",
                all.join("`, `")
            )))
        }
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Sieve<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.table.next_key_seed(Key(self.known))? {
            match key.as_str() {
                "mesh" => self.own.mesh = self.table.next_value()?,
                "asset" => self.own.asset = self.table.next_value()?,
                "lods" => self.own.lods = self.table.next_value()?,
                "material" => self.own.material = self.table.next_value()?,
                "cull_distance" => self.own.cull_distance = self.table.next_value()?,
                "fade_distance" => self.own.fade_distance = self.table.next_value()?,
                "resolution" => self.own.resolution = self.table.next_value()?,
                _ => return seed.deserialize(key.into_deserializer()).map(Some),
            }
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.table.next_value_seed(seed)
    }
}
