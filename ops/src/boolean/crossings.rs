//! Where the two surfaces meet: points at which an edge of one passes a triangle of the other, and
//! a segment between two such points for each pair of triangles that cross.

use std::num::NonZeroU32;

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::id_map::IdMap;
use super::near_pairs;
use super::operands::{Operands, Precision, Side, area_vector, by_place};
use super::predicates::{Plane, heights, pierces};
use crate::{EdgeId, TriangleId, threads};

/// How many steps a crossing may move when the nudge is taken away, even if it then leaves its
/// triangle. Only one at a grazing angle would go further.
const LONGEST_RETURN: f64 = 65_536.0;

/// About a millisecond's work.
const CLUSTERS_IN_A_TASK: usize = 2_048;

pub(super) struct Crossing {
    /// Whose edge it is.
    pub(super) side: Side,
    pub(super) edge: EdgeId,
    /// The triangle of the other mesh.
    pub(super) face: TriangleId,
    /// A triangle of the target that it lies on.
    pub(super) host: TriangleId,
    /// Metres from the edge's first end.
    pub(super) along: f64,
    /// 1 if the edge, from its first end, enters the other mesh here; -1 if it leaves.
    pub(super) entering: i32,
    pub(super) nudged: DVec3,
    pub(super) position: DVec3,
}

/// On the target's triangle, the inside of the tool is to the left. On the tool's, the inside of
/// the target is to the right.
#[derive(Clone, Copy)]
pub(super) struct Segment {
    /// By side.
    pub(super) faces: [TriangleId; 2],
    pub(super) ends: [u32; 2],
}

pub(super) struct Crossings<'a> {
    /// Edges of the target that lie together share their points.
    same_edges: &'a FxHashMap<EdgeId, EdgeId>,
    pub(super) points: Vec<Crossing>,
    /// For each side, in order of that side's triangles.
    segments: [Vec<Segment>; 2],
    /// Indices of points, edge by edge and in order along each.
    order: Vec<u32>,
    /// By side and edge: where its points start in `order`, and how many there are.
    on_edges: [IdMap<(u32, NonZeroU32)>; 2],
}

impl<'a> Crossings<'a> {
    pub(super) fn find(operands: &Operands, same_edges: &'a FxHashMap<EdgeId, EdgeId>) -> Self {
        let (meshes, reach) = ([operands.target, operands.tool], operands.precision.reach());
        let mut clusters = Vec::new();
        (meshes[0]).for_each_near_cluster(meshes[1], reach, |a, b| clusters.push([a, b]));
        let crossed = |clusters: &&[[&[TriangleId]; 2]]| {
            let mut pairs = Vec::new();
            near_pairs::for_each(meshes, clusters, reach, |faces| {
                let middle = |side: Side| {
                    let [a, b, c] = operands.exact_triangle(side, faces[side as usize]);
                    a + b + c
                };
                if let Some(ends) = meet(operands, faces) {
                    pairs.push(([middle(Side::Target), middle(Side::Tool)], faces, ends));
                }
            });
            pairs
        };
        let tasks = Vec::from_iter(clusters.chunks(CLUSTERS_IN_A_TASK));
        let mut pairs = threads::map_if(tasks.len() > 1, &tasks, crossed).concat();
        // By place, so that neither the trees' shapes nor ids decide what comes first.
        pairs.sort_unstable_by(|a, b| {
            by_place(a.0[0], b.0[0])
                .then(a.1[0].cmp(&b.1[0]))
                .then_with(|| by_place(a.0[1], b.0[1]))
                .then(a.1[1].cmp(&b.1[1]))
        });
        let mut found = Self {
            same_edges,
            points: Vec::new(),
            segments: Default::default(),
            order: Vec::new(),
            on_edges: meshes.map(|it| IdMap::new(it.slots::<EdgeId>(), pairs.len())),
        };
        let mut known = FxHashMap::with_capacity_and_hasher(pairs.len(), Default::default());
        let mut wanted = Vec::with_capacity(pairs.len());
        found.segments[0].reserve_exact(pairs.len());
        for (_, faces, ends) in &pairs {
            let ends = ends.map(|(side, edge)| {
                let (edge, face) = (found.first_of(side, edge), faces[side.other() as usize]);
                *known.entry((side, edge, face)).or_insert_with(|| {
                    wanted.push((side, edge, face, faces[0]));
                    wanted.len() as u32 - 1
                })
            });
            found.segments[0].push(Segment {
                faces: *faces,
                ends,
            });
        }
        let is_large = wanted.len() >= super::PARALLEL_TRIANGLES;
        found.points = threads::map_if(is_large, &wanted, |&(side, edge, face, host)| {
            locate(operands, side, edge, face, host)
        });
        let mut by_tool: Vec<usize> = (0..pairs.len()).collect();
        by_tool.sort_by(|&a, &b| {
            by_place(pairs[a].0[1], pairs[b].0[1]).then(pairs[a].1[1].cmp(&pairs[b].1[1]))
        });
        found.segments[1] = by_tool
            .into_iter()
            .map(|at| found.segments[0][at])
            .collect();
        found.order_along_edges();
        found
    }

