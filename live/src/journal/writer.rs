//! Adds records to a journal, all or none, and syncs them.

use std::fs::{File, TryLockError};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use openacre_baker::Error;
use openacre_files::{sync_file, write_whole, write_whole_with};
use openacre_protocol::edit::{EditError, ErrorCode};
use openacre_worldpart::HeldLock;

use super::{Extent, Journal, Record, Stamp, failed, line};

const CHANGED: &str = "the journal was changed by another program";

/// The right to add to a journal. One process at a time can have it.
pub(crate) struct Writer {
    /// Opened when there is first something to add.
    file: Option<File>,
    _lock: HeldLock,
}

impl Writer {
    pub(crate) fn open(path: &Path) -> Result<(Self, Journal), Error> {
        // Windows would keep readers out of a locked journal, so the lock is a file of its own.
        let lock = File::create(path.with_added_extension("lock"));
        let lock =
            lock.map_err(|cause| failed(path, None, format!("cannot write beside it: {cause}")))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => failed(path, None, "another program is taking edits into it; send them there, stop it, or give this one a journal of its own"),
            TryLockError::Error(cause) => failed(path, None, format!("cannot lock it: {cause}")),
        })?;
        let lock = HeldLock(lock);
        let mut journal = Journal::open(path)?;
        journal.is_locked = true;
        // A server that was killed may not have synced its last record, which is now answered as repeated.
        if let Ok(file) = File::options().write(true).open(path) {
            sync_file(&file)
                .map_err(|cause| failed(path, None, format!("cannot sync it: {cause}")))?;
        }
        let writer = Self {
            file: None,
            _lock: lock,
        };
        Ok((writer, journal))
    }

    /// Adds all of `records` or none. Returns where each is, and how long the disk took to make that certain.
    pub(crate) fn append<'a>(
        &mut self,
        journal: &mut Journal,
        records: impl Iterator<Item = &'a Record>,
    ) -> Result<(Vec<Extent>, Duration), EditError> {
        let mut lines = Vec::new();
        for (record, number) in records.zip(journal.count() + 1..) {
            let (json, id) = (record.to_json(), &record.edit.id);
            lines.push(line::of(&json, number).ok_or_else(|| {
                let message = format!("edit {id:?} would take over 64 MiB in the journal");
                EditError::new(ErrorCode::TooLarge, message)
            })?);
            // JSON cannot hold a number that is not finite, and is not read to any depth.
            Record::from_json(&json).map_err(|_| {
                let message = format!("edit {id:?} has a value that cannot be stored");
                EditError::new(ErrorCode::InvalidValue, message)
            })?;
        }
        let path = journal.path.display().to_string();
        if !is_as_it_was_left(journal) {
            let message = format!("{path}: {CHANGED}; restart the server");
            return Err(EditError::new(ErrorCode::Io, message));
        }
        let start = Instant::now();
        let written = self.write(journal, &lines.concat());
        let sync = start.elapsed();
        if written.is_err() {
            // What did reach the file must not come back after a restart.
            _ = (self.file.take()).map(|it| it.set_len(journal.end).and_then(|()| sync_file(&it)));
        }
        journal.stamp = Stamp::of(journal.path.metadata());
        written.map_err(|cause| {
            let message = format!("{path}: cannot write the journal: {cause}");
            EditError::new(ErrorCode::from(&cause), message)
        })?;
        let extents = lines.iter().map(|line| {
            let (start, length) = (journal.end, line.len() as u64);
            journal.prefix.record_count += 1;
            journal.extend(line);
            Extent { start, length }
        });
        Ok((extents.collect(), sync))
    }

    fn write(&mut self, journal: &mut Journal, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(reopen(journal)?),
        };
        file.write_all(bytes)?;
        sync_file(file)
    }

    /// Puts a journal that starts with a snapshot in the place of `old`, in one step, if `check` passes it.
    /// `records` are the JSON of each.
    pub(crate) fn replace<T>(
        self,
        old: &Journal,
        records: impl Iterator<Item = Result<Vec<u8>, Error>>,
        check: impl FnOnce(Journal) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let refuse = |message: &str| io::Error::other(failed(&old.path, None, message));
        let written = write_whole_with(&old.path, |file| {
            let mut out = BufWriter::new(&*file);
            out.write_all(line::header(true).as_bytes())?;
            for (json, number) in records.zip(1..) {
                let line = line::of(&json.map_err(io::Error::other)?, number);
                out.write_all(
                    &line.ok_or_else(|| refuse("a cell or a prop would take over 64 MiB"))?,
                )?;
            }
            out.flush()?;
            let checked = Journal::over(&old.path, Some(file.try_clone()?)).and_then(check);
            let checked = checked.map_err(io::Error::other)?;
            (is_as_it_was_left(old).then_some(checked)).ok_or_else(|| refuse(CHANGED))
        });
        written.map_err(|cause| {
            let unwritable = |cause| failed(&old.path, None, format!("cannot replace it: {cause}"));
            cause.downcast().unwrap_or_else(unwritable)
        })
    }
}

impl Journal {
    /// Takes note of a line that was added.
    fn extend(&mut self, line: &[u8]) {
        self.prefix.push(line);
        self.end = self.prefix.length;
    }
}

/// The lock keeps out only Openacre. Writing on would cut off what another program added, or go to a
/// file that no longer has this name.
fn is_as_it_was_left(journal: &Journal) -> bool {
    let now = Stamp::of(journal.path.metadata());
    now.as_ref().map(Stamp::shape) == journal.stamp.as_ref().map(Stamp::shape)
}

/// Opens the file at the end of its last whole record, on a new line.
fn reopen(journal: &mut Journal) -> io::Result<File> {
    if let Err(error) = super::merge::let_git_merge(&journal.path) {
        tracing::warn!(%error, "git was not told how to merge the journal");
    }
    if journal.end == 0 {
        let header = line::header(false);
        write_whole(&journal.path, header.as_bytes())?;
        journal.file = Some(Arc::new(Mutex::new(File::open(&journal.path)?)));
        journal.extend(header.as_bytes());
    }
    let last = journal.read_from(journal.end - 1, 1, |it| super::next_line(it))?;
    let mut file = File::options().write(true).open(&journal.path)?;
    file.set_len(journal.end)?;
    file.seek(SeekFrom::End(0))?;
    if last != b"\n" {
        file.write_all(b"\n")?;
        journal.extend(b"\n");
    }
    Ok(file)
}
