//! Recast's levels against its recorded answers, and every real model against its own triangles.

use std::path::{Path, PathBuf};

use glam::{DVec3, Vec3Swizzles};
use openacre_mesh_core::{IndexedMesh, Scene, formats};
use openacre_navmesh::build::{BuildError, Geometry, Partition, Settings, build};
use openacre_navmesh::{CoarseGraph, Filter, NavMesh, PathOptions, Scratch, TileSummary};
use serde_json::Value;

pub(crate) fn data() -> PathBuf {
    std::env::var_os("OPENACRE_DATA")
        .expect("set OPENACRE_DATA")
        .into()
}

fn build_scene(scene: &Scene, settings: &Settings) -> Result<NavMesh, BuildError> {
    let mut geometry = Geometry::new();
    geometry.add_scene(scene, |_| 0)?;
    build(&geometry, settings)
}

fn route(mesh: &NavMesh, ends: [[f64; 3]; 2]) -> Option<Vec<DVec3>> {
    let [start, end] = ends.map(|at| mesh.nearest(at, 2.0, &Filter::default()));
    let (mut options, mut scratch, mut points) =
        (PathOptions::default(), Scratch::new(), Vec::new());
    options.exact = true;
    let path = mesh
        .find_path(start?, end?, &options, &mut scratch)
        .unwrap();
    mesh.follow_surface(path, &mut points).unwrap();
    path.is_complete()
        .then(|| points.into_iter().map(DVec3::from).collect())
}

