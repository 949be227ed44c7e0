//! The requests that wait. One may pass those before it only if it bears on nothing that they do.

use std::collections::VecDeque;

use openacre_baker::{BakeSettings, Baked, Error, WorldSource};
use openacre_protocol::edit::{Edit, EditError, EditList, Edited, Reply};

use crate::world::Reach;

/// Bounds how long the first of a burst of edits waits for the last.
const MOST_IN_A_REVISION: usize = 64;
/// Each holds a copy of the world's lists, and all that it has built.
const MOST_REHEARSALS: usize = 4;
/// Each edit is compared with all that it passes, so it passes no more than this many.
const MOST_PASSED: usize = 256;

pub(crate) type Answer = Result<Edited, EditError>;

pub(crate) enum Request {
    Edit(Box<Edit>, Reply<Answer>),
    /// How many to skip, and the most to list.
    List(u64, usize, Reply<EditList>),
    /// Answered once proxies have caught up with the edits before it.
    CatchUp(Reply<()>),
    /// It waits for all the requests before it, and holds up all after it.
    Reload(Box<Reload>),
}

/// Another description of the world, which takes the place of the one in hand.
pub(crate) struct Reload {
    pub(crate) source: WorldSource,
    pub(crate) bake: BakeSettings,
    pub(crate) reply: Reply<Result<Baked, Error>>,
}

#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<Request>,
    /// By the id of its edit.
    rehearsing: Vec<(String, Reach, Reply<Answer>)>,
}

/// The requests whose turn has come.
#[derive(Default)]
pub(super) struct Turn {
    pub(super) light: Vec<(Edit, Reply<Answer>)>,
    /// Each is to be rehearsed, and its reply then taken with [`Queue::end_rehearsal`].
    pub(super) heavy: Vec<Edit>,
    /// These are to be answered after the light edits.
    pub(super) others: Vec<Request>,
}

impl Turn {
    pub(super) fn is_empty(&self) -> bool {
        self.light.is_empty() && self.heavy.is_empty() && self.others.is_empty()
    }
}

impl Queue {
    pub(super) fn push(&mut self, request: Request) {
        self.waiting.push_back(request);
    }

    pub(super) fn is_rehearsing(&self) -> bool {
        !self.rehearsing.is_empty()
    }

    /// Edits within `margin` of each other keep their order. A heavy one starts only once the light ones
    /// before it that it meets have been made.
    pub(super) fn next_turn(&mut self, margin: f64, reach_of: impl Fn(&Edit) -> Reach) -> Turn {
        let (mut turn, mut passed) = (Turn::default(), Vec::new());
        let (mut held, mut taken) = (Vec::<Reach>::new(), Vec::<Reach>::new());
        while (turn.light.len() < MOST_IN_A_REVISION && passed.len() < MOST_PASSED)
            && let Some(request) = self.waiting.pop_front()
        {
            let Request::Edit(edit, reply) = request else {
                let is_behind = !held.is_empty() || self.is_rehearsing();
                if is_behind && matches!(request, Request::CatchUp(_)) {
                    passed.push(request);
                } else {
                    turn.others.push(request);
                }
                continue;
            };
            let reach = reach_of(&edit);
            let meets = |other: &Reach| reach.meets(other, margin);
            let is_held = (self.rehearsing.iter().map(|it| &it.1).chain(&held)).any(meets)
                || reach.is_heavy
                    && (self.rehearsing.len() == MOST_REHEARSALS || taken.iter().any(meets));
            if is_held {
                held.push(reach);
                passed.push(Request::Edit(edit, reply));
            } else if reach.is_heavy {
                self.rehearsing.push((edit.id.clone(), reach, reply));
                turn.heavy.push(*edit);
            } else {
                taken.push(reach);
                turn.light.push((*edit, reply));
            }
        }
        passed
            .into_iter()
            .rev()
            .for_each(|it| self.waiting.push_front(it));
        turn
    }

    pub(super) fn end_rehearsal(&mut self, id: &str) -> Reply<Answer> {
        let index = self.rehearsing.iter().position(|it| it.0 == id);
        self.rehearsing
            .swap_remove(index.expect("it was started here"))
            .2
    }
}
