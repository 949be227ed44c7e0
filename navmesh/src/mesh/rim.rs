//! A tile's border edges, and where those of two tiles join.

use glam::DVec3;

use crate::space::{Extent, Space, between, widen};
use crate::tile::{Edge, TileView};

/// Border edges this close sideways count as one line, and must share more than this to join.
pub(crate) const SEAM_WIDTH: f64 = 0.01;

/// One border edge, in mesh space.
#[derive(Clone, Debug)]
pub(crate) struct RimEdge {
    pub(crate) polygon: u32,
    pub(crate) edge: u8,
    pub(crate) ends: [DVec3; 2],
    /// The same, from the tile's origin.
    pub(crate) stored_ends: [[f32; 3]; 2],
    /// How far along the edge its detail vertices lie, and how high above it, in order. An arch
    /// and the dip under it have the same ends, and only these tell them apart.
    pub(crate) profile: Vec<[f64; 2]>,
}

/// The border edges of a tile whose origin in mesh space is `origin`.
pub(crate) fn rim(tile: &TileView<'_>, space: &Space, origin: DVec3) -> Vec<RimEdge> {
    let at = |vertex: u32| origin + widen(tile.vertices()[vertex as usize]);
    let mut rim = Vec::with_capacity(16);
    for (polygon, index) in tile.polygons().zip(0..) {
        for (edge, (vertices, beyond)) in polygon.edges().enumerate() {
            if beyond != Edge::Border {
                continue;
            }
            let ends = vertices.map(at);
            let normal = space.left_of(ends[0], ends[1]).normalize_or_zero();
            let mut profile = Vec::new();
            // A fan has no vertex but the corners.
            for &vertex in polygon.detail().as_flattened() {
                let point = at(vertex);
                let is_aside = normal.dot(point - ends[0]).abs() > SEAM_WIDTH;
                if is_aside | (vertex == vertices[0]) | (vertex == vertices[1]) {
                    continue;
                }
                let along = space.along(ends, point);
                if along > 1e-4 && along < 1.0 - 1e-4 {
                    let chord = space.height(between(ends, along));
                    profile.push([along, space.height(point) - chord]);
                }
            }
            profile.sort_by(|a, b| a[0].total_cmp(&b[0]));
            profile.dedup_by_key(|sample| sample[0]);
            rim.push(RimEdge {
                polygon: index,
                edge: edge as u8,
                ends,
                stored_ends: vertices.map(|it| tile.vertices()[it as usize]),
                profile,
            });
        }
    }
    rim
}

impl RimEdge {
    /// A box that any edge which joins this one must meet.
    pub(crate) fn reach(&self, space: &Space, climb: f64) -> Extent {
        let lift = (self.profile.iter()).fold(0.0, |most, sample| sample[1].abs().max(most));
        let mut reach = Extent::of(self.ends);
        for end in self.ends {
            let up = space.up(end) * (climb + lift);
            reach = reach.union(Extent::of([end - up, end + up]));
        }
        reach.grown(SEAM_WIDTH)
    }

    pub(crate) fn height(&self, space: &Space, along: f64) -> f64 {
        let next = self.profile.partition_point(|sample| sample[0] < along);
        let [from, low] = next.checked_sub(1).map_or([0.0; 2], |i| self.profile[i]);
        let [to, high] = self.profile.get(next).copied().unwrap_or([1.0, 0.0]);
        let lift = low + (high - low) * (along - from) / (to - from);
        space.height(between(self.ends, along)) + lift
    }

    /// How far along this edge, of this length, `point` lies. Near an end it is that end, exactly.
    #[inline]
    fn place(&self, space: &Space, length: f64, point: DVec3) -> f64 {
        let slack = 0.5 * SEAM_WIDTH / length;
        match space.along(self.ends, point) {
            along if along < slack => 0.0,
            along if along > 1.0 - slack => 1.0,
            along => along,
        }
    }

    /// Calls `joined` with each stretch over which an agent can step between the two edges: its
    /// span along this edge, and along `other`.
    pub(crate) fn join(
        &self,
        other: &Self,
        space: &Space,
        climb: f64,
        mut joined: impl FnMut([f64; 2], [f64; 2]),
    ) {
        let [normal, facing] = [self, other].map(|e| space.left_of(e.ends[0], e.ends[1]));
        if normal.dot(facing) >= 0.0 {
            return;
        }
        let (length, far_length) = (normal.length(), facing.length());
        let [from, to] = [1, 0].map(|end| self.place(space, length, other.ends[end]));
        let apart = |along| facing.dot(between(self.ends, along) - other.ends[0]).abs();
        if (to - from) * length <= SEAM_WIDTH
            || apart(from).max(apart(to)) > SEAM_WIDTH * far_length
        {
            return;
        }
        let across = |along| other.place(space, far_length, between(self.ends, along));
        let step = |along| self.height(space, along) - other.height(space, across(along));
        let mut emit = |[from, to]: [f64; 2]| {
            let far = [across(to), across(from)];
            if (to - from) * length > SEAM_WIDTH && far[0] < far[1] {
                joined([from, to], far);
            }
        };

        // The step is linear between the detail vertices of the two edges.
        let theirs = (other.profile.iter())
            .map(|sample| space.along(self.ends, between(other.ends, sample[0])));
        let ours = self.profile.iter().map(|sample| sample[0]);
        let mut breaks: Vec<f64> =
            (ours.chain(theirs).filter(|&at| from < at && at < to)).collect();
        breaks.sort_by(f64::total_cmp);
        let limit = climb + 1e-3;
        let (mut start, mut open) = ((from, step(from)), None::<[f64; 2]>);
        for at in breaks.into_iter().chain([to]) {
            let end = (at, step(at));
            if start.1.min(end.1) <= limit && start.1.max(end.1) >= -limit {
                let cut = |(at, step): (f64, f64)| {
                    if step.abs() <= limit {
                        at
                    } else {
                        let share = (limit.copysign(step) - start.1) / (end.1 - start.1);
                        start.0 + (end.0 - start.0) * share
                    }
                };
                match &mut open {
                    Some(span) if span[1] == cut(start) => span[1] = cut(end),
                    _ => open
                        .replace([cut(start), cut(end)])
                        .into_iter()
                        .for_each(&mut emit),
                }
            }
            start = end;
        }
        open.into_iter().for_each(emit);
    }
}
