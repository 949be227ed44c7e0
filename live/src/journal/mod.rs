//! The file of edits: a header line, then one line for each record, with its number and a checksum.

mod line;
mod merge;
mod operation;
mod outcome;
mod part;
mod record;
mod stamp;
mod writer;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use openacre_baker::{Error, Fingerprint, Place};
use openacre_files::open_ordinary;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

pub(crate) use operation::{
    MOST_IN_A_BATCH, Name, Operation, OperationId, RecordNumber, ops_of, seed_of,
};
pub(crate) use outcome::{CutProp, HeightShifts, Lift, Outcome, PlantChange, PlantEntry};
pub(crate) use part::{FoldedCell, FoldedMesh, FoldedPose, Head, Lattice, Packed, Part};
pub(crate) use record::Record;
pub(crate) use writer::Writer;

use stamp::Stamp;

/// [`Journal::read_some`] stops after this many records, or this many bytes.
const RECORDS_AT_ONCE: usize = 1024;
const BYTES_AT_ONCE: u64 = 16 << 20;

/// An open journal. A record is read only when it is wanted.
#[derive(Clone)]
pub(crate) struct Journal {
    pub(crate) path: PathBuf,
    /// `None` while there is no such file.
    file: Option<Arc<Mutex<File>>>,
    /// The file as this process last knew it.
    stamp: Option<Stamp>,
    /// Where its records end.
    end: u64,
    is_compacted: bool,
    prefix: Prefix,
    /// Whether this process has the right to add to it.
    is_locked: bool,
    /// If it was merged, the records that only one side made, counted from 0, each with a number for that side.
    pub(crate) sides: Vec<(usize, u32)>,
}

/// The start of a journal, as far as each record has been found whole.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Prefix {
    length: u64,
    line_count: u64,
    record_count: usize,
    /// How many records its snapshot has.
    folded_count: usize,
    /// Covers each line that is not blank.
    chain: ContentHash,
    /// Where the last such line starts, and the chain before it.
    last: (u64, ContentHash),
}

/// How far a journal had been read, and what tells whether it is still that journal.
#[derive(Serialize, Deserialize)]
pub(crate) struct Bookmark(Prefix, Option<Stamp>);

/// Where a record's line is in its journal.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extent {
    pub(crate) start: u64,
    pub(crate) length: u64,
}

/// Whether the records that a checkpoint covers are checked again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scrutiny {
    Always,
    /// Only if the file has been replaced or written to, other than at its end.
    IfChanged,
}

fn failed(path: &Path, line: Option<u64>, message: impl std::fmt::Display) -> Error {
    let mut place = Place::file(path);
    place.line = line;
    Error::input(place, message)
}

impl Prefix {
    fn push(&mut self, line: &[u8]) {
        if !line.trim_ascii().is_empty() {
            self.last = (self.length, self.chain);
            let own = ContentHash::of(line.trim_ascii());
            self.chain = Fingerprint::new().value([self.chain, own]).finish();
        }
        self.length += line.len() as u64;
        self.line_count += u64::from(line.ends_with(b"\n"));
    }
}

