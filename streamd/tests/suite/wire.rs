//! Clients that are rude, stuck or gone, speaking JSON over a bare socket.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
    time::Duration,
};

use openacre_client::{Client, ErrorCode};
use openacre_streamd::{
    Address, Server, ServerError, Settings, World,
    edit::{Edit, EditError, EditList, Edited, Editor, Op, Reply},
};
use openacre_worldpart::schedule::Totals;
use serde_json::{Value, json};

use crate::{
    fixture::{Game, HERE, PATIENCE, bake, metric, serve, wait_until},
    operations::inspected,
};

pub(crate) struct Bare(BufReader<TcpStream>);

impl Bare {
    pub(crate) fn dial(address: &Address) -> Self {
        let stream = TcpStream::connect(address.to_string()).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.set_nodelay(true).unwrap();
        Self(BufReader::new(stream))
    }

    pub(crate) fn greeted(address: &Address, delivery: &str) -> Self {
        let mut bare = Self::dial(address);
        bare.send(json!({"type": "hello", "version": 1, "delivery": delivery}))
            .until("welcome");
        bare
    }

    pub(crate) fn send(&mut self, message: Value) -> &mut Self {
        self.0
            .get_mut()
            .write_all(format!("{message}\n").as_bytes())
            .unwrap();
        self
    }

    pub(crate) fn socket(&mut self) -> &mut TcpStream {
        self.0.get_mut()
    }

    fn next(&mut self) -> Option<Value> {
        let mut line = String::new();
        self.0.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    pub(crate) fn until(&mut self, kind: &str) -> Value {
        std::iter::from_fn(|| self.next())
            .find(|message| message["type"] == kind)
            .expect("the daemon hung up")
    }

    pub(crate) fn assert_thrown_out(&mut self, words: &str) {
        let error = self.until("error");
        assert!(
            error["fatal"] == true && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
        assert_eq!(self.next(), None);
    }
}

pub(crate) fn observer(id: usize, position: [f64; 3]) -> Value {
    json!({"type": "observer", "id": id.to_string(), "position": position})
}

#[test]
fn a_bad_message_gets_an_error_and_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::default();
    settings.stream.schedule.max_observers = 1;
    let (_server, address) = serve(&bake(folder.path(), 10, |_, _| 1), "127.0.0.1:0", &settings);
    let mut bare = Bare::greeted(&address, "mapped");
    let before = bare
        .send(observer(0, HERE))
        .send(json!({"type": "sync"}))
        .until("synced")["wanted_cells"]
        .clone();
    for (message, words, code) in [
        (json!({"type": "dance"}), "dance", "unsupported"),
        (json!([1, 2]), "JSON object", "bad_message"),
        (
            json!({"type": "observer", "id": "0", "position": [1, null, 3]}),
            "position[1]",
            "bad_message",
        ),
        (
            json!({"type": "observer", "id": "x".repeat(100_000), "position": [1, 2, 3]}),
            "256 bytes",
            "invalid_value",
        ),
        (
            observer(1, [0.0; 3]),
            "at most 1 observers",
            "limit_reached",
        ),
        (
            json!({"type": "remove_observer", "id": "ghost"}),
            "ghost",
            "no_such_observer",
        ),
        (
            json!({"type": "ack", "ticket": 987_654_321}),
            "987654321",
            "no_such_ticket",
        ),
        (
            json!({"type": "hello", "version": 1}),
            "already",
            "bad_message",
        ),
        (
            json!({"type": "layer", "name": "day", "state": "active"}),
            "no layer",
            "no_such_layer",
        ),
        (
            json!({"type": "layer", "name": "day", "state": "on"}),
            "unloaded",
            "bad_message",
        ),
        (
            json!({"type": "fail", "ticket": 987_654_321}),
            "987654321",
            "no_such_ticket",
        ),
        (
            json!({"type": "explain", "cell": "far.1.1"}),
            "far.1.1",
            "no_such_cell",
        ),
        (
            json!({"type": "observer", "id": "0", "position": [0, 0, 0], "range_scale": 1e9}),
            "range_scale",
            "invalid_value",
        ),
        (
            json!({"type": "observer", "id": "0", "position": [0, 0, 0], "shape": "cone"}),
            "cylinder",
            "bad_message",
        ),
        (
            json!({"type": "edit", "id": "e", "op": "remove", "prop": "gate"}),
            "no edits",
            "edits_disabled",
        ),
        (
            json!({"type": "edit", "id": "e", "op": "melt"}),
            "melt",
            "unsupported",
        ),
    ] {
        let error = bare.send(message).until("error");
        assert_eq!(error["code"], code, "{error}");
        assert!(
            error["fatal"] == false && error["message"].as_str().unwrap().contains(words),
            "{error}"
        );
    }
    assert_eq!(
        bare.send(json!({"type": "sync"})).until("synced")["wanted_cells"],
        before
    );
}

#[test]
fn a_bad_handshake_is_explained_and_closed() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::default();
    (settings.token, settings.hello_timeout) = (Some("sesame".into()), PATIENCE);
    let world = bake(folder.path(), 10, |_, _| 1);
    let (_server, address) = serve(&world, "127.0.0.1:0", &settings);
    let _holds_up_no_other = Bare::dial(&address);
    for (message, words) in [
        (json!({"type": "sync"}), "must be hello"),
        (json!({"type": "hello", "version": 1}), "token"),
        (
            json!({"type": "hello", "version": 1, "token": "sesam"}),
            "token",
        ),
        (
            json!({"type": "hello", "version": 2, "token": "sesame"}),
            "version 2",
        ),
        (
            json!({"type": "hello", "version": 1, "token": "sesame", "loads_in_flight": 0}),
            "1 or more",
        ),
        (json!("GET /"), "must open with"),
    ] {
        Bare::dial(&address).send(message).assert_thrown_out(words);
    }
    let mut refused = Game::new(Client::connect(address.clone(), &Default::default()));
    refused.play_until(|game| game.was_disconnected_by("token"));
    assert_eq!(
        refused.client.disconnect_code(),
        Some(ErrorCode::Unauthorized)
    );
    let mut with_token = openacre_client::Settings::default();
    with_token.token.clone_from(&settings.token);
    Game::new(Client::connect(address, &with_token)).go(HERE);

