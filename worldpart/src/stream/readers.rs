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
use crate::{Blob, BlockId, Channels, Extent, World, WorldError, schedule::Part, select_channels};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub(super) extent: Extent,
    /// A cell's place in the index; `None` for an asset.
    pub(super) place: Option<(BlockId, usize)>,
    pub(super) delivery: Delivery,
    /// What a copy of a cell is cut down to.
    pub(super) channels: Channels,
}

/// The bytes, if the delivery has any.
pub(super) type Verdict = Result<Option<Blob>, Arc<WorldError>>;

impl Job {
    /// A job that only verifies.
    pub(super) fn check(part: Part<'_>) -> Self {
        let (extent, place) = match part {
            Part::Cell(cell) => (cell.extent(), Some(cell.place())),
            Part::Asset(asset) => (asset.extent(), None),
        };
        Self {
            extent,
            place,
            delivery: Delivery::Located,
            channels: Channels::ALL,
        }
    }

    pub(super) fn as_check(self) -> Self {
        Self {
            delivery: Delivery::Located,
            channels: Channels::ALL,
            ..self
        }
    }

    fn run(&self, world: &World, scratch: &mut Vec<u8>) -> Verdict {
        let _span = tracing::trace_span!("read", hash = %self.extent.hash).entered();
        let (storage, extent) = (world.storage(), self.extent);
        let cut_down = |bytes| match self.channels {
            Channels::ALL => Ok(bytes),
            channels => select_channels(&bytes, channels).map_err(|it| extent.damaged(storage, it)),
        };
        extent.fetch(storage);
        let read = match self.delivery {
            Delivery::Located => extent.verify(storage, scratch).map(|()| None),
            Delivery::Mapped => extent.load(storage, scratch).map(Some),
            Delivery::Copied => extent.read(storage).and_then(cut_down).map(Some),
        };
        // A mended file is a new one, with the same name.
        Ok(read.inspect_err(|_| storage.forget(&extent.file()))?)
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
    /// Each with the revision whose files it reads.
    lanes: [SegQueue<(Job, World)>; 2],
    /// The same jobs again, for whichever reader is free first to advise the system of.
    coming: SegQueue<(Extent, World)>,
    done: SegQueue<(Job, Verdict)>,
}

impl Desk {
    fn next_job(&self) -> Option<(Job, World)> {
        self.lanes.iter().find_map(SegQueue::pop)
    }

    /// Returns whether there was a job to do.
    fn work(&self, scratch: &mut Vec<u8>) -> bool {
        let Some((job, world)) = self.next_job() else {
            return false;
        };
        // The disk then works on every queued job at once, however few readers there are.
        while let Some((extent, world)) = self.coming.pop() {
            extent.read_ahead(world.storage());
        }
        let verdict = job.run(&world, scratch);
        drop(world);
        self.done.push((job, verdict));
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
    pub(super) fn start(threads: usize, waker: &Waker) -> io::Result<Self> {
        let (bell, rings) = unbounded();
        let desk = Arc::new(Desk {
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

    pub(super) fn submit(&self, job: Job, world: &World, lane: Lane) {
        self.desk.coming.push((job.extent, world.clone()));
        self.desk.lanes[lane as usize].push((job, world.clone()));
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
