//! The open list of every search.

use std::collections::BinaryHeap;

/// Gives the lowest cost first, to the precision of an `f32`, and of equal costs the latest item.
#[derive(Debug, Default)]
pub(crate) struct Queue {
    /// The cost's bits, inverted, and then the item. No entry is 0.
    heap: BinaryHeap<u64>,
    /// The best entry since the last pop, or 0. A search mostly goes on with that, and so spares the heap.
    front: u64,
    /// Its item again, so that the processor can go on with that before the cost is known.
    front_item: u32,
}

impl Queue {
    /// `cost` must not be negative, so that its bits sort as it does.
    #[inline]
    pub(crate) fn push(&mut self, cost: f64, item: u32) {
        let entry = (u64::from(!(cost as f32).to_bits()) << 32 | u64::from(item)).max(1);
        if self.front == 0 {
            (self.front, self.front_item) = (entry, item);
        } else {
            self.heap.push(entry.min(self.front));
            self.front = entry.max(self.front);
            self.front_item = self.front as u32;
        }
    }

    #[inline]
    pub(crate) fn pop(&mut self) -> Option<u32> {
        let front = std::mem::take(&mut self.front);
        if front == 0 {
            return self.heap.pop().map(|entry| entry as u32);
        }
        Some(match self.heap.peek_mut() {
            Some(mut top) if *top > front => std::mem::replace(&mut *top, front) as u32,
            _ => self.front_item,
        })
    }

    #[inline]
    pub(crate) fn peek(&self) -> Option<(f32, u32)> {
        let entry = self
            .heap
            .peek()
            .map_or(self.front, |&top| top.max(self.front));
        (entry != 0).then(|| (f32::from_bits(!(entry >> 32) as u32), entry as u32))
    }

    pub(crate) fn clear(&mut self) {
        self.heap.clear();
        self.front = 0;
    }
}
