//! Writes down all that a scheduler is told, with the index that it reads, so that
//! a replay needs nothing else.
//!
//! After a first line with the version, a recording is frames: a kind, a little-endian u32 length,
//! and that many bytes. An entry is JSON; a file is its name, a line break, and its bytes.

use std::{
    io::{self, BufRead, BufWriter, Read, Write},
    time::Duration,
};

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_64;

use crate::{
    Channels, ContentHash, FormatError, LayerState, MemoryStorage, Observer, World, file_names,
    schedule::{self, Availability, ClientId, Decision, Limits, ObserverId},
    storage::StoredFile,
};

const MAGIC: &str = "openacre-recording";
const VERSION: u32 = 2;
const ENTRY: u8 = b'E';
const FILE: u8 = b'F';

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Entry {
    /// The files so far are the first world.
    Start(schedule::Settings),
    /// The files so far are the next world.
    Revision,
    AddClient(ClientId, Limits, Channels),
    RemoveClient(ClientId),
    Layer(ClientId, String, LayerState),
    Budget(ClientId, Option<u64>),
    AddObserver(ClientId, ObserverId, Observer),
    Move(ObserverId, [f64; 3], [f64; 3]),
    Set(ObserverId, Observer),
    RemoveObserver(ObserverId),
    Ack(ClientId, u64),
    Fail(ClientId, u64),
    RestartAckTimeout(ClientId),
    Wake(ClientId),
    #[serde(rename = "mend")]
    Repaired(ClientId, Vec<ContentHash>),
    /// The time; the host's answers that were not `Ready`, each with its number among all its
    /// answers and whether it was `Damaged`; and the digest of all decisions so far.
    Plan(Duration, Vec<(u64, bool)>, Digest),
}

/// A running hash of decisions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Digest(u64);

impl Digest {
    pub(super) fn add(&mut self, client: ClientId, decision: &Decision<'_>) {
        let none = ContentHash::default();
        let (kind, ticket, swap, hash) = match decision {
            Decision::Cell {
                step,
                ticket,
                cell,
                swap,
            } => (
                *step as u64,
                *ticket,
                swap.map_or(0, |it| it.id),
                cell.hash(),
            ),
            Decision::Asset(asset) => (4, 0, 0, asset.hash()),
            Decision::DropAsset(asset) => (5, 0, 0, asset.hash()),
            Decision::Refused(cell, _) => (6, 0, 0, cell.hash()),
            Decision::IndexUnreadable(_) => (7, 0, 0, none),
            Decision::TimedOut => (8, 0, 0, none),
            Decision::Level(level) => (9, 0, 0, level.asset.hash()),
            Decision::DropLevel(level) => (10, 0, 0, level.asset.hash()),
            Decision::LevelDamaged(level, _) => (11, 0, 0, level.asset.hash()),
        };
        let words = [client.number(), kind, ticket, swap];
        self.0 = XxHash3_64::oneshot_with_seed(self.0, bytemuck::bytes_of(&words));
        self.0 = XxHash3_64::oneshot_with_seed(self.0, &hash.to_bytes());
    }
}

pub(super) struct Recorder {
    out: BufWriter<Box<dyn Write + Send>>,
    /// After the first, nothing more is written, so the recording is whole as far as it goes.
    failure: Option<io::Error>,
    pages: FxHashSet<ContentHash>,
    answers_given: u64,
    answers: Vec<(u64, bool)>,
    timed_out: Vec<ClientId>,
    digest: Digest,
}

impl Recorder {
    pub(super) fn start(
        mut out: Box<dyn Write + Send>,
        world: &World,
        settings: &schedule::Settings,
    ) -> io::Result<Self> {
        writeln!(out, "{MAGIC} {VERSION}")?;
        let mut recorder = Self {
            out: BufWriter::new(out),
            failure: None,
            pages: FxHashSet::default(),
            answers_given: 0,
            answers: Vec::new(),
            timed_out: Vec::new(),
            digest: Digest::default(),
        };
        recorder.write_world(world);
        recorder.write(&Entry::Start(settings.clone()));
        recorder.flush().map(|()| recorder)
    }

    fn write_frame(&mut self, kind: u8, parts: &[&[u8]]) {
        let length = (parts.iter().map(|it| it.len()).sum::<usize>() as u32).to_le_bytes();
        for bytes in [&[kind][..], &length].iter().chain(parts) {
            if self.failure.is_none() {
                self.failure = self.out.write_all(bytes).err();
            }
        }
    }

    pub(super) fn write(&mut self, entry: &Entry) {
        let json = serde_json::to_vec(entry).expect("an entry is plain data");
        self.write_frame(ENTRY, &[&json]);
    }

