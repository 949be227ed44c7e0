//! Where a live world keeps its edits.

use std::path::PathBuf;

use openacre_baker::BakeSettings;

/// How a live world is kept.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Settings {
    /// For the first bake, and the threads of every later one.
    pub bake: BakeSettings,
    /// Where new edits go. They apply after those in the world file's own journal, which is then
    /// only read. Default: that journal; or with a `base`, `openacre.edits` in the output.
    pub journal: Option<PathBuf>,
    /// A bake of the same world, which is only read. The output starts as hard links to its files, or
    /// where those are refused as copies, so no server bakes again. Default none.
    pub base: Option<PathBuf>,
}

impl Settings {
    /// The name of the journal that a world with a `base` keeps in its output by default.
    pub const OWN_JOURNAL: &str = "openacre.edits";
}
