//! Gets each client's next loads read and verified, just ahead of the scheduler.
//!
//! Only a few reads are ever under way, so the scheduler's queue is the one long queue, and an
//! urgent cell overtakes all the others.

use std::{
    collections::{VecDeque, hash_map::Entry},
    time::Duration,
};

use rustc_hash::FxHashMap;

use super::{
    Delivery,
    readers::{Job, Lane, Readers, Verdict},
    recording::Recorder,
    verified::Verified,
};
use crate::{
    Blob, BlockId, CellRef, Channels, ContentHash, Extent, World,
    schedule::{Availability, ClientId, Decision, Host, Part, Step},
};

/// The wait before a damaged part is read again. It doubles each time.
const FIRST_PROBE: Duration = Duration::from_millis(250);
const LONGEST_PROBE: Duration = Duration::from_secs(8);

pub(super) struct Supply {
    pub(super) world: World,
    pub(super) readers: Readers,
    pub(super) feeds: FxHashMap<ClientId, Feed>,
    pub(super) now: Duration,
    verified: Verified,
    /// Each job under way, with the clients that wait for it.
    under_way: FxHashMap<Job, Vec<ClientId>>,
    most_under_way: usize,
    /// Clients with jobs that have not started, which take turns.
    hungry: VecDeque<ClientId>,
    pub(super) damaged: FxHashMap<Job, Damage>,
    pub(super) next_probe: Option<Duration>,
}

pub(super) struct Damage {
    /// Those that were refused it.
    clients: Vec<ClientId>,
    due: Duration,
    wait: Duration,
}

pub(super) struct Feed {
    delivery: Delivery,
    channels: Channels,
    pub(super) is_paused: bool,
    is_hungry: bool,
    /// The parts of its next loads that have not started, most urgent last.
    expected: Vec<(Job, Lane)>,
    /// Expected parts that were started for it, and how they turned out, if they have.
    started: FxHashMap<Extent, Option<Verdict>>,
}

/// What the scheduler must be told when a read ends.
pub(super) enum News {
    Wake(ClientId),
    Mended(ClientId, Vec<ContentHash>),
}

impl Feed {
    pub(super) fn new(delivery: Delivery, channels: Channels) -> Self {
        Self {
            delivery,
            channels,
            is_paused: false,
            is_hungry: false,
            expected: Vec::new(),
            started: FxHashMap::default(),
        }
    }

    fn job(&self, part: Part<'_>) -> Job {
        let is_cut_down = self.delivery == Delivery::Copied && matches!(part, Part::Cell(_));
        Job {
            delivery: self.delivery,
            channels: if is_cut_down {
                self.channels
            } else {
                Channels::ALL
            },
            ..Job::check(part)
        }
    }
}

impl Supply {
    pub(super) fn new(world: World, readers: Readers, most_under_way: usize) -> Self {
        Self {
            world,
            readers,
            feeds: FxHashMap::default(),
            now: Duration::ZERO,
            verified: Verified::default(),
            under_way: FxHashMap::default(),
            most_under_way,
            hungry: VecDeque::new(),
            damaged: FxHashMap::default(),
            next_probe: None,
        }
    }

    /// Starts jobs while there is room, one for each client in turn, and then those that are probes.
    pub(super) fn start_jobs(&mut self, mut tell: impl FnMut(News)) {
        while self.under_way.len() < self.most_under_way
            && let Some(client) = self.hungry.pop_front()
        {
            let Some(feed) = self.feeds.get_mut(&client) else {
                continue;
            };
            let Some((job, lane)) = feed.expected.pop() else {
                feed.is_hungry = false;
                continue;
            };
            self.hungry.push_back(client);
            if self.verified.knows_block_of(&job) && self.verified.has(&job, self.world.storage()) {
                // Another client's job did it, while this one waited its turn.
                tell(News::Wake(client));
            } else if let Entry::Vacant(entry) = feed.started.entry(job.extent) {
                entry.insert(None);
                let waiting = self.under_way.entry(job).or_insert_with(|| {
                    self.readers.submit(job, &self.world, lane);
                    Vec::new()
                });
                if !waiting.contains(&client) {
                    waiting.push(client);
                }
            }
        }
        if self.next_probe.is_some_and(|due| due <= self.now) {
            self.start_probes();
        }
    }

    /// Reads damaged parts again, to see whether someone has mended them.
    fn start_probes(&mut self) {
        self.damaged.retain(|job, damage| {
            damage.clients.retain(|it| self.feeds.contains_key(it));
            let has_room = self.under_way.len() < 2 * self.most_under_way;
            if damage.due <= self.now && has_room && !damage.clients.is_empty() {
                damage.wait = LONGEST_PROBE.min(damage.wait * 2);
                damage.due = self.now + damage.wait;
                self.under_way.entry(*job).or_insert_with(|| {
                    self.readers.submit(*job, &self.world, Lane::Usual);
                    Vec::new()
                });
            }
            !damage.clients.is_empty()
        });
        let soonest = self.now + Duration::from_millis(10);
        self.next_probe = self.damaged.values().map(|it| it.due.max(soonest)).min();
    }

