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

/// 64 counters of 16 bits, stored a binary digit at a time, so one word adds to all of them at once.
#[derive(Clone, Debug, Default)]
#[repr(C)]
pub(super) struct Counters {
    digits_in_use: usize,
    digits: [u64; 16],
}

impl Counters {
    pub(super) const MAX: usize = u16::MAX as usize;

    pub(super) fn increment(&mut self, mut carry: u64) {
        let mut digit = 0;
        while carry != 0 {
            (self.digits[digit], carry) = (self.digits[digit] ^ carry, self.digits[digit] & carry);
            digit += 1;
        }
        self.digits_in_use = self.digits_in_use.max(digit);
    }

    pub(super) fn decrement(&mut self, mut borrow: u64) {
        let mut digit = 0;
        while borrow != 0 {
            (self.digits[digit], borrow) =
                (self.digits[digit] ^ borrow, !self.digits[digit] & borrow);
            digit += 1;
        }
    }

    pub(super) fn nonzero(&self) -> u64 {
        self.digits[..self.digits_in_use]
            .iter()
            .fold(0, |any, digit| any | digit)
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
