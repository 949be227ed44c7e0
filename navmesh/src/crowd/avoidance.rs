//! Keeps agents apart: by steering ahead of time, then by pushing apart those that still overlap.
//!
//! Contacts are resolved on positions (after Weiss et al., "Position-based multi-agent dynamics for
//! real-time crowd simulation", 2017), but unequally: equal shares let a queue lock into an arch
//! over a doorway.

use glam::{DVec3, I64Vec3};

use super::agent::{Activity, Agent};
use crate::space::Space;

/// How far ahead a collision is heeded, in seconds.
const HORIZON: f64 = 1.5;
/// How far apart two agents' centres may be to count as neighbours, in the largest radii.
const RANGE: f64 = 6.0;
const MOST_NEIGHBORS: usize = 10;
/// After this many seconds head to head by a wall, two agents start to turn their shoulders and squeeze by.
const PATIENCE: f64 = 1.0;
/// The share of their usual distance that they then keep.
const SQUEEZE: f64 = 0.5;

/// Each agent's nearest neighbours.
#[derive(Debug, Default)]
pub(super) struct Neighbors {
    by_cell: Vec<([i64; 3], usize)>,
    lists: Vec<(usize, [(f64, usize); MOST_NEIGHBORS])>,
}

impl Neighbors {
    pub(super) fn find(&mut self, space: &Space, agents: &[Agent]) {
        let range = RANGE
            * agents
                .iter()
                .fold(0.0, |most, agent| agent.walker.radius.max(most));
        let layers = i64::from(space.planet);
        let cell = |point: DVec3| (point / range).floor().as_i64vec3() * I64Vec3::new(1, layers, 1);
        self.by_cell.clear();
        let afoot = agents
            .iter()
            .enumerate()
            .filter(|(_, agent)| agent.is_afoot());
        (self.by_cell).extend(afoot.map(|(index, agent)| (cell(agent.point).to_array(), index)));
        self.by_cell.sort_unstable();
        self.lists.clear();
        self.lists
            .resize(agents.len(), (0, [(f64::INFINITY, 0); MOST_NEIGHBORS]));
        for &([x, y, z], index) in &self.by_cell {
            let (agent, (count, list)) = (&agents[index], &mut self.lists[index]);
            for (x, y) in
                (x - 1..=x + 1).flat_map(|x| (y - layers..=y + layers).map(move |y| (x, y)))
            {
                let first = self
                    .by_cell
                    .partition_point(|(cell, _)| *cell < [x, y, z - 1]);
                let row = self.by_cell[first..]
                    .iter()
                    .take_while(|(cell, _)| *cell <= [x, y, z + 1]);
                for &(_, other) in row.filter(|(_, other)| *other != index) {
                    let point = agents[other].point;
                    let gap = agent.point.distance_squared(point);
                    let rise = (space.height(point) - space.height(agent.point)).abs();
                    if gap < list[MOST_NEIGHBORS - 1].0.min(range * range)
                        && rise < agent.walker.height
                    {
                        let place = list.partition_point(|near| near.0 <= gap);
                        list[place..].rotate_right(1);
                        list[place] = (gap, other);
                        *count = MOST_NEIGHBORS.min(*count + 1);
                    }
                }
            }
        }
    }

    pub(super) fn of(&self, index: usize) -> impl Iterator<Item = usize> {
        let (count, list) = &self.lists[index];
        list[..*count].iter().map(|near| near.1)
    }
}

/// The agent's wish, bent aside from those that it would hit and slowed behind those that it follows.
pub(super) fn steer<'a>(
    space: &Space,
    agent: &Agent,
    others: impl Iterator<Item = &'a Agent>,
) -> DVec3 {
    let Some(forward) = agent.wish.try_normalize() else {
        return DVec3::ZERO;
    };
    let right = forward.cross(space.up(agent.point));
    let (mut sideways, mut pace) = (0.0, 1.0_f64);
    for other in others {
        let offset = space.level(agent.point, other.point - agent.point);
        let (closing, contact) = (
            agent.wish - other.velocity,
            agent.walker.radius + other.walker.radius,
        );
        let approach = offset.dot(closing);
        let clearance = (offset.length_squared() - contact * contact).max(0.0);
        let discriminant = approach * approach - closing.length_squared() * clearance;
        if approach <= 0.0 || discriminant <= 0.0 || offset.dot(forward) <= 0.0 {
            continue;
        }
        let seconds = clearance / (approach + discriminant.sqrt());
        let urgency = (1.0 - seconds / HORIZON).max(0.0).powi(2);
        // Pass on the side that is already the more open; dead ahead, both keep right.
        let lean = (offset - closing * seconds).dot(right) / contact;
        sideways += if lean < 0.2 { 0.7 } else { -0.7 } * urgency;
        // Only the one behind holds back, or two side by side would wait for each other.
        if other.wish.dot(forward) > 0.0
            && offset.dot(forward + other.wish.normalize()) > 0.5 * contact
        {
            pace = pace.min(1.0 - 0.85 * urgency);
        }
    }
    let heading = (forward + right * sideways.clamp(-1.0, 1.0)).normalize();
    heading * agent.wish.length() * pace
}

/// How far `agent` must move to do its share of getting clear of `other`.
pub(super) fn shove(space: &Space, agent: &Agent, other: &Agent) -> DVec3 {
    let away = space.level(agent.point, agent.point - other.point);
    let presses = [agent.wish.dot(away) < 0.0, other.wish.dot(away) > 0.0];
    let is_senior = agent.serial < other.serial;
    let (share, waited) = match presses {
        // Someone must win in a gap too narrow for two, and a fixed order settles who.
        [true, true] => (
            f64::from(u8::from(!is_senior)),
            agent.held_up.max(other.held_up),
        ),
        // Those who stand about make way. Among walkers the one behind does, so no pressure builds.
        [true, false] if other.activity != Activity::Walking => (0.1, 0.0),
        [false, true] if agent.activity != Activity::Walking => (0.9, 0.0),
        [true, false] => (1.0, 0.0),
        [false, true] => (0.0, 0.0),
        [false, false] => (0.5, 0.0),
    };
    let squeeze = (1.0 - 0.5 * (waited - PATIENCE)).clamp(SQUEEZE, 1.0);
    let overlap = (agent.walker.radius + other.walker.radius) * squeeze - away.length();
    if overlap <= 0.0 {
        return DVec3::ZERO;
    }
    let away = away.try_normalize().unwrap_or_else(|| {
        // On the very same spot, the two part along a line that depends on who they are.
        let (east, north) = space.up(agent.point).any_orthonormal_pair();
        let (sin, cos) = libm::sincos((agent.serial + other.serial) as f64);
        (east * cos + north * sin) * if is_senior { 1.0 } else { -1.0 }
    });
    away * overlap * share
}
