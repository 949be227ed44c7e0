//! A revision with more or fewer HLOD levels opens no hole, and draws nothing twice.

use std::collections::BTreeSet;

use openacre_worldpart::{CellKey, Grid, World, schedule::Limits};

use crate::{
    fixture::{field, in_memory},
    rig::{Log, Rig, limits, with_proxies},
};

const SIDE: i32 = 24;
const HERE: [f64; 3] = [300.0, 0.0, 300.0];

fn grid(levels: u16) -> Grid {
    let mut grid = Grid::new("near", 64.0, 100.0);
    (grid.hlod_levels, grid.unload_delay) = (levels, 0.0);
    grid
}

fn world(levels: u16) -> World {
    let grid = grid(levels);
    let cells = with_proxies(&grid, field(&grid, SIDE, SIDE, 100), 100);
    in_memory(&[grid], &cells)
}

/// One load in each pass, so that every state on the way is seen.
fn slow() -> Limits {
    limits(|it| it.loads_in_flight = Some(1))
}

/// The squares that are drawn, each of which must be so only once.
fn covered(log: &Log) -> BTreeSet<[i32; 2]> {
    let mut squares = BTreeSet::new();
    for &CellKey { level, x, z, .. } in log.active.keys() {
        let under = |at: i32| (at << level)..((at + 1) << level).min(SIDE);
        for square in under(x).flat_map(|x| under(z).map(move |z| [x, z])) {
            assert!(squares.insert(square), "{square:?} is drawn twice");
        }
    }
    squares
}

/// Drains `rig`, which must keep all that both it and `fresh` cover, and end as `fresh` is.
fn assert_reaches(rig: &mut Rig, fresh: &Rig) {
    let kept = &covered(&rig.log) & &covered(&fresh.log);
    assert!(!kept.is_empty());
    rig.drain_with(0, None, |log| {
        assert_eq!(kept.difference(&covered(log)).next(), None, "a hole");
    });
    assert_eq!(rig.log.active, fresh.log.active);
    assert_eq!(rig.log.held, fresh.log.held);
    assert_eq!(rig.scheduler.totals().old_revisions, 0);
}

fn run_passes(rig: &mut Rig, passes: usize) {
    for _ in 0..passes {
        for (client, ticket, ..) in rig.plan(0) {
            rig.scheduler.ack(client, ticket).unwrap();
        }
    }
}

/// The observer arrives some passes before the revision, so that its loads are under way.
fn change_levels(from: u16, to: u16) {
    let (old, new) = (world(from), world(to));
    let there = [700.0, 0.0, 500.0];
    let (fresh, ..) = Rig::settled(new.clone(), slow(), there);
    for passes in [8, 11, 14, 200] {
        let (mut rig, _, player) = Rig::settled(old.clone(), slow(), HERE);
        rig.go(player, there);
        run_passes(&mut rig, passes);
        rig.revise(new.clone());
        assert_reaches(&mut rig, &fresh);
    }
}

#[test]
fn more_levels_open_no_hole() {
    for (from, to) in [(0, 1), (0, 3), (1, 2), (2, 3)] {
        change_levels(from, to);
    }
}

#[test]
fn fewer_levels_open_no_hole() {
    for (from, to) in [(1, 0), (3, 0), (3, 1), (3, 2)] {
        change_levels(from, to);
    }
}

/// The world loses two levels, and the observer goes under a proxy of the top one before the swap.
fn under_a_lost_proxy(limits: Limits) -> (Rig, [f64; 3]) {
    let there = [1250.0, 0.0, 300.0];
    let (mut rig, _, player) = Rig::settled(world(3), limits, HERE);
    let mut proxy = CellKey::new(grid(3).id(), 2, 0);
    proxy.level = 3;
    assert!(rig.log.active.contains_key(&proxy));
    rig.revise(world(1));
    rig.go(player, there);
    (rig, there)
}

#[test]
fn a_proxy_of_a_lost_level_stays_until_all_that_is_in_range_under_it_has_loaded() {
    let (mut rig, there) = under_a_lost_proxy(slow());
    assert_reaches(&mut rig, &Rig::settled(world(1), slow(), there).0);
}

#[test]
fn a_proxy_of_a_lost_level_takes_the_room_of_finer_cells() {
    let world = world(1);
    let mut budget = slow();
    budget.resident_bytes = Some(world.cell_bytes() / world.cell_count() * 30);
    let (mut rig, there) = under_a_lost_proxy(budget);
    let (fresh, client, _) = Rig::settled(world, budget, there);
    assert!(fresh.scheduler.status(client).unwrap().is_over_budget);
    let kept = &covered(&rig.log) & &covered(&fresh.log);
    rig.drain_with(0, None, |log| assert!(kept.is_subset(&covered(log))));
    assert_eq!(covered(&rig.log), covered(&fresh.log));
}

#[test]
fn levels_that_come_back_before_the_swap_open_no_hole() {
    let restored = world(3);
    for passes in [0, 1, 6, 12] {
        let (mut rig, there) = under_a_lost_proxy(slow());
        run_passes(&mut rig, passes);
        rig.revise(restored.clone());
        assert_reaches(&mut rig, &Rig::settled(restored.clone(), slow(), there).0);
    }
}
