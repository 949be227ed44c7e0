//! The inspector's side of the daemon. `inspector/tests` drives its page in a browser.

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    path::Path,
    time::Duration,
};

use openacre_client::{
    Client,
    drawing::{Holdings, Viewer},
};
use openacre_protocol::{Decoder, Form, ServerMessage};
use openacre_streamd::{Settings, World};
use serde_json::{Value, json};
use tungstenite::{Message, WebSocket, protocol::Role};

use crate::{
    fixture::{Game, HERE, PATIENCE, bake, http, metric, wait_until},
    operations::inspected,
};

const UPGRADE: &str = "GET /stream HTTP/1.1\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n\
                       Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==";

fn status(web: SocketAddr, request: &str) -> u16 {
    http(web, request)[9..12].parse().unwrap()
}

fn body(web: SocketAddr, target: &str) -> String {
    let answer = http(web, &format!("GET {target} HTTP/1.1"));
    answer.split_once("\r\n\r\n").unwrap().1.to_owned()
}

struct Browser(WebSocket<TcpStream>, Decoder);

impl Browser {
    fn connect(web: SocketAddr) -> Self {
        Self::asking(web, UPGRADE)
    }

    fn asking(web: SocketAddr, request: &str) -> Self {
        let (mut stream, mut head, mut byte) =
            (TcpStream::connect(web).unwrap(), String::new(), [0]);
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        write!(stream, "{request}\r\n\r\n").unwrap();
        while !head.ends_with("\r\n\r\n") {
            stream.read_exact(&mut byte).unwrap();
            head.push(byte[0].into());
        }
        // The example in RFC 6455.
        assert!(head.contains("s3pPLMBiTxaQ9kYGzzhZRbK+xOo="), "{head}");
        Self(
            WebSocket::from_raw_socket(stream, Role::Client, None),
            Decoder::new(Form::Json),
        )
    }

    fn send(&mut self, message: Value) {
        self.0.send(Message::text(format!("{message}\n"))).unwrap();
    }

    /// The head of a draw list, or the reason why there is none.
    fn draw_list(&mut self, request: Value) -> Result<Value, String> {
        self.send(request);
        match self.0.read().unwrap() {
            Message::Binary(bytes) => Ok(serde_json::from_slice(&bytes[4..]).unwrap()),
            other => Err(other.to_string()),
        }
    }

    fn receive(&mut self) -> ServerMessage {
        loop {
            match self.1.decode().unwrap() {
                Some(message) => return message,
                None => self.1.push(&self.0.read().unwrap().into_data()),
            }
        }
    }
}

#[test]
fn every_file_of_the_page_is_built_in() {
    let (folder, root) = (
        tempfile::tempdir().unwrap(),
        Path::new(env!("CARGO_MANIFEST_DIR")).join("inspector"),
    );
    bake(folder.path(), 100, |_, _| 1);
    let (_server, _, web) = inspected(folder.path(), &Settings::default());
    assert_eq!(
        body(web, "/"),
        fs::read_to_string(root.join("index.html")).unwrap()
    );
    for part in ["edit", "map", "panels", "stream", "view"] {
        for entry in fs::read_dir(root.join(part)).unwrap().map(Result::unwrap) {
            let target = format!("/{part}/{}", entry.file_name().display());
            // Only the type checker reads these.
            if target.ends_with(".d.ts") {
                continue;
            }
            assert_eq!(
                body(web, &target),
                fs::read_to_string(entry.path()).unwrap(),
                "{target}"
            );
        }
    }
    assert_eq!(status(web, "GET /package.json HTTP/1.1"), 404);
}

