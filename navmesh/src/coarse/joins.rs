//! Joins a summary to its neighbours in the coarse graph, along its gates and by its links.

use std::ops::Range;

use glam::DVec3;

use super::graph::{CoarseGraph, Joined, LinkPassage, Passage, Region};
use super::summary::{ELSEWHERE, Layout, Link, TileSummary, detour_count};
use crate::TileId;
use crate::mesh::Kinds;
use crate::mesh::rim::{RimEdge, SEAM_WIDTH};
use crate::space::{Extent, between};

/// One tile's side of a seam.
struct Side<'a> {
    summary: &'a TileSummary,
    layout: &'a Layout,
    regions: &'a [u32],
}

/// The regions and nodes at the two ends of a way, and the metres walked in each region.
type Join = ([[u32; 2]; 2], [f32; 2]);

impl CoarseGraph {
    fn region_mut(&mut self, region: u32) -> &mut Region {
        let region = &mut self.regions[region as usize];
        region.changed = self.revision;
        region
    }

    /// Adds its regions, and all but its links. Gives a box round them.
    pub(super) fn join(&mut self, summary: &TileSummary) -> Option<Extent> {
        let layout = summary.layout(&self.space);
        let regions = self.add_regions(summary, &layout);
        let extent =
            (regions.iter().map(|&it| self.regions[it as usize].extent)).reduce(Extent::union);
        let node = |(region, node): (usize, usize)| [regions[region], node as u32];
        let mut joins = Vec::from_iter(layout.crossings.iter().map(|it| (it.map(node), [0.0; 2])));
        let climb = f64::from(summary.head.clearance().climb);
        let near = extent.map(|it| self.index.meeting(&it.grown(climb + SEAM_WIDTH)));
        let mut others = Vec::from_iter(
            near.into_iter()
                .flatten()
                .map(|it| self.regions[it as usize].tile),
        );
        others.sort_unstable();
        others.dedup();
        for id in others.into_iter().filter(|&id| id != summary.id()) {
            let other = self.summary(id).expect("each region has its summary");
            let own = Side {
                summary,
                layout: &layout,
                regions: &regions,
            };
            let far = Side {
                summary: other,
                layout: &other.layout(&self.space),
                regions: &self.tiles[&id].regions,
            };
            // Rounding must not depend on which of the two came last.
            self.sew(
                if id < summary.id() {
                    [far, own]
                } else {
                    [own, far]
                },
                &mut joins,
            );
        }
        for ([a, b], [in_a, in_b]) in joins {
            for (from, to, walks) in [(a, b, [in_a, in_b]), (b, a, [in_b, in_a])] {
                self.region_mut(to[0]).passages.push(Passage {
                    node: to[1],
                    from,
                    walks,
                    link: None,
                });
            }
        }

        let mut joined = Joined::default();
        (joined.regions, joined.landings) = (regions, vec![Vec::new(); summary.links.len()]);
        let reaches = summary
            .links
            .iter()
            .flat_map(|it| self.link_reach(summary, it));
        if let Some(reach) = reaches.reduce(Extent::union) {
            let number = self.vacant_owners.pop().unwrap_or_else(|| {
                self.link_owners.push(TileId::default());
                self.link_owners.len() as u32 - 1
            });
            self.link_owners[number as usize] = summary.id();
            self.link_ends.insert(number, reach);
            joined.link_reach = Some((number, reach));
        }
        self.tiles.insert(summary.id(), joined);
        areas_of(summary).for_each(|area| self.area_counts[area] += 1);
        extent
    }

