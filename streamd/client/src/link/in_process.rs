//! Runs the daemon's logic for one client, on a thread or inside the game's polls.

use std::{
    io,
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crossbeam::channel::{Receiver, Sender, unbounded};
use openacre_protocol::{ServerMessage, Service};
use openacre_worldpart::{
    World,
    schedule::{ClientId, Limits},
    stream,
};

use super::{Batch, Incoming, Link};
use crate::{Delivery, Settings};

enum Prompt {
    Messages(Batch),
    ReadFinished,
    Stop,
}

pub(crate) fn start(
    world: World,
    settings: &Settings,
    tell: Sender<Incoming>,
) -> io::Result<Box<dyn Link>> {
    let mut stream = stream::Settings::default();
    (stream.threads, stream.reads_per_poll) = (settings.threads, settings.reads_per_poll);
    // There is no other client to protect, and a game may sit in a debugger.
    stream.schedule.ack_timeout = None;

    let (prompt, prompts) = unbounded();
    let waker = prompt.clone();
    let mut service = Service::new(world.clone(), &stream, Limits::default(), move || {
        _ = waker.send(Prompt::ReadFinished)
    })?;
    let opened = service.open_in_process(&settings.hello(settings.delivery != Delivery::Mapped));
    let (client, welcome) =
        opened.map_err(|fault| io::Error::new(io::ErrorKind::InvalidInput, fault))?;
    _ = tell.send(Incoming::Connected(welcome));

    let embedded = Embedded {
        service,
        world,
        client,
        tell,
        start: Instant::now(),
        has_news: false,
    };
    if settings.threads == 0 {
        return Ok(Box::new(embedded));
    }
    let thread = thread::Builder::new()
        .name("openacre-plan".into())
        .spawn(move || embedded.run(&prompts))?;
    Ok(Box::new(OnThread {
        prompt,
        thread: Some(thread),
    }))
}

struct Embedded {
    service: Service,
    world: World,
    client: ClientId,
    tell: Sender<Incoming>,
    start: Instant,
    /// Messages have come since it last worked.
    has_news: bool,
}

impl Embedded {
    fn run(mut self, prompts: &Receiver<Prompt>) {
        loop {
            let first = match self.work_due_in() {
                Some(timeout) => prompts.recv_timeout(timeout).ok(),
                None => prompts.recv().ok(),
            };
            for prompt in first.into_iter().chain(prompts.try_iter()) {
                match prompt {
                    Prompt::Messages(batch) => self.send(batch),
                    Prompt::ReadFinished => {}
                    Prompt::Stop => return,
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
                    .tell
                    .send(Incoming::Message(ServerMessage::Error(fault)));
            }
        }
        self.has_news = true;
    }

    fn work(&mut self) {
        self.has_news = false;
        self.service.poll(self.start.elapsed(), |_, mut message| {
            // A storage that maps may still fail to map one file.
            let copy = |extent| self.world.read(extent).ok();
            match &mut message {
                ServerMessage::Load(load) if load.data.is_none() => {
                    load.data = load.extent().and_then(copy)
                }
                ServerMessage::Asset(asset) if asset.data.is_none() => {
                    asset.data = asset.extent().and_then(copy)
                }
                _ => {}
            }
            _ = self.tell.send(Incoming::Message(message));
        });
    }

    fn work_due_in(&self) -> Option<Duration> {
        let wake = if self.has_news {
            Duration::ZERO
        } else {
            self.service.next_wake()?
        };
        Some(wake.saturating_sub(self.start.elapsed()))
    }
}

struct OnThread {
    prompt: Sender<Prompt>,
    thread: Option<JoinHandle<()>>,
}

impl Link for OnThread {
    fn send(&mut self, batch: Batch) {
        _ = self.prompt.send(Prompt::Messages(batch));
    }
}

impl Drop for OnThread {
    /// Waits for reads that have begun, so that the game may close its storage afterwards.
    fn drop(&mut self) {
        _ = self.prompt.send(Prompt::Stop);
        _ = self.thread.take().map(JoinHandle::join);
    }
}
