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

use openacre_worldpart::{Collector, Completeness, ContentHash, FolderStorage, World};

use crate::Handle;

const POLL: Duration = Duration::from_millis(50);
/// How long serving waits for the first look at the world's files. A large world's takes longer.
const FIRST_CHECK_TIMEOUT: Duration = Duration::from_millis(100);
/// Collecting waits for a lull between revisions.
const QUIET_PERIOD: Duration = Duration::from_secs(1);

/// Dropping it ends the thread.
pub(crate) struct Follower(Option<(Sender<()>, JoinHandle<()>)>);

impl Follower {
    pub(crate) fn start(world: &World, server: Handle) -> io::Result<Self> {
        let Some(folder) = world.storage().folder().map(Path::to_owned) else {
            return Ok(Self(None));
        };
        let ((stop, stopped), (checking, checked)) = (mpsc::channel(), mpsc::channel::<()>());
        let mut work = Work {
            storage: FolderStorage::new(&folder),
            collector: Collector::new(folder),
            server,
            seen: world.hash(),
            offering: Retry::default(),
            checking: Retry::default(),
            collecting: Retry::default(),
        };
        let first = world.clone();
        let thread = thread::Builder::new()
            .name("openacre-follow".into())
            .spawn(move || {
                work.check_first(first);
                drop(checking);
                work.follow(&stopped);
            })?;
        _ = checked.recv_timeout(FIRST_CHECK_TIMEOUT);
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

/// A job that is tried again after waits that double.
#[derive(Default)]
struct Retry {
    due: Option<Instant>,
    wait: Duration,
}

impl Retry {
    const LONGEST_WAIT: Duration = Duration::from_secs(5);

    fn start_in(&mut self, delay: Duration) {
        (self.due, self.wait) = (Some(Instant::now() + delay), Duration::ZERO);
    }

    fn again(&mut self) {
        self.wait = (2 * self.wait).clamp(2 * POLL, Self::LONGEST_WAIT);
        self.due = Some(Instant::now() + self.wait);
    }

    fn is_first_try(&self) -> bool {
        self.wait.is_zero()
    }

    fn take_if_due(&mut self) -> bool {
        self.due.take_if(|at| *at <= Instant::now()).is_some()
    }
}

struct Work {
    storage: FolderStorage,
    collector: Collector,
    server: Handle,
    /// The revision that the manifest last named.
    seen: ContentHash,
    offering: Retry,
    /// Whether the files that the first revision lacked have come.
    checking: Retry,
    collecting: Retry,
}

impl Work {
    /// There is no earlier revision to keep to, so it is served whatever it lacks.
    fn check_first(&mut self, world: World) {
        if let Err(error) = self.server.accept_first(&world) {
            tracing::warn!(%error, "some of the world's files are missing; the rest is served");
            self.server.note_missing_files(true);
            self.checking.again();
        }
    }

    fn follow(&mut self, stopped: &Receiver<()>) {
        self.collector.protect();
        self.collecting.start_in(QUIET_PERIOD);
        while stopped.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
            let latest = World::latest_hash(&self.storage).unwrap_or(self.seen);
            if latest != self.seen {
                (self.collector).retire(std::mem::replace(&mut self.seen, latest));
                self.offering.start_in(Duration::ZERO);
            } else if self.server.was_refused() && self.offering.due.is_none() {
                self.offering.again();
            }
            if self.offering.take_if_due() {
                self.offer();
            }
            if self.checking.take_if_due() {
                self.check_again();
            }
            if self.server.take_garbage() {
                self.collecting.start_in(QUIET_PERIOD);
            } else if self.collecting.take_if_due() && !self.collector.collect() {
                self.collecting.again();
            }
        }
    }

    fn offer(&mut self) {
        match self.server.offer(|| self.collector.open()) {
            Ok(()) => self.collector.protect(),
            Err(error) if self.offering.is_first_try() => {
                tracing::warn!(%error, "a new revision cannot be served yet; the old one stays");
            }
            Err(_) => {}
        }
    }

    fn check_again(&mut self) {
        match (self.collector.open()).and_then(|it| Completeness::default().check(&it)) {
            Ok(()) => self.server.note_missing_files(false),
            Err(_) => self.checking.again(),
        }
    }
}
