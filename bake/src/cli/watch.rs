//! Notices when a file that the last bake read, or tried to read, has changed.
//!
//! The bake reports each path, so side files such as textures count too. They are polled, which
//! also works on network drives and for editors that save by renaming.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use openacre::BakeSettings;
use openacre::worldpart::ContentHash;

use super::wording::counted;

const POLL: Duration = Duration::from_millis(150);
/// The coarsest clock of a file system, FAT's. Two writes within it can get the same time.
const CLOCK_TICK: Duration = Duration::from_secs(2);
/// After reading files to compare them, it rests this many times as long.
const REST: u32 = 20;

/// What a file's metadata says about its contents.
#[derive(PartialEq)]
struct Stamp {
    length: u64,
    times: [Option<SystemTime>; 2],
    /// Its inode and the time of its last change, which no program can set back.
    change: Option<(u64, SystemTime)>,
}

struct State {
    /// `None` if the file is not there.
    stamp: Option<Stamp>,
    /// Only while a change might leave the stamp as it is.
    contents: Option<ContentHash>,
}

impl Stamp {
    fn of(path: &Path) -> Option<Self> {
        let found = path.metadata().ok()?;
        Some(Self {
            length: found.len(),
            times: [found.modified().ok(), found.created().ok()],
            change: last_change(&found),
        })
    }

    /// Whether any later write is sure to give another stamp.
    fn is_reliable(&self) -> bool {
        let age = self.change.and_then(|(_, time)| time.elapsed().ok());
        age.is_some_and(|age| age > CLOCK_TICK)
    }
}

#[cfg(unix)]
fn last_change(found: &Metadata) -> Option<(u64, SystemTime)> {
    use std::os::unix::fs::MetadataExt;
    let since = Duration::new(found.ctime().try_into().ok()?, found.ctime_nsec() as u32);
    Some((found.ino(), SystemTime::UNIX_EPOCH.checked_add(since)?))
}

#[cfg(not(unix))]
fn last_change(_: &Metadata) -> Option<(u64, SystemTime)> {
    None
}

impl State {
    fn of(path: &Path) -> Self {
        let stamp = Stamp::of(path);
        let is_doubtful = stamp.as_ref().is_some_and(|stamp| !stamp.is_reliable());
        let contents = is_doubtful
            .then(|| ContentHash::of_file(path).ok())
            .flatten();
        Self { stamp, contents }
    }

    /// Whether the file has changed since the last look.
    fn update(&mut self, path: &Path, may_read: bool) -> bool {
        let stamp = Stamp::of(path);
        if stamp != self.stamp {
            (self.stamp, self.contents) = (stamp, None);
            return true;
        }
        if !may_read || self.contents.is_none() {
            return false;
        }
        let is_reliable = stamp.is_some_and(|stamp| stamp.is_reliable());
        let contents = ContentHash::of_file(path).ok();
        let has_changed = contents != self.contents;
        self.contents = contents.filter(|_| !is_reliable);
        has_changed
    }
}

/// The files that a bake read, each as it was just before that. Clones share them.
#[derive(Clone, Default)]
pub(super) struct Inputs(Arc<Mutex<BTreeMap<PathBuf, State>>>);

impl Inputs {
    fn files(&self) -> MutexGuard<'_, BTreeMap<PathBuf, State>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// They start as the world file, and grow as a bake with the settings that are returned reads more.
    pub(super) fn of_bake(world: &Path, mut settings: BakeSettings) -> (Self, BakeSettings) {
        let inputs = Self::default();
        inputs.add(world);
        let listed = inputs.clone();
        settings.on_read(move |path| listed.add(path));
        (inputs, settings)
    }

    /// Waits for a change, and says so before and after.
    pub(super) fn wait_and_say(self) {
        _ = writeln!(io::stderr(), "watching {}", counted(self.count(), "file"));
        let changed = self.wait();
        _ = writeln!(io::stderr(), "{} changed", changed.display());
    }

    /// Call it just before the file is read, so that a change during the bake is noticed too.
    fn add(&self, path: &Path) {
        (self.files().entry(path.to_owned())).or_insert_with(|| State::of(path));
    }

    /// How many there are, less those that were only looked for.
    fn count(&self) -> usize {
        self.files()
            .values()
            .filter(|it| it.stamp.is_some())
            .count()
    }

    /// Waits until one has changed and all have been still for a moment. Returns that one.
    fn wait(self) -> PathBuf {
        let (mut changed, mut next_reading) = (None, Instant::now());
        loop {
            std::thread::sleep(POLL);
            let (started, mut is_still) = (Instant::now(), true);
            let may_read = started >= next_reading;
            for (path, known) in &mut *self.files() {
                if known.update(path, may_read) {
                    is_still = false;
                    changed.get_or_insert_with(|| path.clone());
                }
            }
            if may_read {
                next_reading = Instant::now() + started.elapsed() * REST;
            }
            if let Some(path) = changed.take_if(|_| is_still) {
                return path;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn overwrite_keeping_size_and_time(path: &Path) {
        let time = path.metadata().unwrap().modified().unwrap();
        std::fs::write(path, "x = 2").unwrap();
        let file = std::fs::File::options().write(true).open(path).unwrap();
        file.set_modified(time).unwrap();
    }

    #[test]
    fn a_change_that_keeps_the_size_and_the_time_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w.toml");
        std::fs::write(&path, "x = 1").unwrap();
        let mut known = State::of(&path);
        assert!(!known.update(&path, true));
        overwrite_keeping_size_and_time(&path);
        assert!(known.update(&path, true));
        assert!(!known.update(&path, true));
    }

    #[test]
    fn a_change_that_leaves_all_metadata_as_it_was_is_noticed_by_the_contents() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w.toml");
        std::fs::write(&path, "x = 1").unwrap();
        let contents = ContentHash::of_file(&path).ok();
        overwrite_keeping_size_and_time(&path);
        let stamp = Stamp::of(&path);
        let mut known = State { stamp, contents };
        assert!(!known.update(&path, false));
        assert!(known.update(&path, true));
    }
}
