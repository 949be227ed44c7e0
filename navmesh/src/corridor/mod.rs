//! A path that an agent follows while both it and the navmesh move.

mod corners;
mod legs;
mod moving;

use glam::DVec3;

pub use corners::Corner;
use legs::Waypoint;

use crate::mesh::Hop;
use crate::{Location, NavError, NavMesh, Outcome, Path, PathOptions, PolygonRef, Scratch, TileId};

/// How far from the navmesh a target may be and still count as on it, in metres.
pub(crate) const TARGET_REACH: f64 = 2.0;
/// How far an agent is moved when the ground under it is rebuilt without a place for it.
const RESCUE_REACH: f64 = 20.0;
/// How many polygons ahead [`Corridor::tighten`] looks.
const LOOK_AHEAD: usize = 12;

/// How a path leaves a polygon.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Portal,
    /// Through a portal where the cost changes.
    Bend,
    /// By the link with this user id.
    Link(u32),
}

#[derive(Clone, Copy, Debug)]
struct Step {
    polygon: PolygonRef,
    /// Where the path left it, in mesh space.
    point: DVec3,
    exit: Exit,
}

impl Step {
    fn link(&self) -> Option<u32> {
        match self.exit {
            Exit::Link(user_id) => Some(user_id),
            _ => None,
        }
    }
}

/// Where a corridor's next search should go.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Aim {
    /// `None` if there is nowhere to go.
    pub(crate) end: Option<Location>,
    /// Whether that is not the target itself.
    pub(crate) falls_short: bool,
    leg_end: usize,
}

/// The polygons between an agent and its target.
///
/// Each frame: [`repair`](Self::repair), steer for the first of [`corners`](Self::corners), and
/// [`move_to`](Self::move_to) wherever steering and physics have led.
#[derive(Clone, Debug)]
pub struct Corridor {
    options: Box<PathOptions>,
    position: Location,
    /// The tile that it is on, which is still known when that has gone.
    pub(crate) tile: TileId,
    /// The triangle that it was on after its last move, in mesh space.
    triangle: Option<[DVec3; 3]>,
    pub(crate) target: Option<[f64; 3]>,
    outcome: Outcome,
    /// From the end back to the agent, whose polygon is last. Never empty.
    steps: Vec<Step>,
    /// The tiles that the steps are in, or were.
    slots: Vec<u32>,
    has_strayed: bool,
    /// A coarse route, from its end back to the last point that was passed. It may be empty.
    route: Vec<Waypoint>,
    /// The point of the route that the steps lead to.
    leg_end: usize,
    has_lost_route: bool,
    /// The state of the mesh that the steps were last checked against.
    pub(crate) revision: u64,
}

