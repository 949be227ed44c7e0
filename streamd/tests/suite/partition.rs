//! Layers, channels, proxies, observers and revisions, through every kind of link.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use openacre_client::{
    Cause, Channel, Client, ContentHash, Delivery, Event, Explain, LayerState, Observer, Settings,
    Target, World,
};
use openacre_streamd::Running;

use crate::{
    client::settings,
    fixture::{Game, HERE, THERE, bake_rich, local_address, serve},
};

/// A game on each kind of link, with the server that it needs.
fn games(world: &World, set: impl Fn(&mut Settings)) -> Vec<(Game, Option<Running>)> {
    let links = [
        (true, Delivery::Mapped),
        (true, Delivery::Inline),
        (false, Delivery::Mapped),
        (false, Delivery::Copied),
    ];
    let game = |(is_remote, delivery): (bool, Delivery)| {
        let mut settings = settings(&set);
        (settings.delivery, settings.threads) =
            (delivery, usize::from(delivery == Delivery::Mapped));
        let mut daemon = openacre_streamd::Settings::default();
        daemon.follows_folder = false;
        let (server, address) = is_remote
            .then(|| serve(world, "127.0.0.1:0", &daemon))
            .unzip();
        let client = match address {
            Some(address) => Client::connect(address, &settings),
            None => Client::in_process(world.clone(), &settings),
        };
        (Game::new(client), server)
    };
    links.map(game).into()
}

fn observer(position: [f64; 3], set: impl FnOnce(&mut Observer)) -> Observer {
    let mut observer = position.into();
    set(&mut observer);
    observer
}

#[test]
fn proxies_and_layers_reach_the_game_decoded_with_no_hole_in_any_frame() {
    let folder = tempfile::tempdir().unwrap();
    for (mut game, _server) in games(&bake_rich(folder.path(), 4, |_, _| 7), |_| {}) {
        let swaps = Arc::new(AtomicUsize::new(0));
        let counter = swaps.clone();
        game.client.on_event(move |event| {
            if matches!(event, Event::Deactivate(_, receipt) if receipt.swap().is_some()) {
                counter.fetch_add(1, Ordering::Relaxed);
            }
        });
        game.go([-150.0, 0.0, 128.0]);
        for position in [[128.0; 3], [420.0, 0.0, 128.0]] {
            game.client.set_observer("player", position).unwrap();
            game.play_until(|game| {
                assert_eq!(game.ground(), 16);
                game.client.status().idle
            });
        }
        assert!(swaps.load(Ordering::Relaxed) >= 4);

        game.go([128.0; 3]);
        let fill = |cell: &openacre_client::Cell| {
            cell.view().section(*b"fill").unwrap().bytes == [7; 4000]
        };
        assert!(game.active.len() == 16 && game.client.active_cells().all(fill));
        for (state, shown) in [(LayerState::Active, 20), (LayerState::Loaded, 16)] {
            game.client.set_layer("night", state);
            game.play_until(|game| game.client.status().idle);
            assert_eq!((game.active.len(), game.loaded.len()), (shown, 26));
        }
    }
}

#[test]
fn a_game_server_gets_only_collision_and_pays_only_for_that() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake_rich(folder.path(), 4, |_, _| 7);
    for (mut game, _server) in games(&world, |it| it.channels = Channel::COLLISION.into()) {
        game.go([128.0; 3]);
        assert!(game.loaded.len() == 16 && game.assets.is_empty());
        for cell in game.loaded.values() {
            assert!(
                cell.view().section(*b"hull").is_some() && cell.view().section(*b"fill").is_none()
            );
            assert!(cell.data().len() as u64 <= cell.bytes() && cell.bytes() < 1500);
        }
        assert_eq!(
            game.client.resident_bytes(),
            game.client.status().resident_bytes
        );
    }
}

#[test]
fn a_preload_signals_its_end_and_a_teleport_blocks_only_its_own_observer() {
    let folder = tempfile::tempdir().unwrap();
    for (mut game, _server) in games(&bake_rich(folder.path(), 16, |_, _| 1), |_| {}) {
        let player = |position| observer(position, |it| it.must_have = Some(30.0));
        game.client.set_observer("stays", player(HERE)).unwrap();
        game.go(HERE);
        game.client
            .set_observer("gate", observer(THERE, |it| it.target = Target::Loaded))
            .unwrap();
        let shown = game.active.len();
        game.play_until(|game| {
            assert!(game.client.is_ready() && game.active.len() == shown);
            game.states
                .iter()
                .any(|state| state.id == "gate" && state.ready)
        });
        game.play_until(|game| game.client.status().idle);

        let loads = game.loads;
        game.client.set_observer("player", player(THERE)).unwrap();
        assert!(game.client.is_blocked() && game.client.observer("player").unwrap().blocked);
        game.play_until(|game| {
            assert!(game.client.observer("stays").unwrap().ready);
            !game.client.is_blocked()
        });
        assert!(game.active.contains_key("near.12.10") && game.loads == loads);
    }
}

