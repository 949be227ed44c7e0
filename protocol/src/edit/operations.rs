//! What each operation is given.

use serde::{Deserialize, Serialize};

use super::Properties;

/// A closed solid.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Shape {
    /// A box along the axes.
    Box {
        /// Its lowest corner.
        min: [f64; 3],
        /// Its highest corner.
        max: [f64; 3],
    },
    /// A ball, true to 3% of its radius before any [`tolerance`](Carve::tolerance).
    Sphere {
        /// Its middle.
        center: [f64; 3],
        /// Above 0.
        radius: f64,
    },
    /// A cylinder with flat ends, in any direction.
    Cylinder {
        /// The middle of one end.
        start: [f64; 3],
        /// The middle of the other.
        end: [f64; 3],
        /// Above 0.
        radius: f64,
    },
    /// Any closed mesh.
    Mesh {
        /// Its vertices.
        positions: Vec<[f64; 3]>,
        /// Counter-clockwise from outside.
        triangles: Vec<[u32; 3]>,
    },
}

/// What a shape acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Surfaces {
    /// Only the ground.
    Terrain,
    /// Only props.
    Props,
}

/// A shape to subtract or add.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Carve {
    /// The shape.
    pub shape: Shape,
    /// Default: `subtract` cuts both, and `add` joins the ground.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only: Option<Surfaces>,
    /// The name of the one prop to change, in place of that. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prop: Option<String>,
    /// The terrain's paint layer for the new faces. Default: that of the ground above or below.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paint: Option<String>,
    /// How far the new faces may stray from the shape, to save triangles; 0 to 1 m. Default: for a
    /// sphere or a cylinder, 8% of its radius but at most 6 cm; for other shapes, 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tolerance: Option<f64>,
}

impl Carve {
    /// With every default.
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            only: None,
            prop: None,
            paint: None,
            tolerance: None,
        }
    }
}

fn one() -> f64 {
    1.0
}

fn half() -> f64 {
    0.5
}

/// A disk of ground, seen from above.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Brush {
    /// Its middle. Only `flatten` heeds the y.
    pub center: [f64; 3],
    /// Above 0.
    pub radius: f64,
    /// How much of the effect is applied, from 0 to 1. Default 1.
    #[serde(default = "one")]
    pub strength: f64,
    /// The share of the radius over which the effect fades, from 0 to 1. Default 0.5.
    #[serde(default = "half")]
    pub softness: f64,
}

impl Brush {
    /// At full strength.
    pub fn new(center: [f64; 3], radius: f64) -> Self {
        Self {
            center,
            radius,
            strength: one(),
            softness: half(),
        }
    }
}

/// A stroke that lifts or sinks the ground.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Sculpt {
    /// Where.
    #[serde(flatten)]
    pub brush: Brush,
    /// How far, at the middle.
    pub height: f64,
}

impl Sculpt {
    /// Moves the ground by `height`.
    pub fn new(brush: Brush, height: f64) -> Self {
        Self { brush, height }
    }
}

/// A stroke of paint.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Paint {
    /// Where.
    #[serde(flatten)]
    pub brush: Brush,
    /// One of the terrain's paint layers; an empty name is the terrain's own material.
    pub paint: String,
}

impl Paint {
    /// Paints the layer with this name.
    pub fn new(brush: Brush, paint: impl Into<String>) -> Self {
        Self {
            brush,
            paint: paint.into(),
        }
    }
}

/// A road along a smooth curve.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Road {
    /// Two or more points on its surface, along its middle.
    pub points: Vec<[f64; 3]>,
    /// Above 0.
    pub width: f64,
    /// The width of the slope on each side. Default: the road's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shoulder: Option<f64>,
    /// The terrain's paint layer for its surface. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paint: Option<String>,
}

impl Road {
    /// An unpainted road.
    pub fn new(points: Vec<[f64; 3]>, width: f64) -> Self {
        Self {
            points,
            width,
            shoulder: None,
            paint: None,
        }
    }
}

/// A new prop. Its model is one that the world has, since an edit cannot name a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Place {
    /// A name that no prop has.
    pub prop: String,
    /// The name of a prop in the world file, whose model and materials it takes; or of an engine's asset.
    pub like: String,
    /// Where the model's origin goes.
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<[f64; 4]>,
    /// Along the model's own axes. Default 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[f64; 3]>,
    /// A data layer. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_layer: Option<String>,
    /// The game's own, such as an owner. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
}

impl Place {
    /// Upright, and at the model's own size.
    pub fn new(prop: impl Into<String>, like: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            prop: prop.into(),
            like: like.into(),
            position,
            rotation: None,
            scale: None,
            data_layer: None,
            properties: None,
        }
    }
}

/// A new place for a prop. Its collision and its cuts go with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Move {
    /// Its name.
    pub prop: String,
    /// Where the model's origin goes.
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w. Default: as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<[f64; 4]>,
}

impl Move {
    /// Without turning it.
    pub fn new(prop: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            prop: prop.into(),
            position,
            rotation: None,
        }
    }
}

/// A closed prop to break.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Fracture {
    /// Its name.
    pub prop: String,
    /// How many pieces; 1 to 256.
    pub pieces: u32,
    /// The same seed gives the same pieces. Default 0.
    #[serde(default)]
    pub seed: u32,
    /// Pieces are smaller near this point. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub impact: Option<[f64; 3]>,
}

impl Fracture {
    /// Into pieces of like size.
    pub fn new(prop: impl Into<String>, pieces: u32) -> Self {
        Self {
            prop: prop.into(),
            pieces,
            seed: 0,
            impact: None,
        }
    }
}

/// A disk of plants to paint, erase or regenerate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FoliageBrush {
    /// Its middle; the y does not count.
    pub center: [f64; 3],
    /// Above 0.
    pub radius: f64,
    /// The name of a type. Painting needs one. Default: all types.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foliage: Option<String>,
    /// The share of plants that are painted or erased, from 0 to 1. Default 1.
    #[serde(default = "one")]
    pub strength: f64,
    /// Whether regenerating also drops what was painted, erased or placed by hand. Default false.
    #[serde(default)]
    pub discard_hand_work: bool,
}

impl FoliageBrush {
    /// All types, at full strength.
    pub fn new(center: [f64; 3], radius: f64) -> Self {
        Self {
            center,
            radius,
            foliage: None,
            strength: one(),
            discard_hand_work: false,
        }
    }
}

/// A plant to replace, as a tree by its stump. The new one keeps its place and its turn.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReplacePlant {
    /// Its id: `i` and 16 hex digits.
    pub plant: String,
    /// The name of the new type.
    pub foliage: String,
    /// Default: as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[f64; 3]>,
}

impl ReplacePlant {
    /// At the old one's scale.
    pub fn new(plant: impl Into<String>, foliage: impl Into<String>) -> Self {
        Self {
            plant: plant.into(),
            foliage: foliage.into(),
            scale: None,
        }
    }
}
