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
    Compression, Delivery,
    copies::{Copies, Need},
    fetcher::Fetcher,
    readers::{Job, Lane, ReadResult, Readers},
    recording::Recorder,
    verified::Verified,
};
use crate::{
    Blob, BlockId, CellRef, CellView, Channels, ContentHash, Extent, World,
    schedule::{Availability, ClientId, Decision, Host, Part, Step},
};

/// The wait before a damaged part is read again. It doubles each time, so a file that was only being
/// copied is soon back, and lasting damage costs few reads.
const FIRST_RECHECK: Duration = Duration::from_millis(250);
const LONGEST_RECHECK: Duration = Duration::from_secs(8);
/// Damaged parts that are due but found no room are looked at no sooner than this, so the caller does not spin.
const SOONEST_RECHECK: Duration = Duration::from_millis(10);
/// Nothing tells when a copy is dropped, so a load that waits for memory looks this often.
const MEMORY_RETRY: Duration = Duration::from_millis(5);
/// While a load waits for memory, copies that were read this long ago and never taken are dropped. A
/// client that is taking its loads takes them much sooner.
const UNUSED_COPY_LIFE: Duration = Duration::from_millis(500);

pub(super) struct Loader {
    pub(super) world: World,
    pub(super) readers: Readers,
    pub(super) clients: FxHashMap<ClientId, ClientReads>,
    pub(super) fetcher: Fetcher,
    pub(super) now: Duration,
    verified: Verified,
    /// Each job under way, with the clients that wait for it.
    under_way: FxHashMap<Job, Vec<ClientId>>,
    most_under_way: usize,
    /// Clients with jobs that have not started, which take turns.
    queued: VecDeque<ClientId>,
    pub(super) damaged: FxHashMap<Job, Damage>,
    next_recheck: Option<Duration>,
    copies: Copies,
    /// Clients whose next load waits for memory, longest first. They count as queued.
    waiting_for_memory: VecDeque<ClientId>,
    next_memory_retry: Duration,
}

/// A damaged part, which is read again from time to time.
pub(super) struct Damage {
    /// Those that were refused it.
    clients: Vec<ClientId>,
    due: Duration,
    wait: Duration,
}

/// The reads for one client.
pub(super) struct ClientReads {
    delivery: Delivery,
    channels: Channels,
    pub(super) compression: Compression,
    pub(super) is_paused: bool,
    is_queued: bool,
    /// The parts of its next loads that have not started, most urgent last.
    upcoming: Vec<(Job, Lane)>,
    /// How many at the end of `upcoming` belong to its very next load.
    first_load: usize,
    /// When a read for it last ended.
    last_read: Duration,
    /// Upcoming parts that were started for it, and how they turned out, if they have.
    started: FxHashMap<Extent, Option<ReadResult>>,
}

/// What the scheduler must be told when a read ends.
pub(super) enum Notice {
    Wake(ClientId),
    Repaired(ClientId, Vec<ContentHash>),
}

impl ClientReads {
    pub(super) fn new(delivery: Delivery, channels: Channels) -> Self {
        Self {
            delivery,
            channels,
            compression: Compression::AsStored,
            is_paused: false,
            is_queued: false,
            upcoming: Vec::new(),
            first_load: 0,
            last_read: Duration::ZERO,
            started: FxHashMap::default(),
        }
    }

    /// What must be done before a part is offered. One that is fetched is only verified.
    fn job(&self, part: Part<'_>) -> Job {
        match self.delivery {
            Delivery::Fetched => Job::check(part),
            _ => self.job_to_deliver(part),
        }
    }

    fn job_to_deliver(&self, part: Part<'_>) -> Job {
        let is_copied = matches!(self.delivery, Delivery::Copied | Delivery::Fetched);
        let (stored_bytes, decoded_bytes) = match part {
            Part::Cell(cell) => (cell.extent().length, cell.bytes()),
            Part::Asset(asset) if asset.is_compressed() => (0, asset.bytes()),
            Part::Asset(_) => (0, 0),
        };
        let is_compressed = decoded_bytes > stored_bytes.into();
        let compression = match (self.delivery, self.compression) {
            (_, chosen) if is_copied => chosen,
            (Delivery::Mapped, Compression::Decoded) if is_compressed => Compression::Decoded,
            _ => Compression::AsStored,
        };
        let is_decoded = compression == Compression::Decoded;
        let decoded_bytes = if is_decoded { decoded_bytes } else { 0 };
        let is_filtered = (is_copied || is_decoded) && matches!(part, Part::Cell(_));
        Job {
            compression,
            decoded_bytes: decoded_bytes.min(CellView::MAX_BYTES as u64) as u32,
            delivery: self.delivery,
            channels: if is_filtered {
                self.channels
            } else {
                Channels::ALL
            },
            ..Job::check(part)
        }
    }
}

