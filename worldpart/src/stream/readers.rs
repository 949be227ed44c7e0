//! Reads and checks cells and assets, on threads of its own or on the caller's.

use std::{
    io,
    sync::{Arc, OnceLock, Weak},
    thread::{self, JoinHandle},
};

use crossbeam::{
    channel::{Sender, unbounded},
    queue::SegQueue,
};

use super::{Compression, Delivery, Waker};
use crate::{
    Blob, BlockId, Channels, ContentHash, Extent, FormatError, World, WorldError,
    delta::{self, Signature},
    layout, packed_asset,
    schedule::Part,
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Job {
    pub(super) extent: Extent,
    /// A cell's block, and its number there; `None` for an asset.
    pub(super) cell: Option<(BlockId, usize)>,
    pub(super) delivery: Delivery,
    /// The channels that a copy of a cell keeps.
    pub(super) channels: Channels,
    pub(super) compression: Compression,
    /// The most that a copy takes if it is decoded; otherwise 0.
    pub(super) decoded_bytes: u32,
    /// For a delta, what names its base.
    pub(super) base: Option<ContentHash>,
}

/// What a delta starts from.
pub(super) enum Source {
    Stored(Job),
    Signed(Signature),
}

/// The bytes, if the delivery has any.
pub(super) type ReadResult = Result<Option<Blob>, Arc<WorldError>>;

impl Job {
    /// A job that only verifies.
    pub(super) fn check(part: Part<'_>) -> Self {
        let (extent, cell) = match part {
            Part::Cell(cell) => (cell.extent(), Some(cell.place())),
            Part::Asset(asset) => (asset.extent(), None),
        };
        Self {
            extent,
            cell,
            delivery: Delivery::Located,
            channels: Channels::ALL,
            compression: Compression::AsStored,
            decoded_bytes: 0,
            base: None,
        }
    }

    pub(super) fn as_check(self) -> Self {
        Self {
            delivery: Delivery::Located,
            channels: Channels::ALL,
            compression: Compression::AsStored,
            decoded_bytes: 0,
            ..self
        }
    }

    /// The most memory that its copy takes.
    pub(super) fn copy_bytes(&self) -> u64 {
        self.extent.length.max(self.decoded_bytes).into()
    }

    /// The bytes as the client holds them: decoded, and with only its channels.
    fn read_decoded(&self, world: &World) -> Result<Blob, WorldError> {
        let (stored, channels) = (world.read(self.extent)?, self.channels);
        let decoded = match self.cell {
            Some(_) => layout::select_channels(&stored, channels)
                .and_then(|selected| layout::unpack(selected, channels)),
            None => packed_asset::unpack_asset(stored, self.extent.hash),
        };
        decoded.map_err(|cause| self.extent.damaged(world.storage(), cause))
    }

    /// What the client is to get of these stored bytes.
    fn convert(&self, stored: Blob) -> Result<Blob, FormatError> {
        let (channels, hash) = (self.channels, self.extent.hash);
        if self.cell.is_some() {
            return match self.compression {
                Compression::AsStored if channels == Channels::ALL => Ok(stored),
                Compression::AsStored => layout::select_channels(&stored, channels),
                Compression::Decoded => layout::select_decoded(&stored, channels),
                Compression::Always => layout::select_compressed(&stored, channels),
            };
        }
        match self.compression {
            Compression::Decoded => packed_asset::unpack_asset(stored, hash),
            Compression::Always if !self.extent.is_compressed_asset() => {
                Ok(packed_asset::pack(&stored, hash).map_or(stored, Blob::from))
            }
            _ => Ok(stored),
        }
    }
}

/// A job that has been submitted.
struct Read {
    job: Job,
    base: Option<Source>,
    /// The revision whose files it reads.
    world: World,
    /// Opening and mapping a file takes longer than hashing 100 KB, so it is done once.
    mapped: OnceLock<Option<Blob>>,
}

impl Read {
    fn mapped(&self) -> Option<&Blob> {
        let map = || self.job.extent.map(self.world.storage());
        self.mapped.get_or_init(map).as_ref()
    }

    /// Sets the disk to work, and does not wait.
    fn advise(&self) {
        if let Some(bytes) = self.mapped()
            && !self.job.extent.comes_in_huge_pages(bytes)
        {
            bytes.read_ahead();
        }
    }

    fn delta_from(&self, base: &Source) -> Result<Blob, WorldError> {
        let result = self.job.read_decoded(&self.world)?;
        Ok(Blob::from(match base {
            Source::Stored(base) => delta::between(&base.read_decoded(&self.world)?, &result),
            Source::Signed(signature) => delta::from_signature(signature, &result),
        }))
    }

    fn run(&self, scratch: &mut Vec<u8>) -> ReadResult {
        let (job, extent, storage) = (&self.job, self.job.extent, self.world.storage());
        let _span = tracing::trace_span!("read", hash = %extent.hash).entered();
        let convert = |bytes| job.convert(bytes).map_err(|it| extent.damaged(storage, it));
        let mapped = self.mapped();
        if let Some(bytes) = mapped.filter(|it| extent.comes_in_huge_pages(it))
            && job.delivery != Delivery::Mapped
        {
            // Only a mapping gets huge pages. A failure is left for the read to report.
            bytes.page_in();
        }
        let read = match job.delivery {
            Delivery::Located => extent.verify(storage, scratch).map(|()| None),
            Delivery::Mapped => (extent.load_mapped(mapped.cloned(), storage, scratch))
                .and_then(convert)
                .map(Some),
            Delivery::Copied | Delivery::Fetched => match &self.base {
                None => extent.read(storage).and_then(convert).map(Some),
                Some(base) => self.delta_from(base).map(Some),
            },
        };
        // A repaired file is a new one, with the same name.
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
struct Queues {
    lanes: [SegQueue<Arc<Read>>; 2],
    /// The same jobs again, for whichever reader is free first to advise the system of.
    to_advise: SegQueue<Weak<Read>>,
    done: SegQueue<(Job, ReadResult)>,
}

impl Queues {
    fn next_job(&self) -> Option<Arc<Read>> {
        self.lanes.iter().find_map(SegQueue::pop)
    }

    /// Returns whether there was a job to do.
    fn work(&self, scratch: &mut Vec<u8>) -> bool {
        let Some(read) = self.next_job() else {
            return false;
        };
        // The disk then works on every queued job at once, however few readers there are.
        while let Some(later) = self.to_advise.pop() {
            later.upgrade().inspect(|it| it.advise());
        }
        let done = (read.job, read.run(scratch));
        drop(read);
        self.done.push(done);
        true
    }
}

pub(super) struct Readers {
    queues: Arc<Queues>,
    /// Gets one message for each job. The threads end when it is dropped.
    job_signal: Option<Sender<()>>,
    scratch: Vec<u8>,
    threads: Vec<JoinHandle<()>>,
}

impl Readers {
    pub(super) fn start(threads: usize, waker: &Waker) -> io::Result<Self> {
        let (job_signal, signals) = unbounded();
        let queues = Arc::new(Queues {
            lanes: Default::default(),
            to_advise: SegQueue::new(),
            done: SegQueue::new(),
        });
        let spawn = |_| {
            let (queues, signals, waker) = (queues.clone(), signals.clone(), waker.clone());
            thread::Builder::new()
                .name("openacre-read".into())
                .spawn(move || {
                    let mut scratch = Vec::new();
                    while signals.recv().is_ok() && queues.work(&mut scratch) {
                        waker();
                    }
                })
        };
        let threads: Vec<_> = (0..threads).map(spawn).collect::<io::Result<_>>()?;
        Ok(Self {
            queues,
            job_signal: (!threads.is_empty()).then_some(job_signal),
            scratch: Vec::new(),
            threads,
        })
    }

    pub(super) fn submit(&self, job: Job, base: Option<Source>, world: &World, lane: Lane) {
        let read = Arc::new(Read {
            job,
            base,
            world: world.clone(),
            mapped: OnceLock::new(),
        });
        self.queues.to_advise.push(Arc::downgrade(&read));
        self.queues.lanes[lane as usize].push(read);
        _ = self
            .job_signal
            .as_ref()
            .map(|job_signal| job_signal.send(()));
    }

    /// Whether jobs wait for [`Readers::work`].
    pub(super) fn has_work_for_caller(&self) -> bool {
        self.threads.is_empty() && self.queues.lanes.iter().any(|lane| !lane.is_empty())
    }

    /// Does up to `most` jobs on this thread.
    pub(super) fn work(&mut self, most: usize) {
        for _ in 0..most {
            if !self.queues.work(&mut self.scratch) {
                break;
            }
        }
    }

    pub(super) fn next_finished(&self) -> Option<(Job, ReadResult)> {
        self.queues.done.pop()
    }
}

impl Drop for Readers {
    /// Waits only for the reads that have begun, so the caller's storage is not used afterwards.
    fn drop(&mut self) {
        self.job_signal = None;
        while self.queues.next_job().is_some() {}
        for thread in self.threads.drain(..) {
            // A panic in the caller's storage has been reported on its own thread.
            _ = thread.join();
        }
    }
}
