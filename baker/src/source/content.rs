//! The tables that put things in a world: props, placements, scenes, entities and engine assets.

use openacre_mesh_core::Scene;
use openacre_ops::pipeline::Pipeline;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::values::{PerAxis, exactly, properties, some_exactly};
use super::{DecimalMark, Input, PropLod, words};

/// A model that is scaled, rotated, then moved. It is stored whole, in the cell under its centre.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Prop {
    /// What the game calls it; need not be unique. Default: no name.
    pub name: String,
    /// An OBJ, glTF, GLB, PLY or STL file. Give this, `pipeline` or both; or else `asset`.
    pub mesh: Option<Input<Scene>>,
    /// Coarser models for further away, nearest first. Default: those in its file, or else made by the bake.
    pub lods: Vec<PropLod>,
    /// A pipeline file that makes the model, from `mesh` if there is one.
    pub pipeline: Option<Input<Pipeline>>,
    /// Values for the pipeline's variables.
    #[serde(deserialize_with = "properties")]
    pub variables: Map<String, Value>,
    /// What it collides as. Default: what its file has authored, or else its triangles.
    pub collision: Collision,
    /// A model that collision is made from, in place of the one that is drawn.
    pub collision_mesh: Option<Input<Scene>>,
    /// The name of one of the world's engine assets.
    pub asset: Option<String>,
    /// Where the model's origin goes. Default 0, 0, 0.
    #[serde(deserialize_with = "exactly")]
    pub position: [f64; 3],
    /// A unit quaternion: x, y, z, w. Give this or `euler`, or neither.
    #[serde(deserialize_with = "some_exactly")]
    pub rotation: Option<[f64; 4]>,
    /// Degrees about x, y and z. The turn about z comes first, then x, then y.
    #[serde(deserialize_with = "some_exactly")]
    pub euler: Option<[f64; 3]>,
    /// Along the model's own axes; a negative one mirrors. Default 1.
    #[serde(deserialize_with = "PerAxis::<3>::read")]
    #[schemars(schema_with = "PerAxis::<3>::schema")]
    pub scale: [f64; 3],
    /// Whether the position's y counts from the terrain's surface. Default false.
    pub on_ground: bool,
    /// A named material that replaces all of the model's own.
    pub material: Option<String>,
    /// An engine's material to draw every part with.
    pub engine_material: Option<String>,
    /// Default: the finest grid whose cells are as wide as the prop.
    pub grid: Option<String>,
    /// A data layer. Default: none, so it loads for every client.
    pub layer: Option<String>,
    /// Whether it is loaded wherever observers are. It excludes `grid`. Default false.
    pub always_loaded: bool,
    /// Props, by name, and entities, by id, that must load together with it.
    pub references: Vec<String>,
    /// Among cells in range, higher loads first. A cell takes its props' highest. Default 0.
    pub priority: i32,
    #[serde(skip)]
    pub(crate) is_water: bool,
}

impl Default for Prop {
    fn default() -> Self {
        Self {
            name: String::new(),
            mesh: None,
            lods: Vec::new(),
            pipeline: None,
            variables: Map::new(),
            collision: Collision::Auto,
            collision_mesh: None,
            asset: None,
            position: [0.0; 3],
            rotation: None,
            euler: None,
            scale: [1.0; 3],
            on_ground: false,
            material: None,
            engine_material: None,
            grid: None,
            layer: None,
            always_loaded: false,
            references: Vec::new(),
            priority: 0,
            is_water: false,
        }
    }
}

impl Prop {
    /// A model at a position, upright and at its own size.
    pub fn new(name: impl Into<String>, mesh: Input<Scene>, position: [f64; 3]) -> Self {
        Self {
            name: name.into(),
            mesh: Some(mesh),
            position,
            ..Self::default()
        }
    }
}

/// What a model collides as.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Collision {
    /// The shapes that its file has authored, or else its triangles.
    #[default]
    Auto,
    /// Nothing.
    None,
    /// Its triangles.
    Mesh,
    /// One convex hull.
    Hull,
    /// Up to 16 convex hulls that follow its hollows.
    Hulls,
    /// A tight box.
    Box,
    /// The smallest sphere.
    Sphere,
    /// A tight capsule.
    Capsule,
}

