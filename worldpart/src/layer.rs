//! Data layers: content that each client switches on and off.

use serde::{Deserialize, Serialize};

use crate::{NameId, WorldError};

/// How far a client takes a layer's cells that are in range.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum LayerState {
    /// Not held.
    #[default]
    Unloaded,
    /// Held, but not active.
    Loaded,
    /// Held and active.
    Active,
}

/// A data layer. Its content has cells and proxies of its own.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layer {
    /// 1 to 64 bytes, with no control characters.
    pub name: String,
    /// Added to the priority of each of its cells. Default 0.
    pub priority: i32,
    /// Its state for a client that has not chosen one. Default unloaded.
    pub initial: LayerState,
}

impl Layer {
    /// The most layers in one world.
    pub const MAX_COUNT: usize = 1024;

    /// An unloaded layer of priority 0.
    pub fn new(name: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            priority: 0,
            initial: LayerState::Unloaded,
        }
    }

    /// What stands for this layer in a [`CellKey`](crate::CellKey).
    pub fn id(&self) -> NameId {
        NameId::of(&self.name)
    }

    /// Checks each name, their number, and that no two share an id.
    ///
    /// # Errors
    /// If one is not valid, there are too many, or two share an id.
    pub fn validate_all(layers: &[Self]) -> Result<(), WorldError> {
        let (count, limit) = (layers.len(), Self::MAX_COUNT);
        if count > limit {
            let message = format!("{count} data layers are more than the limit of {limit}");
            return Err(WorldError::Refused(message));
        }
        let mut seen = std::collections::BTreeMap::new();
        for layer in layers {
            let name = &layer.name;
            let rule = if !(1..=64).contains(&name.len()) || name.contains(char::is_control) {
                "have a name of 1 to 64 bytes, with no control characters".to_owned()
            } else if let Some(twin) = seen.insert(layer.id(), name) {
                format!("have a name distinct from the earlier {twin:?}")
            } else {
                continue;
            };
            return Err(WorldError::Refused(format!("layer {name:?} must {rule}")));
        }
        Ok(())
    }
}
