//! `streamd`: serves a baked world.

use std::{error::Error, io, path::PathBuf, process::ExitCode};

use clap::Parser;
use openacre_streamd::{Flags, TraceFlag};
use openacre_worldpart::World;
use tracing::Level;
use tracing_subscriber::{filter::LevelFilter, prelude::*};

const EXAMPLES: &str = "Examples:
  streamd baked
  streamd baked --listen local:/tmp/openacre.sock --client-resident-bytes 512MiB
  streamd baked --listen 0.0.0.0:7420 --token-file token.txt --resident-bytes 8GiB";

#[derive(Parser)]
#[command(name = "streamd", version, after_help = EXAMPLES)]
#[command(about = "Serves a baked world: tells each client which cells to load and unload")]
struct Arguments {
    /// The folder that `openacre bake` wrote
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// Log connections; twice, also refused messages
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    trace: TraceFlag,
    #[command(flatten)]
    flags: Flags,
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error + Send + Sync>> {
    let level = [Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE]
        [usize::from(arguments.verbose.min(3))];
    let logger = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(false)
        .log_internal_errors(false)
        .with_filter(LevelFilter::from(level));
    let (trace, _finishes_trace) = arguments.trace.layer()?;
    tracing_subscriber::registry()
        .with(logger)
        .with(trace)
        .init();
    arguments.flags.serve(World::open(&arguments.world)?)
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
