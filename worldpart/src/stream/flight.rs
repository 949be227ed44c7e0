//! Flies one observer along a route, with a model of a disk and of a game, and finds the pop-ins.
//!
//! The disk reads one part at a time, in the scheduler's order, and never the same part twice. The
//! game acks everything at the start of the next frame.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use rustc_hash::FxHashMap;

use crate::{
    Cause, CellKey, Channels, Explanation, Extent, InputError, LayerState, Observer, World,
    WorldError,
    schedule::{
        Availability, ClientId, DISK_REMEDY, Decision, Host, Limits, ObserverId, Part, Scheduler,
        Settings, Step,
    },
};

const FRAME: Duration = Duration::from_nanos(1_000_000_000 / 60);
/// The longest flight, and the longest wait at either end of it.
const LONGEST: Duration = Duration::from_secs(24 * 3600);

/// A route, and the machine and the client that fly it at 60 frames a second.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Flight {
    /// It waits at the first point until all is loaded, flies through the others, and waits again.
    pub route: Vec<[f64; 3]>,
    /// In metres a second. Default 30.
    pub speed: f64,
    /// What the disk reads in a second. Default 100 MB.
    pub bytes_per_second: u64,
    /// What each read takes on top of that. Default 0.1 ms.
    pub seek_time: Duration,
    /// Its position is set by the route, and a sector faces along it.
    pub observer: Observer,
    /// Whether the observer gives its velocity. Default true.
    pub gives_velocity: bool,
    /// The client's limits. Default 64 loads in flight, as in the daemon.
    pub limits: Limits,
    /// The client's channels. Default all.
    pub channels: Channels,
    /// The layers whose state it chooses.
    pub layers: Vec<(String, LayerState)>,
}

/// A flight cannot be flown.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum FlightError {
    /// There is nowhere to start.
    #[error("the route has no points")]
    NoRoute,
    /// The speed or the disk is too slow, or not a number.
    #[error("the speed and the disk rate must be above 0, and the flight must take under a day")]
    TooSlow,
    /// The observer, a point or a layer was refused.
    #[error(transparent)]
    Input(#[from] InputError),
}

/// A cell that came into range before it was active.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct PopIn {
    /// Since the flight left its first point.
    pub at: Duration,
    /// Where the observer was then.
    pub position: [f64; 3],
    /// How long it was missing while in range; `None` if it still is at the end.
    pub late_by: Option<Duration>,
    /// A proxy was shown in its place, so it was detail that popped in, and there was no hole.
    pub had_proxy: bool,
    /// Which cell, and why it was missing.
    pub explanation: Explanation,
}

/// What a flight found, and the client as it is at rest at the last point.
#[derive(Debug)]
#[non_exhaustive]
pub struct FlightReport {
    /// The wait at the first point.
    pub start_up: Duration,
    /// From the first point to the last.
    pub length: Duration,
    /// In order of time. Cells that were missing from the start are among them.
    pub pop_ins: Vec<PopIn>,
    /// Cells that were loaded.
    pub loads: u64,
    /// Finer levels of assets that were sent. One that was dropped and came back counts again.
    pub levels: u64,
    /// What the disk read.
    pub bytes_read: u64,
    /// The most that the client held.
    pub peak_resident_bytes: u64,
    /// The cells that it holds at the end, and whether each is active.
    pub held: BTreeMap<CellKey, bool>,
    scheduler: Scheduler,
    client: ClientId,
}

impl FlightReport {
    /// Where a cell stands at the end.
    pub fn explain(&self, key: CellKey) -> Explanation {
        let explained = self.scheduler.explain(self.client, key);
        explained.expect("the client is never removed")
    }
}

#[derive(Default)]
struct ModelHost {
    /// Parts that have been read, and what was wrong with them.
    read: FxHashMap<Extent, Option<Arc<WorldError>>>,
    upcoming: VecDeque<Extent>,
    /// The part that the disk is on, and when it will be done.
    reading: Option<(Extent, Duration)>,
    tickets: Vec<u64>,
    held: BTreeMap<CellKey, bool>,
    loads: u64,
    levels: u64,
}

fn extent(part: &Part<'_>) -> Extent {
    match part {
        Part::Cell(cell) => cell.extent(),
        Part::Asset(asset) => asset.extent(),
    }
}

impl Host for ModelHost {
    fn availability(&mut self, _: ClientId, part: Part<'_>) -> Availability {
        match self.read.get(&extent(&part)) {
            None => Availability::Pending,
            Some(None) => Availability::Ready,
            Some(Some(error)) => Availability::Damaged(error.clone()),
        }
    }

