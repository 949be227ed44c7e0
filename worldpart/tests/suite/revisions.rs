//! The scheduler follows later revisions of its world.

use std::{
    collections::BTreeMap,
    io,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
};

use openacre_worldpart::{
    MemoryStorage, Storage, World, WorldWriter,
    schedule::{Limits, Step::*},
};

use crate::{
    fixture::{Sketch, commit, field, in_memory, near, square},
    rig::{Rig, limits, with_proxies},
};

const HERE: [f64; 3] = [1000.0, 0.0, 1000.0];

fn edited(cells: &[Sketch], picks: impl Fn(&Sketch) -> bool) -> Vec<Sketch> {
    let mut cells = cells.to_vec();
    (cells.iter_mut().filter(|it| picks(it))).for_each(|it| it.payload[0] += 1);
    cells
}

fn assert_is_current(rig: &Rig) {
    for (&key, &hash) in &rig.log.active {
        assert_eq!(
            rig.scheduler
                .world()
                .find_cell(key)
                .unwrap()
                .unwrap()
                .hash(),
            hash
        );
    }
    assert_eq!(rig.scheduler.totals().old_revisions, 0);
}

#[test]
fn cells_that_changed_across_four_blocks_swap_together_and_no_other_is_resent() {
    let cells = field(&near(), 32, 32, 100);
    let one = limits(|it| it.loads_in_flight = Some(1));
    let (mut rig, client, _) = Rig::settled(in_memory(&[near()], &cells), one, HERE);
    let (loads, shown) = (rig.log.loads.len(), rig.log.active.len());
    let in_crater = |it: &Sketch| [it.key.x, it.key.z].iter().all(|at| (15..=16).contains(at));
    rig.revise(in_memory(&[near()], &edited(&cells, in_crater)));
    assert!(
        rig.scheduler.status(client).unwrap().is_ready,
        "the old cells do meanwhile"
    );
    rig.drain_with(0, None, |log| assert_eq!(log.active.len(), shown));
    assert_eq!((rig.log.loads.len() - loads, rig.log.swaps.len()), (4, 8));
    assert!(
        rig.log
            .swaps
            .iter()
            .all(|it| (it.0.id, it.0.size) == (1, 8))
    );
    assert_is_current(&rig);
}

#[test]
fn a_cell_that_is_split_under_a_hidden_proxy_gives_way_to_its_pieces_in_one_swap() {
    let mut grid = near();
    grid.hlod_levels = 2;
    let mut cells = field(&grid, 4, 4, 100);
    let world = |cells: &[Sketch], bytes| {
        in_memory(&[grid.clone()], &with_proxies(&grid, cells.to_vec(), bytes))
    };
    let (mut rig, ..) = Rig::settled(world(&cells, 50), Limits::default(), [0.0; 3]);
    let whole = cells.swap_remove(0);
    cells.extend((0..4).map(|corner| {
        let mut piece = whole.clone();
        (piece.key.depth, piece.key.x, piece.key.z) = (1, corner % 2, corner / 2);
        piece
    }));
    rig.log.swaps.clear();
    rig.revise(world(&cells, 51));
    rig.drain_with(0, None, |log| {
        assert!(log.active.keys().all(|it| it.level == 0))
    });
    let steps: Vec<_> = rig.log.swaps.iter().map(|it| it.1).collect();
    assert_eq!(steps, [Deactivate, Activate, Activate, Activate, Activate]);
    assert_eq!(rig.log.active.len(), 19);
    assert_is_current(&rig);
}

#[test]
fn cells_of_another_size_replace_the_old_ones_with_no_hole_and_no_overlap() {
    let world = |cell_size: f64, levels| {
        let mut grid = near();
        (grid.cell_size, grid.hlod_levels) = (cell_size, levels);
        let side = (2048.0 / cell_size) as i32;
        let cells = with_proxies(&grid, field(&grid, side, side, 10), 10);
        in_memory(&[grid], &cells)
    };
    let one = limits(|it| it.loads_in_flight = Some(1));
    let in_range = [-170.5, -90.5, 0.5, 90.5, 170.5].map(|offset| HERE[0] + offset);
    for (from, to, levels) in [(128.0, 64.0, 0), (64.0, 128.0, 0), (128.0, 100.0, 2)] {
        let worlds = [world(from, levels), world(to, levels)];
        let mut bounds = BTreeMap::new();
        for world in &worlds {
            for id in world.blocks().unwrap() {
                let block = world.block(id).unwrap();
                bounds.extend(block.cells().map(|it| (it.hash(), it.bounds())));
            }
        }
        let (mut rig, ..) = Rig::settled(worlds[0].clone(), one, HERE);
        rig.revise(worlds[1].clone());
        rig.drain_with(0, None, |log| {
            let shown: Vec<_> = log.active.values().map(|hash| bounds[hash]).collect();
            for at in in_range.iter().flat_map(|&x| in_range.map(|z| [x, 0.0, z])) {
                let over = shown.iter().filter(|it| it.horizontal_distance(at) == 0.0);
                assert_eq!(over.count(), 1, "at {at:?}");
            }
        });
        let (fresh, ..) = Rig::settled(worlds[1].clone(), one, HERE);
        assert_eq!(rig.log.active, fresh.log.active);
        assert_is_current(&rig);
    }
}

