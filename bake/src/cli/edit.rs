//! `openacre edit`

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use openacre::WorldSource;
use openacre::edit::{Edit, EditList, Edited, Shape};
use openacre::live::{self, Live};
use openacre_client::{Address, Client, Event};
use openacre_files::{decode_text, read_ordinary};
use serde_json::{Value, json};

use super::Outcome;
use super::bake::BakeFlags;
use super::flags::{assignment, loose_value};
use super::terminal::warn;

/// Settings whose values are names, even if they look like numbers.
const NAMES: [&str; 11] = [
    "entity",
    "class",
    "plant",
    "prop",
    "like",
    "paint",
    "foliage",
    "edit",
    "name",
    "data_layer",
    "only",
];
const SHAPES: [&str; 3] = ["box", "sphere", "cylinder"];

/// Change a world: dig, sculpt, paint, lay a road, move props, tend plants, undo
#[derive(clap::Args)]
#[command(after_help = "\
Operations: subtract, add, raise, lower, flatten, smooth, paint, road, place, move, remove, fracture,
change_prop, add_entity, move_entity, change_entity, remove_entity, paint_foliage, erase_foliage,
regenerate_foliage, remove_plant, replace_plant, batch, undo, switch_layer. Their keys are in docs/live.md.

Examples:
  openacre edit --daemon 127.0.0.1:7420 subtract sphere.center=250,12,250 sphere.radius=4
  openacre edit --daemon 127.0.0.1:7420 --id arch subtract --mesh arch.obj
  openacre edit --world world.toml -o baked --layer roads road points=[0,10,0],[90,12,40] width=6
  openacre edit --world world.toml -o baked undo edit=arch
  openacre edit --daemon 127.0.0.1:7420 --list

A daemon that has tokens needs them in OPENACRE_TOKEN and OPENACRE_EDIT_TOKEN.")]
#[command(group = clap::ArgGroup::new("target").required(true).args(["daemon", "world"]))]
#[command(group = clap::ArgGroup::new("job").required(true).args(["operation", "file", "list"]))]
pub(crate) struct Args {
    /// A running `openacre serve --allow-edits`
    #[arg(long, value_name = "ADDR", conflicts_with = "threads")]
    daemon: Option<Address>,
    /// Or a world file that is not being served
    #[arg(long, value_name = "WORLD.toml", requires = "output")]
    world: Option<PathBuf>,
    /// The folder that it is baked into
    #[arg(short, long, value_name = "DIR", requires = "world")]
    output: Option<PathBuf>,
    #[command(flatten)]
    baking: BakeFlags,
    /// What to do
    operation: Option<String>,
    /// The operation's settings
    #[arg(value_name = "KEY=VALUE", value_parser = assignment)]
    settings: Vec<(String, String)>,
    /// A solid model, in world space, as the shape to subtract or add
    #[arg(long, value_name = "FILE", requires = "operation")]
    mesh: Option<PathBuf>,
    /// The edit's id; one that the world has already does nothing [default: a random one]
    #[arg(long, requires = "operation")]
    id: Option<String>,
    /// Its edit layer
    #[arg(long, value_name = "NAME", requires = "operation")]
    layer: Option<String>,
    /// Apply the edits in this file, in order: JSON objects, as on the wire
    #[arg(long, value_name = "FILE")]
    file: Option<PathBuf>,
    /// Print the world's edits
    #[arg(long)]
    list: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

enum Target {
    Daemon(Box<Client>),
    World(Live),
}

pub(crate) fn run(args: Args) -> Outcome {
    let edits = match (&args.operation, &args.file) {
        (Some(operation), _) => vec![typed(operation, &args)?],
        (_, Some(file)) => {
            read_all(file).map_err(|cause| format!("{}: {cause}", file.display()))?
        }
        _ => Vec::new(),
    };
    let (mut target, mut out) = (Target::open(&args)?, io::stdout());
    if args.list {
        return list(&mut target, args.json);
    }
    let mut answers = Vec::new();
    for edit in edits {
        let edited = target.edit(edit)?;
        warn(&edited.warnings);
        if !args.json {
            let note = if edited.repeated {
                ", which was made already"
            } else {
                ""
            };
            writeln!(out, "edit {} is {:?}{note}", edited.number, edited.id)?;
        }
        answers.push(edited);
    }
    if args.json {
        writeln!(out, "{}", json!({ "edited": answers }))?;
    }
    Ok(())
}

fn list(target: &mut Target, as_json: bool) -> Outcome {
    let (mut all, mut out) = (target.list(0)?, io::stdout().lock());
    while let Some(last) = all
        .edits
        .last()
        .map(|it| it.number)
        .filter(|&it| it < all.total)
    {
        let more = target.list(last)?.edits;
        if more.is_empty() {
            break;
        }
        all.edits.extend(more);
    }
    if as_json {
        return Ok(writeln!(
            out,
            "{}",
            json!({ "edits": all.edits, "folded": all.folded })
        )?);
    }
    if all.folded > 0 {
        writeln!(out, "edits 1 to {} are in a snapshot", all.folded)?;
    }
    for it in all.edits {
        let layer = if it.layer.is_empty() {
            String::new()
        } else {
            format!(" on {:?}", it.layer)
        };
        let problem = it.problem.map(|it| format!(": {it}")).unwrap_or_default();
        let author = it
            .author
            .map(|it| format!(" by {it:?}"))
            .unwrap_or_default();
        let state = json!(it.state);
        writeln!(
            out,
            "{:>6} {:?} {}{layer}{author}, {}{problem}",
            it.number,
            it.id,
            it.op,
            state.as_str().unwrap_or_default()
        )?;
    }
    Ok(())
}

fn typed(operation: &str, args: &Args) -> Outcome<Edit> {
    let id = args
        .id
        .clone()
        .unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
    let mut edit = json!({ "id": id, "op": operation.replace('-', "_"), "layer": args.layer.as_deref().unwrap_or("") });
    if let Some(path) = &args.mesh {
        let mesh = openacre::mesh_core::formats::read(path)?.flatten()?;
        edit["shape"] = json!(Shape::Mesh {
            positions: mesh.positions,
            triangles: mesh.triangles
        });
    }
    for (key, text) in &args.settings {
        let is_shape = key.split('.').next().is_some_and(|it| SHAPES.contains(&it));
        let mut place = &mut edit;
        for step in is_shape
            .then_some("shape")
            .into_iter()
            .chain(key.split('.'))
        {
            if !(place.is_object() || place.is_null()) {
                return Err(
                    format!("{key}: what comes before {step:?} has a value already").into(),
                );
            }
            place = &mut place[step];
        }
        *place = if NAMES.contains(&&**key) {
            text.as_str().into()
        } else {
            loose_value(text)
        };
    }
    Ok(strictly(&edit).map_err(|cause| format!("{operation}: {cause}"))?)
}

fn read_all(path: &Path) -> Outcome<Vec<Edit>> {
    let bytes = read_ordinary(path)?;
    let (text, mut edits) = (decode_text(&bytes), Vec::new());
    let mut values = serde_json::Deserializer::from_str(&text).into_iter::<Value>();
    while let Some(value) = values.next().transpose()? {
        for edit in value
            .as_array()
            .map_or(std::slice::from_ref(&value), Vec::as_slice)
        {
            let line = || text[..values.byte_offset()].lines().count();
            edits.push(strictly(edit).map_err(|cause| {
                format!("edit {}, by line {}: {cause}", edits.len() + 1, line())
            })?);
        }
    }
    (!edits.is_empty())
        .then_some(edits)
        .ok_or("it holds no edits".into())
}

/// The wire passes over keys that it does not know, but one that a person typed is a slip.
fn strictly(given: &Value) -> Result<Edit, String> {
    fn stray<'a>(given: &'a Value, read: &Value) -> Option<&'a str> {
        match given {
            Value::Array(items) => items
                .iter()
                .enumerate()
                .find_map(|(place, it)| stray(it, &read[place])),
            Value::Object(keys) => keys.iter().find_map(|(key, it)| match read.get(key) {
                Some(read) => stray(it, read),
                None => (!it.is_null() && key != "type" && key != "layer").then_some(&**key),
            }),
            _ => None,
        }
    }
    let edit = Edit::from_json(given).map_err(|error| error.message)?;
    stray(given, &json!(edit)).map_or(Ok(edit), |key| Err(format!("unknown key `{key}`")))
}

