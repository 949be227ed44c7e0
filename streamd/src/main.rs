//! `streamd`: serves a baked world.

use std::{io, path::PathBuf, process::ExitCode};

use clap::Parser;
use openacre_streamd::Flags;
use openacre_worldpart::World;
use tracing::Level;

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
    flags: Flags,
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    let level = [Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE]
        [usize::from(arguments.verbose.min(3))];
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(level)
        .log_internal_errors(false)
        .init();
    match World::open(&arguments.world)
        .map_err(Into::into)
        .and_then(|world| arguments.flags.serve(world))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
