//! Particular promises of the scheduler, each on a plain field of cells.

use std::time::Duration;

use openacre_worldpart::{
    Channels, InputError,
    schedule::{Limits, Step::*, Totals},
};

use crate::{
    fixture::{field, in_memory, near, square},
    rig::{Rig, limits},
};

const MIDDLE: [f64; 3] = [600.0, 0.0, 600.0];

#[test]
fn a_cell_stays_active_until_its_unload_delay_has_passed_since_it_last_left() {
    let mut grid = near();
    grid.unload_delay = 2.0;
    let mut rig = Rig::new(
        in_memory(&[grid.clone()], &[square(&grid, 0, 0, 10)]),
        Limits::default(),
    );
    let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    let observer = rig.scheduler.add_observer(client, [0.0; 3]).unwrap();
    assert_eq!(rig.drain(0), [Load, Activate]);
    for (millis, x) in [(100, 9000.0), (300, 0.0), (500, 9000.0)] {
        rig.scheduler
            .move_observer(observer, [x, 0.0, 0.0], [0.0; 3])
            .unwrap();
        assert_eq!(rig.drain(millis), []);
    }
    assert_eq!(rig.drain(2499), []);
    assert_eq!(rig.scheduler.next_wake(), Some(Duration::from_millis(2500)));
    assert_eq!(rig.drain(2500), [Deactivate, Unload]);
}

#[test]
fn pacing_to_and_fro_is_silent_with_or_without_a_binding_budget() {
    for (budget, stride) in [(None, 15.0), (Some(20_000), 2.0)] {
        for start in (0..64).map(|step| 600.0 + f64::from(step)) {
            let mut rig = Rig::on_a_field(Limits::default());
            let client = rig
                .scheduler
                .add_client(&limits(|it| it.resident_bytes = budget), Channels::ALL);
            let observer = rig
                .scheduler
                .add_observer(client, [start, 0.0, 600.0])
                .unwrap();
            for lap in 0..6 {
                rig.scheduler
                    .move_observer(
                        observer,
                        [start + stride * f64::from(lap % 2), 0.0, 600.0],
                        [0.0; 3],
                    )
                    .unwrap();
                let steps = rig.drain(0);
                assert!(
                    lap < 2 || steps.is_empty(),
                    "from x = {start}, lap {lap}: {steps:?}"
                );
            }
        }
    }
}

#[test]
fn observers_that_start_together_do_not_come_due_together() {
    let mut rig = Rig::on_a_field(Limits::default());
    let row = |number: u32| [600.0 + 0.64 * f64::from(number), 0.0, 600.0];
    let mut join = |number| {
        let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
        rig.scheduler.add_observer(client, row(number)).unwrap()
    };
    let observers = Vec::from_iter((0..100).map(&mut join));
    rig.drain(0);
    let mut stride = |step: u32| {
        for (number, &observer) in (0..).zip(&observers) {
            let [x, y, z] = row(number);
            let position = [x + 0.25 * f64::from(step), y, z];
            (rig.scheduler.move_observer(observer, position, [0.0; 3])).unwrap();
        }
        rig.drain(0).len()
    };
    let decisions = Vec::from_iter((1..=256).map(&mut stride));
    let (most, total) = (decisions.iter().max().unwrap(), decisions.iter().sum());
    // In step, they would all be in 8 of the strides.
    assert!(*most > 0 && most * 32 < total, "{most} of {total}");
}

#[test]
fn after_outrunning_a_slow_client_the_cell_underfoot_is_next_and_those_left_behind_never_come() {
    let mut rig = Rig::on_a_field(Limits::default());
    let client = rig
        .scheduler
        .add_client(&limits(|it| it.loads_in_flight = Some(1)), Channels::ALL);
    let observer = rig
        .scheduler
        .add_observer(client, [0.0, 0.0, 600.0])
        .unwrap();
    let (mut unacked, mut loaded, mut x) = (Vec::new(), Vec::new(), 0.0);
    for frame in 0..700_u64 {
        x = 5.0 * frame.min(600) as f64 + 20.0;
        rig.scheduler
            .move_observer(observer, [x, 0.0, 600.0], [0.0; 3])
            .unwrap();
        // Ten acks a second, but none over the last stretch of the flight.
        if frame % 6 == 0 && !(570..=600).contains(&frame) {
            unacked
                .drain(..)
                .for_each(|ticket| rig.scheduler.ack(client, ticket).unwrap());
        }
        for (_, ticket, step, key) in rig.plan(frame * 1000 / 60) {
            unacked.push(ticket);
            if step == Load {
                assert!(
                    f64::from(key.x + 1) * 64.0 >= x - 256.0 - 16.0,
                    "a cell left behind was sent"
                );
                loaded.extend((frame > 600).then_some(key));
            }
        }
    }
    assert_eq!(Some(loaded[0]), near().key_at([x, 0.0, 600.0]));
}

