//! Follows observers, which Unreal calls streaming sources, as they move.
//!
//! An observer requests a margin more than is in range, measured from its *anchor*: where it was at
//! its last scan. Until it has moved by that margin nothing else can have come into range, so most
//! moves cost one subtraction.

mod region;
mod view;

use std::num::NonZeroU32;

use crate::schedule::{
    client::{Client, Rescan},
    interface::{ClientSlot, Host, ObserverId, ObserverSlot},
    resident::{GridLevelId, MIN_MARGIN, ResidentIndex, heading, length},
    tables::{Id, IdSlab},
};
use crate::{Observer, Shape};
use region::TURN_MARGIN;
pub(super) use region::{Motion, Region};
pub(super) use view::{NearbyChunk, Scratch, View};

/// Distances are counted this much longer, so that rounding to `f32` never makes a scan late.
const ROUNDING_ALLOWANCE: f32 = 1.01;

/// All of an observer that a move reads and writes, in one cache line.
#[repr(align(64))]
pub(crate) struct Movement {
    pub(crate) motion: Motion,
    /// How far it can go before some view may need a scan. NaN while it is listed as due.
    margin_left: f32,
    /// How far a change of velocity of 1 m/s moves the edge of its region, in metres.
    velocity_weight: f32,
    /// Never zero, so that the slab needs no second line for its tag.
    serial: NonZeroU32,
    pub(crate) client: ClientSlot,
}

/// The rest of an observer, which only a scan reads.
#[repr(C)]
pub(crate) struct ObserverState {
    /// One for each grid level.
    pub(crate) views: Box<[View]>,
    /// Its true motion is in the [`Movement`], and a sector faces as it did at the last scan.
    pub(crate) settings: Observer,
    /// Where a sector faces now.
    pub(crate) shape: Shape,
    /// It came with its client, to request the grids that are always loaded.
    is_built_in: bool,
    /// Every view must query the index and be scanned, however little it has moved.
    needs_full_scan: bool,
}

impl ObserverState {
    /// The work of going through all that it is near, in [steps](crate::schedule::Settings::steps_per_pass).
    #[inline]
    pub(crate) fn steps(&self) -> usize {
        self.views.iter().map(|view| 1 + view.chunks.len()).sum()
    }
}

/// What [`Observers::scan`] found.
#[derive(Default)]
pub(crate) struct Scanned {
    pub(crate) has_new_anchor: bool,
    pub(crate) has_unread_pages: bool,
}

/// The observers of all clients.
#[derive(Default)]
pub(crate) struct Observers {
    movements: IdSlab<ObserverSlot, Movement>,
    /// In step with `movements`.
    states: IdSlab<ObserverSlot, ObserverState>,
    /// Those that are due for a scan. Some may have been removed since.
    pub(crate) due: Vec<ObserverId>,
    /// The first scan after a jump waits for the whole margin, as all others do.
    pub(crate) are_unstaggered: bool,
}

/// How far an observer moves from where it joined or jumped to before its next scan: from half of the
/// margin to all of it. Otherwise those that start together would keep coming due together.
fn staggered(margin: f64, slot: ObserverSlot) -> f64 {
    // Multiples of the golden ratio spread evenly, however many there are.
    let share = 1.0 - (slot.index() as f64 * 0.618_033_988_749_895).fract() / 2.0;
    (margin * share).max(MIN_MARGIN)
}

#[inline]
fn difference(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[0] - b[0], a[1] - b[1], a[2] - b[2]]
}

fn velocity_weight(observer: &Observer) -> f32 {
    (observer.look_ahead + observer.range_growth) as f32
}

fn motion(observer: &Observer) -> Motion {
    Motion {
        position: observer.position,
        velocity: observer.velocity,
    }
}

/// Whether a sector has turned by more than its margin.
fn has_turned(from: Shape, to: Shape) -> bool {
    let (Shape::Sector { facing: from, .. }, Shape::Sector { facing: to, .. }) = (from, to) else {
        return false;
    };
    match (heading(from), heading(to)) {
        (Some(a), Some(b)) => a[0] * b[0] + a[1] * b[1] < libm::cos(TURN_MARGIN),
        (a, b) => a != b,
    }
}

