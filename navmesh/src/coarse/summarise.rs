//! Makes a tile's summary.

use glam::DVec3;

use super::ground;
use super::regions::{self, Contact};
use super::samples::{NO_POLYGON, Sample, Samples};
use super::summary::{
    Crossing, ELSEWHERE, Gate, Kind, Link, MOST_MEASURED_NODES, TileSummary, detour_count,
};
use super::sweeps::{LANES, Sweeps};
use crate::mesh::Attached;
use crate::mesh::rim::{RimEdge, SEAM_WIDTH};
use crate::query::hash_words;
use crate::query::surface::closest_on_segment;
use crate::space::{Space, between};
use crate::{NavMesh, Tile};

/// A gate's height is kept to within this many metres.
const HEIGHT_ERROR: f64 = 0.05;

/// Covers all that a summary is made from.
pub(super) fn hash_of(tile: &Attached) -> u64 {
    let marks = tile.polygons.iter().map(|it| (it.area, it.flags));
    hash_with_marks(tile.tile.as_ref().map_or(&[][..], Tile::bytes), marks)
}

/// The same, for a tile as it is stored.
pub(super) fn hash_of_unmarked(tile: &Tile) -> u64 {
    let marks = tile.view().polygons().map(|it| (it.area, it.flags));
    hash_with_marks(tile.bytes(), marks)
}

fn hash_with_marks(bytes: &[u8], marks: impl Iterator<Item = (u8, u16)>) -> u64 {
    let words = (bytes.as_chunks().0.iter()).map(|&word| u32::from_le_bytes(word));
    let mark = |(area, flags)| u32::from(area) << 16 | u32::from(flags);
    hash_words(words.chain(marks.map(mark)))
}

/// A tile on its own, in slot 0.
pub(super) fn alone(tile: &Tile) -> (Space, Attached) {
    let space = Space::new(tile.view().gravity());
    (space, Attached::new(tile.clone(), 0, &space, 0))
}

/// Each polygon's region.
pub(super) fn label(tile: &Attached, slot: u32) -> Vec<u32> {
    regions::label(tile, slot, |entry| Some((entry.area, entry.flags)))
}

impl TileSummary {
    /// Sums up a tile.
    pub fn of(tile: &Tile) -> Self {
        let (space, tile) = alone(tile);
        Self::of_attached(&space, &tile, 0)
    }

    /// With its marks. Its neighbours make no difference.
    pub(super) fn of_slot(mesh: &NavMesh, slot: u32) -> Self {
        Self::of_attached(&mesh.space, mesh.slot(slot), slot)
    }

    fn of_attached(space: &Space, tile: &Attached, slot: u32) -> Self {
        let (view, labels) = (tile.view(), label(tile, slot));
        let mut summary = Self::empty(view.head(), hash_of(tile));
        summary.add_regions(tile, &labels);
        summary.add_gates(space, tile, &labels);
        let sides = summary.add_crossings(space, (tile, slot), &labels);
        summary.add_detours(space, (tile, slot), &labels, &sides);
        for link in view.links() {
            summary.links.push(Link {
                ends: [link.start, link.end],
                regions: [ELSEWHERE; 2],
                radius: link.radius,
                two_way: link.two_way.into(),
            });
            summary.link_kinds.push([link.area.into(), link.flags]);
        }
        summary
    }

    /// Their boxes, kinds and grounds.
    pub(super) fn add_regions(&mut self, tile: &Attached, labels: &[u32]) {
        let (view, mut grounds) = (tile.view(), Vec::new());
        let mut polygons = Vec::from_iter(0..labels.len() as u32);
        polygons.sort_by_key(|&polygon| labels[polygon as usize]);
        let mut encoder = ground::Encoder::new(view.vertices());
        for region in polygons.chunk_by(|&a, &b| labels[a as usize] == labels[b as usize]) {
            let (entry, before) = (&tile.polygons[region[0] as usize], grounds.len());
            let triangles = region.iter().flat_map(|&it| view.polygon(it).triangles());
            self.boxes.push(encoder.encode(triangles, &mut grounds));
            self.kinds.push(Kind {
                area: entry.area.into(),
                flags: entry.flags,
                ground_bytes: (grounds.len() - before) as u32,
            });
        }
        self.grounds = grounds.into();
    }

