//! What can go wrong in reading or writing a baked world.

use std::{borrow::Cow, io};

use crate::GridError;

/// Stored bytes are not what their format says.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// The bytes break a rule of the format.
    #[error("{0}")]
    Malformed(Cow<'static, str>),
    /// The bytes are not the ones that were baked.
    #[error("the bytes do not match their checksum")]
    Checksum,
    /// A later release wrote them.
    #[error(
        "format version {found} is not supported (this build reads {supported}); upgrade Openacre"
    )]
    #[non_exhaustive]
    Version {
        /// The stored version.
        found: u32,
        /// The latest that this build reads.
        supported: u32,
    },
}

impl FormatError {
    pub(crate) fn malformed(cause: impl Into<Cow<'static, str>>) -> Self {
        Self::Malformed(cause.into())
    }

    pub(crate) fn check_version(found: u32, supported: u32) -> Result<(), Self> {
        if found == supported {
            Ok(())
        } else {
            Err(Self::Version { found, supported })
        }
    }
}

/// A baked world could not be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum WorldError {
    /// There is no manifest.
    #[error("{file}: not found, so this is not a baked world; make one with `openacre bake`")]
    #[non_exhaustive]
    NotAWorld {
        /// Where the manifest should be.
        file: String,
    },
    /// The operating system, or the caller's storage, failed.
    #[error("{file}: {cause}")]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        file: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A file's contents are wrong.
    #[error("{file}, byte {offset}: {cause}")]
    #[non_exhaustive]
    Damaged {
        /// The file.
        file: String,
        /// Where the damaged cell, asset or page starts.
        offset: u64,
        /// What is wrong with it.
        cause: FormatError,
    },
    /// Another writer holds the folder.
    #[error(
        "{folder}: another bake is writing here, or a server that takes edits; wait for it to end, or stop it"
    )]
    #[non_exhaustive]
    Locked {
        /// The world's folder.
        folder: String,
    },
    /// A grid's settings are out of range.
    #[error(transparent)]
    Grid(#[from] GridError),
    /// The writer was given something that a world cannot hold.
    #[error("{0}")]
    Refused(String),
}

impl WorldError {
    pub(crate) fn io(file: impl ToString, cause: io::Error) -> Self {
        Self::Io {
            file: file.to_string(),
            cause,
        }
    }
}

/// An input that the scheduler refused. It changed nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The client was removed, or belongs to another scheduler.
    #[error("there is no such client")]
    UnknownClient,
    /// The observer was removed, or belongs to another scheduler.
    #[error("there is no such observer")]
    UnknownObserver,
    /// The ticket was never issued, or has been acked.
    #[error("ticket {0} is not owed an ack")]
    UnknownTicket(u64),
    /// A coordinate is NaN or infinite.
    #[error("{0:?} is not finite")]
    NotFinite([f64; 3]),
    /// The client has as many observers as it may.
    #[error("a client may have at most {0} observers")]
    TooManyObservers(usize),
    /// A number in an [`Observer`](crate::Observer) is outside its documented limits.
    #[error("{key} is {value}, but must be from {low} to {high}")]
    #[non_exhaustive]
    OutOfRange {
        /// The field.
        key: &'static str,
        /// Its value.
        value: f64,
        /// The least allowed.
        low: f64,
        /// The most allowed.
        high: f64,
    },
    /// The world has no grid of this name.
    #[error("there is no grid {0:?}")]
    UnknownGrid(String),
    /// The world has no layer of this name.
    #[error("there is no layer {0:?}")]
    UnknownLayer(String),
    /// Only a load can fail.
    #[error("ticket {0} is not that of a load")]
    NotALoad(u64),
}
