//! The thread of a live world. It takes all the edits that are waiting, syncs them together, and builds
//! their cells in parallel into one revision. Proxies and checkpoints wait for a lull.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use crossbeam::channel::{Receiver, RecvTimeoutError};
use openacre_foliage::Area;
use openacre_protocol::edit::{Edit, EditList, Edited, Reply};
use openacre_worldpart::{BlockKey, Bounds, CellKey, Grid, World, WorldError, WorldWriter};

use super::estimate::MAX_RESULT_BYTES;
use super::journal::{Journal, Writer};
use super::{Changes, Checkpoints, Scope, Works};
use crate::baking::ground::Ground;
use crate::baking::navigation::{Earlier, Navigation};
use crate::baking::proxy::{self, Sketches};
use crate::baking::stage::{self, Set};
use crate::baking::{Baked, blocks};
use crate::error::{Error, Place};
use crate::live::Settings;
use crate::source::WorldSource;

/// Proxies and checkpoints are brought up to date after this much quiet, or at the latest this often.
const LULL: Duration = Duration::from_millis(100);
const LONGEST_WAIT: Duration = Duration::from_secs(2);
/// Removing old files takes at most one part in this many of the time.
const COLLECTION_SPACING: u32 = 10;
/// While a reader holds an old revision, its files are tried again this often.
const COLLECTION_RETRY: Duration = Duration::from_millis(500);
const MOST_IN_A_REVISION: usize = 64;

pub(crate) enum Request {
    Edit(Edit, Reply<Result<Edited, String>>),
    List(u64, usize, Reply<EditList>),
    /// Answered once proxies have caught up.
    Rest(Reply<()>),
}

/// Is given the first bake, and returns what is to be told of each later revision.
pub(crate) type Started = Box<dyn FnOnce(Baked) -> Box<dyn FnMut(&World)> + Send>;

struct Editor<'a> {
    works: Works<'a>,
    ground: Option<Ground<'a>>,
    journal: Writer,
    writer: WorldWriter,
    world: World,
    publish: Box<dyn FnMut(&World)>,
    /// The grids whose cells hold ground, plants or navigation.
    covered: Vec<&'a Grid>,
    /// How far from a change the ground and plants that cells are built from can differ.
    spread: f64,
    /// How far outside its square such a cell reads.
    reach: f64,
    /// The blocks whose proxies are out of date.
    behind: BTreeSet<BlockKey>,
    sketches: Sketches,
    /// When the first edit since the last lull was made.
    busy_since: Option<Instant>,
    /// Some files may be of no more use, though not yet removed.
    has_old_files: bool,
    next_collection: Instant,
}

/// Bakes, then takes requests until their sender is dropped.
pub(crate) fn edit_until_closed(
    source: &WorldSource,
    folder: &Path,
    settings: &Settings,
    started: Started,
    requests: &Receiver<Request>,
) -> Result<(), Error> {
    let shared = source.edits.as_ref().map(|it| source.folder.join(it));
    let path = settings.journal.as_deref().or(shared.as_deref());
    let path = path.ok_or_else(|| {
        Error::input(
            Place::default(),
            "a world that is described in code needs a journal for its edits",
        )
    })?;
    let (journal, own) = Writer::open(path)?;
    let is_another = |it: &&Path| {
        it.canonicalize()
            .is_ok_and(|it| path.canonicalize().ok() != Some(it))
    };
    let earlier = shared.as_deref().filter(is_another).map(Journal::read);
    let journals = earlier.transpose()?.into_iter().chain([own]).collect();
    let checkpoints = Checkpoints::of(folder).over(settings.base.as_deref());
    let (settings, mut warnings) = (&settings.bake, Vec::new());

    stage::read(source, settings, |set, mut ground| {
        let mut writer = stage::open(set, settings, |grids| WorldWriter::open(folder, grids))?;
        // No one can deploy into a folder whose manifest this server keeps replacing.
        writer.retire_old_revisions();
        let mut works = Works::new(set, &mut ground, journals, checkpoints, &mut warnings)?;
        works.save(false);
        let mut baked = works.with_inputs(ground.as_ref(), None, |inputs| {
            inputs.write(&mut writer, settings)
        })?;
        let has_old_files = !writer.remove_old_files();
        baked.warnings.extend(warnings);
        // Ground is cut at the nearest sample, and its normals read one more.
        let spacing =
            (ground.as_ref()).map_or(0.0, |it| it.axes[0].spacing.max(it.axes[1].spacing));
        let spread = works.plant_reach + 3.0 * spacing + 1.0;
        let (covered, navigation_reach) = coverage(set, ground.as_ref())?;
        let mut editor = Editor {
            world: baked.world.clone(),
            publish: started(baked),
            works,
            ground,
            journal,
            writer,
            covered,
            spread,
            reach: spread + navigation_reach,
            behind: BTreeSet::new(),
            sketches: Sketches::default(),
            busy_since: None,
            has_old_files,
            next_collection: Instant::now(),
        };
        editor.run(requests);
        editor.works.save(true);
        Ok(())
    })
}

