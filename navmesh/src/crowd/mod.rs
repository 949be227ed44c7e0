//! Many agents that follow corridors and keep out of each other's way.

mod agent;
mod avoidance;
mod motion;
mod neighbors;
mod planning;
mod review;
mod threads;

use glam::DVec3;
use rustc_hash::FxHashMap;

use agent::Body;
pub use agent::{Activity, Agent, AgentId, Walker};
use neighbors::Grid;
use planning::{Dispatcher, Need};
use threads::for_each_agent;

use crate::{CoarseGraph, Corridor, Location, NavError, NavMesh, Scratch};

/// A longer update is cut into steps of at most this many seconds.
const LONGEST_STEP: f64 = 1.0 / 30.0;
/// The default budget: steps for each agent, and the least in all.
const STEPS_AN_AGENT: usize = 3;
const FEWEST_STEPS: usize = 3_000;

/// What agents walk on and plan with.
#[derive(Clone, Copy)]
struct World<'a> {
    mesh: &'a NavMesh,
    graph: Option<&'a CoarseGraph>,
}

/// Agents that find their own way, avoid each other, take links, and plan again when tiles change.
///
/// The same calls give the same motion, on any number of threads. With the `threads` feature, a
/// large crowd moves on the current rayon pool.
#[derive(Debug, Default)]
pub struct Crowd {
    /// The planning that one update may do, in the steps of [`NavMesh::continue_path`]. What does
    /// not fit goes on in the next. By default 3 for each agent and at least 3,000, which takes
    /// about as long as moving them does.
    pub steps_per_update: Option<usize>,
    agents: Vec<Agent>,
    /// For each id's index, the place in `agents`; and the other way round.
    places: Vec<usize>,
    indices: Vec<usize>,
    vacant: Vec<usize>,
    serial: u64,
    /// Whether agents have come or gone since neighbours were last found.
    has_new_places: bool,
    largest_radius: f64,
    highest_speed: f64,
    /// How many there have been.
    updates: u64,
    steps: u64,
    dispatcher: Dispatcher,
    grid: Grid,
    /// The agents as they were before a step, and after walking but before being pushed.
    bodies: Vec<Body>,
    moved: Vec<Body>,
    /// Before and after a round of pushing.
    points: [Vec<DVec3>; 2],
    /// By goal, how many have stopped together.
    huddles: FxHashMap<u64, u32>,
    scratches: Vec<Scratch>,
}

impl Crowd {
    /// A crowd of none.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an idle agent.
    ///
    /// # Errors
    /// If `at` is stale, or a field of the walker is out of range.
    pub fn add(
        &mut self,
        mesh: &NavMesh,
        at: Location,
        walker: &Walker,
    ) -> Result<AgentId, NavError> {
        walker.check()?;
        let corridor = Corridor::new(mesh, at, walker.paths.clone())?;
        let index = self.vacant.pop().unwrap_or(self.places.len());
        self.places.resize(self.places.len().max(index + 1), 0);
        self.places[index] = self.agents.len();
        self.indices.push(index);
        self.serial += 1;
        let agent = Agent::new(mesh, corridor, walker, self.serial);
        self.bodies.push(agent.body);
        self.agents.push(agent);
        self.has_new_places = true;
        Ok(AgentId {
            index,
            serial: self.serial,
        })
    }

    fn place(&self, id: AgentId) -> Option<usize> {
        let place = *self.places.get(id.index)?;
        (self.agents.get(place)?.body.serial == id.serial).then_some(place)
    }

    /// Removes an agent, and returns it if it was there.
    pub fn remove(&mut self, id: AgentId) -> Option<Agent> {
        let place = self.place(id)?;
        self.places[*self.indices.last()?] = place;
        self.vacant.push(self.indices.swap_remove(place));
        self.bodies.swap_remove(place);
        self.has_new_places = true;
        Some(self.agents.swap_remove(place))
    }

