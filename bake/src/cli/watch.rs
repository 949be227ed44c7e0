//! Notices when a file that the last bake read, or tried to read, has changed.
//!
//! The readers report each path, so side files such as textures count too. They are polled, which
//! also works on network drives and for editors that save by renaming.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use openacre::mesh_core::files::READ_EVENTS;
use tracing::field::Field;
use tracing_subscriber::{Layer, filter::Targets, layer::Context, registry::LookupSpan};

const POLL: Duration = Duration::from_millis(150);

/// A file's length and times; `None` if it is not there.
type Stamp = Option<(u64, [Option<SystemTime>; 2])>;

/// Each file as it was just before it was read; `None` while nothing watches.
static READ: Mutex<Option<BTreeMap<PathBuf, Stamp>>> = Mutex::new(None);

struct Recorder;

impl<S: tracing::Subscriber> Layer<S> for Recorder {
    fn on_event(&self, event: &tracing::Event<'_>, _: Context<'_, S>) {
        if let Some(read) = &mut *READ.lock().unwrap_or_else(PoisonError::into_inner) {
            event.record(&mut |_: &Field, path: &dyn std::fmt::Debug| {
                read.entry(format!("{path:?}").into())
                    .or_insert_with_key(|it| stamp(it));
            });
        }
    }
}

/// The part of the logger that [`after`] needs.
pub(super) fn recorder<S: tracing::Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    Recorder.with_filter(Targets::new().with_target(READ_EVENTS, tracing::Level::TRACE))
}

fn stamp(path: &Path) -> Stamp {
    let found = path.metadata().ok()?;
    Some((found.len(), [found.modified().ok(), found.created().ok()]))
}

/// The files that some work read.
pub(super) struct Inputs(BTreeMap<PathBuf, Stamp>);

/// Does `work`, and notes the files that it reads.
pub(super) fn after<T>(work: impl FnOnce() -> T) -> (T, Inputs) {
    let swap = |new| {
        std::mem::replace(
            &mut *READ.lock().unwrap_or_else(PoisonError::into_inner),
            new,
        )
    };
    swap(Some(BTreeMap::new()));
    (work(), Inputs(swap(None).unwrap_or_default()))
}

impl Inputs {
    pub(super) fn count(&self) -> usize {
        self.0.len()
    }

    /// Waits until one has changed and all have been still for a moment. Returns that one.
    pub(super) fn wait(mut self) -> PathBuf {
        let mut changed = None;
        loop {
            std::thread::sleep(POLL);
            let mut is_still = true;
            for (path, known) in &mut self.0 {
                if std::mem::replace(known, stamp(path)) != *known {
                    is_still = false;
                    changed.get_or_insert_with(|| path.clone());
                }
            }
            if let Some(path) = changed.take_if(|_| is_still) {
                return path;
            }
        }
    }
}
