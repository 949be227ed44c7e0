//! The operations that one cell of terrain, or one prop, has been through, and the state that they give.
//!
//! Each step is a function of what a state stores. So a state comes out the same whether it was built
//! step by step, replayed from the start, or resumed from a checkpoint. A chain of hashes tells whether
//! a saved state is on the way to the present one.

use std::collections::VecDeque;

use openacre_baker::Fingerprint;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use crate::checkpoints::Checkpoints;
use crate::journal::OperationId;
use crate::store::{List, Store, Value};

/// An older checkpoint is kept from before the last multiple of this many steps.
const STEPS_BETWEEN_CHECKPOINTS: u64 = 32;
/// The extensions of the latest checkpoint's file, and of the older one's.
pub(crate) const EXTENSIONS: [&str; 2] = ["head", "mark"];
/// Of the states that edits have replaced, this many are kept for undos, in at most this much memory.
const RECENT_STATES: usize = 256;
const RECENT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
struct Step {
    /// Of the step's inputs, except the state before it.
    hash: ContentHash,
    /// Covers it, all the steps before it, and the original that they started from.
    chain: ContentHash,
}

impl Step {
    fn read(value: Value) -> Self {
        let [hash, chain] = bytemuck::cast(value);
        Self { hash, chain }
    }

    fn value(self) -> Value {
        bytemuck::cast([self.hash, self.chain])
    }
}

/// Its steps are a list of a [`Store`], by operation.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct History {
    list: List,
    /// Covers the terrain or the prop before any step.
    pub(crate) original: ContentHash,
    /// Where the last step leads, once it is hashed.
    end: Position,
    /// The steps from this one on may have the wrong `chain`.
    stale_from: Option<OperationId>,
}

/// A place along some history.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Position {
    step_count: u64,
    /// Just after the last step's operation.
    next: u64,
    chain: ContentHash,
}

/// What steps work on. The default stands for the original, and clones share what is large.
pub(crate) trait Content: Clone + Default {
    /// `None` if the bytes are not well formed.
    fn from_bytes(bytes: &[u8]) -> Option<Self>;

    /// All that a later step depends on; `None` if it is too large to store.
    fn to_bytes(&self) -> Option<Vec<u8>>;

    /// About the memory that it does not share with `other`.
    fn bytes_beside(&self, other: &Self) -> usize;
}

/// What the first steps of some history gave.
#[derive(Clone, Default)]
pub(crate) struct State<T> {
    /// That of its history.
    list: List,
    position: Position,
    pub(crate) content: T,
}

impl<T> State<T> {
    /// That of its last step.
    pub(crate) fn chain(&self) -> ContentHash {
        self.position.chain
    }
}

/// The states that the latest edits replaced, so that undoing those replays little or nothing.
#[derive(Clone, Default)]
pub(crate) struct RecentStates<T> {
    /// The oldest first, each with its bytes.
    states: VecDeque<(State<T>, usize)>,
    bytes: usize,
}

impl<T: Content> RecentStates<T> {
    pub(crate) fn push(&mut self, old: State<T>, new: &T) {
        let bytes = old.content.bytes_beside(new);
        while (self.states.len() >= RECENT_STATES || self.bytes + bytes > RECENT_BYTES)
            && let Some((_, freed)) = self.states.pop_front()
        {
            self.bytes -= freed;
        }
        self.states.push_back((old, bytes));
        self.bytes += bytes;
    }

    /// Those of the same history as `state`.
    pub(crate) fn before(&mut self, state: &State<T>) -> Vec<&mut T> {
        let states = self.states.iter_mut().map(|it| &mut it.0);
        (states
            .filter(|it| it.list == state.list)
            .map(|it| &mut it.content))
        .collect()
    }
}

/// Where a replay may start from.
pub(crate) struct Sources<'a, T> {
    pub(crate) steps: &'a Store,
    pub(crate) recent: &'a RecentStates<T>,
    pub(crate) checkpoints: &'a Checkpoints,
}

impl History {
    /// `list` must be empty.
    pub(crate) fn new(list: List, original: ContentHash) -> Self {
        let end = Position {
            chain: original,
            ..Position::default()
        };
        Self {
            list,
            original,
            end,
            stale_from: None,
        }
    }

    /// Keeps the steps, for an original that may have changed.
    pub(crate) fn set_original(&mut self, original: ContentHash) {
        if std::mem::replace(&mut self.original, original) != original {
            self.stale_from = Some(OperationId::FIRST);
        }
    }

    /// Adds an operation's step, with this hash; or with none, removes it.
    pub(crate) fn set_step(
        &mut self,
        steps: &mut Store,
        id: OperationId,
        hash: Option<ContentHash>,
    ) {
        let known = steps.get(self.list, id.0).map(|it| Step::read(it).hash);
        if known == hash {
            return;
        }
        let chain = self.original;
        match hash {
            Some(hash) => steps.set(self.list, id.0, Step { hash, chain }.value()),
            None => steps.remove(self.list, id.0),
        }
        self.end.step_count += u64::from(hash.is_some());
        self.end.step_count -= u64::from(known.is_some());
        self.stale_from = Some(self.stale_from.map_or(id, |it| it.min(id)));
    }

