//! Holes, plane cuts, fracture and `solidify` on the open, many-part models of games, against the
//! winding number summed over all triangles. `OPENACRE_MODELS` picks models by a part of their name.

use std::f64::consts::TAU;
use std::path::PathBuf;

use glam::DVec3;
use openacre_mesh_core::Scene;
use openacre_ops::*;

use crate::reshaping::{draw, edited};

fn models() -> Vec<(String, Model)> {
    let data = PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA is not set"));
    let (mut paths, mut files) = (
        ["kit", "art", "solids"].map(|it| data.join(it)).to_vec(),
        vec![],
    );
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|it| it.unwrap().path()));
        } else if (path.extension()).is_some_and(|it| it == "glb" || it == "gltf" || it == "obj") {
            files.push(path);
        }
    }
    files.sort();
    let wanted = std::env::var("OPENACRE_MODELS").unwrap_or_default();
    let named = (files.iter()).map(|it| (it.file_stem().unwrap().to_string_lossy(), it));
    named
        .filter(|(name, _)| name.contains(&wanted))
        .map(|(name, path)| (name.into_owned(), Model::read(path).unwrap()))
        .collect()
}

/// Fails at the end, with every fault that `check` found.
fn for_each_model(check: impl Fn(&str, &Model, &mut fastrand::Rng) -> Result<(), String>) {
    let seed = std::env::var("OPENACRE_SEED").map_or(0, |seed| seed.parse().unwrap());
    let fault = |(name, model): &(String, Model)| {
        let fault = check(name, model, &mut fastrand::Rng::with_seed(seed)).err()?;
        Some(format!("{name}: {fault}"))
    };
    let faults: Vec<_> = models().iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn ensure(holds: bool, fault: impl ToString) -> Result<(), String> {
    holds.then_some(()).ok_or_else(|| fault.to_string())
}

fn text(error: impl ToString) -> String {
    error.to_string()
}

fn picture(name: &str, model: &Model, mesh: &Mesh) {
    let mut scene = Scene::default();
    (scene.materials, scene.images) = (model.materials.clone(), model.images.clone());
    draw(name, &scene, mesh);
}

fn winding(mesh: &Mesh, point: DVec3) -> f64 {
    let angle = |triangle| {
        let [a, b, c] = mesh
            .triangle_positions(triangle)
            .map(|it| DVec3::from(it) - point);
        let [x, y, z] = [a, b, c].map(DVec3::length);
        let below = x * y * z + a.dot(b) * z + b.dot(c) * x + c.dot(a) * y;
        a.dot(b.cross(c)).atan2(below)
    };
    mesh.triangles().map(angle).sum::<f64>() / TAU
}

fn diagonal(mesh: &Mesh) -> f64 {
    DVec3::from(mesh.bounds().unwrap().size()).length()
}

fn point_in_bounds(mesh: &Mesh, random: &mut fastrand::Rng) -> DVec3 {
    let bounds = mesh.bounds().unwrap();
    DVec3::from(bounds.min)
        + DVec3::from(bounds.size()) * DVec3::from([(); 3].map(|()| random.f64()))
}

/// Whether no ray escapes from a point, and some meet the back of a face. The winding number is near 0
/// at the foot of a bottomless tower that stands on a sheet, although that is inside the tower.
fn is_walled_in(mesh: &Mesh, point: DVec3) -> bool {
    let mut meets_a_back = false;
    for step in 0..64 {
        let height = (f64::from(step) + 0.5) / 32.0 - 1.0;
        // The golden angle spreads them evenly.
        let (sin, cos) = (f64::from(step) * 2.399_963).sin_cos();
        let way = (DVec3::new(cos, 0.0, sin) * (1.0 - height * height).sqrt()).with_y(height);
        let Some(hit) = mesh.raycast(point.into(), way.into(), f64::INFINITY) else {
            return false;
        };
        meets_a_back |= DVec3::from(mesh.triangle_normal(hit.triangle)).dot(way) > 0.0;
    }
    meets_a_back
}

/// `is_solid` must hold where the source clearly is, and not where it clearly is not.
fn compare(
    source: &Mesh,
    points: &[DVec3],
    is_solid: impl Fn(DVec3) -> bool,
) -> Result<(), String> {
    let (mut counts, mut wrong) = ([0; 2], [0; 2]);
    for &point in points {
        let inside = winding(source, point);
        if inside > 0.75 || inside < 0.15 && !is_walled_in(source, point) {
            let side = usize::from(inside > 0.75);
            counts[side] += 1;
            wrong[side] += usize::from(is_solid(point) != (side == 1));
        }
    }
    let fault = format!("wrong at {wrong:?} of {counts:?} points outside and inside");
    // Dense leaves wind a few places by chance.
    let is_foliage =
        source.border_edge_count() > source.triangle_count() / 2 && counts[1] < counts[0] / 10;
    let is_right = |side: usize| wrong[side] <= counts[side] / 25 + 1;
    ensure(is_right(0) && (is_right(1) || is_foliage), fault)
}

fn assert_walled(source: &Mesh, cut: &Mesh, points: &[DVec3]) -> Result<(), String> {
    cut.validate().map_err(text)?;
    ensure(cut.is_closed() || !source.is_closed(), "it is open")?;
    let reach = diagonal(source) * 1e-7;
    compare(source, points, |it| {
        cut.nearest_point(it.into(), reach).is_some()
    })
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn holes_in_a_row_have_walls() {
    for_each_model(|name, model, random| {
        let mut mesh = model.mesh.clone();
        for _ in 0..4 {
            let near = point_in_bounds(&mesh, random).into();
            let center = mesh.nearest_point(near, f64::INFINITY).unwrap().position;
            let radius = diagonal(&model.mesh) / 9.0;
            let ball = sphere(&edited(|it: &mut Sphere| {
                (it.center, it.radius) = (center, radius)
            }));
            let (ball, before) = (ball.unwrap(), mesh.clone());
            boolean(&mut mesh, &ball, &Boolean::default()).map_err(text)?;
            let middle = |it| {
                ball.triangle_positions(it)
                    .map(DVec3::from)
                    .iter()
                    .sum::<DVec3>()
                    / 3.0
            };
            let points: Vec<_> = ball.triangles().step_by(3).map(middle).collect();
            assert_walled(&before, &mesh, &points)?;
        }
        picture(&format!("hole-{name}"), model, &mesh);
        Ok(())
    });
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn plane_cuts_have_caps() {
    for_each_model(|name, model, random| {
        for axis in 0..3 {
            let (mut mesh, bounds) = (model.mesh.clone(), model.mesh.bounds().unwrap());
            let mut point = bounds.center();
            point[axis] += bounds.size()[axis] * (random.f64() - 0.5) * 0.4;
            let normal = DVec3::AXES[axis].into();
            let plane = edited(|it: &mut PlaneCut| (it.point, it.normal) = (point, normal));
            plane_cut(&mut mesh, &plane).map_err(text)?;
            picture(&format!("cut{axis}-{name}"), model, &mesh);
            let on_plane = |_| {
                let mut spot = point_in_bounds(&model.mesh, random);
                spot[axis] = point[axis];
                spot
            };
            let points: Vec<_> = (0..300).map(on_plane).collect();
            assert_walled(&model.mesh, &mesh, &points)
                .map_err(|it| format!("axis {axis}: {it}"))?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_solidified_model_is_closed_in_every_format_and_has_nothing_inside() {
    for_each_model(|name, model, random| {
        let mut solid = model.clone();
        let settings = edited(|it: &mut Solidify| it.keep_cavities = true);
        solidify(&mut solid.mesh, &settings).map_err(text)?;
        picture(&format!("solid-{name}"), model, &solid.mesh);
        solid.mesh.validate_manifold().map_err(text)?;
        let points = [(); 400].map(|()| point_in_bounds(&model.mesh, random));
        let is_once = |&it: &DVec3| (0.0..=1.0).contains(&solid.mesh.winding_number(it.into()));
        ensure(points.iter().all(is_once), "it overlaps itself")?;
        compare(&model.mesh, &points, |it| {
            solid.mesh.winding_number(it.into()) > 0.5
        })?;
        let mut rubble = Model::from(solid.mesh.clone());
        (rubble.materials, rubble.images) = (model.materials.clone(), model.images.clone());
        fracture(
            &mut rubble.mesh,
            &edited(|it: &mut Fracture| it.pieces = 12),
        )
        .map_err(text)?;
        let folder = tempfile::tempdir().unwrap();
        for format in ["glb", "stl", "ply", "obj"] {
            let path = folder.path().join("rubble").with_extension(format);
            rubble.write(&path).map_err(text)?;
            let mut again = Model::read(&path).map_err(text)?.mesh;
            ensure(again.is_closed(), format!("open from {format}"))?;
            let point = again.bounds().unwrap().center();
            plane_cut(&mut again, &edited(|it: &mut PlaneCut| it.point = point)).map_err(text)?;
        }
        Ok(())
    });
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn pieces_fill_the_model_and_can_be_broken_again() {
    for_each_model(|name, model, random| {
        let settings = edited(|it: &mut Fracture| (it.pieces, it.seed) = (12, random.u64(..)));
        let pieces = fracture_pieces(&model.mesh, &settings).map_err(text)?;
        let (mut apart, center) = (
            Mesh::new(),
            DVec3::from(model.mesh.bounds().unwrap().center()),
        );
        for piece in &pieces {
            piece.validate_manifold().map_err(text)?;
            fracture_pieces(piece, &edited(|it: &mut Fracture| it.pieces = 2)).map_err(text)?;
            let (mut moved, own) = (piece.clone(), DVec3::from(piece.bounds().unwrap().center()));
            moved
                .transform(&glam::DMat4::from_translation((own - center) * 0.5).to_cols_array_2d());
            append(&mut apart, &moved, &[]).unwrap();
        }
        picture(&format!("pieces-{name}"), model, &apart);
        let points = [(); 300].map(|()| point_in_bounds(&model.mesh, random));
        compare(&model.mesh, &points, |point| {
            pieces.iter().map(|it| winding(it, point)).sum::<f64>() > 0.5
        })
    });
}
