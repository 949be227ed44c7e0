//! A caller's side of a live world, whose work is done on a thread of its own.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};

use crossbeam::channel::{Sender, bounded, unbounded};
use openacre_baker::{BakeSettings, Baked, Error, WorldSource};
use openacre_protocol::edit::{Edit, EditError, EditList, Edited, Editor, ErrorCode, Reply};
use openacre_worldpart::{World, WorldWriter};

use crate::editor::{OnStart, Reload, Request, edit_until_closed};
use crate::settings::Settings;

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

fn stopped() -> EditError {
    EditError::new(
        ErrorCode::Stopping,
        "the thread that edits the world has stopped",
    )
}

fn thread_ended() -> Error {
    Error::Threads(stopped().to_string())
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
                .get_or_insert_with(|| folder.join(Settings::OWN_JOURNAL));
        }
        let ((requests, queue), (ready, first)) = (unbounded(), bounded(1));
        let on_start: OnStart = Box::new(move |baked| {
            let shared = Arc::new(Mutex::new(Shared {
                world: baked.world.clone(),
                watchers: Vec::new(),
            }));
            _ = ready.send((baked, shared.clone()));
            Box::new(move |world| {
                let mut shared = lock(&shared);
                if std::mem::replace(&mut shared.world, world.clone()).hash() != world.hash() {
                    shared.watchers.retain_mut(|watcher| watcher(world));
                }
            })
        });
        let work = move || {
            settings
                .bake
                .in_pool(|| edit_until_closed(source, &folder, &settings, on_start, &queue))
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
                .unwrap_or_else(thread_ended)),
        }
    }

    /// As [`Editor::submit`], but waits for the answer.
    ///
    /// # Errors
    /// If the edit is refused, and so changed nothing; or the editing thread has ended.
    pub fn edit(&self, edit: Edit) -> Result<Edited, EditError> {
        let answer = self.ask(|reply| Request::Edit(edit.into(), reply));
        answer.unwrap_or_else(|_| Err(stopped()))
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
        self.ask(Request::CatchUp).map(|()| self.world())
    }

    /// Bakes another description of the world, or the same after its files have changed, with all the edits
    /// so far. Edits wait meanwhile. It runs on the threads that the world started with.
    ///
    /// # Errors
    /// As [`Live::start`]. The world then goes on as it was described before; or if that no longer bakes
    /// either, keeps its cells and refuses edits until a reload succeeds.
    pub fn reload(&self, source: WorldSource, settings: &BakeSettings) -> Result<Baked, Error> {
        let bake = settings.clone();
        self.ask(|reply| {
            Request::Reload(
                Reload {
                    source,
                    bake,
                    reply,
                }
                .into(),
            )
        })?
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
        receiver.recv().map_err(|_| thread_ended())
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

    fn submit(&self, edit: Edit, reply: Reply<Result<Edited, EditError>>) {
        if let Some(Request::Edit(_, reply)) = self.send(Request::Edit(edit.into(), reply)) {
            reply(Err(stopped()));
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