impl Corridor {
    /// A corridor that goes nowhere yet. `options` serve for all its searches.
    ///
    /// # Errors
    /// If `position` is stale.
    pub fn new(mesh: &NavMesh, position: Location, options: PathOptions) -> Result<Self, NavError> {
        let (key, _) = mesh.resolve(position)?;
        let mut corridor = Self {
            options: Box::new(options),
            position,
            tile: mesh.slot(key.slot).id,
            triangle: None,
            target: None,
            outcome: Outcome::Unreachable,
            steps: Vec::new(),
            slots: Vec::new(),
            has_strayed: false,
            route: Vec::new(),
            leg_end: 0,
            has_lost_route: false,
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
        self.aim_at(target);
        self.plan(mesh, scratch)?;
        Ok(self.outcome)
    }

    /// Plans again if the navmesh has changed under the corridor, or if it falls short of its
    /// target and anything has changed. On a [route](Self::set_route), it also plans the next leg
    /// when that is near and has tiles. Tells whether it planned. Otherwise it costs next to nothing.
    ///
    /// If the agent's own polygon is gone, it moves to the nearest one within 20 m. If there is
    /// none, that is [`NavError::Stale`], and a later call tries again.
    ///
    /// # Errors
    /// If no new plan can be made, as when the agent has no polygon near it.
    pub fn repair(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<bool, NavError> {
        let has_changed = self.revision != mesh.revision;
        let must_plan =
            (has_changed && (self.falls_short() || !self.is_intact(mesh))) || self.can_extend(mesh);
        if must_plan {
            self.plan(mesh, scratch)?;
        }
        self.revision = mesh.revision;
        Ok(must_plan)
    }

    pub(crate) fn options(&self) -> &PathOptions {
        &self.options
    }

    /// Whether it has found no way to its target, and might after a change.
    pub(crate) fn falls_short(&self) -> bool {
        self.target.is_some() && self.outcome != Outcome::Complete && !self.is_on_leg()
    }

    /// Whether the steps still lead on from each other. Only those in changed tiles are looked at.
    pub(crate) fn is_intact(&self, mesh: &NavMesh) -> bool {
        let is_as_it_was = |slot: u32| {
            let tile = mesh.slots.get(slot as usize);
            tile.is_some_and(|tile| tile.changed <= self.revision)
        };
        let leads_on = |index: usize| {
            let (next, step) = (self.steps[index - 1].polygon, &self.steps[index]);
            let is_joined = || match step.exit {
                Exit::Link(_) => self.hop_from(mesh, index).is_some(),
                _ => (mesh.exits(step.polygon.key).iter()).any(|exit| exit.to == next.key),
            };
            (is_as_it_was(next.key.slot) && is_as_it_was(step.polygon.key.slot))
                || (mesh.key(next).and(mesh.key(step.polygon)).is_ok()
                    && self.options.filter.allows(mesh.entry(next.key))
                    && is_joined())
        };
        mesh.key(self.position.polygon).is_ok()
            && (self.slots.iter().copied().all(is_as_it_was) || (1..self.steps.len()).all(leads_on))
    }

    /// The link that a step leaves by, if it is still there.
    fn hop_from<'a>(&self, mesh: &'a NavMesh, index: usize) -> Option<&'a Hop> {
        let step = &self.steps[index];
        let (key, next) = (
            mesh.key(step.polygon).ok()?,
            mesh.key(self.steps[index - 1].polygon).ok()?,
        );
        let (tile, gap) = (mesh.slot(key.slot), |hop: &Hop| {
            hop.ends[0].distance(step.point)
        });
        let hops = tile.hops[tile.hops_from(key.polygon)].iter();
        (hops.filter(|hop| hop.to == next && Some(hop.link.user_id) == step.link()))
            .min_by(|a, b| gap(a).total_cmp(&gap(b)))
    }

    fn put(&mut self, mesh: &NavMesh, position: Location) {
        (self.position, self.triangle) = (position, None);
        self.tile = mesh.slot(position.polygon.key.slot).id;
    }

    fn push(&mut self, step: Step) {
        let slot = step.polygon.key.slot;
        if !self.slots.iter().rev().take(4).any(|&it| it == slot) {
            self.slots.push(slot);
        }
        self.steps.push(step);
    }

    fn clear_steps(&mut self, mesh: &NavMesh) {
        self.steps.clear();
        self.slots.clear();
        (self.has_strayed, self.revision) = (false, mesh.revision);
    }

    pub(crate) fn stand(&mut self, mesh: &NavMesh) {
        self.clear_steps(mesh);
        self.push(Step {
            polygon: self.position.polygon,
            point: mesh.space.to_mesh(self.position.point),
            exit: Exit::Portal,
        });
        self.outcome = Outcome::Unreachable;
    }

    /// Takes a new target, with no route, and plans nothing yet.
    pub(crate) fn aim_at(&mut self, target: Option<[f64; 3]>) {
        self.route.clear();
        (self.target, self.leg_end, self.has_lost_route) = (target, 0, false);
    }

    /// Moves the agent to the nearest polygon, and forgets its steps.
    pub(crate) fn rescue(&mut self, mesh: &NavMesh) -> Result<(), NavError> {
        let found = mesh.nearest(self.position.point, RESCUE_REACH, &self.options.filter);
        self.put(mesh, found.ok_or(NavError::Stale)?);
        self.stand(mesh);
        Ok(())
    }

