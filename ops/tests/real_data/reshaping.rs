//! Repair, simplification, subdivision, remeshing and face operators on real models. With
//! `OPENACRE_PICTURES` set to a folder, each result is drawn there; with `OPENACRE_PLAIN`, without edges.

use std::path::PathBuf;

use openacre_mesh_core::{Scene, formats, preview};
use openacre_ops::*;

pub(crate) fn read(name: &str) -> (Scene, Mesh) {
    let folder =
        PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA is not set"));
    let scene = formats::read(folder.join("meshes").join(name)).unwrap();
    let mesh = Mesh::from_indexed(&scene.flatten().unwrap()).unwrap().0;
    (scene, mesh)
}

pub(crate) fn draw(name: &str, source: &Scene, mesh: &Mesh) {
    if let Some(folder) = std::env::var_os("OPENACRE_PICTURES") {
        let mut scene = Scene::from(mesh.to_indexed());
        (scene.materials, scene.images) = (source.materials.clone(), source.images.clone());
        let mut settings = preview::Settings::default();
        (settings.size, settings.wireframe) =
            ([480, 400], std::env::var_os("OPENACRE_PLAIN").is_none());
        let png = preview::render(&scene, &settings)
            .unwrap()
            .to_png()
            .unwrap();
        std::fs::write(
            PathBuf::from(folder).join(name.replace('/', "-") + ".png"),
            png,
        )
        .unwrap();
    }
}

pub(crate) fn edited<T: Default>(edit: impl FnOnce(&mut T)) -> T {
    let mut settings = T::default();
    edit(&mut settings);
    settings
}

