//! One step of a crowd: wish, steer, move, push apart.

use glam::DVec3;

use super::agent::{Activity, Agent, Body, Heading};
use super::avoidance::{shove, spacing, steer};
use super::threads::for_each_agent;
use super::{Crowd, World};
use crate::{NavMesh, Scratch};

/// Rounds of pushing apart in one step. Pressure travels one agent further in each.
const ROUNDS: usize = 4;
/// How near its target an agent must come, in metres; and how near the edge of what is loaded.
const ARRIVAL: f64 = 0.1;
const EDGE_ARRIVAL: f64 = 2.0;
/// The most seconds of being held up that are remembered.
const LONGEST_GRUDGE: f64 = 3.0;
/// Neighbours and walls are looked for at least once in this many steps.
const LONGEST_PERIOD: u64 = 4;
/// An agent keeps its corner until it is this many metres off the line to it.
const DRIFT: f64 = 0.25;
/// An agent that is pressed within this share of its distance from another eases off by this share a round.
const CRUSH: f64 = 0.85;
const EASING: f64 = 0.15;
/// An agent that is held back in a queue loses its stride over this many seconds, so it is off at once when a gap opens.
const PERSISTENCE: f64 = 0.6;
/// A second of free walking makes up for this many in a queue, so that moving up does not end it.
const RECOVERY: f64 = 0.25;

impl Crowd {
    /// `self.bodies` must be up to date, and is again afterwards.
    pub(super) fn step(&mut self, world: World<'_>, seconds: f64) {
        let (mesh, space, now) = (world.mesh, &world.mesh.space, self.updates);
        self.grid.fill(space, &self.bodies, self.largest_radius);
        self.steps += 1;
        // No two can come from out of range to touching between one look and the next.
        let period = (self.largest_radius / (self.highest_speed * seconds)) as u64;
        let period = if std::mem::take(&mut self.has_new_places) {
            1
        } else {
            period.clamp(1, LONGEST_PERIOD)
        };
        let (steps, agents, scratches) = (self.steps, &mut self.agents[..], &mut self.scratches);
        let is_turn = |place: usize| (steps + place as u64).is_multiple_of(period);

        let (before, grid) = (&self.bodies, &self.grid);
        self.moved.resize(before.len(), before[0]);
        for_each_agent(
            agents,
            &mut self.moved,
            scratches,
            |place, agent, scratch| {
                if is_turn(place) {
                    agent.find_neighbors(mesh, grid, place);
                }
                agent.body.is_crowded = false;
                if agent.body.is_afoot {
                    agent.body.wish = agent.find_wish(mesh, seconds);
                }
                match agent.body.activity {
                    _ if agent.body.is_afoot => agent.walk(mesh, before, seconds, scratch),
                    Activity::OnLink(_) => agent.cross_link(world, seconds, now),
                    Activity::Travelling => agent.travel(mesh, seconds),
                    _ => {}
                }
                agent.body
            },
        );

        let (moved, [points, pushed]) = (&self.moved, &mut self.points);
        points.clear();
        points.extend(moved.iter().map(|body| body.point));
        pushed.resize(points.len(), DVec3::ZERO);
        for _ in 0..ROUNDS {
            for_each_agent(agents, pushed, scratches, |place, agent, scratch| {
                if !moved[place].is_crowded {
                    return points[place];
                }
                agent.make_room(mesh, moved, points, seconds, scratch);
                agent.body.point
            });
            std::mem::swap(points, pushed);
            if points == pushed {
                break;
            }
        }

        self.huddles.clear();
        for body in moved
            .iter()
            .filter(|body| body.is_crowded && has_stopped(body))
        {
            *self.huddles.entry(body.goal).or_default() += 1;
        }
        let (starts, huddles) = (pushed, &self.huddles);
        starts
            .iter_mut()
            .zip(&self.bodies)
            .for_each(|(start, body)| *start = body.point);
        for_each_agent(
            agents,
            &mut self.bodies,
            scratches,
            |place, agent, scratch| {
                agent.measure_speed(mesh, starts[place], seconds);
                agent.measure_delay(mesh, seconds, is_turn(place), scratch);
                if agent.body.is_crowded
                    && agent.body.activity == Activity::Walking
                    && let Some(&count) = huddles.get(&agent.body.goal)
                    && agent.has_joined_huddle(moved, count)
                {
                    agent.halt();
                }
                agent.show(mesh);
                agent.body
            },
        );
    }
}