/// A CSV table with a prop in each row. The other keys fill in what a row leaves out.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Placements {
    /// The table. Paths in it start from its own folder.
    pub file: Input<String>,
    /// The table's decimal mark. Default: worked out from its numbers.
    #[serde(default, deserialize_with = "words::DecimalMark::read_some")]
    #[schemars(with = "Option<words::DecimalMark>")]
    pub decimal: Option<DecimalMark>,
    /// The model of rows that name none.
    pub mesh: Option<Input<Scene>>,
    /// A pipeline file that each row's model goes through, or that makes it.
    pub pipeline: Option<Input<Pipeline>>,
    /// Values for the pipeline's variables.
    #[serde(default, deserialize_with = "properties")]
    pub variables: Map<String, Value>,
    /// What the models collide as. Default: what their files have authored, or else their triangles.
    #[serde(default)]
    pub collision: Collision,
    /// The engine asset of rows that name no model.
    pub asset: Option<String>,
    /// Whether y counts from the terrain's surface. The table then needs no y. Default false.
    #[serde(default)]
    pub on_ground: bool,
    /// A named material that replaces the models' own.
    pub material: Option<String>,
    /// An engine's material to draw with.
    pub engine_material: Option<String>,
    /// Default: chosen by each prop's size.
    pub grid: Option<String>,
    /// A data layer. Default: none, so it loads for every client.
    pub layer: Option<String>,
    /// Whether it is loaded wherever observers are. It excludes `grid`. Default false.
    #[serde(default)]
    pub always_loaded: bool,
    /// Among cells in range, higher loads first. Default 0.
    #[serde(default)]
    pub priority: i32,
}

impl Placements {
    /// A table whose rows say everything.
    pub fn new(file: Input<String>) -> Self {
        Self {
            file,
            decimal: None,
            mesh: None,
            pipeline: None,
            variables: Map::new(),
            collision: Collision::Auto,
            asset: None,
            on_ground: false,
            material: None,
            engine_material: None,
            grid: None,
            layer: None,
            always_loaded: false,
            priority: 0,
        }
    }
}

/// A scene from an editor. Each node with a mesh becomes a prop, and nodes with `extras` become
/// entities. The whole is scaled, rotated, then moved.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PlacedScene {
    /// A glTF or GLB file; or an OBJ file, which is split by object.
    pub file: Input<Scene>,
    /// Put before the names of its props and the ids of its entities, with a slash. Default none.
    #[serde(default)]
    pub name: String,
    /// Where the scene's origin goes. Default 0, 0, 0.
    #[serde(default, deserialize_with = "exactly")]
    pub position: [f64; 3],
    /// A unit quaternion: x, y, z, w. Give this or `euler`, or neither.
    #[serde(default, deserialize_with = "some_exactly")]
    pub rotation: Option<[f64; 4]>,
    /// Degrees about x, y and z. The turn about z comes first, then x, then y.
    #[serde(default, deserialize_with = "some_exactly")]
    pub euler: Option<[f64; 3]>,
    /// Along the scene's own axes. Default 1.
    #[serde(default = "unit_scale", deserialize_with = "PerAxis::<3>::read")]
    #[schemars(schema_with = "PerAxis::<3>::schema")]
    pub scale: [f64; 3],
    /// Whether the position's y counts from the terrain's surface. The scene moves as one. Default false.
    #[serde(default)]
    pub on_ground: bool,
    /// Which nodes become entities. Default: those with `extras`.
    #[serde(default)]
    pub entities: NodeEntities,
    /// What each node collides as. Default: what the file has authored, or else its triangles.
    #[serde(default)]
    pub collision: Collision,
    /// Default: chosen by each node's size.
    pub grid: Option<String>,
    /// A data layer. Default: none, so it loads for every client.
    pub layer: Option<String>,
    /// Whether it is loaded wherever observers are. It excludes `grid`. Default false.
    #[serde(default)]
    pub always_loaded: bool,
    /// Among cells in range, higher loads first. Default 0.
    #[serde(default)]
    pub priority: i32,
}

