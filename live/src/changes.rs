//! What edits have changed, and what must be built again to show that.

use std::collections::{BTreeMap, BTreeSet};

use openacre_foliage::Area;
use openacre_worldpart::CellKey;

/// Changes to geometry that no cell shows yet.
#[derive(Clone, Default)]
pub(crate) struct Changes {
    /// Cells whose props, bodies or entities have changed.
    pub(crate) cells: BTreeSet<CellKey>,
    /// Where terrain, props or plants have changed.
    pub(crate) areas: Vec<Area>,
    /// The entities that have changed, each with its cell if it is still there.
    pub(crate) entities: BTreeMap<String, Option<CellKey>>,
    /// Cuts that failed, and edits that were stranded.
    pub(crate) warnings: Vec<String>,
}

/// Some cells to build, and the areas that building them reads.
pub(crate) struct Scope {
    pub(crate) cells: BTreeSet<CellKey>,
    pub(crate) areas: Vec<Area>,
}