fn has_stopped(body: &Body) -> bool {
    matches!(
        body.activity,
        Activity::Arrived | Activity::Blocked | Activity::Waiting
    )
}

impl Agent {
    #[inline]
    pub(super) fn show(&mut self, mesh: &NavMesh) {
        let (space, body) = (&mesh.space, &self.body);
        self.shown = if body.activity == Activity::Stranded {
            // The navmesh may be empty now, and have lost its axes.
            [self.shown[0], [0.0; 3]]
        } else {
            [
                space.to_world(body.point),
                space.direction_to_world(body.velocity),
            ]
        };
    }

    fn find_neighbors(&mut self, mesh: &NavMesh, grid: &super::Grid, place: usize) {
        self.neighbors = if self.body.is_afoot {
            grid.neighbors(&mesh.space, place, self.body.point, self.height)
        } else {
            Default::default()
        };
    }

    /// The corner to steer for. Pulling the string is most of an agent's work, so the last one
    /// serves while the agent keeps to the line that leads there.
    #[inline]
    fn find_heading(&mut self, mesh: &NavMesh, seconds: f64) -> Option<Heading> {
        let (space, point) = (&mesh.space, self.body.point);
        let holds = |Heading { corner, line }: &Heading| {
            let (left, to_go) = (space.left_of(line[0], line[1]), line[1] - point);
            let (aside, length) = (left.dot(to_go), left.length_squared());
            let ahead = space.level(point, line[1] - line[0]).dot(to_go);
            let stride = if corner.is_end {
                0.0
            } else {
                self.speed * seconds
            };
            aside * aside <= DRIFT * DRIFT * length
                && ahead > 0.0
                && ahead * ahead > stride * stride * length
        };
        if !self.heading.as_ref().is_some_and(holds) {
            self.heading = self.corridor.corners(mesh).next().map(|corner| Heading {
                corner,
                line: [point, space.to_mesh(corner.point)],
            });
        }
        self.heading
    }

    /// The velocity that leads to the next corner. Arrives, or steps onto a link, if it is there.
    #[inline]
    fn find_wish(&mut self, mesh: &NavMesh, seconds: f64) -> DVec3 {
        let is_going = matches!(self.body.activity, Activity::Walking | Activity::Planning);
        let Some(Heading { corner, line }) =
            is_going.then(|| self.find_heading(mesh, seconds)).flatten()
        else {
            return DVec3::ZERO;
        };
        let to_go = mesh.space.level(self.body.point, line[1] - self.body.point);
        let (distance, mut speed) = (to_go.length(), self.speed);
        if let Some(user_id) = corner.link.filter(|_| distance < 1.5 * self.body.radius) {
            if self.corridor.take_link(mesh).is_some() {
                self.takeoff = Some(line[1]);
                self.lift(Activity::OnLink(user_id));
            }
            return DVec3::ZERO;
        } else if corner.is_end {
            if distance
                < if self.corridor.is_on_leg() {
                    EDGE_ARRIVAL
                } else {
                    ARRIVAL
                }
            {
                self.halt();
                return DVec3::ZERO;
            }
            // Half of what it could brake from, which leaves room to turn as well.
            speed = speed.min((self.acceleration * distance).sqrt());
        }
        to_go * (speed / distance.max(1e-9))
    }

    #[inline]
    fn walk(&mut self, mesh: &NavMesh, bodies: &[Body], seconds: f64, scratch: &mut Scratch) {
        let (body, mut is_crowded) = (&self.body, false);
        let others = self.neighbors.iter().map(|other| &bodies[other]);
        let mut others = others.filter(|other| other.is_afoot).inspect(|other| {
            // Each may walk one stride and be pushed another.
            let reach = body.radius + other.radius + 3.0 * self.speed * seconds;
            is_crowded |= body.point.distance_squared(other.point) < reach * reach;
        });
        let wanted = steer(&mesh.space, body, others.by_ref());
        others.for_each(drop);
        let change = (wanted - self.drive).clamp_length_max(self.acceleration * seconds);
        self.body.is_crowded = is_crowded;
        self.drive += change;
        self.shift(mesh, self.drive * seconds, scratch);
    }

