//! Simplifies contours. An edge along a wall only ever moves away from the wall, and no step may
//! sweep over another corner, so clearance and what is reachable both stay as erosion left them.

use glam::DVec2;

use super::contours::{BORDER, Contours, Ground, Node, WALL, turn};
use super::erosion::distance_to_segment;
use super::floors::NONE;

/// Cells along the side of a bucket of nodes.
const BUCKET: usize = 4;
/// The depth in cells of the steps in a diagonal edge.
const STAIR: f64 = 0.95;
/// How far, in cells, an edge between regions of one area type may stray.
const FREE_EDGE_ERROR: f64 = 6.0;

/// In cells.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    pub(super) error: f64,
    pub(super) edge_length: f64,
}

#[derive(Debug, Default)]
pub(super) struct Straightener {
    buckets_across: usize,
    /// The first node in each bucket, and the next for each node.
    heads: Vec<u32>,
    chain: Vec<u32>,
    pending: Vec<u32>,
    heights: Vec<f32>,
    members: Vec<u32>,
}

impl Straightener {
    /// With no limits, only tile borders are simplified.
    pub(super) fn run(
        &mut self,
        contours: &mut Contours,
        ground: &Ground<'_>,
        limits: Option<Limits>,
    ) {
        self.thin_borders(contours, ground);
        let Some(limits) = limits else { return };
        self.fill_buckets(contours, ground.window.size);
        // Stairs go first, so that the corners of rooms are judged against straight walls.
        self.cut_corners(contours, limits.error.min(STAIR), STAIR);
        self.cut_corners(contours, limits.error, FREE_EDGE_ERROR);
        let mut first = 0;
        while first < contours.rings.len() {
            let rings = contours.rings[first..].iter();
            let rings = rings.take_while(|ring| ring.region == contours.rings[first].region);
            self.members.clear();
            self.members
                .extend(rings.clone().flat_map(|ring| contours.walk(ring)));
            first += rings.count();
            self.sharpen_bends(contours, limits.error);
            self.flatten_dents(contours, limits.error);
            self.split_long_walls(contours, limits.edge_length);
        }
    }

    /// Keeps just enough corners on a tile border for both tiles to agree on its height.
    fn thin_borders(&mut self, contours: &mut Contours, ground: &Ground<'_>) {
        let is_inner = |contours: &Contours, node: u32| {
            let (node, previous) = (&contours[node], &contours[contours[node].previous]);
            node.across == BORDER && previous.across == BORDER && node.side % 4 == previous.side % 4
        };
        for first in 0..contours.nodes.len() as u32 {
            if contours[first].across != BORDER
                || contours[first].next == NONE
                || is_inner(contours, first)
            {
                continue;
            }
            self.members.clear();
            self.members.push(first);
            let mut last = first;
            while last == first || is_inner(contours, last) {
                last = contours[last].next;
                self.members.push(last);
            }
            self.heights.clear();
            self.heights.extend(
                self.members
                    .iter()
                    .map(|&node| contours.height(ground, node)),
            );
            let mut stretches = vec![(0, self.members.len() - 1)];
            while let Some((from, to)) = stretches.pop() {
                match worst_height(&self.heights, from, to, ground.window.border_error) {
                    Some(worst) => stretches.extend([(from, worst), (worst, to)]),
                    None => self.members[from + 1..to]
                        .iter()
                        .for_each(|&node| remove(contours, node)),
                }
            }
        }
    }

    fn fill_buckets(&mut self, contours: &Contours, size: [usize; 2]) {
        self.buckets_across = size[0] / BUCKET + 1;
        self.heads.clear();
        self.heads
            .resize(self.buckets_across * (size[1] / BUCKET + 1), NONE);
        self.chain.clear();
        for (id, node) in contours.nodes.iter().enumerate() {
            let [x, z] = node.traced.to_array().map(|at| at as usize / BUCKET);
            let head = &mut self.heads[z * self.buckets_across + x];
            self.chain.push(*head);
            if node.next != NONE {
                *head = id as u32;
            }
        }
    }

