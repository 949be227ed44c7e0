//! The crate's one error: a place, and a cause.

use std::fmt;
use std::path::{Path, PathBuf};

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The operating system could not read or write a file.
    Io(std::io::ErrorKind),
    /// A setting is out of range, or a file is malformed.
    Invalid,
    /// The file's format is not one that is read or written.
    Unsupported,
    /// A file or an area is past a documented limit.
    TooLarge,
    /// No plant stands with that id.
    NoSuchPlant,
    /// The site has no type of that name or number.
    NoSuchSpecies,
}

/// Reads as: `trees.csv:3: y: "five" is not a number`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Error {
    /// What sort of thing went wrong.
    pub kind: ErrorKind,
    /// The file at fault, if there is one.
    pub file: Option<PathBuf>,
    /// The line at fault in a text file, counted from 1.
    pub line: Option<u64>,
    /// The setting, column or attribute at fault; may be empty.
    pub key: String,
    /// The cause, with the bad value.
    pub message: String,
}

impl Error {
    #[cfg(feature = "scatter")]
    pub(crate) fn new(key: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            kind: ErrorKind::Invalid,
            file: None,
            line: None,
            key: key.to_string(),
            message: message.to_string(),
        }
    }

    #[cfg(feature = "scatter")]
    pub(crate) fn of_kind(self, kind: ErrorKind) -> Self {
        Self { kind, ..self }
    }

    /// Names the file at fault, unless the error already names one.
    #[must_use]
    pub fn in_file(mut self, file: impl AsRef<Path>) -> Self {
        self.file.get_or_insert_with(|| file.as_ref().to_owned());
        self
    }
}

impl From<openacre_mesh_core::Error> for Error {
    fn from(error: openacre_mesh_core::Error) -> Self {
        use openacre_mesh_core::ErrorKind as Source;
        Self {
            kind: match error.kind {
                Source::Io(kind) => ErrorKind::Io(kind),
                Source::Unsupported => ErrorKind::Unsupported,
                Source::TooLarge => ErrorKind::TooLarge,
                _ => ErrorKind::Invalid,
            },
            file: error.file,
            line: error.line,
            key: String::new(),
            message: error.message,
        }
    }
}

#[cfg(feature = "formats")]
impl From<openacre_files::table::TableError> for Error {
    fn from(fault: openacre_files::table::TableError) -> Self {
        Self {
            line: Some(fault.line),
            ..Self::new(fault.column, fault.message)
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        openacre_mesh_core::write_error_location(f, self.file.as_deref(), self.line)?;
        if !self.key.is_empty() {
            write!(f, "{}: ", self.key)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
