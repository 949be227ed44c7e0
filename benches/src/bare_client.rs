//! The protocol over a blocking socket, with nothing between it and the clock.

use std::{
    io::{Read, Write},
    net::TcpStream,
    time::Duration,
};

use openacre_protocol::{
    Ack, ClientMessage, Decoder, Form, Hello, Observer, ServerMessage, Synced, edit::Edit,
};

pub(crate) struct BareClient {
    stream: TcpStream,
    form: Form,
    decoder: Decoder,
    unsent: Vec<u8>,
    scratch: Vec<u8>,
}

pub(crate) fn dial(address: &str) -> TcpStream {
    let stream = TcpStream::connect(address).unwrap();
    stream.set_nodelay(true).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    stream
}

impl BareClient {
    pub(crate) fn connect(address: &str) -> Self {
        Self::with(address, Hello::default(), Form::Binary)
    }

    pub(crate) fn with(address: &str, hello: Hello, form: Form) -> Self {
        let mut unsent = form.opening().to_vec();
        form.encode(&ClientMessage::Hello(hello), &mut unsent);
        let mut client = Self {
            stream: dial(address),
            form,
            decoder: Decoder::new(form),
            unsent,
            scratch: vec![0; 16 << 10],
        };
        // The daemon drops a peer that stays silent, as one does while a world is baked.
        client.flush();
        client
    }

    pub(crate) fn place(&mut self, id: &str, position: [f64; 3]) {
        self.observe(Observer::new(id, position));
    }

    pub(crate) fn observe(&mut self, observer: Observer) {
        self.form
            .encode(&ClientMessage::Observer(observer), &mut self.unsent);
    }

    pub(crate) fn edit(&mut self, edit: Edit) {
        self.form
            .encode(&ClientMessage::Edit(edit.into()), &mut self.unsent);
        self.flush();
    }

    pub(crate) fn flush(&mut self) {
        self.stream.write_all(&self.unsent).unwrap();
        self.unsent.clear();
    }

    /// The next message. If it is a decision, its ack goes with the next flush.
    pub(crate) fn receive(&mut self) -> ServerMessage {
        loop {
            let Some(message) = self.decoder.decode().unwrap() else {
                let count = self.stream.read(&mut self.scratch).unwrap();
                assert_ne!(count, 0, "the daemon hung up");
                self.decoder.push(&self.scratch[..count]);
                continue;
            };
            let ticket = match &message {
                ServerMessage::Load(load) => load.ticket,
                ServerMessage::Activate(it)
                | ServerMessage::Deactivate(it)
                | ServerMessage::Unload(it) => it.ticket,
                ServerMessage::Error(fault) => panic!("{fault}"),
                _ => return message,
            };
            self.form
                .encode(&ClientMessage::Ack(Ack::new(ticket)), &mut self.unsent);
            return message;
        }
    }

    pub(crate) fn sync(&mut self) -> Synced {
        self.form.encode(&ClientMessage::Sync, &mut self.unsent);
        self.flush();
        loop {
            if let ServerMessage::Synced(status) = self.receive() {
                return status;
            }
        }
    }

    /// Acks until the daemon is idle, checks that all in range is active, and returns how many cells are.
    pub(crate) fn settle(&mut self) -> u64 {
        loop {
            let status = self.sync();
            if status.idle {
                assert!(status.ready);
                return status.active_cells;
            }
        }
    }
}
