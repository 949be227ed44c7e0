//! Looks up entities off the planning thread, as each search reads from disk.

use std::{
    collections::{VecDeque, hash_map::Entry},
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_worldpart::{World, schedule::ClientId};

use rustc_hash::FxHashMap;

use crate::{EntityAnswer, ErrorCode, Fault, FoundEntity};

const MAX_ID_BYTES: usize = 4096;
const MAX_PER_CLIENT: usize = 1024;
/// Of those that wait behind another of their client's.
const MAX_WAITING: usize = 8192;

type Query = (ClientId, World, String);
type Answer = (ClientId, Option<Fault>, EntityAnswer);

pub(super) struct EntitySearch {
    ask: Option<Sender<Query>>,
    queries: Receiver<Query>,
    answers: Receiver<Answer>,
    thread: Option<JoinHandle<()>>,
    /// For each client with a search under way, the ids that come next. So clients take turns.
    waiting: FxHashMap<ClientId, VecDeque<String>>,
    waiting_count: usize,
}

impl EntitySearch {
    /// With no `waker` there is no thread, and the caller does the searching.
    pub(super) fn start(waker: Option<Arc<impl Fn() + Send + Sync + 'static>>) -> io::Result<Self> {
        let ((ask, queries), (reply, answers)) = (unbounded(), unbounded());
        let spawn = |waker: Arc<dyn Fn() + Send + Sync>| {
            let queries = queries.clone();
            thread::Builder::new()
                .name("openacre-search".into())
                .spawn(move || {
                    for query in queries {
                        _ = reply.send(answer(query));
                        waker();
                    }
                })
        };
        let thread = waker.map(|waker| waker as _).map(spawn).transpose()?;
        Ok(Self {
            ask: Some(ask),
            queries,
            answers,
            thread,
            waiting: FxHashMap::default(),
            waiting_count: 0,
        })
    }

    pub(super) fn ask(&mut self, client: ClientId, world: &World, id: String) -> Result<(), Fault> {
        match self.waiting.entry(client) {
            _ if id.len() > MAX_ID_BYTES => {
                return Err(Fault::new(
                    ErrorCode::InvalidValue,
                    format!("an entity's id may be at most {MAX_ID_BYTES} bytes"),
                ));
            }
            Entry::Vacant(entry) => {
                entry.insert(VecDeque::new());
                self.start_search(client, world.clone(), id);
            }
            Entry::Occupied(ids)
                if ids.get().len() + 1 >= MAX_PER_CLIENT || self.waiting_count >= MAX_WAITING =>
            {
                return Err(Fault::new(
                    ErrorCode::Busy,
                    format!(
                        "at most {MAX_PER_CLIENT} searches may be under way, and {MAX_WAITING} for all clients"
                    ),
                ));
            }
            Entry::Occupied(ids) => {
                ids.into_mut().push_back(id);
                self.waiting_count += 1;
            }
        }
        Ok(())
    }

    pub(super) fn is_searching_for(&self, client: ClientId) -> bool {
        self.waiting.contains_key(&client)
    }

    pub(super) fn forget(&mut self, client: ClientId) {
        self.waiting_count -= self.waiting.remove(&client).map_or(0, |ids| ids.len());
    }

    fn start_search(&self, client: ClientId, world: World, id: String) {
        // This holds a receiver, so the send cannot fail.
        _ = self.ask.as_ref().map(|ask| ask.send((client, world, id)));
    }

    pub(super) fn has_work_for_caller(&self) -> bool {
        self.thread.is_none() && !self.queries.is_empty()
    }

    /// Also starts that client's next search, in `world`.
    pub(super) fn next_answer(&mut self, world: &World) -> Option<Answer> {
        let answer = match self.thread {
            Some(_) => self.answers.try_recv().ok()?,
            None => answer(self.queries.try_recv().ok()?),
        };
        let client = answer.0;
        match self.waiting.get_mut(&client).and_then(VecDeque::pop_front) {
            Some(id) => {
                self.waiting_count -= 1;
                self.start_search(client, world.clone(), id);
            }
            None => self.forget(client),
        }
        Some(answer)
    }
}

impl Drop for EntitySearch {
    fn drop(&mut self) {
        self.ask = None;
        self.queries.try_iter().for_each(drop);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn answer((client, world, id): Query) -> Answer {
    let (found, fault) = match world.find_entity(&id) {
        Ok(found) => (found, None),
        Err(error) => (
            None,
            Some(Fault::new(
                (&error).into(),
                format!("entity {id:?} cannot be read: {error}"),
            )),
        ),
    };
    let found = found.map(|(entity, cell)| FoundEntity {
        cell: world.cell_id(cell),
        class: entity.class.into_owned(),
        position: entity.position,
        rotation: entity.rotation,
        scale: entity.scale,
        properties: entity.properties.into_owned(),
    });
    (client, fault, EntityAnswer { id, found })
}