impl Observers {
    pub(crate) fn len(&self) -> usize {
        self.movements.len()
    }

    pub(crate) fn insert(
        &mut self,
        observer: Observer,
        client: &mut Client,
        serial: NonZeroU32,
        index: &ResidentIndex,
    ) -> ObserverId {
        let slot = self.movements.insert(Movement {
            motion: motion(&observer),
            margin_left: 0.0,
            velocity_weight: velocity_weight(&observer),
            serial,
            client: client.id.slot,
        });
        self.states.insert(ObserverState {
            views: index.grid_levels.iter().map(|_| View::new()).collect(),
            shape: observer.shape,
            settings: observer,
            is_built_in: client.observers.is_empty(),
            needs_full_scan: false,
        });
        client.observers.push(slot);
        self.force_full_scan(slot);
        self.id(slot)
    }

    pub(crate) fn remove(
        &mut self,
        slot: ObserverSlot,
        client: &mut Client,
        index: &ResidentIndex,
    ) {
        client.observers.retain(|&it| it != slot);
        self.withdraw_requests(slot, client, index);
        self.take_views(slot);
    }

    /// Removes it, but leaves its views with their references to the index.
    pub(crate) fn take_views(&mut self, slot: ObserverSlot) -> Box<[View]> {
        self.movements.remove(slot);
        self.states.remove(slot).views
    }

    /// Makes it request nothing, with an empty view for each of the index's grid levels.
    pub(crate) fn withdraw_requests(
        &mut self,
        slot: ObserverSlot,
        client: &mut Client,
        index: &ResidentIndex,
    ) {
        let state = &mut self.states[slot];
        for view in &mut state.views {
            view.replace_chunks(&mut [], state.settings.target, client, index);
        }
        state.views = index.grid_levels.iter().map(|_| View::new()).collect();
        client.invalidate_ranks();
    }

    pub(crate) fn id(&self, slot: ObserverSlot) -> ObserverId {
        let serial = self.movement(slot).serial.get();
        ObserverId { slot, serial }
    }

    /// `None` if it has been removed.
    #[inline]
    pub(crate) fn client_of(&self, id: ObserverId) -> Option<ClientSlot> {
        let movement = self.movements.get(id.slot)?;
        (movement.serial.get() == id.serial).then_some(movement.client)
    }

    #[inline]
    pub(crate) fn state(&self, slot: ObserverSlot) -> &ObserverState {
        &self.states[slot]
    }

    #[inline]
    pub(crate) fn movement(&self, slot: ObserverSlot) -> &Movement {
        &self.movements[slot]
    }

    /// Whichever observer has this slot now.
    #[inline]
    pub(crate) fn get(&self, slot: ObserverSlot) -> Option<(&Movement, &ObserverState)> {
        self.movements.get(slot).zip(self.states.get(slot))
    }

    pub(crate) fn is_due(&self, slot: ObserverSlot) -> bool {
        self.movement(slot).margin_left.is_nan()
    }

    /// Returns whether there is such an observer.
    #[inline]
    pub(crate) fn move_to(&mut self, id: ObserverId, motion: Motion) -> bool {
        let movement = self.movements.get_mut(id.slot);
        let Some(movement) = movement.filter(|it| it.serial.get() == id.serial) else {
            return false;
        };
        let [x, y, z] = difference(motion.position, movement.motion.position);
        let mut distance = ((x * x + y * y + z * z) as f32).sqrt();
        if motion.velocity != movement.motion.velocity {
            let change = length(difference(motion.velocity, movement.motion.velocity));
            // The limit keeps it finite in `f32`, since a weight of 0 times infinity is NaN.
            distance += movement.velocity_weight * change.min(1e30) as f32;
        }
        movement.motion = motion;
        movement.margin_left -= distance * ROUNDING_ALLOWANCE;
        // NaN compares false, so none is listed twice.
        if movement.margin_left < 0.0 {
            movement.margin_left = f32::NAN;
            self.due.push(id);
        }
        true
    }

