//! Two hundred socket clients that roam, stall and vanish, while the world is baked again and again.

use std::{
    fs,
    io::{BufRead, BufReader},
    net::{SocketAddr, TcpStream},
    process::Stdio,
    time::{Duration, Instant},
};

use fastrand::Rng;
use openacre_protocol::{
    Ack, ClientMessage, Connection, Delivery, Form, Hello, Observer, ServerMessage,
};

use crate::{
    fixture::{bake_rich, metric, wait_until},
    program::{Daemon, streamd},
};

const CLIENTS: usize = 200;
const SIDE: i32 = 48;
const STEP: Duration = Duration::from_millis(200);

struct Roamer {
    connection: Connection,
    position: [f64; 3],
    /// It neither reads nor writes for this many more steps.
    stalls_for: u32,
}

impl Roamer {
    fn join(address: &str, random: &mut Rng) -> Self {
        let stream = TcpStream::connect(address).unwrap();
        stream.set_nonblocking(true).unwrap();
        let form = [Form::Binary, Form::Json][usize::from(random.u8(..8) == 0)];
        let mut connection =
            Connection::connected(Box::new(mio::net::TcpStream::from_std(stream)), form);
        let mut hello = Hello::default();
        hello.delivery = [Delivery::Mapped, Delivery::Inline][random.usize(..2)];
        hello.resident_bytes = random.bool().then_some(150_000);
        connection.queue(&ClientMessage::Hello(hello));
        Self {
            connection,
            position: [0; 3].map(|_| random.f64() * 64.0 * f64::from(SIDE)),
            stalls_for: 0,
        }
    }

    /// `None` once the daemon has dropped it.
    fn step(&mut self, random: &mut Rng, scratch: &mut [u8]) -> Option<()> {
        if self.stalls_for > 0 {
            self.stalls_for -= 1;
            return Some(());
        }
        while self.connection.receive(scratch).ok()? {
            while let Some(message) = self.connection.decoder().decode().unwrap() {
                let ticket = match message {
                    ServerMessage::Load(load) => load.ticket,
                    ServerMessage::Activate(it)
                    | ServerMessage::Deactivate(it)
                    | ServerMessage::Unload(it) => it.ticket,
                    ServerMessage::Error(fault) if fault.fatal => return None,
                    ServerMessage::Error(fault) => panic!("{fault}"),
                    _ => continue,
                };
                self.connection.queue(&ClientMessage::Ack(Ack::new(ticket)));
            }
        }
        self.position = self.position.map(|at| at + 20.0 * random.f64() - 10.0);
        self.connection
            .queue(&ClientMessage::Observer(Observer::new("p", self.position)));
        self.connection.flush(usize::MAX).ok().map(drop)
    }
}

#[derive(Debug)]
struct Usage {
    kib: usize,
    descriptors: usize,
    /// Mappings of the world's files, and those and descriptors whose file has been removed.
    mappings: usize,
    of_removed_files: usize,
}

fn usage(daemon: &Daemon) -> Usage {
    let read = |name: &str| fs::read_to_string(format!("/proc/{}/{name}", daemon.0.id())).unwrap();
    let (status, maps) = (read("status"), read("maps"));
    let anonymous = status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:"))
        .unwrap();
    let open = fs::read_dir(format!("/proc/{}/fd", daemon.0.id())).unwrap();
    let open = open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok());
    let open: Vec<_> = open.map(|path| path.display().to_string()).collect();
    let files = open.iter().map(String::as_str).chain(maps.lines());
    Usage {
        kib: anonymous.trim_end_matches("kB").trim().parse().unwrap(),
        descriptors: open.iter().filter(|it| !it.ends_with(".pack")).count(),
        mappings: maps
            .lines()
            .filter(|it| it.contains(".pack") || it.contains(".asset"))
            .count(),
        of_removed_files: files
            .filter(|it| it.ends_with("(deleted)") && !it.contains("streamd"))
            .count(),
    }
}

