//! A flight across a whole world from an empty page cache, with its assets. Times are for the flight.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    fs::File,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use openacre::{
    BakeSettings, WorldSource,
    bench::{drop_from_page_cache, travel},
};
use openacre_worldpart::{Channels, ContentHash, Extent};
use tempfile::TempDir;

use super::cell::read_at;
use crate::{Sides, time, worlds};

/// How many cells or assets ahead the baseline advises the system of.
const AHEAD: usize = 8;

struct Flight {
    folder: TempDir,
    places: Vec<[f64; 3]>,
    loaded: Vec<Extent>,
}

fn source() -> Option<WorldSource> {
    Some(WorldSource::read(worlds::own_world_file()?).unwrap())
}

impl Flight {
    /// From corner to corner, a cell at a time.
    fn over(source: &mut WorldSource, compress: Channels) -> Rc<Self> {
        (source.grids.iter_mut()).for_each(|grid| grid.compress = compress);
        let folder = worlds::scratch_folder();
        let world = openacre::bake(source, folder.path(), &BakeSettings::default())
            .unwrap()
            .world;
        let bounds = world.bounds().unwrap();
        let steps = (bounds.size()[0] / world.grids()[0].cell_size).ceil();
        let place = |step: u32| {
            let share = (f64::from(step) + 0.5) / steps;
            [0, 1, 2].map(|axis| bounds.min[axis] + share * bounds.size()[axis])
        };
        let places: Vec<_> = (0..steps as u32).map(place).collect();
        let loaded = travel(folder.path(), &places, 0).unwrap().loaded;
        assert!(loaded.len() > 100);
        Rc::new(Self {
            folder,
            places,
            loaded,
        })
    }

    fn cold(self: &Rc<Self>, work: fn(&Self) -> Duration) -> impl FnMut() -> Duration + 'static {
        let flight = self.clone();
        let files = self
            .loaded
            .iter()
            .map(|it| self.folder.path().join(it.file()));
        let files: BTreeSet<_> = files.collect();
        move || {
            chill(&files);
            work(&flight)
        }
    }

    fn stream(&self, threads: usize) -> Duration {
        let trip = travel(self.folder.path(), &self.places, threads).unwrap();
        let distinct = |all: &[Extent]| HashSet::<_>::from_iter(all.iter().copied());
        assert!(distinct(&trip.loaded) == distinct(&self.loaded));
        trip.time
    }

    /// It is told the order beforehand, so it reads no index and plans nothing.
    fn read_with_advice(&self) -> Duration {
        time(|| {
            let (mut files, mut advised) = (HashMap::new(), 0);
            for (number, extent) in self.loaded.iter().enumerate() {
                while advised < self.loaded.len().min(number + 1 + AHEAD) {
                    let next = &self.loaded[advised];
                    advise(open(&mut files, self.folder.path(), next), next);
                    advised += 1;
                }
                let mut bytes = vec![0; extent.length() as usize];
                read_at(
                    open(&mut files, self.folder.path(), extent),
                    extent.offset(),
                    &mut bytes,
                );
                assert_eq!(ContentHash::of(&bytes), extent.hash());
            }
        })
    }
}

fn open<'a>(files: &'a mut HashMap<String, File>, folder: &Path, extent: &Extent) -> &'a File {
    let entry = files.entry(extent.file());
    entry.or_insert_with_key(|name| File::open(folder.join(name)).unwrap())
}

#[cfg(target_os = "linux")]
fn advise(file: &File, extent: &Extent) {
    let length = std::num::NonZeroU64::new(extent.length().into());
    rustix::fs::fadvise(file, extent.offset(), length, rustix::fs::Advice::WillNeed).unwrap();
}

#[cfg(not(target_os = "linux"))]
fn advise(_: &File, _: &Extent) {}

/// Waits until none of the files is in the page cache.
pub(super) fn chill(files: &BTreeSet<PathBuf>) {
    // Read-ahead from the last round may still be landing.
    let is_cold = |_| files.iter().all(|file| drop_from_page_cache(file).unwrap());
    assert!(
        (0..100)
            .inspect(|_| std::thread::sleep(Duration::from_millis(20)))
            .any(is_cold),
        "the page cache cannot be emptied here"
    );
}

pub(super) fn cold() -> Option<Sides> {
    let mut source = source()?;
    let flight = Flight::over(&mut source, Channels::NONE);
    let sides = Sides::new(
        flight.cold(Flight::read_with_advice),
        flight.cold(|it| it.stream(0)),
    )
    .beside("ours with two readers", flight.cold(|it| it.stream(2)));
    Some(sides)
}

pub(super) fn packed_cold() -> Option<Sides> {
    let mut source = source()?;
    let [plain, packed] = [Channels::NONE, Channels::ALL].map(|it| Flight::over(&mut source, it));
    assert_eq!(plain.loaded.len(), packed.loaded.len());
    let sides = Sides::new(
        plain.cold(|it| it.stream(0)),
        packed.cold(|it| it.stream(0)),
    )
    .beside("plain with two readers", plain.cold(|it| it.stream(2)))
    .beside(
        "compressed with two readers",
        packed.cold(|it| it.stream(2)),
    );
    Some(sides)
}
