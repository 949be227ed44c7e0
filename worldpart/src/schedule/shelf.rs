//! Long tables that are read at random. With ordinary pages, most of the time for each read goes
//! into translating its address, so these lie in large stretches that may get huge pages.

use std::ops::{Index, IndexMut};

use super::cache::prefer_huge_pages;

/// A table this small grows as any vector does, so a small world reserves little.
const SMALL_BYTES: usize = 1 << 20;

/// Runs of up to 64 items, in stretches of `STRETCH`. A place is known without reading any item.
pub(super) struct Shelf<T, const STRETCH: usize> {
    stretches: Vec<Vec<T>>,
    /// For each power of two, the free runs of that length.
    free: [Vec<u32>; 7],
}

fn class(length: usize) -> usize {
    length.next_power_of_two().ilog2() as usize
}

impl<T, const STRETCH: usize> Shelf<T, STRETCH> {
    pub(super) fn new() -> Self {
        Self {
            stretches: vec![Vec::new()],
            free: Default::default(),
        }
    }

    /// Returns its place.
    pub(super) fn put(&mut self, item: T) -> u32 {
        if let Some(place) = self.free[0].pop() {
            self[place] = item;
            return place;
        }
        let (place, stretch) = self.make_room(1);
        stretch.push(item);
        place
    }

    /// Stores 1 to 64 items side by side, and returns the place of the first.
    pub(super) fn put_run(&mut self, items: &[T]) -> u32
    where
        T: Copy,
    {
        if let Some(place) = self.free[class(items.len())].pop() {
            let stretch = &mut self.stretches[place as usize / STRETCH];
            stretch[place as usize % STRETCH..][..items.len()].copy_from_slice(items);
            return place;
        }
        let length = items.len().next_power_of_two();
        let (place, stretch) = self.make_room(length);
        stretch.extend_from_slice(items);
        stretch.resize(place as usize % STRETCH + length, items[0]);
        place
    }

    /// Lets a later item or run take this one's place.
    pub(super) fn free(&mut self, place: u32, length: usize) {
        self.free[class(length)].push(place);
    }

    pub(super) fn run(&self, place: u32, length: usize) -> &[T] {
        &self.stretches[place as usize / STRETCH][place as usize % STRETCH..][..length]
    }

    /// The place at the end, and the stretch to which `length` items can be added there.
    fn make_room(&mut self, length: usize) -> (u32, &mut Vec<T>) {
        if self.stretches[self.stretches.len() - 1].len() + length > STRETCH {
            self.stretches.push(Vec::new());
        }
        let number = self.stretches.len() - 1;
        let stretch = &mut self.stretches[number];
        let place = number * STRETCH + stretch.len();
        if place * size_of::<T>() >= SMALL_BYTES && stretch.capacity() < STRETCH {
            let mut whole = Vec::with_capacity(STRETCH);
            prefer_huge_pages(whole.spare_capacity_mut());
            whole.append(stretch);
            *stretch = whole;
        }
        (place as u32, stretch)
    }
}

impl<T, const STRETCH: usize> Index<u32> for Shelf<T, STRETCH> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: u32) -> &T {
        &self.stretches[place as usize / STRETCH][place as usize % STRETCH]
    }
}

impl<T, const STRETCH: usize> IndexMut<u32> for Shelf<T, STRETCH> {
    #[inline(always)]
    fn index_mut(&mut self, place: u32) -> &mut T {
        &mut self.stretches[place as usize / STRETCH][place as usize % STRETCH]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_keep_their_items_while_others_come_and_go_and_room_is_used_again() {
        let (mut random, mut kept) = (fastrand::Rng::with_seed(1), Vec::new());
        let mut shelf = Shelf::<[u64; 32], 1024>::new();
        for _ in 0..5000 {
            let run: Vec<_> = (0..random.usize(1..=64))
                .map(|_| [random.u64(..); 32])
                .collect();
            kept.push((shelf.put_run(&run), run));
            if kept.len() > 200 {
                let (place, run) = kept.swap_remove(random.usize(..kept.len()));
                assert_eq!(shelf.run(place, run.len()), run);
                assert_eq!(shelf[place], run[0]);
                shelf.free(place, run.len());
            }
        }
        assert!((5..15).contains(&shelf.stretches.len()));
    }
}