    fn read_ahead(&mut self, _: ClientId, parts: &[Part<'_>]) {
        self.upcoming = parts.iter().map(extent).collect();
    }

    fn deliver(&mut self, _: ClientId, decision: Decision<'_>) {
        self.levels += u64::from(matches!(decision, Decision::Level(_)));
        if let Decision::Cell {
            step, ticket, cell, ..
        } = decision
        {
            self.tickets.push(ticket);
            self.loads += u64::from(step == Step::Load);
            match step {
                Step::Unload => self.held.remove(&cell.key()),
                _ => self.held.insert(cell.key(), step == Step::Activate),
            };
        }
    }
}

struct Run<'a> {
    flight: &'a Flight,
    host: ModelHost,
    observer: ObserverId,
    now: Duration,
    /// The end of the last frame that left the disk with work.
    disk_busy_until: Duration,
    report: FlightReport,
    /// Each cell that is missing now, with its number among the pop-ins.
    missing: BTreeMap<CellKey, usize>,
    scratch: Vec<u8>,
}

impl Flight {
    /// A flight along `route`, with every default.
    pub fn new(route: Vec<[f64; 3]>) -> Self {
        Self {
            route,
            speed: 30.0,
            bytes_per_second: 100_000_000,
            seek_time: Duration::from_micros(100),
            observer: [0.0; 3].into(),
            gives_velocity: true,
            limits: Limits {
                loads_in_flight: Some(64),
                ..Limits::default()
            },
            channels: Channels::ALL,
            layers: Vec::new(),
        }
    }

    /// Flies it. The cells on the way are really read, so that damage shows.
    ///
    /// # Errors
    /// If the route is empty, the flight is too slow, or the observer, a point or a layer is refused.
    pub fn fly(&self, world: World) -> Result<FlightReport, FlightError> {
        let (&first, &last) =
            (self.route.first().zip(self.route.last())).ok_or(FlightError::NoRoute)?;
        (self.route.iter()).try_for_each(|&point| Observer::from(point).validate())?;
        let leg = |ends: &[[f64; 3]]| {
            let way = [0, 1, 2].map(|axis| ends[1][axis] - ends[0][axis]);
            (
                ends[0],
                way,
                way.iter().map(|it| it * it).sum::<f64>().sqrt() / self.speed,
            )
        };
        let legs: Vec<_> = self.route.windows(2).map(leg).collect();
        let seconds: f64 = legs.iter().map(|leg| leg.2).sum();
        if !(self.speed > 0.0 && seconds <= LONGEST.as_secs_f64()) || self.bytes_per_second == 0 {
            return Err(FlightError::TooSlow);
        }

        let mut run = self.start(world)?;
        run.place(first, legs.first().map(|leg| leg.1), [0.0; 3])?;
        run.run_until_idle()?;
        run.report.start_up = run.now;
        let mut into_leg = 0.0;
        for (from, way, seconds) in legs {
            while into_leg < seconds {
                let position = [0, 1, 2].map(|axis| from[axis] + way[axis] * into_leg / seconds);
                let velocity = way.map(|it| {
                    if self.gives_velocity {
                        it / seconds
                    } else {
                        0.0
                    }
                });
                run.place(position, Some(way), velocity)?;
                run.frame()?;
                run.note_pop_ins(position);
                into_leg += FRAME.as_secs_f64();
            }
            into_leg -= seconds;
        }
        run.report.length = run.now - run.report.start_up;
        (run.report.scheduler).move_observer(run.observer, last, [0.0; 3])?;
        run.run_until_idle_with(|run| run.note_pop_ins(last))?;
        (run.report.held, run.report.loads) = (run.host.held, run.host.loads);
        run.report.levels = run.host.levels;
        Ok(run.report)
    }

    fn start(&self, world: World) -> Result<Run<'_>, InputError> {
        let settings = Settings {
            ack_timeout: None,
            ..Settings::default()
        };
        let mut scheduler = Scheduler::new(world, &settings);
        let client = scheduler.add_client(&self.limits, self.channels);
        for (name, state) in &self.layers {
            scheduler.set_layer(client, name, *state)?;
        }
        Ok(Run {
            flight: self,
            host: ModelHost::default(),
            observer: scheduler.add_observer(client, self.observer.clone())?,
            now: Duration::ZERO,
            disk_busy_until: Duration::ZERO,
            report: FlightReport {
                start_up: Duration::ZERO,
                length: Duration::ZERO,
                pop_ins: Vec::new(),
                loads: 0,
                levels: 0,
                bytes_read: 0,
                peak_resident_bytes: 0,
                held: BTreeMap::new(),
                scheduler,
                client,
            },
            missing: BTreeMap::new(),
            scratch: Vec::new(),
        })
    }
}

