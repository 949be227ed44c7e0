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
    copies::{Copies, Need},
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
/// Nothing tells when a copy is dropped, so a load that waits for memory looks this often.
const MEMORY_RETRY: Duration = Duration::from_millis(5);
/// While a load waits for memory, copies that were read this long ago and never taken are dropped.
const UNUSED_COPY_LIFE: Duration = Duration::from_millis(500);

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
    next_probe: Option<Duration>,
    copies: Copies,
    /// Clients whose next load waits for memory, longest first. They count as hungry.
    waiting_for_memory: VecDeque<ClientId>,
    next_memory_retry: Duration,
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
    /// How many at the end of `expected` belong to its very next load.
    first_load: usize,
    /// When a read for it last ended.
    last_read: Duration,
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
            first_load: 0,
            last_read: Duration::ZERO,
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
    pub(super) fn new(
        world: World,
        readers: Readers,
        most_under_way: usize,
        copies: Copies,
    ) -> Self {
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
            copies,
            waiting_for_memory: VecDeque::new(),
            next_memory_retry: Duration::ZERO,
        }
    }

    pub(super) fn waits_for_memory(&self) -> bool {
        !self.waiting_for_memory.is_empty()
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        let retry = self.waits_for_memory().then_some(self.next_memory_retry);
        retry.into_iter().chain(self.next_probe).min()
    }

    /// Starts jobs while there is room, one for each client in turn, and then those that are probes.
    pub(super) fn start_jobs(&mut self, mut tell: impl FnMut(News)) {
        self.copies.start_pass();
        if self.waits_for_memory() && self.next_memory_retry <= self.now {
            self.retry_for_memory(&mut tell);
        }
        while self.under_way.len() < self.most_under_way
            && let Some(client) = self.hungry.pop_front()
        {
            let clients = self.feeds.len();
            let Some(feed) = self.feeds.get_mut(&client) else {
                continue;
            };
            let is_copied = feed.delivery == Delivery::Copied;
            // A client that takes nothing gets no more copies. It is woken when it does again.
            if feed.expected.is_empty() || is_copied && feed.is_paused {
                feed.is_hungry = false;
                continue;
            }
            // A load needs all its parts at once, so they start together, or two clients could each
            // hold some and wait for the rest.
            let count = if is_copied { feed.first_load.max(1) } else { 1 };
            let next = feed.expected.len() - count;
            let is_unread =
                |job: &&Job| !self.under_way.contains_key(job) && self.copies.get(job).is_none();
            let unread = feed.expected[next..]
                .iter()
                .map(|it| &it.0)
                .filter(|_| is_copied)
                .filter(is_unread);
            let bytes = unread.map(|job| u64::from(job.extent.length)).sum();
            let need = if feed.first_load > 0 {
                Need::Now(bytes)
            } else {
                Need::Soon(bytes)
            };
            if bytes > 0 && !self.copies.has_room(need, clients) {
                match need {
                    Need::Now(_) => self.waiting_for_memory.push_back(client),
                    Need::Soon(_) => feed.is_hungry = false,
                }
                continue;
            }
            self.hungry.push_back(client);
            for _ in 0..count {
                self.start_next_job(client, &mut tell);
            }
        }
        if self.next_probe.is_some_and(|due| due <= self.now) {
            self.start_probes();
        }
    }

    fn start_next_job(&mut self, client: ClientId, mut tell: impl FnMut(News)) {
        let feed = self
            .feeds
            .get_mut(&client)
            .expect("the caller has found it");
        let (job, lane) = feed.expected.pop().expect("the caller has counted them");
        feed.first_load = feed.first_load.saturating_sub(1);
        if self.verified.knows_block_of(&job) && self.verified.has(&job, self.world.storage()) {
            // Another client's job did it, while this one waited its turn.
            return tell(News::Wake(client));
        }
        let Entry::Vacant(entry) = feed.started.entry(job.extent) else {
            return;
        };
        if let Some(copy) = self.copies.get(&job) {
            entry.insert(Some(Ok(Some(copy))));
            feed.last_read = self.now;
            return tell(News::Wake(client));
        }
        entry.insert(None);
        let waiting = self.under_way.entry(job).or_insert_with(|| {
            if job.delivery == Delivery::Copied {
                self.copies.start_reading(&job);
            }
            self.readers.submit(job, &self.world, lane);
            Vec::new()
        });
        if !waiting.contains(&client) {
            waiting.push(client);
        }
    }

    /// Drops the copies that were read for clients which are not taking them. They are read again when
    /// such a client is next planned. Those that wait for memory then go first.
    fn retry_for_memory(&mut self, mut tell: impl FnMut(News)) {
        self.next_memory_retry = self.now + MEMORY_RETRY;
        for (&client, feed) in &mut self.feeds {
            let is_idle = feed.last_read + UNUSED_COPY_LIFE <= self.now;
            if feed.delivery != Delivery::Copied
                || !is_idle
                || feed.started.is_empty()
                || feed.started.values().any(Option::is_none)
            {
                continue;
            }
            feed.started.clear();
            // What it expects is no longer all that its next load lacks.
            feed.expected.clear();
            if feed.is_hungry {
                tell(News::Wake(client));
            }
        }
        while let Some(client) = self.waiting_for_memory.pop_back() {
            self.hungry.push_front(client);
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
            if job.delivery == Delivery::Copied {
                let copy = verdict.as_ref().ok().and_then(Option::as_ref);
                self.copies.finish_reading(job, copy);
            }
            if verdict.is_ok()
                && let Some(damage) = self.damaged.remove(&job.as_check())
            {
                tracing::info!(file = job.extent.file(), "a damaged part is whole again");
                for client in damage.clients {
                    mended.entry(client).or_default().push(job.extent.hash);
                }
            }
            for client in self.under_way.remove(&job).unwrap_or_default() {
                if let Some(feed) = self.feeds.get_mut(&client)
                    && let Some(outcome) = feed.started.get_mut(&job.extent)
                {
                    (*outcome, feed.last_read) = (Some(verdict.clone()), self.now);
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
        let is_asset = |part: &&Part<'_>| matches!(part, Part::Asset(_));
        let first_load = 1 + parts.iter().skip(1).take_while(is_asset).count();
        feed.first_load = 0;
        for (index, &part) in parts.iter().enumerate().rev() {
            let job = feed.job(part);
            if let Some(outcome) = earlier.remove(&job.extent) {
                feed.started.insert(job.extent, outcome);
            } else if !feed.started.contains_key(&job.extent)
                && !supply.verified.has(&job, supply.world.storage())
            {
                let overtakes = !feed.started.is_empty();
                feed.expected
                    .push((job, if overtakes { Lane::Urgent } else { Lane::Usual }));
                feed.first_load += usize::from(index < first_load);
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
