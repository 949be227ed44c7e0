//! The daemon's command line, which `openacre serve` shares.

use std::{
    error::Error,
    fs::File,
    io::{self, Read, Write},
    path::{Path, PathBuf},
    time::Duration,
};

use clap::value_parser;
use openacre_protocol::{Address, ticket};
use openacre_worldpart::World;
use tracing_subscriber::{Layer, registry::LookupSpan};

use crate::{Handle, Server, Settings, tokens};

const TOKEN_VARIABLE: &str = "OPENACRE_TOKEN";
const OPERATOR_TOKEN_VARIABLE: &str = "OPENACRE_OPERATOR_TOKEN";
const EDIT_TOKEN_VARIABLE: &str = "OPENACRE_EDIT_TOKEN";
const TICKET_KEY_VARIABLE: &str = "OPENACRE_TICKET_KEY";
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
    /// A file with the token that shows the other clients, in `explain` and the inspector [or set OPENACRE_OPERATOR_TOKEN]
    #[arg(long, value_name = "FILE")]
    operator_token_file: Option<PathBuf>,
    #[command(flatten)]
    ticket_key: TicketKeyFlag,
    /// Threads that read and verify cells [default: 2]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..))]
    read_threads: Option<u8>,
    /// Cells of each client's queue that are read ahead [default: 32]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=1024))]
    read_ahead: Option<u16>,
    /// Ticks a second, for the per-tick limits [default: 60]
    #[arg(long, value_name = "HZ", value_parser = value_parser!(u32).range(1..=1000))]
    tick_rate: Option<u32>,
    /// Drop a client that owes an ack, or reads nothing, for this long; 0 never does [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    ack_timeout: Option<Duration>,
    /// Answer HTTP here: the inspector for a browser, /metrics for Prometheus, and /health
    #[arg(long, value_name = "HOST:PORT")]
    inspect: Option<String>,
    /// Write every input to this file, for `openacre replay`
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Keep to the world as it is now, whatever is baked into its folder later
    #[arg(long)]
    no_follow: bool,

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
    /// Bytes sent in a second
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = EACH)]
    client_bytes_per_second: Option<u64>,
    /// Observers [default: 16384]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=65_534), help_heading = EACH)]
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
    /// Memory for the cells and assets that wait to be sent inline [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, help_heading = ALL)]
    inline_bytes: Option<u64>,
    /// Clients [default: 4096]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..), help_heading = ALL)]
    max_connections: Option<u32>,
}

/// The flags that limit edits, for a program that takes them.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct EditFlags {
    /// A file with a second token, which clients must give to edit [or set OPENACRE_EDIT_TOKEN]
    #[arg(long, value_name = "FILE")]
    edit_token_file: Option<PathBuf>,
    /// Operations a second from each client [default: 100]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    edit_rate: Option<u32>,
}

/// The flag that names the key of players' tickets.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TicketKeyFlag {
    /// A file with the secret that signs players' tickets [or set OPENACRE_TICKET_KEY]
    #[arg(long, value_name = "FILE")]
    ticket_key_file: Option<PathBuf>,
}

impl TicketKeyFlag {
    /// The key, if one was given.
    ///
    /// # Errors
    /// As [`Flags::token`]; or if it is too short.
    pub fn key(&self) -> Result<Option<ticket::Key>, String> {
        let file = self.ticket_key_file.as_deref();
        let source = file.unwrap_or(Path::new(TICKET_KEY_VARIABLE)).display();
        let key = tokens::read(file, TICKET_KEY_VARIABLE)?.map(ticket::Key::new);
        (key.transpose()).map_err(|cause| format!("{source}: {cause}"))
    }
}

/// The `--trace` flag, for a program that sets up its own logging.
#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TraceFlag {
    /// Write every span to this file, for ui.perfetto.dev or chrome://tracing
    #[arg(long, value_name = "FILE", global = true)]
    trace: Option<PathBuf>,
}

impl TraceFlag {
    /// The layer to add to a subscriber, and what finishes the file when it is dropped.
    ///
    /// # Errors
    /// If the trace file cannot be created.
    pub fn layer<S>(
        &self,
    ) -> Result<(Option<impl Layer<S> + use<S>>, Option<impl Sized + use<S>>), String>
    where
        S: tracing::Subscriber + for<'a> LookupSpan<'a> + Send + Sync,
    {
        let Some(path) = &self.trace else {
            return Ok((None, None));
        };
        let file = create_log(path, TRACE_OPENINGS)
            .map_err(|cause| format!("{}: {cause}", path.display()))?;
        let builder = tracing_chrome::ChromeLayerBuilder::new().include_locations(false);
        let (layer, guard) = builder
            .writer(Unfailing(Some(file)))
            .include_args(true)
            .build();
        Ok((Some(layer), Some(guard)))
    }
}