    fn add_gates(&mut self, space: &Space, tile: &Attached, labels: &[u32]) {
        let mut edges = tile.rim.clone();
        (edges.iter_mut()).for_each(|edge| edge.polygon = labels[edge.polygon as usize]);
        for (run, error) in join_runs(space, edges) {
            let heights = run.profile.iter().map(|it| it.map(|value| value as f32));
            self.heights.extend(heights);
            self.gates.push(Gate {
                ends: run.ends.map(|end| local(tile, end)),
                region: run.polygon,
                heights: run.profile.len() as u32,
            });
            self.height_errors.push(error as f32);
        }
    }

    /// Gives the polygons on the two sides of each.
    fn add_crossings(
        &mut self,
        space: &Space,
        (tile, slot): (&Attached, u32),
        labels: &[u32],
    ) -> Vec<[u32; 2]> {
        // Seams come between a polygon's portals, but leave their order as it is.
        let contacts = (tile.portals.iter().zip(0..))
            .filter(|(portal, _)| portal.to.slot == slot)
            .map(|(portal, number)| Contact {
                regions: [portal.from, portal.to.polygon].map(|it| labels[it as usize]),
                portal: number,
                gate: tile.gate(portal),
                rate: None,
            })
            .filter(|contact| contact.regions[0] < contact.regions[1]);
        let (spacing, mut sides) = (self.node_spacing(space), Vec::new());
        regions::place_nodes(contacts.collect(), spacing, SEAM_WIDTH, |contact, point| {
            let portal = &tile.portals[contact.portal as usize];
            sides.push([portal.from, portal.to.polygon]);
            self.crossings.push(Crossing {
                point: local(tile, point),
                regions: contact.regions,
            });
        });
        sides
    }

    fn add_detours(
        &mut self,
        space: &Space,
        (tile, slot): (&Attached, u32),
        labels: &[u32],
        sides: &[[u32; 2]],
    ) {
        let layout = self.layout(space);
        let mut polygons = Vec::from_iter(layout.points.iter().map(|it| vec![0; it.len()]));
        for (gate, nodes) in &layout.gates {
            let region = gate.polygon as usize;
            for node in nodes
                .clone()
                .filter(|_| layout.points[region].len() <= MOST_MEASURED_NODES)
            {
                let point = layout.points[region][node];
                let gap = |edge: &RimEdge| {
                    let nearest = closest_on_segment(edge.ends, point);
                    // An edge's ends say little of its height, but may tell one storey from another.
                    space.distance(point, nearest) + 1e-3 * nearest.distance(point)
                };
                let own =
                    (tile.rim.iter()).filter(|it| labels[it.polygon as usize] == gate.polygon);
                let edge = own.min_by(|a, b| gap(a).total_cmp(&gap(b)));
                polygons[region][node] = edge.map_or(0, |edge| edge.polygon);
            }
        }
        for (nodes, sides) in layout.crossings.iter().zip(sides) {
            for (&(region, node), &polygon) in nodes.iter().zip(sides) {
                polygons[region][node] = polygon;
            }
        }

        // Each measured region's nodes are a range of the samples.
        let (mut nodes, mut ranges) = (Vec::new(), Vec::new());
        for (points, polygons) in layout.points.iter().zip(&polygons) {
            if points.len() <= MOST_MEASURED_NODES {
                ranges.push(nodes.len()..nodes.len() + points.len());
                nodes.extend(
                    points
                        .iter()
                        .zip(polygons)
                        .map(|(&point, &polygon)| Sample {
                            point: local(tile, point).into(),
                            polygons: [polygon, NO_POLYGON],
                            portal: 0,
                        }),
                );
            }
        }
        let samples = Samples::new(space, (tile, slot), nodes, |portal| {
            labels[portal.from as usize] == labels[portal.to.polygon as usize]
        });
        let (rates, unit) = (vec![1.0; labels.len()], self.detour_unit(space));
        let mut detours = Vec::from_iter(
            ranges
                .iter()
                .map(|it| Vec::with_capacity(detour_count(it.len()))),
        );
        let most = ranges.iter().map(|it| it.len()).max().unwrap_or(0);
        let sweeps = Sweeps::new(&samples, &rates);
        for first in (0..most).step_by(LANES) {
            // Regions are apart here, so they can share lanes.
            let sources = |range: &std::ops::Range<usize>| range.clone().skip(first).zip(0..LANES);
            let reach = sweeps.reach(ranges.iter().flat_map(sources), false);
            for (range, detours) in ranges.iter().zip(&mut detours) {
                for (source, lane) in sources(range) {
                    detours.extend((range.start..source).map(|other| {
                        let straight = samples.distance(samples.all[source].point, other as u32);
                        (((reach.cost(other, lane) - straight) / unit).sqrt() + 0.5) as u8
                    }));
                }
            }
        }
        self.detours = detours.concat().into();
    }
}

