//! The Rust client, against a daemon and in-process.

use std::{
    io,
    sync::{Arc, Mutex},
    thread::{self, ThreadId},
};

use openacre_client::{Client, Delivery, Event, Settings};
use openacre_worldpart::{FolderStorage, Storage, World};

use crate::fixture::{Game, HERE, THERE, bake, local_address, serve};

pub(crate) fn settings(set: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::default();
    set(&mut settings);
    settings
}

#[test]
fn every_link_and_delivery_streams_the_same_cells_and_finds_entities() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 3000, |_, _| 1);
    let (_tcp_server, tcp) = serve(&world, "127.0.0.1:0", &Default::default());
    let (_local_server, local) = serve(&world, &local_address(folder.path()), &Default::default());
    for delivery in [Delivery::Mapped, Delivery::Copied, Delivery::Inline] {
        let with_threads = |threads| settings(|it| (it.delivery, it.threads) = (delivery, threads));
        for client in [
            Client::connect(tcp.clone(), &with_threads(2)),
            Client::connect(local.clone(), &with_threads(2)),
            Client::in_process(world.clone(), &with_threads(2)),
            Client::in_process(world.clone(), &with_threads(0)),
        ] {
            let mut game = Game::new(client);
            game.client.find_entity("spawn");
            game.client.find_entity("nobody");
            for position in [HERE, THERE] {
                game.client.set_observer("player", position).unwrap();
                assert!(
                    !game.client.is_ready(),
                    "a teleport brings the loading screen back at once"
                );
                game.go(position);
                game.assert_covers(&world, position);
            }
            assert!(
                game.loaded
                    .values()
                    .all(|cell| cell.data().is_mapped() == (delivery == Delivery::Mapped))
            );

            game.play_until(|game| game.other_events.len() == 3);
            let [
                Event::Connected,
                Event::Entity(spawn),
                Event::Entity(nobody),
            ] = &game.other_events[..]
            else {
                panic!("{:?}", game.other_events);
            };
            let found = spawn.found.as_ref().unwrap();
            assert_eq!(
                (&*found.cell, found.position, &nobody.found),
                ("near.15.15", [960.0, 0.0, 960.0], &None)
            );

            assert!(game.client.remove_observer("player"));
            game.play_until(|game| game.client.status().idle);
            assert!(
                game.loaded.is_empty()
                    && game.assets.is_empty()
                    && game.client.resident_bytes() == 0
            );
        }
    }
}

#[test]
fn after_the_daemon_restarts_only_what_changed_is_loaded_and_no_hole_opens() {
    let folder = tempfile::tempdir().unwrap();
    let address = local_address(folder.path());
    let mut game = Game::new(Client::connect(
        address.parse().unwrap(),
        &Settings::default(),
    ));
    game.play_until(|game| game.was_disconnected_by(""));
    let server = serve(
        &bake(folder.path(), 3000, |_, _| 1),
        &address,
        &Default::default(),
    );
    game.go(HERE);
    let (loads, shown) = (game.loads, game.active.len());

    drop(server);
    game.play_until(|game| game.was_disconnected_by("the daemon is stopping"));
    assert!(!game.client.is_ready());
    let world = bake(
        folder.path(),
        3000,
        |x, z| if (x, z) == (4, 4) { 2 } else { 1 },
    );
    let _server = serve(&world, &address, &Default::default());
    game.play_until(|game| {
        assert_eq!(game.active.len(), shown, "a hole opened");
        game.client.status().idle
    });
    assert_eq!(game.loads, loads + 1);
    game.assert_covers(&world, HERE);
}

#[test]
fn a_tight_budget_holds_while_cells_from_before_a_restart_give_way() {
    let folder = tempfile::tempdir().unwrap();
    let (world, address) = (
        bake(folder.path(), 3000, |_, _| 1),
        local_address(folder.path()),
    );
    let mut game = Game::new(Client::connect(
        address.parse().unwrap(),
        &settings(|it| it.resident_bytes = Some(40_000)),
    ));
    game.budget = 40_000;
    for position in [HERE, THERE, [730.0, 0.0, 700.0]] {
        let server = serve(&world, &address, &Default::default());
        game.go(position);
        assert!(game.client.status().over_budget && game.client.resident_bytes() > 36_000);
        assert_eq!(
            game.client.resident_bytes(),
            game.client.status().resident_bytes,
            "the two sides disagree"
        );
        drop(server);
        game.play_until(|game| game.client.welcome().is_none());
    }
}

#[test]
fn a_load_that_the_game_has_not_finished_is_not_activated_even_by_a_new_daemon() {
    let folder = tempfile::tempdir().unwrap();
    let (world, address) = (
        bake(folder.path(), 100, |_, _| 1),
        local_address(folder.path()),
    );
    let mut game = Game::new(Client::connect(
        address.parse().unwrap(),
        &settings(|it| it.loads_in_flight = Some(3)),
    ));
    game.unfinished = Some(Vec::new());
    game.client.set_observer("player", HERE).unwrap();
    for _ in 0..2 {
        let server = serve(&world, &address, &Default::default());
        // The second daemon's offers raise no event, so only its charge shows that all three are made.
        game.play_until(|game| {
            game.loads == 3 && game.client.status().resident_bytes == game.client.resident_bytes()
        });
        assert_eq!(server.0.stop().unwrap().loads_in_flight, 3);
        game.play_until(|game| game.client.welcome().is_none());
        assert!(game.active.is_empty());
    }
    let _server = serve(&world, &address, &Default::default());
    game.unfinished = None;
    game.go(HERE);
    game.assert_covers(&world, HERE);
}

