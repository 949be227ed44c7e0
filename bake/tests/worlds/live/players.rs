//! Players with tickets, through `openacre serve`, `openacre ticket` and `openacre client`.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use openacre_client::{Client, ErrorCode, Event, Settings};

use super::served::Daemon;
use super::*;
use crate::commands::{baked_starter, command, run};

pub(super) fn next<T>(client: &mut Client, pick: impl Fn(Event) -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        assert!(Instant::now() < deadline);
        client.wait(Duration::from_millis(100));
        if let Some(found) = client.poll().into_iter().find_map(&pick) {
            return found;
        }
    }
}

fn answer(client: &mut Client) -> Result<(), ErrorCode> {
    next(client, |event| match event {
        Event::Edited(_) => Some(Ok(())),
        Event::Error(fault) => Some(Err(fault.code)),
        _ => None,
    })
}

#[test]
fn players_edit_only_what_their_tickets_and_the_games_server_allow() {
    let folder = baked_starter();
    std::fs::write(folder.path().join("key"), "0123456789abcdef".repeat(2)).unwrap();
    std::fs::write(folder.path().join("operator"), "ours").unwrap();
    let mut daemon = Daemon::spawn(
        &folder,
        "--allow-edits --ticket-key-file key --operator-token-file operator",
    );
    let address = daemon.address();
    let sign = |flags: &str| {
        run(&folder, &format!("ticket --ticket-key-file key {flags}"), 0)
            .trim()
            .to_owned()
    };
    let join = |token: String| {
        let mut settings = Settings::default();
        settings.token = Some(token);
        Client::connect(address.parse().unwrap(), &settings).unwrap()
    };
    let mut first = join(sign("p1 --ops subtract,undo --within 200,200,300,300"));
    let mut second = join(sign("p2 --ops subtract,undo --approve"));
    let mut operator = join("ours".into());
    let (pit, undo) = (
        crater([250.0, 12.0, 250.0], 30.0),
        json!({"op": "undo", "edit": "pit"}),
    );
    for (id, fields, expected) in [
        ("pit", pit.clone(), Ok(())),
        (
            "wide",
            crater([290.0, 12.0, 250.0], 30.0),
            Err(ErrorCode::Unauthorized),
        ),
        (
            "hill",
            json!({"op": "raise", "center": [250, 0, 250], "radius": 2, "height": 1}),
            Err(ErrorCode::Unauthorized),
        ),
    ] {
        first.edit(edit(id, fields));
        assert_eq!(answer(&mut first), expected, "{id}");
    }
    second.edit(edit("early", pit.clone()));
    assert_eq!(answer(&mut second), Err(ErrorCode::Busy));

    next(&mut operator, |it| {
        matches!(it, Event::Connected).then_some(())
    });
    operator.review_edits();
    operator.list_edits(0);
    let list = next(&mut operator, |it| {
        if let Event::Edits(list) = it {
            Some(list)
        } else {
            None
        }
    });
    assert_eq!(
        Vec::from_iter(list.edits.iter().map(|it| &*it.id)),
        ["p1:pit"]
    );
    for (id, fields, refusal, expected) in [
        ("theirs", undo.clone(), None, Err(ErrorCode::NoSuchEdit)),
        ("refused", pit, Some("not here"), Err(ErrorCode::Denied)),
        ("pit", crater([100.0, 12.0, 100.0], 30.0), None, Ok(())),
    ] {
        second.edit(edit(id, fields));
        second.poll();
        let proposal = next(&mut operator, |it| {
            if let Event::Proposal(it) = it {
                Some(it)
            } else {
                None
            }
        });
        assert_eq!(proposal.player, "p2");
        operator.give_verdict(proposal.request, refusal);
        operator.poll();
        assert_eq!(answer(&mut second), expected, "{id}");
    }
    first.edit(edit("mine", undo));
    assert_eq!(answer(&mut first), Ok(()));

    let mut viewer = command(
        folder.path(),
        &format!("client --daemon {address} --cache downloads"),
    );
    viewer
        .env("OPENACRE_TOKEN", sign("p3"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped());
    let mut viewer = viewer.spawn().unwrap();
    writeln!(viewer.stdin.take().unwrap(), "100,0,100\r\n").unwrap();
    let output = viewer.wait_with_output().unwrap();
    let state: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && state["ready"] == true);
    run(&folder, "bake world.toml -o fresh", 0);
    let fresh = json!(hashes(&World::open(folder.path().join("fresh")).unwrap()));
    let held = state["cells"].as_object().unwrap();
    assert!(held.len() > 4 && held.iter().all(|(id, hash)| fresh[id] == *hash));
}
