//! Long tables that are read at random. With ordinary pages, most of the time for each read goes
//! into translating its address, so these lie in large segments that may get huge pages.

use std::ops::{Index, IndexMut};

use super::{CELLS, Id, cache::prefer_huge_pages};

/// A table under half a huge page grows as any vector does, so a small world reserves little.
const SMALL_BYTES: usize = 1 << 20;

/// Runs of up to [`CELLS`] items, in segments of `SEGMENT`. An item's address is known without reading any item.
pub(crate) struct Arena<I, T, const SEGMENT: usize> {
    segments: Vec<Vec<T>>,
    /// The free runs of each [`size_class`].
    free: [Vec<I>; size_class(CELLS) + 1],
}

/// A run takes a power of two of items. This is its exponent.
const fn size_class(length: usize) -> usize {
    length.next_power_of_two().ilog2() as usize
}

impl<I: Id, T, const SEGMENT: usize> Arena<I, T, SEGMENT> {
    pub(crate) fn new() -> Self {
        Self {
            segments: vec![Vec::new()],
            free: Default::default(),
        }
    }

    pub(crate) fn insert(&mut self, item: T) -> I {
        if let Some(id) = self.free[0].pop() {
            self[id] = item;
            return id;
        }
        let (id, segment) = self.make_room(1);
        segment.push(item);
        id
    }

    /// Stores 1 to [`CELLS`] items side by side, and returns the id of the first.
    pub(crate) fn insert_run(&mut self, items: &[T]) -> I
    where
        T: Copy,
    {
        if let Some(first) = self.free[size_class(items.len())].pop() {
            let segment = &mut self.segments[first.index() / SEGMENT];
            segment[first.index() % SEGMENT..][..items.len()].copy_from_slice(items);
            return first;
        }
        let length = items.len().next_power_of_two();
        let (first, segment) = self.make_room(length);
        segment.extend_from_slice(items);
        segment.resize(first.index() % SEGMENT + length, items[0]);
        first
    }

    /// Lets a later item or run reuse this one's memory.
    pub(crate) fn free(&mut self, first: I, length: usize) {
        self.free[size_class(length)].push(first);
    }

    pub(crate) fn run(&self, first: I, length: usize) -> &[T] {
        &self.segments[first.index() / SEGMENT][first.index() % SEGMENT..][..length]
    }

    #[inline(always)]
    pub(crate) fn in_run(&self, first: I, offset: u8) -> &T {
        &self[I::from_index(first.index() + usize::from(offset))]
    }

    /// The next id at the end, and the segment to which `length` items can be added there.
    fn make_room(&mut self, length: usize) -> (I, &mut Vec<T>) {
        if self.segments[self.segments.len() - 1].len() + length > SEGMENT {
            self.segments.push(Vec::new());
        }
        let last = self.segments.len() - 1;
        let segment = &mut self.segments[last];
        let end = last * SEGMENT + segment.len();
        if end * size_of::<T>() >= SMALL_BYTES && segment.capacity() < SEGMENT {
            let mut full_size = Vec::with_capacity(SEGMENT);
            prefer_huge_pages(full_size.spare_capacity_mut());
            full_size.append(segment);
            *segment = full_size;
        }
        (I::from_index(end), segment)
    }
}

impl<I: Id, T, const SEGMENT: usize> Index<I> for Arena<I, T, SEGMENT> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        &self.segments[id.index() / SEGMENT][id.index() % SEGMENT]
    }
}

impl<I: Id, T, const SEGMENT: usize> IndexMut<I> for Arena<I, T, SEGMENT> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.segments[id.index() / SEGMENT][id.index() % SEGMENT]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::schedule::tables::id_type!(RunId(u32));

    #[test]
    fn runs_keep_their_items_while_others_come_and_go_and_room_is_used_again() {
        let (mut random, mut kept) = (fastrand::Rng::with_seed(1), Vec::new());
        let mut arena = Arena::<RunId, [u64; 32], 1024>::new();
        for _ in 0..5000 {
            let run: Vec<_> = (0..random.usize(1..=64))
                .map(|_| [random.u64(..); 32])
                .collect();
            kept.push((arena.insert_run(&run), run));
            if kept.len() > 200 {
                let (first, run) = kept.swap_remove(random.usize(..kept.len()));
                assert_eq!(arena.run(first, run.len()), run);
                assert_eq!(arena[first], run[0]);
                arena.free(first, run.len());
            }
        }
        assert!((5..15).contains(&arena.segments.len()));
    }
}