impl Run<'_> {
    fn place(
        &mut self,
        position: [f64; 3],
        way: Option<[f64; 3]>,
        velocity: [f64; 3],
    ) -> Result<(), InputError> {
        let mut observer = Observer {
            position,
            velocity,
            ..self.flight.observer.clone()
        };
        if let (crate::Shape::Sector { facing, .. }, Some(way)) = (&mut observer.shape, way) {
            *facing = way;
        }
        self.report.scheduler.set_observer(self.observer, observer)
    }

    fn run_until_idle(&mut self) -> Result<(), FlightError> {
        self.run_until_idle_with(|_| {})
    }

    /// Runs frames until the client is idle.
    fn run_until_idle_with(
        &mut self,
        mut after_each: impl FnMut(&mut Self),
    ) -> Result<(), FlightError> {
        let end = self.now + 2 * LONGEST;
        loop {
            self.frame()?;
            after_each(self);
            let FlightReport {
                scheduler, client, ..
            } = &self.report;
            if scheduler.status(*client).is_some_and(|it| it.is_idle) {
                return Ok(());
            } else if self.now > end {
                return Err(FlightError::TooSlow);
            } else if self.host.tickets.is_empty() {
                let read = self
                    .host
                    .reading
                    .map(|(_, done)| done.saturating_sub(FRAME));
                let next = read.into_iter().chain(scheduler.next_wake()).min();
                self.now = self.now.max(next.unwrap_or_default());
            }
        }
    }

    /// The game acks, and then the scheduler and the disk work until the next frame.
    fn frame(&mut self) -> Result<(), InputError> {
        let (report, host) = (&mut self.report, &mut self.host);
        let (scheduler, end) = (&mut report.scheduler, self.now + FRAME);
        for ticket in host.tickets.drain(..) {
            scheduler.ack(report.client, ticket)?;
        }
        loop {
            scheduler.plan(self.now, host);
            report.peak_resident_bytes = scheduler.resident_bytes().max(report.peak_resident_bytes);
            while host.reading.is_none()
                && let Some(next) = host.upcoming.pop_front()
            {
                let seconds = f64::from(next.length()) / self.flight.bytes_per_second as f64;
                let takes = Duration::from_secs_f64(seconds).saturating_add(self.flight.seek_time);
                let is_new = !host.read.contains_key(&next);
                host.reading = is_new.then_some((next, self.now + takes.min(2 * LONGEST)));
            }
            let Some((part, done)) = host.reading.take_if(|(_, done)| *done <= end) else {
                self.now = end;
                if host.reading.is_some() {
                    self.disk_busy_until = end;
                }
                return Ok(());
            };
            let checked = part.verify(scheduler.world().storage(), &mut self.scratch);
            host.read.insert(part, checked.err().map(Arc::new));
            report.bytes_read += u64::from(part.length());
            self.now = self.now.max(done);
            scheduler.wake(report.client);
        }
    }

    /// Notes the cells that have just gone missing, and those that no longer are.
    fn note_pop_ins(&mut self, position: [f64; 3]) {
        let (report, held) = (&mut self.report, &self.host.held);
        let at = self.now - report.start_up;
        let mut missing: BTreeSet<_> = report
            .scheduler
            .missing_cells(self.observer)
            .into_iter()
            .collect();
        // The game shows a cell in the frame in which it is told to.
        missing.retain(|key| held.get(key) != Some(&true));
        self.missing.retain(|key, &mut number| {
            let pop_in = &mut report.pop_ins[number];
            pop_in.late_by = (!missing.remove(key)).then(|| at - pop_in.at);
            pop_in.late_by.is_none()
        });
        for key in missing {
            let mut explanation = report.explain(key);
            // The game takes two frames to show a cell, which matters only if it came late.
            let is_late_from_disk = self.now <= self.disk_busy_until + 2 * FRAME;
            if matches!(explanation.cause, Cause::Swap | Cause::Client) && is_late_from_disk {
                explanation.cause = Cause::Disk;
                explanation.reason = "it, or a cell that it is shown with, was read late".into();
                explanation.remedy = DISK_REMEDY.into();
            }
            let ancestors = std::iter::successors(Some(key.parent()), |it| Some(it.parent()));
            let mut ancestors = ancestors.take(crate::Grid::MAX_HLOD_LEVELS.into());
            self.missing.insert(key, report.pop_ins.len());
            report.pop_ins.push(PopIn {
                at,
                position,
                late_by: None,
                had_proxy: ancestors.any(|proxy| held.get(&proxy) == Some(&true)),
                explanation,
            });
        }
    }
}