/// The grids whose cells hold ground, plants or navigation, and how far outside a cell its tiles read.
fn coverage<'a>(set: Set<'a>, ground: Option<&Ground<'_>>) -> Result<(Vec<&'a Grid>, f64), Error> {
    let mut covered = vec![ground.map_or(&set.grids.all()[0], |it| set.grids.with_id(it.grid))];
    let mut reach = 0.0;
    if let Some(table) = &set.source.navmesh {
        let navigation = Navigation::plan(table, set.grids, None, &[], None)
            .map_err(|it| set.source.explain(it.within("navmesh")))?;
        covered.push(set.grids.with_id(navigation.grid.id()));
        reach = navigation.reach();
    }
    Ok((covered, reach))
}

impl Editor<'_> {
    fn run(&mut self, requests: &Receiver<Request>) {
        loop {
            let first = match self.busy_since {
                Some(_) => requests.recv_timeout(LULL),
                None if self.has_old_files => requests.recv_timeout(COLLECTION_RETRY),
                None => requests.recv().map_err(|_| RecvTimeoutError::Disconnected),
            };
            match first {
                Ok(first) => self.serve(
                    [first]
                        .into_iter()
                        .chain(requests.try_iter())
                        .take(MOST_IN_A_REVISION),
                ),
                Err(RecvTimeoutError::Timeout) if self.busy_since.is_none() => {}
                Err(RecvTimeoutError::Timeout) => self.rest(),
                Err(RecvTimeoutError::Disconnected) => return self.rest(),
            }
            if self
                .busy_since
                .is_some_and(|it| it.elapsed() > LONGEST_WAIT)
            {
                self.rest();
            }
            self.remove_old_files();
        }
    }

    fn remove_old_files(&mut self) {
        let start = Instant::now();
        if self.has_old_files && start >= self.next_collection {
            self.has_old_files = !self.writer.remove_old_files();
            self.next_collection = start + start.elapsed() * COLLECTION_SPACING;
        }
    }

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
            let answers = self.apply(left);
            left = &left[answers.len()..];
            for (answer, reply) in answers.into_iter().zip(&mut replies) {
                reply(answer);
            }
            self.works.ledger.close_records();
        }
        for request in others {
            match request {
                Request::List(after, count, reply) => reply(self.works.ledger.list(after, count)),
                Request::Rest(reply) => {
                    self.rest();
                    reply(());
                }
                Request::Edit(..) => unreachable!("edits were answered above"),
            }
        }
        self.works.ledger.close_records();
    }

    fn take(&mut self, edit: &Edit) -> Result<Edited, String> {
        let (mut edited, place) = (Edited::default(), self.works.ledger.place_of(&edit.id));
        (edited.id, edited.repeated) = (edit.id.clone(), place.is_some());
        edited.number = place.unwrap_or(self.works.ledger.len()) as u64 + 1;
        match place.map(|it| self.works.ledger.record(it)) {
            None => edited.pieces = self.works.accept(edit, &mut self.ground)?,
            Some(first) if first.edit != *edit => edited.warnings.push(format!(
                "{:?} is the id of another edit, so this one was not made; give it a new id",
                edit.id
            )),
            Some(_) => {}
        }
        Ok(edited)
    }

    /// Builds, then syncs, then publishes. In that order the journal never holds an edit that no later
    /// bake could build. It answers the first edit, and as many more as there is memory for.
    fn apply(&mut self, edits: &[Edit]) -> Vec<Result<Edited, String>> {
        let known = self.works.ledger.len();
        let mut answers = Vec::new();
        self.works.result_bytes = 0;
        while answers.len() < edits.len() && self.works.result_bytes < MAX_RESULT_BYTES {
            answers.push(self.take(&edits[answers.len()]));
        }
        let edits = &edits[..answers.len()];
        let is_new = |it: &Edited| it.number > known as u64;
        if self.works.ledger.len() > known {
            self.busy_since.get_or_insert_with(Instant::now);
            let made = self.make_real();
            if made.is_err() {
                self.works.withdraw(known, self.ground.as_ref());
                self.works.changes.problems.clear();
                if edits.len() > 1 {
                    return edits.chunks(1).flat_map(|it| self.apply(it)).collect();
                }
            }
            for answer in &mut answers {
                match (&mut *answer, &made) {
                    (Ok(edited), Ok((sync, warnings))) if is_new(edited) => {
                        edited.sync_micros = sync.as_micros().try_into().unwrap_or(u32::MAX);
                        edited.warnings.clone_from(warnings);
                    }
                    (Ok(_), Err(cause)) => *answer = Err(cause.clone()),
                    _ => {}
                }
            }
        }
        answers
            .iter_mut()
            .flatten()
            .for_each(|it| it.world = self.world.hash());
        answers
    }

    /// For the pending edits. Returns how long the sync took, and any warnings.
    fn make_real(&mut self) -> Result<(Duration, Vec<String>), String> {
        let written = match self.write_cells() {
            Err(cause) if !matches!(cause, Error::World(WorldError::Io { .. })) => {
                return Err(format!("its cells cannot be built: {cause}"));
            }
            written => written,
        };
        let sync = self.works.ledger.commit(&mut self.journal)?;
        let before = self.world.clone();
        let published = written.and_then(|touched| self.publish().map(|()| touched));
        let late = published
            .as_ref()
            .err()
            .map(|cause| format!("its cells are not written yet: {cause}"));
        let mut warnings: Vec<_> = self.works.changes.problems.drain(..).chain(late).collect();
        warnings
            .iter()
            .for_each(|warning| tracing::warn!("{warning}"));
        // The world's own hash also covers what the cells were built from.
        let hash = |world: &World, key| Some(world.find_cell(key).ok()??.hash());
        let is_unchanged = |&key: &CellKey| hash(&before, key) == hash(&self.world, key);
        if warnings.is_empty() && published.is_ok_and(|touched| touched.iter().all(is_unchanged)) {
            warnings.push(
                "it changed no cell: it may have missed, or be finer than the terrain's samples"
                    .into(),
            );
        }
        Ok((sync, warnings))
    }

    /// The changes are kept until they are published, so after a failure they go with the next edit or lull.
    /// Returns the cells that they touch.
    fn write_cells(&mut self) -> Result<BTreeSet<CellKey>, Error> {
        self.works.settle(&mut self.ground);
        let scope = self.scope(&self.works.changes);
        if scope.cells.is_empty() {
            return Ok(scope.cells);
        }
        // Even a write that fails leaves files.
        self.has_old_files = true;
        let changed = self.works.changes.areas.iter();
        let earlier = Earlier {
            world: &self.world,
            changed: changed.map(|it| it.grown(self.spread)).collect(),
        };
        let write = |inputs: &stage::Inputs<'_>| {
            blocks::write_some(inputs, &scope.cells, &earlier, &self.writer)
        };
        let written = self
            .works
            .with_inputs(self.ground.as_ref(), Some(&scope), write)?;
        let grids = self.works.set.grids;
        let has_proxies = |(key, _): &&(CellKey, _)| grids.with_id(key.grid).hlod_levels > 0;
        self.behind.extend(
            written
                .iter()
                .filter(has_proxies)
                .map(|(key, _)| key.block()),
        );
        if !written
            .iter()
            .filter(has_proxies)
            .all(|(key, bounds)| self.is_under_its_proxy(*key, *bounds))
        {
            self.write_proxies()?;
        }
        Ok(scope.cells)
    }

    /// The scheduler finds a cell through its proxy, so one that outgrows it cannot wait for a lull.
    fn is_under_its_proxy(&self, key: CellKey, bounds: Option<Bounds>) -> bool {
        let outer = || {
            let block = self
                .world
                .block(self.world.find_block(key.parent().block()).ok()??)
                .ok()?;
            Some(block.find(key.parent())?.bounds())
        };
        bounds
            .zip(outer())
            .is_some_and(|(own, outer)| outer.union(&own) == outer)
    }

    fn scope(&self, changes: &Changes) -> Scope {
        let mut cells = changes.cells.clone();
        for grid in &self.covered {
            for area in changes.areas.iter().map(|it| it.grown(self.reach)) {
                let [first, last] = [area.min, area.max]
                    .map(|it| it.map(|at| (at / grid.cell_size).floor() as i32));
                let keys =
                    (first[1]..=last[1]).flat_map(|z| (first[0]..=last[0]).map(move |x| (x, z)));
                cells.extend(keys.map(|(x, z)| CellKey::new(grid.id(), x, z)));
            }
        }
        let window = |cell: &CellKey| {
            let grid = self
                .covered
                .iter()
                .find(|it| CellKey::new(it.id(), cell.x, cell.z) == *cell)?;
            Some(Area::tile([cell.x, cell.z], grid.cell_size).grown(self.reach))
        };
        Scope {
            areas: cells.iter().filter_map(window).collect(),
            cells,
        }
    }

    fn write_proxies(&mut self) -> Result<(), Error> {
        let grids = self.works.set.grids;
        proxy::write(
            grids.all(),
            &grids.styles(),
            &mut self.writer,
            Some(&self.behind),
            &self.sketches,
            &|| Ok(()),
        )
    }

    fn publish(&mut self) -> Result<(), Error> {
        let world = self.writer.publish()?.world;
        self.has_old_files = true;
        (self.works.changes.cells, self.works.changes.areas) = Default::default();
        if world.hash() != self.world.hash() {
            (self.publish)(&world);
        }
        self.world = world;
        Ok(())
    }

    fn rest(&mut self) {
        let mut catch_up = || {
            self.write_cells()?;
            if !self.works.changes.areas.is_empty() {
                self.publish()?;
            }
            if !self.behind.is_empty() {
                self.write_proxies()?;
                self.publish()?;
                self.behind.clear();
            }
            Ok::<_, Error>(())
        };
        self.busy_since = match catch_up() {
            Ok(()) => None,
            Err(cause) => {
                tracing::warn!("edited cells are not written yet: {cause}");
                // A full disk is tried again later, without a flood of warnings.
                std::thread::sleep(LONGEST_WAIT / 2);
                Some(Instant::now())
            }
        };
        self.works.save(false);
    }
}
