//! `openacre serve`

use std::io::{self, Write};
use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use openacre::live::{self, Live};
use openacre::worldpart::WorldWriter;
use openacre::{BakeSettings, WorldSource};

use super::bake::{BakeFlags, under_progress};
use super::supplement::{Editing, Geometry};
use super::{Outcome, watch};

const EDITS: &str = "Edits";

/// Bake a world file, then serve it as `streamd` does, and take edits if allowed
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre serve world.toml -o baked
  openacre serve world.toml -o baked --listen 127.0.0.1:0 --client-resident-bytes 256MiB
  openacre serve world.toml -o baked --allow-edits --watch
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
    /// Bake again whenever a file that the last bake read changes. Clients stay, and so do edits
    #[arg(long)]
    watch: bool,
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
    let (inputs, settings) = watch::Inputs::of_bake(&args.world, args.baking.settings());
    let source = WorldSource::read(&args.world)?;
    let editing = Arc::new(Mutex::new(args.allow_edits.then(|| Editing::of(&source))));
    let mut editor = None;
    let baked = under_progress(
        if args.watch {
            settings
        } else {
            args.baking.settings()
        },
        |bake| {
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
        },
    )?;
    if args.watch {
        let (editor, settings) = (editor.as_ref().map(Arc::downgrade), args.baking.settings());
        let editing = editing.clone();
        std::thread::spawn(move || {
            follow(
                inputs,
                [&args.world, &args.output],
                &settings,
                editor,
                &editing,
            )
        });
    }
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

/// Without an editor, the daemon follows the folder by itself.
fn follow(
    mut inputs: watch::Inputs,
    [world, output]: [&PathBuf; 2],
    settings: &BakeSettings,
    editor: Option<Weak<Live>>,
    editing: &Mutex<Option<Editing>>,
) {
    loop {
        inputs.wait_and_say();
        let listing;
        (inputs, listing) = watch::Inputs::of_bake(world, settings.clone());
        let live = match editor.as_ref().map(Weak::upgrade) {
            Some(None) => return,
            live => live.flatten(),
        };
        let baked = under_progress(listing, |settings| match &live {
            Some(live) => {
                let source = WorldSource::read(world)?;
                // The inspector asks for the names as soon as it hears of the new revision.
                let name = |names| {
                    mem::replace(
                        &mut *editing.lock().unwrap_or_else(PoisonError::into_inner),
                        names,
                    )
                };
                let before = name(Some(Editing::of(&source)));
                live.reload(source, &settings)
                    .inspect_err(|_| _ = name(before))
            }
            None => openacre::bake(&WorldSource::read(world)?, output, &settings),
        });
        if let Err(error) = baked {
            _ = writeln!(io::stderr(), "error: {error}");
        }
    }
}
