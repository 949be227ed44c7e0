//! The steps that one piece of the world has been through, and the state that they give.
//!
//! A state is bytes, and each step is a function of those bytes alone. So it comes out the same
//! whether it was built step by step, replayed from the start, or taken up from a checkpoint.

use std::fs;
use std::path::{Path, PathBuf};

use openacre_worldpart::ContentHash;

use crate::baking::fingerprint::Fingerprint;

/// An older checkpoint is kept about this many steps back, so that an undo replays no more.
const STEPS_BETWEEN_MARKS: usize = 32;

struct Step<S> {
    /// Names the operation that it came from.
    id: ContentHash,
    /// Covers all that it reads but the state.
    hash: ContentHash,
    /// Covers it, all before it, and what they started from.
    chain: ContentHash,
    work: S,
}

pub(super) struct History<S> {
    seed: ContentHash,
    steps: Vec<Step<S>>,
}

/// What the first `count` steps of some history gave.
#[derive(Clone)]
pub(super) struct State {
    pub(super) count: usize,
    pub(super) chain: ContentHash,
    pub(super) bytes: Vec<u8>,
}

/// A folder of states. It is only a cache: a file that is missing, damaged or stale is passed over.
#[derive(Clone, Default)]
pub(in crate::baking) struct Checkpoints(Option<PathBuf>);

impl<S> History<S> {
    /// `seed` covers the state before the first step.
    pub(super) fn new(seed: ContentHash) -> Self {
        Self {
            seed,
            steps: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, id: ContentHash, hash: ContentHash, work: S) {
        let chain = Fingerprint::new().value([self.chain(), hash]).finish();
        self.steps.push(Step {
            id,
            hash,
            chain,
            work,
        });
    }

    /// As if that operation had never been pushed.
    pub(super) fn retract(&mut self, id: ContentHash) {
        let Some(place) = self.steps.iter().rposition(|it| it.id == id) else {
            return;
        };
        for step in self.steps.split_off(place).into_iter().skip(1) {
            self.push(step.id, step.hash, step.work);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Covers the state after the last step.
    pub(super) fn chain(&self) -> ContentHash {
        self.steps.last().map_or(self.seed, |it| it.chain)
    }

    fn leads_to(&self, state: &State) -> bool {
        let last = state.count.checked_sub(1).and_then(|it| self.steps.get(it));
        last.is_some_and(|it| it.chain == state.chain)
    }

    /// The state after the last step, from the latest that is at hand. The state before the first
    /// step is no bytes. A step that fails changes nothing, and its cause is added to `problems`.
    pub(super) fn play(
        &self,
        known: Option<&State>,
        checkpoints: &Checkpoints,
        problems: &mut Vec<String>,
        apply: impl Fn(&[u8], &S) -> Result<Vec<u8>, String>,
    ) -> State {
        let stored = || {
            let mut slots = Checkpoints::SLOTS.into_iter().filter(|_| !self.is_empty());
            slots.find_map(|slot| {
                checkpoints
                    .read(self.seed, slot)
                    .filter(|it| self.leads_to(it))
            })
        };
        let start = known
            .filter(|it| self.leads_to(it))
            .cloned()
            .or_else(stored);
        let (count, mut bytes) = start.map_or((0, Vec::new()), |it| (it.count, it.bytes));
        for step in &self.steps[count..] {
            match apply(&bytes, &step.work) {
                Ok(next) => bytes = next,
                Err(cause) => problems.push(cause),
            }
        }
        State {
            count: self.steps.len(),
            chain: self.chain(),
            bytes,
        }
    }

    /// Saves `state`, which is this history's.
    pub(super) fn save(&self, state: &State, checkpoints: &Checkpoints) {
        let [head, mark] = Checkpoints::SLOTS.map(|slot| checkpoints.path(self.seed, slot));
        let (Some(head), Some(mark)) = (head, mark) else {
            return;
        };
        let earlier = checkpoints.read(self.seed, Checkpoints::SLOTS[0]);
        if earlier.as_ref().is_some_and(|it| it.chain == state.chain) {
            return;
        }
        let stretch = |state: &State| state.count / STEPS_BETWEEN_MARKS;
        if earlier.is_some_and(|it| self.leads_to(&it) && stretch(&it) != stretch(state)) {
            _ = fs::rename(&head, mark);
        }
        let body = [
            &(state.count as u64).to_le_bytes()[..],
            &state.chain.to_bytes(),
            &state.bytes,
        ]
        .concat();
        // A torn file fails its checksum, so nothing is synced.
        let written =
            fs::create_dir_all(head.parent().expect("it lies in the folder")).and_then(|()| {
                fs::write(
                    &head,
                    [&ContentHash::of(&body).to_bytes()[..], &body].concat(),
                )
            });
        if let Err(error) = written {
            tracing::debug!(%error, "a checkpoint was not saved");
        }
    }
}

impl Checkpoints {
    const SLOTS: [&str; 2] = ["head", "mark"];

    /// Inside a baked world's folder; or none at all.
    pub(in crate::baking) fn of(world: Option<&Path>) -> Self {
        Self(world.map(|it| it.join("openacre.checkpoints")))
    }

    pub(in crate::baking) fn clear(&self) {
        _ = self.0.as_ref().map(fs::remove_dir_all);
    }

    fn path(&self, seed: ContentHash, slot: &str) -> Option<PathBuf> {
        Some(self.0.as_ref()?.join(format!("{seed}.{slot}")))
    }

    fn read(&self, seed: ContentHash, slot: &str) -> Option<State> {
        let file = fs::read(self.path(seed, slot)?).ok()?;
        let (checksum, body) = file.split_first_chunk()?;
        let (count, rest) = body.split_first_chunk()?;
        let (chain, bytes) = rest.split_first_chunk()?;
        (ContentHash::of(body).to_bytes() == *checksum).then(|| State {
            count: u64::from_le_bytes(*count) as usize,
            chain: ContentHash::from_bytes(*chain),
            bytes: bytes.to_vec(),
        })
    }
}
