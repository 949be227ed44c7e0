//! The two meshes as the predicates see them: the tool is nudged by a few thousand roundings, so
//! that faces which are flush, exactly or nearly, fall on the side that leaves no skin. The nudge
//! decides topology only; no position of the result has it.

use std::cmp::Ordering;
use std::sync::{Mutex, OnceLock, PoisonError};

use glam::DVec3;
use openacre_mesh_core::Bounds;

use super::predicates::{Shift, passage};
use crate::{EdgeId, Mesh, TriangleId, VertexId};

/// The longest nudge, in steps. A sharp tip must move far for its faces to move by one step.
pub(super) const LONGEST_NUDGE: f64 = 1024.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Side {
    Target,
    Tool,
}

impl Side {
    pub(super) fn other(self) -> Self {
        [Self::Tool, Self::Target][self as usize]
    }

    pub(super) fn shift(self) -> Shift {
        [-1, 1][self as usize]
    }
}

/// The small lengths of one operation, in metres. All follow the largest coordinate.
#[derive(Clone, Copy)]
pub(super) struct Precision {
    /// How far the tool's faces are nudged.
    pub(super) step: f64,
}

impl Precision {
    pub(super) fn for_magnitude(largest: f64) -> Self {
        let power_of_two = f64::from_bits(largest.to_bits() & (0x7ff << 52));
        Self {
            step: power_of_two / (1u64 << 41) as f64,
        }
    }

    /// What rounding alone can do.
    pub(super) fn noise(self) -> f64 {
        self.step / 128.0
    }

    /// Points this near to a line or a plane add nothing to its shape.
    pub(super) fn flat(self) -> f64 {
        self.step / 32.0
    }

    /// Shorter edges and thinner triangles are removed.
    pub(super) fn sliver(self) -> f64 {
        self.step * 8.0
    }

    /// More than any nudge.
    pub(super) fn reach(self) -> f64 {
        self.step * LONGEST_NUDGE * 2.0
    }
}

pub(super) struct Operands<'a> {
    pub(super) target: &'a Mesh,
    pub(super) tool: &'a Mesh,
    pub(super) precision: Precision,
    /// Of the target and the tool, grown by more than any nudge.
    pub(super) bounds: [Bounds; 2],
    /// 1 grows the tool and -1 shrinks it.
    growth: f64,
    /// By tool vertex, once someone asks.
    nudged: Vec<OnceLock<DVec3>>,
    saddles: Mutex<Vec<VertexId>>,
}

impl<'a> Operands<'a> {
    pub(super) fn new(
        [target, tool]: [&'a Mesh; 2],
        bounds: [Bounds; 2],
        precision: Precision,
        growth: f64,
    ) -> Self {
        Self {
            target,
            tool,
            precision,
            bounds: bounds.map(|bounds| grown(bounds, precision.reach())),
            growth,
            saddles: Mutex::default(),
            nudged: vec![OnceLock::new(); tool.slots::<VertexId>()],
        }
    }

    #[inline]
    pub(super) fn mesh(&self, side: Side) -> &'a Mesh {
        [self.target, self.tool][side as usize]
    }

    #[inline]
    pub(super) fn exact(&self, side: Side, vertex: VertexId) -> DVec3 {
        self.mesh(side).position(vertex).into()
    }

    #[inline]
    pub(super) fn exact_triangle(&self, side: Side, triangle: TriangleId) -> [DVec3; 3] {
        let [a, b, c] = self.mesh(side).triangle_positions(triangle);
        [a.into(), b.into(), c.into()]
    }

    #[inline(always)]
    pub(super) fn nudged(&self, side: Side, vertex: VertexId) -> DVec3 {
        if side == Side::Target {
            return self.exact(side, vertex);
        }
        *self.nudged[vertex.index()].get_or_init(|| self.nudge(vertex))
    }

    /// The tool's vertices so far for which no nudge suits all faces, in order of id.
    pub(super) fn saddles(&self) -> Vec<VertexId> {
        let saddles = self.saddles.lock().unwrap_or_else(PoisonError::into_inner);
        crate::patch::distinct(saddles.iter().copied())
    }

    #[inline(always)]
    pub(super) fn nudged_triangle(&self, side: Side, triangle: TriangleId) -> [DVec3; 3] {
        let [a, b, c] = self.mesh(side).triangle_vertices(triangle);
        [
            self.nudged(side, a),
            self.nudged(side, b),
            self.nudged(side, c),
        ]
    }

    /// An edge's ends, in an order that does not depend on how the mesh stores it.
    pub(super) fn ends(&self, side: Side, edge: EdgeId) -> [VertexId; 2] {
        let [a, b] = self.mesh(side).edge_vertices(edge);
        match by_place(self.exact(side, a), self.exact(side, b)).then(a.cmp(&b)) {
            Ordering::Greater => [b, a],
            _ => [a, b],
        }
    }

