//! Looks up entities off the planning thread, as each search reads from disk.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_worldpart::{World, schedule::ClientId};

use crate::{EntityAnswer, Fault, FoundEntity};

type Question = (ClientId, World, String);
type Answer = (ClientId, Option<Fault>, EntityAnswer);

pub(super) struct EntitySearch {
    ask: Option<Sender<Question>>,
    questions: Receiver<Question>,
    answers: Receiver<Answer>,
    thread: Option<JoinHandle<()>>,
}

impl EntitySearch {
    /// With no `waker` there is no thread, and the caller does the searching.
    pub(super) fn start(waker: Option<Arc<impl Fn() + Send + Sync + 'static>>) -> io::Result<Self> {
        let ((ask, questions), (reply, answers)) = (unbounded(), unbounded());
        let spawn = |waker: Arc<dyn Fn() + Send + Sync>| {
            let questions = questions.clone();
            thread::Builder::new()
                .name("openacre-search".into())
                .spawn(move || {
                    for question in questions {
                        _ = reply.send(answer(question));
                        waker();
                    }
                })
        };
        let thread = waker.map(|waker| waker as _).map(spawn).transpose()?;
        Ok(Self {
            ask: Some(ask),
            questions,
            answers,
            thread,
        })
    }

    pub(super) fn ask(&self, client: ClientId, world: World, id: String) {
        // This holds a receiver, so the send cannot fail.
        _ = self.ask.as_ref().map(|ask| ask.send((client, world, id)));
    }

    pub(super) fn has_work_for_caller(&self) -> bool {
        self.thread.is_none() && !self.questions.is_empty()
    }

    pub(super) fn next_answer(&self) -> Option<Answer> {
        match self.thread {
            Some(_) => self.answers.try_recv().ok(),
            None => Some(answer(self.questions.try_recv().ok()?)),
        }
    }
}

impl Drop for EntitySearch {
    fn drop(&mut self) {
        self.ask = None;
        self.questions.try_iter().for_each(drop);
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn answer((client, world, id): Question) -> Answer {
    let (found, fault) = match world.find_entity(&id) {
        Ok(found) => (found, None),
        Err(error) => (
            None,
            Some(Fault::new(format!("entity {id:?} cannot be read: {error}"))),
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
