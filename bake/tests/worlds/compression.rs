//! Compressed worlds: what they store, and what comes back from their files and over the wire.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use fastrand::Rng;
use openacre::worldpart::{
    Blob, CellView, Channel, Channels, ContentHash, select_channels, unpack, unpack_asset,
};
use openacre::{World, WorldSource, inspect};
use openacre_protocol::{
    Ack, ClientMessage, Compression, Decoder, Delivery, Form, Hello, Observer, ServerMessage,
};
use openacre_streamd::{Running, Server};
use tempfile::TempDir;

use crate::commands::{json, run};
use crate::samples::*;

/// The starter with every kind of section, baked into `plain` and `packed`.
fn baked_both_ways() -> (TempDir, [World; 2]) {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "init", 0);
    let text = fs::read_to_string(folder.path().join("world.toml")).unwrap()
        + "[[foliage]]\nname = 'pine'\nmesh = 'pine.glb'\nspacing = 7\ncollision_radius = 0.3\n\
           [[grass]]\nname = 'tuft'\nmesh = 'pine.glb'\nspacing = 1\nmax_slope = 9\n\
           [navmesh]\nregion = [200, 200, 320, 320]\n";
    let worlds = [("plain", false), ("packed", true)].map(|(name, compress)| {
        let grid = format!("loading_range = 128\nhlod_levels = 2\ncompress = {compress}");
        let text = text.replace("loading_range = 256", &grid);
        fs::write(folder.path().join(format!("{name}.toml")), text).unwrap();
        run(&folder, &format!("bake {name}.toml -o {name}"), 0);
        World::open(folder.path().join(name)).unwrap()
    });
    (folder, worlds)
}

fn sections_of(cell: &Blob) -> Vec<([u8; 4], Vec<u8>)> {
    let view = CellView::new(cell).unwrap();
    Vec::from_iter(view.sections().map(|it| (it.tag, it.bytes.to_vec())))
}

type Contents = BTreeMap<String, (u64, Vec<([u8; 4], Vec<u8>)>)>;

/// Every cell and asset, decoded, with its cost in a budget.
fn contents_of(world: &World) -> Contents {
    let mut all = Contents::new();
    for id in world.blocks().unwrap() {
        for cell in world.block(id).unwrap().cells() {
            let sections = sections_of(&world.read_cell(cell.extent()).unwrap());
            all.insert(world.cell_id(cell.key()), (cell.bytes(), sections));
            for asset in cell.assets() {
                let bytes = vec![(asset.kind(), world.read_asset(asset).unwrap().to_vec())];
                all.insert(asset.hash().to_string(), (asset.bytes(), bytes));
            }
        }
    }
    all
}

/// The bytes that come inline for an observer in the middle, by cell or by asset.
fn sent(world: &World, compression: Compression, channels: Channels) -> BTreeMap<String, Blob> {
    let (_server, address) = serve(world);
    let mut socket = TcpStream::connect(address).unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    let mut hello = Hello::default();
    (hello.delivery, hello.compression, hello.channels) = (Delivery::Inline, compression, channels);
    let observer = Observer::new("player", [256.0, 0.0, 256.0]);
    let (mut outbox, mut inbox) = (Form::Binary.opening().to_vec(), vec![0; 64 << 10]);
    for message in [
        ClientMessage::Hello(hello),
        ClientMessage::Observer(observer),
        ClientMessage::Sync,
    ] {
        Form::Binary.encode(&message, &mut outbox);
    }
    let (mut decoder, mut sent) = (Decoder::new(Form::Binary), BTreeMap::new());
    loop {
        socket.write_all(&std::mem::take(&mut outbox)).unwrap();
        let count = socket.read(&mut inbox).unwrap();
        assert!(count > 0, "the daemon hung up");
        decoder.push(&inbox[..count]);
        while let Some(message) = decoder.decode().unwrap() {
            let answer = match message {
                ServerMessage::Load(load) => {
                    sent.insert(load.cell, load.data.unwrap());
                    ClientMessage::Ack(Ack::new(load.ticket))
                }
                ServerMessage::Asset(asset) => {
                    sent.insert(asset.hash.to_string(), asset.data.unwrap());
                    continue;
                }
                ServerMessage::Activate(change) | ServerMessage::Deactivate(change) => {
                    ClientMessage::Ack(Ack::new(change.ticket))
                }
                ServerMessage::Synced(status) if status.idle => return sent,
                ServerMessage::Synced(_) => ClientMessage::Sync,
                ServerMessage::Error(fault) => panic!("{fault}"),
                _ => continue,
            };
            Form::Binary.encode(&answer, &mut outbox);
        }
    }
}

fn serve(world: &World) -> (Running, String) {
    let addresses = ["127.0.0.1:0".parse().unwrap()];
    let server = Server::bind(world.clone(), &addresses, &Default::default()).unwrap();
    let address = server.addresses()[0].to_string();
    (server.spawn().unwrap(), address)
}