impl Target {
    fn open(args: &Args) -> Outcome<Self> {
        let Some((world, output)) = args.world.as_ref().zip(args.output.as_ref()) else {
            let daemon = args.daemon.as_ref().expect("clap requires a target");
            return Ok(Self::Daemon(
                super::daemon::connect(daemon, "openacre edit")?.into(),
            ));
        };
        let mut settings = live::Settings::default();
        settings.bake = args.baking.settings();
        let (live, baked) = Live::start(WorldSource::read(world)?, output, &settings)?;
        warn(&baked.warnings);
        Ok(Self::World(live))
    }

    fn edit(&mut self, edit: Edit) -> Outcome<Edited> {
        let client = match self {
            Self::World(live) => {
                let id = edit.id.clone();
                return Ok(live.edit(edit).map_err(|it| format!("edit {id:?}: {it}"))?);
            }
            Self::Daemon(client) => client,
        };
        loop {
            client.edit(edit.clone());
            let answer = super::daemon::answer(client, |event| match event {
                Event::Edited(edited) => Some(edited),
                _ => None,
            });
            match answer {
                Err(cause)
                    if cause
                        .downcast_ref::<openacre_client::Fault>()
                        .is_some_and(|it| it.retry) =>
                {
                    std::thread::sleep(Duration::from_millis(100))
                }
                answer => return answer,
            }
        }
    }

    fn list(&mut self, after: u64) -> Outcome<EditList> {
        match self {
            Self::World(live) => Ok(live.list(after, usize::MAX)?),
            Self::Daemon(client) => {
                client.list_edits(after);
                super::daemon::answer(client, |event| match event {
                    Event::Edits(list) => Some(list),
                    _ => None,
                })
            }
        }
    }
}
