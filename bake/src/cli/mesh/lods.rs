//! `openacre mesh lods`: writes a model with a node for each of its levels of detail.

use std::io::{self, Write};
use std::path::PathBuf;

use openacre_mesh_core::{Scene, formats};
use openacre_ops::{Lod, Lods, lods};
use serde_json::json;

use super::run::{Delivery, read_model};
use super::{Outcome, warn};
use crate::cli::wording::counted;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  openacre mesh lods ship.gltf -o ship_lods.glb")]
pub(super) struct Args {
    /// The model to read
    input: PathBuf,
    #[command(flatten)]
    delivery: Delivery,
    /// The share of a level's triangles that the next one keeps; from 0.01 to 0.9
    #[arg(long, default_value_t = Lods::default().ratio)]
    ratio: f64,
    /// No level aims at fewer triangles than this
    #[arg(long, value_name = "COUNT", default_value_t = Lods::default().min_triangles)]
    min_triangles: usize,
    /// Keep every vertex on an open border, so that neighbouring meshes still fit
    #[arg(long)]
    lock_border: bool,
}

pub(super) fn run(args: Args, files: &formats::Settings) -> Outcome {
    let (input, output) = (&args.input, &args.delivery.output);
    args.delivery.check()?;
    let mut model = read_model(input, files)?;
    if model.mesh.joint_weights().is_some() || model.mesh.morph_targets().next().is_some() {
        let file = input.display();
        warn(&[format!(
            "{file}: its levels have no skins or morph targets; `simplify` keeps those"
        )]);
    }
    model.flatten();
    let mut settings = Lods::default();
    settings.ratio = args.ratio;
    settings.min_triangles = args.min_triangles;
    settings.lock_border = args.lock_border;
    let chain = lods(&model.mesh, &settings).map_err(|it| format!("{}: {it}", input.display()))?;

    let mut scene = Scene::default();
    (scene.materials, scene.images) = (model.materials, model.images);
    scene.metadata = model.metadata;
    let original = Lod {
        mesh: model.mesh,
        error: 0.0,
    };
    let stem = input.file_stem().unwrap_or_default().display();
    let mut levels = Vec::new();
    for (number, level) in [original].into_iter().chain(chain).enumerate() {
        let (name, mut mesh) = (format!("{stem}_LOD{number}"), level.mesh.to_indexed());
        (mesh.name, mesh.shading) = (name.clone(), model.shading);
        let node = scene.add_mesh(mesh);
        scene.nodes[node].extras = Some(json!({ "error": level.error }).to_string());
        levels.push((name, level.mesh.triangle_count(), level.error));
    }
    warn(&formats::write(&scene, output)?);

    let mut out = io::stdout().lock();
    if args.delivery.json {
        let levels = (levels.iter()).map(
            |(name, count, error)| json!({ "name": name, "triangles": count, "error": error }),
        );
        let report = json!({ "levels": Vec::from_iter(levels) });
        return Ok(writeln!(out, "{report:#}")?);
    }
    for (name, count, error) in levels {
        writeln!(
            out,
            "{name}: {}, error {error:.4} m",
            counted(count, "triangle")
        )?;
    }
    Ok(())
}
