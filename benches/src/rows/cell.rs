//! Loading cells, warm and cold. Times are for one cell.

use std::{
    collections::BTreeSet,
    fs::{self, File},
    path::Path,
    rc::Rc,
    time::Duration,
};

use memmap2::Mmap;
use openacre_mesh_core::stored::{Drawing, TerrainView};
use openacre_worldpart::{
    CellView, ContentHash, Extent, FolderStorage, World,
    schedule::{Decision, Limits, Step},
    stream::{Delivery, Settings, Streamer},
};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use crate::{Named, Side, Sides, time, worlds};

const PAGE: usize = 4096;

/// The world of 256 KiB cells, and which of them are loaded, in order.
struct Cells {
    folder: TempDir,
    extents: Vec<Extent>,
}

impl Cells {
    fn all() -> Rc<Self> {
        let folder = worlds::large_cells();
        let world = World::open(folder.path()).unwrap();
        let extents = world
            .block(world.blocks().unwrap()[0])
            .unwrap()
            .cells()
            .map(|cell| cell.extent())
            .collect();
        Rc::new(Self { folder, extents })
    }

    /// A side that does `work` on all the cells.
    fn side<T>(
        self: &Rc<Self>,
        mut work: impl FnMut(&Self) -> T + 'static,
    ) -> impl FnMut() -> Duration + 'static {
        let cells = self.clone();
        move || time(|| work(&cells)) / cells.extents.len() as u32
    }

    /// Opens and maps afresh, as a game that has just started does, and unmaps at the end.
    fn view_each(&self, pages_in: bool, mut visit: impl FnMut(&[u8], TerrainView<'_>)) {
        let storage = FolderStorage::new(self.folder.path());
        for extent in &self.extents {
            let bytes = extent.map(&storage).unwrap();
            assert!(!pages_in || bytes.page_in());
            visit(&bytes, terrain_of(&bytes));
        }
    }

    fn view_and_touch(&self, pages_in: bool) -> u64 {
        let mut sum = 0;
        self.view_each(pages_in, |bytes, _| sum += touch(bytes, PAGE, u64::from));
        sum
    }

    fn map_and_touch(&self) -> u64 {
        let mut sum = 0;
        for pack in self.extents.chunk_by(|a, b| a.offset() < b.offset()) {
            // SAFETY: the file is in this process's own temporary folder, and nothing writes to it.
            let map = unsafe {
                Mmap::map(&File::open(self.folder.path().join(pack[0].file())).unwrap()).unwrap()
            };
            sum += pack
                .iter()
                .map(|cell| {
                    touch(
                        &map[cell.offset() as usize..][..cell.length() as usize],
                        PAGE,
                        u64::from,
                    )
                })
                .sum::<u64>();
        }
        sum
    }
}

fn terrain_of(bytes: &[u8]) -> TerrainView<'_> {
    let cell = CellView::new(bytes).unwrap();
    let drawing = Drawing::open(|tag| cell.section(tag).map(|section| section.bytes));
    drawing.unwrap().terrain.unwrap()
}

fn touch<T: Copy>(items: &[T], stride: usize, bits: impl Fn(T) -> u64) -> u64 {
    items.iter().step_by(stride).map(|&item| bits(item)).sum()
}

pub(super) fn read_at(file: &File, offset: u64, into: &mut [u8]) {
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, into, offset).unwrap();
    #[cfg(windows)]
    assert_eq!(
        std::os::windows::fs::FileExt::seek_read(file, into, offset).unwrap(),
        into.len()
    );
}

/// What a game would store with bincode.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Decoded {
    xs: Vec<f32>,
    zs: Vec<f32>,
    heights: Vec<f32>,
    normals: Vec<[i16; 2]>,
}

impl Decoded {
    fn of(terrain: TerrainView<'_>) -> Self {
        Self {
            xs: terrain.xs().into(),
            zs: terrain.zs().into(),
            heights: terrain.heights().into(),
            normals: terrain.packed_normals().into(),
        }
    }
}

