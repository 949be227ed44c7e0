//! Players who come with a ticket.

use std::time::SystemTime;

use openacre_client::{Client, ErrorCode, Event, Explain, Observer};
use openacre_streamd::{
    Address, Settings,
    ticket::{Key, Ticket},
};

use crate::{
    client::settings,
    fixture::{Game, HERE, THERE, bake, serve},
};

fn key() -> Key {
    Key::new("0123456789abcdef".repeat(2)).unwrap()
}

fn token(seconds: u64, set: impl FnOnce(&mut Ticket)) -> String {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let mut ticket = Ticket::new("p7", now + seconds);
    set(&mut ticket);
    key().sign(&ticket).unwrap()
}

fn ticketed() -> Settings {
    let mut settings = Settings::default();
    (settings.ticket_key, settings.operator_token) = (Some(key()), Some("ours".into()));
    settings
}

fn join(address: &Address, token: &str) -> Game {
    Game::new(Client::connect(
        address.clone(),
        &settings(|it| it.token = Some(token.into())),
    ))
}

#[test]
fn a_token_from_another_library_is_read_and_no_letter_of_it_can_change() {
    // Signed with Python's `hmac`.
    let token = "eyJ0eXAiOiJKV1QiLCJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJwNyIsImV4cCI6MjAwMDAwMDAwMCwiaWF0IjoxNzAwMDAwMDAwLCJvcHMiOlsidW5kbyJdfQ.xwPsO-BdswWfyY1MWbuI2MnG6PhLE_5iPlsTkQQe4Us";
    let ticket = key().verify(token, 1_800_000_000).unwrap();
    assert_eq!(
        (&*ticket.player, &ticket.ops[..]),
        ("p7", &["undo".to_owned()][..])
    );
    assert_eq!(
        key().verify(token, 2_000_000_000).unwrap_err().code,
        ErrorCode::Expired
    );
    for at in 0..token.len() {
        let other = if token[at..].starts_with('A') {
            "B"
        } else {
            "A"
        };
        for forged in [
            &[&token[..at], other, &token[at + 1..]].concat(),
            &token[..at],
        ] {
            assert_eq!(
                key().verify(forged, 0).unwrap_err().code,
                ErrorCode::Unauthorized
            );
        }
    }
}

#[test]
fn only_a_good_ticket_lets_a_player_in_until_it_expires() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) = serve(
        &bake(folder.path(), 3000, |_, _| 1),
        "127.0.0.1:0",
        &ticketed(),
    );
    let foreign = Key::new([7; 32])
        .unwrap()
        .sign(&Ticket::new("p7", u64::from(u32::MAX)));
    for (token, code) in [
        ("guess".into(), ErrorCode::Unauthorized),
        (foreign.unwrap(), ErrorCode::Unauthorized),
        (token(2, |_| {}), ErrorCode::Expired),
    ] {
        let mut game = join(&address, &token);
        game.play_until(|it| it.was_disconnected_by(""));
        assert_eq!(game.client.disconnect_code(), Some(code));
        game.client.renew_ticket(&self::token(600, |_| {}));
        game.go(HERE);
        assert!(game.client.is_ready());
    }
}

#[test]
fn a_player_is_held_to_the_ticket_and_the_pin_and_learns_of_no_one_else() {
    let folder = tempfile::tempdir().unwrap();
    let world = bake(folder.path(), 3000, |_, _| 1);
    let (_server, address) = serve(&world, "127.0.0.1:0", &ticketed());
    let mut operator = join(&address, "ours");
    let mut player = join(
        &address,
        &token(600, |it| {
            (it.observers, it.position, it.pin_radius) = (1, Some(HERE), 0.0);
            (it.look_ahead, it.resident_bytes) = (0.0, Some(500_000));
        }),
    );
    let mut greedy = Observer::from(THERE);
    (greedy.range_scale, greedy.velocity) = (5.0, [900.0, 0.0, 0.0]);
    player.client.set_observer("player", greedy).unwrap();
    player.play_until(|it| it.client.status().idle);
    player.assert_covers(&world, HERE);
    let welcome = player.client.welcome().unwrap();
    assert_eq!(
        (&welcome.folder, welcome.client, welcome.resident_bytes),
        (&None, 0, Some(500_000))
    );

    let mut about_others = Explain::default();
    (about_others.at, about_others.client) = (Some(HERE), Some("*".into()));
    player.client.explain(about_others);
    player.client.set_observer("spy", THERE).unwrap();
    player.client.find_entity("spawn");
    player.client.list_edits(0);
    player.client.pin("p7", Some(THERE));
    player.client.review_edits();
    player.play_until(|it| it.errors().count() == 6 && it.client.status().idle);
    assert!(player.errors().all(|it| it.code == ErrorCode::Unauthorized));
    assert!(
        !player
            .other_events
            .iter()
            .any(|it| matches!(it, Event::Entity(it) if it.found.is_some()))
    );
    player.assert_covers(&world, HERE);

    operator.client.pin("p7", Some(THERE));
    operator.go(HERE);
    player.play_until(|it| {
        it.active.contains_key("near.12.10")
            && !it.active.contains_key("near.4.4")
            && it.client.status().idle
    });
    player.assert_covers(&world, THERE);
}
