//! Measures loads on a baked world, from the request to bytes that are verified, decoded and opened.

mod page_cache;
mod travel;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use openacre_worldpart::{
    Blob, CellView, Channels, ContentHash, Extent, FolderStorage, World, WorldError, file_names,
    unpack, unpack_asset,
};
use serde::{Deserialize, Serialize};

pub use page_cache::drop_from_page_cache;
pub use travel::{Trip, travel};

const VERSION: u32 = 1;
/// Each takes as long as hundreds of loads.
const TELEPORTS: usize = 9;

/// What to measure.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// How many cells or assets to load in each case, picked at random but the same each run. Default 1,000.
    pub cells: usize,
    /// Loads at once in the concurrent cases. Default 4.
    pub concurrency: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cells: 1000,
            concurrency: 4,
        }
    }
}

/// A measurement could not be made, or a saved one could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The world is missing or damaged.
    #[error(transparent)]
    World(#[from] WorldError),
    /// A file or folder is not fit for this.
    #[error("{path}: {cause}")]
    #[non_exhaustive]
    Unfit {
        /// The file or folder.
        path: String,
        /// What is wrong with it.
        cause: String,
    },
}

fn unfit(path: &Path, cause: impl ToString) -> Error {
    Error::Unfit {
        path: path.display().to_string(),
        cause: cause.to_string(),
    }
}

/// One run. Its JSON is what `openacre bench` prints and saves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this form.
    pub version: u32,
    /// The world that was measured.
    pub world: ContentHash,
    /// The loads in each case of cells.
    pub cells: usize,
    /// Their mean size.
    pub mean_bytes: u64,
    /// Cells cold and warm, each alone and concurrent; then assets, if there are any, and teleports.
    pub cases: Vec<Case>,
}

/// The loads under one condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Case {
    /// `cold_alone`, `cold_concurrent`, `warm_alone` or `warm_concurrent` for cells; `cold_assets`,
    /// `warm_assets`, `cold_teleport` or `warm_teleport`.
    pub name: String,
    /// How many loads or teleports were timed; 0 in a run that 0.1.0 saved.
    #[serde(default)]
    pub count: usize,
    /// Loads at once. In a cold case it is at most the number of packs.
    pub threads: usize,
    /// Those before which their files were shown to be out of the page cache.
    pub shown_cold: usize,
    /// How long they took.
    #[serde(flatten)]
    pub latency: Latency,
    /// Millions of bytes a second, over all threads.
    pub megabytes_per_second: f64,
}

/// Percentiles of some times, by nearest rank.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Latency {
    /// In microseconds.
    pub median_us: f64,
    /// The 99th percentile, in microseconds.
    pub p99_us: f64,
    /// In microseconds.
    pub worst_us: f64,
}

impl Latency {
    /// All zero if there are no times.
    pub fn of(mut times: Vec<Duration>) -> Self {
        times.sort_unstable();
        let at = |percent: usize| {
            let rank = (times.len() * percent).div_ceil(100);
            times
                .get(rank.saturating_sub(1))
                .map_or(0.0, |time| time.as_nanos() as f64 / 1000.0)
        };
        Self {
            median_us: at(50),
            p99_us: at(99),
            worst_us: at(100),
        }
    }
}

impl Report {
    /// Reads a run that was saved as JSON.
    ///
    /// # Errors
    /// If the file cannot be read, is not a saved run, or is from a later release.
    pub fn read(file: impl AsRef<Path>) -> Result<Self, Error> {
        let file = file.as_ref();
        let bytes = fs::read(file).map_err(|cause| unfit(file, cause))?;
        let report: Self =
            serde_json::from_str(&openacre_files::decode_text(&bytes)).map_err(|cause| {
                unfit(
                    file,
                    format!("not a saved run of `openacre bench`: {cause}"),
                )
            })?;
        match report.version {
            VERSION => Ok(report),
            later => Err(unfit(
                file,
                format!("version {later} is not supported; upgrade Openacre"),
            )),
        }
    }
}

