//! `openacre client`

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use openacre_client::{Address, Client, ContentHash, Delivery, ErrorCode, Event, Settings};
use serde_json::json;

use super::Outcome;
use super::values::{point, size};

/// Stream from a daemon as a game does: go to each X,Y,Z on stdin, and print the cells held there
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre client --daemon 127.0.0.1:7420
  openacre client --daemon example.org:7420 --delivery inline --installed baked --cache cache

The token or ticket is read from OPENACRE_TOKEN.")]
pub(crate) struct Args {
    /// The daemon
    #[arg(long, value_name = "ADDR")]
    daemon: Address,
    /// How the bytes come
    #[arg(long, value_enum, default_value = "mapped")]
    delivery: Way,
    /// A baked world that came with the game; it is only read
    #[arg(long, value_name = "DIR")]
    installed: Option<PathBuf>,
    /// A folder in which to keep downloads between runs
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// The most that the cache holds [default: 2GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, requires = "cache")]
    cache_bytes: Option<u64>,
    /// The most that the client holds
    #[arg(long, value_name = "SIZE", value_parser = size)]
    resident_bytes: Option<u64>,
    /// The most that the daemon sends in a second
    #[arg(long, value_name = "SIZE", value_parser = size)]
    bytes_per_second: Option<u64>,
    /// Have the daemon compress what it sends, even if the world was baked plain
    #[arg(long)]
    compress: bool,
    /// How many seconds to go on trying while there is no session
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    patience: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Way {
    Mapped,
    Copied,
    Inline,
}

struct Game {
    client: Client,
    patience: Duration,
    /// Since when there has been no session, and why.
    lost: Option<(Instant, String)>,
}

pub(crate) fn run(args: Args) -> Outcome {
    let mut settings = Settings::default();
    settings.delivery = match args.delivery {
        Way::Mapped => Delivery::Mapped,
        Way::Copied => Delivery::Copied,
        Way::Inline => Delivery::Inline,
    };
    settings.name = Some("openacre client".into());
    settings.token = std::env::var("OPENACRE_TOKEN").ok();
    (settings.installed, settings.cache) = (args.installed, args.cache);
    settings.cache_bytes = args.cache_bytes.unwrap_or(settings.cache_bytes);
    (settings.resident_bytes, settings.compress) = (args.resident_bytes, args.compress);
    settings.bytes_per_second = args.bytes_per_second;
    let mut game = Game {
        client: Client::connect(args.daemon, &settings)?,
        patience: Duration::from_secs(args.patience.into()),
        lost: None,
    };
    // Edits come, and must be acked, between two lines too.
    let (sender, lines) = mpsc::sync_channel(0);
    std::thread::spawn(move || {
        (1_u64..)
            .zip(io::stdin().lines())
            .try_for_each(|it| sender.send(it))
    });
    loop {
        let (number, line) = match lines.recv_timeout(Duration::from_millis(20)) {
            Ok(line) => line,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {
                game.poll()?;
                continue;
            }
        };
        let place = |cause: &dyn std::fmt::Display| format!("stdin, line {number}: {cause}");
        let line = line.map_err(|it| place(&it))?;
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() {
            let position = point(line).map_err(|it| place(&it))?;
            (game.client.set_observer("player", position)).map_err(|it| place(&it))?;
            writeln!(io::stdout(), "{}", game.settle()?)?;
        }
    }
}

impl Game {
    fn poll(&mut self) -> Outcome {
        for event in self.client.poll() {
            match event {
                Event::Load(cell, _) => {
                    let checked = cell.view().verify_channels();
                    checked.map_err(|cause| format!("cell {}: {cause}", cell.id()))?;
                }
                Event::Asset(it) | Event::Level(it) if ContentHash::of(it.data()) != it.hash() => {
                    return Err(format!("asset {} does not match its hash", it.hash()).into());
                }
                Event::Connected => self.lost = None,
                Event::Disconnected(reason) => {
                    if let Some(ErrorCode::Unauthorized | ErrorCode::Expired) =
                        self.client.disconnect_code()
                    {
                        return Err(reason.into());
                    }
                    tracing::warn!("{reason}");
                    self.lost.get_or_insert((Instant::now(), reason));
                }
                Event::Error(fault) => tracing::warn!("{fault}"),
                _ => {}
            }
        }
        match self.lost.take_if(|it| it.0.elapsed() >= self.patience) {
            Some((_, reason)) => Err(reason.into()),
            None => Ok(()),
        }
    }

    fn settle(&mut self) -> Outcome<serde_json::Value> {
        self.poll()?;
        while !self.client.status().idle {
            self.client.wait(Duration::from_millis(200));
            self.poll()?;
        }
        let cells = self.client.active_cells();
        let cells: BTreeMap<_, _> = cells.map(|it| (it.id(), it.hash())).collect();
        Ok(json!({"ready": self.client.is_ready(), "cells": cells}))
    }
}
