//! Puts a journal in order after version control has joined two histories of it.
//!
//! A record's number is one more than that of all the records that its author had, so sorting by number
//! keeps the order of each history (Lamport, "Time, Clocks, and the Ordering of Events", 1978). Ties go
//! by hash, so the result is the same whichever branch was merged into which.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use openacre_baker::Error;
use openacre_files::write_whole_with;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

use super::{Extent, Journal, failed, line, next_line};

/// Has git keep the lines of both sides, where it would otherwise mark a conflict.
const GIT_ATTRIBUTE: &str = "*.edits merge=union";
const COMPACTED: &str = "one side of this merge was compacted; merge the journals as they were before that, and then compact";

/// One record of a merged file.
struct Entry {
    number: usize,
    hash: ContentHash,
    extent: Extent,
    /// In the file, from 1.
    line: u64,
    /// How often the numbers have gone back before it; `None` if more than one side has it.
    side: Option<u32>,
}

/// What the lines of a merged file come to.
#[derive(Default)]
struct Scan {
    entries: Vec<Entry>,
    /// The lowest number at which the histories part.
    fork: usize,
    /// A last line that was never finished, which the reader drops.
    torn: Vec<u8>,
}

impl Journal {
    /// Whether the numbers go back somewhere in what is still unread, or the header comes again.
    pub(crate) fn is_merged(&self) -> bool {
        let start = self.prefix.length;
        let goes_back = self.read_from(start, self.end - start, |from| {
            let mut last = self.count();
            while let text @ [.., _] = &next_line(from)?[..] {
                match line::number_of(text.trim_ascii()) {
                    Some(number) if number > last => last = number,
                    None if line::is_compacted(text).is_err() => {}
                    _ => return Ok(true),
                }
            }
            Ok(false)
        });
        goes_back.unwrap_or(false)
    }

    /// The same records, each once, sorted and numbered afresh. The file itself is replaced only if this
    /// process may add to it. Call it before any record is read.
    pub(crate) fn in_order(&self) -> Result<Self, Error> {
        let Scan {
            mut entries,
            fork,
            torn,
        } = self.scan()?;
        entries.sort_by_key(|it| (it.number, it.hash));
        if let Some((_, entry)) = (1..).zip(&entries).find(|(rank, it)| it.number > *rank) {
            return Err(failed(&self.path, Some(entry.line), line::OUT_OF_ORDER));
        }
        let write = |file: &mut File| {
            let mut out = BufWriter::new(file);
            out.write_all(line::header(self.is_compacted).as_bytes())?;
            for (number, entry) in (1..).zip(&entries) {
                let json = self
                    .json(entry.number - 1, entry.extent)
                    .map_err(io::Error::other)?;
                out.write_all(&line::of(&json, number).ok_or(io::ErrorKind::FileTooLarge)?)?;
            }
            out.write_all(&torn).and_then(|()| out.flush())
        };
        let file = if self.is_locked {
            write_whole_with(&self.path, write).and_then(|()| File::open(&self.path))
        } else {
            tempfile::tempfile().and_then(|mut file| write(&mut file).map(|()| file))
        };
        let file = file.map_err(|it| {
            failed(
                &self.path,
                None,
                format!("cannot put its merged records in order: {it}"),
            )
        })?;
        let sides = entries
            .iter()
            .enumerate()
            .filter(|(_, it)| it.number >= fork);
        Ok(Self {
            sides: sides
                .filter_map(|(index, it)| Some((index, it.side?)))
                .collect(),
            is_locked: self.is_locked,
            ..Self::over(&self.path, Some(file))?
        })
    }

    fn scan(&self) -> Result<Scan, Error> {
        let (mut scan, mut known) = (Scan::default(), FxHashMap::<_, usize>::default());
        let (mut start, mut last, mut side) = (self.prefix.length, 0, 0);
        scan.fork = usize::MAX;
        let problem = self.read_from(start, self.end - start, |from| {
            for line in self.prefix.line_count + 1.. {
                let text = next_line(from)?;
                let extent = Extent {
                    start,
                    length: text.len() as u64,
                };
                start += extent.length;
                let (number, json) = match self.parse_merged(text.trim_ascii()) {
                    _ if text.is_empty() => break,
                    Ok(Some(record)) => record,
                    Ok(None) => continue,
                    Err(_) if start == self.end && !text.ends_with(b"\n") => {
                        scan.torn = text;
                        break;
                    }
                    Err(cause) => return Ok(Some((line, cause))),
                };
                if number <= std::mem::replace(&mut last, number) {
                    (side, scan.fork) = (side + 1, scan.fork.min(number));
                }
                // Edits differ by their ids, but a snapshot may have one record twice.
                let hash = ContentHash::of(json);
                let is_folded =
                    json.starts_with(br#"{"id":"","#) || json.starts_with(br#"{"snapshot":"#);
                let entry = Entry {
                    number,
                    hash,
                    extent,
                    line,
                    side: Some(side),
                };
                let index = *known
                    .entry((hash, is_folded.then_some(number)))
                    .or_insert(scan.entries.len());
                match scan.entries.get_mut(index) {
                    Some(first) if number < first.number => {
                        *first = Entry {
                            side: None,
                            ..entry
                        }
                    }
                    Some(first) => first.side = None,
                    None => scan.entries.push(entry),
                }
            }
            Ok(None)
        });
        let heads = scan.entries.iter().filter(|it| it.number == 1).nth(1);
        let heads = heads
            .filter(|_| self.is_compacted)
            .map(|it| (it.line, COMPACTED.to_owned()));
        match problem.map_err(|it| self.unreadable(it))?.or(heads) {
            Some((line, cause)) => Err(failed(&self.path, Some(line), cause)),
            None => Ok(scan),
        }
    }

    /// A trimmed line's number and JSON; `None` if it is blank, or is the other side's header.
    fn parse_merged<'l>(&self, text: &'l [u8]) -> Result<Option<(usize, &'l [u8])>, String> {
        match (line::number_of(text), line::is_compacted(text)) {
            _ if text.is_empty() => Ok(None),
            _ if text.starts_with(b"<<<<<<<") => Err(line::CONFLICT.into()),
            (_, Ok(is_compacted)) if is_compacted == self.is_compacted => Ok(None),
            (_, Ok(_)) => Err(COMPACTED.into()),
            (number, _) => {
                let number = number.unwrap_or(0).max(1);
                let json = line::json_of(text, number);
                Ok(Some((
                    number,
                    json.map_err(|it| format!("record {number} is damaged: {it}"))?,
                )))
            }
        }
    }
}

/// In a git work tree, adds the one line to the `.gitattributes` beside a journal that merging it needs.
pub(super) fn let_git_merge(journal: &Path) -> io::Result<()> {
    let path = std::path::absolute(journal)?.with_file_name(".gitattributes");
    let is_in_git = path.ancestors().skip(1).any(|it| it.join(".git").exists());
    if !is_in_git
        || journal.extension().is_none_or(|it| it != "edits")
        || journal.ends_with(crate::Settings::OWN_JOURNAL)
    {
        return Ok(());
    }
    let text = match fs::read_to_string(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => String::new(),
        text => text?,
    };
    // Whatever the users have said of journals there stands.
    if text.contains(".edits") {
        return Ok(());
    }
    let gap = if text.is_empty() || text.ends_with('\n') {
        ""
    } else {
        "\n"
    };
    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(format!("{gap}{GIT_ATTRIBUTE}\n").as_bytes())
}
