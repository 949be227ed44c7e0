//! Streams a world along a route, as a game with no daemon does.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use openacre_worldpart::schedule::{Decision, Limits, Step};
use openacre_worldpart::stream::{self, Compression, Delivery, Streamer};
use openacre_worldpart::{Channels, Extent, World};

use super::{Error, decode, unfit};

/// What [`travel`] loaded.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trip {
    /// From placing the observer until all in range of its last place could be used.
    pub time: Duration,
    /// The cells, assets and finer levels, in the order that they came.
    pub loaded: Vec<Extent>,
}

/// Opens the world in `folder` afresh, and takes an observer to each of `places` in turn. At each it
/// waits until all that is in range has been read, checked and decoded. With no reading `threads`, all
/// the work is on this one.
///
/// # Errors
/// If the world cannot be read, or a place is not finite.
pub fn travel(folder: &Path, places: &[[f64; 3]], threads: usize) -> Result<Trip, Error> {
    let (mut settings, pilot) = (stream::Settings::default(), thread::current());
    settings.threads = threads;
    let mut streamer = Streamer::new(World::open(folder)?, &settings, move || pilot.unpark())
        .map_err(|cause| unfit(folder, format!("cannot start a thread: {cause}")))?;
    let client = streamer.add_client(&Limits::default(), Channels::ALL, Delivery::Mapped);
    streamer.set_compression(client, Compression::Decoded);
    let refused = |cause| unfit(folder, cause);
    let (start, mut observer, mut loaded) = (Instant::now(), None, Vec::new());
    let mut now = Duration::ZERO;
    for &place in places {
        match observer {
            Some(known) => (streamer.move_observer(known, place, [0.0; 3])).map_err(refused)?,
            None => observer = Some(streamer.add_observer(client, place).map_err(refused)?),
        }
        loop {
            let (mut tickets, mut arrived, mut fault) = (Vec::new(), Vec::new(), None);
            streamer.poll(now, |_, decision, bytes| match decision {
                Decision::Cell {
                    step, ticket, cell, ..
                } => {
                    tickets.push(ticket);
                    arrived.extend((step == Step::Load).then(|| (cell.extent(), bytes)));
                }
                Decision::Asset(asset) => arrived.push((asset.extent(), bytes)),
                Decision::Level(level) => arrived.push((level.asset.extent(), bytes)),
                Decision::LevelDamaged(_, error) => fault = Some(error.to_string()),
                Decision::Refused(_, why) => fault = Some(why.to_string()),
                Decision::IndexUnreadable(error) => fault = Some(error.to_string()),
                _ => {}
            });
            if let Some(fault) = fault {
                return Err(unfit(folder, fault));
            }
            for (extent, bytes) in arrived {
                let bytes = bytes.map_or_else(|| streamer.world().read(extent), Ok)?;
                decode(folder, &extent, bytes)?;
                loaded.push(extent);
            }
            for &ticket in &tickets {
                streamer.ack(client, ticket).map_err(refused)?;
            }
            if (streamer.scheduler().status(client)).is_none_or(|it| it.is_idle) {
                break;
            }
            match streamer.next_wake() {
                // Waiting out a delay, as before an unload, is no part of loading.
                Some(wake) => now = now.max(wake),
                None if tickets.is_empty() => thread::park(),
                None => {}
            }
        }
    }
    let time = start.elapsed();
    Ok(Trip { time, loaded })
}