impl Loader {
    pub(super) fn new(
        world: World,
        readers: Readers,
        most_under_way: usize,
        copies: Copies,
    ) -> Self {
        Self {
            world,
            readers,
            clients: FxHashMap::default(),
            fetcher: Fetcher::default(),
            now: Duration::ZERO,
            verified: Verified::default(),
            under_way: FxHashMap::default(),
            most_under_way,
            queued: VecDeque::new(),
            damaged: FxHashMap::default(),
            next_recheck: None,
            copies,
            waiting_for_memory: VecDeque::new(),
            next_memory_retry: Duration::ZERO,
        }
    }

    pub(super) fn waits_for_memory(&self) -> bool {
        !self.waiting_for_memory.is_empty() || self.fetcher.waits_for_memory
    }

    pub(super) fn next_wake(&self) -> Option<Duration> {
        let retry = self.waits_for_memory().then_some(self.next_memory_retry);
        retry.into_iter().chain(self.next_recheck).min()
    }

    /// Starts jobs while there is room, one for each client in turn, and then the rechecks of damaged parts.
    pub(super) fn start_jobs(&mut self, mut notify: impl FnMut(Notice)) {
        self.copies.start_pass();
        if self.waits_for_memory() && self.next_memory_retry <= self.now {
            self.retry_for_memory(&mut notify);
        }
        let (copies, most) = (&mut self.copies, self.most_under_way);
        (self.fetcher).start(&self.world, &self.readers, copies, most);
        while self.under_way.len() < self.most_under_way
            && let Some(client) = self.queued.pop_front()
        {
            let clients = self.clients.len();
            let Some(reads) = self.clients.get_mut(&client) else {
                continue;
            };
            let is_copied = reads.delivery == Delivery::Copied;
            // A client that takes nothing gets no more copies. It is woken when it does again.
            if reads.upcoming.is_empty() || is_copied && reads.is_paused {
                reads.is_queued = false;
                continue;
            }
            // A load needs all its parts at once, so they start together, or two clients could each
            // hold some and wait for the rest.
            let count = if is_copied {
                reads.first_load.max(1)
            } else {
                1
            };
            let next = reads.upcoming.len() - count;
            let is_unread =
                |job: &&Job| !self.under_way.contains_key(job) && self.copies.get(job).is_none();
            let unread = reads.upcoming[next..]
                .iter()
                .map(|it| &it.0)
                .filter(|_| is_copied)
                .filter(is_unread);
            let bytes = unread.map(Job::copy_bytes).sum();
            let need = if reads.first_load > 0 {
                Need::Now(bytes)
            } else {
                Need::Soon(bytes)
            };
            if bytes > 0 && !self.copies.has_room(need, clients) {
                match need {
                    Need::Now(_) => self.waiting_for_memory.push_back(client),
                    Need::Soon(_) => reads.is_queued = false,
                }
                continue;
            }
            self.queued.push_back(client);
            for _ in 0..count {
                self.start_next_job(client, &mut notify);
            }
        }
        if self.next_recheck.is_some_and(|due| due <= self.now) {
            self.start_rechecks();
        }
    }

    fn start_next_job(&mut self, client: ClientId, mut notify: impl FnMut(Notice)) {
        let reads = self
            .clients
            .get_mut(&client)
            .expect("the caller has found it");
        let (job, lane) = reads.upcoming.pop().expect("the caller has counted them");
        reads.first_load = reads.first_load.saturating_sub(1);
        if self.verified.knows_block_of(&job) && self.verified.still_has(&job, self.world.storage())
        {
            // Another client's job did it, while this one waited its turn.
            return notify(Notice::Wake(client));
        }
        let Entry::Vacant(entry) = reads.started.entry(job.extent) else {
            return;
        };
        if let Some(copy) = self.copies.get(&job) {
            entry.insert(Some(Ok(Some(copy))));
            reads.last_read = self.now;
            return notify(Notice::Wake(client));
        }
        entry.insert(None);
        let waiting = self.under_way.entry(job).or_insert_with(|| {
            if job.delivery == Delivery::Copied {
                self.copies.start_reading(&job);
            }
            self.readers.submit(job, None, &self.world, lane);
            Vec::new()
        });
        if !waiting.contains(&client) {
            waiting.push(client);
        }
    }

