//! Runs a recording through a new scheduler: exactly as it was, or under other settings.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    io::BufRead,
    sync::Arc,
    time::Duration,
};

use super::recording::{Digest, Entry, Failure, Reader};
use crate::{
    Observer, World, WorldError,
    schedule::{
        Availability, ClientId, Decision, Host, Limits, ObserverId, Part, Scheduler, Settings, Step,
    },
};

/// Other settings for a replay. Recorded acks would not match its decisions, so its clients ack
/// each after a fixed delay, and its disk is instant.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Variation {
    /// Each limit that is set takes the place of the recorded overall one.
    pub overall: Limits,
    /// Each limit that is set takes the place of every client's.
    pub per_client: Limits,
    /// Multiplies every observer's range scale.
    pub range_scale: Option<f64>,
    /// Takes the place of every observer's look-ahead, in seconds.
    pub look_ahead: Option<f64>,
    /// How long clients take to ack; [`Replay::mean_ack_delay`] has what they really took.
    pub ack_delay: Duration,
}

/// What happened in a replay.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Replay {
    /// The time of the last pass.
    pub length: Duration,
    /// Clients that connected.
    pub clients: u64,
    /// Revisions of the world, the first included.
    pub revisions: u64,
    /// Decisions of every kind.
    pub decisions: u64,
    /// Those that were loads.
    pub loads: u64,
    /// Those that sent a finer level of an asset.
    pub levels: u64,
    /// The most that all clients held at once.
    pub peak_resident_bytes: u64,
    /// The time for which clients were not ready, summed over them.
    pub unready: Duration,
    /// From a decision to its ack.
    pub mean_ack_delay: Duration,
    /// With no variation: when the decisions first differed from the recorded ones. It stops there.
    pub diverged_at: Option<Duration>,
    /// The recording ends in the middle of a frame, as when the daemon was killed.
    pub is_cut_short: bool,
}

/// A recording cannot be read. Reads as: `byte 120: the bytes do not match their checksum`.
#[derive(Debug, thiserror::Error)]
#[error("byte {offset}: {cause}")]
#[non_exhaustive]
pub struct ReplayError {
    /// Where the frame at fault starts.
    pub offset: u64,
    /// What is wrong with it.
    pub cause: Box<dyn std::error::Error + Send + Sync>,
}

type Watch<'a> = dyn FnMut(Duration, &World, ClientId, &Decision<'_>) + 'a;