#[test]
fn every_kind_shrinks_and_comes_back_exactly_at_the_same_cost() {
    let (folder, [plain, packed]) = baked_both_ways();
    assert!(contents_of(&plain) == contents_of(&packed));
    run(&folder, "verify packed", 0);

    let kinds = inspect::bytes_by_kind(&packed).unwrap();
    for (tag, most) in [
        ("TERR", 0.3),
        ("COLL", 0.1),
        ("NAV0", 0.4),
        ("MESH", 0.5),
        ("FOLI", 0.9),
        ("TRNK", 0.8),
        ("GRAS", 0.6),
    ] {
        let of_kind = kinds.iter().filter(|it| it.kind == tag);
        let [stored, decoded] = of_kind.fold([0; 2], |sum, it| {
            [sum[0] + it.stored_bytes, sum[1] + it.bytes]
        });
        assert!(
            (stored as f64) < most * decoded as f64,
            "{tag}: {stored} of {decoded}"
        );
    }

    // All that is not counted is the manifest, and what pads the cells in their packs.
    let files = ["packs", "assets", "index"]
        .map(|it| fs::read_dir(folder.path().join("packed").join(it)).unwrap());
    let on_disk: u64 = files
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().metadata().unwrap().len())
        .sum();
    let counted: u64 = kinds.iter().map(|it| it.stored_bytes).sum();
    assert!((counted..counted + 64 * packed.cell_count()).contains(&on_disk));
    assert_eq!(
        json(&folder, "inspect packed --bytes")["kinds"],
        serde_json::json!(kinds)
    );
    assert!(run(&folder, "inspect packed --bytes", 0).contains("proxies  TERR"));
}

#[test]
fn a_world_goes_from_plain_to_compressed_and_back_by_a_bake_or_a_patch() {
    let (folder, [plain, packed]) = baked_both_ways();
    let asset_count = |name: &str| {
        fs::read_dir(folder.path().join(name).join("assets"))
            .unwrap()
            .count()
    };
    for (name, world) in [("packed", &packed), ("plain", &plain), ("packed", &packed)] {
        let baked = json(&folder, &format!("bake {name}.toml -o out"));
        assert_eq!(baked["hash"], world.hash().to_string());
        assert_eq!(asset_count("out"), asset_count(name));
    }
    assert_eq!(json(&folder, "bake packed.toml -o out")["rebuilt"], 0);
    for [from, to] in [["packed", "plain"], ["plain", "packed"]] {
        run(&folder, &format!("diff {from} {to} -o {to}.patch"), 0);
        run(&folder, &format!("apply out {to}.patch"), 0);
        run(&folder, "verify out", 0);
        assert_eq!(
            json(&folder, "inspect out"),
            json(&folder, &format!("inspect {to}"))
        );
    }
}

#[test]
fn inline_bytes_are_compressed_as_the_client_asks_whatever_the_bake() {
    let (_folder, [plain, packed]) = baked_both_ways();
    for channels in [Channels::ALL, Channel::COLLISION.into()] {
        let expected = sent(&plain, Compression::Lz4, channels);
        let bytes_of =
            |all: &BTreeMap<String, Blob>| all.values().map(|it| it.len()).sum::<usize>();
        assert!(expected.len() > 20);
        for (world, compression, is_compressed) in [
            (&plain, Compression::Stored, false),
            (&plain, Compression::Always, true),
            (&packed, Compression::Lz4, false),
            (&packed, Compression::Stored, true),
            (&packed, Compression::Always, true),
        ] {
            let all = sent(world, compression, channels);
            assert!(all.keys().eq(expected.keys()));
            assert_eq!(
                bytes_of(&all) * 3 < bytes_of(&expected) * 2,
                is_compressed,
                "{compression:?}"
            );
            for (name, bytes) in all {
                if let Ok(hash) = name.parse::<ContentHash>() {
                    assert!(is_compressed || bytes == expected[&name]);
                    assert!(unpack_asset(bytes, hash).unwrap() == expected[&name]);
                    continue;
                }
                // A reader that knows only LZ4 finds no later codec in the table of sections.
                let word =
                    |at: usize| u32::from_le_bytes(bytes[at..][..4].try_into().unwrap()) as usize;
                let table = &bytes[128 + 40 * word(12) + 28 * word(16)..][..20 * word(20)];
                assert!(is_compressed || table.chunks(20).all(|it| it[6] <= 2));
                assert!(
                    sections_of(&unpack(bytes, channels).unwrap()) == sections_of(&expected[&name])
                );
            }
        }
    }
}

#[test]
fn a_game_gets_cells_and_assets_decoded() {
    let (_folder, [plain, packed]) = baked_both_ways();
    let (expected, (_server, address)) = (contents_of(&plain), serve(&packed));
    let cells = crate::streamed::cells_round(&address, [256.0, 0.0, 256.0]);
    assert!(cells.iter().any(|it| it.assets().len() > 1));
    for cell in cells {
        assert!((cell.bytes(), sections_of(cell.data())) == expected[cell.id()]);
        for asset in cell.assets() {
            let found = vec![(asset.kind(), asset.data().to_vec())];
            assert!((asset.bytes(), found) == expected[&asset.hash().to_string()]);
        }
    }
}

