//! One client cannot take the others' share of a pass, of the overall limits, or of memory.

use std::time::Duration;

use openacre_worldpart::{
    Blob, CellKey, Channels,
    schedule::{ClientId, Decision, Limits, Scheduler, Settings, StatusScan, Step},
    stream::{self, Delivery, Streamer},
};

use crate::{
    fixture::{field, in_memory, near, square},
    rig::{Log, Rig, Sent, limits, observer, with_proxies},
};

const MIDDLE: [f64; 3] = [640.0, 0.0, 640.0];

fn loads_of(sent: &[Sent], client: ClientId) -> usize {
    let is_its_load = |it: &&Sent| it.0 == client && it.2 == Step::Load;
    sent.iter().filter(is_its_load).count()
}

/// A client with 300 observers, under proxies.
fn crowded(steps_per_pass: Option<usize>, has_budget: bool) -> (Rig, ClientId) {
    let (mut grid, mut settings) = (near(), Settings::default());
    (grid.hlod_levels, settings.steps_per_pass) = (2, steps_per_pass);
    let cells = with_proxies(&grid, field(&grid, 60, 60, 100), 100);
    let world = in_memory(&[grid], &cells);
    let budget = limits(|it| it.resident_bytes = has_budget.then(|| world.cell_bytes() / 2));
    let (mut scheduler, mut random) = (
        Scheduler::new(world, &settings),
        fastrand::Rng::with_seed(1),
    );
    let client = scheduler.add_client(&budget, Channels::ALL);
    for _ in 0..300 {
        let position = [random.f64() * 3800.0, 0.0, random.f64() * 3800.0];
        let settings = observer(position, |it| it.must_have = Some(40.0));
        scheduler.add_observer(client, settings).unwrap();
    }
    let log = Log::default();
    (Rig { scheduler, log }, client)
}

#[test]
fn a_client_that_takes_many_passes_gets_the_same_decisions_and_holds_up_no_other() {
    let (mut whole, _) = crowded(None, true);
    let expected = whole.plan(0);

    let (mut rig, client_in_steps) = crowded(Some(200), true);
    let bystander = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    assert!(rig.plan(0).is_empty() && rig.scheduler.is_behind(client_in_steps));
    rig.scheduler.add_observer(bystander, MIDDLE).unwrap();
    // It too has blocks of the index to open.
    let first: Vec<_> = (0..3).flat_map(|_| rig.plan(0)).collect();
    assert!(loads_of(&first, bystander) > 50 && rig.scheduler.is_behind(client_in_steps));
    let (mut sent, mut passes) = (Vec::new(), 0);
    while rig.scheduler.is_behind(client_in_steps) {
        (sent, passes) = (rig.plan(0), passes + 1);
    }
    let cells = |sent: &[Sent]| Vec::from_iter(sent.iter().map(|it| (it.2, it.3)));
    let sorted = |mut cells: Vec<_>| {
        cells.sort_by_key(|it: &(Step, _)| it.1);
        cells
    };
    assert!(passes > 20 && expected.len() > 1000);
    assert_eq!(sorted(cells(&sent)), sorted(cells(&expected)));

    sent.iter()
        .for_each(|it| rig.scheduler.ack(it.0, it.1).unwrap());
    expected
        .iter()
        .for_each(|it| whole.scheduler.ack(it.0, it.1).unwrap());
    assert_eq!(
        rig.drain_with(0, Some(bystander), |_| {}).len(),
        whole.drain(0).len()
    );
}

#[test]
fn a_status_that_takes_many_passes_is_the_one_found_at_once() {
    let (mut rig, client) = crowded(Some(200), false);
    rig.drain(0);
    let (mut scan, mut calls) = (StatusScan::default(), 0);
    let mut scans = std::iter::repeat_with(|| rig.scheduler.status_in_steps(client, &mut scan));
    let status = scans.find_map(|it| {
        calls += 1;
        it
    });
    assert!(calls > 5, "{calls}");
    assert!(status.unwrap().is_ready && status == rig.scheduler.status(client));
}

#[test]
fn a_client_that_wants_more_cells_than_its_queue_keeps_gets_them_all_nearest_first() {
    let mut settings = Settings::default();
    settings.steps_per_pass = Some(4096);
    let world = in_memory(&[near()], &field(&near(), 150, 150, 1));
    let (scheduler, log) = (Scheduler::new(world, &settings), Log::default());
    let mut rig = Rig { scheduler, log };
    let some = limits(|it| it.loads_in_flight = Some(500));
    let client = rig.scheduler.add_client(&some, Channels::ALL);
    let wide = observer([4800.0, 0.0, 4800.0], |it| it.range_scale = 30.0);
    rig.scheduler.add_observer(client, wide).unwrap();
    rig.drain(0);
    assert!(rig.log.active.len() == 150 * 150 && rig.scheduler.status(client).unwrap().is_idle);
    let distance = |key: &CellKey| {
        square(&near(), key.x, key.z, 0)
            .bounds
            .horizontal_distance([4800.0, 0.0, 4800.0])
    };
    assert!(
        rig.log
            .loads
            .windows(2)
            .all(|it| distance(&it[0]) < distance(&it[1]) + 0.1)
    );
}

