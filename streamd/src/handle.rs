//! What other threads leave for the thread that serves.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::Duration,
};

use mio::Waker;
use openacre_worldpart::World;

use crate::metrics::Snapshot;

/// Steers a [`Server`](crate::Server) from any thread.
#[derive(Clone, Debug)]
pub struct Handle(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    waker: Waker,
    is_stopping: AtomicBool,
    next_world: Mutex<Option<World>>,
    /// Held while a revision is fetched and offered, so that an earlier one never follows a later.
    offering: Mutex<()>,
    was_refused: AtomicBool,
    has_garbage: AtomicBool,
    requests: Mutex<Vec<mpsc::Sender<Snapshot>>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Handle {
    pub(crate) fn new(waker: Waker) -> Self {
        Self(Arc::new(Shared {
            waker,
            is_stopping: AtomicBool::new(false),
            next_world: Mutex::default(),
            offering: Mutex::default(),
            was_refused: AtomicBool::new(false),
            has_garbage: AtomicBool::new(false),
            requests: Mutex::default(),
        }))
    }

    /// Asks the server to tell its clients, close their connections and return.
    pub fn stop(&self) {
        self.0.is_stopping.store(true, Ordering::Release);
        self.wake();
    }

    /// Has the server go on with another revision of its world, in its very next pass. Of several
    /// that come before that pass, it takes the last. One that cannot be read is logged and skipped.
    pub fn set_world(&self, world: World) {
        self.offer(|| Some(world));
    }

    pub(crate) fn offer(&self, fetch: impl FnOnce() -> Option<World>) {
        let _in_order = lock(&self.0.offering);
        if let Some(world) = fetch() {
            *lock(&self.0.next_world) = Some(world);
            self.wake();
        }
    }

    pub(crate) fn take_world(&self) -> Option<World> {
        lock(&self.0.next_world).take()
    }

    /// If this fails, the next sweep comes soon enough.
    pub(crate) fn wake(&self) {
        _ = self.0.waker.wake();
    }

    pub(crate) fn is_stopping(&self) -> bool {
        self.0.is_stopping.load(Ordering::Acquire)
    }

    pub(crate) fn note_refusal(&self, was_refused: bool) {
        self.0.was_refused.store(was_refused, Ordering::Relaxed);
    }

    /// Whether the last revision that was offered could not be served.
    pub(crate) fn was_refused(&self) -> bool {
        self.0.was_refused.load(Ordering::Relaxed)
    }

    pub(crate) fn note_garbage(&self) {
        self.0.has_garbage.store(true, Ordering::Relaxed);
    }

    /// Whether an old revision has been let go since the last call.
    pub(crate) fn take_garbage(&self) -> bool {
        self.0.has_garbage.swap(false, Ordering::Relaxed)
    }

    /// `None` if the server does not answer in time.
    pub(crate) fn snapshot(&self, patience: Duration) -> Option<Snapshot> {
        const MAX_WAITING: usize = 64;
        let (reply, answer) = mpsc::channel();
        let mut requests = lock(&self.0.requests);
        (requests.len() < MAX_WAITING).then(|| requests.push(reply))?;
        drop(requests);
        self.wake();
        answer.recv_timeout(patience).ok()
    }

    pub(crate) fn answer_requests(&self, take: impl FnOnce() -> Snapshot) {
        let requests = std::mem::take(&mut *lock(&self.0.requests));
        if !requests.is_empty() {
            let snapshot = take();
            requests.iter().for_each(|reply| _ = reply.send(snapshot));
        }
    }
}