#[test]
fn any_ground_and_its_collision_come_back_exactly_with_or_without_the_render_channel() {
    for seed in 0..25 {
        let mut source = rough_world(&mut Rng::with_seed(seed));
        source.grids[0].hlod_levels = 2;
        let expected = contents_of(&bake(&source));
        source.grids[0].compress = Channels::ALL;
        let packed = bake(&source);
        assert!(contents_of(&packed) == expected, "seed {seed}");
        for id in packed.blocks().unwrap() {
            for cell in packed.block(id).unwrap().cells() {
                let (stored, channels) = (
                    packed.read(cell.extent()).unwrap(),
                    Channel::COLLISION.into(),
                );
                let all = &expected[&packed.cell_id(cell.key())].1;
                for stored in [select_channels(&stored, channels).unwrap(), stored] {
                    let found = sections_of(&unpack(stored, channels).unwrap());
                    let is_collision = |it: &&([u8; 4], Vec<u8>)| it.0 == *b"COLL";
                    assert!(
                        found
                            .iter()
                            .filter(is_collision)
                            .eq(all.iter().filter(is_collision)),
                        "seed {seed}"
                    );
                }
            }
        }
    }
}

#[test]
fn a_damaged_asset_or_section_is_named() {
    let (folder, [_, packed]) = baked_both_ways();
    let block = packed.block(packed.blocks().unwrap()[0]).unwrap();
    let cell = block.cells().next().unwrap();
    let asset = cell.assets().find(|it| it.is_compressed()).unwrap();
    let whole = packed.read(asset.extent()).unwrap();
    let expected = packed.read_asset(asset).unwrap();
    // The first 40 bytes say what it is, and are checked when the file is read.
    for place in 40..whole.len() {
        let mut damaged = whole.to_vec();
        damaged[place] ^= 0x10;
        let decoded = unpack_asset(damaged.into(), asset.hash());
        assert!(
            decoded.is_err() || decoded == Ok(expected.clone()),
            "byte {place}"
        );
    }
    let file = folder.path().join("packed").join(asset.extent().file());
    for place in [0, 4, 8, 24, 40, whole.len() - 1] {
        let mut damaged = whole.to_vec();
        damaged[place] ^= 0x10;
        fs::remove_file(&file).unwrap();
        fs::write(&file, damaged).unwrap();
        let faults = World::open(folder.path().join("packed"))
            .unwrap()
            .verify(drop)
            .faults;
        assert_eq!(
            faults[0].0,
            format!("asset {}", asset.hash()),
            "byte {place}"
        );
    }

    // No checksum covers the table of sections. Its first entry is the terrain's.
    let mut stored = packed.read(cell.extent()).unwrap().to_vec();
    let entry = stored.windows(4).position(|it| it == b"TERR").unwrap();
    stored[entry + 12] -= 16;
    let error = unpack(stored.into(), Channels::ALL)
        .unwrap_err()
        .to_string();
    assert!(error.starts_with("section TERR: "), "{error}");
}

#[test]
fn an_asset_is_compressed_in_every_grid_if_it_is_in_one() {
    let folder = tempfile::tempdir().unwrap();
    run(&folder, "init", 0);
    let mut source = WorldSource::read(folder.path().join("world.toml")).unwrap();
    source
        .grids
        .push(openacre::source::Grid::new("far", 512.0, 512.0));
    let output = folder.path().join("out");
    for compress in [Channels::NONE, Channel::RENDER.into(), Channels::NONE] {
        source.grids[1].compress = compress;
        let world = openacre::bake(&source, &output, &Default::default())
            .unwrap()
            .world;
        let kinds = inspect::bytes_by_kind(&world).unwrap();
        let is_compressed = |tag| {
            kinds
                .iter()
                .any(|it| it.kind == tag && it.stored_bytes < it.bytes)
        };
        assert_eq!(
            ["MESH", "SHAP", "TERR"].map(is_compressed),
            [compress != Channels::NONE, false, false]
        );
        assert!(world.verify(drop).is_whole());
    }
}

#[test]
fn a_trip_loads_as_much_from_either_bake_and_waits_for_no_unload() {
    let (folder, _) = baked_both_ways();
    let places = [30.0, 250.0, 480.0].map(|at| [at, 0.0, at]);
    let distinct = |name: &str, places: &[[f64; 3]], threads| {
        let trip = openacre::bench::travel(&folder.path().join(name), places, threads).unwrap();
        std::collections::HashSet::<_>::from_iter(trip.loaded).len()
    };
    let all = distinct("plain", &places, 0);
    assert!(all > distinct("plain", &places[..1], 0));
    assert_eq!([0, 2].map(|it| distinct("packed", &places, it)), [all; 2]);
}
