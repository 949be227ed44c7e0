//! Writes the world block by block. Each thread holds one block at a time, and nothing is kept for
//! each cell, so memory follows the thread count and not the world's area.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use openacre_worldpart::{BlockKey, Bounds, BuiltCell, CellKey, ContentHash, WorldWriter};
use rayon::prelude::*;

use super::cell::Contents;
use super::fingerprint::Fingerprint;
use super::foliage::Planting;
use super::grids::Grids;
use super::ground::Ground;
use super::navigation::{Earlier, Navigation};
use super::patch::Plot;
use super::population::Population;
use super::stage::Inputs;
use super::{BakeSettings, Progress, Shard, in_order};
use crate::error::Error;
use crate::source::WorldSource;

/// Handing a thread fewer cells than this costs more than building them.
const CELLS_IN_A_TASK: usize = 4;

/// What there is to write, and where it falls.
struct Plan<'a> {
    grids: &'a Grids,
    ground: Option<&'a Ground<'a>>,
    population: &'a Population<'a>,
    planting: Option<&'a Planting<'a>>,
    navigation: Option<&'a Navigation<'a>>,
}

pub(super) fn write_all<'a>(
    inputs: &Inputs<'a>,
    navigation: Option<&'a Navigation<'a>>,
    shard: Option<Shard>,
    writer: &WorldWriter,
    settings: &BakeSettings,
) -> Result<Progress, Error> {
    let _span = tracing::info_span!("write_cells").entered();
    let (plan, source) = (Plan::of(inputs, navigation), inputs.set.source);
    let all = plan.blocks();
    let own = all
        .iter()
        .enumerate()
        .filter(|(place, _)| shard.is_none_or(|it| it.takes(*place)));
    let blocks: Vec<_> = own.map(|(_, &block)| block).collect();
    let count = |&block: &BlockKey| {
        plan.squares(block)
            .iter()
            .filter(|it| it.has_content())
            .count() as u64
    };
    let progress = Mutex::new(Progress {
        done: 0,
        total: shard.map_or_else(|| plan.square_count(), |_| blocks.iter().map(count).sum()),
    });
    for_each_on_its_own_thread(&blocks, |&block| {
        let squares = plan.squares(block);
        let count = squares.iter().filter(|it| it.has_content()).count() as u64;
        write_block(squares, &[], source, writer)?;
        let mut progress = progress.lock().unwrap_or_else(PoisonError::into_inner);
        progress.done += count;
        settings.report(*progress)
    })?;
    Ok(progress
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner))
}

/// Covers the inputs of every cell.
pub(super) fn fingerprint_all<'a>(
    inputs: &Inputs<'a>,
    navigation: Option<&'a Navigation<'a>>,
) -> ContentHash {
    let plan = Plan::of(inputs, navigation);
    let of_block = |block| {
        let mut print = Fingerprint::new();
        for (contents, hash) in plan
            .squares(block)
            .into_iter()
            .filter_map(Contents::fingerprint)
        {
            print.value(contents.key).value(hash);
        }
        print.finish()
    };
    let hashes: Vec<_> = plan.blocks().into_par_iter().map(of_block).collect();
    Fingerprint::new().list(&hashes).finish()
}