/// The next line with its end, or as much of it as shows that it is too long. Empty at the end.
fn next_line(from: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    (from.take(line::MAX_BYTES as u64 + 3)).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn has_only_zeros(from: &mut impl BufRead) -> io::Result<bool> {
    let other = from.bytes().find(|it| !matches!(it, Ok(0)));
    Ok(other.transpose()?.is_none())
}

impl Journal {
    /// Checks only the header. A missing file has no records.
    pub(crate) fn open(path: &Path) -> Result<Self, Error> {
        match open_ordinary(path) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => Self::over(path, None),
            Err(cause) => Err(failed(path, None, format!("cannot read it: {cause}"))),
            Ok(file) => Self::over(path, Some(file)),
        }
    }

    /// `path` names it in errors.
    pub(crate) fn over(path: &Path, file: Option<File>) -> Result<Self, Error> {
        let stamp = file.as_ref().and_then(|it| Stamp::of(it.metadata()));
        let mut journal = Self {
            path: path.to_owned(),
            file: file.map(|it| Arc::new(Mutex::new(it))),
            end: stamp.as_ref().map_or(0, |it| it.length),
            stamp,
            is_compacted: false,
            prefix: Prefix::default(),
            is_locked: false,
            sides: Vec::new(),
        };
        if journal.end > 0 {
            // Some other large file is refused before all of it is read.
            let header = journal.read_from(0, 4096, |it| next_line(it));
            let header = header.map_err(|it| journal.unreadable(it))?;
            journal.is_compacted =
                line::is_compacted(&header).map_err(|cause| failed(path, Some(1), cause))?;
            journal.prefix.push(&header);
        }
        Ok(journal)
    }

    fn unreadable(&self, cause: io::Error) -> Error {
        failed(&self.path, None, format!("cannot read it: {cause}"))
    }

    /// Gives `read` at most `length` bytes.
    fn read_from<T>(
        &self,
        start: u64,
        length: u64,
        read: impl FnOnce(&mut BufReader<io::Take<&File>>) -> io::Result<T>,
    ) -> io::Result<T> {
        let file = self.file.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let mut file: &File = &file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(SeekFrom::Start(start))?;
        let capacity = length.min(1 << 16) as usize;
        read(&mut BufReader::with_capacity(capacity, file.take(length)))
    }

    /// Whether anything follows what has been checked, or should.
    pub(crate) fn has_unread(&self) -> bool {
        self.prefix.length < self.end || self.lacks_some_of_its_snapshot()
    }

    fn lacks_some_of_its_snapshot(&self) -> bool {
        self.is_compacted && self.count() < self.prefix.folded_count.max(1)
    }

    /// How many records have been checked.
    pub(crate) fn count(&self) -> usize {
        self.prefix.record_count
    }

    /// In bytes.
    pub(crate) fn length(&self) -> u64 {
        self.end
    }

    pub(crate) fn bookmark(&self) -> Bookmark {
        Bookmark(self.prefix.clone(), self.stamp.clone())
    }

    /// Whether it starts with the very lines that a bookmark covers; and, if `is_whole`, has no others.
    pub(crate) fn starts_with(&self, mark: &Bookmark, is_whole: bool, scrutiny: Scrutiny) -> bool {
        let Bookmark(prefix, stamp) = mark;
        let has_more = self.end > prefix.length;
        if self.end < prefix.length || is_whole && has_more || prefix.length == 0 {
            return self.end == 0 && prefix.length == 0;
        }
        let mut again = Prefix::default();
        let stamps = self.stamp.as_ref().zip(stamp.as_ref());
        if scrutiny == Scrutiny::IfChanged && stamps.is_some_and(|(new, old)| new.continues(old)) {
            (again.length, again.chain) = prefix.last;
        }
        let ends_a_line = self.read_from(again.length, prefix.length - again.length, |from| {
            let mut ends_a_line = false;
            while let line @ [.., last] = &next_line(from)?[..] {
                again.push(line);
                ends_a_line = *last == b'\n';
            }
            Ok(ends_a_line)
        });
        ends_a_line.is_ok_and(|it| it || !has_more) && again.chain == prefix.chain
    }

    /// Takes lines that [`Journal::starts_with`] found unchanged as already checked.
    pub(crate) fn resume_after(&mut self, Bookmark(prefix, _): Bookmark) {
        self.prefix = prefix;
    }

    /// Checks the next few lines, and returns their records. A torn last one is dropped with a warning.
    pub(crate) fn read_some(
        &mut self,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<(Record, Extent)>, Error> {
        let (mut prefix, mut records) = (self.prefix.clone(), Vec::new());
        let start = prefix.length;
        let problem = self.read_from(start, self.end - start, |from| {
            while records.len() < RECORDS_AT_ONCE && prefix.length - start < BYTES_AT_ONCE {
                let line = next_line(from)?;
                if line.is_empty() {
                    return Ok(Some((String::new(), true)));
                }
                match self.parse_next(&line, &mut prefix) {
                    Ok(record) => {
                        let (start, length) = (prefix.length, line.len() as u64);
                        records.extend(record.map(|it| (it, Extent { start, length })));
                    }
                    Err(cause) => {
                        // A crash leaves a line unfinished, or with zeros where a block was never written.
                        let is_torn = !line.ends_with(b"\n") || line.contains(&0);
                        return Ok(Some((cause, is_torn && has_only_zeros(from)?)));
                    }
                }
                prefix.push(&line);
            }
            Ok(None)
        });
        self.prefix = prefix;
        let Some((cause, is_the_end)) = problem.map_err(|it| self.unreadable(it))? else {
            return Ok(records);
        };
        let number = self.count() + 1;
        let fault = |message| failed(&self.path, Some(self.prefix.line_count + 1), message);
        if !is_the_end {
            return Err(fault(cause));
        } else if self.lacks_some_of_its_snapshot() {
            return Err(fault(format!(
                "its snapshot is cut short at record {number}; restore the file from a copy"
            )));
        } else if !cause.is_empty() {
            let message =
                format!("record {number} was never finished, or acknowledged, and is dropped");
            warnings.push(fault(message).to_string());
        }
        self.end = self.prefix.length;
        Ok(records)
    }

    /// The record on the line after `prefix`, which counts it; `None` for a blank line.
    fn parse_next(&self, line: &[u8], prefix: &mut Prefix) -> Result<Option<Record>, String> {
        let number = prefix.record_count + 1;
        let damaged = |cause: String| format!("record {number} is damaged: {cause}");
        let record = match line.trim_ascii() {
            [] => return Ok(None),
            text if text.starts_with(b"<<<<<<<") => return Err(line::CONFLICT.into()),
            text => line::json_of(text, number)
                .and_then(Record::from_json)
                .map_err(damaged)?,
        };
        match (&record.part, self.is_compacted && number == 1) {
            (Some(Part::Head(head)), true) => prefix.folded_count = head.records as usize,
            (_, true) => return Err(damaged("it is not the start of a snapshot".into())),
            (Some(Part::Head(_)), _) => {
                return Err(damaged("a snapshot starts only a file".into()));
            }
            (Some(_), _) if number > prefix.folded_count => {
                return Err(damaged(
                    "it is part of a snapshot, but lies outside one".into(),
                ));
            }
            _ => {}
        }
        prefix.record_count = number;
        Ok(Some(record))
    }

    /// The JSON of one of the records that have been checked, counted from 0.
    pub(crate) fn json(&self, index: usize, extent: Extent) -> Result<Vec<u8>, Error> {
        let line = self.read_from(extent.start, extent.length, |it| next_line(it));
        let line = line.map_err(|it| self.unreadable(it))?;
        let json = line::json_of(line.trim_ascii(), index + 1);
        json.map(<[u8]>::to_vec)
            .map_err(|it| self.damage(index, it))
    }

    pub(crate) fn record(&self, index: usize, extent: Extent) -> Result<Record, Error> {
        Record::from_json(&self.json(index, extent)?).map_err(|it| self.damage(index, it))
    }

    /// An error about one of its records, counted from 0.
    pub(crate) fn damage(&self, index: usize, cause: impl std::fmt::Display) -> Error {
        failed(
            &self.path,
            None,
            format!("record {} is damaged: {cause}", index + 1),
        )
    }
}