    settings.hello_timeout = Duration::from_millis(100);
    let (_impatient, address) = serve(&world, "127.0.0.1:0", &settings);
    Bare::dial(&address).assert_thrown_out("no hello");
}

#[test]
fn an_editors_refusal_reaches_the_game_with_its_code() {
    struct FullDisk(World);

    impl Editor for FullDisk {
        fn world(&self) -> World {
            self.0.clone()
        }

        fn watch(&self, _: Box<dyn FnMut(&World) -> bool + Send>) {}

        fn submit(&self, _: Edit, reply: Reply<Result<Edited, EditError>>) {
            let cause = std::io::Error::from(std::io::ErrorKind::StorageFull);
            reply(Err(EditError::new((&cause).into(), cause)));
        }

        fn request_list(&self, _: u64, _: usize, reply: Reply<EditList>) {
            reply(EditList::default());
        }
    }

    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 10, |_, _| 1);
    let address = "127.0.0.1:0".parse().unwrap();
    let mut server = Server::bind(world.clone(), &[address], &Settings::default()).unwrap();
    server.allow_edits(std::sync::Arc::new(FullDisk(world)));
    let mut game = Game::new(Client::connect(
        server.addresses()[0].clone(),
        &Default::default(),
    ));
    let _running = server.spawn().unwrap();
    game.client.edit(Edit::new(
        "e1",
        Op::Remove {
            prop: "gate".into(),
        },
    ));
    game.play_until(|game| game.errors().next().is_some());
    let fault = game.errors().next().unwrap();
    assert_eq!(
        (fault.code, fault.edit.as_deref(), fault.retry),
        (ErrorCode::DiskFull, Some("e1"), false)
    );
}

#[test]
fn an_address_that_others_could_reach_needs_a_token() {
    let folder = tempfile::tempdir().unwrap();
    let refusal = Server::bind(
        bake(folder.path(), 10, |_, _| 1),
        &["0.0.0.0:0".parse().unwrap()],
        &Settings::default(),
    );
    assert!(matches!(refusal, Err(ServerError::NeedsToken { .. })));
}

#[test]
fn a_connection_past_the_limit_is_told_so() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::default();
    settings.max_connections = 2;
    let (_server, address) = serve(&bake(folder.path(), 10, |_, _| 1), "127.0.0.1:0", &settings);
    let mut admitted = [(); 2].map(|()| Bare::greeted(&address, "mapped"));
    Bare::dial(&address)
        .send(json!({"type": "hello", "version": 1}))
        .assert_thrown_out("limit of 2");
    assert_eq!(
        admitted[0].send(json!({"type": "sync"})).until("synced")["idle"],
        true
    );
}

#[test]
fn a_thousand_clients_that_vanish_with_loads_unacked_leak_nothing() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 10, |_, _| 1);
    let (server, address, web) = inspected(folder.path(), &Settings::default());
    for turn in 0..1000 {
        let delivery = ["mapped", "inline"][turn % 2];
        Bare::greeted(&address, delivery)
            .send(observer(0, [turn as f64, 0.0, 500.0]))
            .until("load");
    }
    wait_until("every close has been seen", || {
        metric(web, "connections") == 0 && metric(web, "index_blocks") == 0
    });
    assert_eq!(server.stop().unwrap(), Totals::default());
}

#[test]
fn a_client_that_never_reads_holds_up_no_other_and_is_sent_only_a_bounded_amount() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 250_000, |_, _| 1);
    let mut settings = Settings::default();
    settings.per_client.loads_in_flight = None;
    // The stuck client must stay, however long the other takes.
    settings.stream.schedule.ack_timeout = None;
    let (server, address, web) = inspected(folder.path(), &settings);
    let mut stuck = Bare::greeted(&address, "inline");
    for id in 0..64 {
        stuck.send(observer(
            id,
            [(id % 8) as f64 * 128.0, 0.0, (id / 8) as f64 * 128.0],
        ));
    }
    wait_until("it is sent cells", || metric(web, "loads_in_flight") > 0);
    let mut game = Game::new(Client::connect(address, &Default::default()));
    for x in 0..10 {
        game.go([f64::from(x) * 100.0, 0.0, 300.0]);
    }
    game.assert_covers(&world, [900.0, 0.0, 300.0]);
    let offered = server.stop().unwrap().loads_in_flight;
    assert!(
        (1..100).contains(&offered),
        "{offered} of 256 cells were queued for a client that reads nothing"
    );
}

#[test]
fn a_client_that_owes_acks_past_the_timeout_is_dropped() {
    let folder = tempfile::tempdir().unwrap();
    let mut settings = Settings::default();
    settings.stream.schedule.ack_timeout = Some(Duration::from_millis(100));
    let (server, address) = serve(&bake(folder.path(), 10, |_, _| 1), "127.0.0.1:0", &settings);
    Bare::greeted(&address, "mapped")
        .send(observer(0, HERE))
        .assert_thrown_out("ack timeout");
    assert_eq!(server.stop().unwrap(), Totals::default());
}