/// Loads a sample of the cells in `folder` four ways, and one of its assets two ways. Then it times
/// teleports, each from nothing loaded until all in range is ready.
///
/// Before each cold load its file is closed and dropped from the page cache. A warm load finds the
/// file in memory, but not yet paged into this process.
///
/// # Errors
/// If the world has no cells, or cannot be read.
pub fn run(folder: impl AsRef<Path>, settings: &Settings) -> Result<Report, Error> {
    let folder = folder.as_ref();
    let world = World::open(folder)?;
    let Sample {
        cells,
        assets,
        places,
    } = sample(&world, settings.cells.max(1))?;
    if cells.is_empty() {
        return Err(unfit(folder, "the world has no cells to load"));
    }
    let mut cases = Vec::new();
    for (temperature, is_cold) in [("cold", true), ("warm", false)] {
        if !is_cold {
            measure(folder, &cells, 1, false, String::new())?;
        }
        for (company, threads) in [("alone", 1), ("concurrent", settings.concurrency.max(1))] {
            cases.push(measure(
                folder,
                &cells,
                threads,
                is_cold,
                format!("{temperature}_{company}"),
            )?);
        }
    }
    if !assets.is_empty() {
        cases.push(measure(folder, &assets, 1, true, "cold_assets".into())?);
        cases.push(measure(folder, &assets, 1, false, "warm_assets".into())?);
    }
    cases.extend(teleports(folder, &places)?);
    let mean_bytes = total_bytes(&cells) / cells.len() as u64;
    Ok(Report {
        version: VERSION,
        world: world.hash(),
        cells: cells.len(),
        mean_bytes,
        cases,
    })
}

fn total_bytes(cells: &[Extent]) -> u64 {
    cells.iter().map(|cell| u64::from(cell.length())).sum()
}

/// Makes the stored bytes of a cell or an asset usable.
fn decode(folder: &Path, extent: &Extent, stored: Blob) -> Result<(), Error> {
    let file = extent.file();
    let decoded = if file.starts_with(file_names::ASSETS) {
        unpack_asset(stored, extent.hash()).map(drop)
    } else {
        unpack(stored, Channels::ALL).and_then(|bytes| CellView::new(&bytes).map(drop))
    };
    decoded.map_err(|cause| unfit(&folder.join(file), cause))
}

struct Sample {
    cells: Vec<Extent>,
    assets: Vec<Extent>,
    /// The middles of a few of the cells.
    places: Vec<[f64; 3]>,
}

fn sample(world: &World, count: usize) -> Result<Sample, WorldError> {
    let (mut random, mut cells, mut seen) = (fastrand::Rng::with_seed(0), Vec::new(), 0);
    let mut assets = BTreeMap::new();
    for id in world.blocks()? {
        for cell in world.block(id)?.cells() {
            seen += 1;
            let entry = (cell.extent(), cell.bounds().center());
            if cells.len() < count {
                cells.push(entry);
            } else if let Some(kept) = cells.get_mut(random.usize(..seen)) {
                *kept = entry;
            }
            // Those with the lowest hashes are as good as random.
            let own = cell
                .assets()
                .copied()
                .chain(cell.finer_levels().map(|it| it.asset));
            assets.extend(own.map(|it| (it.hash(), it.extent())));
            while assets.len() > count {
                assets.pop_last();
            }
        }
    }
    random.shuffle(&mut cells);
    Ok(Sample {
        places: cells.iter().take(TELEPORTS).map(|it| it.1).collect(),
        cells: cells.into_iter().map(|it| it.0).collect(),
        assets: assets.into_values().collect(),
    })
}

