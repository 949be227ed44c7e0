//! Finds the buildings of a mesh that have no underside, and the openings that lead into them.
//!
//! A *shell* is an open piece whose walls stand on a rim. Under its roof it counts as solid, down
//! to where an agent could walk in under the top of one of its openings. A hole that another piece
//! fills, as a door or a pane does, is no opening.

use glam::{DVec2, DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::closed::{Pieces, RimEdge};
use super::floors::NONE;

/// The cosine between a face's normal and the vertical, below which the face is a wall.
const WALL: f64 = 0.8;
/// A hole that faces up, within this share of the piece's height from its top, is for a roof.
const ROOF: f64 = 0.25;
/// How far to each side of a hole what fills it may stand, as a share of the hole's height.
const RECESS: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Opening {
    /// Its highest point that nothing fills.
    pub(super) top: DVec3,
    /// Its height, or its width if it lies flat. The missing underside's is infinite.
    pub(super) size: f64,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Shell {
    pub(super) openings: Vec<Opening>,
    /// Triangles across its top, where the roof is another piece. They may overlap, facing both ways.
    pub(super) lids: Vec<[DVec3; 3]>,
}

/// The shells of a model, for one direction of up. Points are in the model's own space.
#[derive(Clone, Debug, Default)]
pub(super) struct Shells {
    pub(super) all: Vec<Shell>,
    /// Each triangle's shell, or `NONE`. It is empty if there are no shells.
    pub(super) of_triangle: Vec<u32>,
}

/// A mesh, turned so that up is +Y.
struct Upright<'a> {
    positions: &'a [[f64; 3]],
    triangles: &'a [[u32; 3]],
    up: usize,
}

/// The rim of one hole.
struct Hole<'a> {
    edges: &'a [RimEdge],
    /// Along the normal of a face that would close it, and as long as that face's area.
    area: DVec3,
    heights: [f64; 2],
}

/// A level line through a hole. If nothing crosses it, the hole is an opening.
struct Probe {
    ends: [DVec3; 2],
    shell: usize,
    opening: Opening,
    is_crossed: bool,
}

/// The number, from 0 to 5, of the axis that is nearest to a direction.
pub(super) fn nearest_axis(up: DVec3) -> usize {
    let axis = up.abs().max_position();
    2 * axis + usize::from(up[axis] < 0.0)
}

