//! Follows observers as they move.
//!
//! An observer wants a little more than is in range, measured from an anchor. Until it has used up
//! that slack, nothing can have come into range, so most moves cost one subtraction.

use std::num::NonZeroU32;

use slab::Slab;

use super::{
    Host, ObserverId,
    atlas::Atlas,
    client::Client,
    region::{Motion, Region, TURN_SLACK, heading, length},
    view::{Scratch, View},
};
use crate::{Observer, Shape};

/// All that a move reads and writes, in one cache line.
#[repr(align(64))]
pub(super) struct Mover {
    pub(super) motion: Motion,
    /// How far it can go before some view may need work. NaN while it is due for a refresh.
    free: f32,
    /// How far a change of velocity moves the edge of its region, in seconds.
    leverage: f32,
    /// Never zero, so that the slab needs no second line for its tag.
    serial: NonZeroU32,
    pub(super) client: u32,
}

#[repr(C)]
pub(super) struct Tracker {
    /// One for each tier.
    pub(super) views: Box<[View]>,
    /// Its motion is in the [`Mover`], and a sector faces as it did at the last scan.
    pub(super) observer: Observer,
    /// Where a sector faces now.
    pub(super) shape: Shape,
    /// It is the client's own, for the grids that are always loaded.
    pub(super) is_standing_order: bool,
    /// Every view must be surveyed and scanned, however little it has moved.
    is_reset: bool,
}

impl Tracker {
    /// The work of going through all that it is near, in [steps](super::Settings::steps_per_pass).
    #[inline]
    pub(super) fn steps(&self) -> usize {
        self.views.iter().map(|view| 1 + view.patches.len()).sum()
    }
}

#[derive(Default)]
pub(super) struct Trackers {
    movers: Slab<Mover>,
    /// In step with `movers`.
    trackers: Slab<Tracker>,
    /// Those that are due for a refresh. Some may have been removed since.
    pub(super) strayed: Vec<ObserverId>,
}

#[inline]
fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn leverage(observer: &Observer) -> f32 {
    (observer.look_ahead + observer.range_growth) as f32
}

fn motion(observer: &Observer) -> Motion {
    Motion {
        position: observer.position,
        velocity: observer.velocity,
    }
}

impl Trackers {
    pub(super) fn len(&self) -> usize {
        self.movers.len()
    }

    pub(super) fn insert(
        &mut self,
        observer: Observer,
        client: &mut Client,
        serial: NonZeroU32,
        tiers: usize,
    ) -> ObserverId {
        let place = self.movers.insert(Mover {
            motion: motion(&observer),
            free: 0.0,
            leverage: leverage(&observer),
            serial,
            client: client.id.place,
        }) as u32;
        self.trackers.insert(Tracker {
            views: (0..tiers).map(|_| View::new()).collect(),
            shape: observer.shape,
            observer,
            is_standing_order: client.observers.is_empty(),
            is_reset: false,
        });
        client.observers.push(place);
        self.reset(place);
        self.id(place)
    }

    pub(super) fn remove(&mut self, place: u32, client: &mut Client, atlas: &Atlas) {
        self.withdraw(place, client, atlas);
        self.take(place);
    }

    /// Removes it, but leaves its views holding their chunks.
    pub(super) fn take(&mut self, place: u32) -> Box<[View]> {
        self.movers.remove(place as usize);
        self.trackers.remove(place as usize).views
    }

    /// Makes it want nothing, with a view for each of the atlas's tiers.
    pub(super) fn withdraw(&mut self, place: u32, client: &mut Client, atlas: &Atlas) {
        let tracker = &mut self.trackers[place as usize];
        for view in &mut tracker.views {
            view.adopt(&mut [], tracker.observer.target, client, atlas);
        }
        tracker.views = atlas.tiers.iter().map(|_| View::new()).collect();
        client.note_movement(false);
    }

    pub(super) fn id(&self, place: u32) -> ObserverId {
        let serial = self.mover(place).serial.get();
        ObserverId { place, serial }
    }

    /// The place of its client; `None` if it has been removed.
    #[inline]
    pub(super) fn client_of(&self, id: ObserverId) -> Option<u32> {
        let mover = self.movers.get(id.place as usize)?;
        (mover.serial.get() == id.serial).then_some(mover.client)
    }

    #[inline]
    pub(super) fn get(&self, place: u32) -> &Tracker {
        &self.trackers[place as usize]
    }

    #[inline]
    pub(super) fn find(&self, id: ObserverId) -> Option<(&Mover, &Tracker)> {
        let place = id.place as usize;
        self.movers.get(place).zip(self.trackers.get(place))
    }

    #[inline]
    pub(super) fn mover(&self, place: u32) -> &Mover {
        &self.movers[place as usize]
    }

    pub(super) fn is_due(&self, place: u32) -> bool {
        self.mover(place).free.is_nan()
    }