    pub(crate) fn operations(&self, steps: &Store) -> Vec<OperationId> {
        steps.positions(self.list).map(OperationId).collect()
    }

    /// Brings the chain of hashes up to date. Call it after any change, before the methods below.
    pub(crate) fn rehash(&mut self, steps: &mut Store) {
        let Some(OperationId(from)) = self.stale_from.take() else {
            return;
        };
        let before = steps.range(self.list, 0..from).next_back();
        (self.end.next, self.end.chain) = before.map_or((0, self.original), |(id, it)| {
            (id + 1, Step::read(it).chain)
        });
        for (id, value) in Vec::from_iter(steps.range(self.list, from..u64::MAX)) {
            let hash = Step::read(value).hash;
            let chain = Fingerprint::new().value([self.end.chain, hash]).finish();
            steps.set(self.list, id, Step { hash, chain }.value());
            (self.end.next, self.end.chain) = (id + 1, chain);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.end.step_count == 0
    }

    /// Covers the state after the last step.
    pub(crate) fn chain(&self) -> ContentHash {
        debug_assert!(self.stale_from.is_none());
        self.end.chain
    }

    /// Its last state, given what that holds.
    pub(crate) fn state_of<T>(&self, content: T) -> State<T> {
        State {
            list: self.list,
            position: self.end,
            content,
        }
    }

    /// Whether its first steps are those that led to `position`.
    fn passes_through(&self, steps: &Store, position: Position) -> bool {
        let last = (position.next.checked_sub(1)).and_then(|it| steps.get(self.list, it));
        last.is_some_and(|it| Step::read(it).chain == position.chain)
    }

    /// The latest checkpoint's, then the older one's.
    fn file_names(&self) -> [String; 2] {
        EXTENSIONS.map(|extension| format!("{}.{extension}", self.original))
    }

    fn read_checkpoint(
        &self,
        steps: &Store,
        checkpoints: &Checkpoints,
        name: String,
    ) -> Option<(Position, Vec<u8>)> {
        checkpoints.read(name).find_map(|mut content| {
            let (body, trailer) = content.split_last_chunk::<32>()?;
            let [numbers, chain]: [[u8; 16]; 2] = bytemuck::cast(*trailer);
            let [step_count, next] = bytemuck::cast(numbers);
            let chain = ContentHash::from_bytes(chain);
            let position = Position {
                step_count,
                next,
                chain,
            };
            content.truncate(body.len());
            (self.passes_through(steps, position)).then_some((position, content))
        })
    }

    /// The state after the last step. It starts from the latest state that is on the way: `current`, a
    /// recent one, or a checkpoint. A step that fails must change nothing, and its cause is added to
    /// `warnings`.
    pub(crate) fn replay<T: Content>(
        &self,
        current: Option<&State<T>>,
        from: &Sources<'_, T>,
        warnings: &mut Vec<String>,
        apply: impl Fn(&mut T, OperationId) -> Result<(), String>,
    ) -> State<T> {
        let is_on_the_way = |it: &&State<T>| self.passes_through(from.steps, it.position);
        let recent = || {
            let states = from.recent.states.iter().map(|it| &it.0);
            states
                .filter(is_on_the_way)
                .max_by_key(|it| it.position.next)
        };
        let saved = || {
            let mut names = self.file_names().into_iter().filter(|_| !self.is_empty());
            names.find_map(|name| {
                let (position, bytes) = self.read_checkpoint(from.steps, from.checkpoints, name)?;
                Some((position, T::from_bytes(&bytes)?))
            })
        };
        let start = current.filter(is_on_the_way).or_else(recent);
        let start = start.map(|it| (it.position, it.content.clone()));
        let (position, mut content) = start.or_else(saved).unwrap_or_default();
        for (id, _) in from.steps.range(self.list, position.next..u64::MAX) {
            warnings.extend(apply(&mut content, OperationId(id)).err());
        }
        self.state_of(content)
    }

    /// Saves `content`, which is that of its last state, as the latest checkpoint.
    pub(crate) fn save(&self, content: &impl Content, steps: &Store, checkpoints: &Checkpoints) {
        let [latest, older] = self.file_names();
        let interval = |it: Position| it.step_count / STEPS_BETWEEN_CHECKPOINTS;
        match self.read_checkpoint(steps, checkpoints, latest.clone()) {
            Some((saved, _)) if saved.chain == self.chain() => return,
            Some((saved, _)) if interval(saved) != interval(self.end) => {
                checkpoints.rename(&latest, &older)
            }
            _ => {}
        }
        checkpoints.write(&latest, || {
            let mut bytes = content.to_bytes()?;
            bytes.extend(bytemuck::bytes_of(&[self.end.step_count, self.end.next]));
            bytes.extend(self.chain().to_bytes());
            Some(bytes)
        });
    }
}