impl PlacedScene {
    /// A scene where its editor left it.
    pub fn new(file: Input<Scene>) -> Self {
        Self {
            file,
            name: String::new(),
            position: [0.0; 3],
            rotation: None,
            euler: None,
            scale: unit_scale(),
            on_ground: false,
            entities: NodeEntities::Extras,
            collision: Collision::Auto,
            grid: None,
            layer: None,
            always_loaded: false,
            priority: 0,
        }
    }
}

fn unit_scale() -> [f64; 3] {
    [1.0; 3]
}

/// Which nodes of a scene become entities.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NodeEntities {
    /// Those with `extras`.
    #[default]
    Extras,
    /// Those, and every node that has neither a mesh nor children.
    Empties,
    /// None.
    None,
}

/// A thing with no mesh, which a game can find by id while its cell is unloaded.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Entity {
    /// Unique in the world.
    pub id: String,
    /// What kind of thing it is, in the game's terms. Default: empty.
    #[serde(default)]
    pub class: String,
    /// Default 0, 0, 0.
    #[serde(default, deserialize_with = "exactly")]
    pub position: [f64; 3],
    /// A unit quaternion: x, y, z, w. Give this or `euler`, or neither.
    #[serde(default, deserialize_with = "some_exactly")]
    pub rotation: Option<[f64; 4]>,
    /// Degrees about x, y and z. The turn about z comes first, then x, then y.
    #[serde(default, deserialize_with = "some_exactly")]
    pub euler: Option<[f64; 3]>,
    /// Passed on to the game, as a trigger's size for example. Default 1.
    #[serde(default = "unit_scale", deserialize_with = "PerAxis::<3>::read")]
    #[schemars(schema_with = "PerAxis::<3>::schema")]
    pub scale: [f64; 3],
    /// Whether the position's y counts from the terrain's surface. Default false.
    #[serde(default)]
    pub on_ground: bool,
    /// Any keys and values, which the game gets as JSON.
    #[serde(default, deserialize_with = "properties")]
    pub properties: Map<String, Value>,
    /// Default: the finest grid.
    pub grid: Option<String>,
    /// A data layer. Default: none, so it loads for every client.
    pub layer: Option<String>,
    /// Whether it is loaded wherever observers are. It excludes `grid`. Default false.
    #[serde(default)]
    pub always_loaded: bool,
    /// Props, by name, and entities, by id, that must load together with it.
    #[serde(default)]
    pub references: Vec<String>,
}

impl Entity {
    /// An entity with no properties.
    pub fn new(id: impl Into<String>, class: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            id: id.into(),
            class: class.into(),
            position,
            rotation: None,
            euler: None,
            scale: unit_scale(),
            on_ground: false,
            properties: Map::new(),
            grid: None,
            layer: None,
            always_loaded: false,
            references: Vec::new(),
        }
    }
}

/// An asset that the game's engine loads itself. Openacre only says when.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(extend("required" = ["name"]))]
#[non_exhaustive]
pub struct EngineAsset {
    /// The engine's name for it, which props give as their `asset`.
    pub name: String,
    /// The box round it, in its own space. Default: the stand-in's.
    pub bounds: Option<AssetBounds>,
    /// The bytes that it takes once loaded. They count once against a budget. Default 0.
    pub memory: u64,
    /// A model that stands in for it in collision, navigation and exports.
    pub stand_in: Option<Input<Scene>>,
    /// What the stand-in collides as. Default: what its file has authored, or else its triangles.
    pub collision: Collision,
}

impl EngineAsset {
    /// An asset that fills the box from `min` to `max`, and takes `memory` bytes.
    pub fn new(name: impl Into<String>, min: [f64; 3], max: [f64; 3], memory: u64) -> Self {
        Self {
            name: name.into(),
            bounds: Some(AssetBounds { min, max }),
            memory,
            stand_in: None,
            collision: Collision::Auto,
        }
    }
}

/// A box along an asset's own axes.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AssetBounds {
    /// The lowest corner.
    #[serde(deserialize_with = "exactly")]
    pub min: [f64; 3],
    /// The highest corner.
    #[serde(deserialize_with = "exactly")]
    pub max: [f64; 3],
}
