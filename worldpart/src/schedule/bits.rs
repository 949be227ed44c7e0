//! Sets and counters over the 64 cells of a chunk, a bit for each.

/// The places of the set bits, lowest first.
#[inline]
pub(super) fn places(mut mask: u64) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let place = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(place)
    })
}

/// Adds `cells` to `set`, or takes them out.
#[inline]
pub(super) fn put(set: &mut u64, cells: u64, is_member: bool) {
    *set = if is_member {
        *set | cells
    } else {
        *set & !cells
    };
}

/// 64 counters of 16 bits, stored a binary digit at a time, so one word adds to all of them at once.
#[derive(Clone, Debug, Default)]
pub(super) struct Counters {
    units: u64,
    /// Most cells have one observer, so the other digits are kept out of the way.
    higher: Option<Box<[u64; 15]>>,
}

impl Counters {
    pub(super) const MAX: usize = u16::MAX as usize;

    #[inline]
    pub(super) fn increment(&mut self, cells: u64) {
        let mut carry = self.units & cells;
        self.units ^= cells;
        if carry != 0 {
            for digit in self.higher.get_or_insert_default().iter_mut() {
                (*digit, carry) = (*digit ^ carry, *digit & carry);
            }
        }
    }

    #[inline]
    pub(super) fn decrement(&mut self, cells: u64) {
        let mut borrow = !self.units & cells;
        self.units ^= cells;
        if borrow != 0 {
            for digit in self.higher.iter_mut().flat_map(|digits| digits.iter_mut()) {
                (*digit, borrow) = (*digit ^ borrow, !*digit & borrow);
            }
        }
    }

    #[inline]
    pub(super) fn nonzero(&self) -> u64 {
        let higher = self.higher.iter().flat_map(|digits| digits.iter());
        higher.fold(self.units, |any, digit| any | digit)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_agree_with_a_list_of_what_was_added() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut counters, mut added) = (Counters::default(), Vec::new());
        for step in 0..4000 {
            if step < 1000 || added.is_empty() {
                added.push(random.u64(..) & random.u64(..) & random.u64(..));
                counters.increment(added[added.len() - 1]);
            } else {
                counters.decrement(added.swap_remove(random.usize(..added.len())));
            }
            assert_eq!(
                counters.nonzero(),
                added.iter().fold(0, |any, mask| any | mask)
            );
        }
    }
}
