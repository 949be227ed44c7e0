//! `openacre verify`

use std::io::{self, Write};
use std::path::PathBuf;

use indicatif::HumanBytes;
use openacre::World;

use super::Outcome;
use super::terminal::progress_bar;
use super::wording::counted;

const MAX_FAULTS_SHOWN: usize = 20;

/// Check every stored byte of a baked world
#[derive(clap::Args)]
#[command(after_help = "\
Exits with 1 if any cell, asset or index page is damaged or missing.

Example:
  openacre verify baked")]
pub(crate) struct Args {
    /// The baked world
    #[arg(value_name = "DIR")]
    world: PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(args: Args) -> Outcome {
    let world = World::open(&args.world)?;
    let bar = progress_bar("checking");
    bar.set_length(world.cell_count());
    let report = world.verify(|cells| bar.set_position(cells));
    bar.finish_and_clear();

    let faults: Vec<_> = report
        .faults
        .iter()
        .map(|(subject, cause)| format!("{subject}: {cause}"))
        .collect();
    let (folder, cells, assets) = (args.world.display(), report.cells, report.assets);
    let printed = if args.json {
        let result = serde_json::json!({
            "cells": cells,
            "assets": assets,
            "bytes": report.bytes,
            "fault_count": report.fault_count,
            "faults": faults,
        });
        writeln!(io::stdout(), "{result}")
    } else if report.is_whole() {
        writeln!(
            io::stdout(),
            "{folder}: {} and {} ({}) are whole",
            counted(cells, "cell"),
            counted(assets, "asset"),
            HumanBytes(report.bytes)
        )
    } else {
        Ok(())
    };
    if report.is_whole() {
        return Ok(printed?);
    }
    let shown = faults[..faults.len().min(MAX_FAULTS_SHOWN)].join("\n  ");
    let parts = counted(report.fault_count, "damaged or missing part");
    Err(format!("{folder} has {parts}; `openacre bake --force` mends the world\n  {shown}").into())
}
