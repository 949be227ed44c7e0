//! The thread of a live world. It takes all the edits that are waiting, builds their cells in
//! parallel, syncs them together, and publishes one revision.
//! Proxies and checkpoints wait until it is idle.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError};
use openacre_baker::cell::ChangedCell;
use openacre_baker::hlod::{Proxies, ProxyCache};
use openacre_baker::navigation::{Navigation, PreviousTiles};
use openacre_baker::{Baked, Cache, Error, Inputs, Output, Place, WorldSource};
use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditError, EditList, Edited, ErrorCode, Reply};
use openacre_worldpart::{BlockKey, CellKey, Grid, World, WorldError, WorldWriter};

use crate::changes::{Changes, Scope};
use crate::checkpoints::Checkpoints;
use crate::journal::{Journal, Writer};
use crate::settings::Settings;
use crate::world::{EditedWorld, MAX_RESULT_BYTES};

/// Proxies and checkpoints are brought up to date after this long with no edit, or at the latest this often.
const IDLE_DELAY: Duration = Duration::from_millis(100);
const LONGEST_DELAY: Duration = Duration::from_secs(2);
/// Removing old files takes at most one part in this many of the time.
const CLEANUP_SPACING: u32 = 10;
/// While a reader holds an old revision, its files are tried again this often.
const CLEANUP_RETRY: Duration = Duration::from_millis(500);
/// Bounds how long the first of a burst of edits waits for the last.
const MOST_IN_A_REVISION: usize = 64;

pub(crate) enum Request {
    Edit(Edit, Reply<Result<Edited, EditError>>),
    /// How many to skip, and the most to list.
    List(u64, usize, Reply<EditList>),
    /// Answered once proxies have caught up.
    CatchUp(Reply<()>),
}

/// Is told of each revision after the first.
pub(crate) type OnRevision = Box<dyn FnMut(&World)>;
/// Is given the first bake.
pub(crate) type OnStart = Box<dyn FnOnce(Baked) -> OnRevision + Send>;

struct Editor<'a> {
    world: EditedWorld<'a>,
    journal: Writer,
    writer: WorldWriter,
    /// The last one that was published.
    revision: World,
    on_revision: OnRevision,
    influence: Influence<'a>,
    /// The blocks whose proxies are out of date.
    stale_proxies: BTreeSet<BlockKey>,
    proxy_cache: ProxyCache,
    /// When the first edit was made that proxies and checkpoints do not show yet.
    busy_since: Option<Instant>,
    /// Some files may be of no more use, though not yet removed.
    has_old_files: bool,
    next_cleanup: Instant,
}

/// Which cells a change in some area bears on.
struct Influence<'a> {
    /// The grids whose cells hold terrain, plants or navigation.
    grids: Vec<&'a Grid>,
    /// How far from a change the terrain and the plants can differ.
    spread: f64,
    /// `spread`, plus how far outside its square a cell reads.
    reach: f64,
}

/// Bakes, then takes requests until their sender is dropped.
pub(crate) fn edit_until_closed(
    source: &WorldSource,
    folder: &Path,
    settings: &Settings,
    on_start: OnStart,
    requests: &Receiver<Request>,
) -> Result<(), Error> {
    let (journal, journals) = open_journals(source, settings)?;
    let checkpoints = Checkpoints::inside(folder).with_base(settings.base.as_deref());
    let cache = Cache::of(source, &settings.bake, Some(Output::Folder(folder)));
    Inputs::read(source, &settings.bake, cache, |inputs, terrain| {
        let mut writer = inputs.open(Output::Folder(folder))?;
        // No one can deploy into a folder whose manifest this server keeps replacing.
        writer.retire_old_revisions();
        let (mut world, warnings) = EditedWorld::open(inputs, terrain, journals, checkpoints)?;
        world.save();
        let mut baked = world.with_state(None, |state| state.write_world(&mut writer))?;
        baked.warnings.extend(warnings);
        let mut editor = Editor {
            has_old_files: !writer.remove_old_files(),
            influence: Influence::of(&world)?,
            revision: baked.world.clone(),
            on_revision: on_start(baked),
            world,
            journal,
            writer,
            stale_proxies: BTreeSet::new(),
            proxy_cache: ProxyCache::default(),
            busy_since: None,
            next_cleanup: Instant::now(),
        };
        editor.run(requests);
        editor.world.save_all();
        Ok(())
    })
}

