//! Moving the vertices that are left to where they best fit the input.

use glam::DVec3;

use super::ring::Ring;
use super::surface::{Freedom, GONE, Surface};
use crate::VertexId;

impl Surface<'_> {
    /// Moves each free vertex along its normal to the least of its quadric. Returns the moves, by
    /// the ids that the vertices will have once the gaps are closed.
    pub(super) fn fit(&mut self) -> Vec<(VertexId, [f64; 3])> {
        let (mut moves, mut ring) = (Vec::new(), Ring::default());
        let kept: Vec<_> = (0..self.vertices.len())
            .filter(|&at| self.vertices[at].first != GONE)
            .collect();
        for (number, at) in kept.into_iter().enumerate() {
            self.gather(at as u32, &mut ring);
            if ring.lines > 0
                || ring.spokes.is_empty()
                || self.vertices[at].freedom != Freedom::Free
            {
                continue;
            }
            let areas = (0..ring.triangles)
                .map(|at| ring.spokes[at].step.cross(ring.spokes[ring.after(at)].step));
            let (normal, quadric) = (areas.sum::<DVec3>().normalize_or_zero(), self.quadrics[at]);
            let stiffness =
                quadric.turn(normal.as_vec3()).dot(normal.as_vec3()) + 0.05 * quadric.weight;
            let step = normal * f64::from(-quadric.linear.dot(normal.as_vec3()) / stiffness);
            let matters = step.length_squared() > 1e-10 * ring.spokes[0].step.length_squared();
            if matters && step.is_finite() && self.keeps_facing(&ring, step, at as u32, [None; 2]) {
                self.vertices[at].position += step / self.scale;
                moves.push((VertexId::new(number), self.vertices[at].position.into()));
            }
        }
        moves
    }
}
