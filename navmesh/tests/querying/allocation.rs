//! Counts allocations, thread by thread.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use openacre_navmesh::{CoarseGraph, NavMesh, Scratch, TileSummary};

use crate::attaching::linked_tiles;
use crate::levels::*;

thread_local!(static COUNT: Cell<usize> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call goes on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn allocations(work: impl FnOnce()) -> usize {
    let before = COUNT.get();
    work();
    COUNT.get() - before
}

#[test]
fn warm_queries_allocate_nothing() {
    let mut level = Level::random(7, 24);
    (level.cells.iter_mut().enumerate())
        .for_each(|(i, cell)| *cell = cell.map(|_| (i / 7 % 9 / 6 * (1 + i % 2)) as u8));
    let mesh =
        NavMesh::from_tiles(linked_tiles(&level, 5, &mut fastrand::Rng::with_seed(1))).unwrap();
    let graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
    let (mut scratch, mut points, mut choosy) = (Scratch::new(), Vec::new(), partial());
    choosy.filter.exclude = 1 << 2;
    choosy.filter.set_cost(1, 3.0).unwrap();
    let mut round = || {
        let (mut random, filter) = (fastrand::Rng::with_seed(0), &choosy.filter);
        for _ in 0..30 {
            let [from, to] = [(); 2].map(|()| level.world(level.random_point(&mut random)));
            let [start, end] = [from, to].map(|point| mesh.nearest(point, 9.0, filter).unwrap());
            for options in [&exact(), &partial(), &choosy] {
                let path = mesh.find_path(start, end, options, &mut scratch).unwrap();
                mesh.follow_surface(path, &mut points).unwrap();
            }
            mesh.surface_at(from, 5.0, filter);
            mesh.random_point(filter, || random.f64()).unwrap();
            mesh.is_reachable(start, end, filter, &mut scratch).unwrap();
            mesh.raycast(start, to, filter, &mut scratch).unwrap();
            mesh.move_along_surface(start, to, filter, &mut scratch)
                .unwrap();
            mesh.nearest_wall(start, 9.0, filter, &mut scratch).unwrap();
            mesh.polygons_in_shape(start, &[from, to, [0.0; 3]], filter, &mut scratch)
                .unwrap();
            mesh.random_reachable_point(start, 5.0, filter, &mut scratch, || random.f64())
                .unwrap();
            graph.route(from, to, 1.0, &mesh, &mut scratch).unwrap();
        }
    };
    assert!(allocations(&mut round) > 0);
    assert_eq!(allocations(round), 0);
}

/// Allocations stand in for time: each neighbour that is looked at costs some.
#[test]
fn the_last_of_2500_tiles_is_as_little_work_to_attach_as_an_early_one() {
    let mut mesh = NavMesh::new();
    let tiles = Level::drawn(100, 4.8, |_| Some(0)).tiles(2).into_iter();
    let counts: Vec<_> = tiles
        .map(|tile| allocations(|| drop(mesh.attach(tile))))
        .collect();
    let [early, late] = [&counts[50..100], &counts[2450..]].map(|row| row.iter().sum::<usize>());
    assert!(late < early * 11 / 10, "{early}, then {late}");
}