    fn add_regions(&mut self, summary: &TileSummary, layout: &Layout) -> Vec<u32> {
        let (mut ground_start, mut detour_start) = (0, 0);
        let (space, mut numbers) = (self.space, Vec::new());
        for (index, (points, corners)) in layout.points.iter().zip(&summary.boxes).enumerate() {
            let kind = summary.kinds.get(index);
            let ground_end = ground_start + kind.map_or(0, |it| it.ground_bytes as usize);
            let detours = kind.map_or(0, |_| detour_count(points.len()));
            let measured = if detours > 0 { points.len() } else { 0 };
            let region = Region {
                tile: summary.id(),
                number: index as u32,
                kind: kind.map(|it| (it.area as u8, it.flags)),
                extent: Extent::of(corners.map(|corner| summary.place(&space, corner))),
                origin: summary.place(&space, [0.0; 3]),
                climb: summary.head.clearance().climb.into(),
                ground: (summary.grounds.clone(), ground_start..ground_end),
                points: points.clone(),
                detours: mirrored(&summary.detours[detour_start..][..detours], measured),
                measured,
                detour_unit: summary.detour_unit(&space),
                changed: self.revision,
                ..Region::default()
            };
            (ground_start, detour_start) = (ground_end, detour_start + detours);
            let number = self.vacant.pop().unwrap_or_else(|| {
                self.regions.push(Region::default());
                self.regions.len() as u32 - 1
            });
            self.index.insert(number, region.extent);
            self.regions[number as usize] = region;
            numbers.push(number);
        }
        numbers
    }

    /// Joins each node of the first side to the nearest of the second, through the stretch that they share.
    fn sew(&self, sides: [Side<'_>; 2], joins: &mut Vec<Join>) {
        let (space, [near, far]) = (&self.space, &sides);
        let climb = f64::from(
            (near.summary.head.clearance().climb).min(far.summary.head.clearance().climb),
        );
        let error = |side: &Side<'_>, gate: usize| {
            f64::from(side.summary.height_errors.get(gate).copied().unwrap_or(0.0))
        };
        let share = |(_, nodes): &(RimEdge, Range<usize>), along: f64| {
            ((along * nodes.len() as f64) as usize).min(nodes.len() - 1)
        };
        for (index, gate) in near.layout.gates.iter().enumerate() {
            for (far_index, far_gate) in far.layout.gates.iter().enumerate() {
                // A step that the stored heights leave in doubt is not promised.
                let climb = climb - error(near, index) - error(far, far_index);
                gate.0.join(&far_gate.0, space, climb, |[from, to], _| {
                    for node in share(gate, from + 1e-6)..=share(gate, to - 1e-6) {
                        let along = (node as f64 + 0.5) / gate.1.len() as f64;
                        let via = between(gate.0.ends, along.max(from).min(to));
                        let far_node = share(far_gate, space.along(far_gate.0.ends, via));
                        let ends = [(near, gate, node), (far, far_gate, far_node)];
                        let [a, b] = ends.map(|(side, (edge, nodes), node)| {
                            let (region, node) = (edge.polygon as usize, nodes.start + node);
                            let walk = space.distance(via, side.layout.points[region][node]);
                            ([side.regions[region], node as u32], walk as f32)
                        });
                        joins.push(([a.0, b.0], [a.1, b.1]));
                    }
                });
            }
        }
    }

    /// Undoes [`Self::join`], and lifts every link that may end on the tile. The summary stays.
    pub(super) fn unjoin(&mut self, id: TileId) -> Option<Extent> {
        let regions = self.tiles.get(&id)?.regions.clone();
        let extent =
            (regions.iter().map(|&it| self.regions[it as usize].extent)).reduce(Extent::union);
        for owner in self.link_owners_near(extent).into_iter().chain([id]) {
            let landings = self.tiles[&owner].landings.iter().zip(0..);
            let ends_here =
                |it: &Vec<[u32; 2]>| owner == id || it.iter().any(|end| regions.contains(&end[0]));
            for number in Vec::from_iter(landings.filter(|it| ends_here(it.0)).map(|it| it.1)) {
                self.lift_link((owner, number));
            }
        }
        for &number in &regions {
            let region = std::mem::take(&mut self.regions[number as usize]);
            self.index.remove(number, region.extent);
            self.vacant.push(number);
            for passage in region.passages {
                (self.region_mut(passage.from[0]).passages).retain(|it| it.from[0] != number);
            }
        }
        if let Some((number, reach)) = self.tiles.remove(&id)?.link_reach {
            self.link_ends.remove(number, reach);
            self.vacant_owners.push(number);
        }
        for area in Vec::from_iter(areas_of(self.summary(id)?)) {
            self.area_counts[area] -= 1;
        }
        extent
    }

    /// Boxes that hold every point that the link's two ends could land on.
    fn link_reach(&self, summary: &TileSummary, link: &Link) -> [Extent; 2] {
        let margin = f64::from(link.radius + summary.head.clearance().climb) + 0.1;
        (link.ends).map(|end| Extent::of([summary.place(&self.space, end); 2]).grown(margin))
    }

