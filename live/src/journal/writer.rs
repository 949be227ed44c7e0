//! Adds records to a journal, all or none, and syncs them.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use openacre_baker::Error;
use openacre_files::{sync_file, write_whole};
use openacre_protocol::edit::{EditError, ErrorCode};
use openacre_worldpart::HeldLock;

use super::{Journal, MAGIC, MAX_LINE_BYTES, Record, VERSION, checksum, failed, parse};

/// The right to add to a journal. One process at a time can have it.
pub(crate) struct Writer {
    /// Opened when there is first something to add.
    file: Option<File>,
    /// The file as this process last left it, if there was one.
    stamp: Option<Stamp>,
    _lock: HeldLock,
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

impl Writer {
    pub(crate) fn open(path: &Path) -> Result<(Self, Journal), Error> {
        // Windows would keep readers out of a locked journal, so the lock is a file of its own.
        let lock = File::create(path.with_added_extension("lock"));
        let lock =
            lock.map_err(|cause| failed(path, None, format!("cannot write beside it: {cause}")))?;
        lock.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => failed(path, None, "another program is taking edits into it; send them there, or give this one a journal of its own"),
            TryLockError::Error(cause) => failed(path, None, format!("cannot lock it: {cause}")),
        })?;
        let lock = HeldLock(lock);
        let (stamp, journal) = (Stamp::of(path.metadata()), Journal::read(path)?);
        // A server that was killed may not have synced its last record, which is now answered as repeated.
        if let Ok(file) = File::options().write(true).open(path) {
            sync_file(&file)
                .map_err(|cause| failed(path, None, format!("cannot sync it: {cause}")))?;
        }
        let writer = Self {
            file: None,
            stamp,
            _lock: lock,
        };
        Ok((writer, journal))
    }

    /// Adds all of `records` or none, and returns how long the disk took to make that certain.
    pub(crate) fn append<'a>(
        &mut self,
        journal: &mut Journal,
        records: impl Iterator<Item = &'a Record>,
    ) -> Result<Duration, EditError> {
        let (mut text, mut starts) = (String::new(), Vec::new());
        for (record, number) in records.zip(journal.count() + 1..) {
            let json = serde_json::to_string(record).expect("a record is plain data");
            let body = format!("{number} {json}");
            let line = format!("{} {body}", checksum(body.as_bytes()));
            let id = &record.edit.id;
            if line.len() > MAX_LINE_BYTES {
                return Err(EditError::new(
                    ErrorCode::TooLarge,
                    format!("edit {id:?} would take over 64 MiB in the journal"),
                ));
            }
            // JSON cannot hold a number that is not finite.
            parse(line.as_bytes(), number).map_err(|_| {
                EditError::new(
                    ErrorCode::InvalidValue,
                    format!("edit {id:?} has a number that cannot be stored"),
                )
            })?;
            starts.push(text.len());
            text.extend([&line, "\n"]);
        }
        // The lock keeps out only Openacre. Writing on would cut off what another program added, or
        // go to a file that no longer has this name.
        if Stamp::of(journal.path.metadata()) != self.stamp {
            return Err(EditError::new(
                ErrorCode::Io,
                format!(
                    "{}: the journal was changed by another program; restart the server",
                    journal.path.display()
                ),
            ));
        }
        let start = Instant::now();
        let written = self.write(journal, text.as_bytes());
        let (sync, length) = (start.elapsed(), journal.bytes.len());
        journal.prefix.length = length;
        if let Err(cause) = written {
            // What did reach the file must not come back after a restart.
            _ = (self.file.take())
                .map(|file| file.set_len(length as u64).and_then(|()| sync_file(&file)));
            self.stamp = Stamp::of(journal.path.metadata());
            return Err(EditError::new(
                ErrorCode::from(&cause),
                format!(
                    "{}: cannot write the journal: {cause}",
                    journal.path.display()
                ),
            ));
        }
        journal.bytes.extend(text.as_bytes());
        journal.prefix.length = journal.bytes.len();
        (journal.prefix.starts).extend(starts.into_iter().map(|it| (length + it) as u64));
        Ok(sync)
    }

    fn write(&mut self, journal: &mut Journal, bytes: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            closed => closed.insert(reopen(journal)?),
        };
        file.write_all(bytes)?;
        sync_file(file)?;
        self.stamp = Stamp::of(file.metadata());
        Ok(())
    }
}

/// Opens the file at the end of its last whole record, on a new line.
fn reopen(Journal { path, bytes, .. }: &mut Journal) -> io::Result<File> {
    if bytes.is_empty() {
        let header = format!("{MAGIC} {VERSION}\n");
        write_whole(&*path, header.as_bytes())?;
        *bytes = header.into_bytes();
    }
    let mut file = File::options().write(true).open(path)?;
    file.set_len(bytes.len() as u64)?;
    file.seek(io::SeekFrom::End(0))?;
    if !bytes.ends_with(b"\n") {
        file.write_all(b"\n")?;
        bytes.push(b'\n');
    }
    Ok(file)
}
