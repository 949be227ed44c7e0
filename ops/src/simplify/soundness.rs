//! What a move does to the facing, the area and the topology of the surface.

use glam::Vec3A;

use super::ring::{Ring, Sector};
use super::surface::Surface;

/// The cosine of the most that one collapse may turn a triangle.
const LEAST_COSINE: f32 = 0.2;
/// The same between a triangle and itself in the input, since small turns add up.
const LEAST_INPUT_COSINE: f32 = 0.35;
/// The same between terrain and its up axis.
const LEAST_UP_COSINE: f32 = 0.01;
/// A triangle no higher than this, in the surface's scale, is a line but for rounding.
const LEAST_HEIGHT: f32 = 3e-7;

/// What a move does to the triangles round a vertex. Areas are doubled, as quadrics' weights are.
#[derive(Default)]
pub(super) struct Reshaping {
    /// How much smaller they get in all.
    pub(super) lost: f32,
    /// The area of those that end up far from how they faced in the input.
    pub(super) turned: f32,
    /// Whether one turns over, or becomes a line.
    pub(super) flips: bool,
    /// Whether terrain stops facing up.
    pub(super) overhangs: bool,
}

/// What a collapse does to the topology, if anything.
pub(super) struct Pinch {
    /// Twice the area of the triangles that end up back to back, and so go.
    pub(super) lost: f32,
}

impl Surface<'_> {
    /// `place` gives each vertex's position. The sectors that have `onto` are removed.
    #[inline]
    pub(super) fn reshape(
        &self,
        ring: &Ring,
        step: Vec3A,
        onto: u32,
        place: impl Fn(u32) -> Vec3A,
        mut note_loss: impl FnMut(&Sector, f32),
    ) -> Reshaping {
        let (centre, mut result) = (place(ring.vertex), Reshaping::default());
        for sector in &ring.sectors {
            let (a, b) = (place(sector.next) - centre, place(sector.previous) - centre);
            let (c, d) = (a - step, b - step);
            let (old, new) = (a.cross(b), c.cross(d));
            let (old_area, new_area) = (old.length(), new.length());
            result.lost += old_area - new_area;
            note_loss(sector, old_area - new_area);
            let least_area = LEAST_HEIGHT * (c.abs() + d.abs()).element_sum();
            let (stays, had_area) = (!sector.has(onto), old_area > least_area);
            let turns_over = new.dot(old) < LEAST_COSINE * old_area * new_area;
            result.flips |= stays & had_area & (turns_over | (new_area <= least_area));
            // One that faced badly already may still get better.
            let worsens = |toward: Vec3A, cosine: f32| {
                let along = new.dot(toward);
                (along < cosine * new_area) & (along * old_area <= old.dot(toward) * new_area)
            };
            let input = self.triangles[sector.corner.triangle()].input_normal();
            if worsens(input, LEAST_INPUT_COSINE) && input != Vec3A::ZERO {
                result.turned += new_area;
            }
            for &up in &self.ups {
                let stands = worsens(up, LEAST_UP_COSINE) | had_area & (new.dot(up) <= least_area);
                result.overhangs |= stays & stands;
            }
        }
        result
    }

    /// `None` if the collapse of one ring's vertex into the other's meets the link condition.
    #[inline]
    pub(super) fn pinch(&mut self, ring: &Ring, other: &Ring) -> Option<Pinch> {
        let (vertex, onto) = (ring.vertex, other.vertex);
        self.stamp = self.stamp.wrapping_add(1);
        let (mut tips, mut shared) = ([vertex; 2], 0);
        for sector in &ring.sectors {
            self.vertices[sector.next as usize].mark = self.stamp;
            self.vertices[sector.previous as usize].mark = self.stamp;
            tips[0] = if sector.next == onto {
                sector.previous
            } else {
                tips[0]
            };
            tips[1] = if sector.previous == onto {
                sector.next
            } else {
                tips[1]
            };
            shared += usize::from(sector.has(onto));
        }
        let on_border = |at: u32| self.vertices[at as usize].on_border;
        let joins_borders = shared > 1 && on_border(vertex) && on_border(onto);
        let vanishes = ring.sectors.len() + other.sectors.len() == 2 * shared;
        let (mut pinches, mut lost) = (joins_borders | vanishes | (shared > 2), 0.0);
        for sector in &other.sectors {
            let ends = [sector.next, sector.previous];
            let near = ends.map(|it| self.vertices[it as usize].mark == self.stamp);
            let is_tip = ends.map(|it| (it == tips[0]) | (it == tips[1]));
            pinches |= near[0] & !is_tip[0] | near[1] & !is_tip[1];
            if near[0] & near[1] && ring.sectors.iter().any(|own| own.backs(sector)) {
                let [a, b] = ends.map(|it| self.position(it));
                lost += 2.0 * (a - self.position(onto)).cross(b - a).length();
                pinches = true;
            }
        }
        pinches.then_some(Pinch { lost })
    }
}

impl Sector {
    /// Whether the two are back to back once they are at one vertex.
    pub(super) fn backs(&self, other: &Self) -> bool {
        self.next == other.previous && self.previous == other.next
    }
}
