//! The turns of the shortest way through a corridor.

use glam::DVec3;

use super::{Corridor, Exit};
use crate::NavMesh;
use crate::query::funnel::{Opening, next_corner};
use crate::space::between;

/// Where the cost changes, an agent crosses within this many metres of where its path did. A plain
/// string would cut across dear ground, and a single point would jam a crowd.
const BEND_LEEWAY: f64 = 1.0;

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
            let (point, first) = apex.take()?;
            let (point, passed) =
                next_corner(&mesh.space, point, |by| self.opening(mesh, first - by));
            let step = first - passed;
            let is_last = matches!(self.opening(mesh, step), Opening::End(_));
            apex = (!is_last).then(|| (point, step - 1));
            Some(Corner {
                point: mesh.space.to_world(point),
                link: self.steps[step].link(),
                is_end: step == 0,
            })
        })
    }

    /// The way out of a step.
    #[inline]
    fn opening(&self, mesh: &NavMesh, index: usize) -> Opening {
        let step = &self.steps[index];
        let Some(gate) = self.gate(mesh, index) else {
            return Opening::End(step.point);
        };
        if step.exit != Exit::Bend {
            return Opening::Gate(gate);
        }
        let (along, leeway) = (
            mesh.space.along(gate, step.point),
            BEND_LEEWAY / gate[0].distance(gate[1]),
        );
        Opening::Gate([along - leeway, along + leeway].map(|it| between(gate, it.clamp(0.0, 1.0))))
    }

    #[inline]
    fn gate(&self, mesh: &NavMesh, index: usize) -> Option<[DVec3; 2]> {
        let (step, next) = (&self.steps[index], &self.steps[index.checked_sub(1)?]);
        let (key, next) = (mesh.key(step.polygon).ok()?, mesh.key(next.polygon).ok()?);
        let exits =
            (mesh.exits(key).iter()).filter(|exit| exit.to == next && step.link().is_none());
        let gap = |gate: &[DVec3; 2]| {
            mesh.space
                .nearest_on(*gate, step.point)
                .distance(step.point)
        };
        (exits.map(|exit| mesh.slot(key.slot).gate(exit))).min_by(|a, b| gap(a).total_cmp(&gap(b)))
    }
}