    /// One agent, unless it has been removed.
    pub fn agent(&self, id: AgentId) -> Option<&Agent> {
        Some(&self.agents[self.place(id)?])
    }

    /// Every agent.
    pub fn agents(&self) -> impl ExactSizeIterator<Item = (AgentId, &Agent)> {
        (self.agents.iter().zip(&self.indices)).map(|(agent, &index)| {
            (
                AgentId {
                    index,
                    serial: agent.body.serial,
                },
                agent,
            )
        })
    }

    /// Sends an agent to a point, or with `None` stops it. It plans during a later update, and
    /// finishes any link that it is on first.
    ///
    /// # Errors
    /// If the agent is not in the crowd, or the target is not finite.
    pub fn set_target(&mut self, id: AgentId, target: Option<[f64; 3]>) -> Result<(), NavError> {
        target.map_or(Ok(()), |target| {
            NavError::unless_point(target, "the target")
        })?;
        let place = self.place(id).ok_or(NavError::Argument {
            name: "the agent",
            rule: "in the crowd",
        })?;
        let agent = &mut self.agents[place];
        // A game may say the same every frame.
        if agent.target == target && agent.request.is_some_and(|it| it.need == Need::Target) {
            return Ok(());
        }
        agent.target = target;
        agent.body.goal = target.map_or(0, |target| agent.goal_at(target));
        let is_on_its_way = agent.ask_anew(self.updates);
        if agent.body.is_afoot && !is_on_its_way {
            agent.body.activity = Activity::Planning;
        }
        Ok(())
    }

    /// The steps of planning that the last update took. It can pass the budget by one piece of work
    /// that cannot be split, and the next update then has that much less.
    pub fn steps_taken(&self) -> usize {
        self.dispatcher.spent
    }

    /// Moves everyone on by `seconds`, from 0 to 10.
    ///
    /// # Errors
    /// If `seconds` is out of range. An agent's own trouble shows in its [`Activity`].
    pub fn update(&mut self, mesh: &NavMesh, seconds: f64) -> Result<(), NavError> {
        self.advance(World { mesh, graph: None }, seconds)
    }

    /// As [`Self::update`], in a world of which `mesh` holds only a part. Far targets are planned for
    /// on `graph`, and agents follow those routes as tiles come. [`Corridor::missing`] says which
    /// each one needs.
    ///
    /// # Errors
    /// If `seconds` is out of range.
    pub fn update_with(
        &mut self,
        mesh: &NavMesh,
        graph: &CoarseGraph,
        seconds: f64,
    ) -> Result<(), NavError> {
        let graph = Some(graph);
        self.advance(World { mesh, graph }, seconds)
    }

    fn advance(&mut self, world: World<'_>, seconds: f64) -> Result<(), NavError> {
        NavError::unless(
            (0.0..=10.0).contains(&seconds),
            "the time step",
            "from 0 to 10 seconds",
        )?;
        self.updates += 1;
        if self.has_new_places {
            let most = |of: fn(&Agent) -> f64| self.agents.iter().map(of).fold(0.0, f64::max);
            (self.largest_radius, self.highest_speed) =
                (most(|it| it.body.radius), most(|it| it.speed));
        }
        let (now, agents) = (self.updates, &mut self.agents);
        for_each_agent(
            agents,
            &mut self.bodies,
            &mut self.scratches,
            |_, agent, _| {
                agent.review(world, now);
                agent.body
            },
        );
        let usual = FEWEST_STEPS.max(STEPS_AN_AGENT * agents.len());
        (self.dispatcher).plan(world, agents, self.steps_per_update.unwrap_or(usual), now);
        let steps = (seconds / LONGEST_STEP - 1e-6).ceil();
        if steps < 1.0 || agents.is_empty() {
            agents.iter_mut().for_each(|agent| agent.show(world.mesh));
        } else {
            (0..steps as u32).for_each(|_| self.step(world, seconds / steps));
        }
        Ok(())
    }
}
