//! Reads the files that people save, and writes files that a crash cannot tear.
//!
//! ```
//! # #[cfg(all(feature = "text", feature = "whole"))] {
//! use openacre_files::{decode_text, read_ordinary, write_whole};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("notes/door.txt");
//! // The folder is made, and the file appears whole or not at all.
//! write_whole(&path, b"T\xfcr")?;
//! // That was Windows-1252.
//! assert_eq!(decode_text(&read_ordinary(&path)?), "Tür");
//! # }
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! [`sync_file`], [`rename`], [`sync_folder`] and [`create_folder`] are the steps of an atomic write,
//! for a program that orders them itself. They need no feature.
//!
//! | Feature | Adds |
//! |---|---|
//! | `whole` | `write_whole`, `StagedFile` and `read_ordinary`; `protect_inputs`, which keeps a command from replacing what it read |
//! | `text` | `decode_text` and `portable_path` |
//! | `table` | The `table` module: CSV |
//!
//! All are on by default. Files fail with an [`std::io::Error`], and a table with a `TableError`,
//! which names the line and the column.

mod durable;
#[cfg(feature = "whole")]
mod inputs;
#[cfg(feature = "table")]
pub mod table;
#[cfg(feature = "text")]
mod text;
#[cfg(feature = "whole")]
mod whole;

pub use durable::{create_folder, rename, sync_file, sync_folder};
#[cfg(feature = "whole")]
pub use inputs::{
    ReadListener, check_not_input, forget_inputs, note_read, open_ordinary, protect,
    protect_inputs, read_ordinary, real_path, with_read_listener,
};
#[cfg(feature = "text")]
pub use text::{PathError, decode_text, portable_path};
#[cfg(feature = "whole")]
pub use whole::{StagedFile, write_whole, write_whole_with};
