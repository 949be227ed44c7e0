//! The streamer: a scheduler over a real world, which verifies every cell before it offers it.

mod readers;
mod supply;

use std::{io, sync::Arc, time::Duration};

use crate::{
    Blob, World,
    schedule::{self, ClientId, Decision, InputError, Limits, ObserverId, Scheduler},
};
use readers::Readers;
use supply::{Feed, Supplier, Supply};

type Waker = Arc<dyn Fn() + Send + Sync>;

/// How a client gets the bytes of cells and assets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delivery {
    /// It does not: it finds them by their [`Extent`](crate::Extent). They are verified once.
    Located,
    /// In place, verified once and paged in; or not at all, if the storage cannot map them.
    Mapped,
    /// As the very copy that was verified.
    Copied,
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
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            schedule: schedule::Settings::default(),
            threads: 2,
            reads_per_poll: 4,
        }
    }
}

/// Streams one [`World`] to many clients. It has no socket and no clock.
pub struct Streamer {
    scheduler: Scheduler,
    supply: Supply,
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
        let readers = Readers::start(&world, settings.threads, &(Arc::new(waker) as Waker))?;
        let most_under_way = settings.schedule.read_ahead.max(settings.threads).max(1);
        Ok(Self {
            scheduler: Scheduler::new(world.grids(), &settings.schedule),
            supply: Supply::new(world, readers, most_under_way),
            reads_per_poll: settings.reads_per_poll.max(1),
        })
    }

    /// The world that it streams.
    pub fn world(&self) -> &World {
        &self.supply.world
    }

    /// For each client's status, and the totals.
    pub fn scheduler(&self) -> &Scheduler {
        &self.scheduler
    }

    /// As [`Scheduler::add_client`].
    pub fn add_client(&mut self, limits: &Limits, delivery: Delivery) -> ClientId {
        let id = self.scheduler.add_client(limits);
        self.supply.feeds.insert(id, Feed::new(delivery));
        id
    }

    /// As [`Scheduler::remove_client`].
    pub fn remove_client(&mut self, id: ClientId) -> bool {
        self.supply.feeds.remove(&id);
        self.scheduler.remove_client(id)
    }

    /// As [`Scheduler::add_observer`].
    pub fn add_observer(
        &mut self,
        client: ClientId,
        position: [f64; 3],
    ) -> Result<ObserverId, InputError> {
        self.scheduler.add_observer(client, position)
    }

    /// As [`Scheduler::move_observer`].
    pub fn move_observer(&mut self, id: ObserverId, position: [f64; 3]) -> Result<(), InputError> {
        self.scheduler.move_observer(id, position)
    }

    /// As [`Scheduler::remove_observer`].
    pub fn remove_observer(&mut self, id: ObserverId) -> Result<(), InputError> {
        self.scheduler.remove_observer(id)
    }

    /// As [`Scheduler::ack`].
    pub fn ack(&mut self, id: ClientId, ticket: u64) -> Result<(), InputError> {
        self.scheduler.ack(id, ticket)
    }

    /// Holds back a client's loads, say while its socket is full. Other decisions go on.
    pub fn set_paused(&mut self, id: ClientId, is_paused: bool) {
        if let Some(feed) = self.supply.feeds.get_mut(&id)
            && std::mem::replace(&mut feed.is_paused, is_paused)
            && !is_paused
        {
            self.scheduler.wake(id);
        }
    }

    /// Makes every decision that can be made now. Loads and assets come with their bytes, if the
    /// client's [`Delivery`] gives any.
    pub fn poll(
        &mut self,
        now: Duration,
        mut deliver: impl FnMut(ClientId, Decision<'_>, Option<Blob>),
    ) {
        self.plan(now, &mut deliver);
        if self.supply.readers.has_work_for_caller() {
            self.supply.readers.work(self.reads_per_poll);
            self.plan(now, &mut deliver);
        }
    }

    fn plan(&mut self, now: Duration, deliver: impl FnMut(ClientId, Decision<'_>, Option<Blob>)) {
        self.supply.collect(|client| self.scheduler.wake(client));
        self.scheduler.plan(
            now,
            &mut Supplier {
                supply: &mut self.supply,
                deliver,
            },
        );
        self.supply.start_jobs(|client| self.scheduler.wake(client));
    }

    /// When to poll again if neither input nor the waker comes first.
    pub fn next_wake(&self) -> Option<Duration> {
        if self.supply.readers.has_work_for_caller() {
            Some(Duration::ZERO)
        } else {
            self.scheduler.next_wake()
        }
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
