//! The operations that one cell of terrain, or one prop, has been through, and the state that they give.
//!
//! Each step is a function of what a state stores. So a state comes out the same whether it was built
//! step by step, replayed from the start, or resumed from a checkpoint. A chain of hashes tells whether
//! a saved state is on the way to the present one.

use bytemuck::{Pod, Zeroable};
use openacre_baker::Fingerprint;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use crate::checkpoints::Checkpoints;
use crate::journal::OperationId;
use crate::raw;

/// An older checkpoint is kept from before the last multiple of this many steps. Undoing an edit that
/// came before it replays from the start.
const STEPS_BETWEEN_CHECKPOINTS: usize = 32;
/// The extensions of the latest checkpoint's file, and of the older one's.
const EXTENSIONS: [&str; 2] = ["head", "mark"];

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Step {
    operation: OperationId,
    /// A hash of the step's inputs, except the state before it.
    hash: ContentHash,
    /// Covers it, all the steps before it, and the original that they started from.
    chain: ContentHash,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct History {
    /// Covers the terrain or the prop before any step.
    original: ContentHash,
    /// In the order of their operations.
    #[serde(with = "raw")]
    steps: Vec<Step>,
    /// How many of them have the right `chain`.
    hashed_steps: usize,
}

/// What steps work on. The default stands for the original.
pub(crate) trait Content: Default {
    /// `None` if the bytes are not well formed.
    fn from_bytes(bytes: &[u8]) -> Option<Self>;

    /// All that a later step depends on; `None` if it is too large to store.
    fn to_bytes(&self) -> Option<Vec<u8>>;
}

impl Content for Vec<u8> {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Some(bytes.to_vec())
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        Some(self.clone())
    }
}

/// What the first `step_count` steps of some history gave.
#[derive(Clone)]
pub(crate) struct State<T> {
    step_count: usize,
    /// That of its last step.
    pub(crate) chain: ContentHash,
    pub(crate) content: T,
}

impl State<Vec<u8>> {
    fn from_bytes(stored: &[u8]) -> Option<Self> {
        let (count, rest) = stored.split_first_chunk()?;
        let (chain, bytes) = rest.split_first_chunk()?;
        Some(Self {
            step_count: u64::from_le_bytes(*count) as usize,
            chain: ContentHash::from_bytes(*chain),
            content: bytes.to_vec(),
        })
    }
}

impl<T: Content> State<T> {
    fn to_bytes(&self) -> Option<Vec<u8>> {
        let count = (self.step_count as u64).to_le_bytes();
        Some(
            [
                &count[..],
                &self.chain.to_bytes(),
                &self.content.to_bytes()?,
            ]
            .concat(),
        )
    }
}

impl History {
    pub(crate) fn new(original: ContentHash) -> Self {
        Self {
            original,
            steps: Vec::new(),
            hashed_steps: 0,
        }
    }

    /// Keeps the steps, for an original that may have changed.
    pub(crate) fn set_original(&mut self, original: ContentHash) {
        if std::mem::replace(&mut self.original, original) != original {
            self.hashed_steps = 0;
        }
    }

    /// Adds an operation's step, with this hash; or with none, removes it.
    pub(crate) fn set_step(&mut self, operation: OperationId, hash: Option<ContentHash>) {
        let start = self.steps.partition_point(|it| it.operation < operation);
        let known = self.steps.get(start).filter(|it| it.operation == operation);
        if known.map(|it| it.hash) != hash {
            let end = start + usize::from(known.is_some());
            let step = hash.map(|hash| Step {
                operation,
                hash,
                chain: self.original,
            });
            self.steps.splice(start..end, step);
            self.hashed_steps = self.hashed_steps.min(start);
        }
    }

    /// Brings the chain of hashes up to date. Call it after any change, before the methods below.
    pub(crate) fn rehash(&mut self) {
        for index in self.hashed_steps..self.steps.len() {
            let before = (index.checked_sub(1)).map_or(self.original, |it| self.steps[it].chain);
            let step = &mut self.steps[index];
            step.chain = Fingerprint::new().value([before, step.hash]).finish();
        }
        self.hashed_steps = self.steps.len();
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Covers the state after the last step.
    pub(crate) fn chain(&self) -> ContentHash {
        debug_assert_eq!(self.hashed_steps, self.steps.len());
        self.steps.last().map_or(self.original, |it| it.chain)
    }

    /// Whether its first steps are those that gave `state`.
    fn passes_through<T>(&self, state: &State<T>) -> bool {
        let last = (state.step_count.checked_sub(1)).and_then(|it| self.steps.get(it));
        last.is_some_and(|it| it.chain == state.chain)
    }

    /// The latest checkpoint's, then the older one's.
    fn file_names(&self) -> [String; 2] {
        EXTENSIONS.map(|extension| format!("{}.{extension}", self.original))
    }

    /// Debris that is placed, cut and removed would otherwise fill the disk.
    pub(crate) fn remove_checkpoints_of_all_but<'a>(
        kept: impl Iterator<Item = &'a Self>,
        checkpoints: &Checkpoints,
    ) {
        let kept: FxHashSet<_> = (kept.filter(|it| !it.is_empty()).map(|it| it.original)).collect();
        checkpoints.remove_if(|name| {
            let own = name.split_once('.').filter(|it| EXTENSIONS.contains(&it.1));
            (own.and_then(|it| it.0.parse::<ContentHash>().ok()))
                .is_some_and(|it| !kept.contains(&it))
        });
    }

    fn read_checkpoint(&self, checkpoints: &Checkpoints, name: String) -> Option<State<Vec<u8>>> {
        let mut files = checkpoints.read(name);
        files.find_map(|it| State::from_bytes(&it).filter(|it| self.passes_through(it)))
    }

    /// The state after the last step. It starts from `current` or a checkpoint, if either is on the
    /// way. A step that fails must change nothing, and its cause is added to `warnings`.
    pub(crate) fn replay<T: Content>(
        &self,
        current: Option<State<T>>,
        checkpoints: &Checkpoints,
        warnings: &mut Vec<String>,
        apply: impl Fn(&mut T, OperationId) -> Result<(), String>,
    ) -> State<T> {
        let saved = || {
            let mut names = self.file_names().into_iter().filter(|_| !self.is_empty());
            names.find_map(|name| {
                let saved = self.read_checkpoint(checkpoints, name)?;
                Some((saved.step_count, T::from_bytes(&saved.content)?))
            })
        };
        let current = current.filter(|it| self.passes_through(it));
        let start = current.map(|it| (it.step_count, it.content)).or_else(saved);
        let (done, mut content) = start.unwrap_or_default();
        for step in &self.steps[done..] {
            warnings.extend(apply(&mut content, step.operation).err());
        }
        State {
            step_count: self.steps.len(),
            chain: self.chain(),
            content,
        }
    }

    /// Saves `state`, which is this history's, as the latest checkpoint.
    pub(crate) fn save<T: Content>(&self, state: &State<T>, checkpoints: &Checkpoints) {
        let [latest, older] = self.file_names();
        let interval = |step_count: usize| step_count / STEPS_BETWEEN_CHECKPOINTS;
        match self.read_checkpoint(checkpoints, latest.clone()) {
            Some(saved) if saved.chain == state.chain => return,
            Some(saved) if interval(saved.step_count) != interval(state.step_count) => {
                checkpoints.rename(&latest, &older)
            }
            _ => {}
        }
        checkpoints.write(&latest, || state.to_bytes());
    }
}
