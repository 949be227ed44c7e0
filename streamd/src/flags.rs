//! The daemon's command line, which `openacre serve` shares.

use std::{
    error::Error,
    io::{self, Write},
    path::PathBuf,
    time::Duration,
};

use clap::value_parser;
use openacre_protocol::Address;
use openacre_worldpart::World;

use crate::{Server, Settings};

const TOKEN_VARIABLE: &str = "OPENACRE_TOKEN";
const EACH: &str = "Limits on each client (sizes as in 50000000, 50MB or 1.5GiB)";
const ALL: &str = "Limits on all clients together";

/// The flags of `streamd`, for a program that embeds it.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Flags {
    /// HOST:PORT, where port 0 picks a free one, or local:PATH. May be repeated
    #[arg(long, value_name = "ADDR", default_values_t = [Address::default()])]
    listen: Vec<Address>,
    /// A file with the token that clients must give; needed beyond loopback [or set OPENACRE_TOKEN]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Threads that read and verify cells [default: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    read_threads: Option<u8>,
    /// Cells of each client's queue that are read ahead [default: 16]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    read_ahead: Option<u16>,
    /// Ticks a second, for the per-tick limits [default: 60]
    #[arg(long, value_name = "HZ", value_parser = value_parser!(u32).range(1..=1000))]
    tick_rate: Option<u32>,
    /// Drop a client that owes an ack, or reads nothing, for this long; 0 never does [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    ack_timeout: Option<Duration>,

    /// Bytes held
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = EACH)]
    client_resident_bytes: Option<u64>,
    /// Loads not yet acked [default: 64]
    #[arg(long, value_name = "N", value_parser = count(), help_heading = EACH)]
    client_loads_in_flight: Option<u64>,
    /// Bytes of those loads
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = EACH)]
    client_bytes_in_flight: Option<u64>,
    /// Loads in one tick
    #[arg(long, value_name = "N", value_parser = count(), help_heading = EACH)]
    client_loads_per_tick: Option<u64>,
    /// Bytes of those loads
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = EACH)]
    client_bytes_per_tick: Option<u64>,
    /// Observers [default: 16384]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..), help_heading = EACH)]
    max_observers: Option<u16>,

    /// Bytes held, shared fairly
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = ALL)]
    resident_bytes: Option<u64>,
    /// Loads not yet acked
    #[arg(long, value_name = "N", value_parser = count(), help_heading = ALL)]
    loads_in_flight: Option<u64>,
    /// Bytes of those loads
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = ALL)]
    bytes_in_flight: Option<u64>,
    /// Loads in one tick
    #[arg(long, value_name = "N", value_parser = count(), help_heading = ALL)]
    loads_per_tick: Option<u64>,
    /// Bytes of those loads
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = ALL)]
    bytes_per_tick: Option<u64>,
    /// Connections [default: 4096]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = ALL)]
    max_connections: Option<u32>,
}

fn count() -> clap::builder::RangedU64ValueParser {
    value_parser!(u64).range(1..)
}

fn size(text: &str) -> Result<u64, String> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or_else(|| "write a size above 0, as in 50000000, 50MB or 1.5GiB".into())
}

fn seconds(text: &str) -> Result<Duration, String> {
    let time = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    time.ok_or_else(|| "write a number of seconds, 0 or more".into())
}

impl Flags {
    /// Serves `world` as `streamd` does: prints a `listening on` line for each address, then runs
    /// until SIGINT or SIGTERM. Call it once in a process, since it installs the signal handler.
    pub fn serve(&self, world: World) -> Result<(), Box<dyn Error + Send + Sync>> {
        allow_many_descriptors();
        let server = Server::bind(world, &self.listen, &self.settings()?)?;
        let stopper = server.stopper();
        ctrlc::set_handler(move || stopper.stop())?;
        for address in server.addresses() {
            // Whoever started it may have closed its output, and it should serve all the same.
            _ = writeln!(io::stdout(), "listening on {address}");
        }
        server.run()?;
        Ok(())
    }

    fn settings(&self) -> Result<Settings, String> {
        let mut settings = Settings {
            token: self.token()?,
            ..Settings::default()
        };
        let (each, stream) = (&mut settings.per_client, &mut settings.stream);
        each.resident_bytes = self.client_resident_bytes;
        each.loads_in_flight = self.client_loads_in_flight.or(each.loads_in_flight);
        each.bytes_in_flight = self.client_bytes_in_flight;
        each.loads_per_tick = self.client_loads_per_tick;
        each.bytes_per_tick = self.client_bytes_per_tick;

        let schedule = &mut stream.schedule;
        schedule.overall.resident_bytes = self.resident_bytes;
        schedule.overall.loads_in_flight = self.loads_in_flight;
        schedule.overall.bytes_in_flight = self.bytes_in_flight;
        schedule.overall.loads_per_tick = self.loads_per_tick;
        schedule.overall.bytes_per_tick = self.bytes_per_tick;
        schedule.tick = self
            .tick_rate
            .map_or(schedule.tick, |rate| Duration::from_secs(1) / rate);
        schedule.ack_timeout = self
            .ack_timeout
            .or(schedule.ack_timeout)
            .filter(|time| !time.is_zero());
        schedule.read_ahead = self.read_ahead.map_or(schedule.read_ahead, usize::from);
        schedule.max_observers = self
            .max_observers
            .map_or(schedule.max_observers, usize::from);
        stream.threads = self.read_threads.map_or(stream.threads, usize::from);
        settings.max_connections = self
            .max_connections
            .map_or(settings.max_connections, |most| most as usize);
        Ok(settings)
    }

    /// Never from a flag, which every user of the machine could read.
    fn token(&self) -> Result<Option<String>, String> {
        let Some(path) = &self.token_file else {
            return Ok(std::env::var(TOKEN_VARIABLE)
                .ok()
                .filter(|token| !token.is_empty()));
        };
        let text = std::fs::read_to_string(path)
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        match text.trim_start_matches('\u{feff}').trim() {
            "" => Err(format!("{}: the token file is empty", path.display())),
            token => Ok(Some(token.to_owned())),
        }
    }
}

/// The usual soft limit of 1,024 is below the limit on connections.
fn allow_many_descriptors() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

        let Rlimit { maximum, .. } = getrlimit(Resource::Nofile);
        if let Err(error) = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: maximum,
                maximum,
            },
        ) {
            tracing::debug!(%error, "the limit on open files stays as it was");
        }
    }
}
