//! The ranks of what one client wants: must-have cells, then priority, then time to reach.
//!
//! Siblings are of use only together, so they share the rank of the best among them and their
//! descendants. A proxy therefore never ranks below its children.

use super::{Candidate, ChunkState, Client, ClientCell, Rank, StateId};
use crate::schedule::{
    resident::ResidentIndex,
    tables::{CELLS, CellMask, Id, bits, mask_of},
};

/// All clients share one, but for those whose ranking has run out of steps.
#[derive(Default)]
pub(crate) struct Ranking {
    /// By chunk state: the rank of each cell, and of each proxy's children.
    own: Vec<[Rank; CELLS]>,
    of_children: Vec<[Rank; CELLS]>,
    /// The chunk states that take part, each with its HLOD level.
    included: Vec<(u16, StateId)>,
    /// Not all that is wanted fits, so all of it is ranked, and not only what waits.
    pub(crate) is_over_budget: bool,
    /// The client's allowance when ranking began.
    pub(crate) allowance: u64,
    /// How many of the client's observers are still to rank their cells. They go from the last to the
    /// first, so that removing one skips no other.
    pub(crate) observers_left: usize,
}

impl Ranking {
    /// Gives every cell that takes part the worst rank, for observers to improve on.
    pub(crate) fn start(&mut self, client: &Client, index: &ResidentIndex, is_over_budget: bool) {
        self.is_over_budget = is_over_budget;
        self.allowance = client.budget.allowance;
        self.observers_left = client.observers.len();
        for ranks in [&mut self.own, &mut self.of_children] {
            let length = ranks.len().max(client.chunks.id_limit());
            ranks.resize(length, [Rank::LINGERING; CELLS]);
        }
        self.included.clear();
        for (id, state) in client.chunks.iter() {
            if self.cells_to_rank(state) == 0 {
                continue;
            }
            self.own[id.index()] = [Rank::LINGERING; CELLS];
            if state.interest.descendant_needed() != 0 {
                self.of_children[id.index()] = [Rank::LINGERING; CELLS];
            }
            self.included
                .push((index.chunk(state.chunk).hlod_level, id));
        }
    }

    /// Within budget, only the order of loads matters: that of waiting roots, and of whole trees.
    #[inline]
    pub(crate) fn cells_to_rank(&self, state: &ChunkState) -> CellMask {
        if self.is_over_budget || state.has_parents() {
            state.wanted()
        } else {
            state.waiting() | state.interest.descendant_needed()
        }
    }

    #[inline]
    pub(crate) fn ranks_mut(&mut self, id: StateId) -> &mut [Rank; CELLS] {
        &mut self.own[id.index()]
    }

    /// Passes the best ranks up each tree, from full detail to the roots.
    pub(crate) fn finish(&mut self, client: &Client, index: &ResidentIndex) {
        self.included.sort_unstable();
        for &(_, id) in &self.included {
            let state = &client.chunks[id];
            let own = &mut self.own[id.index()];
            for bit in bits(state.interest.descendant_needed()).map(usize::from) {
                own[bit] = own[bit].min(self.of_children[id.index()][bit]);
            }
            for (parent, children) in client.parents_of(state, state.wanted(), index) {
                let best = &mut self.of_children[parent.state.index()][parent.bit as usize];
                *best = bits(children).fold(*best, |best, bit| best.min(own[bit as usize]));
            }
        }
    }

    /// Shows `visit` the cells that `select` picks, a root or some siblings at a time: their rank,
    /// HLOD level, chunk state and mask.
    #[inline]
    pub(crate) fn for_each(
        &self,
        client: &Client,
        index: &ResidentIndex,
        select: impl Fn(&ChunkState) -> CellMask,
        mut visit: impl FnMut(Rank, u16, StateId, CellMask),
    ) {
        for &(level, id) in &self.included {
            let state = &client.chunks[id];
            let selected = select(state);
            for bit in bits(selected & state.roots()) {
                visit(self.own[id.index()][bit as usize], level, id, 1 << bit);
            }
            for (parent, children) in client.parents_of(state, selected, index) {
                let rank = self.of_children[parent.state.index()][parent.bit as usize];
                visit(rank, level, id, children & selected);
            }
        }
    }

    /// Lists the roots and the groups of siblings that rank `from` or worse, best first.
    pub(crate) fn list(&self, from: Rank, client: &Client, list: &mut Vec<Candidate>) {
        list.clear();
        for &(level, id) in &self.included {
            let state = &client.chunks[id];
            let cell = |bit| ClientCell { state: id, bit };
            let from_there =
                |cells, ranks: &[Rank; CELLS]| mask_of(cells, |bit| ranks[bit as usize] >= from);
            let own = &self.own[id.index()];
            for bit in bits(from_there(state.wanted() & state.roots(), own)) {
                list.push(Candidate::cell(cell(bit), own[bit as usize], level));
            }
            let of_children = &self.of_children[id.index()];
            for bit in bits(from_there(state.interest.descendant_needed(), of_children)) {
                list.push(Candidate::children_of(
                    cell(bit),
                    of_children[bit as usize],
                    level,
                ));
            }
        }
        list.sort_unstable();
    }
}

impl Client {
    /// The parents of some wanted cells, with their children in this chunk.
    #[inline]
    fn parents_of(
        &self,
        state: &ChunkState,
        cells: CellMask,
        index: &ResidentIndex,
    ) -> impl Iterator<Item = (ClientCell, CellMask)> {
        // Neighbours' parents are mostly in one chunk, which is then looked up once.
        let mut last = None;
        let parents = index.parents(state.chunk, cells & !state.roots());
        parents.map(move |(parent, children)| {
            let state = match last {
                Some((chunk, id)) if chunk == parent.chunk => id,
                _ => (self.chunks.id_of(parent.chunk)).expect("a wanted cell's parent is wanted"),
            };
            last = Some((parent.chunk, state));
            (
                ClientCell {
                    state,
                    bit: parent.bit,
                },
                children,
            )
        })
    }
}
