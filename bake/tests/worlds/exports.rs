//! An export shows what the cells hold.

use openacre::mesh_core::preview;
use openacre::mesh_core::{Image, formats, heightmap};
use openacre::source::{Input, Material, PaintLayer, Prop};
use openacre::{Error, WorldSource, export};

use crate::samples::*;

fn meadow() -> WorldSource {
    let mut source = on_grid(8.0);
    let mut terrain = ground([33, 17], 1.0, |_, _| 3);
    terrain.origin = [-16.0, -8.0];
    source.terrain = Some(terrain);
    source
        .props
        .extend([-12.0, 12.0].map(|x| Prop::new("box", model([2.0; 3]), [x, 3.0, 0.0])));
    source
}

#[test]
fn every_format_holds_the_whole_surface() {
    let (world, folder) = (bake(&meadow()), tempfile::tempdir().unwrap());
    for name in ["a.obj", "a.gltf", "a.glb", "a.ply", "a.stl"] {
        let path = folder.path().join(name);
        assert_eq!(
            export::to_file(&world, &export::Settings::default(), &path)
                .unwrap()
                .triangles,
            1024 + 24
        );
        let area = formats::read(&path).unwrap().flatten().unwrap().area();
        assert!((area - 512.0 - 48.0).abs() < 1e-3, "{name}: {area}");
    }
}

#[test]
fn terrain_is_welded_across_cells_and_props_share_their_mesh() {
    let scene = exported(&bake(&meadow()));
    assert!(
        scene
            .meshes
            .iter()
            .map(|mesh| mesh.positions.len())
            .eq([8, 33 * 17])
    );
    assert_eq!(scene.instances().count(), 3);
}

#[test]
fn a_region_takes_what_touches_it_and_a_large_export_is_refused() {
    let (world, mut settings) = (bake(&meadow()), export::Settings::default());
    (settings.region, settings.max_triangles) = (Some([-3.5, 2.5, -10.5, -1.5]), 100);
    let scene = export::to_scene(&world, &settings).unwrap();
    let bounds = scene.bounds().unwrap();
    assert_eq!(
        (bounds.min, bounds.max),
        ([-12.0, 3.0, -2.0], [-3.0, 5.0, 3.0])
    );
    settings.region = None;
    assert!(matches!(
        export::to_scene(&world, &settings),
        Err(Error::ExportTooLarge { limit: 100, .. })
    ));
}

#[test]
fn a_tiled_texture_runs_on_across_cells_far_from_the_origin() {
    let mut source = meadow();
    source.materials.push(Material::new("grass"));
    source.materials[0].tile_size = 3.0;
    let terrain = source.terrain.as_mut().unwrap();
    (terrain.material, terrain.origin) = (Some("grass".into()), [-7e6, 5e6]);
    let is_in_phase =
        |at: f64, uv: f32| ((at / 3.0 - f64::from(uv) + 0.5).rem_euclid(1.0) - 0.5).abs() < 1e-5;
    let world = bake(&source);
    each_cell(&world, |cell, drawing| {
        for patch in drawing.terrain.iter() {
            let mut samples = patch.positions().zip(patch.surface_uvs(patch.base()));
            assert!(
                samples
                    .all(|(local, uv)| is_in_phase(cell.origin()[0] + f64::from(local[0]), uv[0]))
            );
        }
    });
    let mesh = exported(&world).meshes.pop().unwrap();
    assert!(
        mesh.positions
            .iter()
            .zip(&mesh.uvs[0].values)
            .all(|(point, uv)| is_in_phase(point[2], uv[1]))
    );
}

#[test]
fn paint_layers_are_blended_into_a_texture() {
    let mut source = meadow();
    source.materials = vec![Material::new("clay"), Material::new("slate")];
    source.materials[0].color = [1.0, 0.0, 0.0, 1.0];
    let stripes = heightmap::encode_png8(1, 4, &[60, 60, 200, 200]).unwrap();
    source.materials[1].color_texture = Some(Input::memory(Image::new("", stripes)));
    let terrain = source.terrain.as_mut().unwrap();
    terrain.material = Some("clay".into());
    terrain.paint.push(PaintLayer::new(
        "slate",
        raster([33, 17], |column, _| if column > 20 { 255 } else { 0 }),
    ));
    let scene = exported(&bake(&source));
    let picture = preview::decode(scene.images.last().unwrap()).unwrap();
    let [width, height] = picture.size.map(|side| side as usize);
    let pixel = |tenths: [usize; 2]| {
        picture.pixels[height * tenths[1] / 10 * width + width * tenths[0] / 10]
    };
    assert_eq!(
        [[2, 5], [9, 1], [9, 9]].map(pixel),
        [[255, 0, 0], [60; 3], [200; 3]]
    );
}