    /// Writes the pages that are new, and the manifest. A page that cannot be read is left out, so
    /// that a replay cannot read it either.
    pub(super) fn write_world(&mut self, world: &World) {
        let mut pages: Vec<_> = world
            .manifest()
            .trees
            .iter()
            .map(|it| (it.root, true))
            .collect();
        while let Some((page, is_branch)) = pages.pop() {
            if self.pages.contains(&page) {
                continue;
            }
            let Ok(bytes) = crate::index::read_page(world.storage(), page, |it| Ok(it.to_vec()))
            else {
                continue;
            };
            self.pages.insert(page);
            self.write_frame(
                FILE,
                &[format!("{}\n", StoredFile::Page(page)).as_bytes(), &bytes],
            );
            if is_branch {
                let mut note = |child: &crate::index::branch::Child, height| {
                    pages.push((child.page, height > 0));
                    false
                };
                _ = world.walk(page, &mut note, &mut Vec::new());
            }
        }
        let (bytes, _) = world.manifest().encode();
        self.write_frame(FILE, &[file_names::MANIFEST.as_bytes(), b"\n", &bytes]);
    }

    pub(super) fn note_answer(&mut self, answer: &Availability) {
        if !matches!(answer, Availability::Ready) {
            let is_damaged = matches!(answer, Availability::Damaged(_));
            self.answers.push((self.answers_given, is_damaged));
        }
        self.answers_given += 1;
    }

    pub(super) fn note_decision(&mut self, client: ClientId, decision: &Decision<'_>) {
        self.digest.add(client, decision);
        (self.timed_out).extend(matches!(decision, Decision::TimedOut).then_some(client));
    }

    pub(super) fn write_plan(&mut self, now: Duration) {
        let answers = std::mem::take(&mut self.answers);
        self.answers_given = 0;
        self.write(&Entry::Plan(now, answers, self.digest));
        // Under other settings they would not have timed out, and must go all the same.
        for client in std::mem::take(&mut self.timed_out) {
            self.write(&Entry::RemoveClient(client));
        }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.failure.take().map_or_else(|| self.out.flush(), Err)
    }
}

pub(super) type Failure = Box<dyn std::error::Error + Send + Sync>;

pub(super) struct Reader<'a, R> {
    input: &'a mut R,
    files: MemoryStorage,
    /// Where the last frame starts.
    offset: &'a mut u64,
    next_offset: u64,
    pub(super) version: u32,
    pub(super) is_cut_short: bool,
}

impl<'a, R: BufRead> Reader<'a, R> {
    pub(super) fn open(input: &'a mut R, offset: &'a mut u64) -> Result<Self, Failure> {
        let mut line = Vec::new();
        input.take(64).read_until(b'\n', &mut line)?;
        let words = str::from_utf8(&line)
            .ok()
            .and_then(|it| it.trim_end().split_once(' '));
        let version = words
            .filter(|words| words.0 == MAGIC)
            .and_then(|it| it.1.parse().ok());
        let version = version.ok_or("this is not an Openacre recording")?;
        if version != 1 {
            FormatError::check_version(version, VERSION)?;
        }
        Ok(Self {
            version,
            input,
            files: MemoryStorage::new(),
            offset,
            next_offset: line.len() as u64,
            is_cut_short: false,
        })
    }

    /// The next entry, with its world if it is a start or a revision.
    pub(super) fn next(&mut self) -> Result<Option<(Entry, Option<World>)>, Failure> {
        loop {
            *self.offset = self.next_offset;
            let (mut head, mut bytes) = (Vec::new(), Vec::new());
            self.input.take(5).read_to_end(&mut head)?;
            let Some((&kind, Ok(length))) = head.split_first().map(|it| (it.0, it.1.try_into()))
            else {
                self.is_cut_short = !head.is_empty();
                return Ok(None);
            };
            if kind != ENTRY && kind != FILE {
                return Err("a frame is of no known kind".into());
            }
            let length = u64::from(u32::from_le_bytes(length));
            if self.input.take(length).read_to_end(&mut bytes)? as u64 != length {
                self.is_cut_short = true;
                return Ok(None);
            }
            self.next_offset += 5 + length;
            if kind == ENTRY {
                let entry = serde_json::from_slice(&bytes)?;
                let has_world = matches!(entry, Entry::Start(_) | Entry::Revision);
                let world = has_world.then(|| World::from_storage(self.files.clone()));
                return Ok(Some((entry, world.transpose()?)));
            }
            let end = bytes.iter().position(|&it| it == b'\n');
            let (name, bytes) = bytes.split_at(end.ok_or("a file has no name")?);
            self.files
                .insert(str::from_utf8(name)?, bytes[1..].to_vec());
        }
    }
}
