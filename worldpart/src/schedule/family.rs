//! The links between proxies and their children, across chunks. Siblings lie side by side.

use super::{atlas::Atlas, cache::prefetch, chunk::CELLS, holding::Holding};

/// One cell in the atlas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Spot {
    pub(super) chunk: u32,
    pub(super) place: u8,
}

impl Spot {
    #[inline]
    pub(super) fn bit(self) -> u64 {
        1 << self.place
    }
}

/// The children of one proxy. There are none while their block is not resident.
#[derive(Clone, Copy, Default)]
pub(super) struct Family {
    pub(super) chunk: u32,
    pub(super) first: u8,
    pub(super) count: u32,
}

pub(super) struct Kin {
    /// The cells that have a parent.
    pub(super) children: u64,
    /// The cells whose parent is not that of the cell before.
    pub(super) eldest: u64,
    pub(super) parents: [Spot; CELLS],
    pub(super) families: [Family; CELLS],
}

impl Kin {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self {
            children: 0,
            eldest: 0,
            parents: [Spot::default(); CELLS],
            families: [Family::default(); CELLS],
        })
    }

    /// Starts fetching the links that ranking `holding` follows.
    #[inline]
    pub(super) fn prefetch(&self, holding: &Holding) {
        prefetch(&self.children);
        if holding.roots != u64::MAX {
            prefetch(&self.parents);
        }
        if holding.open != 0 {
            prefetch(&self.families);
        }
    }
}

impl Atlas {
    /// The parents of `cells`, once each, with those of their children that are in this chunk.
    #[inline]
    pub(super) fn parents(&self, chunk: u32, cells: u64) -> impl Iterator<Item = (Spot, u64)> {
        let kin = self.chunk(chunk).kin.as_deref();
        let mut left = kin.map_or(0, |kin| cells & kin.children);
        std::iter::from_fn(move || {
            let (kin, place) = (kin.filter(|_| left != 0)?, left.trailing_zeros());
            let up_to_here = u64::MAX >> (63 - place);
            let first = (kin.eldest & up_to_here | 1).ilog2();
            let later = kin.eldest & !up_to_here;
            let before_next = (later & later.wrapping_neg()).wrapping_sub(1);
            let siblings = before_next & u64::MAX << first & kin.children;
            left &= !siblings;
            Some((kin.parents[place as usize], siblings))
        })
    }

    /// Each chunk that has children of `parent`, with those children.
    #[inline]
    pub(super) fn children(&self, parent: Spot) -> impl Iterator<Item = (u32, u64)> {
        let kin = self.chunk(parent.chunk).kin.as_deref();
        let mut left = kin.map_or_else(Family::default, |it| it.families[parent.place as usize]);
        std::iter::from_fn(move || {
            let count = left.count.min(CELLS as u32 - u32::from(left.first));
            let part = (left.chunk, u64::MAX.checked_shr(64 - count)? << left.first);
            left.count -= count;
            if left.count != 0 {
                (left.chunk, left.first) = (self.chunk(left.chunk).next, 0);
            }
            Some(part)
        })
    }
}
