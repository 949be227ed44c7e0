//! The triangles that close the openings of one part. Any loop gets some, however it is bent.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use glam::{DVec2, DVec3};
use openacre_mesh_core::DisjointSets;
use openacre_mesh_core::polygon::triangulate;

use super::operands::area_vector;
use super::outlines::trace;
use super::seams::{Seams, Side};
use crate::patch::shadow;
use crate::planar::encloses;
use crate::repair::span::span;

/// The most corners that are spanned by least area, which takes cubic time.
const MAX_SPANNED: usize = 100;
/// How far from an outline's plane a loop may be, as a share of its size, to be a hole in it.
const HOLE_DEPTH: f64 = 0.02;
/// The most sides of openings that are bridged, which takes square time.
const MAX_BRIDGED: usize = 4096;
/// A loop is flat if it keeps within this share of its size of a plane.
const FLATNESS: f64 = 1e-5;

/// Three of the seams' points, and a side of the rim that the triangle closes.
pub(super) type Lid = ([u32; 3], Side);

/// The lids over one opening with its holes, or over several that are bridged.
#[derive(Default)]
pub(super) struct Closure {
    /// Those of each opening.
    pub(super) rims: Vec<Vec<Side>>,
    pub(super) lids: Vec<Lid>,
}

/// One opening, wound as its lid is.
struct Opening {
    points: Vec<u32>,
    positions: Vec<DVec3>,
    /// Along the normal, and twice as long as the area.
    area: DVec3,
    size: f64,
    rims: Vec<Side>,
}

/// Triangles that run against every one of `rims`.
pub(super) fn close(seams: &Seams, rims: &[Side]) -> Vec<Closure> {
    let mut rims = rims.to_vec();
    rims.sort_by_key(|side| (side.ends[1], side.ends[0]));
    let mut links: Vec<_> = rims.iter().map(|it| (it.ends[1], it.ends[0])).collect();
    let rings = trace(&mut links).unwrap_or_default();
    let opening =
        |ring: Vec<u32>| Opening::new(seams, ring.iter().map(|&at| rims[at as usize]).collect());
    let mut openings: Vec<_> = rings.into_iter().map(opening).collect();
    openings.sort_by(|a, b| a.area.length().total_cmp(&b.area.length()));
    let mut closures = Vec::new();
    while let Some(outline) = openings.pop() {
        let holes: Vec<_> = openings.extract_if(.., |it| outline.holds(it)).collect();
        let lids = outline.lid(&holes).into_iter().filter(has_three_points);
        let lids = lids.map(|it| (it, outline.rims[0])).collect();
        let rims = [outline].into_iter().chain(holes).flat_map(|it| it.rims);
        let rims = vec![rims.collect()];
        closures.push(Closure { rims, lids });
    }
    closures
}

fn has_three_points(&[a, b, c]: &[u32; 3]) -> bool {
    a != b && b != c && c != a
}

impl Closure {
    /// Spans the gaps between groups of rims; `None` if there are too many.
    pub(super) fn between(seams: &Seams, rims: Vec<Vec<Side>>) -> Option<Self> {
        if rims.iter().map(Vec::len).sum::<usize>() > MAX_BRIDGED {
            return None;
        }
        let (mut lids, left) = bridge(seams, &rims);
        lids.retain(|it| has_three_points(&it.0));
        lids.extend(close(seams, &left).into_iter().flat_map(|it| it.lids));
        Some(Self { rims, lids })
    }

    pub(super) fn faces(&self, seams: &Seams) -> Vec<[DVec3; 3]> {
        let corners = |lid: &Lid| lid.0.map(|at| seams.position(at));
        self.lids.iter().map(corners).collect()
    }
}

/// Lays a quad between the nearest sides of two loops of different groups, which makes them one loop,
/// until all the groups hang together (as in Borůvka's spanning tree).
/// Returns the quads' triangles, and the rims that are left.
fn bridge(seams: &Seams, groups: &[Vec<Side>]) -> (Vec<Lid>, Vec<Side>) {
    let numbered = (0..)
        .zip(groups)
        .flat_map(|(number, rims)| rims.iter().map(move |_| number));
    let (old, owners) = (groups.concat(), Vec::<u32>::from_iter(numbered));
    let (mut rims, mut lids, mut is_bridged) = (old.clone(), Vec::new(), vec![false; old.len()]);
    let ends = Vec::from_iter(old.iter().map(|it| it.ends.map(|end| seams.position(end))));
    let gap =
        |i: usize, j: usize| ends[i][0].distance(ends[j][1]) + ends[i][1].distance(ends[j][0]);
    let mut joined = DisjointSets::new(groups.len());
    let (mut loops, mut widest) = (DisjointSets::new(seams.points.len()), 0.0);
    old.iter().for_each(|it| loops.join_all(it.ends));
    loop {
        let names = Vec::from_iter(old.iter().map(|it| loops.find(it.ends[0])));
        let free = Vec::from_iter((0..old.len()).filter(|&it| !is_bridged[it]));
        let nearest = |&i: &usize| {
            let others = (free.iter()).filter(|&&j| owners[j] != owners[i] && names[j] != names[i]);
            others.map(|&j| (gap(i, j).to_bits(), i, j)).min()
        };
        let (mut pairs, laid) = (Vec::from_iter(free.iter().filter_map(nearest)), lids.len());
        pairs.sort_unstable();
        for (_, i, j) in pairs {
            let ([a, b], [c, d]) = (old[i].ends, old[j].ends);
            // A further loop that is far from all others, such as a window, gets a lid of its own.
            let is_needed = joined.find(owners[i]) != joined.find(owners[j]);
            let is_wanted = is_needed || gap(i, j) <= 2.0 * widest;
            let is_free = !is_bridged[i] && !is_bridged[j];
            if is_wanted && is_free && loops.find(a) != loops.find(c) {
                joined.join(owners[i], owners[j]);
                loops.join(a, c);
                widest = gap(i, j).max(widest);
                (is_bridged[i], is_bridged[j]) = (true, true);
                lids.extend([([b, a, d], old[i]), ([d, c, b], old[j])]);
                rims[i] = Side {
                    ends: [a, d],
                    ..old[i]
                };
                rims[j] = Side {
                    ends: [c, b],
                    ..old[j]
                };
            }
        }
        if lids.len() == laid {
            return (lids, rims);
        }
    }
}

