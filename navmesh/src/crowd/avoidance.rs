//! Keeps agents apart: by steering ahead of time, then by pushing apart those that still overlap.
//!
//! Contacts are resolved on positions (after Weiss et al., "Position-based multi-agent dynamics for
//! real-time crowd simulation", 2017), but unequally: equal shares let a queue lock into an arch
//! over a doorway.

use glam::DVec3;

use super::agent::Body;
use crate::space::Space;

/// How far ahead a collision is heeded, in seconds.
const HORIZON: f64 = 1.5;
/// After this many seconds head to head by a wall, two agents start to turn their shoulders and squeeze by.
const PATIENCE: f64 = 1.0;
/// The share of their usual distance that they then keep.
const SQUEEZE: f64 = 0.5;
/// The share of their usual distance that two in a queue give up.
const CLOSING_UP: f64 = 0.16;
/// In a queue, a follower closes the gap to its leader in this many seconds, and presses on at this many metres
/// a second more. Holding right back would send stop-and-go waves through a queue.
const HEADWAY: f64 = 0.5;
const PRESSING: f64 = 2.0;
/// Of two who touch in a queue, the one behind gives way by this share. At a half, pressure builds until
/// agents are forced into each other; at all of it, a doorway passes a third fewer.
const REAR_SHARE: f64 = 0.7;

/// The agent's wish, bent aside from those that it would hit and slowed behind those that it follows.
#[inline]
pub(super) fn steer<'a>(
    space: &Space,
    agent: &Body,
    others: impl Iterator<Item = &'a Body>,
) -> DVec3 {
    let Some(forward) = agent.wish.try_normalize() else {
        return DVec3::ZERO;
    };
    let right = forward.cross(space.up(agent.point));
    let (mut sideways, mut pace) = (0.0, 1.0_f64);
    for other in others {
        let offset = space.level(agent.point, other.point - agent.point);
        let (closing, contact) = (agent.wish - other.velocity, spacing(agent, other));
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
        let is_alike = other.wish.dot(forward) > 0.0;
        // There is no overtaking in a queue.
        let weight = 0.7
            * if is_alike {
                (1.0 - agent.queued).max(0.0)
            } else {
                1.0
            };
        sideways += if lean < 0.2 { weight } else { -weight } * urgency;
        // Only the one behind holds back, or two side by side would wait for each other.
        if is_alike && offset.dot(forward + other.wish.normalize()) > 0.5 * contact {
            let room = (offset.length() - contact).max(0.0);
            let following = other.velocity.dot(forward).max(0.0) + PRESSING + room / HEADWAY;
            let (in_the_open, in_a_queue) = (1.0 - 0.85 * urgency, following / agent.wish.length());
            pace = pace.min(in_the_open + (in_a_queue.min(1.0) - in_the_open) * agent.closeness());
        }
    }
    let heading = (forward + right * sideways.clamp(-1.0, 1.0)).normalize();
    heading * agent.wish.length() * pace
}

/// How far `agent` must move to do its share of getting clear of `other`.
/// `away` is the level vector from `other` to it.
#[inline]
pub(super) fn shove(space: &Space, agent: &Body, other: &Body, away: DVec3) -> DVec3 {
    let presses = [agent.wish.dot(away) < 0.0, other.wish.dot(away) > 0.0];
    let is_senior = agent.serial < other.serial;
    let rear = 1.0 - (1.0 - REAR_SHARE) * agent.closeness().max(other.closeness());
    let by_place = |is_behind| if is_behind { rear } else { 1.0 - rear };
    let (share, waited) = match presses {
        [true, true] if agent.wish.dot(other.wish) > 0.0 => {
            (by_place(away.dot(agent.wish + other.wish) < 0.0), 0.0)
        }
        // Someone must win in a gap too narrow for two, and a fixed order settles who.
        [true, true] => (
            f64::from(u8::from(!is_senior)),
            agent.held_up.max(other.held_up),
        ),
        // Those who stand about make way.
        [true, false] if other.wish == DVec3::ZERO => (0.1, 0.0),
        [false, true] if agent.wish == DVec3::ZERO => (0.9, 0.0),
        [false, false] => (0.5, 0.0),
        [is_behind, _] => (by_place(is_behind), 0.0),
    };
    let squeeze = (1.0 - 0.25 * (waited - PATIENCE)).clamp(SQUEEZE, 1.0);
    let overlap =
        ((agent.radius + other.radius) * squeeze).min(spacing(agent, other)) - away.length();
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

/// The distance that two agents keep.
#[inline]
pub(super) fn spacing(agent: &Body, other: &Body) -> f64 {
    let queued = if agent.wish.dot(other.wish) > 0.0 {
        agent.closeness().min(other.closeness())
    } else {
        0.0
    };
    (agent.radius + other.radius) * (1.0 - CLOSING_UP * queued)
}
