//! Gets cells as a game does: from a daemon, through the Rust client.

use std::time::{Duration, Instant};

use openacre_client::{Cell, Client, Event, Settings};

/// The active cells, once an observer at `position` is ready.
pub(crate) fn cells_round(daemon: &str, position: [f64; 3]) -> Vec<Cell> {
    let mut client = Client::connect(daemon.parse().unwrap(), &Settings::default()).unwrap();
    client.set_observer("player", position).unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !client.is_ready() {
        assert!(Instant::now() < deadline, "it was never ready");
        client.wait(Duration::from_secs(1));
        for event in client.poll() {
            assert!(
                !matches!(event, Event::Error(_) | Event::Disconnected(_)),
                "{event:?}"
            );
        }
    }
    client.active_cells().cloned().collect()
}