    /// How many times some triangles of the mesh on `side` wrap a point of the other one.
    pub(super) fn winding(
        &self,
        side: Side,
        point: DVec3,
        counts: impl Fn(TriangleId) -> bool,
    ) -> i32 {
        let top = point.with_y(self.bounds[side as usize].max[1].max(point.y));
        let column = Bounds {
            min: point.into(),
            max: top.into(),
        };
        let mut winding = 0;
        self.mesh(side)
            .for_each_in_box(&grown(column, self.precision.reach()), |triangle| {
                if counts(triangle) {
                    winding += passage(
                        self.nudged_triangle(side, triangle),
                        [point, top],
                        side.other().shift(),
                    );
                }
            });
        winding
    }

    #[cold]
    fn nudge(&self, vertex: VertexId) -> DVec3 {
        let position = self.exact(Side::Tool, vertex);
        let way = way_out(&face_normals(self.tool, vertex, self.precision)).unwrap_or_else(|way| {
            (self.saddles.lock().unwrap_or_else(PoisonError::into_inner)).push(vertex);
            way
        });
        position
            + (way + jitter(position)).clamp_length_max(LONGEST_NUDGE)
                * (self.precision.step * self.growth)
    }
}

/// Leaves out slivers, whose normals are noise.
pub(super) fn face_normals(mesh: &Mesh, vertex: VertexId, precision: Precision) -> Vec<DVec3> {
    let normal = |triangle| {
        let corners = mesh.triangle_positions(triangle).map(DVec3::from);
        (width(corners) > precision.step).then(|| area_vector(corners).normalize())
    };
    let mut normals: Vec<DVec3> = mesh.triangles_at(vertex).filter_map(normal).collect();
    normals.sort_unstable_by(|a, b| by_place(*a, *b));
    normals
}

/// The direction of a nudge; as an error, that of a saddle, which does not suit all faces.
pub(super) fn way_out(normals: &[DVec3]) -> Result<DVec3, DVec3> {
    outward(normals).ok_or_else(|| normals.iter().sum::<DVec3>().normalize_or_zero())
}

/// A short vector that is well in front of all these planes, found as a small linear programme is
/// (Seidel, 1991). A saddle may have none.
pub(super) fn outward(normals: &[DVec3]) -> Option<DVec3> {
    let fails = |way: DVec3, normal: DVec3| way.dot(normal) < 0.5;
    let mut way = DVec3::ZERO;
    for (i, &a) in normals.iter().enumerate() {
        if !fails(way, a) {
            continue;
        }
        way = a;
        for (j, &b) in normals[..i].iter().enumerate() {
            if !fails(way, b) {
                continue;
            }
            way = (a + b) / (1.0 + a.dot(b));
            for &c in &normals[..j] {
                if fails(way, c) {
                    way = (a.cross(b) + b.cross(c) + c.cross(a)) / a.dot(b.cross(c));
                }
            }
        }
    }
    let way = Some(way).filter(|way| way.length() < 1e6)?;
    (!normals.iter().any(|&normal| fails(way, normal))).then_some(way)
}

/// Keeps nudged edges off the diagonals of a lattice. It is too small to undo a nudge.
fn jitter(position: DVec3) -> DVec3 {
    let hash = position.to_array().iter().fold(1u64, |hash, x| {
        let hash = (hash ^ (x + 0.0).to_bits()).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        (hash ^ hash >> 32)
            .wrapping_mul(0xd6e8_feb8_6659_fd93)
            .rotate_left(31)
    });
    DVec3::from([0, 21, 42].map(|shift| f64::from((hash >> shift) as u16) / 65_535.0 - 0.5)) * 0.4
}

pub(super) fn grown(bounds: Bounds, margin: f64) -> Bounds {
    Bounds {
        min: bounds.min.map(|x| x - margin),
        max: bounds.max.map(|x| x + margin),
    }
}

pub(super) fn touch(a: Bounds, b: Bounds) -> bool {
    (0..3).all(|axis| a.min[axis] <= b.max[axis] && b.min[axis] <= a.max[axis])
}

/// Orders points by x, then y, then z.
#[inline]
pub(super) fn by_place(a: DVec3, b: DVec3) -> Ordering {
    a.x.total_cmp(&b.x)
        .then_with(|| a.y.total_cmp(&b.y))
        .then_with(|| a.z.total_cmp(&b.z))
}

/// Along the normal, and twice as long as the area.
#[inline]
pub(super) fn area_vector([a, b, c]: [DVec3; 3]) -> DVec3 {
    (b - a).cross(c - a)
}

/// Whether a tetrahedron's height over its largest face is at most `limit`.
#[inline]
pub(super) fn is_flat([a, b, c, d]: [DVec3; 4], limit: f64) -> bool {
    let base = area_vector([a, b, c]);
    let volume = base.dot(d - a);
    let is_over = |face: DVec3| volume * volume <= limit * limit * face.length_squared();
    is_over(base)
        || is_over(area_vector([a, b, d]))
        || is_over(area_vector([a, c, d]))
        || is_over(area_vector([b, c, d]))
}

/// A triangle's height over its longest side.
#[inline]
pub(super) fn width(corners @ [a, b, c]: [DVec3; 3]) -> f64 {
    let longest = a
        .distance_squared(b)
        .max(b.distance_squared(c))
        .max(c.distance_squared(a));
    (area_vector(corners).length_squared() / longest.max(f64::MIN_POSITIVE)).sqrt()
}
