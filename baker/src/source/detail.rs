//! The `[detail]` table, and a prop's own LODs.

use openacre_mesh_core::Scene;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Input;

/// What a bake makes for drawing props and plants from afar.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Detail {
    /// Whether a model with no LODs of its own is given some. Default true.
    pub lods: bool,
    /// Whether plants, and props that stay complex when far, get impostors. Default true.
    pub impostors: bool,
}

impl Default for Detail {
    fn default() -> Self {
        Self {
            lods: true,
            impostors: true,
        }
    }
}

/// A coarser model of a prop.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct PropLod {
    /// Its file, in the same space as the prop's own.
    pub mesh: Input<Scene>,
    /// It is drawn from this many metres away. Default: from where it is within a pixel of full detail.
    pub distance: Option<f64>,
}

impl PropLod {
    /// A model that is drawn from where it is within a pixel of full detail.
    pub fn new(mesh: Input<Scene>) -> Self {
        Self {
            mesh,
            distance: None,
        }
    }
}