/// The world file's journal, then this server's own if that is another; and a writer for the last.
fn open_journals(
    source: &WorldSource,
    settings: &Settings,
) -> Result<(Writer, Vec<Journal>), Error> {
    let shared = source.edits.as_ref().map(|it| source.folder.join(it));
    let path = settings.journal.as_deref().or(shared.as_deref());
    let path = path.ok_or_else(|| {
        let message = "a world that is described in code needs a journal for its edits";
        Error::input(Place::default(), message)
    })?;
    let (writer, own) = Writer::open(path)?;
    let is_another = |it: &&Path| {
        it.canonicalize()
            .is_ok_and(|it| path.canonicalize().ok() != Some(it))
    };
    let earlier = shared.as_deref().filter(is_another).map(Journal::read);
    Ok((
        writer,
        earlier.transpose()?.into_iter().chain([own]).collect(),
    ))
}

impl<'a> Influence<'a> {
    fn of(world: &EditedWorld<'a>) -> Result<Self, Error> {
        let (grids, terrain) = (world.inputs.grids, world.terrain.as_ref());
        let terrain_grid = terrain.map_or(&grids.all()[0], |it| grids.with_id(it.grid));
        let no_bodies = Default::default();
        let navigation = Navigation::plan(world.inputs, None, &no_bodies, None)?;
        // Terrain is cut at the nearest sample, its normals read one more, and a third covers the square between.
        // The last metre is slack for rounding.
        let spacing = terrain.map_or(0.0, |it| it.axes[0].spacing.max(it.axes[1].spacing));
        let spread = world.plant_reach + 3.0 * spacing + 1.0;
        let navigation_grid = (navigation.as_ref()).map(|it| grids.with_id(it.grid().id()));
        Ok(Self {
            grids: [terrain_grid].into_iter().chain(navigation_grid).collect(),
            spread,
            reach: spread + navigation.as_ref().map_or(0.0, Navigation::reach),
        })
    }

    fn scope_of(&self, changes: &Changes) -> Scope {
        let mut cells = changes.cells.clone();
        for grid in &self.grids {
            for area in changes.areas.iter().map(|it| it.grown(self.reach)) {
                let [first, last] = [area.min, area.max]
                    .map(|it| it.map(|at| (at / grid.cell_size).floor() as i32));
                let keys =
                    (first[1]..=last[1]).flat_map(|z| (first[0]..=last[0]).map(move |x| (x, z)));
                cells.extend(keys.map(|(x, z)| CellKey::new(grid.id(), x, z)));
            }
        }
        let area_read_by = |cell: &CellKey| {
            let mut grids = self.grids.iter();
            let grid = grids.find(|it| CellKey::new(it.id(), cell.x, cell.z) == *cell)?;
            Some(Area::tile([cell.x, cell.z], grid.cell_size).grown(self.reach))
        };
        Scope {
            areas: cells.iter().filter_map(area_read_by).collect(),
            cells,
        }
    }
}

