//! A folder of checksummed files that spare a bake from doing its edits again. It is only a cache:
//! a file that is missing, damaged or stale is passed over.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use openacre_files as files;
use openacre_worldpart::ContentHash;

const FOLDER: &str = "openacre.checkpoints";

/// The default keeps none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Checkpoints {
    own: Option<PathBuf>,
    /// Those of a shared bake, which are only read.
    base: Option<PathBuf>,
}

impl Checkpoints {
    /// Inside a baked world's folder.
    pub(crate) fn inside(world: &Path) -> Self {
        Self {
            own: Some(world.join(FOLDER)),
            base: None,
        }
    }

    pub(crate) fn with_base(self, base: Option<&Path>) -> Self {
        let base = base.map(|it| it.join(FOLDER));
        Self { base, ..self }
    }

    pub(crate) fn clear(&self) {
        _ = self.own.as_ref().map(fs::remove_dir_all);
    }

    /// The contents of each whole file with this name, its own first.
    pub(crate) fn read(&self, name: String) -> impl Iterator<Item = Vec<u8>> {
        self.own.iter().chain(&self.base).filter_map(move |folder| {
            let mut bytes = fs::read(folder.join(&name)).ok()?;
            let (body, checksum) = bytes.split_last_chunk()?;
            let length = (ContentHash::of(body).to_bytes() == *checksum).then_some(body.len())?;
            bytes.truncate(length);
            Some(bytes)
        })
    }

    /// A torn file fails its checksum, so nothing is synced. `body` is called only if there is a folder.
    pub(crate) fn write(&self, name: &str, body: impl FnOnce() -> Option<Vec<u8>>) {
        let Some(folder) = &self.own else { return };
        let Some(body) = body() else { return };
        let draft = folder.join("draft");
        let written = fs::create_dir_all(folder).and_then(|()| {
            let mut file = fs::File::create(&draft)?;
            file.write_all(&body)?;
            file.write_all(&ContentHash::of(&body).to_bytes())?;
            drop(file);
            files::rename(&draft, folder.join(name))
        });
        if let Err(error) = written {
            tracing::debug!(%error, "a checkpoint was not saved");
        }
    }

    pub(crate) fn remove_if(&self, is_unused: impl Fn(&str) -> bool) {
        let files = self.own.iter().flat_map(fs::read_dir).flatten().flatten();
        for file in files.filter(|it| it.file_name().to_str().is_some_and(&is_unused)) {
            _ = fs::remove_file(file.path());
        }
    }

    pub(crate) fn rename(&self, from: &str, to: &str) {
        _ = (self.own.as_ref()).map(|folder| files::rename(folder.join(from), folder.join(to)));
    }
}
