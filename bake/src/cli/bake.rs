//! `openacre bake`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::Instant;

use indicatif::HumanBytes;
use openacre::{BakeSettings, Baked, CacheLocation, Shard, WorldSource};

use super::terminal::{progress_bar, warn};
use super::wording::counted;
use super::{Outcome, watch};

/// Bake a world file into a folder of cells
#[derive(clap::Args)]
#[command(after_help = "\
A second bake into the same folder rebuilds only what changed. A bake that fails or is killed leaves
the earlier world as it was.

Examples:
  openacre bake world.toml -o baked
  openacre bake world.toml -o baked --threads 4 --json
  openacre bake world.toml -o baked --watch     # beside `streamd baked`, which follows
  openacre bake world.toml --shard 2/8 -o shards/2")]
pub(crate) struct Args {
    /// The world file
    #[arg(value_name = "WORLD.toml")]
    world: PathBuf,
    /// The folder to bake into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    baking: BakeFlags,
    /// Rebuild every cell, and trust nothing in the cache, which also mends a damaged world
    #[arg(long)]
    force: bool,
    /// Keep running, and bake again whenever a file that the world uses changes
    #[arg(long)]
    watch: bool,
    /// Bake only part I of N, counted from 1, for `openacre merge`
    #[arg(long, value_name = "I/N", conflicts_with = "watch")]
    shard: Option<Shard>,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// The flags of every command that bakes.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub(super) struct BakeFlags {
    /// Threads that build cells [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Keep costly results here for later bakes [default: .openacre-cache, beside the world file]
    #[arg(long, value_name = "DIR", env = "OPENACRE_CACHE")]
    cache: Option<PathBuf>,
    /// The most that the cache takes on disk [default: 4GiB]
    #[arg(long, value_name = "SIZE", env = "OPENACRE_CACHE_LIMIT", value_parser = super::values::size)]
    cache_limit: Option<u64>,
    /// Neither read nor write a cache
    #[arg(long)]
    no_cache: bool,
}

impl BakeFlags {
    pub(super) fn settings(&self) -> BakeSettings {
        let mut settings = BakeSettings::default();
        settings.threads = self.threads.unwrap_or(0).into();
        settings.cache_limit = self.cache_limit;
        settings.cache = match &self.cache {
            _ if self.no_cache => CacheLocation::Off,
            Some(folder) => CacheLocation::Folder(folder.clone()),
            None => CacheLocation::Auto,
        };
        settings
    }
}

/// Bakes under a progress bar, then shows the warnings.
pub(super) fn with_progress(
    source: &WorldSource,
    folder: &Path,
    settings: BakeSettings,
) -> Result<Baked, openacre::Error> {
    under_progress(settings, |settings| {
        openacre::bake(source, folder, &settings)
    })
}

/// As [`with_progress`], for any kind of bake.
pub(super) fn under_progress(
    mut settings: BakeSettings,
    bake: impl FnOnce(BakeSettings) -> Result<Baked, openacre::Error>,
) -> Result<Baked, openacre::Error> {
    let bar = progress_bar("reading");
    let shown = bar.clone();
    settings.on_progress(move |progress| {
        if progress.total > 0 {
            shown.set_message("baking");
            shown.set_length(progress.total);
            shown.set_position(progress.done);
        }
        ControlFlow::Continue(())
    });
    let baked = bake(settings);
    bar.finish_and_clear();
    let baked = baked?;

    warn(&baked.warnings);
    Ok(baked)
}

pub(crate) fn run(mut args: Args) -> Outcome {
    if !args.watch {
        return bake_once(&args, args.baking.settings());
    }
    loop {
        let (inputs, settings) = watch::Inputs::of_bake(&args.world, args.baking.settings());
        match bake_once(&args, settings) {
            Ok(()) => args.force = false,
            Err(error) if super::is_closed_pipe(error.as_ref()) => return Err(error),
            Err(error) => _ = writeln!(io::stderr(), "error: {error}"),
        }
        inputs.wait_and_say();
    }
}

fn bake_once(args: &Args, mut settings: BakeSettings) -> Outcome {
    let started = Instant::now();
    let source = WorldSource::read(&args.world)?;
    settings.force = args.force;
    let baked = under_progress(settings, |settings| match args.shard {
        Some(shard) => openacre::bake_shard(&source, shard, &args.output, &settings),
        None => openacre::bake(&source, &args.output, &settings),
    })?;
    report(&baked, &args.output, started, args.json)
}

pub(super) fn report(baked: &Baked, folder: &Path, started: Instant, as_json: bool) -> Outcome {
    let (cells, bytes, seconds) = (
        baked.world.cell_count(),
        baked.world.cell_bytes(),
        started.elapsed().as_secs_f64(),
    );
    let mut out = io::stdout().lock();
    if as_json {
        let report = serde_json::json!({
            "cells": cells,
            "rebuilt": baked.rebuilt,
            "cache": { "reused": baked.cache.reused, "made": baked.cache.made },
            "props": baked.props,
            "entities": baked.entities,
            "bytes": bytes,
            "hash": baked.world.hash(),
            "warnings": baked.warnings,
        });
        writeln!(out, "{report}")?;
    } else {
        writeln!(
            out,
            "{}: {} ({}), {} rebuilt, with {} and {}, in {seconds:.2} s",
            folder.display(),
            counted(cells, "cell"),
            HumanBytes(bytes),
            baked.rebuilt,
            counted(baked.props, "prop"),
            counted(baked.entities, "entity"),
        )?;
    }
    Ok(())
}
