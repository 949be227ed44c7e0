//! Cuts obstacles out of a tile's polygons, with no voxels and no source geometry.
//!
//! Each obstacle is a convex outline, grown by the agent's radius. A polygon that it overlaps is
//! split along the outline's edges, so every piece stays convex, and the piece inside is dropped.

mod faces;
mod obstacles;
mod plan;
mod relief;

use glam::{DVec2, DVec3, Vec3, Vec3Swizzles};

use faces::Faces;
pub use obstacles::{ObstacleId, Obstacles};
use plan::{Line, Plan, clip};

use crate::shape::Prism;
use crate::space::Space;
use crate::tile::{Clearance, TileView};
use crate::{StoredError, Tile};

/// A shape to cut out.
#[derive(Clone, Debug)]
pub(crate) struct Obstacle {
    pub(crate) prism: Prism,
    /// A door keeps the floor in it, with this area type and these flags.
    pub(crate) door: Option<(u8, u16)>,
}

/// A corner this near to a cut, in metres, counts as on it. That keeps slivers out.
fn snap(agent: Clearance) -> f64 {
    (f64::from(agent.radius) / 30.0).clamp(0.002, 0.02)
}

/// How far the surface may lie above the ground that it stands for, in metres.
fn slack(agent: Clearance) -> f64 {
    f64::from(agent.climb) / 2.0
}

/// The tile with the obstacles cut out, in their order; `None` if none of them is in the way.
pub(crate) fn carve(tile: &Tile, obstacles: &[&Obstacle]) -> Result<Option<Tile>, StoredError> {
    let view = tile.view();
    let plan = Plan::of(&view);
    let attempt = |extra: f64| {
        let mut faces = Faces::new(view, &plan);
        for obstacle in obstacles {
            Stencil::new(&view, &plan, obstacle, extra).apply(&mut faces);
        }
        faces.is_changed.then(|| faces.into_tile()).transpose()
    };
    // Rounding can turn the tip of a sliver inside out. A cut a hair further out has other tips.
    (attempt(0.0).or_else(|_| attempt(0.003))).or_else(|_| attempt(0.007))
}

/// An obstacle, as one tile sees it.
struct Stencil {
    /// Round the outline, with the outside in front of each.
    lines: Vec<Line>,
    /// In the plan.
    bounds: [DVec2; 2],
    /// Up at the obstacle, in the tile's coordinates, and the heights along it of the floors that it blocks.
    up: DVec3,
    heights: [f64; 2],
    snap: f64,
    door: Option<(u8, u16)>,
}

impl Stencil {
    fn new(tile: &TileView<'_>, plan: &Plan, obstacle: &Obstacle, extra: f64) -> Self {
        let (space, agent, prism) = (
            Space::new(tile.gravity()),
            tile.clearance(),
            &obstacle.prism,
        );
        let origin = space.to_mesh(tile.origin());
        let local = |at: DVec3| space.to_mesh(prism.to_world(at).into()) - origin;
        let grown = prism.grown_outline(f64::from(agent.radius) + snap(agent) + extra);
        // The plan's second axis is -z, which turns the outline the other way.
        let outline: Vec<_> = (grown.iter().rev())
            .map(|at| plan.flatten(local(DVec3::new(at.x, 0.0, at.y))).xy())
            .collect();
        let foot = local(DVec3::ZERO);
        let up = space.up(foot + origin);
        let [bottom, top] = prism.heights.map(|height| height + up.dot(foot));
        Self {
            lines: Line::round(outline.iter().copied()).collect(),
            bounds: plan::bounds(outline.into_iter()),
            up,
            heights: [bottom - f64::from(agent.height), top + slack(agent)],
            snap: snap(agent),
            door: obstacle.door,
        }
    }

    fn apply(&self, faces: &mut Faces<'_>) {
        let (mut near, plan) = (Vec::with_capacity(16), faces.plan);
        let meets = |_: &Vec<u32>, min: [f32; 3], max: [f32; 3]| {
            let [low, high] = plan.bounds_of_box([min, max].map(|at| Vec3::from(at).as_dvec3()));
            (low.cmple(self.bounds[1]) & high.cmpge(self.bounds[0])).all()
        };
        (faces.tile).search(&mut near, meets, |near, polygon| {
            near.extend(faces.pieces_of(polygon))
        });
        let (mut overlap, mut spare) = (Vec::with_capacity(16), Vec::with_capacity(16));
        for face in near {
            overlap.clear();
            faces.outline(face, &mut overlap);
            for line in &self.lines {
                // A hair more than a split needs, or a face flush with the outline would go whole.
                clip(&mut overlap, line.moved(-1.005 * self.snap), &mut spare);
            }
            if overlap.len() < 3 || !self.is_in_the_way(faces, face, &overlap) {
                continue;
            }
            // The other lines would only split what is kept.
            let bounds_overlap = |line: &&Line| {
                (overlap.iter()).any(|at| line.distance(at.xy()) > -1.01 * self.snap)
            };
            let mut lines = self.lines.iter().filter(bounds_overlap);
            if lines.all(|&line| faces.split_off(face, line, self.snap)) {
                faces.cover(face, self.door);
            }
        }
    }

    /// Whether any of the surface over `overlap` is at a height that the obstacle blocks.
    fn is_in_the_way(&self, faces: &Faces<'_>, face: u32, overlap: &[DVec3]) -> bool {
        let [bottom, top] = self.heights;
        let range = |points: &mut dyn Iterator<Item = DVec3>| {
            let heights = points.map(|at| self.up.dot(faces.plan.lift(at)));
            heights.fold([f64::MAX, f64::MIN], |[low, high], at| {
                [low.min(at), high.max(at)]
            })
        };
        let [low, high] = range(&mut faces.surface(face).flatten());
        if high <= bottom || low > top || (low > bottom && high <= top) {
            return high > bottom && low <= top;
        }
        let sides: Vec<_> = Line::round(overlap.iter().map(|at| at.xy())).collect();
        let (mut part, mut spare) = (Vec::new(), Vec::new());
        faces.surface(face).any(|corners| {
            part.clear();
            part.extend(corners);
            (sides.iter()).for_each(|&side| clip(&mut part, side, &mut spare));
            let [low, high] = range(&mut part.iter().copied());
            high > bottom && low <= top
        })
    }
}
