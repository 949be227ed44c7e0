//! Sets and counters over the 64 cells of a chunk, a bit for each.

/// The most cells in a chunk: one for each bit of a [`CellMask`].
pub(crate) const CELLS: usize = 64;

/// A set of the cells of one chunk.
pub(crate) type CellMask = u64;

/// The numbers of the set bits, lowest first.
#[inline]
pub(crate) fn bits(mut mask: CellMask) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as u8)?;
        mask &= mask - 1;
        Some(lowest)
    })
}

/// Those of `cells` that pass `test`.
#[inline]
pub(crate) fn mask_of(cells: CellMask, mut test: impl FnMut(u8) -> bool) -> CellMask {
    bits(cells).fold(0, |mask, bit| mask | u64::from(test(bit)) << bit)
}

/// Adds `cells` to `set`, or takes them out.
#[inline]
pub(crate) fn assign(set: &mut CellMask, cells: CellMask, is_member: bool) {
    *set = if is_member {
        *set | cells
    } else {
        *set & !cells
    };
}

/// Takes a cell out of one set. If it was there, it joins the other.
pub(crate) fn move_bit(from: &mut CellMask, from_bit: u8, to: &mut CellMask, to_bit: u8) {
    *to |= (*from >> from_bit & 1) << to_bit;
    *from &= !(1 << from_bit);
}

/// 64 counters of 16 bits, bit-sliced: each word holds one binary digit of all of them, so
/// they are added to at once, with a ripple carry.
#[derive(Clone, Debug, Default)]
pub(crate) struct Counters {
    units: u64,
    /// Most cells have one observer, so the other digits are kept out of the way.
    higher: Option<Box<[u64; 15]>>,
}

impl Counters {
    pub(crate) const MAX: usize = u16::MAX as usize;

    #[inline]
    pub(crate) fn increment(&mut self, cells: CellMask) {
        let mut carry = self.units & cells;
        self.units ^= cells;
        if carry != 0 {
            for digit in self.higher.get_or_insert_default().iter_mut() {
                (*digit, carry) = (*digit ^ carry, *digit & carry);
            }
        }
    }

    #[inline]
    pub(crate) fn decrement(&mut self, cells: CellMask) {
        let mut borrow = !self.units & cells;
        self.units ^= cells;
        if borrow != 0 {
            for digit in self.higher.iter_mut().flat_map(|digits| digits.iter_mut()) {
                (*digit, borrow) = (*digit ^ borrow, !*digit & borrow);
            }
        }
    }

    #[inline]
    pub(crate) fn nonzero(&self) -> CellMask {
        let higher = self.higher.iter().flat_map(|digits| digits.iter());
        higher.fold(self.units, |any, digit| any | digit)
    }

    /// Whether all 64 counts are the same in both.
    pub(crate) fn equals(&self, other: &Self) -> bool {
        let higher = |it: &Self| it.higher.as_deref().copied().unwrap_or_default();
        self.units == other.units && higher(self) == higher(other)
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
