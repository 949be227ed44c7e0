//! What a real daemon costs while players move, for sizing one.

use std::{
    thread,
    time::{Duration, Instant},
};

use crate::{bare_client::BareClient, rows::schedule, subject, worlds};

const CLIENTS: usize = 200;
const UPDATES_A_SECOND: u32 = 20;
const SECONDS: u32 = 10;

/// Over all of a process's threads.
fn processor_time(process: u32) -> Duration {
    let of_thread = |thread: std::io::Result<std::fs::DirEntry>| {
        let text = std::fs::read_to_string(thread.unwrap().path().join("schedstat")).unwrap();
        Duration::from_nanos(text.split(' ').next().unwrap().parse().unwrap())
    };
    std::fs::read_dir(format!("/proc/{process}/task"))
        .unwrap()
        .map(of_thread)
        .sum()
}

/// Each client waits for its answers before the next one sends, so no pass serves two at once.
pub(crate) fn daemon_cores() -> (f64, String) {
    let folder = worlds::small_cells(schedule::SIDE);
    let mut daemon = subject::start_subject("serve", folder.path());
    let (address, walkers) = (subject::address_of(&mut daemon), schedule::walkers());
    let mut clients: Vec<_> = (0..CLIENTS)
        .map(|_| BareClient::connect(&address))
        .collect();
    let mut move_all = |seconds: f64| {
        for (client, crowd) in clients
            .iter_mut()
            .zip(walkers.chunks(schedule::OBSERVERS_EACH))
        {
            for (id, it) in crowd.iter().enumerate() {
                client.place(
                    &id.to_string(),
                    [0, 1, 2].map(|axis| it.position[axis] + it.velocity[axis] * seconds),
                );
            }
            client.settle();
        }
    };
    move_all(0.0);
    let (start, before) = (Instant::now(), processor_time(daemon.id()));
    for update in 1..=SECONDS * UPDATES_A_SECOND {
        let due = Duration::from_secs(1) * update / UPDATES_A_SECOND;
        thread::sleep(due.saturating_sub(start.elapsed()));
        move_all(due.as_secs_f64());
    }
    let (used, taken) = (processor_time(daemon.id()) - before, start.elapsed());
    assert!(daemon.wait().unwrap().success());
    let observers = CLIENTS * schedule::OBSERVERS_EACH;
    let detail = format!(
        "{CLIENTS} sockets move {observers} observers {UPDATES_A_SECOND} times a second; {SECONDS} s of that took {taken:.1?}"
    );
    (used.as_secs_f64() / f64::from(SECONDS), detail)
}