impl Opening {
    fn new(seams: &Seams, rims: Vec<Side>) -> Self {
        let points: Vec<_> = rims.iter().map(|it| it.ends[1]).collect();
        let positions: Vec<_> = points.iter().map(|&at| seams.position(at)).collect();
        let offsets = || positions.iter().map(|&at| at - positions[0]);
        Self {
            area: (offsets().zip(offsets().skip(1)))
                .map(|(a, b)| a.cross(b))
                .sum(),
            size: offsets().map(DVec3::length).fold(0.0, f64::max),
            points,
            positions,
            rims,
        }
    }

    fn is_within(&self, share: f64, points: &[DVec3]) -> bool {
        let limit = share * self.size * self.area.length();
        let height = |&at: &DVec3| (at - self.positions[0]).dot(self.area).abs();
        points.iter().all(|at| height(at) < limit)
    }

    /// Whether the other is a hole in this one's lid, as under a wall that runs round a yard.
    fn holds(&self, other: &Self) -> bool {
        if self.area.dot(other.area) >= 0.0 || !self.is_within(HOLE_DEPTH, &other.positions) {
            return false;
        }
        let both = [&self.positions[..], &other.positions].concat();
        let flat: Vec<_> = (shadow(&both, self.area.normalize()).into_iter())
            .map(DVec2::from)
            .collect();
        let (outline, hole) = flat.split_at(self.positions.len());
        let middle = |(&a, &b): (&DVec2, &DVec2)| a.midpoint(b);
        let mut middles = hole.iter().zip(hole.iter().cycle().skip(1)).map(middle);
        middles.all(|point| encloses(outline, point))
    }

    fn lid(&self, holes: &[Self]) -> Vec<[u32; 3]> {
        if holes.is_empty() && !self.is_within(FLATNESS, &self.positions) {
            let triangles = of_least_area(&self.positions).into_iter();
            return triangles.map(|it| it.map(|at| self.points[at])).collect();
        }
        let all = || std::iter::once(self).chain(holes);
        let (mut points, mut positions, mut loops) = (Vec::new(), Vec::new(), Vec::new());
        for opening in all() {
            let numbers = (points.len() as u32..).take(opening.points.len());
            loops.push(numbers.collect::<Vec<_>>());
            points.extend(&opening.points);
            positions.extend(&opening.positions);
        }
        let flat = shadow(&positions, self.area.normalize_or(DVec3::Y));
        match triangulate(&flat, &loops, self.size * 1e-12) {
            Ok(triangles) => (triangles.into_iter())
                .map(|corners| corners.map(|at| points[at as usize]))
                .collect(),
            // Too tangled for that, but a fan closes anything.
            Err(_) => all()
                .flat_map(|it| {
                    let rest = it.points[1..].array_windows();
                    rest.map(|&[b, c]| [it.points[0], b, c])
                })
                .collect(),
        }
    }
}

/// A long loop first loses the corners that matter least to its shape (Visvalingam and Whyatt, 1993).
fn of_least_area(points: &[DVec3]) -> Vec<[usize; 3]> {
    let count = points.len();
    let ear = |at| Some([(at + count - 1) % count, at, (at + 1) % count]);
    let mut ears: Vec<_> = (0..count).map(ear).collect();
    let entry = |ear: [usize; 3]| {
        let area = area_vector(ear.map(|at| points[at])).length();
        Reverse((area.to_bits(), ear))
    };
    let mut queue: BinaryHeap<_> = ears.iter().flatten().map(|&ear| entry(ear)).collect();
    let mut triangles = Vec::new();
    while count - triangles.len() > MAX_SPANNED
        && let Some(Reverse((_, ear @ [before, at, after]))) = queue.pop()
    {
        if ears[at].take_if(|current| *current == ear).is_some() {
            triangles.push(ear);
            for (own, place, other) in [(before, 2, after), (after, 0, before)] {
                if let Some(ear) = &mut ears[own] {
                    ear[place] = other;
                    queue.push(entry(*ear));
                }
            }
        }
    }
    let left: Vec<_> = ears.iter().flatten().map(|ear| ear[1]).collect();
    let corners: Vec<_> = left.iter().map(|&at| points[at]).collect();
    let spanned = span(&corners, |_, _| true).unwrap_or_default();
    triangles.extend(spanned.into_iter().map(|it| it.map(|at| left[at])));
    triangles
}
