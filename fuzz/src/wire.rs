//! Reads a stream as a client's and as a daemon's, and has a service answer the client.

use std::time::Duration;

use openacre_protocol::{
    ClientMessage, DecodeError, Decoder, ErrorCode, Fault, Form, Message, ServerMessage, Service,
};
use openacre_worldpart::stream::Settings;

use crate::world::SAMPLE;

/// Each whole stream, each message alone, and one with a field that version 1 lacks.
pub fn seeds(form: Form, client: &[u8], daemon: &[u8]) -> Vec<Vec<u8>> {
    let mut seeds = vec![client.to_vec(), daemon.to_vec()];
    let from_client = decode::<ClientMessage>(form, client, usize::MAX);
    let from_daemon = decode::<ServerMessage>(form, daemon, usize::MAX);
    seeds.extend(from_client.chunks(1).map(|it| encode(form, it)));
    seeds.extend(from_daemon.chunks(1).map(|it| encode(form, it)));
    let with_code = ServerMessage::Error(Fault::new(ErrorCode::NoSuchProp, "gate"));
    seeds.push(encode(form, &[with_code]));
    seeds
}

/// Tries `bytes` in both directions.
pub fn run(form: Form, bytes: &[u8]) {
    read::<ServerMessage>(form, bytes);
    serve(form, read(form, bytes));
    let mut detecting = Decoder::detecting();
    detecting.push(bytes);
    _ = detecting.decode::<ClientMessage>();
}

fn decode<M: Message>(form: Form, bytes: &[u8], piece: usize) -> Vec<M> {
    let (mut decoder, mut messages) = (Decoder::new(form), Vec::new());
    for piece in bytes.chunks(piece) {
        decoder.push(piece);
        loop {
            match decoder.decode() {
                Ok(Some(message)) => messages.push(message),
                Ok(None) => break,
                Err(DecodeError::BrokenFrame(_)) => return messages,
                Err(_) => {}
            }
        }
    }
    messages
}

fn encode(form: Form, messages: &[impl Message]) -> Vec<u8> {
    let mut bytes = Vec::new();
    messages.iter().for_each(|it| form.encode(it, &mut bytes));
    bytes
}

/// Messages are compared as bytes, since they may hold NaN.
fn read<M: Message>(form: Form, bytes: &[u8]) -> Vec<M> {
    let messages = decode(form, bytes, 1 + bytes.len() % 97);
    let written = encode(form, &messages);
    let again = encode(form, &decode::<M>(form, &written, usize::MAX));
    assert!(again == written, "what was read does not survive writing");
    messages
}

fn serve(form: Form, messages: Vec<ClientMessage>) {
    let mut messages = messages.into_iter();
    let Some(ClientMessage::Hello(hello)) = messages.next() else {
        return;
    };
    let mut settings = Settings::default();
    settings.threads = 0;
    let mut service = Service::new(SAMPLE.0.clone(), &settings, Default::default(), || {}).unwrap();
    let Ok((client, _)) = service.open(&hello) else {
        return;
    };
    for (message, now) in messages.zip((0..).map(|step| Duration::from_millis(step * 100))) {
        _ = service.handle(now, client, message);
        service.poll(now, |_, answer| form.encode(&answer, &mut Vec::new()));
    }
    service.close(client);
}
