//! Reads the files that a world names, and keeps a list of them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use openacre_files::{ReadListener, with_read_listener};
use openacre_worldpart::ContentHash;

use super::{Input, WorldSource};
use crate::assets::Texture;
use crate::cache::Cache;
use crate::parallel::Memo;

pub(crate) struct Reader<'a> {
    pub(crate) source: &'a WorldSource,
    pub(crate) cache: Cache,
    /// By image and use, since many models share an atlas.
    pub(crate) textures: Memo<ContentHash, Arc<Texture>>,
    paths: Arc<Mutex<BTreeSet<PathBuf>>>,
    listener: Arc<ReadListener>,
}

impl<'a> Reader<'a> {
    /// `on_read` is told of each file once.
    pub(crate) fn new(
        source: &'a WorldSource,
        cache: Cache,
        on_read: Option<Arc<ReadListener>>,
    ) -> Self {
        let paths = Arc::new(Mutex::new(BTreeSet::from_iter(
            source.path().map(Into::into),
        )));
        let known = Arc::clone(&paths);
        let listener = Arc::new(move |path: &Path| {
            // The lock is held, so that no other thread opens the file before the callback has seen it.
            let mut known = known.lock().unwrap_or_else(PoisonError::into_inner);
            if known.insert(path.to_owned())
                && let Some(on_read) = &on_read
            {
                on_read(path);
            }
        });
        Self {
            source,
            cache,
            textures: Memo::default(),
            paths,
            listener,
        }
    }

    /// The same reader, which also tells `listener` of each file every time that it is about to be read.
    pub(crate) fn also_telling(&self, listener: impl Fn(&Path) + Send + Sync + 'static) -> Self {
        let first = Arc::clone(&self.listener);
        Self {
            source: self.source,
            cache: self.cache.clone(),
            textures: Memo::default(),
            paths: Arc::clone(&self.paths),
            listener: Arc::new(move |path: &Path| {
                first(path);
                listener(path);
            }),
        }
    }

    /// The contents of `input`, from `read` if they are in a file.
    pub(crate) fn load<T, E>(
        &self,
        input: &Input<T>,
        read: impl FnOnce(&Path) -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        match input {
            Input::File(path) => {
                self.listing(|| read(&self.source.folder.join(path)).map(Arc::new))
            }
            Input::Memory(contents) => Ok(Arc::clone(contents)),
        }
    }

    /// Lists every file that `read` opens or looks for, side files such as textures included.
    pub(crate) fn listing<T>(&self, read: impl FnOnce() -> T) -> T {
        with_read_listener(Arc::clone(&self.listener), read)
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        let paths = self.paths.lock().unwrap_or_else(PoisonError::into_inner);
        paths.iter().cloned().collect()
    }
}
