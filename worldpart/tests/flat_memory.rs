//! Counts every allocation in the process, so it has a binary to itself.

#[path = "suite/fixture.rs"]
mod fixture;

use std::time::Duration;

use openacre_worldpart::{
    Channels,
    schedule::{Decision, Limits, Step},
    stream::{Delivery, Settings, Streamer},
};

#[global_allocator]
static HEAP: peak_alloc::PeakAlloc = peak_alloc::PeakAlloc;

#[test]
fn memory_after_a_flight_across_100_000_cells_is_as_after_its_first_1000() {
    let mut grid = fixture::near();
    grid.unload_delay = 0.5;
    let mut cells = fixture::field(&grid, 50_000, 2, 0);
    for cell in cells.iter_mut().step_by(7) {
        cell.assets.push(((cell.key.x % 5) as u8, 0));
    }
    let world = fixture::in_memory(&[grid], &cells);
    let mut settings = Settings::default();
    (settings.threads, settings.reads_per_poll) = (0, 16);

    let start = HEAP.current_usage();
    let mut streamer = Streamer::new(world, &settings, || {}).unwrap();
    let client = streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Mapped);
    let observer = streamer.add_observer(client, [0.0; 3]).unwrap();
    let (mut loads, mut early, mut tickets) = (0, None, Vec::new());
    for step in 0..50_000_u32 {
        streamer
            .move_observer(observer, [f64::from(step) * 64.0, 0.0, 64.0], [0.0; 3])
            .unwrap();
        streamer.poll(Duration::from_millis(100) * step, |_, decision, _| {
            if let Decision::Cell { step, ticket, .. } = decision {
                loads += u32::from(step == Step::Load);
                tickets.push(ticket);
            }
        });
        tickets
            .drain(..)
            .for_each(|ticket| streamer.ack(client, ticket).unwrap());
        early = early.or((loads >= 1000).then(|| HEAP.current_usage() - start));
    }
    let (early, late) = (early.unwrap(), HEAP.current_usage() - start);
    assert_eq!(loads, 100_000);
    // The allowance is for the bounded cache of index branches, and is under a byte for each cell.
    assert!(late < early + 64_000, "{early} bytes grew to {late}");
}
