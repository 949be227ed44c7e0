//! `openacre serve`

use std::path::PathBuf;
use std::sync::Arc;

use openacre::WorldSource;
use openacre::live::{self, Live};
use openacre::worldpart::WorldWriter;

use super::Outcome;
use super::bake::{BakeFlags, under_progress};
use super::supplement::{Editing, Geometry};

const EDITS: &str = "Edits";

/// Bake a world file, then serve it as `streamd` does, and take edits if allowed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre serve world.toml -o baked
  openacre serve world.toml -o baked --listen 127.0.0.1:0 --client-resident-bytes 256MiB
  openacre serve world.toml -o baked --allow-edits
  openacre serve world.toml -o match7 --base baked --allow-edits")]
pub(crate) struct Args {
    /// The world file
    #[arg(value_name = "WORLD.toml")]
    world: PathBuf,
    /// The folder to bake into
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A bake of the same world, which is only read. The output starts as links to its files
    #[arg(long, value_name = "DIR")]
    base: Option<PathBuf>,
    #[command(flatten)]
    baking: BakeFlags,
    #[command(flatten)]
    daemon: openacre_streamd::Flags,
    /// Take edits from clients
    #[arg(long, help_heading = EDITS)]
    allow_edits: bool,
    /// Keep new edits here [default: the world file's own journal; with --base, one in the output]
    #[arg(long, value_name = "FILE", requires = "allow_edits", help_heading = EDITS)]
    journal: Option<PathBuf>,
    #[command(flatten, next_help_heading = EDITS)]
    limits: openacre_streamd::EditFlags,
}

pub(crate) fn run(args: Args) -> Outcome {
    let source = WorldSource::read(&args.world)?;
    let editing = args.allow_edits.then(|| Editing::of(&source));
    let mut editor = None;
    let baked = under_progress(args.baking.settings(), |bake| {
        if !args.allow_edits {
            if let Some(base) = &args.base {
                WorldWriter::link_into(base, &args.output)?;
            }
            return openacre::bake(&{ source }, &args.output, &bake);
        }
        let mut settings = live::Settings::default();
        (settings.bake, settings.journal, settings.base) = (bake, args.journal, args.base);
        let (live, baked) = Live::start(source, &args.output, &settings)?;
        editor = Some(Arc::new(live));
        Ok(baked)
    })?;
    let limits = args.allow_edits.then_some(&args.limits);
    args.daemon.serve_with(baked.world, limits, |server| {
        if let Some(editor) = editor {
            server.allow_edits(editor);
        }
        server.set_supplement(Geometry {
            start: None,
            editing,
        });
    })
}