    /// Takes in finished jobs, and tells of the clients that waited for them.
    pub(super) fn collect(&mut self, mut tell: impl FnMut(News)) {
        self.verified.pass += 1;
        let mut mended = std::collections::BTreeMap::<_, Vec<_>>::new();
        while let Some((job, verdict)) = self.readers.next_finished() {
            self.verified.set(&job, verdict.is_ok());
            if verdict.is_ok()
                && let Some(damage) = self.damaged.remove(&job.as_check())
            {
                tracing::info!(file = job.extent.file(), "a damaged part is whole again");
                for client in damage.clients {
                    mended.entry(client).or_default().push(job.extent.hash);
                }
            }
            for client in self.under_way.remove(&job).unwrap_or_default() {
                let feed = self.feeds.get_mut(&client);
                if let Some(outcome) = feed.and_then(|feed| feed.started.get_mut(&job.extent)) {
                    *outcome = Some(verdict.clone());
                    tell(News::Wake(client));
                }
            }
        }
        (mended.into_iter()).for_each(|(client, hashes)| tell(News::Mended(client, hashes)));
    }

    /// A client could not read this cell, so it is checked again before it is next offered.
    pub(super) fn distrust(&mut self, cell: CellRef<'_>) {
        for part in cell.assets().map(Part::Asset).chain([Part::Cell(cell)]) {
            let job = Job::check(part);
            self.verified.set(&job, false);
            self.world.storage().forget(&job.extent.file());
        }
    }

    fn take_bytes(&mut self, client: ClientId, part: Part<'_>) -> Option<Blob> {
        let feed = self.feeds.get_mut(&client)?;
        let extent = feed.job(part).extent;
        let verdict = feed.started.remove(&extent).flatten();
        let bytes = verdict.and_then(|verdict| verdict.ok()?);
        match feed.delivery {
            Delivery::Located => None,
            Delivery::Mapped => bytes.or_else(|| extent.map(self.world.storage())),
            Delivery::Copied => bytes,
        }
    }

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let Some(feed) = self.feeds.get_mut(&client).filter(|feed| !feed.is_paused) else {
            return Availability::Pending;
        };
        let job = feed.job(part);
        match feed.started.get(&job.extent) {
            Some(Some(Ok(_))) => Availability::Ready,
            Some(Some(Err(error))) => {
                let (error, due) = (error.clone(), self.now + FIRST_PROBE);
                let damage = self.damaged.entry(job.as_check()).or_insert(Damage {
                    clients: Vec::new(),
                    due,
                    wait: FIRST_PROBE,
                });
                if !damage.clients.contains(&client) {
                    damage.clients.push(client);
                }
                self.next_probe = Some(self.next_probe.map_or(due, |next| next.min(due)));
                Availability::Damaged(error)
            }
            _ if self.verified.has(&job, self.world.storage()) => Availability::Ready,
            _ => Availability::Pending,
        }
    }
}

/// The supply, as the host of one planning pass.
pub(super) struct Supplier<'a, F> {
    pub(super) supply: &'a mut Supply,
    pub(super) recorder: &'a mut Option<Recorder>,
    pub(super) deliver: F,
}

impl<F: FnMut(ClientId, Decision<'_>, Option<Blob>)> Host for Supplier<'_, F> {
    fn block_released(&mut self, id: BlockId) {
        self.supply.verified.forget_block(id);
        (self.supply.damaged).retain(|job, _| job.place.is_none_or(|(block, _)| block != id));
    }

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let answer = self.supply.availability(client, part);
        if let Some(recorder) = self.recorder {
            recorder.note_answer(&answer);
        }
        answer
    }

    fn expect(&mut self, client: ClientId, parts: &[Part<'_>]) {
        let supply = &mut *self.supply;
        let Some(feed) = supply.feeds.get_mut(&client) else {
            return;
        };
        let mut earlier = std::mem::take(&mut feed.started);
        feed.expected.clear();
        for &part in parts.iter().rev() {
            let job = feed.job(part);
            if let Some(outcome) = earlier.remove(&job.extent) {
                feed.started.insert(job.extent, outcome);
            } else if !feed.started.contains_key(&job.extent)
                && !supply.verified.has(&job, supply.world.storage())
            {
                let overtakes = !feed.started.is_empty();
                feed.expected
                    .push((job, if overtakes { Lane::Urgent } else { Lane::Usual }));
            }
        }
        if !feed.expected.is_empty() && !std::mem::replace(&mut feed.is_hungry, true) {
            supply.hungry.push_back(client);
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        if let Some(recorder) = self.recorder {
            recorder.note_decision(client, &decision);
        }
        let bytes = match decision {
            Decision::Cell {
                step: Step::Load,
                cell,
                ..
            } => self.supply.take_bytes(client, Part::Cell(cell)),
            Decision::Asset(asset) => self.supply.take_bytes(client, Part::Asset(asset)),
            Decision::TimedOut => {
                self.supply.feeds.remove(&client);
                None
            }
            _ => None,
        };
        (self.deliver)(client, decision, bytes);
    }
}
