//! Reads and checks cells and assets, on threads of its own or on the caller's.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
};

use crossbeam::{
    channel::{Sender, unbounded},
    queue::SegQueue,
};

use super::{Delivery, Waker};
use crate::{Blob, BlockId, Extent, World, WorldError};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub(super) extent: Extent,
    /// A cell's place in the index; `None` for an asset.
    pub(super) place: Option<(BlockId, usize)>,
    pub(super) delivery: Delivery,
}

/// The bytes, if the delivery has any.
pub(super) type Verdict = Result<Option<Blob>, Arc<WorldError>>;

impl Job {
    fn run(&self, world: &World, scratch: &mut Vec<u8>) -> Verdict {
        let _span = tracing::trace_span!("read", hash = %self.extent.hash).entered();
        let storage = world.storage();
        Ok(match self.delivery {
            Delivery::Located => self.extent.verify(storage, scratch).map(|()| None)?,
            Delivery::Mapped => Some(self.extent.load(storage, scratch)?),
            Delivery::Copied => Some(self.extent.read(storage)?),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Lane {
    /// For a job that now ranks above one that was submitted earlier.
    Urgent,
    Usual,
}

/// What all readers share.
struct Desk {
    world: World,
    lanes: [SegQueue<Job>; 2],
    /// The same jobs again, for whichever reader is free first to advise the system of.
    coming: SegQueue<Extent>,
    done: SegQueue<(Job, Verdict)>,
}

impl Desk {
    fn next_job(&self) -> Option<Job> {
        self.lanes.iter().find_map(SegQueue::pop)
    }

    /// Returns whether there was a job to do.
    fn work(&self, scratch: &mut Vec<u8>) -> bool {
        let Some(job) = self.next_job() else {
            return false;
        };
        // The disk then works on every queued job at once, however few readers there are.
        while let Some(extent) = self.coming.pop() {
            if let Some(bytes) = extent.map(self.world.storage()) {
                bytes.read_ahead();
            }
        }
        self.done.push((job, job.run(&self.world, scratch)));
        true
    }
}

pub(super) struct Readers {
    desk: Arc<Desk>,
    /// Rings once for each job. The threads end when it is dropped.
    bell: Option<Sender<()>>,
    scratch: Vec<u8>,
    threads: Vec<JoinHandle<()>>,
}

impl Readers {
    pub(super) fn start(world: &World, threads: usize, waker: &Waker) -> io::Result<Self> {
        let (bell, rings) = unbounded();
        let desk = Arc::new(Desk {
            world: world.clone(),
            lanes: Default::default(),
            coming: SegQueue::new(),
            done: SegQueue::new(),
        });
        let spawn = |_| {
            let (desk, rings, waker) = (desk.clone(), rings.clone(), waker.clone());
            thread::Builder::new()
                .name("openacre-read".into())
                .spawn(move || {
                    let mut scratch = Vec::new();
                    while rings.recv().is_ok() && desk.work(&mut scratch) {
                        waker();
                    }
                })
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect::<io::Result<_>>()?;
        Ok(Self {
            desk,
            bell: (!threads.is_empty()).then_some(bell),
            scratch: Vec::new(),
            threads,
        })
    }

    pub(super) fn submit(&self, job: Job, lane: Lane) {
        self.desk.coming.push(job.extent);
        self.desk.lanes[lane as usize].push(job);
        _ = self.bell.as_ref().map(|bell| bell.send(()));
    }

    /// Whether jobs wait for [`Readers::work`].
    pub(super) fn has_work_for_caller(&self) -> bool {
        self.threads.is_empty() && self.desk.lanes.iter().any(|lane| !lane.is_empty())
    }

    /// Does up to `most` jobs on this thread.
    pub(super) fn work(&mut self, most: usize) {
        for _ in 0..most {
            if !self.desk.work(&mut self.scratch) {
                break;
            }
        }
    }

    pub(super) fn next_finished(&self) -> Option<(Job, Verdict)> {
        self.desk.done.pop()
    }
}

impl Drop for Readers {
    /// Waits only for the reads that have begun, so the caller's storage is not used afterwards.
    fn drop(&mut self) {
        self.bell = None;
        while self.desk.next_job().is_some() {}
        for thread in self.threads.drain(..) {
            // A panic in the caller's storage has been reported on its own thread.
            _ = thread.join();
        }
    }
}
