//! Folds a journal's old edits into a snapshot at its start.

use std::path::PathBuf;

use openacre_baker::{Cache, Error, Inputs, Place, WorldSource};
use openacre_worldpart::ContentHash;

use crate::checkpoints::Checkpoints;
use crate::journal::{Journal, RecordNumber, Scrutiny};
use crate::settings::Settings;
use crate::world::EditedWorld;

/// What [`compact`] folds.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compaction {
    /// How many of the latest edits stay as they are, so that they can be undone. Default 1,000.
    pub keep: u64,
    /// Whether to drop edits that are stranded or switched off. Default false: folding stops before the first.
    pub drop_dormant: bool,
    /// A bake of the world. Its checkpoints are read, which spares doing the old edits again. Default none.
    pub baked: Option<PathBuf>,
}

impl Default for Compaction {
    fn default() -> Self {
        Self {
            keep: 1000,
            drop_dormant: false,
            baked: None,
        }
    }
}

/// What [`compact`] did.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Compacted {
    /// How many edits there have ever been.
    pub total: u64,
    /// How many of them the snapshot now stands for. Undo reaches back to the next one.
    pub folded: u64,
    /// How many of those were folded this time.
    pub newly_folded: u64,
    /// The id of the oldest edit that is not folded, if there is one.
    pub oldest_kept: Option<String>,
    /// The journal's size before.
    pub bytes_before: u64,
    /// Its size now.
    pub bytes_after: u64,
    /// What stopped the folding early, or was dropped.
    pub warnings: Vec<String>,
}

/// Replaces the old edits in a world's journal, or in `settings.journal`, by a snapshot of what they came to.
///
/// The new journal is replayed, and takes the old one's place only if it gives the same cells. Whether this
/// fails or is killed, the file is the old journal or the new, whole.
///
/// # Errors
/// As a bake; or if the journal is damaged, is being served, or follows another that has edits.
pub fn compact(
    source: &WorldSource,
    settings: &Settings,
    wanted: &Compaction,
) -> Result<Compacted, Error> {
    let (writer, mut journals) = settings.open_journals(source)?;
    let journal = journals.pop().expect("the last is the one that is written");
    let refuse = |message: &str| Error::input(Place::file(&journal.path), message);
    if journals.iter().any(Journal::has_unread) {
        return Err(refuse(
            "it builds on the edits in the world file's own journal, so it cannot be folded alone",
        ));
    }
    if journal.length() == 0 {
        return Err(refuse("there is no such journal"));
    }
    let checkpoints = Checkpoints::default().with_base(wanted.baked.as_deref());
    let cache = Cache::of(source, &settings.bake, None);
    settings.bake.in_pool(|| {
        Inputs::read(source, &settings.bake, cache, |inputs, terrain| {
            let open = |journal, checkpoints| {
                let opened = EditedWorld::open(
                    inputs,
                    terrain.clone(),
                    vec![journal],
                    checkpoints,
                    Scrutiny::Always,
                );
                opened.map(|it| it.0)
            };
            let mut world = open(journal.clone(), checkpoints)?;
            let (mut report, end) = plan(&world, wanted);
            (report.bytes_before, report.bytes_after) = (journal.length(), journal.length());
            if report.newly_folded == 0 {
                return Ok(report);
            }
            let cells = fingerprint(&world)?;
            let snapshot = world.fold(end)?.into_iter().map(|it| Ok(it.to_json()));
            let kept = world.log.numbers_from(end).map(|it| world.log.json(it));
            report.bytes_after = writer.replace(&journal, snapshot.chain(kept), |new| {
                let length = new.length();
                let is_the_same = fingerprint(&open(new, Checkpoints::default())?)? == cells;
                let cause = "a snapshot would not give the same cells, so it is left as it was";
                is_the_same.then_some(length).ok_or_else(|| refuse(cause))
            })?;
            Ok(report)
        })
    })
}

fn fingerprint(world: &EditedWorld<'_>) -> Result<ContentHash, Error> {
    world.with_state(None, |state| state.fingerprint())
}

/// Also returns the first record that is kept.
fn plan(world: &EditedWorld<'_>, wanted: &Compaction) -> (Compacted, RecordNumber) {
    let (log, mut report) = (&world.log, Compacted::default());
    let (first, keep) = (
        log.summary.folded.end,
        wanted.keep.try_into().unwrap_or(usize::MAX),
    );
    let mut end = first.max(RecordNumber(log.end().0.saturating_sub(keep)));
    let mut dormant = world.dormant_before(end);
    if let Some(number) = dormant.next().filter(|_| end > first) {
        let subject = (log.warning(number))
            .unwrap_or_else(|| format!("edit {:?} is switched off", log.record(number).edit.id));
        let count = 1 + dormant.count();
        report.warnings.push(if wanted.drop_dormant {
            format!("edits that do not show were dropped, {count} in all. The first: {subject}")
        } else {
            end = first.max(number);
            format!("folding stopped before an edit that may yet come back, of which there are {count}: {subject}")
        });
    }
    (report.total, report.folded) = (log.total(), log.for_users(end) - 1);
    report.newly_folded = report.folded - log.summary.folded.edits;
    report.oldest_kept = (end < log.end()).then(|| log.record(end).edit.id.clone());
    (report, end)
}
