//! What each agent makes of the navmesh as it is now, before any planning.

use super::World;
use super::agent::{Activity, Agent};
use super::planning::Need;

/// An agent that has strayed asks for a tighter way once in this many updates, and one that is
/// travelling looks for ground to land on.
const TIGHTENING_PERIOD: u64 = 32;
const LANDING_PERIOD: u64 = 8;

impl Agent {
    #[inline]
    pub(super) fn review(&mut self, world: World<'_>, now: u64) {
        let is_turn = |period| (now + self.body.serial).is_multiple_of(period);
        let (may_tighten, may_land) = (is_turn(TIGHTENING_PERIOD), is_turn(LANDING_PERIOD));
        let has_changed = self.corridor.revision != world.mesh.revision;
        match self.body.activity {
            Activity::OnLink(_) => {}
            _ if self.body.is_afoot => {
                if has_changed {
                    self.heed_change(world, now);
                }
                if self.request.is_none() && self.body.is_afoot {
                    if self.corridor.can_extend(world.mesh) {
                        self.ask(Need::NextLeg, now);
                    } else if may_tighten
                        && self.corridor.has_strayed()
                        && self.body.activity == Activity::Walking
                    {
                        self.ask(Need::Tightening, now);
                    }
                }
            }
            Activity::Stranded if has_changed => self.find_ground(world, now),
            Activity::Stranded => {}
            _ => {
                if may_land && self.corridor.land(world.mesh).is_some() {
                    self.resume(world, now);
                }
            }
        }
    }

    pub(super) fn heed_change(&mut self, world: World<'_>, now: u64) {
        let mesh = world.mesh;
        if mesh.key(self.corridor.position().polygon).is_err() {
            return self.find_ground(world, now);
        }
        let is_intact = self.corridor.is_intact(mesh);
        if self.target.is_none() {
            self.corridor.stand(mesh);
        } else if !is_intact {
            self.heading = None;
            self.ask(Need::Repair, now);
        } else if self.corridor.falls_short() {
            self.ask(Need::Retry, now);
        }
        self.corridor.revision = mesh.revision;
    }

    /// The agent's own polygon has gone.
    fn find_ground(&mut self, World { mesh, graph }: World<'_>, now: u64) {
        let tile = self.corridor.tile;
        // The ground is still there, so the agent must not be moved to the nearest that is loaded.
        let is_unloaded =
            mesh.tile(tile).is_none() && graph.is_some_and(|it| it.summary(tile).is_some());
        self.corridor.revision = mesh.revision;
        if !is_unloaded && self.corridor.rescue(mesh).is_ok() {
            return self.resume(World { mesh, graph }, now);
        }
        if !self.body.is_afoot {
            return;
        }
        let is_under_way = !matches!(
            self.body.activity,
            Activity::Idle | Activity::Arrived | Activity::Blocked
        );
        let goes_on = is_unloaded && self.travels_unloaded && is_under_way;
        self.request = self.request.filter(|it| it.need == Need::Target);
        if goes_on && self.corridor.has_route() && self.request.is_none() {
            self.corridor.drop_passed_points();
            return self.lift(Activity::Travelling);
        }
        self.lift(Activity::Stranded);
        if goes_on {
            self.ask(Need::Target, now);
        }
    }

    /// The agent is on new ground, with no way ahead yet.
    fn resume(&mut self, world: World<'_>, now: u64) {
        self.ticket = self.ticket.wrapping_add(1);
        if self.target.is_none() {
            return self.set_down(world.mesh, Activity::Idle);
        }
        self.set_down(world.mesh, Activity::Planning);
        self.ask(Need::Repair, now);
    }
}
