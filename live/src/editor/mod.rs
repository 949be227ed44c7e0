//! The thread of a live world. It takes all the edits whose turn has come, builds their cells in
//! parallel, syncs them together, and publishes one revision.
//! Proxies and checkpoints wait until it is idle.

mod influence;
mod queue;
mod rehearsal;
mod reloading;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, after, never, select_biased, unbounded};
use openacre_baker::cell::ChangedCell;
use openacre_baker::hlod::{Proxies, ProxyCache};
use openacre_baker::{Baked, Cache, Error, Inputs, Output, WorldSource};
use openacre_protocol::edit::{Edit, EditError, Edited, ErrorCode};
use openacre_worldpart::{BlockKey, CellKey, World, WorldError, WorldWriter};
use rayon::ThreadPoolBuilder;

pub(crate) use queue::{Reload, Request};
pub(crate) use reloading::{OnStart, edit_until_closed};

use crate::checkpoints::Checkpoints;
use crate::journal::{Scrutiny, Writer};
use crate::settings::Settings;
use crate::world::{EditedWorld, MAX_RESULT_BYTES, Rehearsed};
use influence::Influence;
use queue::{Answer, Queue, Turn};

/// Proxies are brought up to date after this long with no edit, or at the latest this often.
const IDLE_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(2);
/// Removing old files takes at most one part in this many of the time, and so does saving checkpoints.
const CHORE_SPACING: u32 = 10;
/// While a reader holds an old revision, its files are tried again this often.
const CLEANUP_RETRY: Duration = Duration::from_millis(500);

struct Editor<'a, 'r> {
    world: EditedWorld<'a>,
    journal: Writer,
    writer: WorldWriter,
    /// The last one that was published.
    revision: World,
    on_revision: &'r dyn Fn(&World),
    influence: Influence<'a>,
    /// The blocks whose proxies are out of date.
    stale_proxies: BTreeSet<BlockKey>,
    proxy_cache: ProxyCache,
    /// What the edit in hand has left from its rehearsal, if it had one.
    rehearsed: Option<Rehearsed<'a>>,
    cell_cache: Cache,
    /// When the first edit was made that proxies do not show yet.
    busy_since: Option<Instant>,
    /// Some files may be of no more use, though not yet removed.
    has_old_files: bool,
    next_cleanup: Instant,
    has_unsaved: bool,
    next_save: Instant,
}

/// Bakes, and gives that to `on_start`. Then takes requests until their sender is dropped, or one is to reload.
fn edit(
    source: &WorldSource,
    folder: &Path,
    settings: &Settings,
    on_start: impl FnOnce(Baked),
    on_revision: &dyn Fn(&World),
    requests: &Receiver<Request>,
) -> Result<Option<Box<Reload>>, Error> {
    let (journal, journals) = settings.open_journals(source)?;
    let checkpoints = Checkpoints::inside(folder).with_base(settings.base.as_deref());
    let cache = Cache::of(source, &settings.bake, Some(Output::Folder(folder)));
    Inputs::read(source, &settings.bake, cache, |inputs, terrain| {
        let mut writer = inputs.open(Output::Folder(folder))?;
        // No one can deploy into a folder whose manifest this server keeps replacing.
        writer.retire_old_revisions();
        let (mut world, warnings) =
            EditedWorld::open(inputs, terrain, journals, checkpoints, Scrutiny::IfChanged)?;
        world.save();
        let mut baked = world.with_state(None, |state| state.write_world(&mut writer))?;
        baked.warnings.extend(warnings);
        let mut editor = Editor {
            has_old_files: !writer.remove_old_files(),
            influence: Influence::of(&world)?,
            revision: baked.world.clone(),
            on_revision,
            world,
            journal,
            writer,
            stale_proxies: BTreeSet::new(),
            proxy_cache: ProxyCache::default(),
            rehearsed: None,
            cell_cache: Cache::default(),
            busy_since: None,
            next_cleanup: Instant::now(),
            has_unsaved: false,
            next_save: Instant::now(),
        };
        on_start(baked);
        let reload = editor.run(requests);
        editor.world.save_all();
        Ok(reload)
    })
}

