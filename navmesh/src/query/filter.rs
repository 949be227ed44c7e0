//! Where an agent may go, and what it costs.

use crate::NavError;
use crate::mesh::{Entry, Kinds};
use crate::tile::AREA_TYPES;

/// Which polygons and links a query may use, and what each area type costs. The default allows
/// everything, at a cost of 1 a metre.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    /// If set, only what has at least one of these flags is allowed. Default none.
    pub include: Option<u16>,
    /// What has any of these flags is not allowed. Default 0.
    pub exclude: u16,
    costs: [f32; AREA_TYPES],
}

impl Default for Filter {
    fn default() -> Self {
        Self {
            include: None,
            exclude: 0,
            costs: [1.0; AREA_TYPES],
        }
    }
}

impl Filter {
    /// Sets what a metre of an area type costs, from 0.001 to 1,000,000. Infinity forbids the type.
    ///
    /// # Errors
    /// If the cost is out of range, or the area type is not below 64.
    pub fn set_cost(&mut self, area: u8, cost: f32) -> Result<(), NavError> {
        NavError::unless(usize::from(area) < AREA_TYPES, "an area type", "below 64")?;
        let in_range = (1e-3..=1e6).contains(&cost) || cost == f32::INFINITY;
        NavError::unless(in_range, "a cost", "from 0.001 to 1,000,000, or infinity")?;
        self.costs[usize::from(area)] = cost;
        Ok(())
    }

    /// What a metre costs; `None` if the filter does not allow it.
    #[inline]
    pub fn cost(&self, area: u8, flags: u16) -> Option<f32> {
        let cost = *self.costs.get(usize::from(area))?;
        let flagged = flags & self.exclude == 0 && self.include.is_none_or(|any| flags & any != 0);
        (flagged && cost < f32::INFINITY).then_some(cost)
    }

    #[inline]
    pub(crate) fn allows(&self, entry: &Entry) -> bool {
        self.cost(entry.area, entry.flags).is_some()
    }

    fn costs_of(&self, areas: u64) -> impl Iterator<Item = f32> + Clone {
        let first = (areas != 0).then_some(areas);
        std::iter::successors(first, |rest| {
            Some(rest & (rest - 1)).filter(|rest| *rest != 0)
        })
        .map(|rest| self.costs[rest.trailing_zeros() as usize])
    }

    /// Whether it is sure to allow every polygon of these kinds.
    pub(crate) fn allows_all(&self, kinds: Kinds) -> bool {
        kinds.flags_on_any & self.exclude == 0
            && (self.include).is_none_or(|any| kinds.flags_on_all & any != 0)
            && self.costs_of(kinds.areas).all(f32::is_finite)
    }

    /// The same for equal filters, on any machine.
    pub(crate) fn hash(&self) -> u64 {
        let flags = [
            self.include.map_or(u32::MAX, u32::from),
            self.exclude.into(),
        ];
        hash_words(flags.into_iter().chain(self.costs.map(f32::to_bits)))
    }

    /// The lowest cost among these area types, and whether another allowed one differs from it.
    pub(crate) fn least_cost_of(&self, areas: u64) -> (f32, bool) {
        let mut costs = self.costs_of(areas).filter(|cost| cost.is_finite());
        let least = costs.clone().reduce(f32::min).unwrap_or(1.0);
        (least, costs.any(|cost| cost != least))
    }

    /// Makes every allowed type cost 1.
    pub(crate) fn level_costs(&mut self) {
        (self.costs.iter_mut().filter(|cost| cost.is_finite())).for_each(|cost| *cost = 1.0);
    }
}

/// Tells apart what differs by chance. It is no guard against a forger.
pub(crate) fn hash_words(words: impl Iterator<Item = u32>) -> u64 {
    words.fold(1, |hash: u64, word| {
        (hash.rotate_left(29) ^ u64::from(word)).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    })
}
