//! Numbers the free vertices of a cut cell, so that a change in one chunk leaves the numbers in the
//! others alone. A difference between two revisions of the cell is then about as large as the change.
//!
//! Vertices go in pages, and each page has its own order of slots to try, as in a hash table. The
//! result depends only on how many vertices each chunk has now.

/// The vertices in a page.
const PAGE: usize = 32;
/// Up to this many vertices simply follow each other: new numbers for all cost less than gaps would.
const MOST_IN_A_ROW: usize = 512;

/// Where each chunk's vertices are among the cell's free ones.
pub(super) struct Slots {
    /// For each chunk, the first number of each of its pages.
    starts: Vec<Vec<usize>>,
    /// With the gaps.
    pub(super) count: usize,
}

impl Slots {
    /// Each chunk is given as a name that it always has, and its count of vertices.
    pub(super) fn new(chunks: &[(usize, usize)]) -> Self {
        let mut count = 0;
        if chunks.iter().map(|it| it.1).sum::<usize>() <= MOST_IN_A_ROW {
            let starts = chunks.iter().map(|&(_, vertices)| {
                count += vertices;
                (count - vertices..count).step_by(PAGE).collect()
            });
            let starts = starts.collect();
            return Self { starts, count };
        }
        let pages = chunks.iter().map(|it| it.1.div_ceil(PAGE)).sum();
        let mut is_taken = vec![false; capacity_for(pages)];
        let starts = chunks.iter().map(|&(name, vertices)| {
            let place = |page: usize| {
                let tries = (0..).map(|turn| scrambled([name, page, turn]) % is_taken.len() as u64);
                let slot = tries.map(|it| it as usize).find(|&it| !is_taken[it]);
                let slot = slot.expect("there are more slots than pages");
                is_taken[slot] = true;
                slot * PAGE
            };
            (0..vertices.div_ceil(PAGE)).map(place).collect()
        });
        Self {
            starts: starts.collect(),
            count: is_taken.len() * PAGE,
        }
    }

    /// `chunk` counts along the list that was given.
    #[inline]
    pub(super) fn number(&self, chunk: usize, vertex: usize) -> usize {
        self.starts[chunk][vertex / PAGE] + vertex % PAGE
    }
}

/// A new capacity moves every page, so there are only eight in each doubling.
fn capacity_for(pages: usize) -> usize {
    let least = pages + pages / 32 + 1;
    least.next_multiple_of(1 << least.ilog2().saturating_sub(3))
}

fn scrambled(parts: [usize; 3]) -> u64 {
    parts.into_iter().fold(0, |hash, part| {
        let mixed = (hash ^ part as u64)
            .wrapping_add(1)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15);
        mixed ^ mixed >> 29
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbers(chunks: &[(usize, usize)]) -> (Vec<Vec<usize>>, usize) {
        let slots = Slots::new(chunks);
        let own = |chunk: usize| {
            (0..chunks[chunk].1)
                .map(|it| slots.number(chunk, it))
                .collect()
        };
        ((0..chunks.len()).map(own).collect(), slots.count)
    }

    #[test]
    fn no_two_vertices_share_a_number_and_a_chunk_that_grows_moves_few_others() {
        let (mut moved, mut all) = (0, 0);
        for seed in 0..60 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut chunks =
                Vec::from_iter((0..=seed as usize * 2).map(|it| (it, random.usize(..900))));
            let (before, count) = numbers(&chunks);
            let distinct = std::collections::BTreeSet::from_iter(before.iter().flatten());
            assert_eq!(distinct.len(), chunks.iter().map(|it| it.1).sum::<usize>());
            assert!(distinct.iter().all(|&&it| it < count), "seed {seed}");

            chunks[0].1 += 40;
            let (after, _) = numbers(&chunks);
            let pairs = before[1..]
                .iter()
                .flatten()
                .zip(after[1..].iter().flatten());
            moved += pairs.filter(|(old, new)| old != new).count();
            all += distinct.len();
        }
        assert!(moved * 20 < all, "{moved} of {all} moved");
    }
}
