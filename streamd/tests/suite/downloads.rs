//! What a remote client is sent, when it has some of the world already.

use std::{fs, net::SocketAddr, path::Path, time::Instant};

use openacre_client::{Client, Delivery, Event, Settings};
use openacre_streamd::{Address, Running, Server};
use openacre_worldpart::*;

use crate::{
    client::settings,
    fixture::{Game, HERE, RANGE, THERE, make_writable, metric},
};

const BYTES: usize = 40_000;
const CHANGED: [i32; 2] = [4, 4];

/// Bytes that compress to about half. Each revision has 50 more in the middle.
fn contents(seed: u64, revision: u8) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes: Vec<_> = (0..BYTES).map(|_| random.u8(..16)).collect();
    bytes.splice(
        BYTES / 2..BYTES / 2,
        vec![revision; 50 * usize::from(revision)],
    );
    bytes
}

/// Each cell has two sections, an asset and a finer level of that. Only one cell's follow `revision`.
fn bake(folder: &Path, revision: u8, compressed: Channels) -> World {
    let grid = Grid::new("near", 64.0, RANGE);
    let revision = |key: CellKey| {
        if [key.x, key.z] == CHANGED {
            revision
        } else {
            0
        }
    };
    let keys = (0..256).map(|place| CellKey::new(grid.id(), place % 16, place / 16));
    let plans: Vec<_> = keys
        .map(|key| (key, ContentHash::of(&[revision(key)])))
        .collect();
    let mut writer = WorldWriter::open(folder, &[grid]).unwrap();
    writer.compress_assets(compressed);
    let build = |place: usize| {
        let key = plans[place].0;
        let part = |number| contents(place as u64 * 4 + number, revision(key));
        let min = [f64::from(key.x) * 64.0, 0.0, f64::from(key.z) * 64.0];
        let max = min.map(|at| at + 64.0);
        let mut cell = CellBuilder::new(key, min, Bounds { min, max });
        cell.section(*b"fill", 1, Channel::RENDER, part(0));
        cell.section(*b"hull", 1, Channel::COLLISION, part(1));
        let asset = writer.put_asset(*b"test", Channel::RENDER, &part(2), None)?;
        let level = writer.put_level(*b"test", Channel::RENDER, &part(3), None, 1)?;
        cell.asset(asset)
            .finer_level(FinerLevel::new(level, asset.hash(), 100.0));
        cell.compress(compressed);
        cell.finish()
    };
    (writer.write_block(&plans, |stale| stale.iter().map(|&it| build(it)).collect())).unwrap();
    writer.commit().unwrap().world
}

struct Daemon {
    _running: Running,
    address: Address,
    metrics: SocketAddr,
    counted: u64,
}

impl Daemon {
    fn start(world: &World, address: &str) -> Self {
        let mut server = Server::bind(
            world.clone(),
            &[address.parse().unwrap()],
            &Default::default(),
        )
        .unwrap();
        Self {
            address: server.addresses()[0].clone(),
            metrics: server.inspect("127.0.0.1:0").unwrap(),
            _running: server.spawn().unwrap(),
            counted: 0,
        }
    }

    fn game(&self, set: impl FnOnce(&mut Settings)) -> Game {
        let mut settings = settings(set);
        settings.delivery = Delivery::Inline;
        Game::new(Client::connect(self.address.clone(), &settings))
    }

    /// The bytes that it takes, since the last visit, for a game to hold all that is here.
    fn visit(&mut self, game: &mut Game, world: &World) -> usize {
        game.go(HERE);
        game.play_until(|it| {
            it.client
                .welcome()
                .is_some_and(|it| it.world == world.hash())
                && it.client.status().idle
        });
        game.assert_covers(world, HERE);
        assert_eq!(game.errors().next(), None);
        let block = world.block(world.blocks().unwrap()[0]).unwrap();
        for cell in game.client.active_cells() {
            let stored = block.find(cell.view().key()).unwrap();
            let whole = world.read_cell(stored.extent()).unwrap();
            let whole = CellView::new(&whole).unwrap();
            assert!(
                cell.view()
                    .sections()
                    .all(|it| whole.section(it.tag) == Some(it))
            );
            for asset in cell
                .assets()
                .iter()
                .filter(|_| stored.bounds().horizontal_distance(HERE) < 100.0)
            {
                let level = world.read_asset(&stored.finer_levels().next().unwrap().asset);
                assert_eq!(
                    game.client.levels_of(asset.hash())[0].data(),
                    &level.unwrap()
                );
            }
        }
        let total = metric(self.metrics, "fetched_bytes_total");
        (total - std::mem::replace(&mut self.counted, total)) as usize
    }
}

const ANY: &str = "127.0.0.1:0";

fn files(folder: &Path) -> Vec<std::path::PathBuf> {
    Vec::from_iter(fs::read_dir(folder).unwrap().map(|it| it.unwrap().path()))
}

