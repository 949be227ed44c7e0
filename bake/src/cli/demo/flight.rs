//! Real clients that fly set routes, and note what they are sent.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use openacre::World;
use openacre::demo::SIDE;
use openacre_client::{Address, Client, ContentHash, Event, Settings};

use crate::cli::Outcome;

/// Metres in one step: 300 m/s at 60 frames a second.
const STRIDE: f64 = 5.0;
const MIB: u64 = 1 << 20;

pub(super) struct Pilot {
    pub(super) name: &'static str,
    pub(super) color: [u8; 3],
    pub(super) budget: u64,
    /// Each observer's position at each step.
    pub(super) routes: Vec<Vec<[f64; 3]>>,
}

#[derive(Default)]
pub(super) struct Log {
    /// From connecting until the first position had all its cells.
    pub(super) start_up: Duration,
    /// Of each later load, from the move that caused it.
    pub(super) latencies: Vec<Duration>,
    pub(super) loads: u64,
    pub(super) bytes: u64,
    pub(super) peak_bytes: u64,
    pub(super) metres: f64,
    pub(super) ever_loaded: HashSet<ContentHash>,
    pub(super) held_at_the_end: HashSet<ContentHash>,
}

/// Evenly spaced steps along a line through `stops`.
fn route(stops: &[[f64; 2]]) -> Vec<[f64; 3]> {
    let leg = |ends: &[[f64; 2]]| {
        let (from, by) = (ends[0], [ends[1][0] - ends[0][0], ends[1][1] - ends[0][1]]);
        let steps = (by[0].hypot(by[1]) / STRIDE).ceil().max(1.0);
        (0..steps as u32)
            .map(move |step| f64::from(step) / steps)
            .map(move |t| [from[0] + by[0] * t, 0.0, from[1] + by[1] * t])
    };
    stops.windows(2).flat_map(leg).collect()
}

impl Pilot {
    pub(super) fn all(world: &World) -> Outcome<Vec<Self>> {
        let mut villages = Vec::new();
        while let Some((spawn, _)) = world
            .find_entity(&format!("spawn/{}", villages.len()))?
            .filter(|_| villages.len() < 3)
        {
            villages.push([spawn.position[0], spawn.position[2]]);
        }
        let across = |stops: &[[f64; 2]]| {
            route(
                &stops
                    .iter()
                    .map(|stop| stop.map(|share| share * SIDE))
                    .collect::<Vec<_>>(),
            )
        };
        let convoy = [0.0, 0.05]
            .map(|gap| across(&[[0.88 - gap, 0.1], [0.84 - gap, 0.35], [0.88 - gap, 0.6]]));
        Ok(vec![
            Self {
                name: "player",
                color: [255, 214, 10],
                budget: 16 * MIB,
                routes: vec![route(&villages)],
            },
            Self {
                name: "server, 2 observers",
                color: [255, 92, 92],
                budget: 16 * MIB,
                routes: convoy.into(),
            },
            Self {
                name: "phone, tight budget",
                color: [90, 225, 255],
                budget: 2 * MIB,
                routes: vec![across(&[[0.1, 0.12], [0.3, 0.2], [0.52, 0.14]])],
            },
        ])
    }

    /// Takes each step as soon as the last one's cells have come.
    pub(super) fn fly(&self, daemon: &Address) -> Outcome<Log> {
        let mut settings = Settings::default();
        settings.resident_bytes = Some(self.budget);
        let (mut client, mut log) = (Client::connect(daemon.clone(), &settings)?, Log::default());
        for step in 0..self.routes.iter().map(Vec::len).min().unwrap_or(0) {
            let moved = Instant::now();
            for (observer, route) in self.routes.iter().enumerate() {
                client.set_observer(&observer.to_string(), route[step])?;
                let before = route[step.saturating_sub(1)];
                log.metres += (route[step][0] - before[0]).hypot(route[step][2] - before[2]);
            }
            while !client.status().idle {
                client.wait(Duration::from_secs(1));
                client
                    .poll()
                    .into_iter()
                    .try_for_each(|event| log.note(event, moved))?;
                log.peak_bytes = log.peak_bytes.max(client.resident_bytes());
            }
            if step == 0 {
                log.start_up = moved.elapsed();
                log.latencies.clear();
            }
        }
        log.held_at_the_end = client.active_cells().map(|cell| cell.hash()).collect();
        Ok(log)
    }

    /// Goes up and down its routes in real time, until the daemon stops.
    pub(super) fn cruise(&self, daemon: &Address, token: Option<String>) -> Outcome {
        const STEP: Duration = Duration::from_millis(125);
        let mut settings = Settings::default();
        (settings.name, settings.token) = (Some(self.name.to_owned()), token);
        // Room for the proxies and the navigation that a served demo adds.
        settings.resident_bytes = Some(self.budget + 13 * MIB);
        let mut client = Client::connect(daemon.clone(), &settings)?;
        let steps = 0..self.routes.iter().map(Vec::len).min().unwrap_or(0);
        for step in steps.clone().chain(steps.rev()).cycle() {
            let next = Instant::now() + STEP;
            for (observer, route) in self.routes.iter().enumerate() {
                client.set_observer(&observer.to_string(), route[step])?;
            }
            while let Some(left) = next.checked_duration_since(Instant::now()) {
                client.wait(left);
                if (client.poll().iter()).any(|event| matches!(event, Event::Disconnected(_))) {
                    return Ok(());
                }
            }
        }
        Ok(())
    }
}

impl Log {
    fn note(&mut self, event: Event, moved: Instant) -> Outcome {
        match event {
            Event::Load(cell, _) => {
                cell.drawing()?;
                self.latencies.push(moved.elapsed());
                self.ever_loaded.insert(cell.hash());
                self.loads += 1;
                self.bytes += cell.bytes();
            }
            Event::Asset(asset) => self.bytes += asset.bytes(),
            Event::Error(fault) => return Err(fault.into()),
            Event::Disconnected(reason) => return Err(reason.into()),
            _ => {}
        }
        Ok(())
    }
}