impl<'a> Editor<'a, '_> {
    fn run(&mut self, requests: &Receiver<Request>) -> Option<Box<Reload>> {
        let (mut queue, mut requests) = (Queue::default(), Some(requests));
        let ((finished, rehearsals), closed) = (unbounded(), never());
        // Rehearsals have threads of their own, or this one would take up their work while it waits for its own.
        let (pool, threads) = (OnceLock::new(), (rayon::current_num_threads() - 1).max(1));
        let pool =
            || pool.get_or_init(|| ThreadPoolBuilder::new().num_threads(threads).build().ok());
        let (mut is_quiet, mut done, mut reload) = (true, None, None);
        thread::scope(|scope| {
            while requests.is_some() || !is_quiet || queue.is_rehearsing() {
                let delay = match self.busy_since {
                    _ if !is_quiet => Some(Duration::ZERO),
                    Some(_) => Some(IDLE_DELAY),
                    None => (self.has_old_files || self.has_unsaved).then_some(CLEANUP_RETRY),
                };
                let (mut is_idle, mut next) = (false, None);
                select_biased! {
                    recv(rehearsals) -> rehearsal => done = rehearsal.ok(),
                    recv(requests.unwrap_or(&closed)) -> request => match request {
                        Ok(request) => next = Some(request),
                        Err(_) => requests = None,
                    },
                    recv(delay.map_or_else(never, after)) -> _ => is_idle = is_quiet,
                }
                if let Some((edit, results)) = done.take() {
                    let (edit, results): (Edit, _) = (edit, results);
                    queue.end_rehearsal(&edit.id)(self.make_rehearsed(edit, results));
                }
                while let Some(request) = next.take().or_else(|| requests?.try_recv().ok()) {
                    match request {
                        Request::Reload(asked) => (reload, requests) = (Some(asked), None),
                        _ => queue.push(request),
                    }
                }

                let turn = queue.next_turn(self.influence.reach, |edit| {
                    let mut reach = self.world.reach_of(edit);
                    // An edit that was made already is only answered.
                    reach.is_heavy = reach.is_heavy && self.answer_if_known(edit).is_none();
                    for area in reach.areas.iter_mut().filter(|_| reach.is_heavy) {
                        *area = self.influence.cells_round(*area);
                    }
                    reach
                });
                is_quiet = turn.is_empty();
                for edit in self.serve(turn) {
                    let (world, revision) = (self.world.copy(), self.revision.clone());
                    let (influence, finished, pool) =
                        (self.influence.clone(), finished.clone(), pool());
                    scope.spawn(move || {
                        let work = || rehearsal::rehearse(world, &edit, &revision, &influence);
                        let results = match pool {
                            Some(pool) => pool.install(work),
                            None => work(),
                        };
                        _ = finished.send((edit, results));
                    });
                }
                self.do_chores(is_idle);
            }
        });
        self.catch_up();
        reload
    }

    fn do_chores(&mut self, is_idle: bool) {
        let is_due = (self.busy_since).is_some_and(|it| is_idle || it.elapsed() > LONGEST_DELAY);
        if is_due {
            self.catch_up();
        }
        let start = Instant::now();
        if self.has_unsaved && self.busy_since.is_none() && start >= self.next_save {
            self.world.save();
            self.has_unsaved = false;
            self.next_save = start + start.elapsed() * CHORE_SPACING;
        }
        let start = Instant::now();
        if self.has_old_files && start >= self.next_cleanup {
            self.has_old_files = !self.writer.remove_old_files();
            self.next_cleanup = start + start.elapsed() * CHORE_SPACING;
        }
        self.world.spill();
        self.world.log.clear_cache();
    }

    /// Answers the light edits first, so that the other requests see them. Returns the heavy ones.
    fn serve(&mut self, turn: Turn) -> Vec<Edit> {
        let (edits, replies): (Vec<_>, Vec<_>) = turn.light.into_iter().unzip();
        let (mut left, mut replies) = (&edits[..], replies.into_iter());
        while !left.is_empty() {
            let answers = self.make_revision(left);
            left = &left[answers.len()..];
            for (answer, reply) in answers.into_iter().zip(&mut replies) {
                reply(answer);
            }
        }
        for request in turn.others {
            match request {
                Request::List(skip, count, reply) => reply(self.world.log.list(skip, count)),
                Request::CatchUp(reply) => {
                    self.catch_up();
                    reply(());
                }
                Request::Edit(..) | Request::Reload(_) => unreachable!("those were taken before"),
            }
        }
        turn.heavy
    }

    fn make_rehearsed(&mut self, edit: Edit, results: rehearsal::Results<'a>) -> Answer {
        let (rehearsed, cache) = results?;
        (self.rehearsed, self.cell_cache) = (Some(rehearsed), cache);
        let answer = self.make_revision(&[edit]).remove(0);
        (self.rehearsed, self.cell_cache) = Default::default();
        self.world.forget_rehearsal();
        answer
    }

    /// An edit whose id is known is answered as before, and not made again.
    fn answer_if_known(&self, edit: &Edit) -> Option<Edited> {
        let (log, mut edited) = (&self.world.log, Edited::default());
        let known = log.find(&edit.id);
        edited.number = known
            .map(|it| log.for_users(it))
            .or_else(|| log.find_folded(&edit.id))?;
        (edited.id, edited.repeated) = (edit.id.clone(), true);
        if (known.map(|it| log.record(it)))
            .is_some_and(|it| (&it.edit.layer, &it.edit.op) != (&edit.layer, &edit.op))
        {
            edited.warnings.push(format!(
                "{:?} is the id of another edit, so this one was not made; give it a new id",
                edit.id
            ));
        }
        Some(edited)
    }

    fn accept(&mut self, edit: &Edit) -> Answer {
        let known = self.answer_if_known(edit);
        self.check_damage()?;
        known.map(Ok).unwrap_or_else(|| {
            let mut edited = Edited::default();
            edited.pieces = self.world.accept(edit, self.rehearsed.take())?;
            (edited.id, edited.number) = (edit.id.clone(), self.world.log.total());
            Ok(edited)
        })
    }

    fn check_damage(&self) -> Result<(), EditError> {
        self.world.check_damage().map_err(|cause| {
            EditError::new(
                ErrorCode::Damaged,
                format!("{cause}; mend the journal, and restart the server"),
            )
        })
    }

    /// Makes one revision of the first edit, and of as many more as there is memory for. Returns their
    /// answers.
    fn make_revision(&mut self, edits: &[Edit]) -> Vec<Answer> {
        let _span = tracing::info_span!("edits").entered();
        let (first_new, old_total) = (self.world.log.end(), self.world.log.total());
        let mut answers = Vec::new();
        self.world.result_bytes = 0;
        while answers.len() < edits.len() && self.world.result_bytes < MAX_RESULT_BYTES {
            answers.push(self.accept(&edits[answers.len()]));
        }
        if self.world.log.end() > first_new {
            self.busy_since.get_or_insert_with(Instant::now);
            self.has_unsaved = true;
            let committed = self.commit();
            if committed.is_err() {
                self.world.withdraw(first_new);
                self.world.changes.warnings.clear();
                if answers.len() > 1 {
                    // One at a time, so that only the edit at fault is refused.
                    let singles = edits[..answers.len()].chunks(1);
                    return singles.flat_map(|it| self.make_revision(it)).collect();
                }
            }
            for answer in &mut answers {
                match (&mut *answer, &committed) {
                    (Ok(edited), Ok((sync, warnings))) if edited.number > old_total => {
                        edited.sync_micros = sync.as_micros().try_into().unwrap_or(u32::MAX);
                        edited.warnings.extend_from_slice(warnings);
                    }
                    (Ok(_), Err(refusal)) => *answer = Err(refusal.clone()),
                    _ => {}
                }
            }
        }
        for edited in answers.iter_mut().flatten() {
            edited.world = self.revision.hash();
        }
        answers
    }

    /// Builds the pending edits' cells, then syncs the edits, then publishes. In that order the journal
    /// never holds an edit that no later bake could build. Returns how long the sync took, and any warnings.
    fn commit(&mut self) -> Result<(Duration, Vec<String>), EditError> {
        let written = self.write_cells();
        self.check_damage()?;
        let written = match written {
            // A full disk is not the edit's fault, so its cells are tried again later.
            Err(cause) if !matches!(cause, Error::World(WorldError::Io { .. })) => {
                return Err(EditError::new(
                    ErrorCode::BuildFailed,
                    format!("its cells cannot be built: {cause}"),
                ));
            }
            written => written,
        };
        let sync = self.world.log.commit(&mut self.journal)?;
        let before = self.revision.clone();
        let published = written.and_then(|touched| self.publish().map(|()| touched));
        let mut warnings = std::mem::take(&mut self.world.changes.warnings);
        // Each cell that a cut fails in says so, and so does a rehearsal.
        let mut seen = BTreeSet::new();
        warnings.retain(|it| seen.insert(it.clone()));
        if let Err(cause) = &published {
            warnings.push(format!("its cells are not written yet: {cause}"));
        }
        for warning in &warnings {
            tracing::warn!("{warning}");
        }
        // The world's own hash would not do, as it also covers what the cells were built from.
        let hash = |world: &World, key| Some(world.find_cell(key).ok()??.hash());
        let is_unchanged = |&key: &CellKey| hash(&before, key) == hash(&self.revision, key);
        if warnings.is_empty() && published.is_ok_and(|touched| touched.iter().all(is_unchanged)) {
            warnings.push(
                "it changed no cell: it may have missed, or be finer than the terrain's samples"
                    .into(),
            );
        }
        Ok((sync, warnings))
    }

    /// Returns the cells that the changes touch. Changes are kept until they are published, so after a
    /// failure they are tried again with the next edit, or when idle.
    fn write_cells(&mut self) -> Result<BTreeSet<CellKey>, Error> {
        self.world.rebuild();
        let scope = self.influence.scope_of(&self.world.changes);
        if scope.cells.is_empty() {
            return Ok(scope.cells);
        }
        // Even a write that fails leaves files.
        self.has_old_files = true;
        for (id, cell) in std::mem::take(&mut self.world.changes.entities) {
            self.writer.relist_entity(&id, cell);
        }
        let previous = (self.influence).previous_tiles(&self.revision, &self.world.changes);
        let mut written = self.world.with_state(Some(&scope), |state| {
            state.write_cells(&scope.cells, &previous, &self.cell_cache, &self.writer)
        })?;
        written.retain(|it| self.world.inputs.grids.with_id(it.key.grid).hlod_levels > 0);
        (self.stale_proxies).extend(written.iter().map(|it| it.key.block()));
        if !written.iter().all(|it| self.fits_in_its_proxy(it)) {
            self.write_proxies()?;
        }
        Ok(scope.cells)
    }

    /// The scheduler finds a cell through its proxy's bounds, so one that outgrows them cannot wait.
    fn fits_in_its_proxy(&self, cell: &ChangedCell) -> bool {
        let proxy = cell.key.parent();
        let outer = || {
            let block = self.revision.find_block(proxy.block()).ok()??;
            Some(self.revision.block(block).ok()?.find(proxy)?.bounds())
        };
        (cell.bounds.zip(outer())).is_some_and(|(own, outer)| outer.union(own) == outer)
    }

    fn write_proxies(&mut self) -> Result<(), Error> {
        let proxies = Proxies::of(self.world.inputs.grids);
        proxies.write_above(&self.stale_proxies, &mut self.writer, &self.proxy_cache)
    }

    fn publish(&mut self) -> Result<(), Error> {
        let revision = self.writer.publish()?.world;
        self.has_old_files = true;
        self.world.changes.cells.clear();
        self.world.changes.areas.clear();
        (self.on_revision)(&revision);
        self.revision = revision;
        Ok(())
    }

    /// Does the work that was put off: cells that failed, and proxies.
    fn catch_up(&mut self) {
        self.busy_since = match self.publish_stale() {
            Ok(()) => None,
            // Every edit is refused with that cause.
            Err(_) if self.world.check_damage().is_err() => None,
            Err(cause) => {
                tracing::warn!("edited cells are not written yet: {cause}");
                // A full disk is tried again later, without a flood of warnings.
                std::thread::sleep(LONGEST_DELAY / 2);
                Some(Instant::now())
            }
        };
    }

    fn publish_stale(&mut self) -> Result<(), Error> {
        let touched = self.write_cells()?;
        self.world.check_damage()?;
        if !touched.is_empty() {
            self.publish()?;
        }
        if !self.stale_proxies.is_empty() {
            self.write_proxies()?;
            self.publish()?;
            self.stale_proxies.clear();
        }
        Ok(())
    }
}
