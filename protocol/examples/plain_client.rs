//! A client over a blocking socket: it stands at one point, and lists the cells that come into range.
//!
//! `cargo run -p openacre-protocol --example plain_client -- 127.0.0.1:7420`

use std::{
    error::Error,
    io::{Read, Write},
    net::TcpStream,
};

use openacre_protocol::{Ack, ClientMessage, Decoder, Form, Hello, Observer, ServerMessage};

const FORM: Form = Form::Binary;

fn main() -> Result<(), Box<dyn Error>> {
    let address = std::env::args()
        .nth(1)
        .ok_or("usage: plain_client HOST:PORT")?;
    let mut socket = TcpStream::connect(address)?;
    let (mut outbox, mut inbox) = (FORM.opening().to_vec(), [0; 16 << 10]);
    let player = Observer::new("player", [100.0, 0.0, 100.0]);
    FORM.encode(&ClientMessage::Hello(Hello::default()), &mut outbox);
    FORM.encode(&ClientMessage::Observer(player), &mut outbox);
    FORM.encode(&ClientMessage::Sync, &mut outbox);

    let mut decoder = Decoder::new(FORM);
    loop {
        socket.write_all(&std::mem::take(&mut outbox))?;
        match socket.read(&mut inbox)? {
            0 => return Err("the daemon closed the connection".into()),
            count => decoder.push(&inbox[..count]),
        }
        while let Some(message) = decoder.decode()? {
            let answer = match message {
                // A real client maps the cell from `load.file` before it acks.
                ServerMessage::Load(load) => {
                    println!("{}: {} bytes", load.cell, load.bytes);
                    ClientMessage::Ack(Ack::new(load.ticket))
                }
                ServerMessage::Activate(change)
                | ServerMessage::Deactivate(change)
                | ServerMessage::Unload(change) => ClientMessage::Ack(Ack::new(change.ticket)),
                ServerMessage::Synced(status) if status.idle => return Ok(()),
                ServerMessage::Synced(_) => ClientMessage::Sync,
                ServerMessage::Error(fault) => return Err(fault.message.into()),
                _ => continue,
            };
            FORM.encode(&answer, &mut outbox);
        }
    }
}
