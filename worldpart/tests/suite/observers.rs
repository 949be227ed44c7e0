//! What each of an observer's settings does.

use std::time::Duration;

use openacre_worldpart::{
    Cause, Channels, Grid, InputError, Observer, Shape, Target, World,
    schedule::{Limits, Step::*},
};

use crate::{
    fixture::{field, in_memory, near, square},
    rig::{Rig, limits, observer},
};

const MIDDLE: [f64; 3] = [1312.0, 0.0, 1312.0];

fn plain() -> World {
    in_memory(&[near()], &field(&near(), 41, 41, 10))
}

/// The first and last column, and row, of what is active, counted from the middle.
fn span(set: impl FnOnce(&mut Observer)) -> ([i32; 4], usize) {
    let (rig, ..) = Rig::settled(plain(), Limits::default(), observer(MIDDLE, set));
    let (xs, zs): (Vec<_>, Vec<_>) = rig
        .log
        .active
        .keys()
        .map(|it| (it.x - 20, it.z - 20))
        .unzip();
    let ends = [
        xs.iter().min(),
        xs.iter().max(),
        zs.iter().min(),
        zs.iter().max(),
    ];
    (ends.map(|end| *end.unwrap()), xs.len())
}

#[test]
fn scale_speed_and_shape_each_change_what_is_held() {
    assert_eq!(span(|_| {}), ([-4, 4, -4, 4], 69));
    assert_eq!(span(|it| it.range_scale = 2.0).0, [-8, 8, -8, 8]);
    assert_eq!(span(|it| it.shape = Shape::Square), ([-4, 4, -4, 4], 81));
    assert_eq!(span(|it| it.velocity = [192.0, 0.0, 0.0]).0, [-4, 7, -4, 4]);
    let grows = |it: &mut Observer| {
        (it.velocity, it.look_ahead, it.range_growth) = ([0.0, 0.0, 64.0], 0.0, 2.0)
    };
    assert_eq!(span(grows).0, [-6, 6, -6, 6]);
    let high_sphere = |it: &mut Observer| (it.shape, it.position[1]) = (Shape::Sphere, 230.0);
    assert_eq!(span(high_sphere).0, [-2, 2, -2, 2]);
    let (facing, angle) = ([0.0, 0.0, -1.0], 60.0);
    assert_eq!(
        span(|it| it.shape = Shape::Sector { facing, angle }).0,
        [-3, 3, -4, 0]
    );
    let size = [1000.0, 1.0, 1.0];
    assert_eq!(
        span(|it| it.shape = Shape::Volume { size }),
        ([-8, 8, 0, 0], 17)
    );
}

#[test]
fn in_a_tower_only_the_storeys_near_the_observer_are_held() {
    let mut grid = near();
    (grid.cell_height, grid.vertical_range) = (Some(4.0), Some(5.0));
    let storey = |y: i32| {
        let mut cell = square(&grid, 0, 0, 10);
        (cell.key.y, cell.bounds.min[1], cell.bounds.max[1]) =
            (y, 4.0 * y as f64, 4.0 * y as f64 + 4.0);
        cell
    };
    let world = in_memory(&[grid.clone()], &(0..300).map(storey).collect::<Vec<_>>());
    let (mut rig, client, climber) = Rig::settled(world, Limits::default(), [0.0; 3]);
    for height in 0..1190 {
        rig.go(climber, [0.0, height.into(), 0.0]);
        rig.drain(0);
        assert!(rig.scheduler.status(client).unwrap().is_ready && rig.log.active.len() <= 7);
        assert!(rig.log.active.keys().any(|key| key.y == (height + 5) / 4));
    }
}

#[test]
fn a_grid_that_is_always_loaded_needs_no_observer_and_others_can_be_chosen() {
    let mut grids = ["near", "far", "sky"].map(|name| Grid::new(name, 64.0, 256.0));
    grids[2].always_loaded = true;
    let cells = [
        square(&grids[0], 0, 0, 1),
        square(&grids[1], 0, 0, 1),
        square(&grids[2], 900, 0, 1),
    ];
    let mut rig = Rig::new(in_memory(&grids, &cells), Limits::default());
    let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    assert!(!rig.scheduler.status(client).unwrap().is_ready);
    rig.drain(0);
    let only = |name: &str| observer([0.0; 3], |it| it.grids = Some(vec![name.into()]));
    rig.scheduler.add_observer(client, only("far")).unwrap();
    rig.drain(0);
    assert_eq!(rig.log.loads, [cells[2].key, cells[1].key]);
    let unknown = rig.scheduler.add_observer(client, only("fra"));
    assert_eq!(unknown, Err(InputError::UnknownGrid("fra".into())));
}

