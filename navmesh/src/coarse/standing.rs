//! Which region of the coarse graph a point stands on, by the rules of the navmesh itself.

use glam::{DVec3, IVec3};

use super::graph::{CoarseGraph, Region, RegionGraph};
use super::ground::{Footing, GROUND_ERROR, Stance};
use super::summary::TileSummary;
use crate::mesh::Kinds;
use crate::space::Extent;
use crate::{Filter, NavMesh};

impl CoarseGraph {
    /// Calls `found` with each region that has a footing, in no fixed order.
    fn for_each_footing(
        &self,
        stance: impl Fn(&Region) -> Option<Stance>,
        window: &Extent,
        vertices: &mut Vec<IVec3>,
        mut found: impl FnMut(u32, Footing),
    ) {
        self.index.search(window, |number| {
            let region = &self.regions[number as usize];
            let ground = (region.origin, &region.ground.0[region.ground.1.clone()]);
            if let Some(footing) =
                stance(region).and_then(|it| it.on(&self.space, ground, vertices))
            {
                found(number, footing);
            }
        });
    }

    /// Ties go by tile id, as they do on the navmesh.
    fn keep_best(&self, best: &mut Option<(u32, Footing)>, number: u32, footing: Footing) {
        let name = |number: u32| {
            let region = &self.regions[number as usize];
            (region.tile, region.number)
        };
        if best.is_none_or(|(rival, theirs)| {
            footing.is_better_than(&theirs)
                || (!theirs.is_better_than(&footing) && name(number) < name(rival))
        }) {
            *best = Some((number, footing));
        }
    }

    /// Where the end of one of `owner`'s links lands. Only regions of version 1, which are known by
    /// their boxes alone, can make that several places. `grounds` gets the kinds that it might be on.
    pub(super) fn landings(
        &self,
        owner: &TileSummary,
        point: DVec3,
        radius: f64,
        grounds: &mut Kinds,
        vertices: &mut Vec<IVec3>,
    ) -> Vec<(u32, DVec3)> {
        let climb = f64::from(owner.head.clearance().climb);
        // A landing that rounding leaves in doubt is not promised.
        let surely = |limit: f64| (limit - GROUND_ERROR).max(GROUND_ERROR);
        let stance = Stance {
            point,
            height: surely(climb),
            reach: surely(radius + climb),
            across: surely(radius),
            beside_height: surely(climb),
        };
        let around = |reach| Extent::of([point; 2]).grown(reach);
        let (mut best, mut all) = (None, Vec::new());
        self.for_each_footing(
            |_| Some(stance),
            &around(stance.reach),
            vertices,
            |number, footing| {
                self.keep_best(&mut best, number, footing);
                all.push((number, footing.point));
            },
        );
        if let Some((number, footing)) = best {
            let rivals = all
                .iter()
                .filter(|it| it.1.distance(footing.point) <= 2.0 * GROUND_ERROR);
            for (area, flags) in rivals.filter_map(|it| self.regions[it.0 as usize].kind) {
                *grounds = grounds.union(Kinds::of(area, flags));
            }
            return vec![(
                number,
                if footing.gap > GROUND_ERROR {
                    footing.point
                } else {
                    point
                },
            )];
        }
        let mut boxes = self.index.meeting(&around(radius.max(climb)));
        boxes.retain(|&it| {
            let region = &self.regions[it as usize];
            region.kind.is_none() && region.tile != owner.id()
        });
        boxes.sort_unstable();
        boxes.into_iter().map(|number| (number, point)).collect()
    }
}

impl RegionGraph<'_> {
    /// Fills `regions` with the one that a point stands on, if it is within `reach` of any. Regions
    /// of version 1 are known by their boxes alone, and each that might be the one is added.
    pub(crate) fn find_regions(
        &self,
        (point, reach): ([f64; 3], f64),
        loaded: &NavMesh,
        vertices: &mut Vec<IVec3>,
        regions: &mut Vec<u32>,
    ) {
        let (graph, center) = (self.graph, self.graph.space.to_mesh(point));
        let around = |reach| Extent::of([center; 2]).grown(reach);
        // A window that grows keeps the work local when the limit is generous.
        let (reach, mut best) = (reach.min(1e12) + GROUND_ERROR, None);
        let mut radius = reach.min(2.0);
        loop {
            let stance = |region: &Region| {
                let (area, flags) = region.kind?;
                self.filter.cost(area, flags).map(|_| Stance {
                    point: center,
                    height: region.climb,
                    reach: radius,
                    across: f64::INFINITY,
                    beside_height: f64::INFINITY,
                })
            };
            graph.for_each_footing(stance, &around(radius), vertices, |number, footing| {
                graph.keep_best(&mut best, number, footing);
            });
            if best.is_some() || radius >= reach {
                break;
            }
            radius = reach.min(3.0 * radius);
        }
        regions.clear();
        regions.extend(best.map(|it| it.0));

        let gap = best.map_or(reach, |it| it.1.gap);
        let mut standing = None;
        graph.index.search(&around(gap), |number| {
            let region = self.region(number);
            if region.kind.is_some() {
                return;
            }
            let standing =
                standing.get_or_insert_with(|| loaded.nearest(point, gap, &Filter::default()));
            let is_possible = match (loaded.tile(region.tile), standing) {
                (Some(_), standing) => standing.is_some_and(|at| {
                    let key = at.polygon.key;
                    (loaded.slot(key.slot).id, loaded.entry(key).part)
                        == (region.tile, region.number)
                }),
                // A tile that is not loaded matters only if it might come nearer than those that are.
                (None, standing) => {
                    let nearer = standing.map_or(gap, |at| {
                        DVec3::from(at.point).distance(point.into()) - 1e-3
                    });
                    region.extent.distance_squared(center).sqrt() <= nearer
                }
            };
            regions.extend(is_possible.then_some(number));
        });
        regions.sort_unstable();
    }
}