/// Brings `cells` up to date, and keeps the rest of the writer's last revision. Returns those that
/// were built, with their bounds, and those that are gone.
pub(super) fn write_some(
    inputs: &Inputs<'_>,
    cells: &BTreeSet<CellKey>,
    earlier: &Earlier<'_>,
    writer: &WorldWriter,
) -> Result<Vec<(CellKey, Option<Bounds>)>, Error> {
    let _span = tracing::info_span!("write_cells", count = cells.len()).entered();
    let navigation = inputs.navigation()?.map(|it| it.after(earlier));
    let (plan, written) = (
        Plan::of(inputs, navigation.as_ref()),
        Mutex::new(Vec::new()),
    );
    let blocks: BTreeSet<_> = cells.iter().map(CellKey::block).collect();
    for_each_on_its_own_thread(&Vec::from_iter(blocks), |&block| {
        let mut squares = plan.squares(block);
        squares.retain(|it| cells.contains(&it.key));
        let (old, others): (Vec<_>, Vec<_>) = writer
            .previous_cells(block)
            .into_iter()
            .partition(|it| cells.contains(&it.0));
        let (keys, built) = write_block(squares, &others, inputs.set.source, writer)?;
        if keys.is_empty() && others.is_empty() {
            writer.remove_block(block);
        }
        let gone = old
            .into_iter()
            .filter(|it| !keys.contains(&it.0))
            .map(|it| (it.0, None));
        let built = built.into_iter().map(|(key, bounds)| (key, Some(bounds)));
        written
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .extend(built.chain(gone));
        Ok(())
    })?;
    Ok(written.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// A parallel iterator would let a thread that waits inside one block start another, and another.
pub(super) fn for_each_on_its_own_thread(
    blocks: &[BlockKey],
    work: impl Fn(&BlockKey) -> Result<(), Error> + Sync,
) -> Result<(), Error> {
    let next = AtomicUsize::new(0);
    let workers = (0..rayon::current_num_threads().min(blocks.len()))
        .into_par_iter()
        .with_max_len(1);
    let failures = workers.filter_map(|_| {
        loop {
            let place = next.fetch_add(1, Ordering::Relaxed);
            if let Err(error) = work(blocks.get(place)?) {
                next.store(blocks.len(), Ordering::Relaxed);
                return Some((place, error));
            }
        }
    });
    failures
        .min_by_key(|(place, _)| *place)
        .map_or(Ok(()), |(_, error)| Err(error))
}

/// The keys of the cells that some squares gave, and the bounds of those that were built.
type Written = (Vec<CellKey>, Vec<(CellKey, Bounds)>);

/// `others` are the block's other cells, which are kept as they are.
fn write_block(
    squares: Vec<Contents<'_>>,
    others: &[(CellKey, ContentHash)],
    source: &WorldSource,
    writer: &WorldWriter,
) -> Result<Written, Error> {
    let cells: Vec<_> = squares
        .into_par_iter()
        .with_min_len(CELLS_IN_A_TASK)
        .filter_map(Contents::fingerprint)
        .collect();
    let own = cells.iter().map(|(contents, hash)| (contents.key, *hash));
    let (inputs, mut built): (Vec<_>, _) =
        (own.chain(others.iter().copied()).collect(), Vec::new());
    let build = |&place: &usize| match cells.get(place) {
        Some((contents, _)) => contents.build(source, writer),
        None => {
            let CellKey { x, z, .. } = inputs[place].0;
            Err(Error::cell(
                format_args!("in column {x}, row {z}"),
                "its files are damaged; bake again with --force",
            ))
        }
    };
    writer.write_block(&inputs, |stale| {
        let new: Vec<BuiltCell> = in_order(stale.par_iter().map(build))?;
        built.extend(new.iter().map(|it| (it.key(), it.bounds())));
        Ok::<_, Error>(new)
    })?;
    Ok((cells.iter().map(|it| it.0.key).collect(), built))
}

impl<'a> Plan<'a> {
    fn of(inputs: &Inputs<'a>, navigation: Option<&'a Navigation<'a>>) -> Self {
        let Inputs {
            set,
            ground,
            population,
            planting,
        } = *inputs;
        Self {
            grids: set.grids,
            ground,
            population,
            planting,
            navigation,
        }
    }

    fn occupied(&self) -> impl Iterator<Item = CellKey> {
        let props = self.population.props.chunk_by(|a, b| a.cell == b.cell);
        let entities = self.population.entities.iter().map(|entity| entity.cell);
        let bodies = self.population.bodies.chunk_by(|a, b| a.cell == b.cell);
        props
            .map(|props| props[0].cell)
            .chain(bodies.map(|it| it[0].cell))
            .chain(entities)
            .chain(self.planting.into_iter().flat_map(Planting::occupied))
    }

    fn blocks(&self) -> Vec<BlockKey> {
        let mut blocks: Vec<_> = self.occupied().map(|cell| cell.block()).collect();
        if let Some(ground) = self.ground {
            let [columns, rows] = ground.axes.each_ref().map(|axis| axis.blocks());
            blocks.extend(rows.iter().flat_map(|&z| {
                columns
                    .iter()
                    .map(move |&x| BlockKey::new(ground.grid, x, z))
            }));
        }
        blocks.extend(self.navigation.into_iter().flat_map(Navigation::blocks));
        blocks.sort_unstable();
        blocks.dedup();
        blocks
    }

    fn square_count(&self) -> u64 {
        let has_ground =
            |cell: &CellKey| self.ground.is_some_and(|ground| ground.bytes_in(*cell) > 0);
        let mut bare: Vec<_> = self.occupied().filter(|cell| !has_ground(cell)).collect();
        bare.sort_unstable();
        bare.dedup();
        let plots = self.ground.map_or(0, Ground::plot_count);
        (plots + bare.len()) as u64
    }

    /// The contents of each square of a block that has any.
    fn squares(&self, block: BlockKey) -> Vec<Contents<'a>> {
        let grid = self.grids.with_id(block.grid);
        let empty = |key| Contents {
            key,
            grid,
            compress: self.grids.table(block.grid).compress,
            plot: None,
            props: &[],
            bodies: &[],
            entities: &[],
            bed: self.planting.map(|planting| planting.bed(key)),
            navigation: None,
        };
        let mut squares = BTreeMap::new();
        if let Some(ground) = self.ground.filter(|ground| ground.grid == block.grid) {
            for across in ground.axes[0].stretches_in(block.x) {
                for down in ground.axes[1].stretches_in(block.z) {
                    let key = CellKey::new(block.grid, across.cell, down.cell);
                    squares.insert(
                        key,
                        Contents {
                            plot: Some(Plot {
                                ground,
                                stretches: [across, down],
                            }),
                            ..empty(key)
                        },
                    );
                }
            }
        }
        for (key, props) in by_cell(&self.population.props, block, |prop| prop.cell) {
            squares.entry(key).or_insert_with(|| empty(key)).props = props;
        }
        for (key, bodies) in by_cell(&self.population.bodies, block, |body| body.cell) {
            squares.entry(key).or_insert_with(|| empty(key)).bodies = bodies;
        }
        for (key, entities) in by_cell(&self.population.entities, block, |entity| entity.cell) {
            squares.entry(key).or_insert_with(|| empty(key)).entities = entities;
        }
        for key in self
            .planting
            .into_iter()
            .flat_map(|it| it.occupied_in(block))
        {
            squares.entry(key).or_insert_with(|| empty(key));
        }
        for (key, patch) in self.navigation.into_iter().flat_map(|it| it.patches(block)) {
            squares.entry(key).or_insert_with(|| empty(key)).navigation = Some(patch);
        }
        squares.into_values().collect()
    }
}

/// The runs of `sorted` that lie in each cell of `block`.
fn by_cell<T>(
    sorted: &[T],
    block: BlockKey,
    cell: fn(&T) -> CellKey,
) -> impl Iterator<Item = (CellKey, &[T])> {
    let start = sorted.partition_point(|item| cell(item).block() < block);
    let end = sorted.partition_point(|item| cell(item).block() <= block);
    sorted[start..end]
        .chunk_by(move |a, b| cell(a) == cell(b))
        .map(move |run| (cell(&run[0]), run))
}
