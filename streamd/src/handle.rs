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
use openacre_protocol::{Service, Socket};
use openacre_worldpart::{Completeness, World, WorldError};
use prometheus_client::metrics::histogram::Histogram;

use crate::{Settings, Supplement, history::History, http::SocketBuffers, metrics::Metrics};

/// Of requests, and of sockets.
const MAX_WAITING: usize = 64;

/// What another thread may look at, between two passes.
pub(crate) struct ServerView<'a> {
    pub(crate) service: &'a Service,
    pub(crate) settings: &'a Settings,
    pub(crate) connections: usize,
    pub(crate) pass_times: &'a Histogram,
    pub(crate) history: &'a History,
    pub(crate) supplement: &'a Option<Arc<dyn Supplement>>,
}

impl ServerView<'_> {
    pub(crate) fn metrics(&self) -> Metrics {
        let service = self.service;
        Metrics {
            world: service.world().hash(),
            totals: service.totals(),
            traffic: service.traffic(),
            connections: self.connections,
            damaged_parts: service.damaged_parts(),
            pass_times: self.pass_times.clone(),
        }
    }
}

type Request = Box<dyn FnOnce(&ServerView<'_>) + Send>;

/// Steers a [`Server`](crate::Server) from any thread.
#[derive(Clone)]
pub struct Handle(Arc<Shared>);

struct Shared {
    waker: Waker,
    is_stopping: AtomicBool,
    next_world: Mutex<Option<World>>,
    /// Held while a revision is fetched and offered, so that an earlier one never follows a later.
    offering: Mutex<Completeness>,
    was_refused: AtomicBool,
    lacks_files: AtomicBool,
    has_garbage: AtomicBool,
    requests: Mutex<Vec<Request>>,
    sockets: Mutex<Vec<(Box<dyn Socket>, SocketBuffers)>>,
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
            lacks_files: AtomicBool::new(false),
            has_garbage: AtomicBool::new(false),
            requests: Mutex::default(),
            sockets: Mutex::default(),
        }))
    }

    /// Asks the server to tell its clients, close their connections and return.
    pub fn stop(&self) {
        self.0.is_stopping.store(true, Ordering::Release);
        self.wake();
    }

    /// Has the server go on with another revision of its world, in its very next pass. Of several
    /// that come before that pass, it takes the last. One that cannot be read, or whose files have not
    /// all arrived, is logged and skipped. Finding that out reads the changed part of its index.
    pub fn set_world(&self, world: World) {
        if let Err(error) = self.offer(|| Ok(world)) {
            tracing::warn!(%error, "a new revision cannot be served; the old one stays");
        }
    }

    pub(crate) fn offer(
        &self,
        fetch: impl FnOnce() -> Result<World, WorldError>,
    ) -> Result<(), WorldError> {
        let mut completeness = lock(&self.0.offering);
        let checked = fetch().and_then(|world| completeness.check(&world).map(|()| world));
        self.note_refusal(checked.is_err());
        *lock(&self.0.next_world) = Some(checked?);
        self.wake();
        Ok(())
    }

    /// Later revisions are checked where they differ from this one. Fails if it lacks a file.
    pub(crate) fn accept_first(&self, world: &World) -> Result<(), WorldError> {
        let mut completeness = lock(&self.0.offering);
        (completeness.check(world)).inspect_err(|_| completeness.accept(world))
    }

    pub(crate) fn note_missing_files(&self, lacks_files: bool) {
        self.0.lacks_files.store(lacks_files, Ordering::Relaxed);
    }

    /// Whether the world lacked files when the server started, and still does.
    pub(crate) fn lacks_files(&self) -> bool {
        self.0.lacks_files.load(Ordering::Relaxed)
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

    /// Has `look` run between two passes. `None` if the server does not answer in time.
    pub(crate) fn ask<T: Send + 'static>(
        &self,
        timeout: Duration,
        look: impl FnOnce(&ServerView<'_>) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, answer) = mpsc::channel();
        let request: Request = Box::new(move |view| _ = reply.send(look(view)));
        let mut requests = lock(&self.0.requests);
        (requests.len() < MAX_WAITING).then(|| requests.push(request))?;
        drop(requests);
        self.wake();
        answer.recv_timeout(timeout).ok()
    }

    pub(crate) fn answer_requests(&self, view: &ServerView<'_>) {
        let requests = std::mem::take(&mut *lock(&self.0.requests));
        requests.into_iter().for_each(|request| request(view));
    }

    /// Has the server treat `socket` as one that it accepted itself.
    pub(crate) fn adopt(&self, socket: Box<dyn Socket>, buffers: SocketBuffers) {
        let mut sockets = lock(&self.0.sockets);
        if sockets.len() < MAX_WAITING {
            sockets.push((socket, buffers));
            self.wake();
        }
    }

    pub(crate) fn take_sockets(&self) -> Vec<(Box<dyn Socket>, SocketBuffers)> {
        std::mem::take(&mut *lock(&self.0.sockets))
    }
}

impl std::fmt::Debug for Handle {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}