pub(super) fn warm_vs_decode() -> Sides {
    // Fixed-width integers, which are bincode's fastest.
    let config = bincode::config::legacy();
    let (cells, mut encoded, mut spans) = (Cells::all(), Vec::new(), Vec::new());
    cells.view_each(false, |_, terrain| {
        let (start, content) = (encoded.len(), Decoded::of(terrain));
        let length = bincode::serde::encode_into_std_write(&content, &mut encoded, config).unwrap();
        assert_eq!(
            bincode::serde::decode_from_slice(&encoded[start..], config).unwrap(),
            (content, length)
        );
        spans.push((start as u64, length, ContentHash::of(&encoded[start..])));
    });
    fs::write(cells.folder.path().join("encoded"), encoded).unwrap();
    let mut buffer = Vec::new();
    let decode = cells.side(move |cells| {
        let file = File::open(cells.folder.path().join("encoded")).unwrap();
        let mut decode = |&(offset, length, hash): &(u64, usize, ContentHash)| {
            buffer.resize(length, 0);
            read_at(&file, offset, &mut buffer);
            assert_eq!(ContentHash::of(&buffer), hash);
            let (cell, _): (Decoded, _) =
                bincode::serde::decode_from_slice(&buffer, config).unwrap();
            touch(&cell.heights, PAGE / 4, |it| it.to_bits().into())
                + touch(&cell.normals, PAGE / 4, |it| it[0] as u16 as u64)
        };
        spans.iter().map(&mut decode).sum::<u64>()
    });
    let mut scratch = Vec::new();
    let verified = cells.side(move |cells| {
        let storage = FolderStorage::new(cells.folder.path());
        let load = |extent: &Extent| {
            let bytes = extent.load(&storage, &mut scratch).unwrap();
            std::hint::black_box(terrain_of(&bytes));
            touch(&bytes, PAGE, u64::from)
        };
        cells.extents.iter().map(load).sum::<u64>()
    });
    Sides::new(decode, verified)
}

pub(super) fn warm_vs_limit() -> Sides {
    let cells = Cells::all();
    assert_eq!(cells.map_and_touch(), cells.view_and_touch(false));
    Sides::new(
        cells.side(Cells::map_and_touch),
        cells.side(|it| it.view_and_touch(false)),
    )
    .beside(
        "ours paged in first, as the client's thread does",
        cells.side(|it| it.view_and_touch(true)),
    )
}

/// Flies corner to corner, a cell at a time, and returns the cells in the order that they came.
/// With no threads, all reading is on this one.
fn fly(folder: &Path, threads: usize) -> Vec<Extent> {
    let (mut settings, pilot) = (Settings::default(), std::thread::current());
    settings.threads = threads;
    let world = World::open(folder).unwrap();
    let stride = world.grids()[0].cell_size;
    let mut streamer = Streamer::new(world, &settings, move || pilot.unpark()).unwrap();
    let client = streamer.add_client(&Limits::default(), Default::default(), Delivery::Mapped);
    let observer = streamer.add_observer(client, [0.0; 3]).unwrap();
    let (mut loaded, mut tickets) = (Vec::new(), Vec::new());
    for step in 0..16 {
        streamer
            .move_observer(observer, [stride * (f64::from(step) + 0.5); 3], [0.0; 3])
            .unwrap();
        while !streamer.scheduler().status(client).unwrap().is_idle {
            if streamer.next_wake().is_none_or(|wake| !wake.is_zero()) {
                std::thread::park();
            }
            streamer.poll(Duration::ZERO, |_, decision, bytes| {
                let Decision::Cell {
                    step, ticket, cell, ..
                } = decision
                else {
                    panic!("{decision:?}")
                };
                if step == Step::Load {
                    std::hint::black_box(touch(&bytes.unwrap(), PAGE, u64::from));
                    loaded.push(cell.extent());
                }
                tickets.push(ticket);
            });
            tickets
                .drain(..)
                .for_each(|ticket| streamer.ack(client, ticket).unwrap());
        }
    }
    loaded
}

/// From an empty page cache, with every cell checked against its hash.
pub(super) fn flight() -> Vec<Named> {
    let folder = worlds::large_cells();
    let cells = Rc::new(Cells {
        extents: fly(folder.path(), 0),
        folder,
    });
    assert!(cells.extents.len() > 100);
    let chilled = |mut side: Side| -> Side {
        let packs: BTreeSet<_> = cells
            .extents
            .iter()
            .map(|cell| cells.folder.path().join(cell.file()))
            .collect();
        Box::new(move || {
            super::cold::chill(&packs);
            side()
        })
    };
    let flight = |threads| {
        cells.side(move |cells| assert_eq!(fly(cells.folder.path(), threads), cells.extents))
    };
    vec![
        ("a cold cell", chilled(Box::new(flight(0)))),
        ("with two readers", chilled(Box::new(flight(2)))),
    ]
}

pub(super) fn open_scale() -> Sides {
    let side = |side: i32| {
        let (folder, mut random, mut scratch) = (
            worlds::small_cells(side),
            fastrand::Rng::with_seed(1),
            Vec::new(),
        );
        move || {
            // Always among the same number of cells, so that both worlds are as warm.
            let position = [0; 3].map(|_| random.f64() * 96.0 * worlds::CELL_SIZE);
            time(|| {
                let world = World::open(folder.path()).unwrap();
                let key = world.grids()[0].key_at(position).unwrap();
                let bytes = world
                    .find_cell(key)
                    .unwrap()
                    .unwrap()
                    .load(world.storage(), &mut scratch)
                    .unwrap();
                assert_eq!(CellView::new(&bytes).unwrap().key(), key);
            })
        }
    };
    Sides::new(side(100), side(1000))
}
