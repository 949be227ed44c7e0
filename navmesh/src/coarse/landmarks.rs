//! Lower bounds on costs from the triangle inequality, through a few tiles round the rim of the world
//! (Goldberg and Harrelson, "Computing the Shortest Path: A* Search Meets Graph Theory", 2005).
//! The straight line at the lowest cost is a poor bound where that cost is rare.

use glam::{DVec3, Vec4};
use rustc_hash::FxHashMap;

use super::field::{Estimate, Field, Graph};
use super::tables::TileGraph;
use crate::NavMesh;
use crate::mesh::Key;

/// A landmark lies furthest in each of these directions, and in each one's opposite.
const DIRECTIONS: [[f64; 3]; 4] = [
    [1.0, 0.0, 0.0],
    [1.0, 0.5, 1.0],
    [0.0, 0.0, 1.0],
    [-1.0, 0.5, 1.0],
];

/// The cost from one place to each landmark; not a number where there is no way.
pub(crate) type Bearings = [Vec4; 2];

#[derive(Debug)]
pub(crate) struct Landmarks {
    /// By slot and node.
    bearings: Vec<Box<[Bearings]>>,
    /// Whether every way costs the same backwards.
    is_symmetric: bool,
}

/// The tiles that the most widespread island leaves.
fn mainland(mesh: &NavMesh) -> Vec<u32> {
    let mut tiles = FxHashMap::<u32, Vec<u32>>::default();
    for slot in mesh.slots_in_order() {
        for portal in mesh
            .slot(slot)
            .portals
            .iter()
            .filter(|it| it.to.slot != slot)
        {
            let polygon = portal.from;
            let own = tiles
                .entry(mesh.islands().of(mesh, Key { slot, polygon }))
                .or_default();
            own.extend((own.last() != Some(&slot)).then_some(slot));
        }
    }
    let ids = |slots: &Vec<u32>| Vec::from_iter(slots.iter().map(|&it| mesh.slot(it).id));
    let largest = tiles
        .into_values()
        .max_by_key(|slots| (slots.len(), ids(slots)));
    largest.unwrap_or_default()
}

impl Landmarks {
    pub(super) fn new(graph: TileGraph<'_>) -> Self {
        let (mesh, mut field) = (graph.mesh, Field::default());
        let mut bearings = vec![Box::default(); mesh.slots.len()];
        for slot in mesh.slots_in_order() {
            bearings[slot as usize] =
                vec![[Vec4::NAN; 2]; graph.points(slot).len()].into_boxed_slice();
        }
        let mainland = mainland(mesh);
        for (half, sign) in [1.0, -1.0].into_iter().enumerate() {
            for (lane, direction) in DIRECTIONS.into_iter().enumerate() {
                let direction = sign * DVec3::from(direction) * mesh.space.level_axes();
                let reach = |slot: u32| {
                    direction.dot(mesh.slot(slot).extent.min + mesh.slot(slot).extent.max)
                };
                let Some(&landmark) = mainland
                    .iter()
                    .max_by(|&&a, &&b| reach(a).total_cmp(&reach(b)))
                else {
                    continue;
                };
                field.clear();
                field.add_goal(&graph, landmark, |costs| costs.fill(0.0));
                field.aim(&graph, Estimate::default());
                while field.upcoming().is_some() {
                    field.visit(&graph);
                }
                for (slot, costs) in field.costs() {
                    for (own, &cost) in bearings[slot as usize].iter_mut().zip(costs) {
                        own[half][lane] = if cost.is_finite() { cost } else { f32::NAN };
                    }
                }
            }
        }
        Self {
            bearings,
            is_symmetric: mesh.slots.iter().all(|tile| tile.hops.is_empty()),
        }
    }

    /// Of a point with these costs to the nodes of its tile.
    pub(crate) fn bearings_of(&self, slot: u32, costs: &[f32]) -> Bearings {
        let mut least = [Vec4::INFINITY; 2];
        for (node, &cost) in self.bearings[slot as usize].iter().zip(costs) {
            least = [0, 1].map(|half| {
                Vec4::select(
                    (node[half] + cost).cmplt(least[half]),
                    node[half] + cost,
                    least[half],
                )
            });
        }
        least.map(|it| Vec4::select(it.cmplt(Vec4::INFINITY), it, Vec4::NAN))
    }

    /// The way from `start` to a node costs at least this.
    #[inline]
    pub(super) fn bound(&self, start: &Bearings, slot: u32, node: usize) -> f32 {
        let own = &self.bearings[slot as usize][node];
        let [first, second] = [0, 1].map(|half| {
            let gaps = start[half] - own[half];
            let gaps = if self.is_symmetric { gaps.abs() } else { gaps };
            Vec4::select(gaps.cmpgt(Vec4::ZERO), gaps, Vec4::ZERO)
        });
        first.max(second).max_element()
    }
}