    fn plan(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<(), NavError> {
        if mesh.key(self.position.polygon).is_err() {
            self.rescue(mesh)?;
        }
        let aim = self.aim(mesh);
        let path = (aim.end).map(|end| mesh.find_path(self.position, end, &self.options, scratch));
        self.adopt(mesh, &aim, path.transpose()?);
        Ok(())
    }

    pub(crate) fn aim(&mut self, mesh: &NavMesh) -> Aim {
        let leg_end = self.choose_leg_end(mesh);
        let (end, falls_short) = if leg_end + 1 == self.route.len() {
            (Some(self.position), true)
        } else if leg_end > 0 {
            (
                self.locate_point(mesh, leg_end).map(|it| mesh.location(it)),
                true,
            )
        } else {
            let find = |reach| mesh.nearest(self.target?, reach, &self.options.filter);
            let on_target = find(TARGET_REACH);
            let beside = || self.options.partial.then(|| find(f64::INFINITY))?;
            (on_target.or_else(beside), on_target.is_none())
        };
        Aim {
            end,
            falls_short,
            leg_end,
        }
    }

    /// Takes the path that was found for `aim` from where the agent is.
    pub(crate) fn adopt(&mut self, mesh: &NavMesh, aim: &Aim, path: Option<&Path>) {
        self.leg_end = aim.leg_end;
        self.has_lost_route = self.has_route() && !path.is_some_and(Path::is_complete);
        match path.filter(|path| path.outcome() != Outcome::Unreachable) {
            None => self.stand(mesh),
            Some(path) => {
                self.follow(mesh, path);
                if aim.falls_short {
                    self.outcome = Outcome::Partial;
                }
            }
        }
    }

    /// As [`Self::adopt`], for a search that began at `start` some updates ago. Tells whether the
    /// agent is still near enough to that; if not, it is left standing.
    pub(crate) fn adopt_late(
        &mut self,
        mesh: &NavMesh,
        (aim, start): (&Aim, Location),
        scratch: &mut Scratch,
    ) -> bool {
        let now = self.position;
        self.put(mesh, start);
        self.adopt(mesh, aim, Some(scratch.search.path()));
        let has_caught_up = now == start
            || (self.move_to(mesh, now.point, scratch))
                .is_ok_and(|it| DVec3::from(it.point).distance(now.point.into()) < 0.05);
        if !has_caught_up {
            self.put(mesh, now);
            self.stand(mesh);
        }
        has_caught_up
    }

    /// Takes a path that starts where the agent is.
    pub(crate) fn follow(&mut self, mesh: &NavMesh, path: &Path) {
        self.clear_steps(mesh);
        self.prepend(mesh, path);
        self.outcome = path.outcome();
    }

    fn prepend(&mut self, mesh: &NavMesh, path: &Path) {
        let (mut links, mut next_rate) = (path.links().iter().rev().peekable(), None);
        self.steps.reserve(path.polygons().len());
        for (index, &polygon) in path.polygons().iter().enumerate().rev() {
            let entry = mesh.entry(polygon.key);
            let rate = self.options.filter.cost(entry.area, entry.flags);
            let changes = rate
                .zip(std::mem::replace(&mut next_rate, rate))
                .is_some_and(|(a, b)| a != b);
            let exit = match links.next_if(|link| link.polygon == index) {
                Some(link) => Exit::Link(link.user_id),
                None if changes && !self.options.exact => Exit::Bend,
                None => Exit::Portal,
            };
            let point = path.legs[index][1];
            self.push(Step {
                polygon,
                point,
                exit,
            });
        }
    }

    /// Searches afresh over the next dozen polygons. Pushing about leaves detours in a corridor,
    /// and this takes them out.
    ///
    /// # Errors
    /// If a polygon is stale: [repair](Self::repair) it first.
    pub fn tighten(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> Result<(), NavError> {
        let end = self.begin_tightening(mesh)?;
        let path = mesh.find_path(self.position, end, &self.options, scratch)?;
        self.finish_tightening(mesh, path);
        Ok(())
    }

    /// Where the search for a tighter way should end.
    pub(crate) fn begin_tightening(&mut self, mesh: &NavMesh) -> Result<Location, NavError> {
        let step = self.steps[self.steps.len().saturating_sub(LOOK_AHEAD)];
        self.has_strayed = false;
        Ok(mesh.location((mesh.key(step.polygon)?, step.point)))
    }

    pub(crate) fn finish_tightening(&mut self, mesh: &NavMesh, path: &Path) {
        let rejoin = self.steps.len().saturating_sub(LOOK_AHEAD);
        let step = self.steps[rejoin];
        if path.is_complete() {
            self.steps.truncate(rejoin);
            self.prepend(mesh, path);
            self.steps[rejoin] = step;
        }
    }
}
