//! The streamer: a scheduler over a real world, which verifies every cell before it offers it.
//!
//! Beside it are two ways to run a scheduler with no game: a [`Flight`], and a [`replay()`].

mod copies;
mod fetcher;
mod flight;
mod loader;
mod readers;
mod recording;
mod replay;
mod verified;
mod window;

use std::{io, sync::Arc, time::Duration};

use crate::{
    Blob, Channels, ContentHash, InputError, LayerState, Observer, World, WorldError,
    schedule::{self, ClientId, Decision, Limits, ObserverId, Scheduler},
};
pub use fetcher::Base;
pub use flight::{Flight, FlightError, FlightReport, PopIn};
use loader::{ClientReads, Loader, LoaderHost, Notice};
use readers::Readers;
use recording::{Entry, Recorder};
pub use replay::{Replay, ReplayError, Variation, replay};

type Waker = Arc<dyn Fn() + Send + Sync>;

/// How a client gets the bytes of cells and assets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delivery {
    /// It does not: it finds them by their [`Extent`](crate::Extent). They are verified once.
    Located,
    /// In place, verified once and paged in; or not at all, if the storage cannot map them.
    Mapped,
    /// As the very copy that was verified, less the channels that the client does not take.
    Copied,
    /// It [asks](Streamer::fetch) for those that it lacks, and gets a copy or a delta.
    Fetched,
}

/// How the [copies](Delivery::Copied) for a client are compressed. The reading threads do the work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Compression {
    /// As the world stores them.
    #[default]
    AsStored,
    /// Decoded, but for sections in LZ4, which every client reads. With [mapped](Delivery::Mapped)
    /// delivery too, what is compressed then comes decoded.
    Decoded,
    /// Compressed, even where the world stores them plain.
    Always,
}

/// How a [`Streamer`] schedules and reads.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// Budgets and timing.
    pub schedule: schedule::Settings,
    /// Threads that read and verify. With 0, [`Streamer::poll`] does that itself. Default 2.
    pub threads: usize,
    /// With no threads, the most cells and assets that one poll reads. Default 4.
    pub reads_per_poll: usize,
    /// Large loads wait while [copies](Delivery::Copied) of this many bytes are in memory, delivered or
    /// not. Set it only if they are dropped once they have been passed on. Default none.
    pub copied_bytes: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schedule: schedule::Settings::default(),
            threads: 2,
            reads_per_poll: 4,
            copied_bytes: None,
        }
    }
}

/// Streams a [`World`] to many clients. It has no socket and no clock.
pub struct Streamer {
    scheduler: Scheduler,
    loader: Loader,
    recorder: Option<Recorder>,
    reads_per_poll: usize,
}

impl Streamer {
    /// `waker` is called from the reading threads whenever there is a reason to poll.
    ///
    /// # Errors
    /// If a thread cannot be started.
    pub fn new(
        world: World,
        settings: &Settings,
        waker: impl Fn() + Send + Sync + 'static,
    ) -> io::Result<Self> {
        let readers = Readers::start(settings.threads, &(Arc::new(waker) as Waker))?;
        let most_under_way = settings.schedule.read_ahead.max(settings.threads).max(1);
        let copies = copies::Copies::new(settings.copied_bytes.unwrap_or(u64::MAX));
        Ok(Self {
            scheduler: Scheduler::new(world.clone(), &settings.schedule),
            loader: Loader::new(world, readers, most_under_way, copies),
            recorder: None,
            reads_per_poll: settings.reads_per_poll.max(1),
        })
    }

    /// Writes every input to `out`, with the whole index, for [`replay()`]. If a later write fails,
    /// the recording ends with a warning, and streaming goes on.
    ///
    /// # Errors
    /// If `out` fails, or a client has already been added.
    pub fn record(&mut self, out: impl io::Write + Send + 'static) -> io::Result<()> {
        let settings = self.scheduler.settings_if_unused();
        let settings =
            settings.ok_or(io::Error::other("a recording must start before any client"))?;
        self.recorder = Some(Recorder::start(Box::new(out), self.world(), settings)?);
        Ok(())
    }

    fn note(&mut self, entry: impl FnOnce() -> Entry) {
        if let Some(recorder) = &mut self.recorder {
            recorder.write(&entry());
        }
    }

    /// The current revision.
    pub fn world(&self) -> &World {
        &self.loader.world
    }