#[test]
fn a_high_priority_cell_is_activated_before_others_that_were_acked_with_it() {
    let mut cells = field(&near(), 4, 4, 10);
    cells[15].priority = 10;
    let mut rig = Rig::new(in_memory(&[near()], &cells), Limits::default());
    let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    rig.scheduler
        .add_observer(client, [10.0, 0.0, 100.0])
        .unwrap();
    let loads = rig.plan(0);
    assert_eq!(loads[0].3, cells[15].key);
    loads
        .iter()
        .rev()
        .for_each(|load| rig.scheduler.ack(client, load.1).unwrap());
    let first = rig.plan(0)[0];
    assert_eq!((first.2, first.3), (Activate, cells[15].key));
}

#[test]
fn a_newcomer_gets_an_equal_share_of_the_overall_budget_and_gives_it_back() {
    let mut rig = Rig::on_a_field(limits(|it| it.resident_bytes = Some(40_000)));
    let held = |rig: &Rig, client| rig.scheduler.status(client).unwrap().resident_bytes;
    let [first, second] = [(); 2].map(|()| {
        let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
        rig.scheduler.add_observer(client, MIDDLE).unwrap();
        rig.drain(0);
        client
    });
    assert_eq!(held(&rig, first), held(&rig, second));
    assert!((19_000..=20_000).contains(&held(&rig, first)));
    rig.scheduler.remove_client(first);
    rig.drain(0);
    assert!((39_000..=40_000).contains(&held(&rig, second)));
}

#[test]
fn clients_take_turns_under_an_overall_limit_per_tick() {
    let mut rig = Rig::on_a_field(limits(|it| it.loads_per_tick = Some(2)));
    let clients = [(); 3].map(|()| rig.scheduler.add_client(&Limits::default(), Channels::ALL));
    for client in clients {
        rig.scheduler.add_observer(client, MIDDLE).unwrap();
    }
    let sent: Vec<_> = (0..15).flat_map(|tick| rig.plan(tick * 17)).collect();
    assert_eq!(
        clients.map(|client| sent.iter().filter(|sent| sent.0 == client).count()),
        [10; 3]
    );
}

#[test]
fn a_client_that_stops_acking_holds_up_no_other_and_is_dropped_in_the_end() {
    let mut rig = Rig::on_a_field(limits(|it| it.loads_in_flight = Some(8)));
    let [stuck, healthy] =
        [(); 2].map(|()| rig.scheduler.add_client(&Limits::default(), Channels::ALL));
    for client in [stuck, healthy] {
        rig.scheduler.add_observer(client, MIDDLE).unwrap();
        rig.drain_with(0, Some(stuck), |_| {});
    }
    assert!(rig.scheduler.status(healthy).unwrap().is_ready);
    rig.plan(59_999);
    assert_eq!(rig.log.timed_out, []);
    rig.plan(60_000);
    assert_eq!(rig.log.timed_out, [stuck]);
    assert_eq!(
        (
            rig.scheduler.status(stuck),
            rig.scheduler.totals().loads_in_flight
        ),
        (None, 0)
    );
}

#[test]
fn a_thousand_clients_that_vanish_with_loads_unacked_leave_nothing() {
    let mut rig = Rig::on_a_field(limits(|it| it.resident_bytes = Some(50_000)));
    for turn in 0..1000_u32 {
        let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
        rig.scheduler
            .add_observer(client, [f64::from(turn) * 5.0, 0.0, 600.0])
            .unwrap();
        assert!(rig.plan(turn.into()).len() > 20);
        assert!(rig.scheduler.remove_client(client));
    }
    assert_eq!(rig.scheduler.totals(), Totals::default());
}

#[test]
fn a_refused_input_changes_nothing() {
    let mut rig = Rig::on_a_field(Limits::default());
    let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    let observers = [MIDDLE, [1e300, 0.0, -1e300], [f64::MAX; 3]]
        .map(|at| rig.scheduler.add_observer(client, at).unwrap());
    rig.drain(0);
    let before = rig.scheduler.status(client).unwrap();
    assert_eq!(
        rig.scheduler.add_observer(client, [0.0; 3]),
        Err(InputError::TooManyObservers(3))
    );
    assert!(matches!(
        rig.scheduler
            .move_observer(observers[0], [0.0, f64::NAN, 0.0], [0.0; 3]),
        Err(InputError::NotFinite(_))
    ));
    assert_eq!(
        rig.scheduler.ack(client, 1),
        Err(InputError::UnknownTicket(1))
    );
    assert_eq!(rig.drain(0), []);
    assert!(before.is_ready && rig.scheduler.status(client) == Some(before));
}
