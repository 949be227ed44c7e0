//! No client harms another, learns where it is, or takes the daemon's memory.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpStream},
};

use openacre_client::Client;
use openacre_streamd::{Server, ServerError, Settings};
use serde_json::json;

use crate::{
    fixture::{Game, HERE, PATIENCE, bake, http, metric, serve, wait_until},
    operations::inspected,
    wire::{Bare, observer},
};

#[test]
fn silent_connections_keep_out_no_client_and_no_health_check() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    let world = bake(folder.path(), 10, |_, _| 1);
    (settings.max_connections, settings.hello_timeout) = (2, PATIENCE);
    let (_server, address, web) = inspected(folder.path(), &settings);
    let dial = |_| [address.to_string(), web.to_string()].map(|it| TcpStream::connect(it).unwrap());
    let _silent: Vec<_> = (0..100).map(dial).collect();
    assert!(http(web, "GET /health HTTP/1.1").contains("\"ok\""));
    let mut game = Game::new(Client::connect(address, &Default::default()));
    game.go(HERE);
    game.assert_covers(&world, HERE);
}

#[test]
fn unfinished_messages_have_a_limit_in_all_and_a_large_one_is_read_in_its_turn() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 10, |_, _| 1);
    let (_server, address, web) = inspected(folder.path(), &Settings::default());
    let start = format!(r#"{{"type":"sync","pad":"{}"#, "a".repeat(15_000_000));
    let flood = |_| {
        let mut bare = Bare::greeted(&address, "mapped");
        _ = bare.socket().write_all(start.as_bytes());
        bare
    };
    let flooding: Vec<_> = (0..20).map(flood).collect();
    // 128 MiB hold no more.
    wait_until("the rest are closed", || metric(web, "clients") <= 8);
    drop(flooding);

    let mut bare = Bare::greeted(&address, "mapped");
    let mut large = observer(0, HERE);
    large["pad"] = "a".repeat(3_000_000).into();
    bare.send(large).send(json!({"type": "sync"}));
    assert!(bare.until("synced")["wanted_cells"].as_u64() > Some(20));
}

#[test]
fn a_client_that_has_closed_its_half_gets_every_answer() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = serve(
        &bake(folder.path(), 10, |_, _| 1),
        "127.0.0.1:0",
        &Settings::default(),
    );
    let mut socket = TcpStream::connect(address.to_string()).unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let search = json!({"type": "find_entity", "id": "spawn"});
    let (hello, sync) = (
        json!({"type": "hello", "version": 1}),
        json!({"type": "sync"}),
    );
    // As a shell's `printf` leaves it, the last line has no break.
    let lines = format!("{hello}\n{}\n{search}\n{search}\n{sync}", observer(0, HERE));
    socket.write_all(lines.as_bytes()).unwrap();
    socket.shutdown(Shutdown::Write).unwrap();
    let mut answers = String::new();
    socket.read_to_string(&mut answers).unwrap();
    let count = |kind: &str| answers.matches(&format!(r#""type":"{kind}""#)).count();
    assert_eq!(["welcome", "entity", "synced"].map(count), [1, 2, 1]);
}

#[test]
fn only_the_operator_token_shows_other_clients() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    bake(folder.path(), 10, |_, _| 1);
    (settings.token, settings.operator_token) = (Some("play".into()), Some("watch".into()));
    let (_server, address, web) = inspected(folder.path(), &settings);
    let greeted = |name: &str, token: &str| {
        let mut bare = Bare::dial(&address);
        bare.send(json!({"type": "hello", "version": 1, "name": name, "token": token}));
        bare.send(observer(0, HERE))
            .send(json!({"type": "sync"}))
            .until("synced");
        bare
    };
    let [_hiding, mut seeking] = ["hiding", "seeking"].map(|name| greeted(name, "play"));
    let explain = |client: &str| json!({"type": "explain", "at": HERE, "client": client});
    let refusals =
        ["*", "hiding", "1", "nobody"].map(|it| seeking.send(explain(it)).until("error"));
    assert!(refusals.iter().all(|it| *it == refusals[0]));
    assert!(
        refusals[0]["message"]
            .as_str()
            .unwrap()
            .contains("operator")
    );
    let own = seeking.send(explain("seeking")).until("explained");
    assert_eq!(own["clients"].as_array().unwrap().len(), 1);
    let all = greeted("operator", "watch")
        .send(explain("*"))
        .until("explained");
    assert_eq!(all["clients"][0]["name"], "hiding");

    for (target, for_players) in [
        ("world", 200),
        ("state?area=0,0,1,1", 403),
        ("explain?cell=near.4.4", 403),
    ] {
        let status = |token| {
            http(
                web,
                &format!("GET /api/{target} HTTP/1.1\r\nAuthorization: Bearer {token}"),
            )[9..12]
                .parse::<u16>()
        };
        assert_eq!(
            [status("play"), status("watch")],
            [Ok(for_players), Ok(200)],
            "{target}"
        );
    }
}

#[test]
fn an_empty_token_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 10, |_, _| 1);
    let fields: [fn(&mut Settings) -> &mut Option<String>; 3] = [
        |it| &mut it.token,
        |it| &mut it.edit_token,
        |it| &mut it.operator_token,
    ];
    for field in fields {
        let mut settings = Settings::default();
        *field(&mut settings) = Some(String::new());
        assert!(matches!(
            Server::bind(world.clone(), &[], &settings),
            Err(ServerError::BadToken(_))
        ));
    }
}

#[test]
fn a_client_whose_planning_takes_many_passes_is_answered_as_if_it_took_one() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    let world = bake(folder.path(), 10, |_, _| 1);
    settings.stream.schedule.steps_per_pass = Some(10);
    let (_server, address) = serve(&world, "127.0.0.1:0", &settings);
    let mut game = Game::new(Client::connect(address, &Default::default()));
    for position in [HERE, [900.0, 0.0, 100.0]] {
        for id in 0..200 {
            let mut observer = openacre_client::Observer::from(position);
            observer.must_have = Some(50.0);
            game.client.set_observer(&id.to_string(), observer).unwrap();
        }
        game.go(position);
        game.assert_covers(&world, position);
        let ready = game
            .states
            .drain(..)
            .filter(|it| it.ready && it.id != "player");
        assert_eq!(ready.count(), 200);
    }
}

#[test]
fn clients_that_stop_reading_give_up_the_memory_that_another_needs() {
    let (folder, mut settings) = (tempfile::tempdir().unwrap(), Settings::default());
    let world = bake(folder.path(), 500_000, |x, z| (x * 16 + z) as u8);
    settings.stream.copied_bytes = Some(400_000);
    settings.stream.schedule.ack_timeout = Some(PATIENCE / 4);
    let (_server, address, web) = inspected(folder.path(), &settings);
    let mut stuck = Bare::greeted(&address, "inline");
    for id in 0..4 {
        stuck.send(observer(id, [id as f64 * 250.0, 0.0, 800.0]));
    }
    wait_until("it is sent cells", || metric(web, "loads_in_flight") > 0);
    let inline = crate::client::settings(|it| it.delivery = openacre_client::Delivery::Inline);
    let mut game = Game::new(Client::connect(address, &inline));
    for position in [HERE, [900.0, 0.0, 100.0]] {
        game.go(position);
        game.assert_covers(&world, position);
    }
    assert_eq!(metric(web, "ack_timeouts_total"), 0);
}