#[test]
fn other_hosts_and_origins_are_refused_and_a_token_guards_all_but_the_page() {
    let (folder, mut guarded) = (tempfile::tempdir().unwrap(), Settings::default());
    bake(folder.path(), 100, |_, _| 1);
    let (_server, _, web) = inspected(folder.path(), &Settings::default());
    for (headers, expected) in [
        ("Host: localhost:7421", 200),
        ("Host: [::1]:7421\r\nOrigin: http://[::1]:7421", 200),
        ("Host: 127.0.0.1\r\nSec-Fetch-Site: same-origin", 200),
        ("Host: rebound.example:7421", 403),
        ("Host: 127.0.0.1.example", 403),
        ("Host: localhost:7421\r\nOrigin: http://localhost:8080", 403),
        ("Host: localhost\r\nOrigin: null", 403),
        ("Host: localhost\r\nSec-Fetch-Site: cross-site", 403),
    ] {
        assert_eq!(
            status(web, &format!("GET /api/world HTTP/1.1\r\n{headers}")),
            expected,
            "{headers}"
        );
        assert!(expected == 200 || status(web, &format!("{UPGRADE}\r\n{headers}")) == 403);
    }

    guarded.token = Some("sesame".into());
    let (_server, _, web) = inspected(folder.path(), &guarded);
    let asking = "GET /api/world HTTP/1.1\r\nHost: world.example\r\nAuthorization: Bearer";
    for (request, expected) in [
        ("GET / HTTP/1.1\r\nHost: world.example".to_owned(), 200),
        (format!("{asking} wrong"), 401),
        (
            format!("{asking} sesame\r\nOrigin: https://world.example"),
            200,
        ),
        (
            format!("{asking} sesame\r\nOrigin: https://other.example"),
            403,
        ),
    ] {
        assert_eq!(status(web, &request), expected, "{request}");
    }
    let mut browser = Browser::connect(web);
    browser.send(json!({"type": "hello", "version": 1}));
    assert!(
        matches!(browser.receive(), ServerMessage::Error(it) if it.fatal && it.message.contains("token"))
    );
}

#[test]
fn a_browser_that_closes_is_answered_and_one_that_is_closed_is_told() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 100, |_, _| 1);
    let (_server, _, web) = inspected(folder.path(), &Settings::default());
    let [mut leaving, mut rude] = [(); 2].map(|()| Browser::connect(web));
    leaving.send(json!({"type": "hello", "version": 1}));
    assert!(matches!(leaving.receive(), ServerMessage::Welcome(_)));
    leaving.0.close(None).unwrap();
    rude.send(json!({"type": "sync"}));
    assert!(matches!(rude.receive(), ServerMessage::Error(_)));
    for mut browser in [leaving, rude] {
        assert!(matches!(browser.0.read(), Ok(Message::Close(_))));
    }
}

#[test]
fn a_flood_of_pings_is_cut_off() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 100, |_, _| 1);
    let (_server, _, web) = inspected(folder.path(), &Settings::default());
    let mut browser = Browser::connect(web);
    let masked_empty_ping = [0x89, 0x80, 0, 0, 0, 0];
    _ = browser
        .0
        .get_mut()
        .write_all(&masked_empty_ping.repeat(2000));
    let answers = std::iter::from_fn(|| browser.0.read().ok());
    assert!(answers.filter(Message::is_pong).count() < 1000);
}

#[test]
fn a_slow_browser_gets_large_cells_whole_and_frees_them_when_it_goes() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 400_000, |x, z| (x + z) as u8);
    let (_server, _, web) = inspected(folder.path(), &Settings::default());
    let mut browser = Browser::connect(web);
    browser.send(json!({"type": "hello", "version": 1, "delivery": "inline"}));
    browser.send(json!({"type": "observer", "id": "eye", "position": HERE}));
    // Long enough for the socket to fill.
    std::thread::sleep(Duration::from_millis(500));
    let mut loads = 0;
    while loads < 25 {
        if let ServerMessage::Load(load) = browser.receive() {
            let extent = world
                .find_cell(world.cell_key(&load.cell).unwrap())
                .unwrap();
            assert!(*load.data.unwrap() == *world.read(extent.unwrap()).unwrap());
            loads += 1;
        }
    }
    drop(browser);
    wait_until("its cells are freed", || metric(web, "resident_bytes") == 0);
}

#[test]
fn the_state_lists_the_cells_in_sight_and_bad_questions_are_told_why() {
    let folder = tempfile::tempdir().unwrap();
    bake(folder.path(), 100, |_, _| 1);
    let (_server, address, web) = inspected(folder.path(), &Settings::default());
    let mut game = Game::new(Client::connect(address, &Default::default()));
    game.go(HERE);
    let state = |area: &str| {
        serde_json::from_str::<Value>(&body(web, &format!("/api/state?area={area}"))).unwrap()
    };
    let whole = state("0,0,1024,1024");
    let rows = whole["cells"].as_array().unwrap().chunks(8);
    let square = |at: &Value| at.as_f64().unwrap() / 64.0;
    let mut ids: Vec<_> = rows
        .map(|it| format!("near.{}.{}", square(&it[0]), square(&it[1])))
        .collect();
    ids.sort();
    assert!(ids.iter().eq(game.active.keys()));
    assert_eq!(whole["observers"][0]["position"], json!(HERE));
    assert_eq!(
        whole["clients"][0]["resident_bytes"],
        game.client.resident_bytes()
    );
    assert_eq!(state("900,900,1024,1024")["cells"], json!([]));
    wait_until("every load has been timed", || {
        let seconds = state("0,0,1,1")["history"].as_array().unwrap().clone();
        seconds
            .iter()
            .map(|it| it[1][0].as_f64().unwrap())
            .sum::<f64>()
            == game.loads as f64
    });

    for (target, words) in [
        ("state", "area is missing"),
        ("state?area=0,0,NaN,1", "must be 4 numbers"),
        ("tile?grid=far&tile=0,0", "there is no grid \"far\""),
        ("blocks?grid=near&level=-1", "must be a whole number"),
        ("worst-case?grid=far", "there is no grid \"far\""),
        ("cell?cell=near.99.99", "there is no cell"),
        (
            "explain?cell=near.0.0&client=nobody",
            "no client has the name",
        ),
        ("path?from=0,0,0&to=1,1,1", "no such topic"),
    ] {
        assert!(
            body(web, &format!("/api/{target}")).contains(words),
            "{target}"
        );
    }
    assert_eq!(
        status(
            web,
            "GET /api/tile?grid=near&tile=1e12,-1e12&level=65535 HTTP/1.1"
        ),
        200
    );
}