    /// Drops the copies that were read for clients which are not taking them. They are read again when
    /// such a client is next planned. Those that wait for memory then go first.
    fn retry_for_memory(&mut self, mut notify: impl FnMut(Notice)) {
        self.next_memory_retry = self.now + MEMORY_RETRY;
        for (&client, reads) in &mut self.clients {
            let is_idle = reads.last_read + UNUSED_COPY_LIFE <= self.now;
            if reads.delivery != Delivery::Copied
                || !is_idle
                || reads.started.is_empty()
                || reads.started.values().any(Option::is_none)
            {
                continue;
            }
            reads.started.clear();
            // What it has listed is no longer all that its next load lacks.
            reads.upcoming.clear();
            if reads.is_queued {
                notify(Notice::Wake(client));
            }
        }
        while let Some(client) = self.waiting_for_memory.pop_back() {
            self.queued.push_front(client);
        }
    }

    /// Reads damaged parts again, to see whether someone has repaired them.
    fn start_rechecks(&mut self) {
        self.damaged.retain(|job, damage| {
            damage.clients.retain(|it| self.clients.contains_key(it));
            let has_room = self.under_way.len() < 2 * self.most_under_way;
            if damage.due <= self.now && has_room && !damage.clients.is_empty() {
                damage.wait = LONGEST_RECHECK.min(damage.wait * 2);
                damage.due = self.now + damage.wait;
                self.under_way.entry(*job).or_insert_with(|| {
                    self.readers.submit(*job, None, &self.world, Lane::Usual);
                    Vec::new()
                });
            }
            !damage.clients.is_empty()
        });
        let soonest = self.now + SOONEST_RECHECK;
        self.next_recheck = self.damaged.values().map(|it| it.due.max(soonest)).min();
    }

    /// Takes in finished jobs, and tells of the clients that waited for them.
    pub(super) fn collect(&mut self, mut notify: impl FnMut(Notice)) {
        self.verified.pass += 1;
        let mut repaired = std::collections::BTreeMap::<_, Vec<_>>::new();
        for client in self.fetcher.have_acked.drain(..) {
            if let Some(fetches) = self.fetcher.clients.get_mut(&client) {
                fetches.window.take_acks(self.now);
                notify(Notice::Wake(client));
            }
        }
        while let Some((job, result)) = self.readers.next_finished() {
            if job.delivery == Delivery::Fetched {
                (self.fetcher).finish(job, result.ok().flatten(), &mut self.copies);
                continue;
            }
            self.verified.set(&job, result.is_ok());
            if job.delivery == Delivery::Copied {
                let copy = result.as_ref().ok().and_then(Option::as_ref);
                self.copies.finish_reading(job, copy);
            }
            if result.is_ok()
                && let Some(damage) = self.damaged.remove(&job.as_check())
            {
                tracing::info!(file = job.extent.file(), "a damaged part has been repaired");
                for client in damage.clients {
                    repaired.entry(client).or_default().push(job.extent.hash);
                }
            }
            for client in self.under_way.remove(&job).unwrap_or_default() {
                if let Some(reads) = self.clients.get_mut(&client)
                    && let Some(outcome) = reads.started.get_mut(&job.extent)
                {
                    (*outcome, reads.last_read) = (Some(result.clone()), self.now);
                    notify(Notice::Wake(client));
                }
            }
        }
        (repaired.into_iter())
            .for_each(|(client, hashes)| notify(Notice::Repaired(client, hashes)));
    }

    /// A client could not read this cell, so it is checked again before it is next offered.
    pub(super) fn forget_verified(&mut self, cell: CellRef<'_>) {
        for part in cell.assets().map(Part::Asset).chain([Part::Cell(cell)]) {
            let job = Job::check(part);
            self.verified.set(&job, false);
            self.world.storage().forget(&job.extent.file());
        }
    }

    fn take_bytes(&mut self, client: ClientId, part: Part<'_>) -> Option<Blob> {
        let reads = self.clients.get_mut(&client)?;
        let extent = reads.job(part).extent;
        let result = reads.started.remove(&extent).flatten();
        let bytes = result.and_then(|result| result.ok()?);
        match reads.delivery {
            Delivery::Located | Delivery::Fetched => None,
            Delivery::Mapped => bytes.or_else(|| extent.map(self.world.storage())),
            Delivery::Copied => bytes,
        }
    }

    pub(super) fn remove_client(&mut self, client: ClientId) {
        self.clients.remove(&client);
        self.fetcher.clients.remove(&client);
    }

    pub(super) fn note_ack(&mut self, client: ClientId, ticket: u64) {
        let (fetches, have_acked) = (&mut self.fetcher.clients, &mut self.fetcher.have_acked);
        if (fetches.get_mut(&client)).is_some_and(|it| it.window.note_ack(ticket))
            && have_acked.last() != Some(&client)
        {
            have_acked.push(client);
        }
    }

