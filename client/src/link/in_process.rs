//! Runs the daemon's logic for one client, on a thread or inside the game's polls.

use std::{
    io,
    sync::Arc,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_protocol::{ServerMessage, Service, edit::Editor};
use openacre_worldpart::{
    Channels, World,
    schedule::{ClientId, Limits},
    stream,
};

use super::{Batch, Incoming, Link, fetch_data};
use crate::{Delivery, Settings};

enum Command {
    Messages(Batch),
    World(World),
    ReadFinished,
    Stop,
}

pub(crate) fn start(
    world: World,
    editor: Option<Arc<dyn Editor>>,
    settings: &Settings,
    to_client: Sender<Incoming>,
) -> io::Result<Box<dyn Link>> {
    let mut stream = stream::Settings::default();
    (stream.threads, stream.reads_per_poll) = (settings.threads, settings.reads_per_poll);
    // There is no other client to protect, and a game may sit in a debugger.
    stream.schedule.ack_timeout = None;

    let (sender, commands) = unbounded();
    let waker = sender.clone();
    let mut service = Service::new(world, &stream, Limits::default(), move || {
        _ = waker.send(Command::ReadFinished)
    })?;
    let hello = settings.hello(settings.delivery != Delivery::Mapped);
    let opened = service.open_in_process(&hello);
    let (client, mut welcome) =
        opened.map_err(|fault| io::Error::new(io::ErrorKind::InvalidInput, fault))?;
    if let Some(editor) = editor {
        service.set_editor(editor);
        welcome.may_edit = service.grant_edits(client, Duration::ZERO);
    }
    _ = to_client.send(Incoming::Connected(welcome));

    let embedded = Embedded {
        service,
        channels: settings.channels,
        client,
        to_client,
        start: Instant::now(),
        has_input: false,
    };
    if settings.threads == 0 {
        return Ok(Box::new(embedded));
    }
    let thread = thread::Builder::new()
        .name("openacre-plan".into())
        .spawn(move || embedded.run(&commands))?;
    Ok(Box::new(OnThread {
        commands: sender,
        thread: Some(thread),
    }))
}

struct Embedded {
    service: Service,
    channels: Channels,
    client: ClientId,
    to_client: Sender<Incoming>,
    start: Instant,
    /// Messages have come since it last worked.
    has_input: bool,
}

impl Embedded {
    fn run(mut self, commands: &Receiver<Command>) {
        loop {
            let first = match self.work_due_in() {
                Some(timeout) => commands.recv_timeout(timeout).ok(),
                None => commands.recv().ok(),
            };
            for command in first.into_iter().chain(commands.try_iter()) {
                match command {
                    Command::Messages(batch) => self.send(batch),
                    Command::World(world) => _ = self.set_world(world),
                    Command::ReadFinished => {}
                    Command::Stop => return,
                }
            }
            self.work();
        }
    }
}

impl Link for Embedded {
    fn send(&mut self, batch: Batch) {
        let now = self.start.elapsed();
        for message in batch.messages {
            if let Err(fault) = self.service.handle(now, self.client, message) {
                _ = self
                    .to_client
                    .send(Incoming::Message(ServerMessage::Error(fault)));
            }
        }
        self.has_input = true;
    }

    fn set_world(&mut self, world: World) -> bool {
        let send = |message| _ = self.to_client.send(Incoming::Message(message));
        if let Err(error) = self.service.set_world(world, |_, message| send(message)) {
            send(ServerMessage::Error(error.into()));
        }
        self.has_input = true;
        true
    }

    fn work(&mut self) {
        self.has_input = false;
        let world = self.service.world().clone();
        let send = |message| _ = self.to_client.send(Incoming::Message(message));
        self.service.poll(self.start.elapsed(), |_, mut message| {
            // A storage that maps may still fail to map one file.
            if let Err(fault) = fetch_data(&mut message, self.channels, |extent| world.read(extent))
            {
                send(ServerMessage::Error(fault));
            }
            send(message);
        });
    }

    fn work_due_in(&self) -> Option<Duration> {
        let wake = if self.has_input {
            Duration::ZERO
        } else {
            self.service.next_wake()?
        };
        Some(wake.saturating_sub(self.start.elapsed()))
    }
}

struct OnThread {
    commands: Sender<Command>,
    thread: Option<JoinHandle<()>>,
}

impl Link for OnThread {
    fn send(&mut self, batch: Batch) {
        _ = self.commands.send(Command::Messages(batch));
    }

    fn set_world(&mut self, world: World) -> bool {
        self.commands.send(Command::World(world)).is_ok()
    }
}

impl Drop for OnThread {
    /// Waits for reads that have begun, so that the game may close its storage afterwards.
    fn drop(&mut self) {
        _ = self.commands.send(Command::Stop);
        _ = self.thread.take().map(JoinHandle::join);
    }
}
