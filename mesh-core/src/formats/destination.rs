//! Decides which files beside a model may be replaced: only those that were written for it, and
//! that nobody has changed since.
//!
//! A model holds a checksum of each side file that was written for it. The next write reads them back.

use std::cell::OnceCell;
use std::path::Path;

use openacre_files::check_not_input;
use rustc_hash::FxHashSet;
use twox_hash::XxHash3_64;

const CHECKSUM_PREFIX: &str = "openacre:";
const CHECKSUM_LENGTH: usize = CHECKSUM_PREFIX.len() + 16;

/// Covers the name too, so that somebody's copy of a file is not taken for it.
pub(super) fn checksum(name: &str, bytes: &[u8]) -> String {
    let hash = XxHash3_64::oneshot_with_seed(XxHash3_64::oneshot(name.as_bytes()), bytes);
    format!("{CHECKSUM_PREFIX}{hash:016x}")
}

/// What can be done with a name.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Claim {
    Write,
    /// The model's own file has the right bytes already.
    Keep,
    /// Somebody else's file has them. It is used, and stays theirs.
    Share,
    Taken,
}

pub(super) struct Destination<'a> {
    model: &'a Path,
    /// Those in the file that the model replaces.
    checksums: OnceCell<FxHashSet<Vec<u8>>>,
}

impl<'a> Destination<'a> {
    pub(super) fn new(model: &'a Path) -> Self {
        Self {
            model,
            checksums: OnceCell::new(),
        }
    }

    pub(super) fn claim(&self, name: &str, bytes: &[u8]) -> Claim {
        let path = self.model.with_file_name(name);
        let found = match path.symlink_metadata() {
            Ok(found) if found.is_file() => std::fs::read(&path),
            Ok(_) => return Claim::Taken,
            // If the folder cannot be reached, the write will say so.
            Err(_) => return Claim::Write,
        };
        let Ok(found) = found else {
            return Claim::Taken;
        };
        let checksums = self.checksums.get_or_init(|| checksums_in(self.model));
        let is_own = checksums.contains(checksum(name, &found).as_bytes());
        match (is_own, found == bytes) {
            (true, true) => Claim::Keep,
            (false, true) => Claim::Share,
            (true, false) if check_not_input(&path).is_ok() => Claim::Write,
            (_, false) => Claim::Taken,
        }
    }
}

fn checksums_in(model: &Path) -> FxHashSet<Vec<u8>> {
    let Some(Ok(bytes)) = model.is_file().then(|| std::fs::read(model)) else {
        return FxHashSet::default();
    };
    let starts = memchr::memmem::find_iter(&bytes, CHECKSUM_PREFIX);
    let checksums = starts.filter_map(|at| Some(bytes[at..].get(..CHECKSUM_LENGTH)?.to_vec()));
    checksums.collect()
}