    /// A client may fetch what it has been offered, until it is told to free it.
    fn note_decision(&mut self, client: ClientId, decision: &Decision<'_>) {
        let Some(fetches) = self.fetcher.clients.get_mut(&client) else {
            return;
        };
        let job = |part| self.clients[&client].job_to_deliver(part);
        match decision {
            Decision::Cell {
                step, ticket, cell, ..
            } => match step {
                Step::Load => {
                    (fetches.window).add_load(*ticket, cell.extent().length, self.now);
                    fetches.offer(job(Part::Cell(*cell)), false);
                }
                Step::Unload => fetches.withdraw(cell.hash()),
                Step::Activate | Step::Deactivate => {}
            },
            Decision::Asset(asset) => {
                fetches.window.add_asset(asset.stored_length());
                fetches.offer(job(Part::Asset(asset)), false);
            }
            Decision::Level(level) => fetches.offer(job(Part::Asset(&level.asset)), true),
            Decision::DropAsset(asset) => fetches.withdraw(asset.hash()),
            Decision::DropLevel(level) => fetches.withdraw(level.asset.hash()),
            _ => {}
        }
    }

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let is_full = (self.fetcher.clients.get(&client)).is_some_and(|it| it.window.is_full());
        let Some(reads) = self
            .clients
            .get_mut(&client)
            .filter(|reads| !reads.is_paused && !is_full)
        else {
            return Availability::Pending;
        };
        let job = reads.job(part);
        match reads.started.get(&job.extent) {
            Some(Some(Ok(_))) => Availability::Ready,
            Some(Some(Err(error))) => {
                let (error, due) = (error.clone(), self.now + FIRST_RECHECK);
                let damage = self.damaged.entry(job.as_check()).or_insert(Damage {
                    clients: Vec::new(),
                    due,
                    wait: FIRST_RECHECK,
                });
                if !damage.clients.contains(&client) {
                    damage.clients.push(client);
                }
                self.next_recheck = Some(self.next_recheck.map_or(due, |next| next.min(due)));
                Availability::Damaged(error)
            }
            None if self.verified.still_has(&job, self.world.storage()) => Availability::Ready,
            Some(None) | None => Availability::Pending,
        }
    }
}

/// The loader, as the host of one planning pass.
pub(super) struct LoaderHost<'a, F> {
    pub(super) loader: &'a mut Loader,
    pub(super) recorder: &'a mut Option<Recorder>,
    pub(super) deliver: F,
}

impl<F: FnMut(ClientId, Decision<'_>, Option<Blob>)> Host for LoaderHost<'_, F> {
    fn block_released(&mut self, id: BlockId) {
        self.loader.verified.forget_block(id);
        (self.loader.damaged).retain(|job, _| job.cell.is_none_or(|(block, _)| block != id));
    }

    fn availability(&mut self, client: ClientId, part: Part<'_>) -> Availability {
        let answer = self.loader.availability(client, part);
        if let Some(recorder) = self.recorder {
            recorder.note_answer(&answer);
        }
        answer
    }

    fn read_ahead(&mut self, client: ClientId, parts: &[Part<'_>]) {
        let loader = &mut *self.loader;
        let Some(reads) = loader.clients.get_mut(&client) else {
            return;
        };
        let mut earlier = std::mem::take(&mut reads.started);
        reads.upcoming.clear();
        let is_asset = |part: &&Part<'_>| matches!(part, Part::Asset(_));
        let first_load = match parts {
            [Part::Cell(_), rest @ ..] => 1 + rest.iter().take_while(is_asset).count(),
            // A finer level comes alone.
            _ => 1,
        };
        reads.first_load = 0;
        for (index, &part) in parts.iter().enumerate().rev() {
            let job = reads.job(part);
            if let Some(outcome) = earlier.remove(&job.extent) {
                reads.started.insert(job.extent, outcome);
            } else if !reads.started.contains_key(&job.extent)
                && !loader.verified.has(&job, loader.world.storage())
            {
                let overtakes = !reads.started.is_empty();
                reads
                    .upcoming
                    .push((job, if overtakes { Lane::Urgent } else { Lane::Usual }));
                reads.first_load += usize::from(index < first_load);
            }
        }
        if !reads.upcoming.is_empty() && !std::mem::replace(&mut reads.is_queued, true) {
            loader.queued.push_back(client);
        }
    }

    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        if let Some(recorder) = self.recorder {
            recorder.note_decision(client, &decision);
        }
        self.loader.note_decision(client, &decision);
        let bytes = match decision {
            Decision::Cell {
                step: Step::Load,
                cell,
                ..
            } => self.loader.take_bytes(client, Part::Cell(cell)),
            Decision::Asset(asset) => self.loader.take_bytes(client, Part::Asset(asset)),
            Decision::Level(level) => self.loader.take_bytes(client, Part::Asset(&level.asset)),
            Decision::TimedOut => {
                self.loader.remove_client(client);
                None
            }
            _ => None,
        };
        (self.deliver)(client, decision, bytes);
    }
}
