//! What went wrong: a code for a program, and a sentence for a person.

use std::{fmt::Display, io};

use openacre_worldpart::{FormatError, InputError, WorldError};
use serde::{Deserialize, Serialize};

/// Bytes that are not a message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// A whole frame of a type that this build does not know. The next can be read.
    #[error("unknown message type {0}")]
    UnknownType(String),
    /// A whole frame with a bad or missing field. The next can be read.
    #[error("{0}")]
    BadMessage(String),
    /// Nothing more can be read from this connection.
    #[error("{0}")]
    BrokenFrame(String),
}

macro_rules! error_codes {
    ($($(#[$about:meta])* $variant:ident = $number:literal $name:literal,)*) => {
        /// Why something was refused or failed. A code never changes its number, name or meaning, and
        /// later releases may add others.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[repr(u32)]
        #[non_exhaustive]
        pub enum ErrorCode {
            $($(#[$about])* $variant = $number,)*
        }

        impl ErrorCode {
            /// Every code of this release, in order of number.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As in the JSON form, such as `no_such_prop`.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

error_codes! {
    /// No code was given, or one that this release does not know.
    #[default]
    Unknown = 0 "unknown",
    /// The message cannot be read, or came out of turn.
    BadMessage = 1 "bad_message",
    /// The daemon does not know this version, type of message or operation.
    Unsupported = 2 "unsupported",
    /// A value is out of range, or does not go with the others.
    InvalidValue = 3 "invalid_value",
    /// A token is missing or wrong, or does not allow this.
    Unauthorized = 4 "unauthorized",
    /// Too much is waiting. The same request may be sent again later.
    Busy = 5 "busy",
    /// The request, or a wanted cell, is too large ever to be taken.
    TooLarge = 6 "too_large",
    /// There is no room for another connection or observer, or for this one's buffers.
    LimitReached = 7 "limit_reached",
    /// The other end did not say hello, ack, read or answer in time.
    TimedOut = 8 "timed_out",
    /// The daemon, or its editor, is stopping.
    Stopping = 9 "stopping",
    /// The connection could not be made, or was lost.
    Disconnected = 10 "disconnected",
    /// A file of the world is damaged or missing.
    Damaged = 11 "damaged",
    /// A file cannot be read or written, for another reason.
    Io = 12 "io",
    /// The disk, or the quota on it, is full.
    DiskFull = 13 "disk_full",
    /// The client has no observer with this id.
    NoSuchObserver = 14 "no_such_observer",
    /// No ack is owed for this ticket.
    NoSuchTicket = 15 "no_such_ticket",
    /// The world has no grid of this name.
    NoSuchGrid = 16 "no_such_grid",
    /// The world has no data layer of this name.
    NoSuchLayer = 17 "no_such_layer",
    /// No cell has this id, or lies at this point.
    NoSuchCell = 18 "no_such_cell",
    /// No client has this name or number.
    NoSuchClient = 19 "no_such_client",
    /// No prop, or engine's asset, has this name.
    NoSuchProp = 20 "no_such_prop",
    /// No edit has this id.
    NoSuchEdit = 21 "no_such_edit",
    /// The terrain has no paint layer of this name.
    NoSuchPaint = 22 "no_such_paint",
    /// The world has no type of foliage of this name.
    NoSuchFoliage = 23 "no_such_foliage",
    /// A prop has this name already.
    AlreadyExists = 24 "already_exists",
    /// The edit is well formed, but cannot apply to the world as it is.
    NotApplicable = 25 "not_applicable",
    /// The daemon takes no edits.
    EditsDisabled = 26 "edits_disabled",
    /// The edit's geometry or cells cannot be built.
    BuildFailed = 27 "build_failed",
    /// The player's ticket has expired.
    Expired = 28 "expired",
    /// The game's server refused the edit.
    Denied = 29 "denied",
}

impl ErrorCode {
    /// As in the binary form and in C.
    pub fn number(self) -> u32 {
        self as u32
    }

    pub(crate) fn find(is_it: impl Fn(Self) -> bool) -> Self {
        Self::ALL
            .iter()
            .copied()
            .find(|&it| is_it(it))
            .unwrap_or_default()
    }

    fn is_unknown(&self) -> bool {
        *self == Self::Unknown
    }
}

impl Serialize for ErrorCode {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name().serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ErrorCode {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|name| Self::find(|it| it.name() == name))
    }
}

impl From<&io::Error> for ErrorCode {
    /// For an error of a file: [`DiskFull`](Self::DiskFull), or else [`Io`](Self::Io).
    fn from(error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            _ => Self::Io,
        }
    }
}

impl From<&WorldError> for ErrorCode {
    fn from(error: &WorldError) -> Self {
        match error {
            WorldError::Damaged {
                cause: FormatError::Version { .. },
                ..
            } => Self::Unsupported,
            WorldError::Damaged { .. } | WorldError::NotAWorld { .. } => Self::Damaged,
            WorldError::Io { cause, .. } if cause.kind() == io::ErrorKind::NotFound => {
                Self::Damaged
            }
            WorldError::Io { cause, .. } => cause.into(),
            WorldError::Locked { .. } => Self::Busy,
            WorldError::Grid(_) | WorldError::Refused(_) => Self::InvalidValue,
            _ => Self::Unknown,
        }
    }
}

impl From<&InputError> for ErrorCode {
    fn from(error: &InputError) -> Self {
        match error {
            InputError::UnknownClient => Self::NoSuchClient,
            InputError::UnknownObserver => Self::NoSuchObserver,
            InputError::UnknownTicket(_) => Self::NoSuchTicket,
            InputError::UnknownGrid(_) => Self::NoSuchGrid,
            InputError::UnknownLayer(_) => Self::NoSuchLayer,
            InputError::TooManyObservers(_) => Self::LimitReached,
            _ => Self::InvalidValue,
        }
    }
}

impl From<&DecodeError> for ErrorCode {
    fn from(error: &DecodeError) -> Self {
        match error {
            DecodeError::UnknownType(_) => Self::Unsupported,
            DecodeError::BadMessage(_) | DecodeError::BrokenFrame(_) => Self::BadMessage,
        }
    }
}

/// Why an edit was refused. It changed nothing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct EditError {
    /// For a program.
    pub code: ErrorCode,
    /// For a person. It need not name the edit.
    pub message: String,
}

impl EditError {
    /// A refusal with this code.
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        Self {
            code,
            message: message.to_string(),
        }
    }
}

/// The wire's `error`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// For a person.
    pub message: String,
    /// The id of the wanted cell that will not be offered, if that is what it is about.
    pub cell: Option<String>,
    /// The daemon closes the connection after this.
    #[serde(default)]
    pub fatal: bool,
    /// The id of the edit that was refused, if that is what it is about.
    pub edit: Option<String>,
    /// The request came too fast, and may be sent again later.
    #[serde(default)]
    pub retry: bool,
    /// For a program. From a daemon of version 0.1.0 it is always [`ErrorCode::Unknown`].
    #[serde(default, skip_serializing_if = "ErrorCode::is_unknown")]
    pub code: ErrorCode,
}

impl Fault {
    /// A fault that leaves the session open. A long message is cut short, as it may quote the client.
    pub fn new(code: ErrorCode, message: impl Display) -> Self {
        let mut message = message.to_string();
        message.truncate(message.floor_char_boundary(1024));
        Self {
            message,
            cell: None,
            fatal: false,
            edit: None,
            retry: code == ErrorCode::Busy,
            code,
        }
    }

    /// A fault that ends the session.
    pub fn fatal(code: ErrorCode, message: impl Display) -> Self {
        Self {
            fatal: true,
            ..Self::new(code, message)
        }
    }

    /// Refuses the edit with this id.
    pub(crate) fn refusing(id: &str, error: &EditError) -> Self {
        let id = &id[..id.floor_char_boundary(256)];
        Self {
            edit: Some(id.to_owned()),
            ..Self::new(error.code, format!("edit {id:?}: {error}"))
        }
    }
}

impl From<InputError> for Fault {
    fn from(error: InputError) -> Self {
        Self::new((&error).into(), error)
    }
}

impl From<WorldError> for Fault {
    fn from(error: WorldError) -> Self {
        Self::new((&error).into(), error)
    }
}
