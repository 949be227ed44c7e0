//! Random chains of every operator. `OPENACRE_CHAIN_SEEDS` sets how many.

use std::sync::Arc;

use openacre_mesh_core::mesh::Blend;
use openacre_ops::pipeline::{Arguments, Model, Pipeline, Runner};
use openacre_ops::*;
use serde_json::{Value, json};

use crate::oracles::*;

#[derive(PartialEq)]
enum Volume {
    Kept,
    NoMore,
    NoLess,
    Any,
}

fn random_step(random: &mut fastrand::Rng) -> (Value, Volume) {
    let mut number = |low: f64, high: f64| low + (high - low) * random.f64();
    let (point, way) = (
        [(); 3].map(|()| number(-0.4, 0.4)),
        [(); 3].map(|()| number(-1.0, 1.0)),
    );
    let small = number(0.02, 0.15);
    let steps = [
        (json!({"op": "boolean", "with": "tool"}), Volume::NoMore),
        (
            json!({"op": "boolean", "with": "tool", "operation": "union"}),
            Volume::NoLess,
        ),
        (
            json!({"op": "cut", "point": point, "normal": way}),
            Volume::NoMore,
        ),
        (
            json!({"op": "fracture", "pieces": 3, "seed": (small * 1e4) as u64}),
            Volume::Kept,
        ),
        (json!({"op": "extrude", "distance": small}), Volume::Any),
        (
            json!({"op": "inset", "distance": small, "per_face": true}),
            Volume::Any,
        ),
        (
            json!({"op": "bevel", "width": small / 3.0, "segments": 2}),
            Volume::Any,
        ),
        (json!({"op": "simplify", "ratio": 0.6}), Volume::Any),
        (
            json!({"op": "remesh", "edge_length": small + 0.15, "iterations": 2}),
            Volume::Any,
        ),
        (json!({"op": "smooth", "iterations": 2}), Volume::Any),
        (json!({"op": "subdivide"}), Volume::Any),
        (
            json!({"op": "subdivide", "scheme": "catmull-clark"}),
            Volume::Any,
        ),
        (json!({"op": "subdivide", "scheme": "linear"}), Volume::Kept),
        (json!({"op": "refine"}), Volume::Kept),
        (
            json!({"op": "sculpt", "center": point, "radius": 0.6, "amount": small, "edge_length": 0.2}),
            Volume::Any,
        ),
        (
            json!({"op": "select", "facing": way, "max_angle": 50}),
            Volume::Kept,
        ),
        (
            json!({"op": "mirror", "normal": way, "keep_original": false}),
            Volume::Kept,
        ),
        (json!({"op": "uv-project", "shape": "sphere"}), Volume::Kept),
        (json!({"op": "unwrap"}), Volume::Kept),
        (json!({"op": "split"}), Volume::Kept),
        (json!({"op": "weld"}), Volume::Kept),
        (json!({"op": "remove-degenerates"}), Volume::Kept),
        (json!({"op": "normals"}), Volume::Kept),
        (json!({"op": "tangents"}), Volume::Kept),
        (json!({"op": "bend", "angle": 20, "axis": way}), Volume::Any),
        (
            json!({"op": "twist", "angle": 30, "axis": way}),
            Volume::Any,
        ),
        (json!({"op": "taper", "axis": way}), Volume::Any),
        (
            json!({"op": "lattice", "moves": [[1, -1, -1, 0, small, 0]]}),
            Volume::Any,
        ),
        (json!({"op": "displace", "edge_length": 0.4}), Volume::Any),
    ];
    let place = random.usize(..steps.len());
    steps.into_iter().nth(place).unwrap()
}

/// With one value in a layer of each kind: any blend of it is itself, and a lost value shows.
fn marked(mut mesh: Mesh) -> Model {
    let heat = mesh
        .add_layer::<VertexId, f32>("heat", 0.0, Blend::Linear)
        .unwrap();
    mesh.values_mut(heat).fill(7.0);
    let colors = mesh.ensure_colors();
    mesh.values_mut(colors).fill([0.5; 4]);
    mesh.into()
}

#[test]
fn random_chains_keep_a_solid_closed_with_its_layers_and_undo_exactly() {
    let seeds = std::env::var("OPENACRE_CHAIN_SEEDS").map_or(80, |it| it.parse().unwrap());
    let (mut runner, mut refusals) = (Runner::with_cache_limit(0), 0);
    for seed in 0..seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let shapes = [
            cuboid(with!(Cuboid {})),
            torus(with!(Torus {
                segments: 8,
                sides: 5
            })),
            cone(with!(Cone { segments: 7 })),
        ];
        let original = marked(random.choice(shapes).unwrap().unwrap());
        let (mut model, mut arguments, mut history) =
            (original.clone(), Arguments::default(), Vec::new());
        let tool = marked(block([(); 3].map(|()| random.f64() - 0.5), [0.6; 3]));
        arguments.inputs.insert("tool".into(), Arc::new(tool));
        let start = model.mesh.begin();
        // Volumes compare only while the surface cannot have come to cross itself.
        let (mut is_simple, mut has_caps) = (true, false);
        while history.len() < 5 && (1..3000).contains(&model.mesh.triangle_count()) {
            let ((step, rule), before) = (random_step(&mut random), model.clone());
            history.push(step.clone());
            let context = format!("seed {seed}: {}", Value::from(history.clone()));
            if let Err(error) = runner.run(
                &Pipeline::of_steps([step.clone()]).unwrap(),
                &mut model,
                &arguments,
            ) {
                assert!(
                    matches!(error.cause.downcast_ref(), Some(Error::Unsuitable { .. })),
                    "{context}: {error}"
                );
                assert_eq!(model, before, "{context}");
                refusals += 1;
                continue;
            }
            let mesh = &model.mesh;
            mesh.validate_manifold()
                .unwrap_or_else(|error| panic!("{context}: {error}"));
            assert!(mesh.is_closed(), "{context}");
            let growth = mesh.volume() - before.mesh.volume();
            is_simple &= rule != Volume::Any;
            assert!(
                !is_simple
                    || (growth < 1e-7 || rule == Volume::NoLess)
                        && (growth > -1e-7 || rule == Volume::NoMore),
                "{context}: {growth}"
            );
            // Caps come from no surface, so they take the layers' defaults.
            has_caps |= step["op"] == "cut" || step["op"] == "fracture";
            for corner in mesh.corners() {
                let heat = mesh.get(
                    mesh.layer::<_, f32>("heat").unwrap(),
                    mesh.corner_vertex(corner),
                );
                let [red, ..] = mesh.get(mesh.colors().unwrap(), corner);
                assert!(
                    has_caps || (heat - 7.0).abs() < 1e-4 && (red - 0.5).abs() < 1e-5,
                    "{context}: {heat}, {red}"
                );
                let length = glam::Vec3::from(mesh.get(mesh.normals().unwrap(), corner)).length();
                assert!(
                    (length - 1.0).abs() < 1e-3 || mesh.triangle_area(corner.triangle()) < 1e-12,
                    "{context}: a normal of length {length}"
                );
                assert!(
                    mesh.get(mesh.uvs(0).unwrap(), corner)
                        .iter()
                        .all(|it| it.is_finite()),
                    "{context}"
                );
            }
        }
        model.mesh.rollback(start);
        assert_eq!(model.mesh, original.mesh, "seed {seed}");
    }
    assert!(refusals < seeds / 2, "{refusals} steps were refused");
}