#[test]
fn a_swap_makes_room_by_evicting_worse_cells_and_failing_that_the_old_side_goes_first() {
    let cells = field(&near(), 32, 32, 1000);
    let underfoot = near().key_at(HERE).unwrap();
    let world = in_memory(&[near()], &cells);
    let bytes = world.cell_bytes() / world.cell_count();
    for room in [10, 1] {
        let budget = limits(|it| it.resident_bytes = Some(room * bytes));
        let (mut rig, ..) = Rig::settled(world.clone(), budget, [980.0, 0.0, 980.0]);
        rig.revise(in_memory(
            &[near()],
            &edited(&cells, |it| it.key == underfoot),
        ));
        let mut had_hole = false;
        rig.drain_with(0, None, |log| {
            had_hole |= !log.active.contains_key(&underfoot);
            assert!(log.held.len() as u64 <= room);
        });
        assert_eq!((had_hole, rig.log.active.len() as u64), (room == 1, room));
        assert_is_current(&rig);
    }
}

#[test]
fn a_cell_that_is_edited_while_it_lingers_comes_back_in_its_new_revision() {
    let mut grid = near();
    grid.unload_delay = 5.0;
    let (cells, grids) = ([square(&grid, 0, 0, 10)], [grid]);
    let (mut rig, _, player) = Rig::settled(in_memory(&grids, &cells), Limits::default(), [0.0; 3]);
    rig.go(player, HERE);
    assert_eq!(rig.drain(100), []);
    rig.revise(in_memory(&grids, &edited(&cells, |_| true)));
    rig.drain(200);
    rig.go(player, [0.0; 3]);
    rig.drain(300);
    assert_eq!((rig.log.active.len(), rig.log.held.len()), (1, 1));
    assert_is_current(&rig);
}

#[test]
fn an_edit_that_is_undone_before_it_has_loaded_leaves_the_old_cell_as_it_was() {
    let cells = [square(&near(), 0, 0, 10)];
    let world = in_memory(&[near()], &cells);
    let (mut rig, client, _) = Rig::settled(world.clone(), Limits::default(), [0.0; 3]);
    rig.revise(in_memory(&[near()], &edited(&cells, |_| true)));
    let load = rig.plan(0)[0];
    rig.revise(world);
    rig.scheduler.ack(client, load.1).unwrap();
    assert_eq!(rig.drain(0), [Unload]);
    assert_is_current(&rig);
}

struct Counted(MemoryStorage, Arc<AtomicUsize>);

impl Storage for Counted {
    fn length(&self, file: &str) -> io::Result<u64> {
        self.0.length(file)
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.read_at(file, offset, into)
    }
}

#[test]
fn following_one_edit_in_a_world_of_2500_blocks_reads_a_few_pages() {
    let corner = |place: i32| square(&near(), place % 50 * 16, place / 50 * 16, 1);
    let (cells, reads) = ((0..2500).map(corner).collect::<Vec<_>>(), Arc::default());
    let world = |cells: &[Sketch]| {
        let storage = MemoryStorage::new();
        commit(WorldWriter::in_memory(&storage, &[near()]), cells);
        World::from_storage(Counted(storage, Arc::clone(&reads))).unwrap()
    };
    let (mut rig, ..) = Rig::settled(world(&cells), Limits::default(), [0.0; 3]);
    let next = world(&edited(&cells, |it| it.key == cells[0].key));
    reads.store(0, Ordering::Relaxed);
    rig.revise(next);
    assert_eq!(rig.drain(0), [Load, Deactivate, Activate, Unload]);
    assert_eq!(
        reads.load(Ordering::Relaxed),
        3,
        "the root, one branch and one block"
    );
}

#[test]
fn a_bake_waits_for_a_daemon_that_is_collecting_garbage() {
    let (folder, cells) = (tempfile::tempdir().unwrap(), [square(&near(), 0, 0, 1)]);
    commit(WorldWriter::open(folder.path(), &[near()]), &cells);
    let collector = std::fs::File::open(folder.path().join("openacre.lock")).unwrap();
    collector.lock_shared().unwrap();
    std::thread::scope(|scope| {
        let bake = scope.spawn(|| commit(WorldWriter::open(folder.path(), &[near()]), &cells));
        std::thread::sleep(std::time::Duration::from_millis(50));
        assert!(!bake.is_finished());
        drop(collector);
    });
}
