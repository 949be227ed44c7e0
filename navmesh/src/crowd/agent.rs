//! One member of a crowd.

use glam::DVec3;

use super::neighbors::Neighbors;
use super::planning::Request;
use crate::query::hash_words;
use crate::{Corner, Corridor, NavError, NavMesh, Outcome, PathOptions};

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
    /// Whether it goes on where tiles are not loaded, straight from point to point of its coarse
    /// route. By default it waits for them.
    pub travels_unloaded: bool,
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
            travels_unloaded: false,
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
    /// It waits for its turn to plan. If that will be long, it sets off along a coarse route meanwhile.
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
    /// Its route goes on through tiles that are not loaded, and it waits at the edge for them.
    Waiting,
    /// It follows its route where tiles are not loaded, and meets no one.
    Travelling,
}

/// What others see of an agent, in mesh space.
#[derive(Clone, Copy, Debug)]
pub(super) struct Body {
    pub(super) point: DVec3,
    pub(super) velocity: DVec3,
    /// The velocity that it would have if it were alone.
    pub(super) wish: DVec3,
    pub(super) radius: f64,
    /// Seconds for which it has been stuck beside a wall, less those for which it has not.
    pub(super) held_up: f64,
    /// Seconds for which it has been slowed, less half of those for which it has not.
    pub(super) queued: f64,
    pub(super) serial: u64,
    /// The same for agents with one target and one filter.
    pub(super) goal: u64,
    pub(super) activity: Activity,
    /// Whether others must mind it, and can push it.
    pub(super) is_afoot: bool,
    /// Whether it may touch another in this step.
    pub(super) is_crowded: bool,
}

impl Body {
    /// The most that `queued` can be. The last second of it makes a queue.
    pub(super) const LONGEST_QUEUED: f64 = 5.0;

    /// From 0 to 1, how far it behaves as in a queue. A short delay in the open does not count.
    #[inline]
    pub(super) fn closeness(&self) -> f64 {
        (self.queued - (Self::LONGEST_QUEUED - 1.0)).max(0.0)
    }
}

/// The corner that an agent steers for, and where it was when that was found, in mesh space.
#[derive(Clone, Copy, Debug)]
pub(super) struct Heading {
    pub(super) corner: Corner,
    pub(super) line: [DVec3; 2],
}

/// A member of a [`Crowd`](super::Crowd).
#[derive(Clone, Debug)]
pub struct Agent {
    pub(super) body: Body,
    /// The velocity that its own legs give it, before walls and pushes.
    pub(super) drive: DVec3,
    pub(super) height: f64,
    pub(super) speed: f64,
    pub(super) acceleration: f64,
    pub(super) travels_unloaded: bool,
    pub(super) corridor: Corridor,
    pub(super) target: Option<[f64; 3]>,
    pub(super) request: Option<Request>,
    /// Counts the times that a search under way for it has become useless.
    pub(super) ticket: u32,
    /// Position and velocity in world space, as of the last update.
    pub(super) shown: [[f64; 3]; 2],
    pub(super) heading: Option<Heading>,
    pub(super) neighbors: Neighbors,
    /// The start of the link that it is taking, until it has been there.
    pub(super) takeoff: Option<DVec3>,
    pub(super) is_beside_wall: bool,
    filter_hash: u64,
}

impl Agent {
    pub(super) fn new(mesh: &NavMesh, corridor: Corridor, walker: &Walker, serial: u64) -> Self {
        let point = corridor.position().point;
        Self {
            body: Body {
                point: mesh.space.to_mesh(point),
                velocity: DVec3::ZERO,
                wish: DVec3::ZERO,
                radius: walker.radius,
                held_up: 0.0,
                queued: 0.0,
                serial,
                goal: 0,
                activity: Activity::Idle,
                is_afoot: true,
                is_crowded: false,
            },
            drive: DVec3::ZERO,
            height: walker.height,
            speed: walker.speed,
            acceleration: walker.acceleration,
            travels_unloaded: walker.travels_unloaded,
            corridor,
            target: None,
            request: None,
            ticket: 0,
            shown: [point, [0.0; 3]],
            heading: None,
            neighbors: Neighbors::default(),
            takeoff: None,
            is_beside_wall: false,
            filter_hash: walker.paths.filter.hash(),
        }
    }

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
        self.body.activity
    }

    /// Its way ahead.
    pub fn corridor(&self) -> &Corridor {
        &self.corridor
    }

    /// Names the flow field that leads it to a point.
    pub(super) fn goal_at(&self, point: [f64; 3]) -> u64 {
        let numbers = point
            .map(f64::to_bits)
            .into_iter()
            .chain([self.filter_hash]);
        hash_words(numbers.flat_map(|it| [it as u32, (it >> 32) as u32]))
    }

    /// Puts it on its feet, where its corridor has it.
    pub(super) fn set_down(&mut self, mesh: &NavMesh, activity: Activity) {
        self.body.point = mesh.space.to_mesh(self.corridor.position().point);
        (self.body.activity, self.body.is_afoot, self.heading) = (activity, true, None);
    }

    /// Takes it off the navmesh.
    pub(super) fn lift(&mut self, activity: Activity) {
        (self.body.activity, self.body.is_afoot, self.heading) = (activity, false, None);
        (self.body.wish, self.ticket) = (DVec3::ZERO, self.ticket.wrapping_add(1));
    }

    /// Stops at the end of its corridor, or as near as others let it come.
    pub(super) fn halt(&mut self) {
        self.body.activity = match self.corridor.outcome() {
            _ if self.request.is_some_and(|it| it.is_for_a_new_way()) => Activity::Planning,
            Outcome::Complete => Activity::Arrived,
            _ if !self.corridor.is_on_leg() => Activity::Blocked,
            _ if !self.travels_unloaded => Activity::Waiting,
            _ => {
                self.corridor.leave_leg();
                self.request = None;
                return self.lift(Activity::Travelling);
            }
        };
    }
}
