//! A world that takes edits while it is served.
//!
//! [`Live`] bakes a world and keeps its inputs in memory. Each edit is synced to a journal, and only
//! the cells that it touches are built again. A later [`bake`](crate::bake) of the same world file
//! gives the very same cells.
//!
//! ```
//! use openacre::edit::{Carve, Edit, Editor, Op, Shape};
//! use openacre::{WorldSource, live};
//!
//! let folder = tempfile::tempdir()?;
//! openacre::write_starter(folder.path())?;
//! let source = WorldSource::read(folder.path().join("world.toml"))?;
//! let (world, baked) = live::Live::start(source, folder.path().join("baked"), &Default::default())?;
//!
//! let crater = Shape::Sphere { center: [250.0, 12.0, 250.0], radius: 4.0 };
//! let edited = world.edit(Edit::new("shell 1", Op::Subtract(Carve::new(crater))))?;
//! assert!(edited.world == world.world().hash() && edited.world != baked.world.hash());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use crossbeam::channel::{Sender, bounded, unbounded};
use openacre_protocol::edit::{Edit, EditList, Edited, Editor, Reply};
use openacre_worldpart::{World, WorldWriter};

use crate::baking::{Request, Started, edit_until_closed, in_pool};
use crate::{BakeSettings, Baked, Error, WorldSource};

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

/// A baked world, and the thread that edits it. Dropping it finishes the work that is under way.
#[derive(Debug)]
pub struct Live {
    requests: Option<Sender<Request>>,
    thread: Option<JoinHandle<Result<(), Error>>>,
    shared: Arc<Mutex<Shared>>,
}

type Watcher = Box<dyn FnMut(&World) -> bool + Send>;

struct Shared {
    world: World,
    watchers: Vec<Watcher>,
}

impl std::fmt::Debug for Shared {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.world.fmt(f)
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn stopped() -> Error {
    Error::Threads("the thread that edits the world has stopped".into())
}

impl Live {
    /// Bakes `source`, with its edits so far, into `folder`. It holds that folder and the journal
    /// until it is dropped.
    ///
    /// # Errors
    /// As a bake; or if the journal is damaged, or another program is adding to it.
    pub fn start(
        source: WorldSource,
        folder: impl AsRef<Path>,
        settings: &Settings,
    ) -> Result<(Self, Baked), Error> {
        let (folder, mut settings) = (folder.as_ref().to_owned(), settings.clone());
        if let Some(base) = &settings.base {
            WorldWriter::link_into(base, &folder)?;
            settings
                .journal
                .get_or_insert_with(|| folder.join("openacre.edits"));
        }
        let ((requests, queue), (ready, first)) = (unbounded(), bounded(1));
        let started: Started = Box::new(move |baked| {
            let shared = Arc::new(Mutex::new(Shared {
                world: baked.world.clone(),
                watchers: Vec::new(),
            }));
            _ = ready.send((baked, shared.clone()));
            Box::new(move |world| {
                let mut shared = lock(&shared);
                shared.world = world.clone();
                shared.watchers.retain_mut(|watcher| watcher(world));
            })
        });
        let work = move || {
            in_pool(&settings.bake, || {
                edit_until_closed(&source, &folder, &settings, started, &queue)
            })
        };
        let thread = thread::Builder::new()
            .name("openacre-edits".into())
            .spawn(work);
        let thread = thread.map_err(|cause| Error::Threads(cause.to_string()))?;
        match first.recv() {
            Ok((baked, shared)) => Ok((
                Self {
                    requests: Some(requests),
                    thread: Some(thread),
                    shared,
                },
                baked,
            )),
            Err(_) => Err(thread
                .join()
                .ok()
                .and_then(Result::err)
                .unwrap_or_else(stopped)),
        }
    }

    /// As [`Editor::submit`], but waits for the answer.
    ///
    /// # Errors
    /// If the edit is refused, and so changed nothing; or the editing thread has ended.
    pub fn edit(&self, edit: Edit) -> Result<Edited, Error> {
        let id = edit.id.clone();
        self.ask(|reply| Request::Edit(edit, reply))?
            .map_err(|cause| Error::Edit { id, cause })
    }

    /// As [`Editor::request_list`], but waits for the answer.
    ///
    /// # Errors
    /// If the editing thread has ended.
    pub fn list(&self, after: u64, count: usize) -> Result<EditList, Error> {
        self.ask(|reply| Request::List(after, count, reply))
    }

    /// Waits until HLOD proxies show every edit so far, and returns that revision.
    ///
    /// # Errors
    /// If the editing thread has ended.
    pub fn caught_up(&self) -> Result<World, Error> {
        self.ask(Request::Rest).map(|()| self.world())
    }

    /// Gives the request back if it cannot be sent.
    fn send(&self, request: Request) -> Option<Request> {
        let requests = self.requests.as_ref().expect("it is taken only on drop");
        requests.send(request).err().map(|it| it.0)
    }

    fn ask<T: Send + 'static>(
        &self,
        request: impl FnOnce(Reply<T>) -> Request,
    ) -> Result<T, Error> {
        let (sender, receiver) = bounded(1);
        self.send(request(Box::new(move |answer| _ = sender.send(answer))));
        receiver.recv().map_err(|_| stopped())
    }
}

impl Editor for Live {
    fn world(&self) -> World {
        lock(&self.shared).world.clone()
    }

    fn watch(&self, mut watcher: Watcher) {
        let mut shared = lock(&self.shared);
        if watcher(&shared.world) {
            shared.watchers.push(watcher);
        }
    }

    fn submit(&self, edit: Edit, reply: Reply<Result<Edited, String>>) {
        if let Some(Request::Edit(_, reply)) = self.send(Request::Edit(edit, reply)) {
            reply(Err(stopped().to_string()));
        }
    }

    fn request_list(&self, after: u64, count: usize, reply: Reply<EditList>) {
        self.send(Request::List(after, count, reply));
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.requests = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}