    fn order_along_edges(&mut self) {
        let point = |at: &u32| &self.points[*at as usize];
        let edge = |at: &u32| (point(at).side, point(at).edge);
        self.order = (0..self.points.len() as u32).collect();
        self.order.sort_by(|a, b| {
            edge(a)
                .cmp(&edge(b))
                .then(point(a).along.total_cmp(&point(b).along))
        });
        let mut start = 0;
        for run in self.order.chunk_by(|a, b| edge(a) == edge(b)) {
            let ((side, edge), count) = (edge(&run[0]), run.len() as u32);
            let run = (start, NonZeroU32::new(count).expect("no run is empty"));
            self.on_edges[side as usize].insert(edge.index(), run);
            start += count;
        }
    }

    #[inline]
    fn first_of(&self, side: Side, edge: EdgeId) -> EdgeId {
        match side {
            Side::Target => self.same_edges.get(&edge).copied().unwrap_or(edge),
            Side::Tool => edge,
        }
    }

    /// The points that several edges share, and so may have several fans.
    pub(super) fn shared_points(&self) -> impl Iterator<Item = u32> {
        let is_shared =
            |it: &Crossing| it.side == Side::Target && self.same_edges.contains_key(&it.edge);
        (0..)
            .zip(&self.points)
            .filter(move |it| is_shared(it.1))
            .map(|it| it.0)
    }

    /// The points on an edge, from its first end.
    #[inline]
    pub(super) fn on_edge(&self, side: Side, edge: EdgeId) -> &[u32] {
        let run = self.on_edges[side as usize].get(self.first_of(side, edge).index());
        run.map_or(&[], |(start, count)| {
            &self.order[start as usize..][..count.get() as usize]
        })
    }

    /// The segments of each triangle that has any.
    pub(super) fn cut_faces(&self, side: Side) -> impl Iterator<Item = &[Segment]> {
        self.segments[side as usize]
            .chunk_by(move |a, b| a.faces[side as usize] == b.faces[side as usize])
    }
}