impl Upright<'_> {
    #[inline(always)]
    fn point(&self, vertex: u32) -> DVec3 {
        let at = self.own(vertex);
        let at = [at.zxy(), at, at.yzx()][self.up / 2];
        let sign = if self.up % 2 == 1 { -1.0 } else { 1.0 };
        at * DVec3::new(sign, sign, 1.0)
    }

    fn own(&self, vertex: u32) -> DVec3 {
        self.positions[vertex as usize].into()
    }

    #[inline(always)]
    fn corners(&self, triangle: usize) -> [DVec3; 3] {
        let [a, b, c] = self.triangles[triangle];
        [self.point(a), self.point(b), self.point(c)]
    }

    fn hole<'a>(&self, edges: &'a [RimEdge]) -> Hole<'a> {
        let anchor = self.point(edges[0].ends[0]);
        let (mut area, mut heights) = (DVec3::ZERO, [anchor.y; 2]);
        for edge in edges {
            let [from, to] = edge.ends.map(|end| self.point(end));
            area += (to - anchor).cross(from - anchor) / 2.0;
            heights = [heights[0].min(from.y), heights[1].max(from.y)];
        }
        Hole {
            edges,
            area,
            heights,
        }
    }

    /// Whether the hole faces down, and walls rise from most of its rim.
    fn is_underside(&self, hole: &Hole<'_>) -> bool {
        let vote = |edge: &RimEdge| {
            let [a, b, c] = self.corners(edge.triangle as usize);
            let normal = (b - a).cross(c - a);
            let length = (self.point(edge.ends[0]) - self.point(edge.ends[1]))
                .xz()
                .length();
            length.copysign(WALL * normal.length() - normal.y.abs())
        };
        hole.faces(-1.0) && hole.edges.iter().map(vote).sum::<f64>() > 0.0
    }

    /// `holes[base]` is the underside. The openings that need no probe are entered at once.
    fn shell(
        &self,
        (holes, base): (&[Hole<'_>], usize),
        (number, top): (usize, f64),
        probes: &mut Vec<Probe>,
    ) -> Shell {
        let mut shell = Shell::default();
        let roof = top - ROOF * (top - holes[base].heights[0]);
        for (at, hole) in holes.iter().enumerate() {
            if hole.faces(1.0) && hole.heights[1] >= roof {
                let anchor = self.own(hole.edges[0].ends[0]);
                let lid = |edge: &RimEdge| [anchor, self.own(edge.ends[1]), self.own(edge.ends[0])];
                shell.lids.extend(hole.edges.iter().map(lid));
                continue;
            }
            let width = hole.area.length().sqrt();
            if hole.faces(1.0) || hole.faces(-1.0) {
                let ends = hole.edges.iter().map(|edge| edge.ends[0]);
                let lowest = ends.min_by(|&a, &b| self.point(a).y.total_cmp(&self.point(b).y));
                shell.openings.extend(lowest.map(|vertex| Opening {
                    top: self.own(vertex),
                    size: if at == base { f64::INFINITY } else { width },
                }));
            }
            for edge in hole.edges {
                let [from, to] = edge.ends.map(|end| self.point(end));
                let Some(through) = (to - from).xz().perp().try_normalize() else {
                    continue;
                };
                for share in [0.2, 0.5, 0.8] {
                    let over = from.lerp(to, share);
                    let height = over.y - hole.heights[0];
                    // The foot of a hole, and a jamb, have nothing under them to walk through.
                    if height <= 0.01 * width || (to - from).xz().length() <= 0.01 * height {
                        continue;
                    }
                    let middle = over - DVec3::Y * height / 2.0;
                    let reach = DVec3::new(through.x, 0.0, through.y) * RECESS * height;
                    probes.push(Probe {
                        ends: [middle - reach, middle + reach],
                        shell: number,
                        opening: Opening {
                            top: self.own(edge.ends[0]).lerp(self.own(edge.ends[1]), share),
                            size: if at == base { f64::INFINITY } else { height },
                        },
                        is_crossed: false,
                    });
                }
            }
        }
        shell
    }

    /// One pass over the triangles. The probes are in 64 groups, and a table for each axis says which
    /// groups start before, and end after, each of 64 slices of space.
    fn cross(&self, probes: &mut [Probe]) {
        probes.sort_by(|a, b| a.ends[0].x.total_cmp(&b.ends[0].x));
        let ends = probes.iter().flat_map(|probe| probe.ends);
        let Some((least, most)) = ends.clone().reduce(DVec3::min).zip(ends.reduce(DVec3::max))
        else {
            return;
        };
        let scale = 61.0 / (most - least).max(DVec3::splat(1e-9));
        let slices = |at: DVec3| {
            let slices = ((at - least) * scale + 1.0).clamp(DVec3::ZERO, DVec3::splat(63.0));
            slices.as_ivec3().as_usizevec3()
        };
        let (size, mut table) = (probes.len().div_ceil(64), [[[0u64; 2]; 64]; 3]);
        for (
            at,
            &Probe {
                ends: [from, to], ..
            },
        ) in probes.iter().enumerate()
        {
            let (first, last) = (slices(from.min(to)), slices(from.max(to)));
            for (axis, row) in table.iter_mut().enumerate() {
                (row[first[axis]..].iter_mut()).for_each(|groups| groups[0] |= 1 << (at / size));
                (row[..=last[axis]].iter_mut()).for_each(|groups| groups[1] |= 1 << (at / size));
            }
        }
        for triangle in 0..self.triangles.len() {
            let corners @ [a, b, c] = self.corners(triangle);
            let (low, high) = (a.min(b).min(c), a.max(b).max(c));
            if (low.cmpgt(most) | high.cmplt(least)).any() {
                continue;
            }
            let (first, last) = (slices(low), slices(high));
            let along = |axis: usize| table[axis][last[axis]][0] & table[axis][first[axis]][1];
            let mut groups = along(0) & along(1) & along(2);
            while groups != 0 {
                for probe in probes
                    .iter_mut()
                    .skip(groups.trailing_zeros() as usize * size)
                    .take(size)
                {
                    let [from, to] = probe.ends;
                    if (from.min(to).cmple(high) & from.max(to).cmpge(low)).all() {
                        probe.is_crossed |= crosses(probe.ends, corners);
                    }
                }
                groups &= groups - 1;
            }
        }
    }
}

impl Hole<'_> {
    /// Whether it faces more up than sideways, or with -1, more down.
    fn faces(&self, sign: f64) -> bool {
        sign * self.area.y > DVec2::new(self.area.x, self.area.z).length()
    }
}

