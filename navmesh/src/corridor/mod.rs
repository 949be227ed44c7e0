//! A path that an agent follows while both it and the navmesh move.

mod funnel;

use glam::DVec3;

pub use funnel::Corner;

use crate::{Location, NavError, NavMesh, Outcome, Path, PathOptions, PolygonRef, Scratch};

/// How far from the navmesh a target may be and still count as on it, in metres.
const TARGET_REACH: f64 = 2.0;
/// How far an agent is moved when the ground under it is rebuilt without a place for it.
const RESCUE_REACH: f64 = 20.0;
/// How many polygons ahead [`Corridor::tighten`] looks.
const LOOK_AHEAD: usize = 12;

#[derive(Clone, Copy, Debug)]
struct Step {
    polygon: PolygonRef,
    /// Where the path left it, in mesh space.
    exit: DVec3,
    /// If it leaves by a link: where that ends, and its user id.
    link: Option<(DVec3, u32)>,
}

/// The polygons between an agent and its target.
///
/// Each frame: [`repair`](Self::repair), steer for the first of [`corners`](Self::corners), and
/// [`move_to`](Self::move_to) wherever steering and physics have led.
#[derive(Clone, Debug)]
pub struct Corridor {
    options: PathOptions,
    position: Location,
    target: Option<[f64; 3]>,
    outcome: Outcome,
    /// From the end back to the agent, whose polygon is last. Never empty.
    steps: Vec<Step>,
    has_strayed: bool,
    /// The state of the mesh that the steps were last checked against.
    revision: u64,
}

impl Corridor {
    /// A corridor that goes nowhere yet. `options` serve for all its searches.
    ///
    /// # Errors
    /// If `position` is stale.
    pub fn new(mesh: &NavMesh, position: Location, options: PathOptions) -> Result<Self, NavError> {
        mesh.resolve(position)?;
        let mut corridor = Self {
            options,
            position,
            target: None,
            outcome: Outcome::Unreachable,
            steps: Vec::new(),
            has_strayed: false,
            revision: mesh.revision,
        };
        corridor.stand(mesh);
        Ok(corridor)
    }

    /// Where the agent is.
    pub fn position(&self) -> Location {
        self.position
    }

    /// Whether the corridor leads to the target, to a point near it, or nowhere.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The polygons still to cross, the agent's own first.
    pub fn polygons(&self) -> impl ExactSizeIterator<Item = PolygonRef> {
        self.steps.iter().rev().map(|step| step.polygon)
    }

    /// Whether a move has left the planned polygons, so that [`Self::tighten`] may help.
    pub fn has_strayed(&self) -> bool {
        self.has_strayed
    }

    /// Plans the way to `target`, or with `None` stops. A target over 2 m from the navmesh cannot
    /// be reached. It is remembered, and tried again when tiles change.
    ///
    /// # Errors
    /// If the point is not finite, or the agent's polygon is stale.
    pub fn set_target(
        &mut self,
        mesh: &NavMesh,
        target: Option<[f64; 3]>,
        scratch: &mut Scratch,
    ) -> Result<Outcome, NavError> {
        target.map_or(Ok(()), |target| {
            NavError::unless_point(target, "the target")
        })?;
        self.target = target;
        self.plan(mesh, scratch)?;
        Ok(self.outcome)
    }