fn local(tile: &Attached, point: DVec3) -> [f32; 3] {
    (point - tile.origin).as_vec3().into()
}

/// Joins the edges of one region that go straight on from each other. Each run comes with the
/// most that its heights are out by.
fn join_runs(space: &Space, mut edges: Vec<RimEdge>) -> Vec<(RimEdge, f64)> {
    let follows = |edge: &RimEdge, next: &RimEdge| {
        edge.polygon == next.polygon && edge.ends[1] == next.ends[0] && {
            let straight = space.nearest_on([edge.ends[0], next.ends[1]], edge.ends[1]);
            space.distance(straight, edge.ends[1]) < 0.05 * SEAM_WIDTH
        }
    };
    let mut runs = Vec::new();
    while let Some(edge) = edges.pop() {
        let mut chain = vec![edge];
        while let Some(next) = edges
            .iter()
            .position(|next| follows(&chain[chain.len() - 1], next))
        {
            chain.push(edges.swap_remove(next));
        }
        while let Some(before) = edges.iter().position(|before| follows(before, &chain[0])) {
            chain.insert(0, edges.swap_remove(before));
        }
        let ends = [chain[0].ends[0], chain[chain.len() - 1].ends[1]];
        let mut samples = Vec::new();
        for edge in &chain {
            for &[along, lift] in [[0.0; 2]].iter().chain(&edge.profile) {
                let point = between(edge.ends, along);
                let along = space.along(ends, point);
                samples.push([
                    along,
                    space.height(point) + lift - space.height(between(ends, along)),
                ]);
            }
        }
        samples.push([1.0, 0.0]);
        let mut profile = Vec::new();
        let error = keep_bends(&samples, &mut profile);
        let run = RimEdge {
            ends,
            profile,
            ..chain.swap_remove(0)
        };
        runs.push((run, error));
    }
    runs
}

/// Adds the inner samples that a line through the rest would miss by over [`HEIGHT_ERROR`], and
/// gives the most that one is still missed by.
fn keep_bends(samples: &[[f64; 2]], kept: &mut Vec<[f64; 2]>) -> f64 {
    let ([from, low], [to, high]) = (samples[0], samples[samples.len() - 1]);
    let miss = |index: usize| {
        let [along, lift] = samples[index];
        (lift - low - (high - low) * (along - from) / (to - from)).abs()
    };
    let worst = (1..samples.len() - 1).max_by(|&a, &b| miss(a).total_cmp(&miss(b)));
    let Some(bend) = worst.filter(|&worst| miss(worst) > HEIGHT_ERROR) else {
        return worst.map_or(0.0, miss).max(0.0);
    };
    let before = keep_bends(&samples[..=bend], kept);
    kept.push(samples[bend]);
    before.max(keep_bends(&samples[bend..], kept))
}