/// Clients that take all that they are offered, one after another, and never ack.
fn stall(rig: &mut Rig, count: usize) -> Vec<(ClientId, usize)> {
    let join = |_| {
        let client = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
        rig.scheduler.add_observer(client, MIDDLE).unwrap();
        (client, loads_of(&rig.plan(0), client))
    };
    (0..count).map(join).collect()
}

#[test]
fn a_dozen_stalled_clients_leave_room_at_once() {
    let mut rig = Rig::on_a_field(limits(|it| it.loads_in_flight = Some(64)));
    let taken: Vec<_> = stall(&mut rig, 12).iter().map(|it| it.1).collect();
    assert_eq!(taken, [32, 16, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]);
    let player = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    rig.scheduler.add_observer(player, MIDDLE).unwrap();
    rig.drain(0);
    assert!(rig.scheduler.status(player).unwrap().is_ready && rig.log.timed_out.is_empty());
}

#[test]
fn when_stalled_clients_hold_all_the_room_the_greediest_goes_after_a_twelfth_of_the_timeout() {
    let mut rig = Rig::on_a_field(limits(|it| it.loads_in_flight = Some(64)));
    let stalled = stall(&mut rig, 18);
    assert_eq!(rig.scheduler.totals().loads_in_flight, 64);
    let mut alone = Rig::on_a_field(limits(|it| it.loads_in_flight = Some(64)));
    stall(&mut alone, 18);
    // While only they wait for each other, they keep their time.
    assert!(alone.plan(59_000).is_empty() && alone.log.timed_out.is_empty());

    let player = rig.scheduler.add_client(&Limits::default(), Channels::ALL);
    rig.scheduler.add_observer(player, MIDDLE).unwrap();
    assert!(rig.plan(4999).is_empty());
    assert_eq!(rig.scheduler.next_wake(), Some(Duration::from_secs(5)));
    rig.plan(5000);
    assert_eq!(rig.log.timed_out, [stalled[0].0]);
    assert!(loads_of(&rig.plan(5000), player) > 0);
}

#[test]
fn a_lagging_client_keeps_only_the_revisions_that_it_was_sent_something_from() {
    let world = |bytes| in_memory(&[near()], &field(&near(), 3, 3, bytes));
    let mut rig = Rig::new(world(10), Limits::default());
    let one = limits(|it| it.loads_in_flight = Some(1));
    let client = rig.scheduler.add_client(&one, Channels::ALL);
    rig.scheduler.add_observer(client, [0.0; 3]).unwrap();
    for bytes in 11..60 {
        rig.plan(0);
        rig.revise(world(bytes));
    }
    rig.plan(0);
    assert_eq!(rig.scheduler.old_revisions(), 2);
}

/// Polls until nothing more is read, and returns the cells that came.
fn copies(streamer: &mut Streamer, millis: u64) -> Vec<(ClientId, Blob)> {
    let mut copies = Vec::new();
    for _ in 0..200 {
        streamer.poll(Duration::from_millis(millis), |client, decision, data| {
            assert!(matches!(
                decision,
                Decision::Cell {
                    step: Step::Load,
                    ..
                }
            ));
            copies.push((client, data.unwrap()));
        });
    }
    copies
}

#[test]
fn clients_share_their_copies_and_large_ones_wait_until_others_are_dropped() {
    let (mut grid, mut settings) = (near(), stream::Settings::default());
    (grid.loading_range, settings.threads) = (1.0, 0);
    settings.copied_bytes = Some(250_000);
    let world = in_memory(&[grid.clone()], &field(&grid, 8, 1, 100_000));
    let mut streamer = Streamer::new(world, &settings, || {}).unwrap();
    let mut join = |x: u8| {
        let client = streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Copied);
        let position = [f64::from(x) * 64.0 + 32.0, 0.0, 32.0];
        streamer.add_observer(client, position).unwrap();
    };
    [0, 0, 0, 0, 1, 2, 3, 4].into_iter().for_each(&mut join);
    let first = copies(&mut streamer, 0);
    let buffers: std::collections::BTreeSet<_> = first.iter().map(|it| it.1.as_ptr()).collect();
    assert_eq!((first.len(), buffers.len()), (6, 3));
    assert!(copies(&mut streamer, 100).is_empty() && streamer.waits_for_memory());

    drop(first);
    assert_eq!(copies(&mut streamer, 200).len(), 2);
    assert!(!streamer.waits_for_memory());
}
