//! The file of edits: a header line, then one line for each edit, with its number and a checksum.

mod operation;
mod outcome;
mod writer;

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use openacre_baker::{Error, Place};
use openacre_files::open_ordinary;
use openacre_protocol::edit::Edit;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

pub(crate) use operation::{MOST_IN_A_BATCH, Operation, OperationId, RecordNumber, ops_of};
pub(crate) use outcome::{HeightShifts, Outcome, PlantChange, PlantEntry};
pub(crate) use writer::Writer;

use crate::raw;

const MAGIC: &str = "openacre-edits";
const VERSION: u32 = 1;
const CHECKSUM_DIGITS: usize = 16;
const MAX_LINE_BYTES: usize = 64 << 20;

/// An edit, with its outcomes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(flatten)]
    pub(crate) edit: Edit,
    /// One for each of its operations; or none, if they would all be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) outcomes: Vec<Outcome>,
}

/// A journal's bytes. A record is parsed only when it is wanted.
pub(crate) struct Journal {
    path: PathBuf,
    bytes: Vec<u8>,
    prefix: Prefix,
}

/// The start of a journal, as far as each record has been found whole.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Prefix {
    length: usize,
    /// Where each record's line starts.
    #[serde(with = "raw")]
    starts: Vec<u64>,
}

fn checksum(text: &[u8]) -> String {
    ContentHash::of(text).to_string()[..CHECKSUM_DIGITS].to_owned()
}

fn failed(path: &Path, line: Option<u64>, message: impl std::fmt::Display) -> Error {
    let mut place = Place::file(path);
    place.line = line;
    Error::input(place, message)
}

fn first_line(bytes: &[u8]) -> &[u8] {
    &bytes[..memchr::memchr(b'\n', bytes).map_or(bytes.len(), |end| end + 1)]
}

impl Journal {
    /// Checks only the header. A missing file has no records.
    pub(crate) fn read(path: &Path) -> Result<Self, Error> {
        let unreadable = |cause| failed(path, None, format!("cannot read it: {cause}"));
        let (mut bytes, mut prefix) = (Vec::new(), Prefix::default());
        match open_ordinary(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            file => {
                let mut file = file.map_err(unreadable)?;
                // Some other large file is refused before all of it is read.
                ((&mut file).take(4096).read_to_end(&mut bytes)).map_err(unreadable)?;
                prefix.length = first_line(&bytes).len();
                if !bytes.is_empty() {
                    check_header(first_line(&bytes).trim_ascii())
                        .map_err(|cause| failed(path, Some(1), cause))?;
                }
                file.read_to_end(&mut bytes).map_err(unreadable)?;
            }
        }
        Ok(Self {
            path: path.to_owned(),
            bytes,
            prefix,
        })
    }

    /// Whether anything follows what has been checked.
    pub(crate) fn has_unread(&self) -> bool {
        self.prefix.length < self.bytes.len()
    }

    /// How many records have been checked.
    pub(crate) fn count(&self) -> usize {
        self.prefix.starts.len()
    }

    /// What has been checked, and the hash of its bytes.
    pub(crate) fn prefix(&self) -> (&Prefix, ContentHash) {
        let bytes = &self.bytes[..self.prefix.length];
        (&self.prefix, ContentHash::of(bytes))
    }

    /// Whether it starts with the very lines that an earlier [`Journal::prefix`] covered; and, if
    /// `is_whole`, has no others.
    pub(crate) fn starts_with(
        &self,
        (prefix, hash): &(Prefix, ContentHash),
        is_whole: bool,
    ) -> bool {
        let Some((start, rest)) = self.bytes.split_at_checked(prefix.length) else {
            return false;
        };
        (rest.is_empty() || !is_whole && start.ends_with(b"\n")) && ContentHash::of(start) == *hash
    }

    /// Takes lines that [`Journal::starts_with`] found unchanged as already checked.
    pub(crate) fn resume_after(&mut self, prefix: Prefix) {
        self.prefix = prefix;
    }

    /// Checks the remaining lines, and returns their records. A torn last one is dropped with a warning.
    pub(crate) fn read_rest(&mut self, warnings: &mut Vec<String>) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        while self.has_unread() {
            let (before, rest) = self.bytes.split_at(self.prefix.length);
            let (line, number) = (first_line(rest), self.count() + 1);
            let fault = |message: String| {
                let line = memchr::memchr_iter(b'\n', before).count() as u64 + 1;
                failed(&self.path, Some(line), message)
            };
            // A crash leaves a line unfinished, or with zeros where a block was never written.
            let is_torn = || {
                (!line.ends_with(b"\n") || line.contains(&0))
                    && rest[line.len()..].iter().all(|&it| it == 0)
            };
            match line.trim_ascii() {
                [] => {}
                text if text.starts_with(b"<<<<<<<") => {
                    return Err(fault(
                        "this is a merge conflict; keep one side, and make the other side's edits again".into(),
                    ));
                }
                text => match parse(text, number) {
                    Ok(record) => {
                        records.push(record);
                        self.prefix.starts.push(before.len() as u64);
                    }
                    Err(_) if is_torn() => {
                        let message = format!(
                            "record {number} was never finished, or acknowledged, and is dropped"
                        );
                        warnings.push(fault(message).to_string());
                        break;
                    }
                    Err(cause) => {
                        return Err(fault(format!("record {number} is damaged: {cause}")));
                    }
                },
            }
            self.prefix.length += line.len();
        }
        self.bytes.truncate(self.prefix.length);
        Ok(records)
    }

    /// One of those that have been checked, counted from 0.
    pub(crate) fn record(&self, index: usize) -> Record {
        let line = first_line(&self.bytes[self.prefix.starts[index] as usize..]);
        parse(line.trim_ascii(), index + 1).expect("these bytes were parsed before")
    }
}

fn check_header(line: &[u8]) -> Result<(), String> {
    let text = str::from_utf8(line)
        .unwrap_or_default()
        .trim_start_matches('\u{feff}');
    match text
        .strip_prefix(MAGIC)
        .and_then(|rest| rest.trim().parse::<u32>().ok())
    {
        Some(VERSION) => Ok(()),
        Some(found) => Err(format!(
            "format version {found} is not supported (this build reads {VERSION}); upgrade Openacre"
        )),
        None => Err(format!(
            "this is not a journal of edits, which is UTF-8 and starts with `{MAGIC}`"
        )),
    }
}

fn parse(line: &[u8], number: usize) -> Result<Record, String> {
    if line.len() > MAX_LINE_BYTES {
        return Err("it is over 64 MiB".into());
    }
    let (stated, rest) = line
        .split_at_checked(CHECKSUM_DIGITS + 1)
        .ok_or("it is cut short")?;
    if stated.trim_ascii() != checksum(rest).as_bytes() {
        return Err("it does not match its checksum".into());
    }
    let json = rest.strip_prefix(format!("{number} ").as_bytes());
    let json =
        json.ok_or("it has another number, so a record is missing, repeated or out of order")?;
    serde_json::from_slice(json)
        .map_err(|cause| format!("{cause}; a later release may have written it"))
}