/// The cold case and the warm one, with as many reading threads as a client has by default.
fn teleports(folder: &Path, places: &[[f64; 3]]) -> Result<[Case; 2], Error> {
    let threads = openacre_worldpart::stream::Settings::default().threads;
    let (mut cold, mut warm, mut bytes, mut shown_cold) = (Vec::new(), Vec::new(), 0, 0);
    for place in places.chunks(1) {
        let loaded = travel(folder, place, threads)?.loaded;
        bytes += total_bytes(&loaded);
        warm.push(travel(folder, place, threads)?.time);
        let mut is_cold = true;
        for file in BTreeSet::from_iter(loaded.iter().map(|it| folder.join(it.file()))) {
            is_cold &= drop_from_page_cache(&file).map_err(|cause| unfit(&file, cause))?;
        }
        shown_cold += usize::from(is_cold);
        cold.push(travel(folder, place, threads)?.time);
    }
    let case = |name: &str, times: Vec<Duration>, shown_cold| {
        let seconds = times.iter().sum::<Duration>().as_secs_f64();
        Case {
            name: name.into(),
            count: times.len(),
            threads,
            shown_cold,
            megabytes_per_second: bytes as f64 / 1e6 / seconds.max(1e-9),
            latency: Latency::of(times),
        }
    };
    Ok([
        case("cold_teleport", cold, shown_cold),
        case("warm_teleport", warm, 0),
    ])
}

fn measure(
    folder: &Path,
    cells: &[Extent],
    threads: usize,
    is_cold: bool,
    name: String,
) -> Result<Case, Error> {
    // A cold pack belongs to one thread, so that none drops pages that another is reading.
    let (mut shares, mut pack_numbers) = (vec![Vec::new(); threads], BTreeMap::new());
    for (place, &cell) in cells.iter().enumerate() {
        let packs = pack_numbers.len();
        let turn = if is_cold {
            *pack_numbers.entry(cell.file()).or_insert(packs)
        } else {
            place
        };
        shares[turn % threads].push(cell);
    }
    shares.retain(|share| !share.is_empty());

    let (storage, start) = (FolderStorage::new(folder), Instant::now());
    let timings: Vec<Vec<Timing>> = thread::scope(|scope| {
        let warm = (!is_cold).then_some(&storage);
        let spawn = |share| {
            thread::Builder::new().spawn_scoped(scope, move || load_each(folder, share, warm))
        };
        let threads = shares
            .iter()
            .map(Vec::as_slice)
            .map(spawn)
            .collect::<io::Result<Vec<_>>>();
        let threads =
            threads.map_err(|cause| unfit(folder, format!("cannot start a thread: {cause}")))?;
        threads
            .into_iter()
            .map(|thread| thread.join().expect("loading does not panic"))
            .collect::<Result<_, _>>()
    })?;
    // Dropping pages is no part of a load, so a cold case counts only its busiest thread's loading.
    let busiest = timings
        .iter()
        .map(|thread| thread.iter().map(|it| it.time).sum::<Duration>())
        .max();
    let time = busiest.filter(|_| is_cold).unwrap_or(start.elapsed());
    Ok(Case {
        name,
        count: cells.len(),
        threads: shares.len(),
        shown_cold: timings
            .iter()
            .flatten()
            .filter(|it| it.was_shown_cold)
            .count(),
        latency: Latency::of(timings.iter().flatten().map(|it| it.time).collect()),
        megabytes_per_second: total_bytes(cells) as f64 / 1e6 / time.as_secs_f64().max(1e-9),
    })
}

struct Timing {
    time: Duration,
    was_shown_cold: bool,
}

fn load_each(
    folder: &Path,
    cells: &[Extent],
    warm: Option<&FolderStorage>,
) -> Result<Vec<Timing>, Error> {
    let mut scratch = Vec::new();
    let load = |cell: &Extent| {
        let (pack, fresh) = (folder.join(cell.file()), FolderStorage::new(folder));
        let was_shown_cold =
            warm.is_none() && drop_from_page_cache(&pack).map_err(|cause| unfit(&pack, cause))?;
        let start = Instant::now();
        let bytes = cell.load(warm.unwrap_or(&fresh), &mut scratch)?;
        decode(folder, cell, bytes)?;
        Ok(Timing {
            time: start.elapsed(),
            was_shown_cold,
        })
    };
    cells.iter().map(load).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_go_by_nearest_rank() {
        let latency = Latency::of((1..=200).rev().map(Duration::from_micros).collect());
        assert_eq!(
            (latency.median_us, latency.p99_us, latency.worst_us),
            (100.0, 198.0, 200.0)
        );
        assert_eq!(Latency::of(Vec::new()), Latency::default());
    }
}
