//! What the scheduler asks of whoever drives it, and what it tells them.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::schedule::tables::id_type;
use crate::{AssetRef, BlockId, CellRef, FinerLevel, Swap, WorldError};

id_type! {
    /// Where a client is kept. A later client may get the same slot.
    #[derive(Serialize, Deserialize)]
    ClientSlot(u32)
}

id_type! {
    /// Where an observer is kept. A later observer may get the same slot.
    #[derive(Serialize, Deserialize)]
    ObserverSlot(u32)
}

/// A client of one scheduler. It is never valid again once the client is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ClientId {
    // Recordings store it under this name.
    #[serde(rename = "place")]
    pub(crate) slot: ClientSlot,
    pub(crate) serial: u32,
}

impl ClientId {
    /// Tells it from the scheduler's other clients, in logs and reports.
    pub fn number(self) -> u64 {
        self.serial.into()
    }
}

/// An observer of one client. It is never valid again once the observer is gone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ObserverId {
    #[serde(rename = "place")]
    pub(crate) slot: ObserverSlot,
    pub(crate) serial: u32,
}

/// A step in a cell's life at one client. They come in this order, though a cell that was never
/// activated is not deactivated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Take the cell's bytes.
    Load,
    /// Show it. This waits for the load's ack.
    Activate,
    /// Hide it.
    Deactivate,
    /// Free it. Before the load's ack, this cancels the load.
    Unload,
}

/// Something that one client must do or know.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Decision<'a> {
    /// Take a step, then ack its ticket.
    #[non_exhaustive]
    Cell {
        /// What to do.
        step: Step,
        /// Counts up from 1 for each client.
        ticket: u64,
        /// The cell.
        cell: CellRef<'a>,
        /// The swap that this step is part of.
        swap: Option<Swap>,
    },
    /// Take this asset; the next load needs it.
    Asset(&'a AssetRef),
    /// Free this asset; no cell needs it now.
    DropAsset(&'a AssetRef),
    /// Take this finer level, with no ack. The client holds the asset that it is of.
    Level(&'a FinerLevel),
    /// Free this finer level. It goes before the asset that it is of, and after those finer than it.
    DropLevel(&'a FinerLevel),
    /// A wanted finer level is damaged. It is not offered until it is repaired, nor are those finer than it.
    LevelDamaged(&'a FinerLevel, Arc<WorldError>),
    /// A wanted cell will not be offered, until it is repaired, or has left the range and come back.
    Refused(CellRef<'a>, Refusal),
    /// Part of the index near an observer cannot be read. It is tried again every second.
    IndexUnreadable(&'a WorldError),
    /// The client owed an ack for too long, and has been removed.
    TimedOut,
}

/// Why a wanted cell is not offered.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The cell, or an asset of it, failed its check.
    #[error(transparent)]
    Damaged(Arc<WorldError>),
    /// No load of this size is ever allowed.
    #[error(
        "with its assets it is {bytes} bytes, but bytes in flight or per tick are limited to {limit}"
    )]
    #[non_exhaustive]
    TooLarge {
        /// The cell and all its assets.
        bytes: u64,
        /// The tightest limit.
        limit: u64,
    },
}

/// Something that must be read before a load can be offered.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// The cell itself.
    Cell(CellRef<'a>),
    /// An asset, or a finer level of one, that the client does not hold yet.
    Asset(&'a AssetRef),
}

/// Whether a part can be offered now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Availability {
    /// Yes.
    Ready,
    /// Not yet. Call [`Scheduler::wake`](crate::schedule::Scheduler::wake) when that may have changed.
    Pending,
    /// Not until [`Scheduler::mark_repaired`](crate::schedule::Scheduler::mark_repaired).
    Damaged(Arc<WorldError>),
}

/// Reads cells for the scheduler, and takes its decisions. [`Streamer`](crate::stream::Streamer) is
/// the usual host.
pub trait Host {
    /// The scheduler has dropped this block.
    fn block_released(&mut self, _id: BlockId) {}

    /// Asked of each part of a client's next load. No load overtakes one that is pending.
    fn availability(&mut self, _client: ClientId, _part: Part<'_>) -> Availability {
        Availability::Ready
    }

    /// The parts of the client's next few loads, most urgent first. It replaces the last such list.
    fn read_ahead(&mut self, _client: ClientId, _parts: &[Part<'_>]) {}

    /// Carries a decision to its client.
    fn deliver(&mut self, client: ClientId, decision: Decision<'_>);
}
