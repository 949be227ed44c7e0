//! Version 1 against this release, both ways. What version 1 sends is its golden files, and what it
//! does with a frame is to read its own fields and ignore the rest.

use openacre_protocol::{edit::EditState, worldpart::Cause, *};
use serde::Deserialize;

const CLIENT_V1: &[u8] = include_bytes!("golden/client-v1.bin");
const DAEMON_V1: &[u8] = include_bytes!("golden/daemon-v1.bin");

/// Each frame without its length.
fn bodies(mut stream: &[u8]) -> Vec<&[u8]> {
    let next = || {
        let (length, rest) = stream.split_first_chunk()?;
        let body;
        (body, stream) = rest.split_at(u32::from_le_bytes(*length) as usize);
        Some(body)
    };
    std::iter::from_fn(next).collect()
}

fn decode<M: Message>(form: Form, bytes: &[u8]) -> Result<M, DecodeError> {
    let mut decoder = Decoder::new(form);
    decoder.push(bytes);
    decoder.decode().map(Option::unwrap)
}

fn read<M: Message>(body: &[u8]) -> Result<M, DecodeError> {
    decode(
        Form::Binary,
        &[&(body.len() as u32).to_le_bytes(), body].concat(),
    )
}

fn encode(form: Form, message: &impl Message) -> Vec<u8> {
    let mut bytes = Vec::new();
    form.encode(message, &mut bytes);
    bytes
}

fn released_errors() -> Vec<(&'static [u8], Fault)> {
    let error = |body| match read(body).unwrap() {
        ServerMessage::Error(fault) => Some((body, fault)),
        _ => None,
    };
    bodies(DAEMON_V1).into_iter().filter_map(error).collect()
}

#[test]
fn a_released_daemons_errors_have_the_unknown_code() {
    let codes: Vec<_> = released_errors().iter().map(|it| it.1.code).collect();
    assert_eq!(codes, [ErrorCode::Unknown; 2]);
}

#[test]
fn a_released_client_reads_an_error_with_any_code_as_it_did_without() {
    #[derive(Debug, PartialEq, Deserialize)]
    struct FaultV1 {
        message: String,
        cell: Option<String>,
        fatal: bool,
        edit: Option<String>,
        retry: bool,
    }
    let read_as_v1 = |body: &[u8]| -> FaultV1 {
        bincode::serde::decode_from_slice(&body[1..], bincode::config::standard())
            .unwrap()
            .0
    };
    for (released, mut fault) in released_errors() {
        for &code in ErrorCode::ALL {
            fault.code = code;
            let message = ServerMessage::Error(fault.clone());
            let [frame, line] = [Form::Binary, Form::Json].map(|form| encode(form, &message));
            assert!(frame[4..].starts_with(released));
            assert_eq!(read_as_v1(&frame[4..]), read_as_v1(released));
            assert_eq!(
                serde_json::from_slice::<FaultV1>(&line).unwrap(),
                read_as_v1(released)
            );
            assert_eq!(decode(Form::Binary, &frame), Ok(message.clone()));
            assert_eq!(decode(Form::Json, &line), Ok(message));
        }
    }
}

#[test]
fn the_codes_have_the_numbers_and_names_that_the_manual_gives() {
    let manual = include_str!("../../docs/protocol.md");
    for code in ErrorCode::ALL {
        let row = format!("| {} | `{}` |", code.number(), code.name());
        assert!(manual.contains(&row), "{row}");
    }
}

#[test]
fn a_later_releases_tail_changes_no_message() {
    fn check<M: Message + std::fmt::Debug + PartialEq>(stream: &[u8]) {
        // Tails for more nested records than any golden message has, each of 200 bytes. An error reads
        // the first byte as a code that it does not know.
        let tail = [[200].as_slice(), &[0; 200]].concat().repeat(5);
        for body in bodies(stream) {
            // An asset's tail starts with two fields that are known, and a list's with its one edit's tail and a field.
            let known: &[u8] = if matches!(body[0], 6 | 15) {
                &[0, 0]
            } else {
                &[]
            };
            assert_eq!(
                read::<M>(&[body, known, &tail].concat()).unwrap(),
                read(body).unwrap()
            );
        }
    }
    check::<ClientMessage>(CLIENT_V1);
    check::<ServerMessage>(DAEMON_V1);
}

