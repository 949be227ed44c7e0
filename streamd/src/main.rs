//! `streamd`: serves a baked world.

use std::{
    error::Error,
    io::{self, Write},
    path::PathBuf,
    process::ExitCode,
};

use clap::{CommandFactory, Parser};
use clap_complete::Shell;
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
    #[arg(value_name = "DIR", required_unless_present = "completions")]
    world: Option<PathBuf>,
    /// Print a script that lets a shell complete these flags, and exit
    #[arg(long, value_name = "SHELL", exclusive = true)]
    completions: Option<Shell>,
    /// Log connections; twice, also refused messages
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    trace: TraceFlag,
    #[command(flatten)]
    flags: Flags,
}

fn run(arguments: Arguments) -> Result<(), Box<dyn Error + Send + Sync>> {
    let Some(world) = arguments.world else {
        // The generator panics if a write fails, as one to a closed pipe does.
        let mut script = Vec::new();
        if let Some(shell) = arguments.completions {
            clap_complete::generate(shell, &mut Arguments::command(), "streamd", &mut script);
        }
        return Ok(io::stdout().write_all(&script)?);
    };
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
    arguments.flags.serve(World::open(world)?)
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
