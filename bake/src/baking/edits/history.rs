//! The steps that one piece of the world has been through, and the state that they give.
//!
//! A state is bytes, and each step is a function of those bytes alone. So it comes out the same
//! whether it was built step by step, replayed from the start, or taken up from a checkpoint.

use bytemuck::{Pod, Zeroable};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::checkpoints::Checkpoints;
use super::part::PartId;
use super::snapshot::raw;
use crate::baking::fingerprint::Fingerprint;

/// An older checkpoint is kept about this many steps back, so that undoing a recent edit replays no more.
const STEPS_BETWEEN_MARKS: usize = 32;
const SLOTS: [&str; 2] = ["head", "mark"];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Step {
    part: PartId,
    /// Covers all that it reads but the state.
    hash: ContentHash,
    /// Covers it, all before it, and what they started from.
    chain: ContentHash,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct History {
    seed: ContentHash,
    /// In the order of their parts.
    #[serde(with = "raw")]
    steps: Vec<Step>,
    /// How many of them have the right `chain`.
    sealed: usize,
}

/// What the first `count` steps of some history gave.
#[derive(Clone)]
pub(super) struct State {
    pub(super) count: usize,
    pub(super) chain: ContentHash,
    pub(super) bytes: Vec<u8>,
}

impl State {
    fn from_bytes(stored: &[u8]) -> Option<Self> {
        let (count, rest) = stored.split_first_chunk()?;
        let (chain, bytes) = rest.split_first_chunk()?;
        Some(Self {
            count: u64::from_le_bytes(*count) as usize,
            chain: ContentHash::from_bytes(*chain),
            bytes: bytes.to_vec(),
        })
    }

    fn to_bytes(&self) -> Vec<u8> {
        let count = (self.count as u64).to_le_bytes();
        [&count[..], &self.chain.to_bytes(), &self.bytes].concat()
    }
}

impl History {
    /// `seed` covers the state before the first step.
    pub(super) fn new(seed: ContentHash) -> Self {
        Self {
            seed,
            steps: Vec::new(),
            sealed: 0,
        }
    }

    /// The same steps, from what may be another start.
    pub(super) fn reseed(&mut self, seed: ContentHash) {
        if std::mem::replace(&mut self.seed, seed) != seed {
            self.sealed = 0;
        }
    }

    /// Gives it a part's step, with this hash; or with none, takes that out.
    pub(super) fn set(&mut self, part: PartId, hash: Option<ContentHash>) {
        let start = self.steps.partition_point(|it| it.part < part);
        let known = self.steps.get(start).filter(|it| it.part == part);
        if known.map(|it| it.hash) != hash {
            let (end, chain) = (start + usize::from(known.is_some()), self.seed);
            (self.steps).splice(start..end, hash.map(|hash| Step { part, hash, chain }));
            self.sealed = self.sealed.min(start);
        }
    }

    /// Call it after any change, before all that follows here.
    pub(super) fn seal(&mut self) {
        for place in self.sealed..self.steps.len() {
            let before = (place.checked_sub(1)).map_or(self.seed, |it| self.steps[it].chain);
            let step = &mut self.steps[place];
            step.chain = Fingerprint::new().value([before, step.hash]).finish();
        }
        self.sealed = self.steps.len();
    }

    pub(super) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Covers the state after the last step.
    pub(super) fn chain(&self) -> ContentHash {
        debug_assert_eq!(self.sealed, self.steps.len());
        self.steps.last().map_or(self.seed, |it| it.chain)
    }

    fn leads_to(&self, state: &State) -> bool {
        let last = state.count.checked_sub(1).and_then(|it| self.steps.get(it));
        last.is_some_and(|it| it.chain == state.chain)
    }

    /// The latest checkpoint's, then the older one's.
    fn file_names(&self) -> [String; 2] {
        SLOTS.map(|slot| format!("{}.{slot}", self.seed))
    }

    /// Debris that is placed, cut and removed would otherwise fill the disk.
    pub(super) fn remove_checkpoints_of_all_but<'a>(
        kept: impl Iterator<Item = &'a Self>,
        checkpoints: &Checkpoints,
    ) {
        let seeds: FxHashSet<_> = kept.filter(|it| !it.is_empty()).map(|it| it.seed).collect();
        checkpoints.remove_if(|name| {
            let seed = name.split_once('.').filter(|it| SLOTS.contains(&it.1));
            (seed.and_then(|it| it.0.parse().ok())).is_some_and(|it| !seeds.contains(&it))
        });
    }

    fn stored(&self, checkpoints: &Checkpoints, name: String) -> Option<State> {
        let mut files = checkpoints.read(name);
        files.find_map(|it| State::from_bytes(&it).filter(|it| self.leads_to(it)))
    }

    /// The state after the last step, from the latest that is at hand. The state before the first
    /// step is no bytes. A step that fails changes nothing, and its cause is added to `problems`.
    pub(super) fn play(
        &self,
        known: Option<&State>,
        checkpoints: &Checkpoints,
        problems: &mut Vec<String>,
        apply: impl Fn(&[u8], PartId) -> Result<Vec<u8>, String>,
    ) -> State {
        let stored = || {
            let mut names = self.file_names().into_iter().filter(|_| !self.is_empty());
            names.find_map(|name| self.stored(checkpoints, name))
        };
        let start = known
            .filter(|it| self.leads_to(it))
            .cloned()
            .or_else(stored);
        let (count, mut bytes) = start.map_or((0, Vec::new()), |it| (it.count, it.bytes));
        for step in &self.steps[count..] {
            match apply(&bytes, step.part) {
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
        let [head, mark] = self.file_names();
        let stretch = |state: &State| state.count / STEPS_BETWEEN_MARKS;
        match self.stored(checkpoints, head.clone()) {
            Some(earlier) if earlier.chain == state.chain => return,
            Some(earlier) if stretch(&earlier) != stretch(state) => {
                checkpoints.rename(&head, &mark)
            }
            _ => {}
        }
        checkpoints.write(&head, || state.to_bytes());
    }
}
