//! Where a live world keeps its edits.

use std::path::{Path, PathBuf};

use openacre_baker::{BakeSettings, Error, Place, WorldSource};

use crate::journal::{Journal, Writer};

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

    /// The world file's journal, then this server's own if that is another; and a writer for the last.
    pub(crate) fn open_journals(
        &self,
        source: &WorldSource,
    ) -> Result<(Writer, Vec<Journal>), Error> {
        let shared = source.edits.as_ref().map(|it| source.folder.join(it));
        let path = self.journal.as_deref().or(shared.as_deref());
        let path = path.ok_or_else(|| {
            let message = "a world that is described in code needs a journal for its edits";
            Error::input(Place::default(), message)
        })?;
        let (writer, own) = Writer::open(path)?;
        let is_another = |it: &&Path| {
            it.canonicalize()
                .is_ok_and(|it| path.canonicalize().ok() != Some(it))
        };
        let earlier = shared.as_deref().filter(is_another).map(Journal::open);
        Ok((
            writer,
            earlier.transpose()?.into_iter().chain([own]).collect(),
        ))
    }
}