    /// Removes corners until none can go. A pass takes no two in a row, which keeps edges even.
    fn cut_corners(&mut self, contours: &mut Contours, error: f64, free_error: f64) {
        let mut pending = std::mem::take(&mut self.pending);
        pending.clear();
        pending
            .extend((0..contours.nodes.len() as u32).filter(|&node| contours[node].next != NONE));
        let mut again = Vec::new();
        while !pending.is_empty() {
            let mut spared = NONE;
            for &node in &pending {
                let Node {
                    previous,
                    next,
                    twin,
                    ..
                } = contours[node];
                if next == NONE
                    || node == spared
                    || !self.can_cut(contours, node, error, free_error)
                {
                    continue;
                }
                remove(contours, node);
                if twin != NONE {
                    remove(contours, twin);
                }
                if again.last() != Some(&previous) {
                    again.push(previous);
                }
                again.push(next);
                spared = next;
            }
            std::mem::swap(&mut pending, &mut again);
            again.clear();
        }
        self.pending = pending;
    }

    #[inline]
    fn can_cut(&self, contours: &Contours, id: u32, error: f64, free_error: f64) -> bool {
        let node = &contours[id];
        let (previous, next) = (&contours[node.previous], &contours[node.next]);
        let ring = &contours.rings[node.ring as usize];
        let bend = turn(previous.at, node.at, next.at);
        if ring.count <= 3 || (bend == 0.0 && (node.at - previous.at).dot(next.at - node.at) <= 0.0)
        {
            return false;
        }
        if node.twin == NONE {
            return node.across == WALL
                && previous.across == WALL
                && bend >= 0.0
                && stays_within(contours, node, error)
                && (bend == 0.0 || self.sweeps_nothing(contours, id));
        }
        let other = &contours.rings[contours[node.twin].ring as usize];
        other.count > 3
            && stays_within(
                contours,
                node,
                if other.area == ring.area {
                    free_error
                } else {
                    error
                },
            )
            && self.sweeps_nothing(contours, id)
            && self.sweeps_nothing(contours, node.twin)
    }

    /// Whether the triangle at a corner holds no other corner of the same region.
    fn sweeps_nothing(&self, contours: &Contours, id: u32) -> bool {
        let node = &contours[id];
        let corners = [contours[node.previous].at, node.at, contours[node.next].at];
        let [a, b, c] = corners;
        let shrinks = turn(a, b, c) > 0.0;
        let region = contours.rings[node.ring as usize].region;
        let [low, high] =
            [a.min(b).min(c), a.max(b).max(c)].map(|at| at.as_ivec2().as_uvec2() / BUCKET as u32);
        for z in low.y as usize..=high.y as usize {
            for &head in &self.heads[z * self.buckets_across..][low.x as usize..=high.x as usize] {
                let mut at = head;
                while at != NONE {
                    let other = &contours[at];
                    if other.next != NONE
                        && at != id
                        && other.at != a
                        && other.at != c
                        && !(shrinks && other.at == b)
                        && covers(corners, other.at)
                        && contours.rings[other.ring as usize].region == region
                    {
                        return false;
                    }
                    at = self.chain[at as usize];
                }
            }
        }
        true
    }

    /// Round an obstacle, replaces two bends by one where the edges before and after them meet.
    fn sharpen_bends(&mut self, contours: &mut Contours, error: f64) {
        for tolerance in [error / 4.0, error / 2.0, error, error] {
            for &id in &self.members {
                if contours[id].next != NONE
                    && let Some(tip) = self.tip(contours, id, tolerance, error)
                {
                    remove(contours, contours[id].next);
                    contours.nodes[id as usize].at = tip;
                }
            }
            self.members.retain(|&node| contours[node].next != NONE);
        }
    }