#[test]
fn a_load_that_the_game_fails_comes_again() {
    let folder = tempfile::tempdir().unwrap();
    for (mut game, _server) in games(&bake_rich(folder.path(), 2, |_, _| 1), |_| {}) {
        game.failures = 2;
        game.go([0.0; 3]);
        assert!(game.client.is_ready() && (game.loads, game.active.len()) == (5 + 2, 4));
    }
}

#[test]
fn a_world_that_is_handed_over_swaps_its_changed_cells_in_one_frame() {
    let folder = tempfile::tempdir().unwrap();
    let first = bake_rich(folder.path(), 16, |_, _| 1);
    let second = bake_rich(folder.path(), 16, |x, z| {
        1 + u8::from(x == 4 && (3..6).contains(&z))
    });
    for (mut game, server) in games(&first, |it| {
        (it.world, it.loads_in_flight) = (Some(first.hash()), Some(1))
    }) {
        game.go(HERE);
        let (loads, before) = (game.loads, game.active.clone());
        match &server {
            Some(server) => server.handle().set_world(second.clone()),
            None => assert!(game.client.set_world(second.clone())),
        }
        game.play_until(|game| {
            let changed = before
                .iter()
                .filter(|(id, hash)| game.active[*id] != **hash)
                .count();
            assert!(changed == 0 || changed == 3, "half a crater was shown");
            changed == 3 && game.client.status().idle
        });
        assert_eq!(
            (game.loads - loads, game.client.welcome().unwrap().world),
            (3, second.hash())
        );
        let [
            Event::Connected,
            Event::Revised(_),
            Event::WorldMismatch { found, .. },
        ] = &game.other_events[..]
        else {
            panic!("{:?}", game.other_events);
        };
        assert_eq!(*found, second.hash());
    }
}

#[test]
fn after_a_restart_the_game_keeps_its_detail_and_never_sees_the_proxies() {
    let folder = tempfile::tempdir().unwrap();
    let (world, address) = (
        bake_rich(folder.path(), 16, |_, _| 1),
        local_address(folder.path()),
    );
    let one =
        settings(|it| (it.loads_in_flight, it.world) = (Some(1), Some(ContentHash::of(b"old"))));
    let mut game = Game::new(Client::connect(address.parse().unwrap(), &one));
    game.client.set_layer("night", LayerState::Active);
    let server = serve(&world, &address, &Default::default());
    game.go([300.0, 0.0, 100.0]);
    assert!(
        game.other_events
            .iter()
            .any(|it| matches!(it, Event::WorldMismatch { .. }))
    );
    let (loads, shown) = (game.loads, game.active.clone());
    drop(server);
    game.play_until(|game| game.client.welcome().is_none());
    let _server = serve(&world, &address, &Default::default());
    game.play_until(|game| {
        assert_eq!((game.loads, &game.active), (loads, &shown));
        game.client.status().idle
    });
    game.go(THERE);
    assert!(game.client.is_ready() && game.active.contains_key("near.12.10"));
}

#[test]
fn one_client_can_ask_why_another_lacks_a_cell() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = serve(
        &bake_rich(folder.path(), 16, |_, _| 1),
        "127.0.0.1:0",
        &Default::default(),
    );
    let mut game = Game::new(Client::connect(
        address.clone(),
        &settings(|it| it.name = Some("xbox".into())),
    ));
    game.go([10.0; 3]);
    let mut tool = Game::new(Client::connect(address, &Settings::default()));
    tool.play_until(|tool| tool.client.welcome().is_some());
    let mut ask = |at: [f64; 3]| {
        let mut request = Explain::default();
        (request.at, request.client) = (Some(at), Some("xbox".into()));
        tool.client.explain(request);
        tool.play_until(|tool| matches!(tool.other_events.last(), Some(Event::Explained(_))));
        let Some(Event::Explained(answer)) = tool.other_events.pop() else {
            unreachable!()
        };
        answer.clients[0]
            .cells
            .iter()
            .map(|it| it.cause)
            .collect::<Vec<_>>()
    };
    assert_eq!(
        ask([10.0; 3]),
        [
            Cause::InRange,
            Cause::LayerUnloaded,
            Cause::Replaced,
            Cause::LayerUnloaded
        ]
    );
    assert_eq!(ask([200.0; 3]), [Cause::OutOfRange, Cause::InRange]);
    assert_eq!(
        ask([200.0, 0.0, 100.0]),
        [Cause::Sibling, Cause::Replaced, Cause::LayerUnloaded]
    );
}
