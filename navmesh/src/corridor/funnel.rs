//! Pulls a string through a corridor's portals, one corner at a time.

use glam::DVec3;

use super::Corridor;
use crate::NavMesh;

/// A portal this near, in metres, has been reached, and no longer narrows the view.
const REACHED: f64 = 0.005;

/// A point to steer for.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Corner {
    /// In world space.
    pub point: [f64; 3],
    /// The user id of the link that starts here.
    pub link: Option<u32>,
    /// Whether the corridor ends here.
    pub is_end: bool,
}

impl Corridor {
    /// The turns of the shortest way through the corridor, up to its end or its next link. Each is
    /// worked out when it is asked for. A corridor that needs repair stops where it is broken.
    pub fn corners(&self, mesh: &NavMesh) -> impl Iterator<Item = Corner> {
        let mut apex = Some((
            mesh.space.to_mesh(self.position.point),
            self.steps.len() - 1,
        ));
        std::iter::from_fn(move || {
            let (point, step) = apex.take()?;
            let (point, step, is_last) = self.next_corner(mesh, point, step);
            apex = (!is_last).then_some((point, step));
            Some(Corner {
                point: mesh.space.to_world(point),
                link: self.steps[step].link.filter(|_| is_last).map(|link| link.1),
                is_end: is_last && step == 0,
            })
        })
    }

    /// The portal out of a step: its right end and its left.
    fn gate(&self, mesh: &NavMesh, index: usize) -> Option<[DVec3; 2]> {
        let (step, next) = (
            &self.steps[index],
            self.steps[index.checked_sub(1)?].polygon,
        );
        let (key, next) = (mesh.key(step.polygon).ok()?, mesh.key(next).ok()?);
        let exits = mesh
            .exits(key)
            .iter()
            .filter(|exit| exit.to == next && step.link.is_none());
        let gap = |gate: &[DVec3; 2]| mesh.space.nearest_on(*gate, step.exit).distance(step.exit);
        (exits.map(|exit| mesh.slot(key.slot).gate(exit))).min_by(|a, b| gap(a).total_cmp(&gap(b)))
    }

    /// The corner, the step to go on from, and whether it is the last.
    fn next_corner(&self, mesh: &NavMesh, apex: DVec3, mut step: usize) -> (DVec3, usize, bool) {
        let space = &mesh.space;
        // The right and the left side of the funnel, each with the step after it.
        let mut sides: Option<[(DVec3, usize); 2]> = None;
        loop {
            let gate = self.gate(mesh, step);
            let ends = gate.unwrap_or([self.steps[step].exit; 2]);
            let next = step.saturating_sub(1);
            if let Some(sides) = &mut sides {
                // How far inside each side of the funnel a point lies.
                let inward = [
                    space.left_of(apex, sides[0].0),
                    -space.left_of(apex, sides[1].0),
                ];
                let depth = |side: usize, point: DVec3| inward[side].dot(point - apex);
                let blocked = [0, 1].map(|side| depth(side, ends[1 - side]) < -1e-9);
                let gap = |side: &usize| apex.distance_squared(sides[*side].0);
                let turn = (0..2)
                    .filter(|&side| blocked[side])
                    .min_by(|a, b| gap(a).total_cmp(&gap(b)));
                if let Some(side) = turn {
                    return (sides[side].0, sides[side].1, false);
                }
                for side in (0..2).filter(|&side| depth(side, ends[side]) >= 0.0) {
                    sides[side] = (ends[side], next);
                }
            } else if gate.is_some() {
                let nearest = space.nearest_on(ends, apex);
                let inward = space.left_of(ends[0], ends[1]).normalize_or_zero();
                if inward.dot(apex - ends[0]) > 1e-4 {
                    sides = (space.distance(apex, nearest) > REACHED)
                        .then(|| ends.map(|end| (end, next)));
                } else if space.distance(apex, nearest) > REACHED {
                    // In line with the portal, so the way in is by its near end.
                    return (nearest, next, false);
                }
            }
            if gate.is_none() {
                return (ends[0], step, true);
            }
            step = next;
        }
    }
}
