//! Every operator that pipelines know, on every real model. `OPENACRE_OPERATORS` names only some.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use openacre_mesh_core::formats;
use openacre_ops::pipeline::{Arguments, Model, Pipeline, Runner};
use openacre_ops::{Error, Sphere, sphere};
use serde_json::json;

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files_under(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_operator_gives_a_valid_model_or_a_clear_refusal() {
    let data = PathBuf::from(std::env::var_os("OPENACRE_DATA").unwrap());
    let mut files = ["meshes", "kit", "art", "solids"]
        .map(|it| files_under(&data.join(it)))
        .concat();
    files.sort();
    files.retain(|file| {
        file.extension()
            .is_some_and(|it| ["obj", "gltf", "glb"].iter().any(|known| it == *known))
    });
    assert!(files.len() >= 40);
    let (mut runner, mut runs, mut refusals) = (Runner::with_cache_limit(0), 0, 0);
    let changing = runner
        .operators()
        .filter(|(_, operator)| !operator.is_source());
    let mut names: Vec<_> = changing.map(|(name, _)| name.to_owned()).collect();
    names.extend(["wrap", "shrink"].map(str::to_owned));
    if let Ok(wanted) = std::env::var("OPENACRE_OPERATORS") {
        names.retain(|name| wanted.split(',').any(|it| it == name));
    }
    for file in files {
        let scene = formats::read(&file).unwrap();
        let original = Model::from_scene(&scene).unwrap();
        let bounds = original.mesh.bounds().unwrap();
        let (center, size) = (
            bounds.center(),
            bounds.size().into_iter().fold(0.0, f64::max),
        );
        let (mut ball, mut arguments) = (Sphere::default(), Arguments::default());
        (ball.center, ball.radius) = (
            original
                .mesh
                .nearest_point(bounds.max, f64::INFINITY)
                .unwrap()
                .position,
            size / 5.0,
        );
        arguments
            .inputs
            .insert("ball".into(), Arc::new(sphere(&ball).unwrap().into()));
        for name in &names {
            let mut step = match name.as_str() {
                "append" | "boolean" => json!({"with": "ball"}),
                "cut" | "mirror" => json!({"point": center, "normal": [1, 0, 0.2]}),
                "extrude" | "inset" => json!({"distance": size / 50.0}),
                "bevel" => json!({"width": size / 200.0}),
                "remesh" => json!({"edge_length": size / 20.0, "iterations": 2}),
                "sculpt" => {
                    json!({"center": ball.center, "radius": ball.radius, "amount": size / 20.0})
                }
                "fracture" => json!({"pieces": 5}),
                "decompose" => json!({"max_hulls": 4}),
                "material" => json!({"material": "new"}),
                "transform" => json!({"scale": [-1, 2, 1]}),
                "shell" => json!({"thickness": size / 200.0}),
                "bend" => json!({"angle": 45}),
                "lattice" => json!({"moves": [[-1, 2, -1, size / 4.0, 0, 0]]}),
                "offset" => json!({"distance": size / 15.0}),
                "shrink" => {
                    json!({"op": "offset", "distance": -size / 100.0, "cell_size": size / 60.0})
                }
                "wrap" => json!({"op": "solidify", "wrap": true, "cell_size": size / 40.0}),
                "bake-maps" => json!({"with": "input", "resolution": 256, "samples": 2}),
                _ => json!({}),
            };
            step["op"] = step.get("op").cloned().unwrap_or(name.as_str().into());
            let needs_some = ["delete", "extrude", "inset"].contains(&name.as_str());
            let steps = needs_some
                .then(|| json!({"op": "select", "facing": [0.1, 1, 0.1]}))
                .into_iter()
                .chain((name == "bake-maps").then(|| json!({"op": "unwrap"})))
                .chain([step]);
            let (mut model, context) = (original.clone(), format!("{name} on {}", file.display()));
            match runner.run(&Pipeline::of_steps(steps).unwrap(), &mut model, &arguments) {
                Ok(_) => {
                    assert!(
                        model.mesh.is_closed() || !original.mesh.is_closed() || name == "delete",
                        "{context}"
                    );
                    let closes = ["offset", "shrink", "wrap", "shell"].contains(&name.as_str());
                    assert!(model.mesh.is_closed() || !closes, "{context}");
                    let result = model.to_scene().unwrap();
                    result.validate().expect(&context);
                    // Each node keeps a mesh, or else a warning says so.
                    let is_kept = result.instances().count() >= scene.instances().count();
                    assert!(is_kept || !result.warnings.is_empty(), "{context}");
                }
                Err(error) => {
                    assert!(
                        matches!(error.cause.downcast_ref(), Some(Error::Unsuitable { .. })),
                        "{context}: {error}"
                    );
                    assert_eq!(model, original, "{context}");
                    println!("{context}: {error}");
                    refusals += 1;
                }
            }
            runs += 1;
        }
    }
    println!("{refusals} refusals in {runs} runs");
    assert!(refusals * 10 < runs);
}
