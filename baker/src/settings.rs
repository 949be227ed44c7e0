//! How to bake, and how a caller follows a bake.

use std::fmt;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use openacre_files::ReadListener;

use crate::cache::CacheLocation;
use crate::cell::{AddedContent, Content};
use crate::error::Error;

/// More threads than any machine has cores would only exhaust the process.
const MAX_THREADS: usize = 1024;

type ProgressCallback = dyn Fn(Progress) -> ControlFlow<()> + Send + Sync;

/// How to bake. Only [added content](Self::add_content) changes the bytes that come out.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct BakeSettings {
    /// The number of threads, at most 1024. Default 0, which uses the caller's rayon pool: one
    /// thread for each core, unless it was set up otherwise.
    pub threads: usize,
    /// Whether to rebuild cells whose inputs have not changed, and all that the cache holds for them.
    /// That also mends damage. Default false.
    pub force: bool,
    /// Where costly results are kept for later bakes. Default: beside the world file.
    pub cache: CacheLocation,
    /// The most bytes that the cache takes on disk. Default [`Cache::DEFAULT_LIMIT`](crate::Cache::DEFAULT_LIMIT), 4 GiB.
    pub cache_limit: Option<u64>,
    progress: Option<Arc<ProgressCallback>>,
    pub(crate) on_read: Option<Arc<ReadListener>>,
    pub(crate) added: Vec<AddedContent>,
}

/// How far a bake has come. Both counts are 0 while it reads its inputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Grid squares finished; it never goes down.
    pub done: u64,
    /// Grid squares to visit.
    pub total: u64,
}

impl BakeSettings {
    /// Has `callback` called, from the bake's threads, before each input file and after each block
    /// of cells. If it returns `Break`, the bake ends with [`Error::Cancelled`].
    pub fn on_progress(
        &mut self,
        callback: impl Fn(Progress) -> ControlFlow<()> + Send + Sync + 'static,
    ) {
        self.progress = Some(Arc::new(callback));
    }

    /// Has `callback` called, from the bake's threads, just before each file is first opened or looked
    /// for. Unlike [`Baked::files`](crate::Baked::files), this also covers a bake that fails.
    pub fn on_read(&mut self, callback: impl Fn(&Path) + Send + Sync + 'static) {
        self.on_read = Some(Arc::new(callback));
    }

    /// Bakes a game's own data into the cells too. Give each content a name of its own.
    pub fn add_content(&mut self, name: &str, content: impl Content + Send + 'static) {
        self.added.push(AddedContent::new(name, content));
    }

    /// Runs `work` on as many threads as these settings ask for.
    ///
    /// # Errors
    /// If the threads cannot be started, or `work` fails.
    pub fn in_pool<T: Send>(
        &self,
        work: impl FnOnce() -> Result<T, Error> + Send,
    ) -> Result<T, Error> {
        match self.threads {
            0 => work(),
            threads @ ..=MAX_THREADS => {
                let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
                pool.map_err(|cause| Error::Threads(cause.to_string()))?
                    .install(work)
            }
            threads => Err(Error::Threads(format!(
                "{threads} is more than the limit of {MAX_THREADS}"
            ))),
        }
    }

    pub(crate) fn report(&self, progress: Progress) -> Result<(), Error> {
        match &self.progress {
            Some(callback) if callback(progress).is_break() => Err(Error::Cancelled),
            _ => Ok(()),
        }
    }

    /// Reports no progress, but lets the caller cancel.
    pub(crate) fn check_cancelled(&self) -> Result<(), Error> {
        self.report(Progress::default())
    }
}

impl fmt::Debug for BakeSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BakeSettings")
            .field("threads", &self.threads)
            .field("force", &self.force)
            .field("cache", &self.cache)
            .field("cache_limit", &self.cache_limit)
            .finish_non_exhaustive()
    }
}