    fn link_owners_near(&self, window: Option<Extent>) -> Vec<TileId> {
        let numbers = window.iter().flat_map(|it| self.link_ends.meeting(it));
        let mut owners = Vec::from_iter(numbers.map(|it| self.link_owners[it as usize]));
        owners.sort_unstable();
        owners
    }

    pub(super) fn land_links_near(&mut self, window: Option<Extent>) {
        for owner in self.link_owners_near(window) {
            self.land_links_of(owner, window);
        }
    }

    /// Lands again the tile's links that have an end near `window`; with none, all of them.
    pub(super) fn land_links_of(&mut self, id: TileId, window: Option<Extent>) {
        let mut vertices = Vec::new();
        for number in 0..self.tiles[&id].landings.len() {
            let summary = self.summary(id).expect("each joined tile has its summary");
            let link = summary.links[number];
            let reaches = self.link_reach(summary, &link);
            if window.is_some_and(|window| !reaches.iter().any(|it| it.meets(&window))) {
                continue;
            }
            let mut passage = LinkPassage {
                name: (id, number as u32),
                length: 0.0,
                kind: (summary.link_kinds.get(number)).map(|&[area, flags]| (area as u8, flags)),
                grounds: Kinds::default(),
            };
            let [starts, ends] = [0, 1].map(|end| {
                let point = summary.place(&self.space, link.ends[end]);
                match link.regions[end] {
                    ELSEWHERE => self.landings(
                        summary,
                        point,
                        link.radius.into(),
                        &mut passage.grounds,
                        &mut vertices,
                    ),
                    region => vec![(self.tiles[&id].regions[region as usize], point)],
                }
            });
            self.lift_link(passage.name);
            for start in &starts {
                for end in ends.iter().filter(|end| end.0 != start.0) {
                    passage.length = start.1.distance(end.1) as f32;
                    self.add_link([*start, *end], &passage, link.two_way != 0);
                }
            }
        }
    }

    fn add_link(&mut self, ends: [(u32, DVec3); 2], link: &LinkPassage, is_two_way: bool) {
        let [start, end] = ends.map(|(number, point)| {
            let region = self.region_mut(number);
            let node = region.spare_nodes.pop().unwrap_or_else(|| {
                region.points.push(point);
                region.points.len() as u32 - 1
            });
            region.points[node as usize] = point;
            [number, node]
        });
        for (from, to) in [(start, end), (end, start)]
            .into_iter()
            .take(1 + usize::from(is_two_way))
        {
            self.region_mut(to[0]).passages.push(Passage {
                node: to[1],
                from,
                walks: [0.0; 2],
                link: Some(Box::new(link.clone())),
            });
        }
        self.landings_mut(link.name).extend([start, end]);
    }

    fn landings_mut(&mut self, (id, number): (TileId, u32)) -> &mut Vec<[u32; 2]> {
        let joined = self.tiles.get_mut(&id).expect("a link's tile is joined");
        &mut joined.landings[number as usize]
    }

    fn lift_link(&mut self, name: (TileId, u32)) {
        for [region, node] in std::mem::take(self.landings_mut(name)) {
            let region = self.region_mut(region);
            region.passages.retain(|it| it.node != node);
            region.spare_nodes.push(node);
        }
    }
}

/// The square table that has `triangle` below its diagonal, and again above it.
fn mirrored(triangle: &[u8], side: usize) -> Box<[u8]> {
    let mut square = vec![0; side * side];
    let places = (0..side).flat_map(|row| (0..row).map(move |column| (row, column)));
    for ((row, column), &value) in places.zip(triangle) {
        (square[row * side + column], square[column * side + row]) = (value, value);
    }
    square.into()
}

/// A summary of version 1 counts as type 0.
fn areas_of(summary: &TileSummary) -> impl Iterator<Item = usize> {
    let regions = summary.kinds.iter().map(|kind| kind.area);
    let links = summary.link_kinds.iter().map(|kind| kind[0]);
    (regions
        .chain(links)
        .chain(summary.hash.is_none().then_some(0)))
    .map(usize::from)
}
