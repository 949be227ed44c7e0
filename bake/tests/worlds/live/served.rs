//! `openacre serve` and `openacre edit`, as programs.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use fastrand::Rng;

use super::*;
use crate::commands::{baked_starter, command, json as run_json, run};

pub(super) struct Daemon(Child);

impl Daemon {
    pub(super) fn spawn(folder: &TempDir, flags: &str) -> Self {
        let line = format!("serve world.toml -o out --listen 127.0.0.1:0 {flags}");
        Self(
            command(folder.path(), line.trim())
                .stdout(Stdio::piped())
                .stderr(Stdio::null())
                .spawn()
                .unwrap(),
        )
    }

    pub(super) fn address(&mut self) -> String {
        let line = BufReader::new(self.0.stdout.take().unwrap())
            .lines()
            .next()
            .expect("it starts")
            .unwrap();
        line.strip_prefix("listening on ").unwrap().to_owned()
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

/// Says hello, and returns the socket with the messages that come back.
fn dial(address: &str, edit_token: &str) -> (TcpStream, impl Iterator<Item = Value> + use<>) {
    let mut socket = TcpStream::connect(address).unwrap();
    socket
        .set_read_timeout(Some(Duration::from_secs(120)))
        .unwrap();
    writeln!(
        socket,
        "{}",
        json!({"type": "hello", "version": 1, "edit_token": edit_token})
    )
    .unwrap();
    let lines = BufReader::new(socket.try_clone().unwrap())
        .lines()
        .map_while(Result::ok);
    (socket, lines.map_while(|it| serde_json::from_str(&it).ok()))
}

fn message(id: &str, mut fields: Value) -> String {
    (fields["type"], fields["id"]) = ("edit".into(), id.into());
    format!("{fields}\n")
}

#[test]
fn the_command_edits_a_world_file_or_a_daemon_and_names_slips() {
    let folder = baked_starter();
    let (offline, first) = (
        "edit --world world.toml -o out",
        run_json(&folder, "bake world.toml -o out")["hash"].clone(),
    );
    run(&folder, "mesh box -o tool.obj", 0);
    run(
        &folder,
        &format!("{offline} --id 7 subtract sphere.center=250,12,250 sphere.radius=30"),
        0,
    );
    run(
        &folder,
        &format!("{offline} --id lump --layer art add --mesh tool.obj"),
        0,
    );
    assert!(
        run(
            &folder,
            &format!("{offline} raise center=1,2,3 radius=2 height=1 softnes=1"),
            1
        )
        .contains("unknown key `softnes`")
    );
    assert!(
        run(
            &folder,
            &format!("{offline} raise center=1,2,3 radius=2"),
            1
        )
        .contains("`height`")
    );
    assert!(
        run(
            &folder,
            &format!("{offline} raise center=1,2 radius=2 height=1"),
            1
        )
        .contains("center: invalid length")
    );
    let edited = run_json(&folder, "bake world.toml -o fresh")["hash"].clone();
    assert_ne!(edited, first);

    let mut daemon = Daemon::spawn(&folder, "--allow-edits --edit-rate 2");
    let online = format!("edit --daemon {}", daemon.address());
    assert!(run(&folder, "edit --world world.toml -o fresh --list", 1).contains("another program"));
    let edits = ["7", "lump", "undo 7", "undo undo 7"]
        .map(|id| json!({"id": format!("undo {id}"), "op": "undo", "edit": id}).to_string());
    fs::write(
        folder.path().join("undo.jsonl"),
        format!("\u{feff}{}", edits.join("\r\n")),
    )
    .unwrap();
    assert_eq!(
        run_json(&folder, &format!("{online} --file undo.jsonl"))["edited"][3]["world"],
        first
    );
    let listed = run(&folder, &format!("{online} --list"), 0);
    assert!(
        listed.contains("2 \"lump\" add on \"art\", undone") && listed.lines().count() == 6,
        "{listed}"
    );
}

#[test]
fn edits_need_the_flag_and_the_token_and_keep_to_the_rate() {
    let folder = baked_starter();
    fs::write(folder.path().join("token"), "dig\n").unwrap();
    let shell = crater([250.0, 12.0, 250.0], 2.0);
    let limited = "--allow-edits --edit-token-file token --edit-rate 1";
    for (flags, token, cause) in [("", "", "--allow-edits"), (limited, "spade", "token")] {
        let mut daemon = Daemon::spawn(&folder, flags);
        let (mut socket, mut answers) = dial(&daemon.address(), token);
        assert_eq!(answers.next().unwrap()["may_edit"], false);
        socket
            .write_all(message("e", shell.clone()).as_bytes())
            .unwrap();
        let error = answers.next().unwrap();
        assert!(
            error["edit"] == "e" && error["message"].as_str().unwrap().contains(cause),
            "{error}"
        );
    }
    assert!(!folder.path().join("world.edits").exists());

    let mut daemon = Daemon::spawn(&folder, limited);
    let (mut socket, answers) = dial(&daemon.address(), "dig");
    let burst: String = (0..9)
        .map(|it| message(&it.to_string(), shell.clone()))
        .collect();
    socket
        .write_all((burst + &message("odd", json!({"op": "explode"}))).as_bytes())
        .unwrap();
    let answers: Vec<_> = answers
        .filter(|it| it["type"] == "edited" || it["type"] == "error")
        .take(10)
        .collect();
    let count = |key: &str, value: Value| answers.iter().filter(|it| it[key] == value).count();
    assert_eq!(
        [
            count("type", "edited".into()),
            count("retry", true.into()),
            count("edit", "odd".into())
        ],
        [2, 7, 1]
    );
}

#[test]
fn an_empty_edit_token_stops_the_server_and_opens_nothing() {
    let folder = baked_starter();
    let line = "serve world.toml -o out --listen 127.0.0.1:0 --allow-edits";
    let output = command(folder.path(), line)
        .env("OPENACRE_EDIT_TOKEN", "")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("OPENACRE_EDIT_TOKEN"));
    assert_eq!(output.status.code(), Some(1));
}

/// Kills the server while it starts, or while edits pour in.
fn survives_kills(kills: u64) {
    let (folder, random, mut acknowledged) =
        (baked_starter(), &mut Rng::with_seed(kills), BTreeSet::new());
    for round in 0..kills {
        let mut daemon = Daemon::spawn(&folder, "--allow-edits --edit-rate 100000");
        let (delay, mut own) = (Duration::from_micros(random.u64(..150_000)), random.fork());
        if round % 5 == 4 {
            std::thread::sleep(delay);
            continue;
        }
        let (mut socket, answers) = dial(&daemon.address(), "");
        let mut edits = (0..).map(move |number| {
            let at = [own.f64() * 512.0, own.f64() * 30.0, own.f64() * 512.0];
            let stroke = json!({"op": "raise", "center": at, "radius": 6, "height": 0.5});
            message(
                &format!("{round}/{number}"),
                if own.bool() { crater(at, 4.0) } else { stroke },
            )
        });
        socket
            .write_all(edits.by_ref().take(3).collect::<String>().as_bytes())
            .unwrap();
        let mut answers = answers.filter(|it| it["type"] == "edited").peekable();
        // On a slow machine every delay may be shorter than an edit, which would leave none to lose.
        if round % 5 == 0 {
            assert!(answers.peek().is_some(), "round {round}");
        }
        let killer = std::thread::spawn(move || {
            std::thread::sleep(delay);
            drop(daemon);
        });
        for answer in answers {
            acknowledged.insert(answer["id"].as_str().unwrap().to_owned());
            _ = socket.write_all(edits.next().unwrap().as_bytes());
        }
        killer.join().unwrap();
        assert!(
            World::open(folder.path().join("out"))
                .unwrap()
                .verify(drop)
                .is_whole(),
            "round {round}"
        );
    }
    let listed = run_json(&folder, "edit --world world.toml -o out --list");
    let kept: BTreeSet<_> = listed["edits"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect();
    println!(
        "{} edits were acknowledged, and {} are kept",
        acknowledged.len(),
        kept.len()
    );
    assert!(
        !kept.is_empty() && acknowledged.is_subset(&kept),
        "lost: {:?}",
        acknowledged.difference(&kept)
    );
    assert_eq!(
        run_json(&folder, "bake world.toml -o fresh")["hash"],
        json!(World::open(folder.path().join("out")).unwrap().hash())
    );
}

#[test]
fn ten_kills_lose_no_acknowledged_edit() {
    survives_kills(10);
}

#[test]
#[ignore = "takes minutes"]
fn nor_do_two_hundred() {
    survives_kills(200);
}
