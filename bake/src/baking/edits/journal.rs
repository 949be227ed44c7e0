//! The file of edits: a header line, then one line for each edit, with its number and a checksum.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use openacre_mesh_core::files::{open_ordinary, write_whole};
use openacre_protocol::edit::Edit;
use openacre_worldpart::ContentHash;
use serde::{Deserialize, Serialize};

use super::garden::PlantChange;
use super::stroke::Shifts;
use crate::error::{Error, Place};

const MAGIC: &str = "openacre-edits";
const VERSION: u32 = 1;
const MAX_LINE_BYTES: u64 = 64 << 20;

/// An edit, with what it came to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(flatten)]
    pub(super) edit: Edit,
    /// One for each of its operations; or none, if they would all be empty.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) outcomes: Vec<Outcome>,
}

/// What an operation that reads the world round it did, so that it is replayed without reading.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) shifts: Option<Shifts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) plants: Vec<PlantChange>,
}

/// A journal's records, and how much of the file they take.
#[derive(Default)]
pub(super) struct Contents {
    pub(super) records: Vec<Record>,
    length: u64,
    /// Says so if the last record was torn, and is dropped.
    pub(super) warning: Option<String>,
}

/// A journal that is open for adding to. One process at a time can have it so.
pub(super) struct Journal {
    path: PathBuf,
    length: u64,
    count: usize,
    /// Opened when there is first something to add.
    file: Option<File>,
    /// The file as this process last left it, if there was one.
    stamp: Option<Stamp>,
    _lock: File,
}

/// Changes when a file grows, shrinks, or has another put in its place.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    #[cfg(unix)]
    inode: u64,
    #[cfg(not(unix))]
    created: Option<std::time::SystemTime>,
}

impl Stamp {
    fn of(file: io::Result<Metadata>) -> Option<Self> {
        file.ok().filter(Metadata::is_file).map(|file| Self {
            length: file.len(),
            #[cfg(unix)]
            inode: std::os::unix::fs::MetadataExt::ino(&file),
            #[cfg(not(unix))]
            created: file.created().ok(),
        })
    }
}

fn checksum(text: &[u8]) -> String {
    ContentHash::of(text).to_string()[..16].to_owned()
}

fn failed(path: &Path, line: Option<u64>, message: impl std::fmt::Display) -> Error {
    Error::input(
        Place {
            line,
            ..Place::file(path)
        },
        message,
    )
}

/// A missing file has no records.
pub(super) fn read(path: &Path) -> Result<Contents, Error> {
    let unreadable = |cause| failed(path, None, format!("cannot read it: {cause}"));
    let mut file = match open_ordinary(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Contents::default()),
        file => BufReader::new(file.map_err(unreadable)?),
    };
    let (mut contents, mut line) = (Contents::default(), Vec::new());
    for line_number in 1.. {
        line.clear();
        io::Read::take(&mut file, MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .map_err(unreadable)?;
        let (text, number) = (line.trim_ascii(), contents.records.len() + 1);
        let fault = |message: String| failed(path, Some(line_number), message);
        match line_number {
            _ if line.is_empty() => break,
            1 => check_header(text).map_err(fault)?,
            _ if text.is_empty() => {}
            _ if text.starts_with(b"<<<<<<<") => {
                return Err(fault(
                    "this is a merge conflict; keep one side, and make the other side's edits again".into(),
                ));
            }
            _ => match parse(text, number) {
                Ok(record) => contents.records.push(record),
                // A crash leaves a line unfinished, or with zeros where a block was never written.
                Err(_)
                    if (!line.ends_with(b"\n") || line.contains(&0))
                        && is_at_end(&mut file).map_err(unreadable)? =>
                {
                    let message = format!(
                        "record {number} was never finished, or acknowledged, and is dropped"
                    );
                    contents.warning = Some(fault(message).to_string());
                    break;
                }
                Err(cause) => return Err(fault(format!("record {number} is damaged: {cause}"))),
            },
        }
        contents.length += line.len() as u64;
    }
    Ok(contents)
}

