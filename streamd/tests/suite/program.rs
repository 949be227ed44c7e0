//! The `streamd` program itself.

use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
};

use openacre_streamd::Address;
use serde_json::json;

use crate::{fixture, wire::Bare};

pub(crate) fn streamd() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_streamd"));
    command
        .env_remove("OPENACRE_TOKEN")
        .env_remove("OPENACRE_OPERATOR_TOKEN");
    command
}

/// Killed if a test fails first.
pub(crate) struct Daemon(pub(crate) Child);

impl Drop for Daemon {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn start(command: &mut Command) -> (Daemon, Address) {
    let mut daemon = Daemon(
        command
            .args(["--listen", "127.0.0.1:0"])
            .stdout(Stdio::piped())
            .spawn()
            .unwrap(),
    );
    let lines = BufReader::new(daemon.0.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let mut addresses =
        lines.map(|line| line.strip_prefix("listening on ").unwrap().parse().unwrap());
    let address = addresses.find(|address| matches!(address, Address::Tcp(_)));
    (daemon, address.expect("it never listened"))
}

#[cfg(unix)]
#[test]
fn a_signal_stops_it_cleanly_and_a_kill_does_not_block_the_next_start() {
    use rustix::process::{Pid, Signal, kill_process};

    let folder = tempfile::tempdir().unwrap();
    fixture::bake(folder.path(), 10, |_, _| 1);
    for signal in [Signal::KILL, Signal::INT, Signal::TERM] {
        let (mut daemon, address) = start(
            streamd()
                .arg(folder.path())
                .args(["--listen", &fixture::local_address(folder.path())]),
        );
        let mut client = Bare::greeted(&address, "mapped");
        kill_process(Pid::from_child(&daemon.0), signal).unwrap();
        let is_clean = signal != Signal::KILL;
        assert_eq!(daemon.0.wait().unwrap().success(), is_clean);
        assert_eq!(folder.path().join("socket").exists(), !is_clean);
        if is_clean {
            client.assert_thrown_out("stopping");
        }
    }
}

/// `streamd`, started by a shell after `setup`.
#[cfg(unix)]
fn after(setup: &str, folder: &std::path::Path) -> Command {
    let mut command = Command::new("sh");
    command.args([
        "-c",
        &format!("{setup}; exec \"$0\" \"$@\""),
        env!("CARGO_BIN_EXE_streamd"),
    ]);
    command
        .arg(folder)
        .env_remove("OPENACRE_TOKEN")
        .stderr(Stdio::null());
    command
}

#[cfg(unix)]
#[test]
fn a_hangup_that_it_was_told_to_ignore_does_not_stop_it() {
    use rustix::process::{Pid, Signal, kill_process};

    let folder = tempfile::tempdir().unwrap();
    fixture::bake(folder.path(), 10, |_, _| 1);
    let (daemon, address) = start(&mut after("trap '' HUP", folder.path()));
    kill_process(Pid::from_child(&daemon.0), Signal::HUP).unwrap();
    // A signal that is caught stops it on another thread.
    std::thread::sleep(std::time::Duration::from_millis(300));
    Bare::greeted(&address, "mapped");
}

#[cfg(unix)]
#[test]
fn new_connections_leave_the_descriptors_that_a_client_needs() {
    let folder = tempfile::tempdir().unwrap();
    let world = fixture::bake(folder.path(), 100_000, |x, z| (x + z) as u8);
    let (_daemon, address) = start(&mut after("ulimit -n 64", folder.path()));
    let mut game = fixture::Game::new(openacre_client::Client::connect(
        address.clone(),
        &Default::default(),
    ));
    game.play_until(|game| game.client.welcome().is_some());
    let dial = |number: usize| {
        let mut bare = Bare::dial(&address);
        if number.is_multiple_of(2) {
            bare.send(json!({"type": "hello", "version": 1}));
        }
        bare
    };
    let _crowd: Vec<_> = (0..120).map(dial).collect();
    for position in [fixture::HERE, fixture::THERE] {
        game.go(position);
        game.assert_covers(&world, position);
    }
    assert_eq!(game.errors().count(), 0);
}

#[cfg(unix)]
#[test]
fn under_the_systemd_units_umask_any_user_can_reach_the_socket() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::tempdir().unwrap();
    fixture::bake(folder.path(), 10, |_, _| 1);
    let mut unit = include_str!("../../streamd@.service").lines();
    let umask = unit.find_map(|it| it.strip_prefix("UMask=")).unwrap();
    let mut command = after(&format!("umask {umask}"), folder.path());
    let _daemon = start(command.args(["--listen", &fixture::local_address(folder.path())]));
    let socket = folder.path().join("socket").metadata().unwrap();
    assert_eq!(socket.permissions().mode() & 0o777, 0o666);
}

#[test]
fn an_empty_token_in_the_environment_is_refused_by_name() {
    let folder = tempfile::tempdir().unwrap();
    fixture::bake(folder.path(), 10, |_, _| 1);
    for variable in ["OPENACRE_TOKEN", "OPENACRE_OPERATOR_TOKEN"] {
        let output = streamd()
            .arg(folder.path())
            .env(variable, "")
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains(variable));
        assert_eq!(output.status.code(), Some(1));
    }
}

