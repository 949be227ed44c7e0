//! `openacre explain`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use openacre::World;
use openacre_client::{Address, Event, Explain, Explanation, LayerState};
use serde_json::json;

use super::Outcome;
use super::simulate::ClientFlags;
use super::values::point;

/// Say why a cell is, or is not, loaded, and what would change that
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre explain --daemon 127.0.0.1:7420 --cell near.3.-4
  openacre explain --daemon 127.0.0.1:7420 --client xbox --at 210,0,-250
  openacre explain baked --observer 0,0,0 --at 300,0,0 --resident-bytes 64MiB

A daemon that has tokens shows its clients only for the one in OPENACRE_OPERATOR_TOKEN.")]
#[command(group = clap::ArgGroup::new("source").required(true).args(["world", "daemon"]))]
#[command(group = clap::ArgGroup::new("subject").required(true).args(["cell", "at"]))]
pub(crate) struct Args {
    /// A baked world, to ask about an imagined client at rest
    #[arg(value_name = "DIR", requires = "observer")]
    world: Option<PathBuf>,
    /// A running daemon, to ask about its clients as they are now
    #[arg(long, value_name = "ADDR", conflicts_with_all = ["observer", "ClientFlags"])]
    daemon: Option<Address>,
    /// One client of the daemon, by name or number [default: all that have an observer]
    #[arg(long, value_name = "NAME", conflicts_with = "world")]
    client: Option<String>,
    /// The cell's id
    #[arg(long, value_name = "ID")]
    cell: Option<String>,
    /// Or a point: every cell that lies over or under it
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    at: Option<[f64; 3]>,
    /// Where the imagined client's observer stands
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    observer: Option<[f64; 3]>,
    #[command(flatten)]
    imagined: ClientFlags,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// A client's number and name, and what was found for it.
type Findings = (Option<u64>, Option<String>, Vec<Explanation>);

pub(crate) fn run(args: Args) -> Outcome {
    let mut request = Explain::default();
    (request.cell, request.at) = (args.cell.clone(), args.at);
    request.client = args.client.clone().or(Some("*".into()));
    let clients = match (&args.daemon, &args.world) {
        (Some(daemon), _) => ask(daemon, request)?,
        (_, world) => vec![imagine(
            world.as_deref().expect("clap requires one"),
            &args,
            &request,
        )?],
    };
    let mut out = io::stdout().lock();
    if args.json {
        let client = |(number, name, cells): &Findings| json!({"client": number, "name": name, "cells": cells});
        let clients: Vec<_> = clients.iter().map(client).collect();
        return Ok(writeln!(out, "{}", json!({"clients": clients}))?);
    }
    for (number, name, cells) in clients {
        if let Some(number) = number {
            let name = name.map(|name| format!(" {name:?}")).unwrap_or_default();
            writeln!(out, "Client {number}{name}")?;
        }
        for it in cells {
            let state = match it.state {
                LayerState::Unloaded => "is not loaded",
                LayerState::Loaded => "is loaded, but not active",
                LayerState::Active => "is active",
            };
            writeln!(
                out,
                "{} {state}\n  why:    {}\n  change: {}",
                it.cell, it.reason, it.remedy
            )?;
        }
    }
    Ok(())
}

fn imagine(folder: &Path, args: &Args, request: &Explain) -> Outcome<Findings> {
    let world = World::open(folder)?;
    let keys = request.cells(&world)?;
    let landing = args
        .imagined
        .flight(args.observer.into_iter().collect())
        .fly(world)?;
    Ok((
        None,
        None,
        keys.into_iter().map(|key| landing.explain(key)).collect(),
    ))
}

fn ask(daemon: &Address, request: Explain) -> Outcome<Vec<Findings>> {
    let mut client = super::daemon::connect(daemon, "openacre explain")?;
    client.explain(request);
    let clients = super::daemon::answer(&mut client, |event| match event {
        Event::Explained(answer) => Some(answer.clients),
        _ => None,
    });
    let clients = clients
        .map_err(|cause| format!("{daemon}: {cause}"))?
        .into_iter();
    Ok(clients
        .map(|it| (Some(it.client), it.name, it.cells))
        .collect())
}