    fn tip(&self, contours: &Contours, id: u32, tolerance: f64, error: f64) -> Option<DVec2> {
        let second = contours[id].next;
        let ids = [contours[id].previous, id, second, contours[second].next];
        let [a, b, c, d] = ids.map(|node| contours[node].at);
        let (entry, exit) = (b - a, d - c);
        let meeting = entry.perp_dot(exit);
        if turn(a, b, c) >= 0.0
            || turn(b, c, d) >= 0.0
            || meeting >= 0.0
            || contours.rings[contours[id].ring as usize].count <= 4
            || ids[..3].iter().any(|&node| contours[node].across != WALL)
        {
            return None;
        }
        let exact = b + entry * ((c - b).perp_dot(exit) / meeting);
        let height = distance_to_segment(exact, b, c);
        if height > tolerance {
            return None;
        }
        let tip = points_round(exact).find(|&tip| {
            turn(a, b, tip) >= 0.0 && turn(c, d, tip) >= 0.0 && turn(b, c, tip) > 0.0
        })?;
        let mut traced = traced_between(contours, ids[0], ids[3]);
        if !traced.any(|[from, to]| distance_to_segment(tip, from, to) <= error) {
            return None;
        }
        // Twice the height leaves at least half of a passage's width.
        let room = 2.0 * height + 0.25;
        let (low, high) = (
            a.min(d).min(b).min(c).min(tip - room),
            a.max(d).max(b).max(c).max(tip + room),
        );
        let is_clear = |&other: &u32| {
            let node = &contours[other];
            if node.next == NONE {
                return true;
            }
            let (from, to) = (node.at, contours[node.next].at);
            if (from.max(to).cmplt(low) | from.min(to).cmpgt(high)).any()
                || ids[..3].contains(&other)
            {
                return true;
            }
            let is_swept = || {
                [[a, b, tip], [b, c, tip], [c, d, tip]]
                    .iter()
                    .any(|&swept| covers(swept, from))
            };
            let adjoins = other == ids[3] || node.next == ids[0];
            (other == ids[3] || !is_swept())
                && distance_to_segment(tip, from, to) > if adjoins { height + 0.125 } else { room }
        };
        self.members.iter().all(is_clear).then_some(tip)
    }

    /// A bend round a wall needs a polygon of its own. Where it is slight, and a room's corner or a
    /// tile's border comes next, the edge before it is carried on to there.
    fn flatten_dents(&mut self, contours: &mut Contours, error: f64) {
        for tolerance in [error / 2.0, error] {
            for &id in &self.members {
                let Node { previous, next, .. } = contours[id];
                if next == NONE
                    || contours[id].across != WALL
                    || contours[previous].across != WALL
                    || turn(contours[previous].at, contours[id].at, contours[next].at) >= 0.0
                    || contours.rings[contours[id].ring as usize].count <= 3
                {
                    continue;
                }
                let ways = [
                    ([previous, id, next, contours[next].next], 1.0),
                    ([next, id, previous, contours[previous].previous], -1.0),
                ];
                let slides = ways.into_iter().filter_map(|(ids, sign)| {
                    let to = self.slide(contours, ids, sign, [tolerance, error])?;
                    Some((contours[ids[2]].at.distance_squared(to), ids[2], to))
                });
                if let Some((_, corner, to)) = slides.min_by(|a, b| a.0.total_cmp(&b.0)) {
                    remove(contours, id);
                    contours.nodes[corner as usize].at = to;
                }
            }
            self.members.retain(|&node| contours[node].next != NONE);
        }
    }

    /// Where the third of four nodes must go, along its edge to the fourth, to be in line with the
    /// first two. `sign` is -1 if they are listed backwards.
    fn slide(
        &self,
        contours: &Contours,
        ids: [u32; 4],
        sign: f64,
        [tolerance, error]: [f64; 2],
    ) -> Option<DVec2> {
        let [a, b, c, d] = ids.map(|node| contours[node].at);
        let inward = |from, to, point| sign * turn(from, to, point);
        let (first, last, edge) = if sign > 0.0 {
            (ids[0], ids[3], ids[2])
        } else {
            (ids[3], ids[0], ids[3])
        };
        let is_border = contours[edge].across == BORDER;
        let share = inward(a, b, c) / (inward(a, b, c) - inward(a, b, d));
        if contours[edge].across < BORDER
            || !(0.0..=0.5).contains(&share)
            || share * c.distance(d) > tolerance
        {
            return None;
        }
        let to = points_round(c.lerp(d, share)).find(|&to| {
            let aside = inward(c, d, to);
            inward(a, b, to) >= 0.0 && to != d && (aside == 0.0 || (aside > 0.0 && !is_border))
        })?;
        // Each tile may give up an end of a border's edge, and the two must still meet.
        let [start, end] = [ids[2], ids[3]].map(|node| contours[node].traced_at());
        if is_border && to.distance(start) > 0.3 * start.distance(end) {
            return None;
        }
        let is_near = |[point, _]: [DVec2; 2]| {
            distance_to_segment(point, a, to) <= error || distance_to_segment(point, to, d) <= error
        };
        let is_clear = |&other: &u32| {
            let (node, swept) = (&contours[other], [[a, b, to], [b, c, to], [c, d, to]]);
            node.next == NONE
                || ids.contains(&other)
                || !swept.iter().any(|&swept| covers(swept, node.at))
        };
        (inward(a, to, d) > 0.0
            && traced_between(contours, first, last).skip(1).all(is_near)
            && self.members.iter().all(is_clear))
        .then_some(to)
    }

