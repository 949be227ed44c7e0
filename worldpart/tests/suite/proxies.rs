//! Proxies trade places with their cells, and layers switch both on and off.

use openacre_worldpart::{
    Cause, CellKey, Channel, Channels, Grid, Layer, LayerState, World,
    schedule::{Limits, Step::*},
};

use crate::{
    fixture::{Sketch, field, in_memory, near},
    rig::{Rig, layered, limits, with_proxies},
};

const FAR: [f64; 3] = [500.0, 0.0, 64.0];
const INSIDE: [f64; 3] = [60.0, 0.0, 60.0];

fn grid(levels: u16) -> Grid {
    let mut grid = near();
    grid.hlod_levels = levels;
    grid
}

/// The first `count` of four cells under one proxy, all of one size; and the proxy's key.
fn family(count: usize) -> (World, Vec<Sketch>, CellKey) {
    let mut cells = field(&grid(1), 2, 2, 1000);
    cells.truncate(count);
    let world = in_memory(&[grid(1)], &with_proxies(&grid(1), cells.clone(), 1000));
    let proxy = cells[0].key.parent();
    (world, cells, proxy)
}

#[test]
fn a_budget_for_a_proxy_and_three_of_its_cells_keeps_the_proxy_and_goes_idle() {
    let (world, cells, proxy) = family(4);
    let all = world.cell_bytes();
    let budget = limits(|it| it.resident_bytes = Some(all / 5 * 4));
    let (mut rig, client, _) = Rig::settled(world, budget, INSIDE);
    assert!((1..1000).all(|tick| rig.plan(tick * 17).is_empty()));
    let status = rig.scheduler.status(client).unwrap();
    assert!(status.is_idle && status.is_over_budget && !status.is_ready);
    assert!(rig.log.active.keys().eq([&proxy]) && rig.log.loads == [proxy]);
    let explained = rig.scheduler.explain(client, cells[0].key).unwrap();
    assert_eq!(explained.cause, Cause::Budget);
    assert!(explained.reason.contains("with its siblings and proxies"));
    assert!(
        explained
            .remedy
            .contains(&format!("({all} bytes), or bake"))
    );
}

#[test]
fn a_budget_too_small_for_one_proxy_is_blamed_on_that_and_not_on_better_cells() {
    let (world, cells, proxy) = family(4);
    let one = world.cell_bytes() / 5;
    let budget = limits(|it| it.resident_bytes = Some(one - 1));
    let (rig, client, _) = Rig::settled(world, budget, INSIDE);
    for (key, subject) in [(proxy, "it"), (cells[0].key, "its top proxy")] {
        let reason = rig.scheduler.explain(client, key).unwrap().reason;
        assert!(
            reason.starts_with(&format!(
                "{subject} alone takes {:.2} KiB",
                one as f64 / 1024.0
            )),
            "{reason}"
        );
    }
}

#[test]
fn with_two_loads_in_flight_a_proxy_swaps_with_four_cells_or_with_one_and_back() {
    for count in [4, 1] {
        let (world, cells, proxy) = family(count);
        let two = limits(|it| it.loads_in_flight = Some(2));
        let (mut rig, client, observer) = Rig::settled(world, two, FAR);
        let children: Vec<_> = cells.iter().map(|cell| cell.key).collect();
        for (position, shown) in [(INSIDE, count), (FAR, 1)] {
            rig.go(observer, position);
            rig.drain_with(0, None, |log| {
                let has_children = children.iter().all(|key| log.active.contains_key(key));
                assert!(
                    log.active.keys().eq([&proxy]) || has_children && log.active.len() == count
                );
            });
            let swap = std::mem::take(&mut rig.log.swaps);
            assert!(
                swap.iter()
                    .all(|it| (it.0.id, it.0.size) == (swap[0].0.id, count as u64 + 1))
            );
            assert!(swap.len() == count + 1 && swap.is_sorted_by_key(|it| it.1 == Activate));
            assert!(rig.scheduler.status(client).unwrap().is_ready);
            assert_eq!(rig.log.active.len(), shown);
        }
        assert_eq!(rig.log.loads.len(), count + 1, "nothing was loaded twice");
    }
}

#[test]
fn a_proxy_goes_on_covering_a_damaged_cell_until_that_is_mended() {
    let (world, cells, proxy) = family(4);
    let hash = world.find_cell(cells[2].key).unwrap().unwrap().hash();
    let (mut rig, client, observer) = Rig::settled(world, Limits::default(), FAR);
    rig.log.damaged.insert(cells[2].key);
    for step in 0..100 {
        rig.go(observer, [INSIDE[0] + f64::from(step), 0.0, 60.0]);
        rig.drain_with(0, None, |log| assert!(log.active.keys().eq([&proxy])));
    }
    assert_eq!(rig.log.refused, [cells[2].key]);
    let status = rig.scheduler.status(client).unwrap();
    assert!(status.is_idle && !status.is_ready);

    rig.log.damaged.clear();
    rig.scheduler.mark_repaired(client, &[hash]);
    rig.drain(0);
    assert!(rig.log.active.len() == 4 && rig.scheduler.status(client).unwrap().is_ready);
}