#[test]
fn a_change_comes_as_a_delta_from_whichever_revision_is_at_hand() {
    let some = Channels::from(Channel::RENDER);
    for (served, shipped, channels) in [
        (Channels::NONE, Channels::NONE, Channels::ALL),
        (Channels::NONE, Channels::ALL, Channels::ALL),
        (Channels::ALL, Channels::NONE, some),
    ] {
        let [live, installed, cache] = [(); 3].map(|()| tempfile::tempdir().unwrap());
        bake(installed.path(), 0, shipped);
        let world = bake(live.path(), 0, served);
        let mut daemon = Daemon::start(&world, ANY);
        let cached =
            |it: &mut Settings| (it.channels, it.cache) = (channels, Some(cache.path().into()));
        let mut bystander = daemon.game(|it| it.channels = channels);
        let whole = daemon.visit(&mut bystander, &world);
        assert!(whole > 20 * BYTES);
        assert_eq!(daemon.visit(&mut daemon.game(cached), &world), whole);
        let mut returning = daemon.game(cached);
        assert_eq!(daemon.visit(&mut returning, &world), 0);
        assert!(returning.loaded.values().all(|it| it.data().is_mapped()));
        drop(returning);

        let (world, count) = (bake(live.path(), 1, served), files(cache.path()).len());
        let sent = daemon.visit(&mut bystander, &world);
        assert!((1..600).contains(&sent), "{sent} to a bystander");
        let sent = daemon.visit(&mut daemon.game(cached), &world);
        // The cache does not know which level was the old asset's.
        assert!((1..BYTES + BYTES / 10).contains(&sent), "{sent} to a cache");
        assert_eq!(files(cache.path()).len(), count + 2, "the old cell goes");

        // A compressed cell has another hash, so there all come as deltas.
        let mut player = daemon
            .game(|it| (it.channels, it.installed) = (channels, Some(installed.path().into())));
        let sent = daemon.visit(&mut player, &world);
        assert!(
            (1..BYTES / 2).contains(&sent),
            "{sent} to an installed game"
        );
    }
}

#[test]
fn what_is_damaged_on_the_players_disk_is_downloaded() {
    let [live, installed, cache] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    bake(installed.path(), 0, Channels::NONE);
    let world = bake(live.path(), 1, Channels::NONE);
    let mut daemon = Daemon::start(&world, ANY);
    let whole = daemon.visit(
        &mut daemon.game(|it| it.cache = Some(cache.path().into())),
        &world,
    );
    let folders = [
        cache.path().into(),
        installed.path().join("packs"),
        installed.path().join("assets"),
    ];
    for file in folders.iter().flat_map(|it| files(it)) {
        let mut bytes = fs::read(&file).unwrap();
        bytes
            .iter_mut()
            .skip(500)
            .step_by(9000)
            .for_each(|it| *it ^= 1);
        make_writable(&file);
        fs::write(file, bytes).unwrap();
    }
    for expected in [whole, 0] {
        let mut game = daemon.game(|it| {
            (it.cache, it.installed) = (Some(cache.path().into()), Some(installed.path().into()))
        });
        assert_eq!(daemon.visit(&mut game, &world), expected);
    }
}

#[test]
fn a_reconnection_downloads_nothing_again() {
    let folder = tempfile::tempdir().unwrap();
    let (world, address) = (
        bake(folder.path(), 0, Channels::NONE),
        crate::fixture::local_address(folder.path()),
    );
    let mut daemon = Daemon::start(&world, &address);
    let mut game = daemon.game(|_| {});
    daemon.visit(&mut game, &world);
    drop(daemon);
    game.play_until(|it| it.was_disconnected_by(""));
    assert_eq!(Daemon::start(&world, &address).visit(&mut game, &world), 0);
}

#[test]
fn a_slow_link_keeps_its_rate_and_its_budget_through_teleports() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 0, Channels::NONE);
    let (mut daemon, began, rate) = (Daemon::start(&world, ANY), Instant::now(), 4_000_000);
    let mut game =
        daemon.game(|it| (it.bytes_per_second, it.resident_bytes) = (Some(rate), Some(6_000_000)));
    game.budget = 6_000_000;
    for (count, position) in [(2, THERE), (5, HERE), (8, THERE)] {
        game.client.set_observer("player", position).unwrap();
        game.play_until(|it| it.loads >= count);
    }
    let sent = daemon.visit(&mut game, &world);
    // No machine is fast enough to break this bound.
    assert!(sent as f64 <= rate as f64 * (began.elapsed().as_secs_f64() + 0.3));
    assert_eq!(metric(daemon.metrics, "failed_loads_total"), 0);
    assert!(
        !game
            .other_events
            .iter()
            .any(|it| matches!(it, Event::Disconnected(_)))
    );
}

#[test]
fn a_bad_folder_is_named_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("a file");
    fs::write(&file, "").unwrap();
    for wrong in [
        settings(|it| it.cache = Some(file.clone())),
        settings(|it| it.installed = Some(file.clone())),
    ] {
        let error = Client::connect(
            crate::fixture::local_address(folder.path())
                .parse()
                .unwrap(),
            &wrong,
        )
        .unwrap_err();
        assert!(error.to_string().contains("a file"), "{error}");
    }
}