    /// Plans again if the navmesh has changed under the corridor, or if it falls short of its
    /// target and anything has changed. Tells whether it did. With no change, it costs nothing.
    ///
    /// If the agent's own polygon is gone, it moves to the nearest one within 20 m. If there is
    /// none, that is [`NavError::Stale`], and a later call tries again.
    ///
    /// # Errors
    /// If no new plan can be made, as when the agent has no polygon near it.
    pub fn repair(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<bool, NavError> {
        let must_plan = self.needs_repair(mesh);
        if must_plan {
            self.plan(mesh, scratch)?;
        }
        self.revision = mesh.revision;
        Ok(must_plan)
    }

    pub(crate) fn needs_repair(&self, mesh: &NavMesh) -> bool {
        let falls_short = self.target.is_some() && self.outcome != Outcome::Complete;
        self.revision != mesh.revision && (falls_short || !self.is_intact(mesh))
    }

    fn is_intact(&self, mesh: &NavMesh) -> bool {
        let leads_on = |pair: &[Step]| {
            let (next, key) = (pair[0].polygon.key, pair[1].polygon.key);
            let tile = mesh.slot(key.slot);
            let is_joined = match pair[1].link {
                None => mesh.exits(key).iter().any(|exit| exit.to == next),
                Some((_, user_id)) => (tile.hops[tile.hops_from(key.polygon)].iter())
                    .any(|hop| hop.to == next && hop.link.user_id == user_id),
            };
            is_joined && self.options.filter.allows(mesh.entry(next))
        };
        self.steps.iter().all(|step| mesh.key(step.polygon).is_ok())
            && self.steps.windows(2).all(leads_on)
    }

    fn stand(&mut self, mesh: &NavMesh) {
        self.steps.clear();
        self.steps.push(Step {
            polygon: self.position.polygon,
            exit: mesh.space.to_mesh(self.position.point),
            link: None,
        });
        (self.outcome, self.has_strayed) = (Outcome::Unreachable, false);
    }

    fn plan(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<(), NavError> {
        if mesh.key(self.position.polygon).is_err() {
            let found = mesh.nearest(self.position.point, RESCUE_REACH, &self.options.filter);
            self.position = found.ok_or(NavError::Stale)?;
        }
        self.revision = mesh.revision;
        self.stand(mesh);
        let find = |reach| mesh.nearest(self.target?, reach, &self.options.filter);
        let on_target = find(TARGET_REACH);
        let beside = || self.options.partial.then(|| find(f64::INFINITY))?;
        if let Some(end) = on_target.or_else(beside) {
            let path = mesh.find_path(self.position, end, &self.options, scratch)?;
            if path.outcome() != Outcome::Unreachable {
                self.outcome = on_target.map_or(Outcome::Partial, |_| path.outcome());
                self.steps.clear();
                self.prepend(path);
            }
        }
        Ok(())
    }

    fn prepend(&mut self, path: &Path) {
        let mut links = path.links().iter().rev().peekable();
        for (index, &polygon) in path.polygons().iter().enumerate().rev() {
            let link = links.next_if(|link| link.polygon == index);
            self.steps.push(Step {
                polygon,
                exit: path.legs[index][1],
                link: link.map(|link| (path.legs[index + 1][0], link.user_id)),
            });
        }
    }

    /// Searches afresh over the next dozen polygons. Pushing about leaves detours in a corridor,
    /// and this takes them out.
    ///
    /// # Errors
    /// If a polygon is stale: [repair](Self::repair) it first.
    pub fn tighten(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<(), NavError> {
        let rejoin = self.steps.len().saturating_sub(LOOK_AHEAD);
        let step = self.steps[rejoin];
        let end = mesh.location((mesh.key(step.polygon)?, step.exit));
        let path = mesh.find_path(self.position, end, &self.options, scratch)?;
        if path.is_complete() {
            self.steps.truncate(rejoin);
            self.prepend(path);
            self.steps[rejoin] = step;
        }
        self.has_strayed = false;
        Ok(())
    }

    /// Moves the agent as near to `point` as walls allow, and fits the corridor to where it is.
    ///
    /// # Errors
    /// If the point is not finite, or the agent's polygon is stale.
    pub fn move_to(
        &mut self,
        mesh: &NavMesh,
        point: [f64; 3],
        scratch: &mut Scratch,
    ) -> Result<Location, NavError> {
        let walk = mesh.move_along_surface(self.position, point, &self.options.filter, scratch)?;
        // The furthest step of the corridor that the move touched, this side of any link.
        let mut shared = (self.steps.len() - 1, 0);
        for (index, step) in self
            .steps
            .iter()
            .enumerate()
            .rev()
            .take(walk.polygons.len() + LOOK_AHEAD)
        {
            if let Some(place) = walk
                .polygons
                .iter()
                .position(|&polygon| polygon == step.polygon)
            {
                shared = (index, place);
            }
            if step.link.is_some() {
                break;
            }
        }
        self.steps.truncate(shared.0 + 1);
        let exit = mesh.space.to_mesh(walk.end.point);
        for &polygon in &walk.polygons[shared.1 + 1..] {
            self.steps.push(Step {
                polygon,
                exit,
                link: None,
            });
            self.has_strayed = true;
        }
        self.position = walk.end;
        if let Some(index) = self.later_step_under(mesh, exit) {
            self.steps.truncate(index + 1);
            self.position.polygon = self.steps[index].polygon;
        }
        Ok(self.position)
    }

    /// A point on a portal is in two polygons, and the other may be further along the corridor.
    fn later_step_under(&self, mesh: &NavMesh, point: DVec3) -> Option<usize> {
        let key = self.position.polygon.key;
        let (tile, space) = (mesh.slot(key.slot), &mesh.space);
        let touching = mesh.exits(key).iter().filter(|exit| {
            space.distance(point, space.nearest_on(tile.gate(exit), point)) <= tile.tolerance
        });
        let here = self.steps.len() - 1;
        let ahead = (here.saturating_sub(LOOK_AHEAD)..here).rev();
        let ahead = ahead.take_while(|index| self.steps[index + 1].link.is_none());
        let place = |key| {
            ahead
                .clone()
                .find(|&index| mesh.key(self.steps[index].polygon) == Ok(key))
        };
        touching.filter_map(|exit| place(exit.to)).min()
    }

    /// Puts the agent at the far end of the next link, and gives that place. Call it on reaching a
    /// [`Corner`] that has a link.
    pub fn take_link(&mut self, mesh: &NavMesh) -> Option<Location> {
        let index = self.steps.iter().rposition(|step| step.link.is_some())?;
        self.position = Location {
            polygon: self.steps[index - 1].polygon,
            point: mesh.space.to_world(self.steps[index].link?.0),
        };
        self.steps.truncate(index);
        Some(self.position)
    }
}
