//! The cheapest ways between a tile's samples, from many sources at once.
//!
//! There is no queue. Polygons are relaxed in four diagonal orders until nothing changes (Zhao, "A fast
//! sweeping method for Eikonal equations", 2005), so one pass serves every source, and vectorises.

use glam::{BVec4A, Vec3, Vec4};

use super::samples::Samples;

/// Costs from this many sources are found at once.
pub(super) const LANES: usize = 32;
/// A cost must fall to this share of itself to count. Gains from rounding alone would call for more sweeps.
const WORTHWHILE: f32 = 0.9999;

type Lanes = [Vec4; LANES / 4];

/// For each sample, the cost from each source, and the sample before it on that way.
pub(super) struct Reach {
    costs: Vec<Lanes>,
    /// Empty unless it was asked for. The numbers are floats, which select as the costs compare.
    previous: Vec<Lanes>,
}

impl Reach {
    #[inline]
    pub(super) fn cost(&self, sample: usize, lane: usize) -> f32 {
        self.costs[sample][lane / 4].as_ref()[lane % 4]
    }

    #[inline]
    pub(super) fn previous(&self, sample: usize, lane: usize) -> u16 {
        self.previous[sample][lane / 4].as_ref()[lane % 4] as u16
    }
}

pub(super) struct Sweeps<'a> {
    samples: &'a Samples,
    /// Each polygon's cost of a metre; infinite where it is shut.
    rates: &'a [f32],
    /// The open polygons, along each diagonal.
    orders: [Vec<u32>; 2],
}

impl<'a> Sweeps<'a> {
    pub(super) fn new(samples: &'a Samples, rates: &'a [f32]) -> Self {
        let point = |&sample: &u32| samples.all[sample as usize].point;
        let is_open = |&it: &u32| rates[it as usize].is_finite() && samples.of(it).len() > 1;
        let middle = |polygon| {
            let members = samples.of(polygon);
            let sum: Vec3 = members.iter().map(point).sum();
            (sum / members.len() as f32, polygon)
        };
        let mut middles = Vec::from_iter((0..rates.len() as u32).filter(is_open).map(middle));
        // On a planet, a tile may lie in any plane.
        let (low, high) = (middles.iter()).fold((Vec3::MAX, Vec3::MIN), |(low, high), it| {
            (low.min(it.0), high.max(it.0))
        });
        let thinnest = (high - low).min_position();
        let [first, second] = [1, 2].map(|by| (thinnest + by) % 3);
        let orders = [1.0, -1.0].map(|sign| {
            let along = |it: &(Vec3, u32)| it.0[first] + sign * it.0[second];
            middles.sort_by(|a, b| along(a).total_cmp(&along(b)));
            middles.iter().map(|it| it.1).collect()
        });
        Self {
            samples,
            rates,
            orders,
        }
    }

    /// The cheapest ways from `sources`, each a sample and its lane. Without `has_ways`, only their costs.
    pub(super) fn reach(
        &self,
        sources: impl Iterator<Item = (usize, usize)>,
        has_ways: bool,
    ) -> Reach {
        let count = self.samples.all.len();
        let ways = 0..if has_ways { count } else { 0 };
        let mut front = Front {
            reach: Reach {
                costs: vec![[Vec4::INFINITY; _]; count],
                previous: ways.map(|own| [Vec4::splat(own as f32); _]).collect(),
            },
            is_fresh: vec![[false; 2]; count],
            is_due: vec![false; self.rates.len()],
            offers: Vec::new(),
        };
        for (sample, lane) in sources {
            front.reach.costs[sample][lane / 4][lane % 4] = 0.0;
            (0..2).for_each(|side| front.wake(self.samples, sample, side));
        }
        self.settle(&mut front);
        front.reach
    }

    fn settle(&self, front: &mut Front) {
        for sweep in 0.. {
            let (order, mut has_relaxed) = (&self.orders[sweep / 2 % 2], false);
            for step in 0..order.len() {
                let polygon = order[[step, order.len() - 1 - step][sweep % 2]];
                if std::mem::take(&mut front.is_due[polygon as usize]) {
                    front.relax(self.samples, polygon, self.rates[polygon as usize]);
                    has_relaxed = true;
                }
            }
            if !has_relaxed {
                break;
            }
        }
    }
}

struct Front {
    reach: Reach,
    /// By sample and side: whether its costs have fallen since that polygon was last relaxed.
    is_fresh: Vec<[bool; 2]>,
    /// By polygon: whether it has such a sample.
    is_due: Vec<bool>,
    /// Those of the polygon that is being relaxed, each with its point, and the cost of a walk from there.
    offers: Vec<(u32, Vec3, f32)>,
}

impl Front {
    #[inline(always)]
    fn wake(&mut self, samples: &Samples, sample: usize, side: usize) {
        if let Some(is_due) = (self.is_due).get_mut(samples.all[sample].polygons[side] as usize) {
            (*is_due, self.is_fresh[sample][side]) = (true, true);
        }
    }

    /// A polygon is convex, so what it lowers need not be carried across it again.
    #[inline(always)]
    fn relax(&mut self, samples: &Samples, polygon: u32, rate: f32) {
        let side = |sample: u32| usize::from(samples.all[sample as usize].polygons[0] != polygon);
        self.offers.clear();
        for &sample in samples.of(polygon) {
            if std::mem::take(&mut self.is_fresh[sample as usize][side(sample)]) {
                (self.offers).push((sample, samples.all[sample as usize].point, 0.0));
            }
        }
        for &sample in samples.of(polygon) {
            let mut costs = self.reach.costs[sample as usize];
            for (other, point, walk) in &mut self.offers {
                *walk = rate * samples.distance(*point, sample);
                for (cost, &offer) in costs.iter_mut().zip(&self.reach.costs[*other as usize]) {
                    *cost = cost.min(offer + *walk);
                }
            }
            let pairs = costs.iter().zip(&self.reach.costs[sample as usize]);
            let gains = pairs.map(|(cost, &before)| cost.cmplt(before * WORTHWHILE));
            if gains.fold(BVec4A::FALSE, |any, gain| any | gain).any() {
                self.note_ways(sample as usize);
                self.reach.costs[sample as usize] = costs;
                self.wake(samples, sample as usize, 1 - side(sample));
            }
        }
    }

    /// Finds which of the offers lower each of a sample's costs.
    #[inline(always)]
    fn note_ways(&mut self, sample: usize) {
        let Some(previous) = self.reach.previous.get_mut(sample) else {
            return;
        };
        // Half the lanes at a time fit in registers.
        for first in [0, LANES / 8] {
            let half = |lanes: &Lanes| [0, 1, 2, 3].map(|at| lanes[first + at]);
            let (mut costs, mut ways) = (half(&self.reach.costs[sample]), half(previous));
            for &(other, _, walk) in &self.offers {
                for (at, offer) in half(&self.reach.costs[other as usize])
                    .into_iter()
                    .enumerate()
                {
                    let is_lower = (offer + walk).cmplt(costs[at]);
                    ways[at] = Vec4::select(is_lower, Vec4::splat(other as f32), ways[at]);
                    costs[at] = costs[at].min(offer + walk);
                }
            }
            previous[first..][..4].copy_from_slice(&ways);
        }
    }
}
