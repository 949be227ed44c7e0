//! One member of a crowd.

use glam::DVec3;

use crate::{Corridor, NavError, PathOptions};

/// Names an agent. Once the agent is removed, it names nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AgentId {
    pub(super) index: usize,
    pub(super) serial: u64,
}

/// How an agent moves.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Walker {
    /// Half the distance that it keeps from others, in metres; 0.01 to 100. Its distance from walls
    /// is built into the navmesh. Default 0.6.
    pub radius: f64,
    /// Agents further apart than this in height, in metres, ignore each other. Default 2.
    pub height: f64,
    /// In metres a second; above 0, and at most 1,000. Default 3.5.
    pub speed: f64,
    /// In metres a second squared; above 0. Default 8.
    pub acceleration: f64,
    /// How it plans. By default it goes as near as it can to a target that it cannot reach.
    pub paths: PathOptions,
}

impl Default for Walker {
    fn default() -> Self {
        Self {
            radius: 0.6,
            height: 2.0,
            speed: 3.5,
            acceleration: 8.0,
            paths: PathOptions {
                partial: true,
                ..PathOptions::default()
            },
        }
    }
}

impl Walker {
    pub(super) fn check(&self) -> Result<(), NavError> {
        NavError::unless(
            (0.01..=100.0).contains(&self.radius),
            "radius",
            "from 0.01 to 100",
        )?;
        NavError::unless(self.height > 0.0, "height", "above 0")?;
        NavError::unless(
            self.speed > 0.0 && self.speed <= 1e3,
            "speed",
            "above 0, and at most 1,000",
        )?;
        NavError::unless(self.acceleration > 0.0, "acceleration", "above 0")
    }
}

/// What an agent is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Activity {
    /// It has no target, and only makes way for others.
    Idle,
    /// It has a new target, and waits for its turn to plan.
    Planning,
    /// It is on its way.
    Walking,
    /// It is crossing the link with this user id, in a straight line at its own speed.
    OnLink(u32),
    /// It has reached its target, or the huddle of others who have.
    Arrived,
    /// There is no way to its target. It sets off again if a change to the navmesh opens one.
    Blocked,
    /// The tile under it is gone. It waits where it is for another.
    Stranded,
}

/// A member of a [`Crowd`](super::Crowd).
#[derive(Clone, Debug)]
pub struct Agent {
    pub(super) serial: u64,
    pub(super) walker: Walker,
    pub(super) corridor: Corridor,
    pub(super) activity: Activity,
    pub(super) target: Option<[f64; 3]>,
    pub(super) must_plan: bool,
    /// Position and velocity in world space, as of the last update.
    pub(super) shown: [[f64; 3]; 2],
    /// The rest is in mesh space.
    pub(super) point: DVec3,
    pub(super) velocity: DVec3,
    /// The velocity that it would have if it were alone.
    pub(super) wish: DVec3,
    /// The start of the link that it is taking, until it has been there.
    pub(super) takeoff: Option<DVec3>,
    /// Seconds for which it has been stuck beside a wall, less those for which it has not.
    pub(super) held_up: f64,
}

impl Agent {
    /// Where it is.
    pub fn position(&self) -> [f64; 3] {
        self.shown[0]
    }

    /// In metres a second.
    pub fn velocity(&self) -> [f64; 3] {
        self.shown[1]
    }

    /// What it is doing.
    pub fn activity(&self) -> Activity {
        self.activity
    }

    /// Its way ahead.
    pub fn corridor(&self) -> &Corridor {
        &self.corridor
    }

    /// Whether others must mind it, and can push it.
    pub(super) fn is_afoot(&self) -> bool {
        !matches!(self.activity, Activity::OnLink(_) | Activity::Stranded)
    }
}
