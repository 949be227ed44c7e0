//! The game's observers, and the daemon's latest state for each.

use std::collections::BTreeMap;

use openacre_protocol::{self as wire, ClientMessage, ObserverState, Welcome};
use openacre_worldpart::{Bounds, InputError, Observer, Target};

/// An observer was not placed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ObserverError {
    /// A setting is not finite, or is past its limits.
    #[error(transparent)]
    Invalid(#[from] InputError),
    /// The id is too long.
    #[error(
        "an observer's id may be at most {} bytes",
        wire::Observer::MAX_ID_BYTES
    )]
    IdTooLong,
}

#[derive(Default)]
pub(crate) struct Observers {
    by_id: BTreeMap<String, Placed>,
    /// The `observer` messages of this session.
    sent: u64,
}

struct Placed {
    observer: Observer,
    /// The message that told of its last teleport. A state from before that is out of date.
    jumped_in: u64,
    state: Option<ObserverState>,
}

impl Placed {
    fn message(&self, id: &str) -> ClientMessage {
        ClientMessage::Observer(wire::Observer::new(id, self.observer.clone()).notifying())
    }

    fn is_blocked(&self) -> bool {
        let can_block = self.observer.must_have.is_some() && self.observer.target == Target::Active;
        self.state.as_ref().map_or(can_block, |it| it.blocked)
    }
}

impl Observers {
    /// Returns the message to send, if anything changed, and whether the client may now be unready.
    pub(crate) fn set(
        &mut self,
        id: &str,
        observer: Observer,
        welcome: Option<&Welcome>,
    ) -> Result<Option<(ClientMessage, bool)>, ObserverError> {
        observer.validate()?;
        if id.len() > wire::Observer::MAX_ID_BYTES {
            return Err(ObserverError::IdTooLong);
        }
        let grids = welcome.map_or(&[][..], |welcome| &welcome.grids);
        let known = self.by_id.get_mut(id);
        if known.as_ref().is_some_and(|it| it.observer == observer) {
            return Ok(None);
        }
        self.sent += 1;
        if let Some(known) = known.filter(|it| it.observer.is_step_to(&observer, grids)) {
            known.observer = observer;
            return Ok(Some((known.message(id), false)));
        }
        let placed = Placed {
            jumped_in: self.sent,
            state: None,
            observer,
        };
        let change = (placed.message(id), placed.observer.target == Target::Active);
        self.by_id.insert(id.to_owned(), placed);
        Ok(Some(change))
    }

    pub(crate) fn remove(&mut self, id: &str) -> bool {
        self.by_id.remove(id).is_some()
    }

    /// The messages that place them all.
    pub(crate) fn begin_session(&mut self) -> Vec<ClientMessage> {
        self.sent = self.by_id.len() as u64;
        let restart = |(id, placed): (&String, &mut Placed)| {
            placed.jumped_in = 0;
            placed.message(id)
        };
        self.by_id.iter_mut().map(restart).collect()
    }

    /// Returns the state if it is news to the game.
    pub(crate) fn update(&mut self, state: ObserverState) -> Option<ObserverState> {
        let placed = self
            .by_id
            .get_mut(&state.id)
            .filter(|it| state.seen >= it.jumped_in)?;
        let before = placed.state.replace(state.clone());
        let is_same =
            before.is_some_and(|it| (it.ready, it.blocked) == (state.ready, state.blocked));
        (!is_same).then_some(state)
    }

    pub(crate) fn state(&self, id: &str) -> Option<ObserverState> {
        let placed = self.by_id.get(id)?;
        let assumed = || ObserverState::unready(id, placed.is_blocked());
        Some(placed.state.clone().unwrap_or_else(assumed))
    }

    pub(crate) fn any_is_blocked(&self) -> bool {
        self.by_id.values().any(Placed::is_blocked)
    }

    pub(crate) fn distance_to(&self, bounds: &Bounds) -> f64 {
        let distance = |it: &Placed| bounds.horizontal_distance(it.observer.position);
        self.by_id
            .values()
            .map(distance)
            .fold(f64::INFINITY, f64::min)
    }
}