/// Returns the daemon's anonymous memory at each step, in KiB.
fn soak(length: Duration) -> Vec<usize> {
    let folder = tempfile::tempdir().unwrap();
    let rebake = |turn: i32| {
        bake_rich(folder.path(), SIDE, |x, z| {
            ((x * 7 + z * 13 + turn) / 64) as u8
        })
    };
    rebake(0);
    let mut command = streamd();
    let flags =
        "--listen 127.0.0.1:0 --inspect 127.0.0.1:0 --ack-timeout 1.5 --resident-bytes 45MB";
    command
        .arg(folder.path())
        .args(flags.split(' '))
        .stderr(Stdio::null());
    let mut daemon = Daemon(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(daemon.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let address = lines.next().unwrap().replace("listening on ", "");
    let web = lines.next().unwrap().replace("inspector on http://", "");
    let web: SocketAddr = web.trim_end_matches('/').parse().unwrap();
    let at_start = usage(&daemon);

    let (mut random, mut scratch, start) = (Rng::with_seed(1), vec![0; 64 << 10], Instant::now());
    let mut roamers: Vec<_> = (0..CLIENTS)
        .map(|_| Roamer::join(&address, &mut random))
        .collect();
    let (mut memory, mut kills) = (Vec::new(), 0);
    for step in 1..=(length.as_millis() / STEP.as_millis()) as u32 {
        for roamer in &mut roamers {
            let is_killed = random.u16(..200) == 0;
            if is_killed || roamer.step(&mut random, &mut scratch).is_none() {
                *roamer = Roamer::join(&address, &mut random);
                kills += u32::from(is_killed);
            } else if random.u16(..100) == 0 {
                roamer.stalls_for = random.u32(1..25);
            }
        }
        if step % 5 == 0 {
            rebake(step as i32 / 5);
        }
        memory.push(usage(&daemon).kib);
        std::thread::sleep((STEP * step).saturating_sub(start.elapsed()));
    }
    assert!(kills > 0);
    // The daemon may be behind its clients, all of which now stall.
    let totals = ["sessions", "loads", "revisions", "ack_timeouts"].map(|it| {
        let total = || metric(web, &format!("{it}_total"));
        wait_until(&format!("there have been {it}"), || total() > 0);
        (it, total())
    });

    drop(roamers);
    let last = rebake(-1000);
    let gauges = [
        "connections",
        "observers",
        "resident_bytes",
        "acks_owed",
        "index_blocks",
        "old_revisions",
    ];
    wait_until("all is let go", || {
        gauges.iter().all(|it| metric(web, it) == 0)
    });
    let revisions = || {
        fs::read_dir(folder.path().join("revisions"))
            .unwrap()
            .count()
    };
    wait_until("old revisions are collected", || revisions() == 1);
    assert!(last.verify(|_| {}).is_whole());
    println!("{kills} killed, {totals:?}\nat the start: {at_start:?}");
    // The collector removes revisions first, and has files open until it has removed the rest.
    wait_until("every file is closed and unmapped", || {
        let at_end = usage(&daemon);
        println!("at the end: {at_end:?}");
        // The daemon's look at the manifest may be caught with the file open.
        at_end.descriptors <= at_start.descriptors + 1
            && (at_end.mappings, at_end.of_removed_files) == (0, 0)
    });
    memory
}

#[test]
fn a_short_soak_leaks_no_descriptor_or_mapping() {
    soak(Duration::from_secs(4));
}

#[test]
#[ignore = "takes ten minutes: cargo test -p openacre-streamd --test suite ten_minutes -- --ignored --nocapture"]
fn a_soak_of_ten_minutes_ends_with_flat_memory() {
    let memory = soak(Duration::from_secs(600));
    let peaks = memory
        .chunks(memory.len() / 10)
        .map(|minute| *minute.iter().max().unwrap());
    let peaks: Vec<_> = peaks.collect();
    println!("peak KiB in each minute: {peaks:?}");
    assert!(peaks[9] <= peaks[2] * 11 / 10, "memory grew");
}