    #[inline]
    fn make_room(
        &mut self,
        mesh: &NavMesh,
        bodies: &[Body],
        points: &[DVec3],
        seconds: f64,
        scratch: &mut Scratch,
    ) {
        let (body, mut push) = (&self.body, DVec3::ZERO);
        for place in self.neighbors.iter() {
            let (away, other) = (
                mesh.space.level(body.point, body.point - points[place]),
                &bodies[place],
            );
            if away.length_squared() < (body.radius + other.radius).powi(2) && other.is_afoot {
                push += shove(&mesh.space, body, other, away);
                let (squared, pressing) = (away.length_squared(), self.drive.dot(away));
                if pressing < 0.0 && squared < (CRUSH * spacing(body, other)).powi(2) {
                    self.drive -= away * (EASING * pressing / squared);
                }
            }
        }
        self.shift(mesh, push.clamp_length_max(self.speed * seconds), scratch);
    }

    #[inline]
    fn shift(&mut self, mesh: &NavMesh, by: DVec3, scratch: &mut Scratch) {
        let wanted = self.body.point + by;
        if by.length_squared() > 1e-8
            && let Ok(point) = self.corridor.slide_to(mesh, wanted, scratch)
        {
            self.body.point = point;
            // A wall in the way means that the corner is no longer in sight.
            if mesh.space.level(point, wanted - point).length_squared() > 1e-6 {
                self.heading = None;
            }
        }
    }

    fn cross_link(&mut self, world: World<'_>, seconds: f64, now: u64) {
        let landing = || world.mesh.space.to_mesh(self.corridor.position().point);
        let next = self.takeoff.unwrap_or_else(landing);
        self.body.point = self.body.point.move_towards(next, self.speed * seconds);
        if self.body.point == next && self.takeoff.take().is_none() {
            self.set_down(world.mesh, Activity::Walking);
            if self.corridor.revision != world.mesh.revision {
                self.heed_change(world, now);
            }
        }
    }

    fn travel(&mut self, mesh: &NavMesh, seconds: f64) {
        if self.corridor.travel(self.speed * seconds) && self.request.is_none() {
            self.body.activity = Activity::Arrived;
        }
        self.body.point = mesh.space.to_mesh(self.corridor.position().point);
    }

    #[inline]
    fn measure_speed(&mut self, mesh: &NavMesh, start: DVec3, seconds: f64) {
        let body = &mut self.body;
        let moved = (body.point - start) * seconds.recip();
        let moved = if body.is_afoot {
            mesh.space.level(body.point, moved)
        } else {
            moved
        };
        body.velocity = moved.clamp_length_max(self.speed);
        let lost = (seconds / (PERSISTENCE * body.closeness())).min(1.0);
        self.drive = mesh
            .space
            .level(body.point, self.drive.lerp(body.velocity, lost));
    }

    #[inline]
    fn measure_delay(
        &mut self,
        mesh: &NavMesh,
        seconds: f64,
        may_look: bool,
        scratch: &mut Scratch,
    ) {
        let body = &mut self.body;
        let is_slow = body.velocity.dot(body.wish) < 0.1 * body.wish.length_squared();
        if is_slow && may_look {
            let (position, filter) = (self.corridor.position(), &self.corridor.options().filter);
            let wall = mesh.nearest_wall(position, body.radius, filter, scratch);
            self.is_beside_wall = matches!(wall, Ok(Some(_)));
        }
        let is_queuing = body.velocity.dot(body.wish) < 0.8 * body.wish.length_squared();
        body.queued = (body.queued
            + if is_queuing {
                seconds
            } else {
                -RECOVERY * seconds
            })
        .clamp(0.0, Body::LONGEST_QUEUED);
        let waited = if is_slow && self.is_beside_wall {
            seconds
        } else {
            -seconds
        };
        body.held_up = (body.held_up + waited).clamp(0.0, LONGEST_GRUDGE);
    }

    /// Many who share a target cannot all stand on it. Touching one who has stopped there will do,
    /// once the agent is as near as their number allows, or can get no nearer.
    fn has_joined_huddle(&self, bodies: &[Body], count: u32) -> bool {
        let body = &self.body;
        let stop = match self.corridor.outcome() {
            crate::Outcome::Complete => Activity::Arrived,
            _ if self.corridor.is_on_leg() => Activity::Waiting,
            _ => Activity::Blocked,
        };
        let touches = |other: &Body| {
            (other.goal, other.activity) == (body.goal, stop)
                && other.point.distance(body.point) < 1.05 * (body.radius + other.radius)
        };
        let extent = body.radius * (1.0 + 1.3 * f64::from(count).sqrt());
        let is_near = |it: Heading| it.corner.is_end && it.line[1].distance(body.point) < extent;
        self.neighbors.iter().any(|other| touches(&bodies[other]))
            && (body.held_up == LONGEST_GRUDGE || self.heading.is_some_and(is_near))
    }
}