    /// As [`Scheduler::set_world`]; `deliver` is as for [`Streamer::poll`].
    ///
    /// # Errors
    /// As [`Scheduler::set_world`].
    pub fn set_world(
        &mut self,
        world: World,
        deliver: impl FnMut(ClientId, Decision<'_>, Option<Blob>),
    ) -> Result<(), WorldError> {
        let mut host = LoaderHost {
            loader: &mut self.loader,
            recorder: &mut self.recorder,
            deliver,
        };
        self.scheduler.set_world(world.clone(), &mut host)?;
        if let Some(recorder) = &mut self.recorder {
            recorder.write_world(&world);
            recorder.write(&Entry::Revision);
        }
        self.loader.world = world;
        Ok(())
    }

    /// For statuses, explanations and the totals.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// How many cells and assets that clients want are known to be damaged.
    pub fn damaged_parts(&self) -> usize {
        self.loader.damaged.len()
    }

    /// Whether some client's next load waits for [copies](Settings::copied_bytes) to be dropped.
    pub fn waits_for_memory(&self) -> bool {
        self.loader.waits_for_memory()
    }

    /// As [`Scheduler::add_client`].
    pub fn add_client(
        &mut self,
        limits: &Limits,
        channels: Channels,
        delivery: Delivery,
    ) -> ClientId {
        let id = self.scheduler.add_client(limits, channels);
        self.loader
            .clients
            .insert(id, ClientReads::new(delivery, channels));
        if delivery == Delivery::Fetched {
            self.loader.fetcher.clients.entry(id).or_default();
        }
        self.note(|| Entry::AddClient(id, *limits, channels));
        id
    }

    /// Sets how a client's copies are compressed. Call it before the client has an observer.
    pub fn set_compression(&mut self, client: ClientId, compression: Compression) {
        if let Some(reads) = self.loader.clients.get_mut(&client) {
            reads.compression = compression;
        }
    }

    /// As [`Scheduler::remove_client`].
    pub fn remove_client(&mut self, id: ClientId) -> bool {
        self.loader.remove_client(id);
        self.note(|| Entry::RemoveClient(id));
        self.scheduler.remove_client(id)
    }

    /// As [`Scheduler::set_layer`].
    pub fn set_layer(
        &mut self,
        id: ClientId,
        name: &str,
        state: LayerState,
    ) -> Result<(), InputError> {
        self.scheduler.set_layer(id, name, state)?;
        self.note(|| Entry::Layer(id, name.to_owned(), state));
        Ok(())
    }

    /// As [`Scheduler::set_budget`].
    pub fn set_budget(&mut self, id: ClientId, bytes: Option<u64>) -> Result<(), InputError> {
        self.scheduler.set_budget(id, bytes)?;
        self.note(|| Entry::Budget(id, bytes));
        Ok(())
    }

    /// As [`Scheduler::add_observer`].
    pub fn add_observer(
        &mut self,
        client: ClientId,
        observer: impl Into<Observer>,
    ) -> Result<ObserverId, InputError> {
        let observer = observer.into();
        let id = self.scheduler.add_observer(client, observer.clone())?;
        self.note(|| Entry::AddObserver(client, id, observer));
        Ok(id)
    }

    /// As [`Scheduler::move_observer`].
    pub fn move_observer(
        &mut self,
        id: ObserverId,
        position: [f64; 3],
        velocity: [f64; 3],
    ) -> Result<(), InputError> {
        self.scheduler.move_observer(id, position, velocity)?;
        self.note(|| Entry::Move(id, position, velocity));
        Ok(())
    }

    /// As [`Scheduler::set_observer`].
    pub fn set_observer(&mut self, id: ObserverId, observer: Observer) -> Result<(), InputError> {
        self.scheduler.set_observer(id, observer.clone())?;
        self.note(|| Entry::Set(id, observer));
        Ok(())
    }

    /// As [`Scheduler::remove_observer`].
    pub fn remove_observer(&mut self, id: ObserverId) -> Result<(), InputError> {
        self.scheduler.remove_observer(id)?;
        self.note(|| Entry::RemoveObserver(id));
        Ok(())
    }

    /// As [`Scheduler::ack`].
    pub fn ack(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        self.scheduler.ack(id, ticket)?;
        self.loader.note_ack(id, ticket);
        self.note(|| Entry::Ack(id, ticket));
        Ok(())
    }

    /// As [`Scheduler::fail`]. The cell and its assets are verified again before the next try.
    ///
    /// # Errors
    /// As [`Scheduler::fail`].
    pub fn fail(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        self.loader
            .forget_verified(self.scheduler.entry_of_load(id, ticket)?);
        self.loader.note_ack(id, ticket);
        self.note(|| Entry::Fail(id, ticket));
        self.scheduler.fail(id, ticket)
    }

    /// As [`Scheduler::restart_ack_timeout`].
    pub fn restart_ack_timeout(&mut self, id: ClientId) {
        self.scheduler.restart_ack_timeout(id);
        self.note(|| Entry::RestartAckTimeout(id));
    }

    /// Asks for the bytes of a cell or an asset, for a client whose delivery is
    /// [fetched](Delivery::Fetched). With a `base` they come as a [delta](crate::delta) between the
    /// decoded bytes of the client's channels. Each request gets one answer from [`Streamer::fetched`].
    pub fn fetch(&mut self, id: ClientId, hash: ContentHash, base: Option<Base>) {
        self.loader.fetcher.ask(id, hash, base);
    }

    /// The answers that the last poll has made ready. One has no bytes if the client is not offered
    /// that hash, has asked for it twice at once, or it or its base cannot be read.
    pub fn fetched(&mut self) -> impl Iterator<Item = (ClientId, ContentHash, Option<Blob>)> {
        self.loader.fetcher.answers.drain(..)
    }

    /// Holds back a client's loads, say while its socket is full. Other decisions go on.
    pub fn set_paused(&mut self, id: ClientId, is_paused: bool) {
        if let Some(fetches) = self.loader.fetcher.clients.get_mut(&id) {
            fetches.is_paused = is_paused;
        }
        if let Some(reads) = self.loader.clients.get_mut(&id)
            && std::mem::replace(&mut reads.is_paused, is_paused)
            && !is_paused
        {
            notify(&mut self.scheduler, &mut self.recorder, Notice::Wake(id));
        }
    }

    /// Makes every decision that can be made now. Loads and assets come with their stored bytes, if
    /// the client's [`Delivery`] gives any; [`unpack`](crate::unpack) decodes a compressed cell.
    pub fn poll(
        &mut self,
        now: Duration,
        mut deliver: impl FnMut(ClientId, Decision<'_>, Option<Blob>),
    ) {
        self.plan(now, &mut deliver);
        if self.loader.readers.has_work_for_caller() {
            self.loader.readers.work(self.reads_per_poll);
            self.plan(now, &mut deliver);
        }
        if let Some(Err(error)) = self.recorder.as_mut().map(Recorder::flush) {
            tracing::warn!(%error, "the recording has ended");
            self.recorder = None;
        }
    }

    fn plan(&mut self, now: Duration, deliver: impl FnMut(ClientId, Decision<'_>, Option<Blob>)) {
        let Self {
            scheduler,
            loader,
            recorder,
            ..
        } = self;
        loader.now = loader.now.max(now);
        loader.collect(|notice| notify(scheduler, recorder, notice));
        let mut host = LoaderHost {
            loader,
            recorder,
            deliver,
        };
        scheduler.plan(now, &mut host);
        if let Some(recorder) = recorder {
            recorder.write_plan(now);
        }
        loader.start_jobs(|notice| notify(scheduler, recorder, notice));
    }

    /// When to poll again if neither input nor the waker comes first.
    pub fn next_wake(&self) -> Option<Duration> {
        let at_once = (self.loader.readers.has_work_for_caller()).then_some(Duration::ZERO);
        let wakes = [at_once, self.loader.next_wake(), self.scheduler.next_wake()];
        wakes.into_iter().flatten().min()
    }
}

fn notify(scheduler: &mut Scheduler, recorder: &mut Option<Recorder>, notice: Notice) {
    let entry = match notice {
        Notice::Wake(client) => {
            scheduler.wake(client);
            Entry::Wake(client)
        }
        Notice::Repaired(client, hashes) => {
            scheduler.mark_repaired(client, &hashes);
            Entry::Repaired(client, hashes)
        }
    };
    if let Some(recorder) = recorder {
        recorder.write(&entry);
    }
}

impl std::fmt::Debug for Streamer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Streamer")
            .field(self.world())
            .field(&self.scheduler)
            .finish()
    }
}
