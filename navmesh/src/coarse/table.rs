//! One tile under one filter: the nodes on its seams and links, and the costs between them.

use std::sync::OnceLock;

use glam::DVec3;

use super::field::row_length;
use super::regions::{self, Contact, NO_REGION, NODE_SPACING};
use super::samples::{NO_POLYGON, Sample, Samples};
use super::sweeps::{LANES, Sweeps};
use crate::mesh::rim::SEAM_WIDTH;
use crate::mesh::{Attached, Entry};
use crate::{Filter, NavMesh};

/// How a run of nodes meets the run of the same length in another tile's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Way {
    Seam,
    Takeoffs,
    Landings,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Run {
    pub(super) way: Way,
    /// The other tile. A link may lead within one.
    pub(super) slot: u32,
    pub(super) first: u32,
    pub(super) count: u32,
}

/// A node that is an end of a link.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LinkEnd {
    /// Its number among the hops of the tile that the link leaves.
    pub(crate) hop: u32,
    pub(super) cost: f32,
}

#[derive(Debug, Default)]
pub(crate) struct Table {
    pub(super) points: Vec<DVec3>,
    pub(super) runs: Vec<Run>,
    /// By node, then by the other node.
    costs: OnceLock<Box<[f32]>>,
    nodes: Vec<Sample>,
    pub(crate) links: Vec<Option<LinkEnd>>,
    /// Ten times the size of the rest, and needed only in tiles that a path goes through.
    flows: OnceLock<Box<Flows>>,
}

/// The way from each sample of a tile to each node.
#[derive(Debug)]
pub(crate) struct Flows {
    pub(crate) samples: Samples,
    pub(crate) rates: Vec<f32>,
    node_count: usize,
    /// By sample, then by node: the upper bits of an `f32`.
    costs: Vec<u16>,
    /// By node, then by sample: the next sample.
    next: Vec<u16>,
}

/// Sixteen bits hold an `f32` with no sign to within 0.2%.
const DROPPED_BITS: u32 = 15;

fn rate(filter: &Filter, entry: &Entry) -> Option<f32> {
    filter.cost(entry.area, entry.flags)
}

impl Table {
    /// `sources` are the tiles with links into this one, in the order of their ids.
    pub(super) fn new(mesh: &NavMesh, filter: &Filter, slot: u32, sources: &[u32]) -> Self {
        let (tile, mut table) = (mesh.slot(slot), Self::default());
        let in_order = |mut slots: Vec<u32>| {
            slots.sort_unstable_by_key(|&slot| mesh.slot(slot).id);
            slots.dedup();
            slots
        };
        let label = |slot| regions::label(mesh.slot(slot), slot, |entry| rate(filter, entry));
        let own = label(slot);
        for other in in_order(tile.touches.iter().map(|touch| touch[1]).collect()) {
            table.add_seam(mesh, filter, [slot, other], [&own, &label(other)]);
        }
        for other in in_order(tile.hops.iter().map(|hop| hop.to.slot).collect()) {
            table.add_links(mesh, filter, [slot, other], Way::Takeoffs);
        }
        for &other in sources {
            table.add_links(mesh, filter, [slot, other], Way::Landings);
        }
        table
    }

    fn add_node(&mut self, tile: &Attached, point: DVec3, polygon: u32, portal: u32) {
        self.points.push(point);
        self.nodes.push(Sample {
            point: (point - tile.origin).as_vec3(),
            polygons: [polygon, NO_POLYGON],
            portal,
        });
    }

    fn close_run(&mut self, way: Way, slot: u32) {
        let first = self.runs.last().map_or(0, |run| run.first + run.count);
        let count = self.points.len() as u32 - first;
        self.links.resize(self.points.len(), None);
        self.runs.push(Run {
            way,
            slot,
            first,
            count,
        });
    }

    /// Both tiles must find the same nodes, so both go by the portals of the one with the lower id.
    fn add_seam(&mut self, mesh: &NavMesh, filter: &Filter, slots: [u32; 2], labels: [&[u32]; 2]) {
        let tiles = slots.map(|slot| mesh.slot(slot));
        let near = usize::from(tiles[1].id < tiles[0].id);
        let contacts = (tiles[near].portals.iter().zip(0..))
            .filter(|(portal, _)| portal.to.slot == slots[1 - near])
            .map(|(portal, number)| Contact {
                regions: [
                    labels[near][portal.from as usize],
                    labels[1 - near][portal.to.polygon as usize],
                ],
                portal: number,
                gate: tiles[near].gate(portal),
                rate: (rate(filter, &tiles[near].polygons[portal.from as usize]))
                    .zip(rate(filter, mesh.entry(portal.to)))
                    .map(|(near, far)| near + far),
            })
            .filter(|contact| !contact.regions.contains(&NO_REGION));
        let [own, other] = tiles.map(|tile| mesh.space.width(&tile.extent));
        let spacing = NODE_SPACING * own.min(other);
        regions::place_nodes(contacts.collect(), spacing, SEAM_WIDTH, |contact, point| {
            let number = match near {
                0 => contact.portal,
                _ => mesh.twin(slots[1], &tiles[1].portals[contact.portal as usize]),
            };
            let polygon = tiles[0].portals[number as usize].from;
            self.add_node(tiles[0], point, polygon, number);
        });
        self.close_run(Way::Seam, slots[1]);
    }

