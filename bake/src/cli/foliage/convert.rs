//! `openacre foliage convert`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use openacre::foliage::formats::{self, DecimalMark, Points, Settings, Space};
use openacre_files::decode_text;

use crate::cli::Outcome;
use crate::cli::terminal::warn;
use crate::cli::wording::counted;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  openacre foliage convert scatter.bgeo -o trees.csv
  openacre foliage convert instances.csv --space unreal -o trees.geo")]
pub(super) struct Args {
    /// A .geo, .bgeo, .bgeo.sc, .csv, .ply, .gltf or .glb file
    #[arg(value_name = "POINTS")]
    input: PathBuf,
    /// A .csv, .geo, .gltf or .glb file, with +Y up and in metres
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The input's axes and units: +Y up in metres, or +Z up in centimetres
    #[arg(long, value_parser = ["houdini", "unreal"], default_value = "houdini")]
    space: String,
    /// The attribute or column that holds the type [default: unreal_instance, name or the like]
    #[arg(long, value_name = "NAME")]
    type_attribute: Option<String>,
    /// The type of points that name none
    #[arg(long = "type", value_name = "NAME")]
    species: Option<String>,
    /// A CSV file's decimal mark [default: what its numbers show]
    #[arg(long, value_parser = ["point", "comma"])]
    decimal: Option<String>,
}

pub(super) fn run(args: &Args) -> Outcome {
    let mut settings = Settings::default();
    settings.space = if args.space == "unreal" {
        Space::Unreal
    } else {
        Space::Houdini
    };
    settings.decimal = args.decimal.as_ref().map(|mark| {
        if mark == "comma" {
            DecimalMark::Comma
        } else {
            DecimalMark::Point
        }
    });
    settings.type_attribute.clone_from(&args.type_attribute);
    let mut points = formats::read(&args.input, &settings)?;
    if let Some(species) = &args.species {
        points
            .types
            .iter_mut()
            .filter(|name| name.is_empty())
            .for_each(|name| name.clone_from(species));
    }
    warn(&points.warnings);
    write(&points, &args.output)
}

/// A layer holds work that nothing can make again, and not every command knows whose it is.
fn is_layer(path: &Path) -> bool {
    let mut opening = Vec::new();
    if path.is_file() {
        _ = File::open(path).and_then(|file| file.take(4096).read_to_end(&mut opening));
    }
    (decode_text(&opening).to_lowercase()).contains("openacre foliage layer")
}

pub(in crate::cli) fn write(points: &Points, path: &Path) -> Outcome {
    if is_layer(path) {
        let path = path.display();
        return Err(
            format!("{path}: it is a world's foliage layer; give the output another name").into(),
        );
    }
    formats::write(points, path)?;
    Ok(writeln!(
        io::stdout(),
        "{}: {}",
        path.display(),
        counted(points.instances.len(), "plant")
    )?)
}