#[test]
fn a_listed_edit_comes_whole_in_both_forms() {
    let line = r#"{"type":"edits","total":9,"folded":8,"edits":[{"number":9,"id":"a","layer":"","op":"remove","state":"applied","author":"ada","time":1800000000000,"edit":{"id":"a","op":"remove","prop":"hut"}}]}"#;
    let message: ServerMessage = decode(Form::Json, format!("{line}\n").as_bytes()).unwrap();
    let ServerMessage::Edits(list) = &message else {
        panic!("{message:?}");
    };
    let entry = list.edits[0].clone();
    assert_eq!(
        (list.folded, entry.author.as_deref(), entry.time),
        (8, Some("ada"), Some(1_800_000_000_000))
    );
    assert_eq!(
        entry.edit.unwrap().into_edit().unwrap().op,
        edit::Op::Remove { prop: "hut".into() }
    );
    for form in [Form::Binary, Form::Json] {
        assert_eq!(decode(form, &encode(form, &message)), Ok(message.clone()));
    }
}

#[test]
fn a_message_may_end_before_its_optional_fields_but_not_before_the_others() {
    assert_eq!(read(&[1, 1]), Ok(ClientMessage::Hello(Hello::default())));
    let at_origin = [&[2, 1, b'p'][..], &[0; 24]].concat();
    assert_eq!(
        read(&at_origin),
        Ok(ClientMessage::Observer(Observer::new("p", [0.0; 3])))
    );
    let ack_with_no_ticket = [4];
    let token_cut_short = [1, 1, 0, 1, 5, b's'];
    for body in [&ack_with_no_ticket[..], &token_cut_short, &at_origin[..20]] {
        let error = read::<ClientMessage>(body).unwrap_err();
        assert!(error.to_string().contains("past the end"), "{error}");
    }
}

#[test]
fn a_code_a_cause_or_a_state_from_a_later_release_is_read_as_unknown() {
    let is_unknown = |message| match message {
        ServerMessage::Error(fault) => fault.code == ErrorCode::Unknown,
        ServerMessage::Explained(it) => it.clients[0].cells[0].cause == Cause::Unknown,
        ServerMessage::Edits(list) => list.edits[0].state == EditState::Unknown,
        _ => false,
    };
    for line in [
        r#"{"type":"error","message":"","code":"new"}"#,
        r#"{"type":"explained","clients":[{"client":1,"cells":[{"cell":"","state":"loaded","cause":"new","reason":"","remedy":""}]}]}"#,
        r#"{"type":"edits","total":1,"edits":[{"number":1,"id":"","layer":"","op":"","state":"new"}]}"#,
    ] {
        assert!(
            is_unknown(decode(Form::Json, format!("{line}\n").as_bytes()).unwrap()),
            "{line}"
        );
    }
    for body in [
        &[9, 0, 0, 0, 0, 0, 200][..],
        &[13, 1, 1, 0, 1, 0, 1, 200, 0, 0],
        &[15, 1, 1, 1, 0, 0, 0, 200, 0],
    ] {
        assert!(is_unknown(read(body).unwrap()), "{body:?}");
    }
}

#[test]
fn a_list_cannot_take_far_more_memory_than_its_frame() {
    let observer = [&[2, 1, b'p'][..], &[0; 24], &[0; 6]].concat();
    let with_grids = |count: u32, names: usize| {
        let body = [
            &observer[..],
            &[1, 252],
            &count.to_le_bytes(),
            &vec![0; names],
        ]
        .concat();
        read::<ClientMessage>(&body)
            .map(drop)
            .map_err(|it| it.to_string())
    };
    assert_eq!(with_grids(70_000, 70_000), Ok(()));
    assert!(
        with_grids(u32::MAX, 3)
            .unwrap_err()
            .contains("past the end")
    );
    assert!(
        with_grids(4 << 20, 4 << 20)
            .unwrap_err()
            .contains("too many")
    );
}