    /// In the next pass, every view queries the index and is scanned.
    pub(crate) fn force_full_scan(&mut self, slot: ObserverSlot) {
        self.states[slot].needs_full_scan = true;
        if !std::mem::replace(&mut self.movements[slot].margin_left, f32::NAN).is_nan() {
            self.due.push(self.id(slot));
        }
    }

    pub(crate) fn change(
        &mut self,
        id: ObserverId,
        new: Observer,
        client: &mut Client,
        index: &ResidentIndex,
    ) {
        self.move_to(id, motion(&new));
        let state = &mut self.states[id.slot];
        state.shape = new.shape;
        if state.settings.differs_only_in_motion(&new)
            && !has_turned(state.settings.shape, new.shape)
        {
            return;
        }
        if state.settings.target != new.target {
            self.withdraw_requests(id.slot, client, index);
        }
        self.movements[id.slot].velocity_weight = velocity_weight(&new);
        self.states[id.slot].settings = new;
        self.force_full_scan(id.slot);
    }

    /// Moves the anchor of each view that has used enough of its margin, and scans it.
    pub(crate) fn scan(
        &mut self,
        slot: ObserverSlot,
        rescan: Rescan,
        client: &mut Client,
        index: &mut ResidentIndex,
        scratch: &mut Scratch,
        host: &mut impl Host,
    ) -> Scanned {
        let movement = &mut self.movements[slot];
        let state = &mut self.states[slot];
        let observer = &state.settings;
        let motion = movement.motion;
        let is_full_scan = std::mem::take(&mut state.needs_full_scan);
        let mut margin_left = f64::INFINITY;
        let mut scanned = Scanned::default();
        for (number, view) in state.views.iter_mut().enumerate() {
            let level_id = GridLevelId::from_index(number);
            let level = index.grid_level(level_id);
            let is_used = if state.is_built_in {
                level.is_always_loaded
            } else {
                observer.loads(level)
                    && (level.hlod_level == 0 || client.subscription.takes_proxies())
            };
            if !is_used {
                view.replace_chunks(&mut [], observer.target, client, index);
                view.has_unread_pages = false;
                continue;
            }
            let region = Region::new(observer, level, motion);
            let margin = level.margin;
            let climb_weight = level.climb_weight;
            let weigh = |[x, y, z]: [f64; 3], climb: f64| length([x, y * climb, z]);
            let climb = if region.has_height() {
                climb_weight
            } else {
                0.0
            };
            let mut drift = weigh(difference(motion.position, view.anchor.position), climb);
            if motion.velocity != view.anchor.velocity {
                let change = difference(motion.velocity, view.anchor.velocity);
                drift += f64::from(movement.velocity_weight) * weigh(change, climb_weight);
            }
            // Far enough out, the distance is not a number.
            if is_full_scan || drift > rescan.share_of_margin() * view.due_at || drift.is_nan() {
                // Within two margins it has walked, and what it newly wants is at the edge of its range.
                let has_walked = !is_full_scan && drift < 2.0 * margin;
                // Newly wanted cells are queued without the observer's priority, so one with any needs a ranking.
                if has_walked && observer.priority == 0 {
                    client.note_short_move();
                } else {
                    client.invalidate_ranks();
                }
                view.anchor = motion;
                view.due_at = if has_walked || self.are_unstaggered {
                    margin
                } else {
                    staggered(margin, slot)
                };
                drift = 0.0;
                scanned.has_new_anchor = true;
                if is_full_scan || view.needs_query(&region, level) {
                    view.query_index(level_id, &region, client, index, scratch, host);
                    view.replace_chunks(&mut scratch.found, observer.target, client, index);
                }
                view.scan(
                    index.grid_level(level_id),
                    &region,
                    observer.target,
                    client,
                    index,
                    scratch,
                );
            }
            // The next moves may all be climbs.
            margin_left = margin_left.min((view.due_at - drift) / climb_weight);
            scanned.has_unread_pages |= view.has_unread_pages;
        }
        if is_full_scan {
            client.invalidate_ranks();
        }
        scratch.steps += if scanned.has_new_anchor {
            state.steps()
        } else {
            1
        };
        movement.margin_left = margin_left as f32;
        scanned
    }
}