    fn add_links(&mut self, mesh: &NavMesh, filter: &Filter, [slot, other]: [u32; 2], way: Way) {
        let end = usize::from(way == Way::Landings);
        let (from, to) = ([slot, other][end], [other, slot][end]);
        for (hop, number) in mesh.slot(from).hops.iter().zip(0..) {
            if hop.to.slot == to
                && let Some(rate) = filter.cost(hop.link.area, hop.link.flags)
            {
                let polygon = [hop.from, hop.to.polygon][end];
                self.add_node(mesh.slot(slot), hop.ends[end], polygon, 0);
                self.links.push(Some(LinkEnd {
                    hop: number,
                    cost: rate * hop.ends[0].distance(hop.ends[1]) as f32,
                }));
            }
        }
        self.close_run(way, other);
    }

    /// With `keeps_flows`, those are kept too, since finding them is the same work.
    #[inline]
    pub(super) fn costs(&self, place: Place<'_>, keeps_flows: bool) -> &[f32] {
        self.costs.get_or_init(|| {
            let (costs, flows) = self.solve(place, keeps_flows);
            if keeps_flows {
                self.flows.get_or_init(|| Box::new(flows));
            }
            costs
        })
    }

    #[inline]
    pub(super) fn flows(&self, place: Place<'_>) -> &Flows {
        if let Some(flows) = self.flows.get() {
            return flows;
        }
        let (costs, flows) = self.solve(place, true);
        self.costs.get_or_init(|| costs);
        self.flows.get_or_init(|| Box::new(flows))
    }

    /// Without `has_flows`, those are left empty.
    fn solve(&self, (mesh, filter, slot): Place<'_>, has_flows: bool) -> (Box<[f32]>, Flows) {
        let tile = mesh.slot(slot);
        let rates = (tile.polygons.iter()).map(|it| rate(filter, it).unwrap_or(f32::INFINITY));
        let rates: Vec<_> = rates.collect();
        let samples = Samples::new(&mesh.space, (tile, slot), self.nodes.clone(), |portal| {
            (rates[portal.from as usize] + rates[portal.to.polygon as usize]).is_finite()
        });
        let node_count = self.nodes.len();
        let sample_count = if has_flows { samples.all.len() } else { 0 };
        let mut between = vec![f32::INFINITY; node_count * row_length(node_count)];
        let mut costs = vec![0; node_count * sample_count];
        let mut next = vec![0; node_count * sample_count];
        let sweeps = Sweeps::new(&samples, &rates);
        for first in (0..node_count).step_by(LANES) {
            let sources = (first..node_count).zip(0..LANES);
            let reach = sweeps.reach(sources.clone(), has_flows);
            for (node, lane) in sources {
                for other in 0..node_count {
                    between[node * row_length(node_count) + other] = reach.cost(other, lane);
                }
                for sample in 0..sample_count {
                    let bits = reach.cost(sample, lane).to_bits() + (1 << (DROPPED_BITS - 1));
                    costs[sample * node_count + node] = (bits >> DROPPED_BITS) as u16;
                    next[node * sample_count + sample] = reach.previous(sample, lane);
                }
            }
        }
        let flows = Flows {
            samples,
            rates,
            node_count,
            costs,
            next,
        };
        (between.into(), flows)
    }
}

/// A navmesh, a filter, and the slot of a tile.
pub(super) type Place<'a> = (&'a NavMesh, &'a Filter, u32);

impl Flows {
    /// Each sample of a polygon, the cost of getting there from `local`, and its costs to the nodes.
    #[inline]
    fn ways_out(&self, polygon: u32, local: DVec3) -> impl Iterator<Item = (u32, f32, &[u16])> {
        let (rate, point) = (self.rates[polygon as usize], local.as_vec3());
        self.samples.of(polygon).iter().map(move |&sample| {
            let row = &self.costs[sample as usize * self.node_count..][..self.node_count];
            (sample, rate * self.samples.distance(point, sample), row)
        })
    }

    /// Lowers `costs` to those between each node and a point of a polygon.
    pub(crate) fn costs_from(&self, polygon: u32, local: DVec3, costs: &mut [f32]) {
        for (_, walk, row) in self.ways_out(polygon, local) {
            for (cost, &rest) in costs.iter_mut().zip(row) {
                let total = walk + widen(rest);
                *cost = if total < *cost { total } else { *cost };
            }
        }
    }

    /// The sample of a polygon through which a point of it best reaches `node`.
    pub(crate) fn first_sample(&self, polygon: u32, local: DVec3, node: usize) -> Option<u32> {
        let ways = self.ways_out(polygon, local);
        let totals = ways.map(|(sample, walk, row)| (walk + widen(row[node]), sample));
        Some(totals.min_by(|a, b| a.0.total_cmp(&b.0))?.1)
    }

    /// The samples from `first` to `node`, both included.
    #[inline]
    pub(crate) fn way(&self, first: u32, node: usize) -> impl Iterator<Item = u32> {
        let count = self.samples.all.len();
        let next = &self.next[node * count..][..count];
        std::iter::successors(Some(first), |&sample| {
            Some(u32::from(next[sample as usize])).filter(|&next| next != sample)
        })
    }
}

#[inline]
fn widen(cost: u16) -> f32 {
    f32::from_bits(u32::from(cost) << DROPPED_BITS)
}
