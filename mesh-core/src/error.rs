//! The one error of asset reading and writing: a file, a place in it, and a cause.

use std::fmt;
use std::path::{Path, PathBuf};

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system could not read or write a file.
    Io(std::io::ErrorKind),
    /// The data is damaged or contradicts itself.
    Invalid,
    /// The data is sound, but uses something that this crate does not read.
    Unsupported,
    /// The data is past a documented limit.
    TooLarge,
}

/// Reads as: `props/gate.obj:212: face uses vertex 90, but the file has only 64`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What sort of thing went wrong.
    pub kind: ErrorKind,
    /// The file at fault, unless the data came from memory.
    pub file: Option<PathBuf>,
    /// The line at fault in a text file, counted from 1.
    pub line: Option<u64>,
    /// The cause. In a file without lines it starts with the place, such as `accessors[3]`.
    pub message: String,
}

impl Error {
    fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            file: None,
            line: None,
            message: message.to_string(),
        }
    }

    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub(crate) fn too_large(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::TooLarge, message)
    }

    /// Names the file at fault, unless the error already names one.
    #[must_use]
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }

    /// Puts a place such as `accessors[3]` before the cause.
    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }
}

#[cfg(any(feature = "formats", feature = "heightmaps"))]
impl Error {
    pub(crate) fn unsupported(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsupported, message)
    }

    /// `what` is read only with a cargo feature that is off.
    #[allow(dead_code, reason = "every feature may be on")]
    pub(crate) fn needs_feature(what: &str, feature: &str) -> Self {
        Self::unsupported(format_args!(
            "{what} is not read by this build; turn on the cargo feature `{feature}`"
        ))
    }

    /// Runs another crate's decoder. A bug in it then spoils one file, and not a whole bake.
    #[allow(dead_code, reason = "every such decoder may be off")]
    pub(crate) fn catch_panic<T>(decode: impl FnOnce() -> Result<T, Self>) -> Result<T, Self> {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(decode))
            .unwrap_or_else(|_| Err(Self::invalid("the data is damaged: its decoder panicked")))
    }

    pub(crate) fn io(action: &str, cause: &std::io::Error) -> Self {
        Self::new(
            ErrorKind::Io(cause.kind()),
            format_args!("cannot {action}: {cause}"),
        )
    }

    #[cfg(feature = "formats")]
    pub(crate) fn at_line(mut self, line: u64) -> Self {
        self.line.get_or_insert(line);
        self
    }
}

#[cfg(any(feature = "heightmaps", feature = "preview"))]
impl From<openacre_render::Error> for Error {
    fn from(error: openacre_render::Error) -> Self {
        match error {
            openacre_render::Error::TooLarge(cause) => Self::too_large(cause),
            other => Self::invalid(other),
        }
    }
}

/// Starts the message of an error of your own as [`Error`] does: `gate.obj:212: `, `gate.obj: `,
/// `line 212: ` or nothing.
///
/// # Errors
/// If the formatter fails.
pub fn write_error_location(
    f: &mut fmt::Formatter<'_>,
    file: Option<&Path>,
    line: Option<u64>,
) -> fmt::Result {
    match (file, line) {
        (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display()),
        (Some(file), None) => write!(f, "{}: ", file.display()),
        (None, Some(line)) => write!(f, "line {line}: "),
        (None, None) => Ok(()),
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_error_location(f, self.file.as_deref(), self.line)?;
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
