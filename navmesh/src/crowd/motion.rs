//! One step of a crowd: wish, steer, move, push apart.

use glam::DVec3;

use super::Crowd;
use super::agent::{Activity, Agent};
use super::avoidance::{shove, steer};
use crate::{NavMesh, Outcome, Scratch};

/// Rounds of pushing apart in one step. Pressure travels one agent further in each.
const ROUNDS: usize = 4;
/// How near its target an agent must come, in metres.
const ARRIVAL: f64 = 0.1;
/// The most seconds of being held up that are remembered.
const LONGEST_GRUDGE: f64 = 3.0;

impl Crowd {
    pub(super) fn step(&mut self, mesh: &NavMesh, seconds: f64) {
        let space = &mesh.space;
        self.neighbors.find(space, &self.agents);
        for agent in &mut self.agents {
            agent.wish = agent.find_wish(mesh);
        }
        self.vectors.clear();
        for (index, agent) in self.agents.iter().enumerate() {
            let others = self.neighbors.of(index).map(|other| &self.agents[other]);
            self.vectors.push(steer(space, agent, others));
        }
        for (agent, vector) in self.agents.iter_mut().zip(&mut self.vectors) {
            let change =
                (*vector - agent.velocity).clamp_length_max(agent.walker.acceleration * seconds);
            *vector = agent.point;
            if agent.is_afoot() {
                agent.shift(mesh, (agent.velocity + change) * seconds, &mut self.scratch);
            } else if agent.activity != Activity::Stranded {
                agent.cross_link(mesh, seconds);
            }
        }
        for index in (0..ROUNDS).flat_map(|_| 0..self.vectors.len()) {
            let agent = &self.agents[index];
            let others = self.neighbors.of(index).map(|other| &self.agents[other]);
            let push: DVec3 = (others.filter(|other| other.is_afoot()))
                .map(|other| shove(space, agent, other))
                .sum();
            if agent.is_afoot() {
                let push = push.clamp_length_max(agent.walker.speed * seconds);
                self.agents[index].shift(mesh, push, &mut self.scratch);
            }
        }
        for index in 0..self.agents.len() {
            let has_joined = self.has_joined_huddle(mesh, index);
            let agent = &mut self.agents[index];
            let moved = (agent.point - self.vectors[index]) / seconds;
            let moved = if agent.is_afoot() {
                space.level(agent.point, moved)
            } else {
                moved
            };
            agent.velocity = moved.clamp_length_max(agent.walker.speed);
            let is_slow = agent.velocity.dot(agent.wish) < 0.1 * agent.wish.length_squared();
            let is_boxed_in = is_slow && agent.is_beside_wall(mesh, &mut self.scratch);
            let waited = if is_boxed_in { seconds } else { -seconds };
            agent.held_up = (agent.held_up + waited).clamp(0.0, LONGEST_GRUDGE);
            if has_joined {
                agent.halt();
            }
        }
    }

    /// Many who share a target cannot all stand on it. Touching one who has arrived will do, once
    /// the agent is as near as their number allows, or can get no nearer.
    fn has_joined_huddle(&self, mesh: &NavMesh, index: usize) -> bool {
        let agent = &self.agents[index];
        let is_there = |other: &&Agent| {
            matches!(other.activity, Activity::Arrived | Activity::Blocked)
                && other.target == agent.target
                && other.corridor.outcome() == agent.corridor.outcome()
        };
        let touches = |other: &Agent| {
            other.point.distance(agent.point) < 1.05 * (agent.walker.radius + other.walker.radius)
        };
        let neighbors = self.neighbors.of(index).map(|other| &self.agents[other]);
        if agent.activity != Activity::Walking || !neighbors.filter(is_there).any(touches) {
            return false;
        }
        let count = self.agents.iter().filter(is_there).count();
        let extent = agent.walker.radius * (1.0 + 1.3 * (count as f64).sqrt());
        let end = agent
            .corridor
            .corners(mesh)
            .next()
            .filter(|corner| corner.is_end);
        agent.held_up == LONGEST_GRUDGE
            || end.is_some_and(|end| mesh.space.to_mesh(end.point).distance(agent.point) < extent)
    }
}

