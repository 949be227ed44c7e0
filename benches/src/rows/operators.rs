//! Each operator as a pipeline's step, on every core: on all of a kit of game models, on a ship, and on
//! a million triangles.

use std::{rc::Rc, sync::Arc, time::Duration};

use openacre_ops::pipeline::{Arguments, Model, Pipeline, Runner};
use serde_json::{Value, json};

use crate::{Named, levels::data_file, named, solids::Solid, time};

/// With settings to suit the model, and a ball to cut it with.
fn steps(model: &Model) -> (Vec<Value>, Arguments) {
    let (mesh, mut arguments) = (&model.mesh, Arguments::default());
    let bounds = mesh.bounds().unwrap();
    let (middle, size) = (
        bounds.center(),
        bounds.size().into_iter().fold(0.0, f64::max),
    );
    let spot = mesh
        .nearest_point(bounds.max, f64::INFINITY)
        .unwrap()
        .position;
    let ball = Solid::sphere(spot, size / 5.0, 16).ours();
    arguments
        .inputs
        .insert("ball".into(), Arc::new(ball.into()));
    let steps = vec![
        json!({"op": "bend", "angle": 60}),
        json!({"op": "bevel", "width": size / 500.0}),
        json!({"op": "boolean", "with": "ball"}),
        json!({"op": "cut", "point": middle, "normal": [1, 0, 0.2]}),
        json!({"op": "decompose"}),
        json!({"op": "displace", "distance": size / 100.0, "size": size / 10.0}),
        json!({"op": "extrude", "distance": size / 50.0}),
        json!({"op": "fill-holes"}),
        json!({"op": "fit"}),
        json!({"op": "fracture", "pieces": 12}),
        json!({"op": "hull"}),
        json!({"op": "inset", "distance": size / 500.0}),
        json!({"op": "mirror", "point": middle, "normal": [1, 0, 0.2]}),
        json!({"op": "normals"}),
        json!({"op": "offset", "distance": size / 50.0}),
        json!({"op": "orient"}),
        json!({"op": "refine"}),
        json!({"op": "remesh", "edge_length": size / 100.0}),
        json!({"op": "remove-degenerates"}),
        json!({"op": "sculpt", "center": spot, "radius": size / 5.0, "amount": size / 20.0}),
        json!({"op": "shell", "thickness": size / 500.0}),
        json!({"op": "simplify", "ratio": 0.25}),
        json!({"op": "smooth"}),
        json!({"op": "solidify"}),
        json!({"op": "split"}),
        json!({"op": "subdivide"}),
        json!({"op": "tangents"}),
        json!({"op": "twist", "angle": 60}),
        json!({"op": "unwrap"}),
        json!({"op": "weld"}),
    ];
    (steps, arguments)
}

/// A refusal is reported, and its time counts.
fn run(model: &Model, number: usize) -> Duration {
    let (mut steps, arguments) = steps(model);
    let (step, mut model) = (steps.swap_remove(number), model.clone());
    let needs_selection = step["op"] == "extrude" || step["op"] == "inset";
    let selection = needs_selection.then(|| json!({"op": "select", "facing": [0.1, 1, 0.1]}));
    let pipeline = Pipeline::of_steps(selection.into_iter().chain([step])).unwrap();
    let mut runner = Runner::with_cache_limit(0);
    time(|| (runner.run(&pipeline, &mut model, &arguments)).inspect_err(|it| eprintln!("  {it}")))
}

fn timings(models: Vec<Model>) -> Vec<Named> {
    let steps = models.first().map(|it| steps(it).0).unwrap_or_default();
    let models = Rc::new(models);
    let timing = |(number, step): (usize, Value)| {
        let (name, models) = (step["op"].as_str().unwrap().to_owned(), models.clone());
        named(name.leak(), move || {
            models.iter().map(|it| run(it, number)).sum()
        })
    };
    steps.into_iter().enumerate().map(timing).collect()
}

pub(super) fn read(name: &str) -> Option<Model> {
    Some(Model::read(data_file(name)?).unwrap())
}

/// The names of its models, for [`data_file`].
pub(super) fn kit_names() -> Vec<String> {
    let files = (data_file("kit").into_iter()).flat_map(|folder| folder.read_dir().unwrap());
    let mut names: Vec<_> = files
        .map(|file| format!("kit/{}", file.unwrap().file_name().display()))
        .filter(|name| name.ends_with(".gltf") || name.ends_with(".glb"))
        .collect();
    names.sort();
    names
}

pub(super) const SHIP: &str = "art/ship/dutch_ship_medium_1k.gltf";

pub(super) fn kit() -> Vec<Named> {
    timings(kit_names().iter().filter_map(|it| read(it)).collect())
}

pub(super) fn ship() -> Vec<Named> {
    timings(Vec::from_iter(read(SHIP)))
}

pub(super) fn million() -> Vec<Named> {
    let mut mesh = Solid::rough_ball().ours();
    openacre_ops::project_uvs(&mut mesh, None, &Default::default()).unwrap();
    timings(vec![mesh.into()])
}