/// A trace starts by naming its first thread, unless it has no event at all.
const TRACE_OPENINGS: &[&str] = &["[\n{\"args\":{\"name\":", "[\n\n]"];

/// A log is opened before the inputs are known, so it replaces only a file that starts as its kind does.
fn create_log(path: &Path, openings: &[&str]) -> io::Result<File> {
    let mut found = Vec::new();
    if path.is_file() {
        File::open(path)?.take(64).read_to_end(&mut found)?;
    }
    let fits = |opening: &&str| {
        opening
            .bytes()
            .zip(&found)
            .all(|(wanted, &it)| it == wanted)
    };
    if !openings.iter().any(fits) {
        return Err(std::io::Error::other(
            "it exists and holds something else; remove it, or give another name",
        ));
    }
    File::create(path)
}

/// A full disk ends the trace, where it would otherwise end the program.
struct Unfailing(Option<File>);

impl Write for Unfailing {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if let Some(Err(error)) = self.0.as_mut().map(|file| file.write_all(bytes)) {
            _ = writeln!(io::stderr(), "warning: the trace has ended: {error}");
            self.0 = None;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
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
    ///
    /// # Errors
    /// If a flag or a token file is at fault, an address cannot be bound, or the server fails.
    pub fn serve(&self, world: World) -> Result<(), Box<dyn Error + Send + Sync>> {
        self.serve_with(world, None, |_| {})
    }

    /// As [`Flags::serve`], but `prepare` is first given the server, say to allow edits.
    ///
    /// # Errors
    /// As [`Flags::serve`].
    pub fn serve_with(
        &self,
        world: World,
        edits: Option<&EditFlags>,
        prepare: impl FnOnce(&mut Server),
    ) -> Result<(), Box<dyn Error + Send + Sync>> {
        allow_many_descriptors();
        let mut settings = self.settings()?;
        if let Some(edits) = edits {
            settings.edit_token = edits.token()?;
            settings.edit_rate = edits.edit_rate.unwrap_or(settings.edit_rate);
        }
        let mut server = Server::bind(world, &self.listen, &settings)?;
        if server.max_clients() < settings.max_connections {
            let most = server.max_clients();
            tracing::warn!("the limit on open files leaves room for only {most} clients");
        }
        prepare(&mut server);
        let inspector = self
            .inspect
            .as_ref()
            .map(|it| server.inspect(it))
            .transpose()?;
        if let Some(path) = &self.record {
            let started =
                create_log(path, &["openacre-recording"]).and_then(|file| server.record(file));
            started.map_err(|cause| format!("{}: cannot record: {cause}", path.display()))?;
        }
        stop_on_signals(server.handle())?;
        let listening = server
            .addresses()
            .iter()
            .map(|it| format!("listening on {it}"));
        for line in listening.chain(inspector.map(|it| format!("inspector on http://{it}/"))) {
            // Whoever started it may have closed its output, and it should serve all the same.
            _ = writeln!(io::stdout(), "{line}");
        }
        server.run()?;
        Ok(())
    }

    /// Serves the inspector at `address`, unless `--inspect` gave another.
    pub fn inspect_by_default(&mut self, address: &str) {
        self.inspect.get_or_insert_with(|| address.to_owned());
    }

    /// What clients must give, if anything.
    ///
    /// # Errors
    /// If the token file cannot be read, is empty or too large, or has several lines.
    pub fn token(&self) -> Result<Option<String>, String> {
        tokens::read(self.token_file.as_deref(), TOKEN_VARIABLE)
    }

    fn settings(&self) -> Result<Settings, String> {
        let mut settings = Settings {
            token: self.token()?,
            operator_token: tokens::read(
                self.operator_token_file.as_deref(),
                OPERATOR_TOKEN_VARIABLE,
            )?,
            ticket_key: self.ticket_key.key()?,
            bytes_per_second: self.client_bytes_per_second,
            follows_folder: !self.no_follow,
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
        stream.copied_bytes = self.inline_bytes;
        stream.threads = self.read_threads.map_or(stream.threads, usize::from);
        settings.max_connections = self
            .max_connections
            .map_or(settings.max_connections, |most| most as usize);
        Ok(settings)
    }
}

impl EditFlags {
    fn token(&self) -> Result<Option<String>, String> {
        tokens::read(self.edit_token_file.as_deref(), EDIT_TOKEN_VARIABLE)
    }
}

/// SIGHUP stops it too, unless that is being ignored, as under `nohup`.
fn stop_on_signals(server: Handle) -> Result<(), ctrlc::Error> {
    // SAFETY: ignoring a signal runs no code of ours in a handler.
    #[cfg(unix)]
    let ignore_hangups = || unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    #[cfg(unix)]
    let were_ignored = ignore_hangups() == libc::SIG_IGN;
    ctrlc::set_handler(move || server.stop())?;
    #[cfg(unix)]
    if were_ignored {
        ignore_hangups();
    }
    Ok(())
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