/// The edges on which the segment of two triangles starts and ends.
#[inline]
fn meet(operands: &Operands, faces: [TriangleId; 2]) -> Option<[(Side, EdgeId); 2]> {
    let corners = [
        operands.nudged_triangle(Side::Target, faces[0]),
        operands.nudged_triangle(Side::Tool, faces[1]),
    ];
    let mut sides = [[0; 3]; 2];
    for side in [Side::Target, Side::Tool] {
        let (own, other) = (side as usize, side.other() as usize);
        let plane = Plane::new(corners[other]);
        for at in 0..3 {
            sides[own][at] = plane.side_of(corners[own][at], side.shift());
        }
        // A triangle with no area has no sides, but its edges still cross the other.
        if sides[own][0] != 0 && sides[own] == [sides[own][0]; 3] {
            return None;
        }
    }
    let mut ends = [None; 2];
    for side in [Side::Target, Side::Tool] {
        let (own, other) = (side as usize, side.other() as usize);
        for (from, to) in [(0, 1), (1, 2), (2, 0)] {
            let (segment, end) = ([corners[own][from], corners[own][to]], sides[own][to]);
            if sides[own][from] != end && pierces(corners[other], segment, end, side.shift()) {
                let starts = (end > 0) == (side == Side::Target);
                let edge = operands.mesh(side).triangle_edges(faces[own])[from];
                ends[usize::from(!starts)] = Some((side, edge));
            }
        }
    }
    Some([ends[0]?, ends[1]?])
}

fn locate(
    operands: &Operands,
    side: Side,
    edge: EdgeId,
    face: TriangleId,
    host: TriangleId,
) -> Crossing {
    let ends = operands.ends(side, edge);
    let (nudged, nudged_face) = (
        ends.map(|end| operands.nudged(side, end)),
        operands.nudged_triangle(side.other(), face),
    );
    let (exact, exact_face) = (
        ends.map(|end| operands.exact(side, end)),
        operands.exact_triangle(side.other(), face),
    );
    let [first, second] = heights(nudged_face, nudged).map(f64::abs);
    let share = if first + second > 0.0 {
        first / (first + second)
    } else {
        0.5
    };
    Crossing {
        side,
        edge,
        face,
        host,
        along: share * exact[0].distance(exact[1]),
        entering: Plane::new(nudged_face).side_of(nudged[0], side.shift()),
        nudged: between(nudged, share),
        position: position_on(
            exact,
            exact_face,
            [share, share.round()],
            operands.precision,
        ),
    }
}

/// Where an edge passes a face once the nudge is taken away. `share` is how far along it they met
/// before, and `in_plane` how far along they meet if the edge lies in the face.
pub(super) fn position_on(
    exact: [DVec3; 2],
    exact_face: [DVec3; 3],
    [share, in_plane]: [f64; 2],
    precision: Precision,
) -> DVec3 {
    let [first, second] = heights(exact_face, exact);
    let (true_share, length) = (first / (first - second), exact[0].distance(exact[1]));
    let lies_in_plane =
        first.abs().max(second.abs()) <= precision.flat() * area_vector(exact_face).length();
    let true_share = if lies_in_plane { in_plane } else { true_share };
    let is_on_face = || {
        let (point, normal) = (
            between(exact, true_share.clamp(0.0, 1.0)),
            area_vector(exact_face).normalize_or_zero(),
        );
        let [a, b, c] = exact_face;
        let is_within = |[from, to]: [DVec3; 2]| {
            normal.dot(area_vector([from, to, point])) >= -precision.sliver() * from.distance(to)
        };
        !lies_in_plane
            && (-1e-6..1.0 + 1e-6).contains(&true_share)
            && [[a, b], [b, c], [c, a]].into_iter().all(is_within)
    };
    let returns =
        (true_share - share).abs() * length <= LONGEST_RETURN * precision.step || is_on_face();
    let mut position = between(
        exact,
        if returns {
            true_share.clamp(0.0, 1.0)
        } else {
            share
        },
    );
    // Exact on faces that are square to an axis.
    for axis in 0..3 {
        let level = exact_face[0][axis];
        if exact_face.iter().all(|corner| corner[axis] == level)
            && (position[axis] - level).abs() <= precision.flat()
        {
            position[axis] = level;
        }
    }
    position
}

/// Exact at both ends, and in any coordinate that they share.
fn between([a, b]: [DVec3; 2], share: f64) -> DVec3 {
    if share < 0.5 {
        a + (b - a) * share
    } else {
        b + (a - b) * (1.0 - share)
    }
}
