//! Real models and terrains, from the folder that `OPENACRE_DATA` names.

use std::path::PathBuf;

use openacre_mesh_core::{Scene, formats, heightmap, preview};
use serde_json::Value;

fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA is not set")).join(path)
}

fn converted(scene: &Scene, name: &str) -> Scene {
    let folder = tempfile::tempdir().unwrap();
    formats::write(scene, folder.path().join(name)).unwrap();
    formats::read(folder.path().join(name)).unwrap()
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_model_keeps_its_measures_in_every_format() {
    let facts: Value =
        serde_json::from_slice(&std::fs::read(data("meshes/facts.json")).unwrap()).unwrap();
    for (name, facts) in facts.as_object().unwrap() {
        let scene = formats::read(data("meshes").join(name)).unwrap();
        let source = scene.flatten().unwrap();
        assert_eq!(facts["triangles"], source.triangles.len(), "{name}");
        assert!(
            facts["polygons"].is_null() || facts["polygons"] == source.polygon_count(),
            "{name}"
        );
        // Bent polygons have an area only once they are cut, and tools cut them differently.
        let slack = if source.polygons.is_empty() {
            1e-6
        } else {
            0.02
        };
        assert!(
            (source.area() / facts["area"].as_f64().unwrap() - 1.0).abs() < slack,
            "{name}"
        );
        for format in ["a.obj", "a.gltf", "a.glb", "a.ply", "a.stl"] {
            let mesh = converted(&scene, format).flatten().unwrap();
            assert_eq!(
                mesh.triangles.len(),
                source.triangles.len(),
                "{name} as {format}"
            );
            assert!(
                (mesh.area() / source.area() - 1.0).abs() < 1e-5,
                "{name} as {format}"
            );
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn textured_models_look_the_same_after_conversion() {
    let mut settings = preview::Settings::default();
    settings.size = [160, 120];
    for name in [
        "kaykit/building_windmill_blue.gltf",
        "kenney/building-small-a.glb",
        "truck_town/town_model.gltf",
    ] {
        let scene = formats::read(data("meshes").join(name)).unwrap();
        assert_eq!(scene.warnings, [""; 0], "{name}");
        let before = preview::render(&scene, &settings).unwrap();
        assert_eq!(before.warnings, [""; 0], "{name}");
        for format in ["a.obj", "a.glb", "a.ply"] {
            let back = converted(&scene, format);
            assert_eq!(back.images.len(), scene.images.len(), "{name} as {format}");
            let after = preview::render(&back, &settings).unwrap();
            let levels = before
                .pixels
                .as_flattened()
                .iter()
                .zip(after.pixels.as_flattened());
            let changed = levels.filter(|(a, b)| a.abs_diff(**b) > 8).count();
            assert!(
                changed < 100,
                "{name} as {format}: {changed} levels changed"
            );
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn real_terrains_have_their_published_size_and_spacing() {
    let read =
        |name: &str| heightmap::read(data("terrain").join(name), &Default::default()).unwrap();
    let srtm = read("N44W072.hgt");
    assert_eq!(
        (srtm.columns(), srtm.rows(), srtm.range()),
        (1201, 1201, [115.0, 1908.0])
    );
    assert_eq!(srtm.spacing.unwrap().map(f64::round), [66.0, 93.0]);
    let tiff = read("bigtujunga.tif");
    assert_eq!(
        (tiff.columns(), tiff.rows(), tiff.spacing),
        (1197, 643, Some([30.0; 2]))
    );
    let png = read("ps_height_1k.png");
    assert_eq!((png.columns(), png.rows(), png.spacing), (1025, 1025, None));
    // Mount Rainier, in tenths of a metre.
    assert!((43_000.0..44_000.0).contains(&png.range()[1]));
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
#[cfg(feature = "zstd")]
fn gdal_s_zstd_holds_the_same_heights_as_its_plain_tiff() {
    let [plain, packed] = ["elevation/plain.tif", "elevation/zstd.tif"]
        .map(|name| heightmap::read(data(name), &Default::default()).unwrap());
    assert_eq!(
        (packed.samples(), packed.spacing),
        (plain.samples(), plain.spacing)
    );
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
#[cfg(feature = "exr")]
fn blender_s_exr_holds_its_ramp() {
    let field = heightmap::read(data("formats/ramp.exr"), &Default::default()).unwrap();
    let openacre_mesh_core::Samples::F32(heights) = field.samples() else {
        panic!("the heights are floats")
    };
    assert!((heights[10 * field.columns() + 10] - 110.0).abs() < 0.01);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
#[cfg(any(feature = "draco", feature = "fbx", feature = "meshopt"))]
fn the_car_is_the_same_as_other_programs_saved_it() {
    let mut settings = preview::Settings::default();
    settings.size = [160, 120];
    let measures = |name: &str| {
        let scene = formats::read(data(name)).unwrap();
        assert_eq!(scene.warnings, [""; 0], "{name}");
        let picture = preview::render(&scene, &settings).unwrap();
        (scene.flatten().unwrap(), picture.pixels.into_flattened())
    };
    let (original, before) = measures("kit/car_sedan.gltf");
    for name in [
        #[cfg(feature = "draco")]
        "formats/car_draco.glb",
        #[cfg(feature = "fbx")]
        "formats/car_blender.fbx",
        #[cfg(feature = "meshopt")]
        "formats/car_meshopt.glb",
    ] {
        let (mesh, after) = measures(name);
        assert_eq!(mesh.triangles.len(), original.triangles.len(), "{name}");
        assert!((mesh.area() / original.area() - 1.0).abs() < 1e-3, "{name}");
        let [found, expected] = [&mesh, &original].map(|it| it.bounds().unwrap());
        let is_near = |a: [f64; 3], b: [f64; 3]| (0..3).all(|at| (a[at] - b[at]).abs() < 1e-3);
        assert!(is_near(found.min, expected.min), "{name}");
        assert!(is_near(found.max, expected.max), "{name}");
        let changed = (before.iter().zip(&after))
            .filter(|(a, b)| a.abs_diff(**b) > 8)
            .count();
        assert!(changed < 200, "{name}: {changed} levels changed");
    }
}
