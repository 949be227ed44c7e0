//! Recordings replay exactly, and flights find pop-ins.

use std::{
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Duration,
};

use openacre_worldpart::{
    Cause, Channels, Layer, LayerState, World,
    schedule::{Decision, Limits, Step},
    stream::{Delivery, Flight, FlightError, Settings, Streamer, Variation, replay},
};

use crate::{
    fixture::{field, in_memory, near},
    rig::{layered, limits, observer, with_proxies},
};

#[derive(Clone, Default)]
struct Tape(Arc<Mutex<Vec<u8>>>);

impl Write for Tape {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn road(bytes: usize) -> World {
    let mut grid = near();
    (grid.loading_range, grid.hlod_levels) = (40.0, 1);
    let mut cells = field(&grid, 8, 1, 100);
    cells[4].payload.resize(bytes, 0);
    layered(
        &[grid.clone()],
        &[Layer::new("night")],
        &with_proxies(&grid, cells, 50),
    )
}

/// A session with a slow disk, late acks, a failed load and a new bake; and its decisions.
fn record() -> (Vec<u8>, Vec<(u64, Step, String)>) {
    let (tape, mut settings) = (Tape::default(), Settings::default());
    (settings.threads, settings.reads_per_poll) = (0, 1);
    let mut streamer = Streamer::new(road(100), &settings, || {}).unwrap();
    streamer.record(tape.clone()).unwrap();
    let two = limits(|it| it.loads_in_flight = Some(2));
    let client = streamer.add_client(&two, Channels::ALL, Delivery::Copied);
    let car = streamer
        .add_observer(client, observer([0.0; 3], |it| it.look_ahead = 0.5))
        .unwrap();
    streamer
        .set_layer(client, "night", LayerState::Active)
        .unwrap();
    let (mut heard, mut acked) = (Vec::new(), 0);
    for frame in 0..40_u32 {
        let position = [f64::from(frame) * 10.0, 0.0, 0.0];
        streamer
            .move_observer(car, position, [100.0, 0.0, 0.0])
            .unwrap();
        if frame == 25 {
            streamer.set_world(road(200), |_, _, _| {}).unwrap();
        }
        let due = heard.len();
        streamer.poll(Duration::from_millis(100) * frame, |_, decision, _| {
            if let Decision::Cell {
                step, ticket, cell, ..
            } = decision
            {
                heard.push((ticket, step, cell.hash().to_string()));
            }
        });
        for &(ticket, ..) in &heard[std::mem::replace(&mut acked, due)..due] {
            let answer = if ticket == 1 {
                Streamer::fail
            } else {
                Streamer::ack
            };
            answer(&mut streamer, client, ticket).unwrap();
        }
    }
    assert!(streamer.record(io::sink()).is_err());
    let bytes = tape.0.lock().unwrap().clone();
    (bytes, heard)
}

#[test]
fn a_recording_replays_to_the_very_same_decisions_across_a_new_bake() {
    let ((tape, heard), mut replayed) = (record(), Vec::new());
    let report = replay(&tape[..], None, |_, _, _, decision| {
        if let Decision::Cell {
            step, ticket, cell, ..
        } = decision
        {
            replayed.push((*ticket, *step, cell.hash().to_string()));
        }
    });
    let report = report.unwrap();
    assert!(replayed == heard && heard.len() > 40);
    assert_eq!(
        (report.diverged_at, report.revisions, report.is_cut_short),
        (None, 2, false)
    );

    let golden = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/recording-v2.bin");
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        std::fs::write(golden, &tape).unwrap();
    }
    assert!(
        std::fs::read(golden).unwrap() == tape,
        "the recording's bytes have changed"
    );
}

#[test]
fn recordings_of_version_1_replay_exactly() {
    // The second has clients that stall under an overall limit, which later versions treat otherwise.
    let tapes: [(&[u8], _); 2] = [
        (include_bytes!("../golden/recording-v1.bin"), 1),
        (include_bytes!("../golden/recording-v1-stalls.bin"), 5),
    ];
    for (tape, clients) in tapes {
        let report = replay(tape, None, |_, _, _, _| {}).unwrap();
        assert_eq!((report.diverged_at, report.clients), (None, clients));
        assert!(report.loads > 10);
    }
}

#[test]
fn a_replay_notices_other_decisions_and_survives_any_cut_or_flipped_byte() {
    let tape = record().0;
    let play = |tape: &[u8]| replay(tape, None, |_, _, _, _| {});
    let at = tape
        .windows(19)
        .rposition(|it| it == b"\"loads_in_flight\":2")
        .unwrap();
    let mut changed = tape.clone();
    changed[at + 18] = b'1';
    assert!(play(&changed).unwrap().diverged_at.is_some());
    assert!(play(&tape[..tape.len() - 3]).unwrap().is_cut_short);
    assert!(
        play(b"openacre-recording 3\n")
            .unwrap_err()
            .to_string()
            .contains("version 3")
    );
    for at in (0..tape.len()).step_by(23) {
        let mut flipped = tape.clone();
        flipped[at] ^= 1;
        _ = (play(&flipped), play(&tape[..at]));
    }
}

#[test]
fn a_variation_shows_what_a_smaller_budget_would_have_done() {
    let (tape, mut variation) = (record().0, Variation::default());
    let play = |variation: &Variation| replay(&tape[..], Some(variation), |_, _, _, _| {}).unwrap();
    let free = play(&variation);
    variation.per_client.resident_bytes = Some(free.peak_resident_bytes / 2);
    let tight = play(&variation);
    assert!(tight.peak_resident_bytes <= free.peak_resident_bytes / 2);
    assert!(tight.unready > free.unready + Duration::from_secs(1) && tight.loads < free.loads);
}

#[test]
fn a_flight_blames_each_pop_in_on_the_disk_the_budget_or_the_limits() {
    let world = in_memory(&[near()], &field(&near(), 60, 1, 10_000));
    let fly = |set: fn(&mut Flight)| {
        let mut flight = Flight::new(vec![[0.0; 3], [3000.0, 0.0, 0.0]]);
        flight.speed = 320.0;
        set(&mut flight);
        flight.fly(world.clone())
    };
    // Five cells of 10 kB come into range each second.
    let smooth = fly(|it| it.bytes_per_second = 60_000).unwrap();
    assert_eq!((smooth.pop_ins.len(), smooth.loads), (0, 56));
    assert!((smooth.length.as_secs_f64() - 3000.0 / 320.0).abs() < 0.05);
    type Handicap = fn(&mut Flight);
    let causes: [(Handicap, Cause); 3] = [
        (|it| it.bytes_per_second = 40_000, Cause::Disk),
        (|it| it.limits.resident_bytes = Some(40_000), Cause::Budget),
        (
            |it| it.limits = limits(|it: &mut Limits| it.bytes_per_tick = Some(9)),
            Cause::Refused,
        ),
    ];
    for (set, cause) in causes {
        let pop_ins = fly(set).unwrap().pop_ins;
        assert!(pop_ins.len() > 10 && pop_ins.iter().all(|it| it.explanation.cause == cause));
    }
    assert_eq!(fly(|it| it.speed = 0.0).unwrap_err(), FlightError::TooSlow);
}
