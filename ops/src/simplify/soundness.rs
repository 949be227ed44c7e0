//! Whether a move keeps the surface's facing, topology and UV winding.

use glam::{DVec3, Vec3};

use super::attributes::uv_area;
use super::ring::Ring;
use super::surface::{Freedom, Surface};
use crate::corners::{next, previous};

/// The cosine of the most that one collapse may turn a triangle.
const LEAST_COSINE: f64 = 0.2;
/// The same between a triangle and the input at its corners, and between terrain and its up axis.
const LEAST_INPUT_COSINE: f64 = 0.4;
const LEAST_UP_COSINE: f64 = 0.01;

/// Which way a triangle faces.
struct Facing {
    normal: DVec3,
    square: f64,
    is_flat: bool,
}

impl Facing {
    #[inline]
    fn of(a: DVec3, b: DVec3) -> Self {
        let normal = a.cross(b);
        let square = normal.length_squared();
        Self {
            normal,
            square,
            is_flat: square <= 1e-12 * a.length_squared() * b.length_squared(),
        }
    }

    #[inline]
    fn is_within(&self, toward: DVec3, cosine: f64) -> bool {
        let along = self.normal.dot(toward);
        along * along.abs() >= cosine * cosine * self.square * toward.length_squared()
    }

    /// Grows with the cosine.
    fn lean(&self, toward: DVec3) -> f64 {
        self.normal.dot(toward) / self.square.sqrt()
    }
}

impl Surface<'_> {
    /// Whether the triangles other than `lost` stay sound if their shared vertex takes this step,
    /// and becomes `vertex`.
    #[inline]
    pub(super) fn keeps_facing(
        &self,
        ring: &Ring,
        step: DVec3,
        vertex: u32,
        lost: [Option<usize>; 2],
    ) -> bool {
        let own = self.vertices[vertex as usize].normal();
        (0..ring.triangles)
            .filter(|&at| Some(at) != lost[0] && Some(at) != lost[1])
            .all(|at| {
                let (a, b) = (&ring.spokes[at], &ring.spokes[ring.after(at)]);
                let (old, new) = (
                    Facing::of(a.step, b.step),
                    Facing::of(a.step - step, b.step - step),
                );
                if new.is_flat {
                    return old.is_flat;
                }
                // Small turns add up, so the input's normals at the corners are a check of their own.
                let input: Vec3 = own
                    + self.vertices[a.vertex as usize].normal()
                    + self.vertices[b.vertex as usize].normal();
                let holds = |toward: DVec3, cosine: f64| {
                    new.is_within(toward, cosine)
                        || !old.is_flat && new.lean(toward) >= old.lean(toward)
                };
                (old.is_flat || new.is_within(old.normal, LEAST_COSINE))
                    && holds(input.as_dvec3(), LEAST_INPUT_COSINE)
                    && self.ups.iter().all(|&up| holds(up, LEAST_UP_COSINE))
            })
    }

    /// The link condition, for the surface and for the lines on it.
    #[inline]
    pub(super) fn keeps_topology(&self, ring: &Ring, to: usize) -> bool {
        let onto = ring.spokes[to].vertex;
        if self.vertices[onto as usize].freedom == Freedom::BowTie {
            return false;
        }
        let flanks = ring.flanks(to);
        for flank in flanks.into_iter().flatten().filter(|_| ring.lines > 0) {
            let side = ring.spokes[flank].side;
            if [side, next(side), previous(side)]
                .iter()
                .all(|&at| self.sides[at as usize].is_line())
            {
                return false;
            }
        }
        let in_ring = |side: u32| {
            let vertex = self.sides[side as usize].vertex;
            ring.spokes
                .iter()
                .map(|spoke| usize::from(spoke.vertex == vertex))
                .sum::<usize>()
        };
        let (mut shared, mut valence, mut last) = (0, 0, 0);
        for side in self.fan(onto) {
            (shared, valence, last) = (shared + in_ring(next(side)), valence + 1, previous(side));
        }
        let is_open = self.sides[last as usize].is_border();
        if is_open {
            shared += in_ring(last);
        }
        let is_tetrahedron = !is_open && valence == 3 && ring.spokes.len() == 3;
        shared == flanks.iter().flatten().count() && !is_tetrahedron
    }

    pub(super) fn keeps_uv_winding(&self, ring: &Ring, to: usize) -> bool {
        let wedges = &self.wedges;
        wedges.uvs.iter().all(|uvs| {
            let uv = |wedge: u32| uvs[wedges.sources[wedge as usize].index()];
            self.wedge_moves(ring, to).all(|[from, onto]| {
                (0..ring.triangles)
                    .filter(|&at| !ring.flanks(to).contains(&Some(at)))
                    .all(|at| {
                        let side = ring.spokes[at].side;
                        let [own, a, b] = [side, next(side), previous(side)]
                            .map(|at| wedges.of_side[at as usize]);
                        let area = |tip| uv_area([uv(tip), uv(a), uv(b)]);
                        own != from || area(from) == 0.0 || area(onto) / area(from) > 1e-4
                    })
            })
        })
    }
}