/// Whether any triangle is within a metre of a point.
fn is_near(input: &IndexedMesh, point: DVec3) -> bool {
    input.triangles.iter().any(|corners| {
        let [a, b, c] = corners.map(|at| DVec3::from(input.positions[at as usize]) - point);
        if (a.min(b).min(c).max_element() > 1.0) | (a.max(b).max(c).min_element() < -1.0) {
            return false;
        }
        let (normal, sides) = ((b - a).cross(c - a).normalize(), [(a, b), (b, c), (c, a)]);
        let nearest = |(from, to): (DVec3, DVec3)| {
            from.lerp(
                to,
                (from.dot(from - to) / from.distance_squared(to)).clamp(0.0, 1.0),
            )
        };
        (sides
            .iter()
            .all(|(from, to)| from.cross(*to).dot(normal) >= 0.0)
            && a.dot(normal).abs() <= 1.0)
            || sides.into_iter().any(|side| nearest(side).length() <= 1.0)
    })
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn recasts_levels_give_recasts_answers_at_any_tile_size() {
    let reference: Value =
        serde_json::from_slice(&std::fs::read(data().join("nav/reference.json")).unwrap()).unwrap();
    for name in ["nav_test", "dungeon", "undulating"] {
        let scene = formats::read(data().join(format!("nav/{name}.obj"))).unwrap();
        let (input, known) = (scene.flatten().unwrap(), &reference["meshes"][name]);
        let pairs = ["pairs", "probes"]
            .iter()
            .filter_map(|key| known[key].as_array())
            .flatten();
        let pairs: Vec<_> = pairs.filter(|pair| pair["stable"] == true).collect();
        let variants = [
            (None, Partition::Layers),
            (Some(9.6), Partition::Layers),
            (Some(0.0), Partition::Watershed),
            (Some(19.2), Partition::Monotone),
        ];
        for variant in variants {
            let mut settings = Settings::default();
            (settings.tile_size, settings.partition) = variant;
            let (mesh, mut wrong, mut compared) =
                (build_scene(&scene, &settings).unwrap(), Vec::new(), 0);
            for &pair in &pairs {
                let ends = ["start", "end"]
                    .map(|end| [0, 1, 2].map(|axis| pair[end][axis].as_f64().unwrap()));
                let path = route(&mesh, ends);
                if pair["reachable"] != path.is_some() {
                    wrong.push(pair);
                } else if let Some(path) = path {
                    let length: f64 = path
                        .windows(2)
                        .map(|leg| leg[0].xz().distance(leg[1].xz()))
                        .sum();
                    let [shortest, longest] =
                        [0, 1].map(|at| pair["shortest_xz_range"][at].as_f64().unwrap());
                    assert!(
                        (shortest * 0.95 - 1.0..=longest * 1.04 + 1.0).contains(&length),
                        "{name} {variant:?}: {length} m for {pair}"
                    );
                    for leg in path.windows(2) {
                        let steps = leg[0].distance(leg[1]).ceil();
                        let mut points = (0..steps as u32)
                            .map(|step| leg[0].lerp(leg[1], f64::from(step) / steps));
                        assert!(
                            points.all(|at| is_near(&input, at)),
                            "{name} {variant:?}: {leg:?} leaves the ground"
                        );
                    }
                    compared += 1;
                }
            }
            println!(
                "{name} {variant:?}: {} of {} differ",
                wrong.len(),
                pairs.len()
            );
            assert!(
                compared > 40
                    && wrong.len() <= 2
                    && wrong.iter().all(|pair| pair["name"].is_null()),
                "{name} {variant:?}: {wrong:?}"
            );
        }
    }
}

fn models(folder: &Path, found: &mut Vec<PathBuf>) {
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path.is_dir() {
            models(&path, found);
        } else if path
            .extension()
            .is_some_and(|kind| ["obj", "gltf", "glb"].iter().any(|known| kind == *known))
        {
            found.push(path);
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_model_builds_for_an_agent_to_its_scale_and_the_mesh_stays_on_it() {
    let (mut files, mut built) = (Vec::new(), 0);
    models(&data().join("meshes"), &mut files);
    for file in &files {
        let scene = formats::read(file).unwrap();
        let mut input = scene.flatten().unwrap();
        let Some(bounds) = input.bounds() else {
            continue;
        };
        let scale = 100.0 / DVec3::from(bounds.size()).max_element();
        input
            .positions
            .as_flattened_mut()
            .iter_mut()
            .for_each(|value| *value *= scale);
        let mut geometry = Geometry::new();
        geometry
            .add_triangles(&input.positions, &input.triangles)
            .unwrap();
        for (radius, partition) in [
            (0.6, Partition::Layers),
            (0.0, Partition::Watershed),
            (0.0, Partition::Layers),
        ] {
            let mut settings = Settings::default();
            (settings.agent_radius, settings.partition, settings.max_drop) =
                (radius, partition, 2.0);
            let mesh = match build(&geometry, &settings) {
                Err(BuildError::NothingWalkable) => continue,
                other => other.unwrap_or_else(|error| panic!("{}: {error}", file.display())),
            };
            for view in mesh.tiles().map(|tile| tile.view()) {
                let mut points = view
                    .vertices()
                    .iter()
                    .step_by(29)
                    .map(|&at| view.local_to_world()(at));
                assert!(
                    points.all(|at| is_near(&input, at.into())),
                    "{}",
                    file.display()
                );
            }
            built += 1;
        }
    }
    assert!(built > 2 * files.len());
}

/// These have stairs, storeys and seams on slopes, which the levels of the property tests lack.
#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_route_on_recasts_levels_exists_where_a_path_does_and_its_tiles_hold_one() {
    let (filter, mut scratch, mut counts) = (Filter::default(), Scratch::new(), [0; 2]);
    for name in ["nav_test", "dungeon", "undulating"] {
        let scene = formats::read(data().join(format!("nav/{name}.obj"))).unwrap();
        let (mut settings, mut random) = (Settings::default(), fastrand::Rng::with_seed(1));
        settings.tile_size = Some(9.6);
        let mesh = build_scene(&scene, &settings).unwrap();
        let graph = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
        for _ in 0..200 {
            let ends = [(); 2].map(|()| mesh.random_point(&filter, || random.f64()).unwrap().point);
            let found = graph.route(ends[0], ends[1], 0.1, &NavMesh::new(), &mut scratch);
            let found = found.unwrap();
            counts[usize::from(found.is_some())] += 1;
            match found {
                None => assert_eq!(route(&mesh, ends), None, "{name}: {ends:?}"),
                Some(found) => {
                    let tiles = found
                        .tiles()
                        .iter()
                        .map(|&id| mesh.tile(id).unwrap().clone());
                    let loaded = NavMesh::from_tiles(tiles).unwrap();
                    assert!(route(&loaded, ends).is_some(), "{name}: {ends:?}");
                }
            }
        }
    }
    assert!(counts.iter().all(|&it| it > 50), "{counts:?}");
}