fn euler(mesh: &Mesh) -> isize {
    (mesh.vertex_count() + mesh.triangle_count()) as isize - mesh.edge_count() as isize
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_simplified_boot_is_as_close_as_meshoptimizer_s() {
    let (_, source) = read("boot.obj");
    let bounds = source.bounds().unwrap();
    let size = (0..3)
        .map(|axis| (bounds.max[axis] - bounds.min[axis]).powi(2))
        .sum::<f64>()
        .sqrt();
    for keep_positions in [true, false] {
        let mut mesh = source.clone();
        simplify(
            &mut mesh,
            &edited(|of: &mut Simplify| {
                (of.ratio, of.keep_positions) = (Some(0.1), keep_positions)
            }),
        )
        .unwrap();
        mesh.validate_manifold().unwrap();
        assert!(
            mesh.is_closed() && mesh.triangle_count() <= 3990 && euler(&mesh) == euler(&source)
        );
        let errors: Vec<_> = source
            .positions()
            .iter()
            .map(|&at| mesh.nearest_point(at, size).unwrap().distance / size)
            .collect();
        let worst = errors.iter().copied().fold(0.0, f64::max);
        let mean =
            (errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64).sqrt();
        println!("worst {worst:.5}, root mean square {mean:.6}");
        assert!(worst <= 0.0073 && mean <= 0.00113);
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn catmull_clark_gives_the_published_cow() {
    let ((_, mut mesh), (_, published)) = (
        read("spot_control_mesh.obj"),
        read("spot_quadrangulated.obj"),
    );
    subdivide(
        &mut mesh,
        &edited(|of: &mut Subdivide| (of.scheme, of.levels) = (Scheme::CatmullClark, 2)),
    )
    .unwrap();
    assert!(mesh.is_closed() && mesh.triangle_count() == published.triangle_count());
    for wanted in published.positions() {
        assert!(
            mesh.positions()
                .iter()
                .any(|at| (0..3).all(|axis| (at[axis] - wanted[axis]).abs() < 5e-5))
        );
    }
}

type Operator = fn(&mut Mesh, &[TriangleId], f64) -> Result<String, Error>;

fn said<T: std::fmt::Debug>(result: Result<T, Error>) -> Result<String, Error> {
    result.map(|report| format!("{report:?}").chars().take(90).collect())
}

/// Each takes the triangles that face up, and the square root of the mesh's area.
const OPERATORS: &[(&str, Operator)] = &[
    ("degenerates", |mesh, _, _| {
        said(remove_degenerates(mesh, &Default::default()))
    }),
    ("orient", |mesh, _, _| {
        said(orient(mesh, &Default::default()))
    }),
    ("holes", |mesh, _, _| {
        said(fill_holes(mesh, &Default::default()))
    }),
    ("normals", |mesh, _, _| {
        said(recompute_normals(mesh, None, &Default::default()))
    }),
    ("tangents", |mesh, _, _| {
        said(recompute_tangents(mesh, &Default::default()))
    }),
    ("simplify", |mesh, _, _| {
        said(simplify(
            mesh,
            &edited(|of: &mut Simplify| of.ratio = Some(0.1)),
        ))
    }),
    ("loop", |mesh, _, _| {
        said(subdivide(mesh, &Default::default()))
    }),
    ("catmull-clark", |mesh, _, _| {
        said(subdivide(
            mesh,
            &edited(|of: &mut Subdivide| of.scheme = Scheme::CatmullClark),
        ))
    }),
    ("refine", |mesh, top, _| {
        said(refine(mesh, Some(top), &Default::default()))
    }),
    ("smooth", |mesh, _, _| {
        said(smooth(mesh, None, &Default::default()))
    }),
    ("remesh", |mesh, _, size| {
        said(remesh(
            mesh,
            None,
            &edited(|of: &mut Remesh| of.edge_length = Some(size / 40.0)),
        ))
    }),
    ("extrude", |mesh, top, size| {
        said(extrude(
            mesh,
            top,
            &edited(|of: &mut Extrude| of.distance = size / 30.0),
        ))
    }),
    ("inset", |mesh, top, size| {
        said(inset(
            mesh,
            top,
            &edited(|of: &mut Inset| of.distance = size / 100.0),
        ))
    }),
    ("bevel", |mesh, _, size| {
        said(bevel(
            mesh,
            None,
            &edited(|of: &mut Bevel| (of.width, of.segments) = (size / 100.0, 2)),
        ))
    }),
];

const MODELS: [&str; 15] = [
    "boot.obj",
    "kaykit/building_home_A_blue.gltf",
    "kaykit/building_windmill_blue.gltf",
    "kaykit/rock_single_C.gltf",
    "kaykit/tree_single_A.gltf",
    "kenney/building-small-a.glb",
    "khronos/SimpleMeshes.gltf",
    "khronos/SimpleSparseAccessor.gltf",
    "mountain.obj",
    "pizza.obj",
    "spot.obj",
    "spot_control_mesh.obj",
    "spot_quadrangulated.obj",
    "truck_town/town_model.gltf",
    "wingnut.obj",
];

/// `OPENACRE_ONLY` keeps the runs whose `model.operator` contains it.
#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_reshaping_operator_leaves_every_model_valid_and_can_be_undone() {
    let only = std::env::var("OPENACRE_ONLY").unwrap_or_default();
    for model in MODELS {
        let (scene, mut source) = read(model);
        weld(&mut source, &Weld::default()).unwrap();
        let top: Vec<_> = source
            .triangles()
            .filter(|&at| source.triangle_normal(at)[1] > 0.7)
            .collect();
        for (name, operator) in OPERATORS {
            let name = format!("{model}.{name}");
            if !name.contains(&only) {
                continue;
            }
            let mut mesh = source.clone();
            let (start, clock) = (mesh.begin(), std::time::Instant::now());
            let result = operator(&mut mesh, &top, source.area().sqrt());
            println!("{name}: {:.0?} {result:?}", clock.elapsed());
            assert!(result.is_ok() || name.ends_with("tangents") && source.uvs(0).is_none());
            mesh.validate().unwrap();
            assert!(mesh.is_closed() || !source.is_closed(), "{name}");
            draw(&name, &scene, &mesh);
            mesh.rollback(start);
            assert_eq!(mesh, source, "{name}");
        }
    }
}
