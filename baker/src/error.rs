//! What can go wrong in describing, baking, inspecting or exporting a world.

use std::fmt;
use std::path::PathBuf;

/// Reads as: `island.toml:7: grid[0].cell_size: 0 is not from 1 to 32768`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The world's description, or a file that it names, is at fault.
    #[error("{place}{message}")]
    #[non_exhaustive]
    Input {
        /// Where the fault is.
        place: Place,
        /// The cause, with the bad value.
        message: String,
    },
    /// The baked world could not be read or written.
    #[error(transparent)]
    World(#[from] openacre_worldpart::WorldError),
    /// A cell's sections, or an asset that it uses, could not be read or written.
    #[error("cell {cell}: {cause}")]
    #[non_exhaustive]
    Cell {
        /// The cell's id.
        cell: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A model or an image could not be written.
    #[error(transparent)]
    Asset(#[from] openacre_mesh_core::Error),
    /// An export would pass its size limit.
    #[error("the export would have more than {limit} triangles; choose a smaller region")]
    ExportTooLarge {
        /// The most triangles allowed.
        limit: u64,
    },
    /// The operating system would not start the threads.
    #[error("cannot start the bake's threads: {0}")]
    Threads(String),
    /// The progress callback asked to stop. The earlier output is as it was.
    #[error("the bake was cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error::Input`].
    pub fn input(place: Place, message: impl fmt::Display) -> Self {
        let message = message.to_string();
        Self::Input { place, message }
    }

    /// An [`Error::Cell`].
    pub fn cell(cell: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::Cell {
            cell: cell.to_string(),
            cause: cause.to_string(),
        }
    }
}

/// A place in a world file or a table of placements.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Place {
    /// `None` for a world described in code.
    pub file: Option<PathBuf>,
    /// Counted from 1.
    pub line: Option<u64>,
    /// A key such as `prop[2].mesh`, or a column's name; may be empty.
    pub key: String,
}

impl Place {
    /// A whole file.
    pub fn file(file: impl Into<PathBuf>) -> Self {
        Self {
            file: Some(file.into()),
            ..Self::default()
        }
    }
}

/// Writes each known part and a colon, ready for a message to follow.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        openacre_mesh_core::write_error_location(f, self.file.as_deref(), self.line)?;
        if self.key.is_empty() {
            Ok(())
        } else {
            write!(f, "{}: ", self.key)
        }
    }
}

/// A bad value under a key, before its line is looked up.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fault {
    /// A key such as `prop[2].mesh`; may be empty.
    pub key: String,
    /// The cause, with the bad value.
    pub message: String,
}

impl Fault {
    /// A fault under `key`.
    pub fn new(key: impl fmt::Display, message: impl fmt::Display) -> Self {
        Self {
            key: key.to_string(),
            message: message.to_string(),
        }
    }

    /// The key `table` holds a name that no `[[table]]` has.
    pub(crate) fn unknown_name<'a>(
        table: &str,
        name: &str,
        known: impl Iterator<Item = &'a str>,
    ) -> Self {
        let mut known: Vec<_> = known.collect();
        known.sort_unstable();
        let rest = if known.len() > 12 { " and others" } else { "" };
        known.truncate(12);
        Self::new(
            table,
            format!("no [[{table}]] is named {name:?}; the world has {known:?}{rest}"),
        )
    }

    /// Moves the key inside a table, such as `prop[2]`.
    #[must_use]
    pub fn within(mut self, table: impl fmt::Display) -> Self {
        let dot = if self.key.is_empty() { "" } else { "." };
        self.key = format!("{table}{dot}{}", self.key);
        self
    }
}