/// Replays what [`Streamer::record`](super::Streamer::record) wrote, and shows `watch` each decision
/// with its time and the world that was then current.
///
/// # Errors
/// If the recording cannot be read, is malformed, or holds an input that is refused.
pub fn replay(
    mut recording: impl BufRead,
    variation: Option<&Variation>,
    mut watch: impl FnMut(Duration, &World, ClientId, &Decision<'_>),
) -> Result<Replay, ReplayError> {
    let mut offset = 0;
    let played = play(&mut recording, variation, &mut watch, &mut offset);
    played.map_err(|cause| ReplayError { offset, cause })
}

fn play(
    recording: &mut impl BufRead,
    variation: Option<&Variation>,
    watch: &mut Watch<'_>,
    offset: &mut u64,
) -> Result<Replay, Failure> {
    let mut reader = Reader::open(recording, offset)?;
    let Some((Entry::Start(settings), Some(world))) = reader.next()? else {
        return Err("the recording has no start".into());
    };
    let mut player = Player::new(world, settings, variation, watch);
    if reader.version == 1 && variation.is_none() {
        player.scheduler.decide_as_version_1();
    }
    // Inputs have the time of the pass that follows them, so they wait until that is known.
    let mut inputs = Vec::new();
    while player.host.report.diverged_at.is_none()
        && let Some((entry, world)) = reader.next()?
    {
        let Entry::Plan(now, ..) = entry else {
            inputs.push((entry, world));
            continue;
        };
        if variation.is_some() {
            player.run_until(now);
        }
        player.host.now = player.host.now.max(now);
        for (entry, world) in inputs.drain(..).chain([(entry, None)]) {
            match (entry, world) {
                (Entry::Revision, Some(world)) => player.revise(world)?,
                (entry, _) => player.apply(entry)?,
            }
        }
    }
    Ok(Replay {
        is_cut_short: reader.is_cut_short,
        ..player.finish()
    })
}

fn overlaid(recorded: Limits, new: Limits) -> Limits {
    Limits {
        resident_bytes: new.resident_bytes.or(recorded.resident_bytes),
        loads_in_flight: new.loads_in_flight.or(recorded.loads_in_flight),
        bytes_in_flight: new.bytes_in_flight.or(recorded.bytes_in_flight),
        loads_per_tick: new.loads_per_tick.or(recorded.loads_per_tick),
        bytes_per_tick: new.bytes_per_tick.or(recorded.bytes_per_tick),
    }
}

/// Ids depend only on the order of additions and removals, so the recorded ones are used as they are.
struct Player<'a, 'w> {
    scheduler: Scheduler,
    variation: Option<&'a Variation>,
    owners: BTreeMap<ObserverId, ClientId>,
    unready_since: BTreeMap<ClientId, Duration>,
    ack_delays: (Duration, u64),
    host: ReplayHost<'a, 'w>,
}

struct ReplayHost<'a, 'w> {
    watch: &'a mut Watch<'w>,
    world: World,
    now: Duration,
    /// Those of this pass that are still to be given, last first.
    answers: Vec<(u64, bool)>,
    answers_given: u64,
    digest: Digest,
    /// Clients whose readiness may have changed.
    changed: BTreeSet<ClientId>,
    /// Tickets, with when they were sent, oldest first. An exact replay moves them to `owed`.
    sent: VecDeque<(Duration, ClientId, u64)>,
    owed: BTreeMap<(ClientId, u64), Duration>,
    report: Replay,
}

impl Host for ReplayHost<'_, '_> {
    fn availability(&mut self, _: ClientId, _: Part<'_>) -> Availability {
        let number = self.answers_given;
        self.answers_given += 1;
        match self.answers.pop_if(|answer| answer.0 == number) {
            None => Availability::Ready,
            Some((_, false)) => Availability::Pending,
            Some((_, true)) => {
                let error = WorldError::Refused("it was damaged when this was recorded".into());
                Availability::Damaged(Arc::new(error))
            }
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        self.digest.add(client, &decision);
        self.changed.insert(client);
        self.report.decisions += 1;
        self.report.levels += u64::from(matches!(decision, Decision::Level(_)));
        if let Decision::Cell { step, ticket, .. } = decision {
            self.report.loads += u64::from(step == Step::Load);
            self.sent.push_back((self.now, client, ticket));
        }
        (self.watch)(self.now, &self.world, client, &decision);
    }
}

impl<'a, 'w> Player<'a, 'w> {
    fn new(
        world: World,
        mut settings: Settings,
        variation: Option<&'a Variation>,
        watch: &'a mut Watch<'w>,
    ) -> Self {
        if let Some(variation) = variation {
            settings.overall = overlaid(settings.overall, variation.overall);
            settings.ack_timeout = None;
        }
        Self {
            scheduler: Scheduler::new(world.clone(), &settings),
            variation,
            owners: BTreeMap::new(),
            unready_since: BTreeMap::new(),
            ack_delays: (Duration::ZERO, 0),
            host: ReplayHost {
                watch,
                world,
                now: Duration::ZERO,
                answers: Vec::new(),
                answers_given: 0,
                digest: Digest::default(),
                changed: BTreeSet::new(),
                sent: VecDeque::new(),
                owed: BTreeMap::new(),
                report: Replay {
                    revisions: 1,
                    ..Replay::default()
                },
            },
        }
    }

    fn revise(&mut self, world: World) -> Result<(), WorldError> {
        self.host.report.revisions += 1;
        self.host.world = world.clone();
        self.scheduler.set_world(world, &mut self.host)
    }

    fn vary(&self, mut observer: Observer) -> Observer {
        if let Some(variation) = self.variation {
            let scale = observer.range_scale * variation.range_scale.unwrap_or(1.0);
            observer.range_scale = scale.min(128.0);
            observer.look_ahead = variation.look_ahead.unwrap_or(observer.look_ahead);
        }
        observer
    }

    fn apply(&mut self, entry: Entry) -> Result<(), Failure> {
        let is_exact = self.variation.is_none();
        let changed = match &entry {
            Entry::Move(id, ..) | Entry::Set(id, _) | Entry::RemoveObserver(id) => {
                self.owners.get(id).copied()
            }
            Entry::AddClient(id, ..) | Entry::RemoveClient(id) | Entry::Layer(id, ..) => Some(*id),
            Entry::AddObserver(id, ..) | Entry::Ack(id, _) | Entry::Budget(id, _) => Some(*id),
            _ => None,
        };
        self.host.changed.extend(changed);
        match entry {
            Entry::Start(_) | Entry::Revision => return Err("it starts twice".into()),
            Entry::AddClient(id, limits, channels) => {
                let limits = (self.variation).map_or(limits, |it| overlaid(limits, it.per_client));
                self.host.report.clients += 1;
                if self.scheduler.add_client(&limits, channels).number() != id.number() {
                    return Err("a client is not the one that was recorded".into());
                }
            }
            Entry::RemoveClient(id) => self.remove_client(id),
            Entry::Layer(id, name, state) => self.scheduler.set_layer(id, &name, state)?,
            Entry::Budget(id, bytes) => self.scheduler.set_budget(id, bytes)?,
            Entry::AddObserver(client, id, observer) => {
                self.scheduler.add_observer(client, self.vary(observer))?;
                self.owners.insert(id, client);
            }
            Entry::Move(id, at, velocity) => self.scheduler.move_observer(id, at, velocity)?,
            Entry::Set(id, observer) => self.scheduler.set_observer(id, self.vary(observer))?,
            Entry::RemoveObserver(id) => {
                self.owners.remove(&id);
                self.scheduler.remove_observer(id)?;
            }
            Entry::Ack(id, ticket) if is_exact => {
                let sent = self.host.owed.remove(&(id, ticket));
                self.ack(id, ticket, sent.unwrap_or(self.host.now))?;
            }
            Entry::Fail(id, ticket) if is_exact => {
                self.host.owed.remove(&(id, ticket));
                self.scheduler.fail(id, ticket)?;
            }
            Entry::Wake(id) if is_exact => self.scheduler.wake(id),
            Entry::Repaired(id, hashes) if is_exact => self.scheduler.mark_repaired(id, &hashes),
            Entry::RestartAckTimeout(id) if is_exact => self.scheduler.restart_ack_timeout(id),
            Entry::Ack(..) | Entry::Fail(..) | Entry::Wake(_) | Entry::Repaired(..) => {}
            Entry::RestartAckTimeout(_) => {}
            Entry::Plan(now, answers, digest) if is_exact => {
                (self.host.answers, self.host.answers_given) = (answers, 0);
                self.host.answers.reverse();
                self.plan(now);
                let sent = self.host.sent.drain(..);
                (self.host.owed).extend(sent.map(|(at, client, ticket)| ((client, ticket), at)));
                self.host.report.diverged_at = (self.host.digest != digest).then_some(now);
            }
            Entry::Plan(now, ..) => {
                self.plan(now);
                self.run_clients();
            }
        }
        Ok(())
    }

    fn remove_client(&mut self, id: ClientId) {
        self.scheduler.remove_client(id);
        self.owners.retain(|_, owner| *owner != id);
        self.host.owed.retain(|&(client, _), _| client != id);
    }

    fn ack(&mut self, id: ClientId, ticket: u64, sent: Duration) -> Result<(), Failure> {
        self.ack_delays.0 = (self.ack_delays.0).saturating_add(self.host.now.saturating_sub(sent));
        self.ack_delays.1 += 1;
        self.host.changed.insert(id);
        Ok(self.scheduler.ack(id, ticket)?)
    }

    /// Acks what is due by now, with the passes that follow from that.
    fn run_clients(&mut self) {
        let delay = self.variation.map_or(Duration::ZERO, |it| it.ack_delay);
        loop {
            let now = self.host.now;
            let is_due = |sent: &mut (Duration, _, _)| sent.0.saturating_add(delay) <= now;
            while let Some((sent, client, ticket)) = self.host.sent.pop_front_if(is_due) {
                // The client may have gone since.
                _ = self.ack(client, ticket, sent);
            }
            if self.scheduler.next_wake().is_none_or(|wake| wake > now) {
                return self.note_readiness();
            }
            self.plan(now);
        }
    }

    /// Runs the clients of a variation until just before a recorded input.
    fn run_until(&mut self, end: Duration) {
        let delay = self.variation.map_or(Duration::ZERO, |it| it.ack_delay);
        loop {
            let ack = self
                .host
                .sent
                .front()
                .map(|sent| sent.0.saturating_add(delay));
            let next = ack.into_iter().chain(self.scheduler.next_wake()).min();
            let Some(next) = next.filter(|&next| next < end) else {
                return;
            };
            self.plan(next.max(self.host.now));
            self.run_clients();
        }
    }

    fn plan(&mut self, now: Duration) {
        self.host.now = self.host.now.max(now);
        self.scheduler.plan(now, &mut self.host);
        let peak = &mut self.host.report.peak_resident_bytes;
        *peak = self.scheduler.resident_bytes().max(*peak);
        self.note_readiness();
    }

    fn note_readiness(&mut self) {
        let now = self.host.now;
        for client in std::mem::take(&mut self.host.changed) {
            if self.scheduler.status(client).is_some_and(|it| !it.is_ready) {
                self.unready_since.entry(client).or_insert(now);
            } else if let Some(since) = self.unready_since.remove(&client) {
                self.host.report.unready = self.host.report.unready.saturating_add(now - since);
            }
        }
    }

    fn finish(self) -> Replay {
        let (length, (total, acks)) = (self.host.now, self.ack_delays);
        let open = self.unready_since.values().map(|&since| length - since);
        Replay {
            length,
            unready: open.fold(self.host.report.unready, Duration::saturating_add),
            mean_ack_delay: total.div_f64(acks.max(1) as f64),
            ..self.host.report
        }
    }
}
