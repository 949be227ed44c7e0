//! What the operations on entities are given.

use serde::{Deserialize, Serialize};

/// A game's own keys and values. In a change, each key replaces the old one, and `null` removes it.
pub type Properties = serde_json::Map<String, serde_json::Value>;

/// A new entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AddEntity {
    /// An id that no entity has.
    pub entity: String,
    /// What kind of thing it is, in the game's terms. Default: empty.
    #[serde(default)]
    pub class: String,
    /// Where it is.
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<[f64; 4]>,
    /// Default 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[f64; 3]>,
    /// Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
    /// A data layer. Default none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data_layer: Option<String>,
}

impl AddEntity {
    /// With no rotation, scale or properties.
    pub fn new(entity: impl Into<String>, class: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            entity: entity.into(),
            class: class.into(),
            position,
            rotation: None,
            scale: None,
            properties: None,
            data_layer: None,
        }
    }
}

/// A new place for an entity, in any cell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct MoveEntity {
    /// Its id.
    pub entity: String,
    /// Where it goes.
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w. Default: as it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rotation: Option<[f64; 4]>,
}

impl MoveEntity {
    /// Without turning it.
    pub fn new(entity: impl Into<String>, position: [f64; 3]) -> Self {
        Self {
            entity: entity.into(),
            position,
            rotation: None,
        }
    }
}

/// New values for an entity. What is left out stays as it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ChangeEntity {
    /// Its id.
    pub entity: String,
    /// What kind of thing it now is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub class: Option<String>,
    /// Its new scale.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scale: Option<[f64; 3]>,
    /// The keys to set or remove.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub properties: Option<Properties>,
}

impl ChangeEntity {
    /// Changes only these properties.
    pub fn new(entity: impl Into<String>, properties: Properties) -> Self {
        Self {
            entity: entity.into(),
            class: None,
            scale: None,
            properties: Some(properties),
        }
    }
}