/// Whether only zeros are left. If so, they are consumed.
fn is_at_end(file: impl BufRead) -> io::Result<bool> {
    let other = file.bytes().find(|byte| !matches!(byte, Ok(0)));
    Ok(other.transpose()?.is_none())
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
    let (stated, rest) = line.split_at_checked(17).ok_or("it is cut short")?;
    if stated.trim_ascii() != checksum(rest).as_bytes() {
        return Err("it does not match its checksum".into());
    }
    let json = rest.strip_prefix(format!("{number} ").as_bytes());
    let json =
        json.ok_or("it has another number, so a record is missing, repeated or out of order")?;
    serde_json::from_slice(json)
        .map_err(|cause| format!("{cause}; a later release may have written it"))
}

impl Journal {
    pub(super) fn open(path: &Path) -> Result<(Self, Contents), Error> {
        // Windows would keep readers out of a locked journal, so the lock is a file of its own.
        let lock = File::create(path.with_added_extension("lock"));
        let lock =
            lock.map_err(|cause| failed(path, None, format!("cannot write beside it: {cause}")))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => failed(path, None, "another program is taking edits into it; send them there, or give this one a journal of its own"),
            TryLockError::Error(cause) => failed(path, None, format!("cannot lock it: {cause}")),
        })?;
        let (stamp, contents) = (Stamp::of(path.metadata()), read(path)?);
        // A server that was killed may not have synced its last record, which is now answered as repeated.
        if let Ok(file) = File::options().write(true).open(path) {
            (file.sync_data())
                .map_err(|cause| failed(path, None, format!("cannot sync it: {cause}")))?;
        }
        let (length, count) = (contents.length, contents.records.len());
        Ok((
            Self {
                path: path.to_owned(),
                length,
                count,
                file: None,
                stamp,
                _lock: lock,
            },
            contents,
        ))
    }

    /// Adds all of `records` or none, and returns how long the disk took to make that certain.
    pub(super) fn append<'a>(
        &mut self,
        records: impl Iterator<Item = &'a Record>,
    ) -> Result<Duration, String> {
        let (mut text, mut count) = (String::new(), self.count);
        for record in records {
            count += 1;
            let body = format!(
                "{count} {}",
                serde_json::to_string(record).expect("a record is plain data")
            );
            if body.len() as u64 >= MAX_LINE_BYTES - 32 {
                return Err(format!(
                    "edit {:?} would take over 64 MiB in the journal",
                    record.edit.id
                ));
            }
            text += &format!("{} {body}\n", checksum(body.as_bytes()));
        }
        // The lock keeps out only Openacre. Writing on would cut off what another program added, or
        // go to a file that no longer has this name.
        if Stamp::of(self.path.metadata()) != self.stamp {
            return Err(format!(
                "{}: the journal was changed by another program; restart the server",
                self.path.display()
            ));
        }
        let start = Instant::now();
        match self.write(text.as_bytes()) {
            Ok(()) => self.count = count,
            Err(cause) => {
                // What did reach the file must not come back after a restart.
                _ = self
                    .file
                    .take()
                    .map(|file| file.set_len(self.length).and_then(|()| file.sync_data()));
                self.stamp = Stamp::of(self.path.metadata());
                return Err(format!(
                    "{}: cannot write the journal: {cause}",
                    self.path.display()
                ));
            }
        }
        Ok(start.elapsed())
    }

    fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(reopen(&self.path, &mut self.length)?),
        };
        file.write_all(bytes)?;
        file.sync_data()?;
        self.length += bytes.len() as u64;
        self.stamp = Stamp::of(file.metadata());
        Ok(())
    }
}

/// Opens the file at the end of its last whole record, on a new line.
fn reopen(path: &Path, length: &mut u64) -> io::Result<File> {
    if *length == 0 {
        let header = format!("{MAGIC} {VERSION}\n");
        write_whole(path, header.as_bytes())?;
        *length = header.len() as u64;
    }
    let (mut file, mut last) = (File::options().read(true).write(true).open(path)?, [0]);
    file.set_len(*length)?;
    file.seek(io::SeekFrom::Start(*length - 1))?;
    io::Read::read_exact(&mut file, &mut last)?;
    if last != *b"\n" {
        file.write_all(b"\n")?;
        *length += 1;
    }
    Ok(file)
}