impl Agent {
    /// Makes the one search that it most needs, and tells whether there was one.
    pub(super) fn plan(&mut self, mesh: &NavMesh, scratch: &mut Scratch) -> bool {
        let planned = match self.activity {
            Activity::OnLink(_) => return false,
            _ if self.must_plan => self
                .corridor
                .set_target(mesh, self.target, scratch)
                .map(|_| true),
            _ => self.corridor.repair(mesh, scratch),
        };
        match planned {
            Ok(false) => {
                let must_tighten =
                    self.activity == Activity::Walking && self.corridor.has_strayed();
                return must_tighten && self.corridor.tighten(mesh, scratch).is_ok();
            }
            Ok(true) => {
                self.must_plan = false;
                self.point = mesh.space.to_mesh(self.corridor.position().point);
                self.activity = match (self.target, self.corridor.outcome()) {
                    (None, _) => Activity::Idle,
                    (_, Outcome::Unreachable) => Activity::Blocked,
                    _ => Activity::Walking,
                };
            }
            Err(_) => (self.activity, self.shown[1]) = (Activity::Stranded, [0.0; 3]),
        }
        true
    }

    fn is_beside_wall(&self, mesh: &NavMesh, scratch: &mut Scratch) -> bool {
        let (position, filter) = (self.corridor.position(), &self.walker.paths.filter);
        matches!(
            mesh.nearest_wall(position, self.walker.radius, filter, scratch),
            Ok(Some(_))
        )
    }

    fn halt(&mut self) {
        self.activity = match self.corridor.outcome() {
            _ if self.must_plan => Activity::Planning,
            Outcome::Complete => Activity::Arrived,
            _ => Activity::Blocked,
        };
    }

    /// The velocity that leads to the next corner. Arrives, or steps onto a link, if it is there.
    fn find_wish(&mut self, mesh: &NavMesh) -> DVec3 {
        let corner =
            (self.activity == Activity::Walking).then(|| self.corridor.corners(mesh).next());
        let Some(corner) = corner.flatten() else {
            return DVec3::ZERO;
        };
        let point = mesh.space.to_mesh(corner.point);
        let distance = mesh.space.distance(self.point, point);
        let mut speed = self.walker.speed;
        if let Some(user_id) = corner.link.filter(|_| distance < 1.5 * self.walker.radius) {
            self.corridor.take_link(mesh);
            (self.activity, self.takeoff) = (Activity::OnLink(user_id), Some(point));
            return DVec3::ZERO;
        } else if corner.is_end && distance < ARRIVAL {
            self.halt();
            return DVec3::ZERO;
        } else if corner.is_end {
            // Half of what it could brake from, which leaves room to turn as well.
            speed = speed.min((self.walker.acceleration * distance).sqrt());
        }
        mesh.space
            .level(self.point, point - self.point)
            .normalize_or_zero()
            * speed
    }

    fn shift(&mut self, mesh: &NavMesh, by: DVec3, scratch: &mut Scratch) {
        // On a tile that has gone, it stands still until its turn to plan comes.
        if by.length_squared() > 1e-10
            && let Ok(moved) =
                self.corridor
                    .move_to(mesh, mesh.space.to_world(self.point + by), scratch)
        {
            self.point = mesh.space.to_mesh(moved.point);
        }
    }

    fn cross_link(&mut self, mesh: &NavMesh, seconds: f64) {
        let next =
            (self.takeoff).unwrap_or_else(|| mesh.space.to_mesh(self.corridor.position().point));
        self.point = self.point.move_towards(next, self.walker.speed * seconds);
        if self.point == next && self.takeoff.take().is_none() {
            self.activity = Activity::Walking;
        }
    }
}
