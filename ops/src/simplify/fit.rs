//! Moving the vertices that are left to where they best fit the input.

use glam::Vec3A;

use super::ring::Ring;
use super::surface::{GONE, Surface};

/// Holds a vertex in the directions that its quadric hardly cares about.
const SPRING: f32 = 0.03;

impl Surface<'_> {
    /// Where each vertex is shown. Those on borders stay.
    pub(super) fn fitted_positions(&self) -> Vec<Vec3A> {
        let mut positions: Vec<_> = self.vertices.iter().map(|it| it.position).collect();
        if self.settings.keep_positions {
            return positions;
        }
        let (mut ring, mut wedges) = (Ring::default(), Vec::new());
        for (vertex, at) in self.vertices.iter().zip(0..) {
            if vertex.count == 0 || vertex.on_border || vertex.is_locked {
                continue;
            }
            let mut quadric = self.quadrics[at as usize];
            if !quadric.can_fall() {
                continue;
            }
            self.gather(at, &mut ring);
            self.pair_wedges(&ring, GONE, &mut wedges);
            if ring.sectors.is_empty() || self.is_on_mirror(&wedges) {
                continue;
            }
            for own in wedges.iter().filter_map(|it| self.wedges.quadric(it[0])) {
                quadric.add(&own.with_weight(0.0));
            }
            let step = quadric.least(SPRING);
            let edge = self
                .position(ring.sectors[0].next)
                .distance_squared(vertex.position);
            if step.is_finite() && step.length_squared() > 1e-10 * edge {
                let shape = self.reshape(&ring, step, GONE, |it| positions[it as usize], |_, _| ());
                if !shape.flips && !shape.overhangs && shape.turned == 0.0 {
                    positions[at as usize] += step;
                }
            }
        }
        self.grow_cards(&mut positions);
        positions
    }

    /// Whether two wedges share their UVs, as along the middle of a symmetric model.
    fn is_on_mirror(&self, wedges: &[[u32; 2]]) -> bool {
        self.mesh.uvs(0).is_some_and(|layer| {
            let uv = |wedge: &[u32; 2]| self.mesh.get(layer, self.wedges.source(wedge[0]));
            wedges[1..].iter().any(|it| uv(it) == uv(&wedges[0]))
        })
    }
}
