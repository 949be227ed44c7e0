//! Stored bytes that match their hashes, but break the format's rules.

use openacre_worldpart::*;

use crate::fixture::{commit, near, square};

/// Two blocks of two cells, in which `forge` has changed each page. Their hashes are put right.
fn forged(forge: impl Fn(&mut Vec<u8>, &MemoryStorage)) -> World {
    let (storage, cells) = (
        MemoryStorage::new(),
        [0, 1, 16, 17].map(|x| square(&near(), x, 0, 8)),
    );
    commit(WorldWriter::in_memory(&storage, &[near()]), &cells);
    let mut files = storage.files();
    files.sort_by_key(|(_, bytes)| bytes.starts_with(b"OAIN"));
    let (_, manifest) = files.iter().find(|it| it.0 == "openacre.manifest").unwrap();
    let mut json = str::from_utf8(manifest)
        .unwrap()
        .lines()
        .nth(1)
        .unwrap()
        .to_owned();
    let mut renamed = Vec::<[ContentHash; 2]>::new();
    for (_, old) in files.iter().filter(|it| it.0.ends_with(".page")) {
        let mut page = old.to_vec();
        for [old, new] in &renamed {
            if let Some(at) = page.array_windows().position(|it| *it == old.to_bytes()) {
                page[at..at + 16].copy_from_slice(&new.to_bytes());
            }
        }
        forge(&mut page, &storage);
        let [old, new] = *renamed.push_mut([ContentHash::of(old), put_page(&storage, page)]);
        json = json.replace(&old.to_string(), &new.to_string());
    }
    let manifest = format!(
        "openacre-world 1 {}\n{json}\n",
        ContentHash::of(json.as_bytes())
    );
    storage.insert("openacre.manifest", manifest.into_bytes());
    World::from_storage(storage).unwrap()
}

fn put_page(storage: &MemoryStorage, page: Vec<u8>) -> ContentHash {
    let hash = ContentHash::of(&page);
    storage.insert(format!("index/{hash}.page"), page);
    hash
}

/// The first fault once `value` is at `offset` in each page that starts with `magic`.
fn fault_with(magic: &[u8], offset: usize, value: i32) -> String {
    let world = forged(|page, _| {
        if page.starts_with(magic) {
            page[offset..offset + 4].copy_from_slice(&value.to_le_bytes());
        }
    });
    world.verify(|_| {}).faults[0].1.to_string()
}

/// Where the first cell's record starts in a block with one pack and no asset.
const FIRST_CELL: usize = 32 + 24;

#[test]
fn pages_whose_entries_are_repeated_or_misplaced_are_refused() {
    assert!(forged(|_, _| {}).verify(|_| {}).is_whole());
    assert!(fault_with(b"OAIN", 16, 1).contains("repeated"));
    assert!(fault_with(b"OAIB", FIRST_CELL + 8, 1).contains("out of order"));
    assert!(fault_with(b"OAIB", FIRST_CELL + 8, -16).contains("another block"));
}

#[test]
fn a_revision_that_gives_the_same_bytes_another_cost_is_charged_afresh() {
    struct Tickets(Vec<u64>);
    impl schedule::Host for Tickets {
        fn deliver(&mut self, _: schedule::ClientId, decision: schedule::Decision<'_>) {
            if let schedule::Decision::Cell { ticket, .. } = decision {
                self.0.push(ticket);
            }
        }
    }
    let dearer = forged(|page, _| {
        if page.starts_with(b"OAIB") {
            // The second byte of its cost, after its key, priority and hash.
            page[FIRST_CELL + size_of::<CellKey>() + 21] += 100;
        }
    });
    let mut scheduler = schedule::Scheduler::new(forged(|_, _| {}), &Default::default());
    let client = scheduler.add_client(&Default::default(), Channels::ALL);
    let observer = scheduler.add_observer(client, [0.0; 3]).unwrap();
    let (mut tickets, mut seconds) = (Tickets(Vec::new()), 0..);
    let mut settle = |scheduler: &mut schedule::Scheduler| {
        for second in seconds.by_ref().take(9) {
            scheduler.plan(std::time::Duration::from_secs(second), &mut tickets);
            (tickets.0.drain(..)).for_each(|it| scheduler.ack(client, it).unwrap());
        }
        scheduler.status(client).unwrap().resident_bytes
    };
    let before = settle(&mut scheduler);
    (scheduler.set_world(dearer, &mut Tickets(Vec::new()))).unwrap();
    assert_eq!(settle(&mut scheduler), before + 25_600);
    scheduler.remove_observer(observer).unwrap();
    assert_eq!(settle(&mut scheduler), 0);
}

#[test]
fn sections_that_share_their_bytes_are_refused() {
    let sketch = square(&near(), 0, 0, 0);
    let mut cell = CellBuilder::new(sketch.key, [0.0; 3], sketch.bounds);
    cell.section(*b"once", 1, Channel::GAME, vec![1; 32]);
    cell.section(*b"more", 1, Channel::GAME, vec![2; 32]);
    let mut bytes = cell.finish().unwrap().bytes().to_vec();
    let first_offset = 128 + 28 + 8;
    bytes.copy_within(first_offset..first_offset + 4, first_offset + 20);
    let error = CellView::new(&Blob::from(bytes)).unwrap_err();
    assert!(error.to_string().contains("overlaps"), "{error}");
}
