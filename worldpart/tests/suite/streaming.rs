//! The streamer, over a storage that records its reads and can be damaged.

use std::{
    io,
    sync::{Arc, Mutex},
    time::Duration,
};

use openacre_worldpart::{
    CellKey, Channels, ContentHash, Grid, MemoryStorage, Storage, World, WorldWriter,
    schedule::{ClientId, Decision, Limits, Step},
    stream::{Delivery, Settings, Streamer},
};

use crate::fixture::{Sketch, commit, field, near, square};

#[derive(Clone, Default)]
struct Spy {
    files: MemoryStorage,
    cell_reads: Arc<Mutex<Vec<(String, u64)>>>,
}

impl Storage for Spy {
    fn length(&self, file: &str) -> io::Result<u64> {
        self.files.length(file)
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.cell_reads
            .lock()
            .unwrap()
            .extend(file.ends_with(".pack").then(|| (file.to_owned(), offset)));
        self.files.read_at(file, offset, into)
    }
}

impl Spy {
    fn flip(&self, file: &str, offset: u64) {
        let mut bytes = self
            .files
            .files()
            .into_iter()
            .find(|found| found.0 == file)
            .unwrap()
            .1
            .to_vec();
        bytes[offset as usize] ^= 1;
        self.files.insert(file, bytes);
    }

    fn read_count(&self) -> usize {
        self.cell_reads.lock().unwrap().len()
    }
}

fn streamer(grid: Grid, cells: &[Sketch]) -> (Streamer, Spy) {
    let spy = Spy::default();
    commit(WorldWriter::in_memory(&spy.files, &[grid]), cells);
    let mut settings = Settings::default();
    (
        settings.threads,
        settings.reads_per_poll,
        settings.schedule.ack_timeout,
    ) = (0, 1, None);
    (
        Streamer::new(World::from_storage(spy.clone()).unwrap(), &settings, || {}).unwrap(),
        spy,
    )
}

#[derive(Default)]
struct Heard {
    loads: Vec<CellKey>,
    errors: Vec<String>,
}

fn poll(streamer: &mut Streamer, heard: &mut Heard) {
    let mut tickets = Vec::new();
    streamer.poll(Duration::ZERO, |client, decision, bytes| match decision {
        Decision::Cell {
            step, ticket, cell, ..
        } => {
            assert!(
                bytes.is_none_or(|bytes| ContentHash::of(&bytes) == cell.hash()),
                "damaged bytes were offered"
            );
            heard
                .loads
                .extend((step == Step::Load).then_some(cell.key()));
            tickets.push((client, ticket));
        }
        Decision::Refused(_, why) => heard.errors.push(why.to_string()),
        Decision::IndexUnreadable(error) => heard.errors.push(error.to_string()),
        _ => {}
    });
    tickets
        .into_iter()
        .for_each(|(client, ticket)| streamer.ack(client, ticket).unwrap());
}

fn visit(streamer: &mut Streamer, delivery: Delivery) -> (ClientId, Heard) {
    let (client, mut heard) = (
        streamer.add_client(&Limits::default(), Channels::ALL, delivery),
        Heard::default(),
    );
    streamer.add_observer(client, [128.0, 0.0, 128.0]).unwrap();
    while streamer.next_wake() == Some(Duration::ZERO) {
        poll(streamer, &mut heard);
    }
    assert!(streamer.scheduler().status(client).unwrap().is_idle);
    (client, heard)
}

#[test]
fn a_high_priority_cell_overtakes_two_hundred_that_wait_on_a_slow_disk() {
    let grid = Grid::new("near", 64.0, 600.0);
    let mut cells = field(&grid, 16, 16, 100);
    cells.push(Sketch {
        priority: 10,
        ..square(&grid, 18, 8, 100)
    });
    let (mut streamer, spy) = streamer(grid, &cells);
    let (client, mut heard) = (
        streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Copied),
        Heard::default(),
    );
    let observer = streamer.add_observer(client, [512.0, 0.0, 512.0]).unwrap();
    (0..10).for_each(|_| poll(&mut streamer, &mut heard));
    let (loads, reads) = (heard.loads.len(), spy.read_count());
    assert!(streamer.scheduler().status(client).unwrap().wanted_cells > loads as u64 + 200);

    streamer
        .move_observer(observer, [560.0, 0.0, 512.0], [0.0; 3])
        .unwrap();
    while heard.loads.len() == loads {
        poll(&mut streamer, &mut heard);
    }
    assert_eq!(
        heard.loads[loads], cells[256].key,
        "it is the next to be sent"
    );
    assert!(spy.read_count() - reads <= 2, "it is the next to be read");
}