#[test]
fn flags_set_the_token_and_cap_each_clients_budget() {
    let folder = tempfile::tempdir().unwrap();
    fixture::bake(folder.path(), 10, |_, _| 1);
    let token = folder.path().join("token.txt");
    std::fs::write(&token, "# for the test server\nsesame\n").unwrap();
    let refused = streamd()
        .arg(folder.path())
        .arg("--token-file")
        .arg(&token)
        .output();
    assert!(String::from_utf8_lossy(&refused.unwrap().stderr).contains("several lines"));
    // As PowerShell's `>` writes it.
    let wide = "\u{feff}sesame\r\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    std::fs::write(&token, Vec::from_iter(wide)).unwrap();
    let (_daemon, address) = start(
        streamd()
            .arg(folder.path())
            .args(["--client-resident-bytes", "1.5KiB", "--token-file"])
            .arg(token),
    );
    let hello = json!({"type": "hello", "version": 1, "token": "sesame", "resident_bytes": 9000});
    assert_eq!(
        Bare::dial(&address).send(hello).until("welcome")["resident_bytes"],
        1536
    );
    Bare::dial(&address)
        .send(json!({"type": "hello", "version": 1}))
        .assert_thrown_out("token");
}

#[test]
fn bad_input_exits_1_and_bad_usage_2_each_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (flags, code, words) in [
        (&[][..], 1, "not a baked world"),
        (&["--listen", "7420"], 2, "HOST:PORT"),
        (&["--resident-bytes", "lots"], 2, "50MB"),
    ] {
        let output = streamd().arg(folder.path()).args(flags).output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(
            String::from_utf8_lossy(&output.stderr).contains(words),
            "{output:?}"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_session_leaves_a_trace_that_is_json_and_a_recording_that_replays_across_a_bake() {
    use rustix::process::{Pid, Signal, kill_process};

    let (folder, notes) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [trace, recording] = ["trace.json", "session"].map(|name| notes.path().join(name));
    fixture::bake_rich(folder.path(), 16, |_, _| 1);
    let mut command = streamd();
    command.arg(folder.path()).arg("--trace").arg(&trace);
    let (mut daemon, address) = start(command.arg("--record").arg(&recording));
    let mut game = fixture::Game::new(openacre_client::Client::connect(
        address,
        &Default::default(),
    ));
    game.go(fixture::HERE);
    let loads = game.loads;
    fixture::bake_rich(folder.path(), 16, |x, _| if x == 4 { 2 } else { 1 });
    game.play_until(|game| game.loads > loads && game.client.status().idle);
    game.go(fixture::THERE);
    kill_process(Pid::from_child(&daemon.0), Signal::TERM).unwrap();
    assert!(daemon.0.wait().unwrap().success());
    drop(folder);

    let spans: Vec<serde_json::Value> =
        serde_json::from_slice(&std::fs::read(trace).unwrap()).unwrap();
    assert!(
        ["plan", "read", "revise"]
            .iter()
            .all(|name| spans.iter().any(|it| it["name"] == *name))
    );
    let tape = std::fs::read(recording).unwrap();
    let replay = openacre_worldpart::stream::replay(&tape[..], None, |_, _, _, _| {}).unwrap();
    assert_eq!(
        (replay.diverged_at, replay.revisions, replay.loads),
        (None, 2, game.loads as u64)
    );
}

#[test]
fn neither_a_recording_nor_a_trace_replaces_a_file_of_another_kind() {
    let folder = tempfile::tempdir().unwrap();
    let world = fixture::bake(folder.path(), 10, |_, _| 1);
    for flag in ["--record", "--trace"] {
        let mut command = streamd();
        command
            .arg(folder.path())
            .args(["--listen", "127.0.0.1:0", flag]);
        let output = command
            .arg(folder.path().join("openacre.manifest"))
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("holds something else"));
        assert_eq!(
            openacre_streamd::World::open(folder.path()).unwrap().hash(),
            world.hash()
        );
    }
}

#[test]
fn completions_need_no_world_and_name_the_flags() {
    let output = streamd().args(["--completions", "fish"]).output().unwrap();
    assert!(output.status.success());
    assert!(
        String::from_utf8(output.stdout)
            .unwrap()
            .contains("-l resident-bytes")
    );
}
