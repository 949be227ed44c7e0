//! Reads and checks cells and assets, on threads of its own or on the caller's.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use crossbeam::channel::{Receiver, Sender, unbounded};

use super::{Delivery, Waker};
use crate::{Blob, BlockId, Extent, World, WorldError};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub(super) extent: Extent,
    /// A cell's place in the index; `None` for an asset.
    pub(super) place: Option<(BlockId, usize)>,
    pub(super) delivery: Delivery,
}

/// The bytes, if the delivery is a copy.
pub(super) type Verdict = Result<Option<Blob>, Arc<WorldError>>;

impl Job {
    fn run(&self, world: &World, scratch: &mut Vec<u8>) -> Verdict {
        let _span = tracing::trace_span!("read", hash = %self.extent.hash).entered();
        let storage = world.storage();
        if self.delivery == Delivery::Copied {
            return Ok(Some(self.extent.read(storage)?));
        }
        self.extent.verify(storage, scratch)?;
        if self.delivery == Delivery::Mapped
            && let Some(bytes) = self.extent.map(storage)
        {
            bytes.page_in();
        }
        Ok(None)
    }
}

/// One reader's ends of the queues.
#[derive(Clone)]
struct Desk {
    world: World,
    jobs: Receiver<Job>,
    /// The same jobs again, for whichever reader is free first to advise the system of.
    coming: Receiver<Extent>,
    done: Sender<(Job, Verdict)>,
}

impl Desk {
    fn work_on(&self, job: Job, scratch: &mut Vec<u8>) {
        // The disk then works on every queued job at once, however few readers there are.
        for bytes in self
            .coming
            .try_iter()
            .filter_map(|extent| extent.map(self.world.storage()))
        {
            bytes.read_ahead();
        }
        // Nobody listens once the streamer is gone.
        _ = self.done.send((job, job.run(&self.world, scratch)));
    }
}

pub(super) struct Readers {
    jobs: Option<Sender<Job>>,
    coming: Sender<Extent>,
    done: Receiver<(Job, Verdict)>,
    desk: Desk,
    scratch: Vec<u8>,
    threads: Vec<JoinHandle<()>>,
}

impl Readers {
    pub(super) fn start(world: &World, threads: usize, waker: &Waker) -> io::Result<Self> {
        let (jobs, coming, done) = (unbounded(), unbounded(), unbounded());
        let desk = Desk {
            world: world.clone(),
            jobs: jobs.1,
            coming: coming.1,
            done: done.0,
        };
        let spawn = |_| {
            let (desk, waker) = (desk.clone(), waker.clone());
            thread::Builder::new()
                .name("openacre-read".into())
                .spawn(move || {
                    let mut scratch = Vec::new();
                    for job in &desk.jobs {
                        desk.work_on(job, &mut scratch);
                        waker();
                    }
                })
        };
        let threads = (0..threads).map(spawn).collect::<io::Result<_>>()?;
        Ok(Self {
            jobs: Some(jobs.0),
            coming: coming.0,
            done: done.1,
            desk,
            scratch: Vec::new(),
            threads,
        })
    }

    pub(super) fn submit(&self, job: Job) {
        // The desk keeps both receivers alive, so neither send can fail.
        _ = self.coming.send(job.extent);
        _ = self.jobs.as_ref().map(|jobs| jobs.send(job));
    }

    /// Whether jobs wait for [`Readers::work`].
    pub(super) fn has_work_for_caller(&self) -> bool {
        self.threads.is_empty() && !self.desk.jobs.is_empty()
    }

    /// With no threads, does up to `most` jobs here.
    pub(super) fn work(&mut self, most: usize) {
        if self.threads.is_empty() {
            for job in self.desk.jobs.try_iter().take(most) {
                self.desk.work_on(job, &mut self.scratch);
            }
        }
    }

    pub(super) fn next_finished(&self) -> Option<(Job, Verdict)> {
        self.done.try_recv().ok()
    }
}

impl Drop for Readers {
    /// Waits only for the reads that have begun, so the caller's storage is not used afterwards.
    fn drop(&mut self) {
        self.jobs = None;
        self.desk.jobs.try_iter().for_each(drop);
        for thread in self.threads.drain(..) {
            // A panic in the caller's storage has been reported on its own thread.
            _ = thread.join();
        }
    }
}