    fn split_long_walls(&mut self, contours: &mut Contours, longest: f64) {
        let mut at = 0;
        while let Some(&id) = self.members.get(at) {
            let node = contours[id];
            let (from, to) = (node.at, contours[node.next].at);
            at += 1;
            if node.across != WALL || from.distance_squared(to) <= longest * longest {
                continue;
            }
            let pieces = (from.distance(to) / longest).ceil();
            let middle = from.lerp(to, (pieces / 2.0).floor() / pieces);
            let Some(middle) = points_round(middle).find(|&it| turn(from, to, it) >= 0.0) else {
                continue;
            };
            let is_clear = |&other: &u32| {
                let other = contours[other].at;
                other == from || other == to || !covers([from, to, middle], other)
            };
            if self.members.iter().all(is_clear) {
                let added = contours.nodes.len() as u32;
                contours.nodes.push(Node {
                    at: middle,
                    previous: id,
                    twin: NONE,
                    ..node
                });
                contours.nodes[id as usize].next = added;
                contours.nodes[node.next as usize].previous = added;
                contours.rings[node.ring as usize].count += 1;
                self.members.push(added);
                at -= 1;
            }
        }
    }
}

/// Places for a node, within an eighth of a cell of `exact`.
fn points_round(exact: DVec2) -> impl Iterator<Item = DVec2> {
    const NUDGES: [f64; 4] = [0.0, 1.0, -1.0, 2.0];
    let base = (exact * 16.0).as_ivec2().as_dvec2();
    (0..16).map(move |at| (base + DVec2::new(NUDGES[at % 4], NUDGES[at / 4])) / 16.0)
}

/// Between two of a row of evenly spaced heights, the one furthest from their line, if too far.
pub(super) fn worst_height(heights: &[f32], from: usize, to: usize, error: f32) -> Option<usize> {
    let slope = (heights[to] - heights[from]) / (to - from) as f32;
    let mut worst = (error, None);
    for at in from + 1..to {
        let gap = (heights[at] - heights[from] - slope * (at - from) as f32).abs();
        if gap > worst.0 {
            worst = (gap, Some(at));
        }
    }
    worst.1
}

/// Whether a point is in a triangle or on its outline, whichever way the triangle turns.
#[inline(always)]
fn covers([a, b, c]: [DVec2; 3], point: DVec2) -> bool {
    if (point.cmplt(a.min(b).min(c)) | point.cmpgt(a.max(b).max(c))).any() {
        return false;
    }
    let sides = [turn(a, b, point), turn(b, c, point), turn(c, a, point)];
    sides.iter().all(|&side| side >= 0.0) || sides.iter().all(|&side| side <= 0.0)
}

/// The edges that were traced from one node to another.
#[inline(always)]
fn traced_between(contours: &Contours, from: u32, to: u32) -> impl Iterator<Item = [DVec2; 2]> {
    let ring = contours.rings[contours[from].ring as usize].traced.clone();
    let mut at = from;
    std::iter::from_fn(move || {
        let start = Some(at).filter(|&at| at != to)?;
        at = if at + 1 == ring.end {
            ring.start
        } else {
            at + 1
        };
        Some([contours[start].traced_at(), contours[at].traced_at()])
    })
}

/// Whether the edge that would skip a node stays near all that was traced there.
#[inline]
fn stays_within(contours: &Contours, node: &Node, error: f64) -> bool {
    let (from, to) = (contours[node.previous].at, contours[node.next].at);
    let (along, limit) = (to - from, error * error);
    let length = along.length_squared();
    let is_near = |point: DVec2| match (point - from).dot(along) {
        share if share <= 0.0 => point.distance_squared(from) <= limit,
        share if share >= length => point.distance_squared(to) <= limit,
        _ => turn(from, to, point).powi(2) <= limit * length,
    };
    is_near(node.at)
        && traced_between(contours, node.previous, node.next)
            .skip(1)
            .all(|[point, _]| is_near(point))
}

fn remove(contours: &mut Contours, id: u32) {
    let Node {
        previous,
        next,
        ring,
        ..
    } = contours[id];
    contours.nodes[previous as usize].next = next;
    contours.nodes[next as usize].previous = previous;
    contours.nodes[id as usize].next = NONE;
    let ring = &mut contours.rings[ring as usize];
    (ring.first, ring.count) = (next, ring.count - 1);
}
