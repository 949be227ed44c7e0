//! A region's surface in a few bytes a triangle, to tell which region a point stands on.
//!
//! Each corner is a number: how many vertices back it was first met, or 0 for a new vertex, whose
//! three differences from the one before then follow. Numbers are LEB128, with signs zigzagged.

use glam::{DVec3, IVec3, Vec3};
use integer_encoding::VarInt;

use crate::query::surface::{closest_on_triangle, under_triangle};
use crate::space::Space;

const UNITS_A_METRE: f64 = 64.0;
/// The furthest that rounding moves a vertex, in metres.
pub(super) const GROUND_ERROR: f64 = 0.014;

fn push_number(bytes: &mut Vec<u8>, number: impl VarInt) {
    let mut buffer = [0; 10];
    let length = number.encode_var(&mut buffer);
    buffer[..length].iter().for_each(|&byte| bytes.push(byte));
}

fn take_number<T: VarInt>(bytes: &mut &[u8]) -> Option<T> {
    let (number, length) = T::decode_var(bytes)?;
    bytes.split_off(..length).map(|_| number)
}

/// Writes the regions of one tile.
pub(super) struct Encoder<'a> {
    vertices: &'a [[f32; 3]],
    /// For each vertex, how many had been written once it was; 0 if it has not been.
    numbers: Vec<u32>,
    count: u32,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(vertices: &'a [[f32; 3]]) -> Self {
        Self {
            vertices,
            numbers: vec![0; vertices.len()],
            count: 0,
        }
    }

    /// Adds one region, and gives the box round it.
    pub(super) fn encode(
        &mut self,
        triangles: impl Iterator<Item = [u32; 3]>,
        bytes: &mut Vec<u8>,
    ) -> [[f32; 3]; 2] {
        let (earlier, mut last) = (self.count, IVec3::ZERO);
        let (mut min, mut max) = (Vec3::MAX, Vec3::MIN);
        triangles.flatten().for_each(|corner| {
            let number = &mut self.numbers[corner as usize];
            if *number > earlier {
                return push_number(bytes, self.count + 1 - *number);
            }
            self.count += 1;
            *number = self.count;
            push_number(bytes, 0_u32);
            let point = Vec3::from(self.vertices[corner as usize]);
            (min, max) = (min.min(point), max.max(point));
            let vertex = (point.as_dvec3() * UNITS_A_METRE).round().as_ivec3();
            for change in (vertex - std::mem::replace(&mut last, vertex)).to_array() {
                push_number(bytes, change);
            }
        });
        [min.into(), max.into()]
    }
}

/// Calls `found` with each triangle, from the tile's origin. `None` if the bytes are damaged.
pub(super) fn decode(
    mut bytes: &[u8],
    vertices: &mut Vec<IVec3>,
    mut found: impl FnMut([DVec3; 3]),
) -> Option<()> {
    vertices.clear();
    while !bytes.is_empty() {
        let mut triangle = [DVec3::ZERO; 3];
        for corner in &mut triangle {
            let back = take_number::<u32>(&mut bytes)? as usize;
            if back == 0 {
                let mut vertex = vertices.last().copied().unwrap_or_default();
                for axis in 0..3 {
                    vertex[axis] = vertex[axis].checked_add(take_number(&mut bytes)?)?;
                }
                vertices.push(vertex);
            }
            *corner = vertices[vertices.len().checked_sub(back.max(1))?].as_dvec3() / UNITS_A_METRE;
        }
        found(triangle);
    }
    Some(())
}

/// How a point stands on a surface. The least is the best, as for [`NavMesh::nearest`](crate::NavMesh::nearest).
#[derive(Clone, Copy, Debug)]
pub(super) struct Footing {
    /// Whether the surface is not straight above or below it.
    pub(super) is_beside: bool,
    pub(super) gap: f64,
    pub(super) point: DVec3,
}

impl Footing {
    pub(super) fn is_better_than(&self, other: &Self) -> bool {
        (self.is_beside, self.gap) < (other.is_beside, other.gap)
    }
}

/// Where a point may stand: on a surface within `height` straight above or below, or else on one
/// within `reach` whose nearest point is within `across` and `beside_height`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stance {
    pub(super) point: DVec3,
    pub(super) height: f64,
    pub(super) reach: f64,
    pub(super) across: f64,
    pub(super) beside_height: f64,
}

impl Stance {
    pub(super) fn on(
        &self,
        space: &Space,
        (origin, bytes): (DVec3, &[u8]),
        vertices: &mut Vec<IVec3>,
    ) -> Option<Footing> {
        let (point, mut best) = (self.point, None::<Footing>);
        decode(bytes, vertices, |corners| {
            let [a, b, c] = corners.map(|corner| origin + corner);
            let inside_box = point.max(a.min(b).min(c)).min(a.max(b).max(c));
            if inside_box.distance_squared(point) > self.reach * self.reach {
                return;
            }
            let under = under_triangle(space, [a, b, c], point, -1e-6);
            let under = under.filter(|ground| ground.distance(point) <= self.height);
            let ground = under.unwrap_or_else(|| closest_on_triangle([a, b, c], point));
            let footing = Footing {
                is_beside: under.is_none(),
                gap: ground.distance(point),
                point: ground,
            };
            let fits = footing.gap <= self.reach
                && space.distance(point, ground) <= self.across
                && (space.height(ground) - space.height(point)).abs() <= self.beside_height;
            if fits && best.is_none_or(|best| footing.is_better_than(&best)) {
                best = Some(footing);
            }
        });
        best
    }
}