#[test]
fn a_cell_is_verified_once_however_many_clients_map_it() {
    let (mut streamer, spy) = streamer(near(), &field(&near(), 4, 4, 100));
    for _ in 0..3 {
        assert_eq!(visit(&mut streamer, Delivery::Located).1.loads.len(), 16);
    }
    assert_eq!(spy.read_count(), 16);
}

#[test]
fn damage_to_a_cell_or_its_asset_is_reported_once_and_the_rest_is_served() {
    let mut cells = field(&near(), 4, 4, 100);
    cells[3].assets.push((1, 0));
    for delivery in [Delivery::Located, Delivery::Copied] {
        let (mut streamer, spy) = streamer(near(), &cells);
        let extent = streamer.world().find_cell(cells[9].key).unwrap().unwrap();
        let asset = format!("assets/{}.asset", ContentHash::of(&[1; 40]));
        spy.flip(&extent.file(), extent.offset() + 200);
        spy.flip(&asset, 0);

        let (client, heard) = visit(&mut streamer, delivery);
        assert_eq!(
            (heard.loads.len(), heard.errors.len()),
            (14, 2),
            "{:?}",
            heard.errors
        );
        assert!(
            [extent.file(), asset.clone()]
                .iter()
                .all(|file| heard.errors.iter().any(|error| error.contains(file)))
        );
        assert!(!streamer.scheduler().status(client).unwrap().is_ready);

        spy.flip(&extent.file(), extent.offset() + 200);
        spy.flip(&asset, 0);
        assert_eq!(
            visit(&mut streamer, delivery).1.loads.len(),
            16 + 2,
            "mended files are served, to the first client too"
        );
    }
}

#[test]
fn a_damaged_index_page_is_named_and_keeps_the_client_from_being_ready() {
    let (mut streamer, spy) = streamer(
        near(),
        &[square(&near(), 0, 0, 10), square(&near(), -1, 0, 10)],
    );
    let (page, _) = spy
        .files
        .files()
        .into_iter()
        .find(|(_, bytes)| bytes.starts_with(b"OAIB"))
        .unwrap();
    spy.flip(&page, 30);
    let (client, heard) = visit(&mut streamer, Delivery::Copied);
    assert_eq!((heard.loads.len(), heard.errors.len()), (1, 1));
    assert!(
        heard.errors[0].contains(&page) && !streamer.scheduler().status(client).unwrap().is_ready
    );

    spy.flip(&page, 30);
    let (retry, mut loads) = (streamer.next_wake().unwrap(), 0);
    streamer.poll(retry, |_, decision, _| {
        loads += u32::from(matches!(
            decision,
            Decision::Cell {
                step: Step::Load,
                ..
            }
        ));
    });
    assert_eq!(
        (retry, loads),
        (Duration::from_secs(1), 1),
        "the mended page is read"
    );
}

#[test]
fn a_paused_client_gets_no_loads_until_it_is_resumed() {
    let (mut streamer, _) = streamer(near(), &field(&near(), 2, 2, 100));
    let (client, mut heard) = (
        streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Copied),
        Heard::default(),
    );
    streamer.add_observer(client, [0.0; 3]).unwrap();
    for (is_paused, loads) in [(true, 0), (false, 4)] {
        streamer.set_paused(client, is_paused);
        (0..10).for_each(|_| poll(&mut streamer, &mut heard));
        assert_eq!(heard.loads.len(), loads);
    }
}

#[test]
fn a_cell_that_stays_damaged_is_named_once_and_read_ever_more_rarely() {
    let cells = field(&near(), 2, 2, 100);
    let (mut streamer, spy) = streamer(near(), &cells);
    let extent = streamer.world().find_cell(cells[0].key).unwrap().unwrap();
    spy.flip(&extent.file(), extent.offset() + 200);
    assert_eq!(visit(&mut streamer, Delivery::Located).1.errors.len(), 1);

    let before = spy.read_count();
    for frame in 1..=3600 {
        let now = Duration::from_secs(frame) / 60;
        streamer.poll(now, |_, decision, _| panic!("{decision:?}"));
    }
    // The wait doubles from 0.25 s to 8 s.
    let retries = spy.read_count() - before;
    assert!((9..=13).contains(&retries), "{retries} in a minute");
}