impl Editor<'_> {
    fn run(&mut self, requests: &Receiver<Request>) {
        loop {
            let first = match self.busy_since {
                Some(_) => requests.recv_timeout(IDLE_DELAY),
                None if self.has_old_files => requests.recv_timeout(CLEANUP_RETRY),
                None => requests.recv().map_err(|_| RecvTimeoutError::Disconnected),
            };
            match first {
                Ok(first) => {
                    let waiting = [first].into_iter().chain(requests.try_iter());
                    self.serve(waiting.take(MOST_IN_A_REVISION));
                }
                Err(RecvTimeoutError::Timeout) if self.busy_since.is_none() => {}
                Err(RecvTimeoutError::Timeout) => self.catch_up(),
                Err(RecvTimeoutError::Disconnected) => return self.catch_up(),
            }
            if (self.busy_since).is_some_and(|it| it.elapsed() > LONGEST_DELAY) {
                self.catch_up();
            }
            self.remove_old_files();
        }
    }

    fn remove_old_files(&mut self) {
        let start = Instant::now();
        if self.has_old_files && start >= self.next_cleanup {
            self.has_old_files = !self.writer.remove_old_files();
            self.next_cleanup = start + start.elapsed() * CLEANUP_SPACING;
        }
    }

    /// Answers the edits first, so that the other requests see them.
    fn serve(&mut self, requests: impl Iterator<Item = Request>) {
        let _span = tracing::info_span!("edits").entered();
        let (mut edits, mut replies, mut others) = (Vec::new(), Vec::new(), Vec::new());
        for request in requests {
            match request {
                Request::Edit(edit, reply) => {
                    edits.push(edit);
                    replies.push(reply);
                }
                other => others.push(other),
            }
        }
        let (mut left, mut replies) = (&edits[..], replies.into_iter());
        while !left.is_empty() {
            let answers = self.make_revision(left);
            left = &left[answers.len()..];
            for (answer, reply) in answers.into_iter().zip(&mut replies) {
                reply(answer);
            }
            self.world.log.clear_cache();
        }
        for request in others {
            match request {
                Request::List(skip, count, reply) => reply(self.world.log.list(skip, count)),
                Request::CatchUp(reply) => {
                    self.catch_up();
                    reply(());
                }
                Request::Edit(..) => unreachable!("edits were answered above"),
            }
        }
        self.world.log.clear_cache();
    }

    /// An edit whose id is known is answered as before, and not made again.
    fn accept(&mut self, edit: &Edit) -> Result<Edited, EditError> {
        let known = self.world.log.find(&edit.id);
        let mut edited = Edited::default();
        edited.id.clone_from(&edit.id);
        edited.repeated = known.is_some();
        edited.number = known.unwrap_or(self.world.log.end()).for_users();
        match known.map(|it| self.world.log.record(it)) {
            None => edited.pieces = self.world.accept(edit)?,
            Some(first) if first.edit != *edit => edited.warnings.push(format!(
                "{:?} is the id of another edit, so this one was not made; give it a new id",
                edit.id
            )),
            Some(_) => {}
        }
        Ok(edited)
    }

    /// Makes one revision of the first edit, and of as many more as there is memory for. Returns their
    /// answers.
    fn make_revision(&mut self, edits: &[Edit]) -> Vec<Result<Edited, EditError>> {
        let first_new = self.world.log.end();
        let mut answers = Vec::new();
        self.world.result_bytes = 0;
        while answers.len() < edits.len() && self.world.result_bytes < MAX_RESULT_BYTES {
            answers.push(self.accept(&edits[answers.len()]));
        }
        if self.world.log.end() > first_new {
            self.busy_since.get_or_insert_with(Instant::now);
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
                    (Ok(edited), Ok((sync, warnings)))
                        if edited.number >= first_new.for_users() =>
                    {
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
        let written = match self.write_cells() {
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
        let changed = self.world.changes.areas.iter();
        let previous = PreviousTiles {
            world: &self.revision,
            changed: changed.map(|it| it.grown(self.influence.spread)).collect(),
        };
        let mut written = self.world.with_state(Some(&scope), |state| {
            state.write_cells(&scope.cells, &previous, &self.writer)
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
        if revision.hash() != self.revision.hash() {
            (self.on_revision)(&revision);
        }
        self.revision = revision;
        Ok(())
    }

    /// Does the work that was put off: cells that failed, proxies and checkpoints.
    fn catch_up(&mut self) {
        self.busy_since = match self.publish_stale() {
            Ok(()) => None,
            Err(cause) => {
                tracing::warn!("edited cells are not written yet: {cause}");
                // A full disk is tried again later, without a flood of warnings.
                std::thread::sleep(LONGEST_DELAY / 2);
                Some(Instant::now())
            }
        };
        self.world.save();
    }

    fn publish_stale(&mut self) -> Result<(), Error> {
        self.write_cells()?;
        if !self.world.changes.areas.is_empty() {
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