#[test]
fn a_client_that_cannot_see_the_daemons_folder_turns_to_inline_delivery() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 100, |_, _| 1);
    let (_server, address) = serve(&world, "127.0.0.1:0", &Default::default());
    std::fs::remove_file(folder.path().join("openacre.manifest")).unwrap();
    let mut game = Game::new(Client::connect(address, &Settings::default()));
    game.go(HERE);
    game.assert_covers(&world, HERE);
    assert!(
        game.loaded.values().all(|cell| !cell.data().is_mapped()) && !game.was_disconnected_by("")
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_pack_cut_short_after_it_was_verified_kills_neither_the_daemon_nor_the_game() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 3000, |_, _| 1);
    let (_server, address) = serve(&world, "127.0.0.1:0", &Default::default());
    let mut first = Game::new(Client::connect(address.clone(), &Settings::default()));
    first.go(THERE);
    let mut game = Game::new(Client::connect(address, &Settings::default()));
    game.go([0.0; 3]);

    let pack = world
        .find_cell(world.cell_key("near.12.10").unwrap())
        .unwrap()
        .unwrap()
        .file();
    crate::fixture::make_writable(&folder.path().join(&pack));
    std::fs::File::options()
        .write(true)
        .open(folder.path().join(pack))
        .unwrap()
        .set_len(400_000)
        .unwrap();
    game.go(THERE);
    assert!(
        game.other_events.iter().any(
            |event| matches!(event, Event::Error(fault) if fault.message.contains("cut short"))
        )
    );
    assert!(!game.client.is_ready());
}

#[test]
fn a_daemon_that_falls_silent_is_given_up_on() {
    let mute = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let impatient = settings(|it| it.silence_timeout = std::time::Duration::from_millis(100));
    let mut game = Game::new(Client::connect(
        mute.local_addr().unwrap().to_string().parse().unwrap(),
        &impatient,
    ));
    game.play_until(|game| game.was_disconnected_by("does not answer"));
    assert!(game.client.welcome().is_none());
}

/// Stands in for a pak file: it cannot map, and it notes who reads cells.
struct Pak(FolderStorage, Arc<Mutex<Vec<ThreadId>>>);

impl Storage for Pak {
    fn length(&self, file: &str) -> io::Result<u64> {
        self.0.length(file)
    }

    fn read_at(&self, file: &str, offset: u64, into: &mut [u8]) -> io::Result<()> {
        self.1
            .lock()
            .unwrap()
            .extend(file.ends_with(".pack").then(|| thread::current().id()));
        self.0.read_at(file, offset, into)
    }
}

#[test]
fn over_the_games_own_storage_reads_are_rationed_on_its_thread_or_kept_off_it() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 100, |_, _| 1);
    for threads in [0, 2] {
        let readers = Arc::new(Mutex::new(Vec::new()));
        let pak =
            World::from_storage(Pak(FolderStorage::new(folder.path()), readers.clone())).unwrap();
        let mut game = Game::new(Client::in_process(
            pak,
            &settings(|it| (it.threads, it.reads_per_poll) = (threads, 2)),
        ));
        game.client.set_observer("player", HERE).unwrap();
        game.play_until(|game| {
            let readers = std::mem::take(&mut *readers.lock().unwrap());
            assert!(
                readers
                    .iter()
                    .all(|&reader| (reader == thread::current().id()) == (threads == 0))
            );
            assert!(threads > 0 || readers.len() <= 2);
            game.client.is_ready()
        });
        game.assert_covers(&world, HERE);

        game.client.set_observer("player", THERE).unwrap();
        game.frame();
        drop(game);
        assert_eq!(
            Arc::strong_count(&readers),
            1,
            "dropped in mid-load, the client still holds the storage"
        );
    }
}

#[test]
fn a_session_that_ends_in_mid_swap_leaves_no_old_revision_behind() {
    let folder = tempfile::tempdir().unwrap();
    let (address, usual) = (local_address(folder.path()), Default::default());
    let server = serve(&bake(folder.path(), 3000, |_, _| 1), &address, &usual);
    let mut game = Game::new(Client::connect(server.1.clone(), &Settings::default()));
    game.go(HERE);
    game.unfinished = Some(Vec::new());
    bake(folder.path(), 3000, |_, _| 2);
    game.play_until(|game| game.loaded.len() > game.active.len() + 10);
    drop(server);
    game.play_until(|game| game.was_disconnected_by(""));
    game.unfinished = None;

    let world = bake(folder.path(), 3000, |_, _| 3);
    let _server = serve(&world, &address, &usual);
    game.go(HERE);
    game.assert_covers(&world, HERE);
}
