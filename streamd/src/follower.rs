//! A thread that offers the server each later bake into its folder, and clears away old ones.
//!
//! It polls the manifest's first line. Unlike a watch, that also works on network file systems, and
//! when the whole folder is replaced.

use std::{
    io,
    path::Path,
    sync::mpsc::{self, Receiver, RecvTimeoutError, Sender},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use openacre_worldpart::{ContentHash, FolderStorage, World, WorldWriter};

use crate::Handle;

const POLL: Duration = Duration::from_millis(50);
/// How often a revision that could not be served is offered again.
const RETRY: Duration = Duration::from_secs(5);
/// Collecting reads the whole index, so it waits for a lull between revisions.
const LULL: Duration = Duration::from_secs(1);

/// Dropping it ends the thread.
pub(crate) struct Follower(Option<(Sender<()>, JoinHandle<()>)>);

impl Follower {
    pub(crate) fn start(world: &World, server: Handle) -> io::Result<Self> {
        let Some(folder) = world.storage().folder().map(Path::to_owned) else {
            return Ok(Self(None));
        };
        let ((stop, stopped), first) = (mpsc::channel(), world.hash());
        let thread = thread::Builder::new()
            .name("openacre-follow".into())
            .spawn(move || follow(&folder, first, &server, &stopped))?;
        Ok(Self(Some((stop, thread))))
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            _ = thread.join();
        }
    }
}

fn follow(folder: &Path, first: ContentHash, server: &Handle, stopped: &Receiver<()>) {
    let (storage, mut seen, mut tried) = (FolderStorage::new(folder), first, Instant::now());
    let mut collect_at = None;
    while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        let latest = World::latest_hash(&storage).unwrap_or(seen);
        if latest != seen || server.was_refused() && tried.elapsed() > RETRY {
            (seen, tried) = (latest, Instant::now());
            server.offer(|| {
                let opened = World::open(folder).inspect_err(|error| {
                    tracing::warn!(%error, "a new revision cannot be opened; the old one stays");
                    server.note_refusal(true);
                });
                opened.ok()
            });
        }
        if server.take_garbage() {
            collect_at = Some(Instant::now() + LULL);
        } else if collect_at.take_if(|at| *at <= Instant::now()).is_some() {
            let _span = tracing::debug_span!("collect").entered();
            collect_at = (!WorldWriter::collect_garbage(folder)).then(|| Instant::now() + LULL);
        }
    }
}
