//! The names of the entries in a baked world's folder. Other files may lie beside them.

/// The grids and the roots of the index. It is the only file that a bake replaces.
pub const MANIFEST: &str = "openacre.manifest";
/// The folder of the index's pages.
pub const INDEX: &str = "index";
/// The folder of the files that hold cells.
pub const PACKS: &str = "packs";
/// The folder of shared meshes and images.
pub const ASSETS: &str = "assets";
/// The folder with a copy of each revision's manifest, which readers lock.
pub const REVISIONS: &str = "revisions";
/// The file that a writer locks. It is not shipped.
pub const LOCK: &str = "openacre.lock";
/// The folder of a writer's unfinished files. It is not shipped.
pub const STAGING: &str = "openacre.staging";

/// The entries that make up the world itself: those to ship, and never to write over.
pub const WORLD: [&str; 5] = [MANIFEST, INDEX, PACKS, ASSETS, REVISIONS];
