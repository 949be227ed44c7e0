//! Many agents that follow corridors and keep out of each other's way.

mod agent;
mod avoidance;
mod motion;

use glam::DVec3;

pub use agent::{Activity, Agent, AgentId, Walker};
use avoidance::Neighbors;

use crate::{Corridor, Location, NavError, NavMesh, Scratch};

/// A longer update is cut into steps of at most this many seconds.
const LONGEST_STEP: f64 = 1.0 / 30.0;

/// Agents that find their own way, avoid each other, take links, and plan again when tiles change.
///
/// The same calls give the same motion. Once warm, an update allocates only when a corridor grows.
#[derive(Debug)]
pub struct Crowd {
    /// The most path searches in one update, which bounds its time. Agents take turns. Default 64.
    pub searches_per_update: usize,
    agents: Vec<Agent>,
    /// For each id's index, the place in `agents`; and the other way round.
    places: Vec<usize>,
    indices: Vec<usize>,
    vacant: Vec<usize>,
    serial: u64,
    next_planner: usize,
    neighbors: Neighbors,
    /// One vector for each agent, within a phase of a step.
    vectors: Vec<DVec3>,
    scratch: Scratch,
}

impl Default for Crowd {
    fn default() -> Self {
        Self {
            searches_per_update: 64,
            agents: Vec::new(),
            places: Vec::new(),
            indices: Vec::new(),
            vacant: Vec::new(),
            serial: 0,
            next_planner: 0,
            neighbors: Neighbors::default(),
            vectors: Vec::new(),
            scratch: Scratch::new(),
        }
    }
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
        self.agents.push(Agent {
            serial: self.serial,
            walker: walker.clone(),
            corridor,
            activity: Activity::Idle,
            target: None,
            must_plan: false,
            shown: [at.point, [0.0; 3]],
            point: mesh.space.to_mesh(at.point),
            velocity: DVec3::ZERO,
            wish: DVec3::ZERO,
            takeoff: None,
            held_up: 0.0,
        });
        Ok(AgentId {
            index,
            serial: self.serial,
        })
    }

    fn place(&self, id: AgentId) -> Option<usize> {
        let place = *self.places.get(id.index)?;
        (self.agents.get(place)?.serial == id.serial).then_some(place)
    }

    /// Removes an agent, and returns it if it was there.
    pub fn remove(&mut self, id: AgentId) -> Option<Agent> {
        let place = self.place(id)?;
        self.places[*self.indices.last()?] = place;
        self.vacant.push(self.indices.swap_remove(place));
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
                    serial: agent.serial,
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
        (agent.target, agent.must_plan) = (target, true);
        if agent.is_afoot() && agent.activity != Activity::Walking {
            agent.activity = Activity::Planning;
        }
        Ok(())
    }

    /// Moves everyone on by `seconds`, from 0 to 10.
    ///
    /// # Errors
    /// If `seconds` is out of range. An agent's own trouble shows in its [`Activity`].
    pub fn update(&mut self, mesh: &NavMesh, seconds: f64) -> Result<(), NavError> {
        NavError::unless(
            (0.0..=10.0).contains(&seconds),
            "the time step",
            "from 0 to 10 seconds",
        )?;
        self.plan(mesh);
        let steps = (seconds / LONGEST_STEP - 1e-6).ceil();
        for _ in 0..steps as u32 {
            self.step(mesh, seconds / steps);
        }
        for agent in self
            .agents
            .iter_mut()
            .filter(|agent| agent.activity != Activity::Stranded)
        {
            agent.shown = [
                mesh.space.to_world(agent.point),
                mesh.space.direction_to_world(agent.velocity),
            ];
        }
        Ok(())
    }

    fn plan(&mut self, mesh: &NavMesh) {
        let (mut searches, first, count) = (
            self.searches_per_update,
            self.next_planner,
            self.agents.len(),
        );
        for index in (0..count).map(|turn| (first + turn) % count) {
            if searches > 0 && self.agents[index].plan(mesh, &mut self.scratch) {
                searches -= 1;
                self.next_planner = index + 1;
            }
        }
    }
}