#[test]
fn a_preloaded_destination_is_signalled_and_the_teleport_then_needs_no_load() {
    let (mut rig, client, player) = Rig::settled(plain(), Limits::default(), [0.0; 3]);
    let ahead = observer(MIDDLE, |it| it.target = Target::Loaded);
    let ahead = rig.scheduler.add_observer(client, ahead).unwrap();
    let loads = rig.plan(0);
    assert!(
        rig.scheduler.status(client).unwrap().is_ready,
        "the game plays on"
    );
    assert!(!rig.scheduler.observer_status(ahead).unwrap().is_ready);
    loads
        .iter()
        .for_each(|it| rig.scheduler.ack(client, it.1).unwrap());
    assert_eq!(rig.drain(0), []);
    assert!(rig.scheduler.observer_status(ahead).unwrap().is_ready);
    assert_eq!(
        rig.scheduler.explain(client, loads[0].3).unwrap().cause,
        Cause::Preloaded
    );

    rig.go(player, MIDDLE);
    rig.scheduler.remove_observer(ahead).unwrap();
    assert!(!rig.drain(0).contains(&Load) && rig.scheduler.status(client).unwrap().is_ready);
}

#[test]
fn one_players_teleport_blocks_only_that_player_and_only_until_its_nearest_cells_come() {
    let player = |position| observer(position, |it| it.must_have = Some(40.0));
    let one = limits(|it| it.loads_in_flight = Some(1));
    let (mut rig, client, stays) = Rig::settled(plain(), one, player([0.0; 3]));
    let urgent = observer([2600.0; 3], |it| it.priority = 100);
    rig.scheduler.add_observer(client, urgent).unwrap();
    let jumps = rig.scheduler.add_observer(client, player(MIDDLE)).unwrap();
    let before = rig.log.loads.len();
    let mut sent = rig.plan(0);
    while rig.scheduler.observer_status(jumps).unwrap().is_blocked {
        let other = rig.scheduler.observer_status(stays).unwrap();
        assert!(
            other.is_ready && !other.is_blocked && rig.scheduler.status(client).unwrap().is_blocked
        );
        sent.iter()
            .for_each(|it| rig.scheduler.ack(client, it.1).unwrap());
        sent = rig.plan(0);
    }
    assert!(
        rig.log.loads.len() - before <= 10
            && !rig.scheduler.observer_status(jumps).unwrap().is_ready
    );
    sent.iter()
        .for_each(|it| rig.scheduler.ack(client, it.1).unwrap());
    rig.drain(0);
    assert!(
        rig.log.loads[before + 9].x > 30,
        "the urgent observer's cells come next"
    );
}

#[test]
fn a_failed_load_is_unloaded_and_tried_again_after_waits_that_double() {
    let world = in_memory(&[near()], &[square(&near(), 0, 0, 10)]);
    let (mut rig, client, player) = Rig::settled(world, Limits::default(), [9e3; 3]);
    rig.go(player, [0.0; 3]);
    let mut now = 0;
    for wait in [250, 500, 1000, 2000, 4000, 8000, 16_000, 32_000, 32_000] {
        let [(_, ticket, Load, key)] = rig.plan(now)[..] else {
            panic!("no load at {now}")
        };
        rig.scheduler.fail(client, ticket).unwrap();
        assert_eq!(
            (rig.drain(now), rig.drain(now + wait - 1)),
            (vec![Unload], vec![])
        );
        assert_eq!(
            rig.scheduler.explain(client, key).unwrap().cause,
            Cause::Failed
        );
        now += wait;
        assert!(rig.scheduler.next_wake() <= Some(Duration::from_millis(now)));
    }
    assert_eq!(rig.drain(now), [Load, Activate]);
    assert!(rig.scheduler.status(client).unwrap().is_idle);
}

#[test]
fn settings_past_their_limits_are_refused_by_name_and_absurd_speeds_are_bounded() {
    let (mut rig, client, player) = Rig::settled(plain(), Limits::default(), MIDDLE);
    type Slip = fn(&mut Observer);
    let bad: [(Slip, &str); 5] = [
        (|it| it.range_scale = -1.0, "range_scale"),
        (|it| it.grids = Some(vec!["near".into(); 33]), "grids"),
        (|it| it.look_ahead = f64::NAN, "look_ahead"),
        (|it| it.velocity[0] = f64::INFINITY, "finite"),
        (|it| it.shape = Shape::Volume { size: [1e6; 3] }, "size"),
    ];
    for (set, word) in bad {
        let error = rig
            .scheduler
            .set_observer(player, observer(MIDDLE, set))
            .unwrap_err();
        assert!(error.to_string().contains(word), "{error}");
    }
    assert_eq!(rig.drain(0), []);
    for velocity in [[f64::MAX; 3], [f64::MIN, 0.0, 1e-300], [1e-300; 3]] {
        rig.scheduler
            .move_observer(player, MIDDLE, velocity)
            .unwrap();
        rig.drain(0);
        assert!(rig.scheduler.status(client).unwrap().is_ready && rig.log.active.len() >= 69);
    }
}