#[test]
fn the_cells_under_a_damaged_proxy_are_shown_all_the_same() {
    let (world, _, proxy) = family(4);
    let (mut rig, client, observer) = Rig::settled(world, Limits::default(), [9e3; 3]);
    rig.log.damaged.insert(proxy);
    rig.go(observer, INSIDE);
    rig.drain(0);
    assert!(rig.log.active.len() == 4 && rig.scheduler.status(client).unwrap().is_ready);
}

#[test]
fn a_binding_budget_takes_detail_away_but_leaves_all_the_ground_covered() {
    let cells = with_proxies(&grid(2), field(&grid(2), 40, 40, 1000), 1000);
    let world = in_memory(&[grid(2)], &cells);
    let middle = [1280.0, 0.0, 1280.0];
    let (rich, client, _) = Rig::settled(world.clone(), Limits::default(), middle);
    let needs = rich.scheduler.status(client).unwrap().resident_bytes;
    let half = limits(|it| it.resident_bytes = Some(needs / 2));
    let (poor, client, _) = Rig::settled(world, half, middle);
    let ground = |rig: &Rig| -> u32 {
        rig.log
            .active
            .keys()
            .map(|it| 4_u32.pow(it.level.into()))
            .sum()
    };
    assert_eq!(ground(&poor), ground(&rich));
    assert!(
        poor.log
            .active
            .contains_key(&near().key_at(middle).unwrap())
    );
    assert!(poor.scheduler.status(client).unwrap().resident_bytes > needs / 2 * 9 / 10);
}

#[test]
fn a_layer_takes_its_cells_and_proxies_through_three_states_and_lends_them_its_priority() {
    let mut night = Layer::new("night");
    night.priority = 5;
    let mut cells = field(&grid(1), 12, 1, 10);
    let mut lamps = cells.clone();
    lamps.iter_mut().for_each(|it| it.key.layer = night.id());
    cells.extend(lamps);
    let world = layered(
        &[grid(1)],
        &[night.clone()],
        &with_proxies(&grid(1), cells, 10),
    );
    let (mut rig, client, observer) = Rig::settled(world, Limits::default(), [0.0; 3]);
    let (held, active) = (rig.log.held.len(), rig.log.active.len());
    use LayerState::*;
    for (state, copies) in [
        (Loaded, [2, 1]),
        (Active, [2, 2]),
        (Loaded, [2, 1]),
        (Unloaded, [1, 1]),
    ] {
        rig.scheduler.set_layer(client, "night", state).unwrap();
        rig.drain(0);
        assert_eq!(
            [rig.log.held.len() / held, rig.log.active.len() / active],
            copies
        );
        assert!(rig.scheduler.status(client).unwrap().is_ready);
    }
    assert!(rig.scheduler.set_layer(client, "day", Active).is_err());

    rig.go(observer, [9e3; 3]);
    rig.scheduler.set_layer(client, "night", Active).unwrap();
    rig.drain(0);
    rig.go(observer, [0.0; 3]);
    let first = rig.plan(0);
    assert!(first.is_sorted_by_key(|it| it.3.layer != night.id()) && first.len() == 2 * held);
}

#[test]
fn a_server_gets_no_proxies_and_is_charged_only_for_its_channels() {
    let mut cells = field(&grid(1), 2, 2, 1000);
    cells[0].channels.push(Channel::COLLISION);
    let world = in_memory(&[grid(1)], &with_proxies(&grid(1), cells.clone(), 1000));
    let mut rig = Rig::new(world, Limits::default());
    let server = (rig.scheduler).add_client(&Limits::default(), Channels::from(Channel::COLLISION));
    rig.scheduler.add_observer(server, INSIDE).unwrap();
    assert_eq!(
        (rig.drain(0), &rig.log.loads),
        (vec![Load, Activate], &vec![cells[0].key])
    );
    let status = rig.scheduler.status(server).unwrap();
    assert!(status.is_ready && (1000..1500).contains(&status.resident_bytes));
    let explained = rig.scheduler.explain(server, cells[1].key).unwrap();
    assert_eq!(explained.cause, Cause::Channels);
}

#[test]
fn a_family_of_hundreds_of_split_cells_swaps_as_one() {
    let whole = field(&grid(1), 1, 1, 10).remove(0);
    let piece = |place: i32| {
        let mut piece = whole.clone();
        (piece.key.depth, piece.key.x, piece.key.z) = (4, place % 20, place / 20);
        piece
    };
    let cells = with_proxies(&grid(1), (0..400).map(piece).collect(), 10);
    let (mut rig, _, observer) =
        Rig::settled(in_memory(&[grid(1)], &cells), Limits::default(), FAR);
    rig.go(observer, INSIDE);
    rig.drain(0);
    assert_eq!((rig.log.swaps.len(), rig.log.swaps[0].0.size), (401, 401));
}