#[test]
fn a_draw_list_needs_the_operator_token_and_a_sound_request_and_only_a_few_pages_get_one() {
    let (folder, mut guarded) = (tempfile::tempdir().unwrap(), Settings::default());
    bake(folder.path(), 100, |_, _| 1);
    (guarded.token, guarded.operator_token) = (Some("one".into()), Some("two".into()));
    let (_server, _, web) = inspected(folder.path(), &guarded);
    let upgrade = UPGRADE.replace("/stream", "/draws");
    // The tokens in base64.
    let [player, operator] = ["b25l", "dHdv"]
        .map(|it| format!("{upgrade}\r\nSec-WebSocket-Protocol: draws, bearer.{it}"));
    let foreign = format!("{operator}\r\nHost: localhost\r\nOrigin: http://localhost:8080");
    for request in [&upgrade, &player, &foreign] {
        assert_eq!(status(web, request), 403, "{request}");
    }

    let sound =
        json!({"eye": HERE, "held": {"cells": {"no such id": "0".repeat(32)}, "levels": {}}});
    let mut pages = Vec::new();
    let refusal = loop {
        match pages
            .push_mut(Browser::asking(web, &operator))
            .draw_list(sound.clone())
        {
            Ok(head) => assert!(head["draws"] == json!([]) && pages.len() <= 4),
            Err(reason) => break reason,
        }
    };
    assert!(refusal.contains("too many pages"), "{refusal}");
    drop(pages);
    for (request, words) in [
        (json!({"eye": [1e300, 0, 0]}), "the camera's numbers"),
        (json!({"eye": HERE, "margin": 1e30}), "the camera's numbers"),
        (json!({"view": null}), "missing field `eye`"),
    ] {
        wait_until("a page's place is free, and it is told why", || {
            let answer = Browser::asking(web, &operator).draw_list(request.clone());
            answer.unwrap_err().contains(words)
        });
    }
}

#[test]
fn a_viewer_keeps_a_cell_until_it_can_read_the_next_revision_and_stays_within_its_bytes() {
    let folders = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let [first, second, third] =
        [0, 1, 2].map(|it| bake(folders[it].path(), 1000, |_, _| it as u8));
    let holdings = |world: &World, ids: &[&str]| {
        let mut holdings = Holdings::default();
        for &id in ids {
            let extent = world.find_cell(world.cell_key(id).unwrap()).unwrap();
            holdings.cells.insert(id.into(), extent.unwrap().hash());
        }
        holdings
    };
    let held = |viewer: &Viewer| {
        let mut holdings = Holdings::default();
        (holdings.cells).extend(viewer.cells().map(|it| (it.id().to_owned(), it.hash())));
        holdings
    };
    let (mut viewer, ids) = (Viewer::new(3000), ["near.0.0", "near.0.1", "near.0.2"]);
    for (served, named, read) in [
        (&first, &first, &first),
        (&third, &second, &first),
        (&third, &third, &third),
    ] {
        viewer.hold(served, &holdings(named, &ids[..2])).unwrap();
        assert_eq!(held(&viewer), holdings(read, &ids[..2]));
    }
    let refusal = viewer.hold(&third, &holdings(&third, &ids)).unwrap_err();
    assert_eq!(
        refusal,
        "cell near.0.2: a draw list holds at most 3000 bytes"
    );
    viewer.hold(&third, &holdings(&third, &ids[1..])).unwrap();
    assert_eq!(held(&viewer), holdings(&third, &ids[1..]));
}
