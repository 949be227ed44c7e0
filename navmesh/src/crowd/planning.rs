//! Spends an update's budget on the searches that agents have asked for, the most urgent first.

use glam::DVec3;
use rustc_hash::FxHashMap;

use super::World;
use super::agent::{Activity, Agent};
use crate::coarse::RegionGraph;
use crate::corridor::{Aim, TARGET_REACH};
use crate::query::{LOOKUP_STEPS, Planner, Trip, TwoLevels};
use crate::{Location, NavMesh, Outcome, Scratch};

/// What a search is expected to take, to tell whether some agents will have to wait.
const USUAL_STEPS: usize = 256;
/// With this many agents waiting for one target, they share a flow field.
const FEWEST_SHARERS: u32 = 8;
/// This many flow fields are kept at each level, those used last.
const MOST_FIELDS: usize = 16;
/// A loaded target within this many metres is planned for without the coarse graph.
const NEAR: f64 = 64.0;
/// A target that moves by less than this share of its distance is still the same way.
const SMALL_MOVE: f64 = 0.25;

/// Why an agent wants to plan. A search for one also meets the needs after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    Target,
    /// Its corridor is broken.
    Repair,
    NextLeg,
    /// It fell short of its target, and the navmesh has changed since.
    Retry,
    Tightening,
}

