//! Parses the command line and turns a subcommand's result into an exit code.
//!
//! Each subcommand is a file with an `Args` and a `run`. They print with `writeln!`, never
//! `println!`, so that a closed pipe comes back here as an error instead of a panic.

mod bake;
mod bench;
mod budget;
mod camera;
mod chart;
mod client;
mod compact;
mod completions;
mod daemon;
mod demo;
mod edit;
mod explain;
mod export;
mod flags;
mod foliage;
mod heat;
mod init;
mod inputs;
mod inspect;
mod map;
mod merge;
mod mesh;
mod nav;
mod overhead;
mod patch;
mod replay;
mod schema;
mod serve;
mod simulate;
mod supplement;
mod terminal;
#[cfg(test)]
mod tests;
mod ticket;
mod values;
mod verify;
mod watch;
mod wording;

use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use tracing_subscriber::{filter::LevelFilter, fmt::format::FmtSpan, prelude::*};

type Outcome<T = ()> = Result<T, Box<dyn Error + Send + Sync>>;

/// Bakes terrain, props and navigation into cells, and streams them to a game.
#[derive(Parser)]
#[command(
    name = "openacre",
    version,
    after_help = "\
Examples:
  openacre demo
  openacre init valley
  openacre bake valley/world.toml -o valley/baked

`openacre COMMAND --help` has more."
)]
struct Cli {
    /// Log what is happening to stderr; repeat for more detail
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    #[command(flatten)]
    trace: openacre_streamd::TraceFlag,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Demo(Box<demo::Args>),
    Init(init::Args),
    Bake(bake::Args),
    Serve(Box<serve::Args>),
    Edit(Box<edit::Args>),
    Compact(compact::Args),
    Merge(merge::Args),
    Inspect(inspect::Args),
    Verify(verify::Args),
    Export(export::Args),
    Map(map::Args),
    Budget(budget::Args),
    Diff(patch::DiffArgs),
    Apply(patch::ApplyArgs),
    Explain(Box<explain::Args>),
    Client(Box<client::Args>),
    Ticket(Box<ticket::Args>),
    Simulate(Box<simulate::Args>),
    Replay(replay::Args),
    Bench(bench::Args),
    Schema(schema::Args),
    Completions(completions::Args),
    /// Convert, describe, draw or change a model file
    Mesh(mesh::Args),
    /// Build, search, draw or export a navmesh
    Nav(Box<nav::Args>),
    /// Scatter, regenerate, edit, convert or draw plants
    Foliage(Box<foliage::Args>),
}

impl Command {
    /// Whether its job is to change files that it reads: a journal, a layer or a baked world.
    fn edits_in_place(&self) -> bool {
        match self {
            Self::Demo(_) | Self::Serve(_) | Self::Edit(_) | Self::Compact(_) => true,
            Self::Bake(_) | Self::Merge(_) | Self::Apply(_) => true,
            Self::Foliage(args) => args.edits_layers(),
            _ => false,
        }
    }
}

fn run(command: Command) -> Outcome {
    if !command.edits_in_place() {
        openacre_files::protect_inputs();
    }
    match command {
        Command::Demo(args) => demo::run(*args),
        Command::Serve(args) => serve::run(*args),
        Command::Edit(args) => edit::run(*args),
        Command::Compact(args) => compact::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Bench(args) => bench::run(args),
        Command::Init(args) => init::run(args),
        Command::Bake(args) => bake::run(args),
        Command::Inspect(args) => inspect::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Export(args) => export::run(args),
        Command::Map(args) => map::run(args),
        Command::Budget(args) => budget::run(args),
        Command::Diff(args) => patch::diff(args),
        Command::Apply(args) => patch::apply(args),
        Command::Explain(args) => explain::run(*args),
        Command::Client(args) => client::run(*args),
        Command::Ticket(args) => ticket::run(*args),
        Command::Simulate(args) => simulate::run(*args),
        Command::Replay(args) => replay::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Completions(args) => completions::run(args),
        Command::Mesh(args) => mesh::run(args),
        Command::Foliage(args) => foliage::run(*args),
        Command::Nav(args) => nav::run(*args),
    }
}

pub(crate) fn main() -> ExitCode {
    let Cli {
        verbose,
        trace,
        command,
    } = Cli::parse();
    match start_logging(verbose, &trace).and_then(|_finishes_trace| run(command)) {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `openacre inspect world | head` has.
        Err(error) if is_closed_pipe(error.as_ref()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn write_file(path: &std::path::Path, bytes: &[u8]) -> Outcome {
    let written = openacre_files::write_whole(path, bytes);
    written.map_err(|cause| format!("{}: cannot write the file: {cause}", path.display()).into())
}

fn start_logging(verbose: u8, trace: &openacre_streamd::TraceFlag) -> Outcome<impl Sized + use<>> {
    let level = match verbose {
        0 => tracing::Level::WARN,
        1 => tracing::Level::INFO,
        2 => tracing::Level::DEBUG,
        _ => tracing::Level::TRACE,
    };
    let logger = tracing_subscriber::fmt::layer()
        .with_writer(io::stderr)
        .with_ansi(false)
        .with_target(false);
    let logger = match verbose {
        0 => logger.without_time().boxed(),
        _ => logger.with_span_events(FmtSpan::CLOSE).boxed(),
    };
    let logger = logger.with_filter(LevelFilter::from(level));
    let (trace, finishes_trace) = trace.layer()?;
    tracing_subscriber::registry()
        .with(logger)
        .with(trace)
        .init();
    Ok(finishes_trace)
}

/// Only a bare I/O error counts: a library's error about a socket is a real failure.
fn is_closed_pipe(error: &(dyn Error + 'static)) -> bool {
    error
        .downcast_ref::<io::Error>()
        .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
