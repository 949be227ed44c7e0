//! Both wire forms: against golden files, and on bytes that are split, foreign or broken.

use std::{fmt::Debug, fs, path::Path};

use openacre_protocol::*;

fn golden(name: &str) -> Vec<u8> {
    fs::read(
        Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("tests/golden")
            .join(name),
    )
    .unwrap()
}

fn decode_all<M: Message>(
    mut decoder: Decoder,
    bytes: &[u8],
    piece: usize,
) -> Vec<Result<M, DecodeError>> {
    let mut found = Vec::new();
    for piece in bytes.chunks(piece) {
        decoder.push(piece);
        while let Some(next) = decoder.decode().transpose() {
            let is_broken = matches!(next, Err(DecodeError::BrokenFrame(_)));
            found.push(next);
            if is_broken {
                return found;
            }
        }
    }
    found
}

fn from_client(bytes: &[u8]) -> Vec<Result<ClientMessage, DecodeError>> {
    decode_all(Decoder::detecting(), bytes, 1 << 16)
}

/// The `v1` files are what version 1 was released with, so they are never written again.
fn check_golden<M: Message + Debug + PartialEq>(side: &str, count: usize) {
    let files = [
        (Form::Json, format!("{side}.jsonl")),
        (Form::Binary, format!("{side}.bin")),
    ];
    let read = |(form, name): &(Form, String), piece| -> Vec<M> {
        decode_all(Decoder::new(*form), &golden(name), piece)
            .into_iter()
            .map(Result::unwrap)
            .collect()
    };
    let messages = read(&files[0], 1 << 16);
    assert_eq!(messages.len(), count);
    for file in &files {
        let mut written = Vec::new();
        messages
            .iter()
            .for_each(|message| file.0.encode(message, &mut written));
        assert!(
            written == golden(&file.1),
            "{} is no longer what is written",
            file.1
        );
        for piece in [1, 7, 1 << 16] {
            assert_eq!(
                read(file, piece),
                messages,
                "{} in pieces of {piece}",
                file.1
            );
        }
    }
}

#[test]
fn every_message_reads_and_writes_as_its_golden_files_say_in_both_forms() {
    check_golden::<ClientMessage>("client-v1", 14);
    check_golden::<ServerMessage>("daemon-v1", 16);
    check_golden::<ClientMessage>("client-players", 6);
    check_golden::<ServerMessage>("daemon-players", 2);
}

#[test]
fn the_binary_layout_is_as_documented() {
    let mut bytes = Vec::new();
    Form::Binary.encode(&ClientMessage::Ack(Ack::new(300)), &mut bytes);
    Form::Binary.encode(&ClientMessage::RemoveObserver(Named::new("p1")), &mut bytes);
    assert_eq!(
        bytes,
        [4, 0, 0, 0, 4, 251, 44, 1, 4, 0, 0, 0, 3, 2, b'p', b'1']
    );
}

#[test]
fn unknown_fields_are_ignored_and_an_unknown_type_spoils_only_its_own_frame() {
    let json = b"{\"type\":\"dance\"}\r\n\r\n{\"mood\":[1],\"ticket\":7.0,\"type\":\"ack\"}\r\n";
    let binary = b"OACR\x01\0\0\0\xc8\x04\0\0\0\x04\x07\x01\x02";
    for bytes in [&json[..], binary] {
        let found = from_client(bytes);
        assert!(
            matches!(found[0], Err(DecodeError::UnknownType(_))),
            "{found:?}"
        );
        assert_eq!(found[1..], [Ok(ClientMessage::Ack(Ack::new(7)))]);
    }
}

#[test]
fn a_bad_field_is_named() {
    for (line, words) in [
        (
            r#"{"type":"observer","id":"p","position":[1,2]}"#,
            "position",
        ),
        (
            r#"{"type":"observer","position":[1,2,3]}"#,
            "missing field `id`",
        ),
        (r#"{"type":"ack","ticket":-1}"#, "ticket"),
        (r#"{"type":"ack","ticket":1.5}"#, "whole number"),
        (r#"{"type":"hello","version":1,"delivery":"post"}"#, "post"),
        (r#"{"type":"sync"} {"type":"sync"}"#, "one JSON object"),
    ] {
        let found = from_client(format!("{line}\n").as_bytes());
        assert!(
            matches!(&found[..], [Err(DecodeError::BadMessage(text))] if text.contains(words)),
            "{found:?}"
        );
    }
}

#[test]
fn a_foreign_opening_or_a_frame_past_the_limit_breaks_the_stream_at_once() {
    for bytes in [
        b"GET / HTTP/1.1\r\n".to_vec(),
        vec![0xff],
        b"OACR\x01\0\0\x01".to_vec(),
        vec![b'{'; (16 << 20) + 1],
    ] {
        assert!(matches!(
            from_client(&bytes)[..],
            [Err(DecodeError::BrokenFrame(_))]
        ));
    }
}

#[test]
fn damaged_streams_never_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut errors = 0;
    for (form, extension) in [(Form::Json, "jsonl"), (Form::Binary, "bin")] {
        let whole = ["client", "daemon"].map(|side| golden(&format!("{side}-v1.{extension}")));
        for _ in 0..2000 {
            let [client, daemon] = whole.clone().map(|mut bytes| {
                let place = random.usize(..bytes.len());
                bytes[place] = [random.u8(..), 251, 252, 253][random.usize(..4)];
                bytes
            });
            errors += decode_all::<ClientMessage>(Decoder::new(form), &client, 64)
                .iter()
                .filter(|it| it.is_err())
                .count();
            errors += decode_all::<ServerMessage>(Decoder::new(form), &daemon, 64)
                .iter()
                .filter(|it| it.is_err())
                .count();
        }
    }
    assert!(errors > 2000, "only {errors} were noticed");
}

#[test]
fn an_address_prints_as_it_was_written() {
    for text in ["127.0.0.1:0", "[::1]:7420", "localhost:80"] {
        assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
    }
    assert!(matches!("local:game".parse(), Ok(Address::Local(_))));
    assert!(
        ["7420", "localhost", "host:99999", "local:"]
            .iter()
            .all(|text| text.parse::<Address>().is_err())
    );
}
