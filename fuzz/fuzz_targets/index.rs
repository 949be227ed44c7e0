//! The manifest and the index's pages, read, verified and streamed from.
//!
//! An input is the pages and then the manifest's JSON. Each names an earlier page by a stand-in,
//! for which the real hash is put, so that a change to one page does not cut it off.

#![no_main]

use std::hint::black_box;
use std::time::Duration;

use openacre_fuzz::world::SAMPLE;
use openacre_fuzz::{join, split};
use openacre_worldpart::schedule::{ClientId, Decision, Host, Limits, Scheduler, Settings};
use openacre_worldpart::{Channel, Channels, ContentHash, LayerState, World};

openacre_fuzz::target!(seeds, run);

fn stand_in(page: usize) -> ContentHash {
    let mut bytes = *b"the hash of no. ";
    bytes[15] = page as u8;
    ContentHash::from_bytes(bytes)
}

/// Replaces a hash where it stands as bytes, and as text.
fn replace(file: &mut [u8], old: ContentHash, new: ContentHash) {
    let forms = |hash: ContentHash| [hash.to_bytes().to_vec(), hash.to_string().into_bytes()];
    for (old, new) in forms(old).into_iter().zip(forms(new)) {
        for at in Vec::from_iter(memchr::memmem::find_iter(file, &old)) {
            file[at..][..new.len()].copy_from_slice(&new);
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let stored = SAMPLE.1.files();
    let pages = stored.iter().filter(|it| it.0.ends_with(".page"));
    let mut files: Vec<_> = pages.map(|it| it.1.to_vec()).collect();
    files.sort_by_key(|page| page.starts_with(b"OAIN") || page.starts_with(b"OAID"));
    let hashes: Vec<_> = files.iter().map(|page| ContentHash::of(page)).collect();
    let (_, manifest) = stored
        .iter()
        .find(|it| it.0 == "openacre.manifest")
        .unwrap();
    files.push(manifest.split(|&it| it == b'\n').nth(1).unwrap().to_vec());
    for (page, &hash) in hashes.iter().enumerate() {
        files
            .iter_mut()
            .for_each(|file| replace(file, hash, stand_in(page)));
    }
    let seed = join(&files);
    assert_eq!(open(&seed).unwrap().hash(), SAMPLE.0.hash());
    vec![seed, manifest.to_vec()]
}

fn open(input: &[u8]) -> Option<World> {
    let (storage, mut hashes) = (SAMPLE.1.snapshot(), Vec::new());
    let mut files = split(input).into_iter().map(<[u8]>::to_vec).peekable();
    while let Some(mut file) = files.next() {
        for (page, &hash) in hashes.iter().enumerate() {
            replace(&mut file, stand_in(page), hash);
        }
        let hash = *hashes.push_mut(ContentHash::of(&file));
        match files.peek() {
            Some(_) => storage.insert(format!("index/{hash}.page"), file),
            None if !file.starts_with(b"{") => storage.insert("openacre.manifest", file),
            None => {
                let opening = format!("openacre-world 1 {hash}\n");
                storage.insert("openacre.manifest", [opening.as_bytes(), &file].concat());
            }
        }
    }
    black_box(World::latest_hash(&storage));
    World::from_storage(storage).ok()
}

fn run(input: &[u8]) -> Option<()> {
    let world = open(input)?;
    _ = black_box((
        world.verify(|_| {}),
        world.bounds(),
        world.find_entity("spawn"),
    ));
    for id in world.blocks().unwrap_or_default() {
        for cell in world.block(id).iter().flat_map(|block| block.cells()) {
            black_box((cell.bytes_in(Channel::GAME.into()), cell.assets().last()));
            black_box(cell.finer_levels().last());
            _ = black_box((
                world.find_cell(cell.key()),
                world.blocks_under(cell.key().block()),
            ));
        }
    }
    stream([world.clone(), SAMPLE.0.clone(), world]);
    Some(())
}

/// The tickets that are still to be acked.
#[derive(Default)]
struct Tickets(Vec<(ClientId, u64)>);

impl Host for Tickets {
    fn deliver(&mut self, client: ClientId, decision: Decision<'_>) {
        if let Decision::Cell { ticket, .. } = decision {
            self.0.push((client, ticket));
        }
    }
}

/// Walks two clients, one with a tight budget, through each revision in turn.
fn stream(revisions: [World; 3]) {
    let mut scheduler = Scheduler::new(revisions[0].clone(), &Settings::default());
    let (mut tickets, mut now, mut tight) = (Tickets::default(), Duration::ZERO, Limits::default());
    tight.resident_bytes = Some(1500);
    let observers = [Limits::default(), tight].map(|limits| {
        let client = scheduler.add_client(&limits, Channels::ALL);
        _ = scheduler.set_layer(client, "night", LayerState::Active);
        scheduler.add_observer(client, [0.0; 3])
    });
    for revision in revisions {
        _ = scheduler.set_world(revision, &mut tickets);
        for x in [0.0, 0.0, 0.0, 500.0, 500.0, 30.0] {
            for &observer in observers.iter().flatten() {
                _ = scheduler.move_observer(observer, [x, 0.0, 0.0], [0.0; 3]);
            }
            now += Duration::from_secs(1);
            scheduler.plan(now, &mut tickets);
            for (client, ticket) in tickets.0.drain(..) {
                scheduler.ack(client, ticket).unwrap();
            }
        }
    }
}