/// Whether a segment passes through a triangle, its edges included.
fn crosses([from, to]: [DVec3; 2], corners: [DVec3; 3]) -> bool {
    let ([a, b, c], along) = (corners.map(|corner| corner - from), to - from);
    let sides = DVec3::new(
        along.dot(a.cross(b)),
        along.dot(b.cross(c)),
        along.dot(c.cross(a)),
    );
    let sum = sides.element_sum();
    (sides / sum).min_element() >= -1e-9 && (0.0..=1.0).contains(&(a.dot(b.cross(c)) / sum))
}

impl Shells {
    /// `up` is from [`nearest_axis`].
    pub(super) fn find(
        positions: &[[f64; 3]],
        triangles: &[[u32; 3]],
        pieces: &mut Pieces,
        up: usize,
    ) -> Self {
        let mesh = Upright {
            positions,
            triangles,
            up,
        };
        let (mut numbers, mut found) = (FxHashMap::default(), Vec::new());
        for rim in pieces.rims.chunk_by(|a, b| a.piece == b.piece) {
            let holes = rim.chunk_by(|a, b| a.hole == b.hole);
            let holes: Vec<_> = holes.map(|edges| mesh.hole(edges)).collect();
            let undersides = (0..holes.len()).filter(|&at| mesh.is_underside(&holes[at]));
            let lowest =
                |&a: &usize, &b: &usize| holes[a].heights[0].total_cmp(&holes[b].heights[0]);
            if let Some(base) = undersides.min_by(lowest) {
                numbers.insert(rim[0].piece, found.len() as u32);
                found.push((holes, base));
            }
        }
        if found.is_empty() {
            return Self::default();
        }
        // Neighbours in the list are mostly of one piece.
        let mut last = (NONE, NONE);
        let number = |corners: &[u32; 3]| {
            let piece = pieces.sets.find(corners[0]);
            if piece != last.0 {
                last = (piece, numbers.get(&piece).map_or(NONE, |&number| number));
            }
            last.1
        };
        let of_triangle: Vec<_> = triangles.iter().map(number).collect();
        let mut tops = vec![f64::MIN; found.len()];
        for (triangle, &shell) in of_triangle.iter().enumerate() {
            if let Some(top) = tops.get_mut(shell as usize) {
                *top = (mesh.corners(triangle).iter()).fold(*top, |top, at| top.max(at.y));
            }
        }
        let mut probes = Vec::new();
        let mut all: Vec<_> = (found.iter().zip(tops.into_iter().enumerate()))
            .map(|((holes, base), top)| mesh.shell((holes, *base), top, &mut probes))
            .collect();
        mesh.cross(&mut probes);
        for probe in probes.iter().filter(|probe| !probe.is_crossed) {
            all[probe.shell].openings.push(probe.opening);
        }
        Self { all, of_triangle }
    }
}