impl Need {
    /// How many updates it can be put off. Requests are served by deadline, so none starves.
    fn grace(self) -> u64 {
        match self {
            Self::Repair => 0,
            Self::Target => 30,
            Self::NextLeg => 60,
            Self::Retry | Self::Tightening => 150,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Request {
    pub(super) need: Need,
    deadline: u64,
    /// Whether it has had its coarse start, or must do without.
    has_started: bool,
    /// Whether its coarse route has just been looked for, so that looking again would not help.
    is_routed: bool,
}

impl Request {
    pub(super) fn is_for_a_new_way(&self) -> bool {
        self.need <= Need::NextLeg
    }
}

impl Agent {
    pub(super) fn ask(&mut self, need: Need, now: u64) {
        let deadline = now + need.grace();
        let request = self.request.get_or_insert(Request {
            need,
            deadline,
            has_started: false,
            is_routed: false,
        });
        (request.need, request.deadline) = (request.need.min(need), request.deadline.min(deadline));
    }

    /// It has a new target, and keeps its place in the queue. Tells whether that is so near the
    /// old one that the corridor, and any search under way, still lead the right way.
    pub(super) fn ask_anew(&mut self, now: u64) -> bool {
        let here = DVec3::from(self.corridor.position().point);
        let is_near = (self.target.zip(self.corridor.target)).is_some_and(|(new, old)| {
            DVec3::from(new).distance(old.into()) < SMALL_MOVE * here.distance(old.into())
        });
        self.ask(Need::Target, now);
        if !is_near {
            self.ticket = self.ticket.wrapping_add(1);
            (self.request.iter_mut())
                .for_each(|it| (it.has_started, it.is_routed) = (false, false));
        }
        is_near && self.body.activity == Activity::Walking
    }

    /// Whether it is where a search could be of use to it.
    fn can_plan(&self, world: World<'_>) -> bool {
        let can_travel = self.travels_unloaded && world.graph.is_some();
        self.body.is_afoot || (can_travel && !matches!(self.body.activity, Activity::OnLink(_)))
    }

    fn needs_route(&self, mesh: &NavMesh, target: [f64; 3]) -> bool {
        let (start, filter) = (self.corridor.position(), &self.corridor.options().filter);
        let island = |at: Location| mesh.islands().of(mesh, at.polygon.key);
        !self.body.is_afoot
            || self.body.point.distance(mesh.space.to_mesh(target)) > NEAR
            || (mesh.nearest(target, TARGET_REACH, filter))
                .is_none_or(|end| island(end) != island(start))
    }

    fn set_off(&mut self, mesh: &NavMesh, now: u64) {
        let activity = match (self.target, self.corridor.outcome()) {
            (None, _) => Activity::Idle,
            (_, Outcome::Unreachable) => Activity::Blocked,
            _ => Activity::Walking,
        };
        self.end_request(now);
        self.set_down(mesh, activity);
    }

    /// If its target has moved since the search began, it joins the back of the queue.
    fn end_request(&mut self, now: u64) {
        self.request = None;
        if self.target != self.corridor.target {
            self.ask(Need::Target, now);
        }
    }
}

#[derive(Clone, Copy, Debug)]
enum Search {
    Route,
    Path(Aim, Location),
}

/// The search that is under way.
#[derive(Clone, Copy, Debug)]
struct Job {
    place: usize,
    serial: u64,
    ticket: u32,
    search: Search,
    /// The flow field that it has borrowed.
    field: Option<u64>,
}

/// Flow fields by goal, the last used first.
#[derive(Debug, Default)]
struct Fields<T>(Vec<(u64, T)>);

impl<T: Default> Fields<T> {
    fn has(&self, goal: u64) -> bool {
        self.0.iter().any(|it| it.0 == goal)
    }

    /// Exchanges a goal's field with `other`. A second call undoes that.
    fn swap(&mut self, goal: u64, other: &mut T) {
        if !self.has(goal) && self.0.len() < MOST_FIELDS {
            self.0.push((goal, T::default()));
        }
        let place = self
            .0
            .iter()
            .position(|it| it.0 == goal)
            .unwrap_or(self.0.len() - 1);
        self.0[..=place].rotate_right(1);
        self.0[0].0 = goal;
        std::mem::swap(&mut self.0[0].1, other);
    }
}

#[derive(Debug, Default)]
pub(super) struct Dispatcher {
    /// Deadline, goal and place.
    queue: Vec<(u64, u64, usize)>,
    sharers: FxHashMap<u64, u32>,
    job: Option<Job>,
    /// The number of this update.
    now: u64,
    path_fields: Fields<TwoLevels>,
    route_fields: Fields<Planner>,
    scratch: Scratch,
    /// The steps that the last update took.
    pub(super) spent: usize,
}

impl Dispatcher {
    pub(super) fn plan(&mut self, world: World<'_>, agents: &mut [Agent], steps: usize, now: u64) {
        self.now = now;
        self.scratch.budget.renew(steps);
        let before = self.scratch.budget.balance();
        self.queue.clear();
        self.sharers.clear();
        let mut is_urgent = false;
        for (place, agent) in agents.iter().enumerate() {
            if let Some(request) = agent.request.filter(|_| agent.can_plan(world)) {
                self.queue.push((request.deadline, agent.body.goal, place));
                *self.sharers.entry(agent.body.goal).or_default() += 1;
                is_urgent |= request.is_for_a_new_way();
            }
        }
        self.queue.sort_unstable();
        self.give_coarse_starts(world.mesh, agents);

        if let Some(job) = self.job {
            let agent = agents.get_mut(job.place);
            let is_wanted = |agent: &&mut Agent| {
                (agent.body.serial, agent.ticket) == (job.serial, job.ticket)
                    && agent
                        .request
                        .is_some_and(|it| it.is_for_a_new_way() || !is_urgent)
            };
            match agent.filter(is_wanted) {
                Some(agent) => self.serve(world, agent, job.place),
                None => {
                    self.end_job();
                    self.queue.retain(|it| it.2 != job.place);
                    // One whose target keeps jumping must not stay at the head of the queue.
                    let request = agents.get_mut(job.place).and_then(|it| it.request.as_mut());
                    request
                        .into_iter()
                        .for_each(|it| it.deadline = now + it.need.grace());
                }
            }
        }
        for turn in 0..self.queue.len() {
            if self.job.is_some() || self.scratch.budget.is_spent() {
                break;
            }
            let place = self.queue[turn].2;
            self.serve(world, &mut agents[place], place);
        }
        self.spent = before.abs_diff(self.scratch.budget.balance());
    }

    /// Spends up to half the budget on those whose turn will not come in this update, the last first.
    fn give_coarse_starts(&mut self, mesh: &NavMesh, agents: &mut [Agent]) {
        let half = self.scratch.budget.left() / 2;
        for &(.., place) in self.queue.iter().skip(2 * half / USUAL_STEPS).rev() {
            if self.scratch.budget.left() <= half || self.scratch.budget.is_spent() {
                break;
            }
            let agent = &mut agents[place];
            if let (Some(request), Some(target)) = (&mut agent.request, agent.target)
                && agent.body.activity == Activity::Planning
                && !std::mem::replace(&mut request.has_started, true)
            {
                let (start, filter) = (agent.corridor.position(), &agent.corridor.options().filter);
                match mesh.first_leg(start, target, filter, &mut self.scratch) {
                    Some(path) => agent.corridor.follow(mesh, path),
                    None => agent.corridor.stand(mesh),
                }
                agent.set_down(mesh, Activity::Planning);
            }
        }
    }

    /// Works for one agent until it has what it asked for, or the budget is spent.
    fn serve(&mut self, world: World<'_>, agent: &mut Agent, place: usize) {
        let deadline = agent.request.map(|it| it.deadline);
        while let Some(request) = agent.request.filter(|it| Some(it.deadline) == deadline)
            && !self.scratch.budget.is_spent()
        {
            match self.job.map(|job| job.search) {
                None => self.begin_job(world, agent, place, request),
                Some(Search::Route) => self.find_route(world, agent),
                Some(Search::Path(aim, start)) => self.find_path(world, agent, (&aim, start)),
            }
        }
    }

    fn begin_job(
        &mut self,
        World { mesh, graph }: World<'_>,
        agent: &mut Agent,
        place: usize,
        request: Request,
    ) {
        self.scratch.budget.spend(2 * LOOKUP_STEPS);
        if request.need == Need::Tightening {
            return self.tighten(mesh, agent);
        }
        let is_shared = self
            .sharers
            .get(&agent.body.goal)
            .is_some_and(|&it| it >= FEWEST_SHARERS);
        let mut job = Job {
            place,
            serial: agent.body.serial,
            ticket: agent.ticket,
            search: Search::Route,
            field: None,
        };
        let keeps_route = agent.corridor.has_route() && !agent.corridor.has_lost_route();
        let has_its_route = request.is_routed || (request.need != Need::Target && keeps_route);
        if let Some(end) = agent.target.filter(|_| graph.is_some() && !has_its_route)
            && agent.needs_route(mesh, end)
        {
            // A traveller's straight line may be crossing a roof, but its next point is on its own ground.
            let next = agent
                .corridor
                .next_point()
                .filter(|_| agent.body.activity == Activity::Travelling);
            let start = next.unwrap_or(agent.corridor.position().point);
            job.field = Some(agent.body.goal).filter(|&it| is_shared || self.route_fields.has(it));
            self.borrow_field(job);
            agent.corridor.target = agent.target;
            let reach = TARGET_REACH;
            return self.scratch.planner.begin(Trip { start, end, reach });
        }
        if !has_its_route {
            agent.corridor.aim_at(agent.target);
        }
        if !agent.body.is_afoot {
            agent.request = None;
            return agent.lift(Activity::Stranded);
        }
        let (aim, start) = (agent.corridor.aim(mesh), agent.corridor.position());
        let Some(end) = aim.end else {
            agent.corridor.adopt(mesh, &aim, None);
            return self.conclude(mesh, agent, graph.is_some());
        };
        if aim.falls_short {
            self.scratch.budget.spend(4 * LOOKUP_STEPS);
        }
        job.search = Search::Path(aim, start);
        job.field =
            Some(agent.goal_at(end.point)).filter(|&it| is_shared || self.path_fields.has(it));
        self.borrow_field(job);
        let begun = mesh.begin_path(start, end, agent.corridor.options(), &mut self.scratch);
        begun.expect("both ends were found in this update");
    }

    fn swap_field(&mut self, job: Job) {
        match (job.field, job.search) {
            (None, _) => {}
            (Some(goal), Search::Route) => self.route_fields.swap(goal, &mut self.scratch.planner),
            (Some(goal), _) => self
                .path_fields
                .swap(goal, &mut self.scratch.search.two_levels),
        }
    }

    fn borrow_field(&mut self, job: Job) {
        self.swap_field(job);
        match job.search {
            Search::Route => self.scratch.planner.is_shared = job.field.is_some(),
            Search::Path(..) => self.scratch.search.two_levels.is_shared = job.field.is_some(),
        }
        self.job = Some(job);
    }

    fn end_job(&mut self) {
        if let Some(job) = self.job.take() {
            self.swap_field(job);
        }
    }

    fn find_route(&mut self, World { mesh, graph }: World<'_>, agent: &mut Agent) {
        let Some(graph) = graph else {
            return self.end_job();
        };
        let (filter, scratch) = (&agent.corridor.options().filter, &mut self.scratch);
        match (scratch.planner).advance(RegionGraph { graph, filter }, mesh, &mut scratch.budget) {
            None => return,
            Some(true) => agent.corridor.keep_route(&scratch.planner.route),
            Some(false) => agent.corridor.aim_at(agent.target),
        }
        self.end_job();
        agent.request.iter_mut().for_each(|it| it.is_routed = true);
        if !agent.body.is_afoot && agent.corridor.has_route() {
            agent.end_request(self.now);
            agent.lift(Activity::Travelling);
        }
    }

    fn find_path(&mut self, world: World<'_>, agent: &mut Agent, search: (&Aim, Location)) {
        let found = world
            .mesh
            .resume_path(&mut self.scratch)
            .map(|it| it.map(|path| path.polygons().len()));
        if found == Ok(None) {
            return;
        }
        self.end_job();
        // If an end has gone stale, the request stands, and the search begins again.
        if let Ok(Some(polygons)) = found {
            self.scratch.budget.spend(polygons / 4);
            if agent
                .corridor
                .adopt_late(world.mesh, search, &mut self.scratch)
            {
                return self.conclude(world.mesh, agent, world.graph.is_some());
            }
            // It has walked on too far, and stands for the next try.
            agent.set_down(world.mesh, Activity::Planning);
            agent
                .request
                .iter_mut()
                .for_each(|it| it.has_started = true);
        }
    }

    /// Ends the request, unless an old route has turned out not to fit and a new one can be had.
    fn conclude(&mut self, mesh: &NavMesh, agent: &mut Agent, has_graph: bool) {
        let is_routed = agent.request.is_some_and(|it| it.is_routed);
        if has_graph && agent.corridor.has_lost_route() && !is_routed {
            agent.heading = None;
        } else {
            agent.set_off(mesh, self.now);
        }
    }

    /// A tighter way is not worth carrying over to another update.
    fn tighten(&mut self, mesh: &NavMesh, agent: &mut Agent) {
        let (corridor, scratch) = (&mut agent.corridor, &mut self.scratch);
        if agent.body.activity == Activity::Walking
            && let Ok(end) = corridor.begin_tightening(mesh)
            && (mesh.begin_path(corridor.position(), end, corridor.options(), scratch)).is_ok()
            && let Ok(Some(path)) = mesh.resume_path(scratch)
        {
            corridor.finish_tightening(mesh, path);
        }
        (agent.request, agent.heading) = (None, None);
    }
}
