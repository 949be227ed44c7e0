//! One client's chunk states, and the lists of those that must be updated.

use std::ops::{Index, IndexMut};

use rustc_hash::FxHashMap;

use super::ChunkState;
use crate::schedule::{
    resident::{ChunkId, IndexCell},
    tables::{CellMask, Pool, id_type},
};

id_type! {
    /// A [`ChunkState`] of one client. It is used again once that has been removed.
    StateId(u32)
}

/// One cell at one client.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClientCell {
    pub(crate) state: StateId,
    pub(crate) bit: u8,
}

impl ClientCell {
    #[inline]
    pub(crate) fn mask(self) -> CellMask {
        1 << self.bit
    }

    #[inline]
    pub(crate) fn is_in(self, set: CellMask) -> bool {
        set & self.mask() != 0
    }
}

#[derive(Default)]
pub(crate) struct ChunkStates {
    states: Pool<StateId, ChunkState>,
    by_chunk: FxHashMap<ChunkId, StateId>,
    wanted_dirty: Vec<StateId>,
    active_dirty: Vec<StateId>,
}

impl ChunkStates {
    #[inline]
    pub(crate) fn id_of(&self, chunk: ChunkId) -> Option<StateId> {
        self.by_chunk.get(&chunk).copied()
    }

    #[inline]
    pub(crate) fn of_chunk(&self, chunk: ChunkId) -> Option<&ChunkState> {
        self.id_of(chunk).map(|id| &self[id])
    }

    #[inline]
    pub(crate) fn index_cell(&self, cell: ClientCell) -> IndexCell {
        IndexCell {
            chunk: self[cell.state].chunk,
            bit: cell.bit,
        }
    }

    #[inline]
    pub(crate) fn get(&self, id: StateId) -> Option<&ChunkState> {
        self.states.get(id)
    }

    #[inline]
    pub(crate) fn get_mut(&mut self, id: StateId) -> Option<&mut ChunkState> {
        self.states.get_mut(id)
    }

    pub(crate) fn pair_mut(&mut self, a: StateId, b: StateId) -> [&mut ChunkState; 2] {
        self.states.pair_mut(a, b)
    }

    /// The length of a table with an entry for each id.
    #[inline]
    pub(crate) fn id_limit(&self) -> usize {
        self.states.id_limit()
    }

    #[inline]
    pub(crate) fn iter(&self) -> impl Iterator<Item = (StateId, &ChunkState)> {
        self.states.iter()
    }

    #[inline]
    pub(crate) fn values(&self) -> impl Iterator<Item = &ChunkState> {
        self.iter().map(|(_, state)| state)
    }

    pub(crate) fn iter_mut(&mut self) -> impl Iterator<Item = (StateId, &mut ChunkState)> {
        self.states.iter_mut()
    }

    pub(crate) fn insert(&mut self, state: ChunkState) -> StateId {
        let chunk = state.chunk;
        let id = self.states.insert(state);
        self.by_chunk.insert(chunk, id);
        self.mark_wanted_dirty(id);
        id
    }

    #[inline]
    pub(crate) fn remove_if_unused(&mut self, id: StateId) -> Option<ChunkState> {
        if !self[id].is_unused() {
            return None;
        }
        let state = self.states.remove(id);
        self.by_chunk.remove(&state.chunk);
        Some(state)
    }

    /// Queues the chunk for the stage that updates wanted cells, and so for the one that updates active ones.
    #[inline]
    pub(crate) fn mark_wanted_dirty(&mut self, id: StateId) {
        if !std::mem::replace(&mut self[id].is_wanted_dirty, true) {
            self.wanted_dirty.push(id);
        }
    }

    /// Queues the chunk for the stage that updates active cells, and unloads those no longer admitted.
    #[inline]
    pub(crate) fn mark_active_dirty(&mut self, id: StateId) {
        if !std::mem::replace(&mut self[id].is_active_dirty, true) {
            self.active_dirty.push(id);
        }
    }

    #[inline]
    pub(crate) fn wanted_dirty(&self) -> &[StateId] {
        &self.wanted_dirty
    }

    #[inline]
    pub(crate) fn active_dirty(&self) -> &[StateId] {
        &self.active_dirty
    }

    #[inline]
    pub(crate) fn any_is_dirty(&self) -> bool {
        !self.active_dirty.is_empty() || !self.wanted_dirty.is_empty()
    }

    #[inline]
    pub(crate) fn pop_wanted_dirty(&mut self) -> Option<StateId> {
        let id = self.wanted_dirty.pop()?;
        self[id].is_wanted_dirty = false;
        Some(id)
    }

    /// Moves the active-dirty states to `round`. Each stays marked, so that it is not listed again,
    /// until it is given to [`ChunkStates::end_round_of`].
    #[inline]
    pub(crate) fn start_round(&mut self, round: &mut Vec<StateId>) {
        round.append(&mut self.active_dirty);
    }

    /// Lists it for another round if this one has changed its coverage.
    #[inline]
    pub(crate) fn end_round_of(&mut self, id: StateId) {
        if self[id].is_coverage_stale() {
            self.active_dirty.push(id);
        } else {
            self[id].is_active_dirty = false;
        }
    }

    pub(crate) fn assert_well_formed(&self) {
        assert_eq!(
            self.by_chunk.len(),
            self.iter().count(),
            "a chunk's state is gone"
        );
        for (id, state) in self.iter() {
            let times_in = |list: &[StateId]| list.iter().filter(|&&it| it == id).count();
            assert_eq!(self.id_of(state.chunk), Some(id), "a chunk has two states");
            assert_eq!(
                [times_in(&self.wanted_dirty), times_in(&self.active_dirty)],
                [state.is_wanted_dirty, state.is_active_dirty].map(usize::from),
                "the dirty lists and the flags of {id:?} disagree"
            );
        }
    }
}

impl Index<StateId> for ChunkStates {
    type Output = ChunkState;

    #[inline(always)]
    fn index(&self, id: StateId) -> &ChunkState {
        &self.states[id]
    }
}

impl IndexMut<StateId> for ChunkStates {
    #[inline(always)]
    fn index_mut(&mut self, id: StateId) -> &mut ChunkState {
        &mut self.states[id]
    }
}
