//! Booleans, plane cuts and fracture on real models, and against the measures of other engines.

use std::path::PathBuf;

use glam::DVec3;
use openacre_ops::*;
use serde_json::Value;

use crate::reshaping::{draw, edited, read};

fn listing(path: &str) -> Value {
    let folder =
        PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA is not set"));
    serde_json::from_slice(&std::fs::read(folder.join(path)).unwrap()).unwrap()
}

fn shells(mesh: &Mesh) -> usize {
    let mut seen = vec![false; mesh.slots::<VertexId>()];
    let floods = |seed: &VertexId| {
        let (mut stack, is_new) = (vec![*seed], !seen[seed.index()]);
        while let Some(vertex) = stack.pop() {
            if !std::mem::replace(&mut seen[vertex.index()], true) {
                stack.extend(mesh.neighbors(vertex));
            }
        }
        is_new
    };
    mesh.vertices().filter(floods).count()
}

/// A lumpy rock, `share` of the mesh's diagonal across, on the surface nearest to a corner.
fn rock_on(mesh: &Mesh, share: f64) -> Mesh {
    let (mut rock, bounds) = (read("kaykit/rock_single_C.gltf").1, mesh.bounds().unwrap());
    weld(&mut rock, &Weld::default()).unwrap();
    let (own, above) = (
        rock.bounds().unwrap(),
        DVec3::from(bounds.center()).lerp(bounds.max.into(), 0.6),
    );
    let place = DVec3::from(
        mesh.nearest_point(above.into(), f64::INFINITY)
            .unwrap()
            .position,
    );
    let scale = share * DVec3::from(bounds.size()).length() / own.size()[0];
    let mut bare = rock.to_indexed();
    bare.positions.iter_mut().for_each(|at| {
        *at = ((DVec3::from(*at) - DVec3::from(own.center())) * scale + place).into()
    });
    Mesh::from_arrays(&bare.positions, &bare.triangles).unwrap()
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn hard_pairs_have_the_volume_area_and_topology_that_other_engines_find() {
    for case in listing("booleans/expected.json")["cases"]
        .as_array()
        .unwrap()
    {
        let [a, b] =
            ["a", "b"].map(|side| read(&format!("../booleans/{}", case[side].as_str().unwrap())).1);
        for (operation, key) in [
            (Operation::Union, "union"),
            (Operation::Difference, "difference"),
            (Operation::Intersection, "intersection"),
        ] {
            let (mut mesh, wanted, name) =
                (a.clone(), &case[key], format!("{} {key}", case["name"]));
            boolean(&mut mesh, &b, &operation.into()).unwrap();
            assert!(
                mesh.is_closed() && mesh.validate_manifold().is_ok(),
                "{name}"
            );
            let error =
                |found: f64, measure: &str| (found - wanted[measure].as_f64().unwrap()).abs();
            assert!(
                error(mesh.volume(), "volume") < 1e-9 * (a.volume() + b.volume()),
                "{name}: {}",
                mesh.volume()
            );
            assert!(
                error(mesh.area(), "area") < 1e-7 * (a.area() + b.area()),
                "{name}: {}",
                mesh.area()
            );
            if wanted["topology_strict"] == true {
                let euler =
                    (mesh.vertex_count() + mesh.triangle_count()) as i64 - mesh.edge_count() as i64;
                assert_eq!(wanted["components"], shells(&mesh), "{name}");
                assert_eq!(wanted["euler"], euler, "{name}");
            }
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_model_splits_by_a_tool_and_by_a_plane_with_none_of_its_surface_lost() {
    for name in listing("meshes/facts.json").as_object().unwrap().keys() {
        let (scene, mut source) = read(name);
        weld(&mut source, &Weld::default()).unwrap();
        let (tool, inner) = (rock_on(&source, 0.3), Some(u32::MAX - 1));
        let [outside, inside, _] = [
            Operation::Difference,
            Operation::Intersection,
            Operation::Union,
        ]
        .map(|operation| {
            let mut mesh = source.clone();
            boolean(
                &mut mesh,
                &tool,
                &edited(|it: &mut Boolean| (it.operation, it.material) = (operation, inner)),
            )
            .unwrap();
            assert_eq!(mesh.validate(), Ok(()), "{name}");
            assert!(mesh.is_closed() || !source.is_closed(), "{name}");
            mesh
        });
        let (mut back, center) = (source.clone(), source.bounds().unwrap().center());
        let front = plane_split(
            &mut back,
            &edited(|it: &mut PlaneCut| {
                (it.point, it.normal, it.material) = (center, [1.0, 0.1, 0.3], inner)
            }),
        )
        .unwrap();
        for (mut halves, tag) in [([outside, inside], "boolean"), ([back, front], "plane")] {
            let own_area = |mesh: &Mesh| {
                mesh.triangles()
                    .filter(|&at| mesh.material(at) != inner)
                    .map(|at| mesh.triangle_area(at))
                    .sum::<f64>()
            };
            let (area, volume) = (
                halves.iter().map(own_area).sum::<f64>(),
                halves.iter().map(Mesh::volume).sum::<f64>(),
            );
            assert!(
                (area / source.area() - 1.0).abs() < 1e-9,
                "{name} {tag}: {area}, not {}",
                source.area()
            );
            assert!(
                !source.is_closed() || (volume / source.volume() - 1.0).abs() < 1e-9,
                "{name} {tag}"
            );
            assert!(
                halves
                    .iter()
                    .all(|half| half.triangle_count() > 0 && half.validate().is_ok()),
                "{name} {tag}"
            );
            let walls: Vec<_> = halves[0]
                .triangles()
                .filter(|&at| halves[0].material(at) == inner)
                .collect();
            walls
                .into_iter()
                .for_each(|at| halves[0].set_material(at, None));
            draw(&format!("{tag}-{name}"), &scene, &halves[0]);
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn craters_in_a_mountain_get_walls() {
    let (scene, mut mesh) = read("mountain.obj");
    let borders = mesh.border_edge_count();
    for _ in 0..3 {
        let tool = rock_on(&mesh, 0.15);
        let report = boolean(
            &mut mesh,
            &tool,
            &edited(|it: &mut Boolean| it.terrain = true),
        )
        .unwrap();
        assert!(report.wall_triangles > 10);
    }
    assert_eq!(
        (mesh.validate_manifold(), mesh.border_edge_count()),
        (Ok(()), borders)
    );
    draw("craters", &scene, &mesh);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn fracture_keeps_the_volume_and_every_vertex_of_concave_solids() {
    for (name, seeds) in [
        ("spot.obj", 0..20),
        ("wingnut.obj", 0..2),
        ("boot.obj", 0..1),
    ] {
        let (scene, original) = read(name);
        // Where a model crosses itself, the overlap counts once.
        let mut source = original.clone();
        solidify(
            &mut source,
            &edited(|it: &mut Solidify| it.keep_cavities = true),
        )
        .unwrap();
        for seed in seeds {
            let mut mesh = original.clone();
            fracture(
                &mut mesh,
                &edited(|it: &mut Fracture| (it.pieces, it.seed) = (40, seed)),
            )
            .unwrap();
            assert!(
                mesh.is_closed() && mesh.validate_manifold().is_ok(),
                "{name}"
            );
            assert!(
                (40..=80).contains(&shells(&mesh)) || name == "boot.obj",
                "{name}"
            );
            assert!(
                (mesh.volume() / source.volume() - 1.0).abs() < 1e-9,
                "{name}"
            );
            assert!(
                source
                    .positions()
                    .iter()
                    .all(|&point| mesh.nearest_point(point, 1e-9).is_some()),
                "{name}"
            );
            if seed == 0 {
                let numbers = mesh.layer::<TriangleId, u32>("piece").unwrap();
                let gone: Vec<_> = mesh
                    .triangles()
                    .filter(|&at| mesh.get(numbers, at) % 3 == 0)
                    .collect();
                mesh.remove_triangles(&gone).unwrap();
                draw(&format!("fracture-{name}"), &scene, &mesh);
            }
        }
    }
}