#[test]
fn each_cell_gets_a_model_and_a_later_export_writes_only_what_changed() {
    let (mut source, folder) = (meadow(), tempfile::tempdir().unwrap());
    source.grids[0].hlod_levels = 1;
    source.terrain.as_mut().unwrap().origin = [4e6, -8.0];
    source
        .props
        .iter_mut()
        .for_each(|it| it.position[0] += 4e6 + 16.0);
    let (settings, mut files) = (export::Settings::default(), export::CellFiles::default());
    let world = bake(&source);
    let first = export::to_cell_files(&world, &settings, &files, &folder).unwrap();
    assert_eq!((first.written, first.kept), (world.cell_count(), 0));

    let mut area = 0.0;
    for cell in cells(&world) {
        let path = folder.path().join(format!("{}.{}.glb", cell.id, cell.hash));
        let scene = formats::read(path).unwrap();
        let bounds = scene.bounds().unwrap();
        for axis in 0..3 {
            assert!(
                bounds.min[axis] > cell.bounds.min[axis] - 1e-3,
                "{}",
                cell.id
            );
            assert!(
                bounds.max[axis] < cell.bounds.max[axis] + 1e-3,
                "{}",
                cell.id
            );
        }
        assert_eq!(scene.nodes[0].name, cell.id);
        assert!(
            scene.nodes[1..]
                .iter()
                .all(|it| it.local[3][0].abs() <= 16.0)
        );
        if cell.replaces.is_empty() {
            area += scene.flatten().unwrap().area();
        }
    }
    assert!((area - 512.0 - 48.0).abs() < 1e-3, "{area}");

    let stranger = folder.path().join(format!("notes.{}.glb", "0".repeat(32)));
    std::fs::write(&stranger, "").unwrap();
    source.props[0].position[1] += 1.0;
    files.prune = true;
    let second = export::to_cell_files(&bake(&source), &settings, &files, &folder).unwrap();
    assert_eq!((second.written, second.removed), (2, 2));
    assert!(stranger.exists());

    files.instanced = true;
    let refusal = export::to_cell_files(&world, &settings, &files, &folder).unwrap_err();
    assert!(refusal.to_string().contains("other options"), "{refusal}");
}

#[test]
fn cells_models_share_one_copy_of_each_mesh_and_image_and_draw_what_self_contained_ones_do() {
    let mut source = meadow();
    let png = heightmap::encode_png8(2, 2, &[0, 80, 160, 240]).unwrap();
    let mut wood = Material::new("wood");
    wood.color_texture = Some(Input::memory(Image::new("wood", png)));
    source.materials.push(wood);
    // The last has a cell with no terrain, and so a model with no buffer of its own.
    (source.props).push(Prop::new("box", model([2.0; 3]), [50.0, 3.0, 0.0]));
    (source.props.iter_mut()).for_each(|it| it.material = Some("wood".into()));
    let [pooled, whole] = [(); 2].map(|()| tempfile::tempdir().unwrap());
    let export = |source: &WorldSource, folder: &tempfile::TempDir, self_contained| {
        let mut files = export::CellFiles::default();
        (files.self_contained, files.prune) = (self_contained, true);
        export::to_cell_files(&bake(source), &Default::default(), &files, folder)
    };
    let shared = || {
        let files = std::fs::read_dir(pooled.path().join("shared")).unwrap();
        let extension = |it: std::fs::DirEntry| it.path().extension().unwrap().to_owned();
        let mut extensions: Vec<_> = files.flatten().map(extension).collect();
        extensions.sort();
        extensions
    };
    export(&source, &pooled, false).unwrap();
    export(&source, &whole, true).unwrap();
    assert_eq!(shared(), ["bin", "png"]);
    for cell in cells(&bake(&source)) {
        let name = format!("{}.{}.glb", cell.id, cell.hash);
        let [linked, own] = [&pooled, &whole].map(|it| formats::read(it.path().join(&name)));
        assert_eq!(linked.unwrap(), own.unwrap(), "{name}");
    }

    source.props[0].mesh = Some(model([3.0; 3]));
    export(&source, &pooled, false).unwrap();
    assert_eq!(shared(), ["bin", "bin", "png"]);
    source.props.truncate(1);
    source.props[0].material = None;
    export(&source, &pooled, false).unwrap();
    assert_eq!(shared(), ["bin"]);

    assert!(export(&source, &whole, false).unwrap().written > 0);
    assert!(!whole.path().join("shared").exists());
    assert!(export(&source, &pooled, true).is_err());
}