    /// Returns whether there is such an observer.
    #[inline]
    pub(super) fn move_to(&mut self, id: ObserverId, motion: Motion) -> bool {
        let mover = self.movers.get_mut(id.place as usize);
        let Some(mover) = mover.filter(|it| it.serial.get() == id.serial) else {
            return false;
        };
        let [x, y, z] = difference(motion.position, mover.motion.position);
        let mut way = ((x * x + y * y + z * z) as f32).sqrt();
        if motion.velocity != mover.motion.velocity {
            let change = length(difference(motion.velocity, mover.motion.velocity));
            way += mover.leverage * change.min(1e30) as f32;
        }
        mover.motion = motion;
        // The factor makes up for rounding. NaN compares false, so none is listed twice.
        mover.free -= way * 1.01;
        if mover.free < 0.0 {
            mover.free = f32::NAN;
            self.strayed.push(id);
        }
        true
    }

    /// Has every view surveyed and scanned at the next refresh.
    pub(super) fn reset(&mut self, place: u32) {
        self.trackers[place as usize].is_reset = true;
        if !std::mem::replace(&mut self.movers[place as usize].free, f32::NAN).is_nan() {
            self.strayed.push(self.id(place));
        }
    }

    pub(super) fn change(
        &mut self,
        id: ObserverId,
        new: Observer,
        client: &mut Client,
        atlas: &Atlas,
    ) {
        self.move_to(id, motion(&new));
        let tracker = &mut self.trackers[id.place as usize];
        tracker.shape = new.shape;
        let has_turned = match (tracker.observer.shape, new.shape) {
            (Shape::Sector { facing: from, .. }, Shape::Sector { facing: to, .. }) => {
                match (heading(from), heading(to)) {
                    (Some(a), Some(b)) => a[0] * b[0] + a[1] * b[1] < libm::cos(TURN_SLACK),
                    (a, b) => a != b,
                }
            }
            _ => false,
        };
        if tracker.observer.is_moved(&new) && !has_turned {
            return;
        }
        if tracker.observer.target != new.target {
            self.withdraw(id.place, client, atlas);
        }
        self.movers[id.place as usize].leverage = leverage(&new);
        self.trackers[id.place as usize].observer = new;
        self.reset(id.place);
    }

    /// Moves the anchor of each view that has used more than `share` of its slack. Returns whether
    /// any was moved, and whether part of the index could not be read.
    pub(super) fn refresh(
        &mut self,
        place: u32,
        share: f64,
        client: &mut Client,
        atlas: &mut Atlas,
        scratch: &mut Scratch,
        host: &mut impl Host,
    ) -> (bool, bool) {
        let mover = &mut self.movers[place as usize];
        let tracker = &mut self.trackers[place as usize];
        let (observer, now) = (&tracker.observer, mover.motion);
        let is_reset = std::mem::take(&mut tracker.is_reset);
        let (mut free, mut has_moved, mut is_blind) = (f64::INFINITY, false, false);
        for (index, view) in tracker.views.iter_mut().enumerate() {
            let tier = &atlas.tiers[index];
            let is_used = match tracker.is_standing_order {
                true => tier.is_always_loaded,
                false => observer.loads(tier) && (tier.level == 0 || client.takes_proxies()),
            };
            if !is_used {
                view.adopt(&mut [], observer.target, client, atlas);
                view.is_blind = false;
                continue;
            }
            let region = Region::new(observer, tier, now);
            let (slack, weight) = (tier.slack, tier.climb_weight);
            let climb = if region.has_height() { weight } else { 0.0 };
            let weigh = |[x, y, z]: [f64; 3], climb: f64| length([x, y * climb, z]);
            let mut strayed = weigh(difference(now.position, view.anchor.position), climb);
            if now.velocity != view.anchor.velocity {
                let change = difference(now.velocity, view.anchor.velocity);
                strayed += f64::from(mover.leverage) * weigh(change, weight);
            }
            // Far enough out, the distance is not a number.
            if is_reset || strayed > share * slack || strayed.is_nan() {
                let is_step = strayed < 2.0 * slack && observer.priority == 0;
                client.note_movement(is_step && !is_reset);
                (view.anchor, strayed, has_moved) = (now, 0.0, true);
                if is_reset || view.needs_survey(&region, tier) {
                    view.survey(
                        index,
                        &region,
                        observer.target,
                        client,
                        atlas,
                        scratch,
                        host,
                    );
                }
                view.scan(
                    &atlas.tiers[index],
                    &region,
                    observer.target,
                    client,
                    atlas,
                    scratch,
                );
            }
            free = free.min((slack - strayed) / weight);
            is_blind |= view.is_blind;
        }
        if is_reset {
            client.note_movement(false);
        }
        scratch.steps += if has_moved { tracker.steps() } else { 1 };
        mover.free = free as f32;
        (has_moved, is_blind)
    }
}
