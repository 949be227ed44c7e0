//! `openacre mesh`: converts, describes, draws and changes model files.

mod examples;
mod lods;
mod operator;
mod run;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use openacre_mesh_core::{IndexedMesh, Scene, formats};
use serde_json::json;

use super::Outcome;
use super::camera::{Camera, is_png};
use super::inputs::{AssetFolders, read_scene};
use super::terminal::warn;

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    folders: AssetFolders,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Convert between OBJ, glTF, GLB, PLY and STL, or from FBX
    #[command(after_help = "Example:\n  openacre mesh convert gate.obj -o gate.glb")]
    Convert {
        /// The model to read
        input: PathBuf,
        /// The model to write; its extension picks the format
        #[arg(short, long)]
        output: PathBuf,
    },
    /// Print a model's size, measures, materials and images
    #[command(after_help = "Example:\n  openacre mesh info gate.glb")]
    Info {
        /// The model to read
        input: PathBuf,
        /// Print one JSON document
        #[arg(long)]
        json: bool,
    },
    /// Draw a model to a PNG file
    #[command(after_help = "\
Examples:
  openacre mesh render gate.glb -o gate.png
  openacre mesh render house.glb --eye 9,6,9 --target 0,1,0 --cull -o rooms.png")]
    Render(Render),
    /// Make a chain of levels of detail, each with its error in metres
    Lods(lods::Args),
    /// Run a pipeline of operators
    Run(run::Args),
    #[command(flatten)]
    Operator(operator::Call),
}

#[derive(clap::Args)]
struct Render {
    /// The model to read
    input: PathBuf,
    /// The picture to write
    #[arg(short, long, value_parser = png_path)]
    output: PathBuf,
    #[command(flatten)]
    camera: Camera,
}

pub(crate) fn run(args: Args) -> Outcome {
    let settings = args.folders.settings();
    let read = |path: &Path| read_scene(path, &settings);
    match args.action {
        Action::Convert { input, output } => {
            warn(&formats::write(&read(&input)?, output)?);
            Ok(())
        }
        Action::Info { input, json } => {
            let scene = read(&input)?;
            let flat = scene.flatten().map_err(|error| error.in_file(&input))?;
            let topology =
                Topology::of(&scene).map_err(|cause| format!("{}: {cause}", input.display()))?;
            if json {
                print_json(&scene, &flat, &topology)
            } else {
                print_summary(&scene, &flat, &topology)
            }
        }
        Action::Render(args) => args.camera.draw(&read(&args.input)?, &args.output),
        Action::Lods(args) => lods::run(args, &settings),
        Action::Run(args) => run::run(args, &settings),
        Action::Operator(call) => operator::run(call, &settings),
    }
}

/// Of the mesh as operators see it, with its seams joined.
struct Topology {
    parts: usize,
    open_edges: usize,
}

impl Topology {
    fn of(scene: &Scene) -> Result<Self, openacre_ops::Error> {
        let mesh = openacre_ops::pipeline::Model::from_scene(scene)?.mesh;
        let parts = openacre_ops::partition(&mesh, openacre_ops::SplitBy::Connection).len();
        Ok(Self {
            parts,
            open_edges: mesh.border_edge_count(),
        })
    }
}

fn print_json(scene: &Scene, flat: &IndexedMesh, topology: &Topology) -> Outcome {
    let materials = scene.materials.iter().map(|material| {
        json!({
            "name": material.name,
            "base_color": material.base_color,
            "textures": material.all_textures().count(),
        })
    });
    let images = scene.images.iter().map(|image| {
        json!({ "name": image.name, "media_type": image.media_type, "bytes": image.bytes.len() })
    });
    let report = json!({
        "nodes": scene.nodes.len(),
        "meshes": scene.meshes.len(),
        "instances": scene.instances().count(),
        "vertices": flat.positions.len(),
        "triangles": flat.triangles.len(),
        "polygons": flat.polygon_count(),
        "parts": topology.parts,
        "open_edges": topology.open_edges,
        "attributes": attributes(flat),
        "bounds": flat.bounds().map(|bounds| json!({ "min": bounds.min, "max": bounds.max })),
        "area": flat.area(),
        "volume": flat.volume(),
        "materials": materials.collect::<Vec<_>>(),
        "images": images.collect::<Vec<_>>(),
        "warnings": scene.warnings,
    });
    Ok(writeln!(io::stdout(), "{report:#}")?)
}

fn print_summary(scene: &Scene, flat: &IndexedMesh, topology: &Topology) -> Outcome {
    let mut out = io::stdout().lock();
    writeln!(out, "nodes       {}", scene.nodes.len())?;
    writeln!(out, "meshes      {}", scene.meshes.len())?;
    writeln!(out, "instances   {}", scene.instances().count())?;
    writeln!(out, "vertices    {}", flat.positions.len())?;
    writeln!(out, "triangles   {}", flat.triangles.len())?;
    writeln!(out, "polygons    {}", flat.polygon_count())?;
    writeln!(out, "parts       {}", topology.parts)?;
    writeln!(out, "open edges  {}", topology.open_edges)?;
    writeln!(out, "attributes  {}", attributes(flat).join(", "))?;
    if let Some(bounds) = flat.bounds() {
        let [x, y, z] = bounds.size();
        writeln!(out, "bounds      {:.3?} to {:.3?}", bounds.min, bounds.max)?;
        writeln!(out, "size        {x:.3} x {y:.3} x {z:.3} m")?;
    }
    writeln!(out, "area        {:.6} m²", flat.area())?;
    writeln!(out, "volume      {:.6} m³, if closed", flat.volume())?;
    for material in &scene.materials {
        writeln!(out, "material    {}", material.name)?;
    }
    for image in &scene.images {
        writeln!(
            out,
            "image       {} ({}, {} bytes)",
            image.name,
            image.media_type,
            image.bytes.len()
        )?;
    }
    Ok(())
}

fn attributes(mesh: &IndexedMesh) -> Vec<String> {
    let present = [
        ("positions", true),
        ("normals", mesh.normals.is_some()),
        ("tangents", mesh.tangents.is_some()),
        ("colors", mesh.colors.is_some()),
    ];
    let names = present
        .into_iter()
        .filter(|&(_, is_present)| is_present)
        .map(|(name, _)| name.to_owned());
    names
        .chain((1..=mesh.extra_colors.len()).map(|set| format!("color{set}")))
        .chain((0..mesh.uvs.len()).map(|set| format!("uv{set}")))
        .collect()
}

fn png_path(text: &str) -> Result<PathBuf, &'static str> {
    Some(PathBuf::from(text))
        .filter(|path| is_png(path))
        .ok_or("pictures are written as PNG, so the name must end in .png")
}
