//! FBX. Expected places are worked out from the format's documented order of transforms.

use openacre_mesh_core::{AlphaMode, IndexedMesh, Scene, Wrap, formats, matrix};

use crate::damage::{read_and_use, withstand};
use crate::fbx_file::Field::{Bytes, Deflated, Indices, Number, Numbers, Whole};
use crate::fbx_file::{Fbx, Record, object, record, text};
use crate::samples::*;

const MESH: i64 = 100;
const MATERIAL: i64 = 200;

fn model(id: i64, name: &str) -> Record {
    object("Model", id, name, "Mesh").whole("InheritType", 1)
}

fn geometry(vertices: &[f64], indices: &[i32]) -> Record {
    (object("Geometry", MESH, "", "Mesh").field("Vertices", Numbers(vertices.into())))
        .field("PolygonVertexIndex", Indices(indices.into()))
}

fn layer(kind: &'static str, number: i32, mapping: &str, reference: &str) -> Record {
    (record(kind, [Whole(number)]).field("MappingInformationType", text(mapping)))
        .field("ReferenceInformationType", text(reference))
}

/// It reaches 1, 2 and 3 along the axes, and faces away from the origin.
fn triangle() -> Record {
    let normals = layer("LayerElementNormal", 0, "AllSame", "Direct")
        .field("Normals", Numbers(vec![6.0, 3.0, 2.0]));
    geometry(&[1.0, 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 3.0], &[0, 1, !2]).with(normals)
}

fn placed(node: Record) -> Fbx {
    Fbx::new(100.0).add(node, &[0]).add(triangle(), &[1])
}

/// Text and binary must agree.
fn load_with(file: &Fbx, sides: &[(&str, Vec<u8>)]) -> Scene {
    let scene = read_with("a.fbx", file.binary(), sides).unwrap();
    assert_eq!(read_with("a.fbx", file.text(), sides).unwrap(), scene);
    scene
}

fn load(file: &Fbx) -> Scene {
    load_with(file, &[])
}

#[track_caller]
fn assert_corners(scene: &Scene, expected: &[[f64; 3]]) -> IndexedMesh {
    let mesh = scene.flatten().unwrap();
    assert_near(mesh.positions.as_flattened(), expected.as_flattened(), 1e-9);
    mesh
}

#[test]
fn units_and_axes_become_ours_in_the_mesh_and_leave_the_node_unscaled() {
    // Maya's, 3ds Max's in inches, and a left-handed set. Each axis has a number and a sign.
    for (unit, [up, front], expected) in [
        (
            1.0,
            [[1, 1], [2, 1]],
            [[11.0, 0.0, 0.0], [10.0, 2.0, 0.0], [10.0, 0.0, 3.0]],
        ),
        (
            2.54,
            [[2, 1], [1, -1]],
            [[11.0, 0.0, 0.0], [10.0, 0.0, -2.0], [10.0, 3.0, 0.0]],
        ),
        (
            100.0,
            [[1, 1], [2, -1]],
            [[11.0, 0.0, 0.0], [10.0, 2.0, 0.0], [10.0, 0.0, -3.0]],
        ),
    ] {
        let node = model(1, "a").vector("Lcl Translation", [10.0, 0.0, 0.0]);
        let mut file = Fbx::new(unit).add(node, &[0]).add(triangle(), &[1]);
        file.settings = (file
            .settings
            .whole("UpAxis", up[0])
            .whole("UpAxisSign", up[1]))
        .whole("CoordAxis", 0)
        .whole("FrontAxis", front[0])
        .whole("FrontAxisSign", front[1]);
        let scene = load(&file);
        let mesh = assert_corners(&scene, &expected.map(|it| it.map(|x| x * unit / 100.0)));
        assert_normals_match_faces(&mesh);
        assert!(
            area_vector(&mesh, 0)[0] > 0.0,
            "it faces away from its node"
        );
        assert_near(
            scene.nodes[0].world[..3].as_flattened(),
            matrix::IDENTITY[..3].as_flattened(),
            1e-12,
        );
    }
}

#[test]
fn a_mesh_that_blender_scaled_to_centimetres_stays_in_metres() {
    let node = model(1, "a").vector("Lcl Scaling", [100.0; 3]);
    let scene = load(&Fbx::new(1.0).add(node, &[0]).add(triangle(), &[1]));
    assert_eq!(scene.meshes[0].positions[2], [0.0, 0.0, 3.0]);
    assert_eq!(scene.nodes[0].world, matrix::IDENTITY);
}

#[test]
fn a_node_scales_and_turns_about_its_pivots() {
    let node = (model(1, "door").whole("RotationActive", 1))
        .vector("ScalingPivot", [1.0, 0.0, 0.0])
        .vector("Lcl Scaling", [2.0; 3])
        .vector("RotationPivot", [0.0, 4.0, 0.0])
        .vector("Lcl Rotation", [0.0, 0.0, 90.0])
        .vector("PreRotation", [90.0, 0.0, 0.0])
        .vector("RotationOffset", [0.0, 0.0, 10.0]);
    let expected =
        [[1.0, 0.0, 0.0], [0.0, 2.0, 0.0], [0.0, 0.0, 3.0]].map(|[x, y, z]: [f64; 3]| {
            let [x, y, z] = [2.0 * x - 1.0, 2.0 * y - 4.0, 2.0 * z];
            let [x, y, z] = [-y, x, z];
            [x, 4.0 - z, y + 10.0]
        });
    assert_corners(&load(&placed(node)), &expected);
}

#[test]
fn a_geometric_transform_moves_a_node_s_own_mesh_and_not_its_children() {
    let parent = model(1, "UCX_wall").vector("GeometricTranslation", [0.0, 0.0, 5.0]);
    let file = Fbx::new(100.0)
        .add(parent, &[0])
        .add(model(2, "wall"), &[1])
        .add(triangle(), &[1, 2]);
    let scene = load(&file);
    let corners = |z: f64| [[1.0, 0.0, z], [0.0, 2.0, z], [0.0, 0.0, z + 3.0]];
    assert_corners(&scene, &[corners(5.0), corners(0.0)].concat());
    let names = Vec::from_iter(scene.instances().map(|(node, _)| node.name.as_str()));
    assert_eq!((names, scene.nodes.len()), (vec!["UCX_wall", "wall"], 2));
}

#[test]
fn a_child_may_ignore_its_parent_s_scale() {
    let child = object("Model", 2, "b", "Mesh")
        .whole("InheritType", 2)
        .vector("Lcl Translation", [1.0, 0.0, 0.0]);
    let file = Fbx::new(100.0).add(model(1, "a").vector("Lcl Scaling", [5.0; 3]), &[0]);
    let scene = load(&file.add(child, &[1]).add(triangle(), &[2]));
    assert_corners(&scene, &[[6.0, 0.0, 0.0], [5.0, 2.0, 0.0], [5.0, 0.0, 3.0]]);
}

fn material(id: i64, name: &str) -> Record {
    object("Material", id, name, "").field("ShadingModel", text("phong"))
}

#[test]
fn instances_share_a_mesh_unless_their_materials_differ() {
    let file = (1..=3).fold(Fbx::new(100.0), |file, id| file.add(model(id, "a"), &[0]));
    let scene = load(
        &file
            .add(triangle(), &[1, 2, 3])
            .add(material(8, "red"), &[1, 3])
            .add(material(9, "blue"), &[2]),
    );
    assert_eq!(
        Vec::from_iter(scene.nodes.iter().map(|it| it.mesh.unwrap())),
        [0, 1, 0]
    );
    let name_of = |mesh: &IndexedMesh| {
        scene.materials[mesh.material(0).unwrap() as usize]
            .name
            .as_str()
    };
    assert_eq!(
        Vec::from_iter(scene.meshes.iter().map(name_of)),
        ["red", "blue"]
    );
}

#[test]
fn hidden_nodes_and_coarser_levels_are_not_drawn_and_own_properties_are_extras() {
    let group = model(1, "tree")
        .property("kind", "KString", "U", &[text("oak")])
        .property("age", "int", "A+U", &[Whole(80)]);
    let file = (Fbx::new(100.0)
        .add(group, &[0])
        .add(object("NodeAttribute", 9, "", "LodGroup"), &[1]))
    .add(model(2, "fine"), &[1])
    .add(model(3, "coarse"), &[1])
    .add(model(4, "guide").number("Visibility", 0.0), &[0])
    .add(model(5, "under"), &[4]);
    let scene = load(&file.add(triangle(), &[2, 3, 4, 5]));
    assert_eq!(
        Vec::from_iter(scene.instances().map(|it| it.0.name.as_str())),
        ["fine_LOD0"]
    );
    assert_eq!(
        scene
            .nodes
            .iter()
            .filter(|it| it.hidden_mesh == Some(0))
            .count(),
        3
    );
    assert_eq!(
        scene.nodes[0].extras.as_deref(),
        Some(r#"{"age":80,"kind":"oak"}"#)
    );
}

/// A line, an L of 3 m² and a triangle, with two materials, colours and two UV sets.
fn floor() -> Fbx {
    let outline = [[2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 0]];
    let vertices = outline.map(|[x, y]| [x.into(), y.into(), 0.0]);
    let uvs = |number, name| {
        (layer("LayerElementUV", number, "ByPolygonVertex", "IndexToDirect")
            .field("Name", text(name)))
        .field("UV", Numbers(vec![0.25, 0.125]))
        .field("UVIndex", Indices(vec![0, 0, 0, 0, 0, 0, 0, 0, -1, -1, -1]))
    };
    let mesh = geometry(
        vertices.as_flattened(),
        &[0, !1, 0, 1, 2, 3, 4, !5, 5, 0, !1],
    )
    .with(uvs(0, "main"))
    .with(uvs(1, "detail"))
    .with(
        layer("LayerElementColor", 0, "AllSame", "Direct")
            .field("Colors", Numbers(vec![1.0, 0.5, 0.0, 0.5])),
    )
    .with(
        layer("LayerElementMaterial", 0, "ByPolygon", "IndexToDirect")
            .field("Materials", Indices(vec![1, 0, 1])),
    );
    let stone = (material(MATERIAL, "stone")
        .vector("DiffuseColor", [0.5, 0.25, 1.0])
        .number("DiffuseFactor", 0.5))
    .vector("TransparentColor", [0.0; 3])
    .number("TransparencyFactor", 1.0)
    .number("ShininessExponent", 25.0);
    let glass = (material(201, "glass")
        .vector("TransparentColor", [1.0; 3])
        .number("TransparencyFactor", 0.75))
    .vector("EmissiveColor", [1.0, 0.5, 0.0])
    .number("EmissiveFactor", 4.0);
    (Fbx::new(100.0).add(model(1, "floor"), &[0]).add(mesh, &[1]))
        .add(stone, &[1])
        .add(glass, &[1])
}

#[test]
fn polygons_keep_their_uvs_colours_and_materials() {
    let scene = load(&floor());
    let mesh = &scene.meshes[0];
    assert_eq!(
        (mesh.name.as_str(), mesh.polygon_count(), mesh.area()),
        ("floor", 2, 4.0)
    );
    assert_eq!(mesh.materials, [0, 0, 0, 0, 1].map(Some));
    assert_eq!(
        [0, 4].map(|at| mesh.uvs[1].at(&mesh.triangles, at)[0]),
        [[0.25, 0.875], [0.0; 2]]
    );
    assert_near(
        &mesh.colors.as_ref().unwrap().values[0],
        &[1.0, 0.214, 0.0, 0.5],
        0.001,
    );
    assert_eq!(scene.warnings, ["a.fbx: lines and points are left out"]);
    let [stone, glass] = &scene.materials[..] else {
        panic!("two materials")
    };
    assert_eq!(
        (stone.base_color, stone.alpha_mode, stone.roughness),
        ([0.25, 0.125, 0.5, 1.0], AlphaMode::Opaque, 0.5)
    );
    assert_eq!(
        (glass.base_color[3], glass.alpha_mode, glass.emissive),
        (0.25, AlphaMode::Blend, [4.0, 2.0, 0.0])
    );
}

fn texture(id: i64, path: &str) -> Record {
    object("Texture", id, "", "").field("RelativeFilename", text(path))
}

/// With an embedded colour that is tiled and turned, and an opacity map in a file.
fn textured() -> Fbx {
    let color =
        (texture(300, "C:\\art\\stone.png").property("UVSet", "KString", "", &[text("detail")]))
            .vector("Scaling", [2.0, 3.0, 1.0])
            .vector("Rotation", [0.0, 0.0, 90.0])
            .vector("Translation", [0.5, 0.25, 0.0])
            .whole("WrapModeV", 1);
    let video = (object("Video", 301, "", "Clip")
        .field("RelativeFilename", text("C:\\art\\stone.png")))
    .field("Content", Bytes(quadrants().bytes.to_vec()));
    (floor()
        .bind(color, MATERIAL, "DiffuseColor")
        .add(video, &[300]))
    .bind(texture(302, "maps\\holes.png"), 201, "TransparentColor")
}

#[test]
fn textures_are_embedded_or_in_files_and_keep_their_placement() {
    let scene = load_with(
        &textured(),
        &[("maps/holes.png", row_of(&[[0, 0, 0, 255], [255; 4]]))],
    );
    let [stone, glass] = &scene.materials[..] else {
        panic!("two materials")
    };
    let color = stone.base_color_texture.unwrap();
    let image = &scene.images[color.image as usize];
    assert_eq!(
        (image.name.as_str(), &image.bytes),
        ("stone", &quadrants().bytes)
    );
    assert_eq!(
        (color.uv_set, color.sampler.wrap),
        (1, [Wrap::Repeat, Wrap::Clamp])
    );
    assert_eq!(stone.base_color, [0.5, 0.5, 0.5, 1.0]);
    // In the file's terms, (0.25, 0.125) is scaled to (0.5, 0.375), turned to (-0.375, 0.5), and moved.
    assert_near(
        &color.transform.apply([0.25, 0.875]),
        &[0.125, 1.0 - 0.75],
        1e-6,
    );
    assert_eq!(
        (glass.alpha_mode, glass.base_color[3]),
        (AlphaMode::Mask, 1.0)
    );
    assert_eq!(
        texels(&scene, glass.base_color_texture),
        [[255, 255, 255, 0], [255; 4]]
    );
}

#[test]
fn blender_s_inverted_tiling_is_undone() {
    let tiled = texture(300, "a.png")
        .vector("Scaling", [0.5, 0.25, 1.0])
        .vector("Translation", [0.125, 0.5, 0.0]);
    let mut file = floor().bind(tiled, MATERIAL, "DiffuseColor");
    file.creator = "Blender (stable FBX IO) - 5.0.1 - 5.14.0";
    let scene = load_with(&file, &[("a.png", quadrants().bytes.to_vec())]);
    let transform = scene.materials[0].base_color_texture.unwrap().transform;
    assert_eq!(
        (transform.scale, transform.offset),
        ([2.0, 4.0], [0.125, -3.5])
    );
}

#[test]
fn a_shininess_map_becomes_roughness_and_a_missing_map_leaves_the_colour() {
    let file = floor()
        .bind(texture(300, "shine.png"), MATERIAL, "ShininessExponent")
        .bind(texture(301, "lost.png"), MATERIAL, "DiffuseColor");
    let scene = load_with(&file, &[("shine.png", row_of(&[[55, 55, 55, 255]]))]);
    let stone = &scene.materials[0];
    assert_eq!(
        (
            texels(&scene, stone.metallic_roughness_texture)[0][1],
            stone.roughness
        ),
        (200, 1.0)
    );
    assert_eq!(stone.base_color, [0.25, 0.125, 0.5, 1.0]);
    assert!(scene.warnings.iter().any(|it| it.contains("lost.png")));
}

#[test]
fn a_texture_outside_the_allowed_folders_is_left_out() {
    let folder = tempfile::tempdir().unwrap();
    let (model, image) = (
        folder.path().join("models/a.fbx"),
        folder.path().join("private/b.png"),
    );
    let absolute = texture(300, "lost.png").field("FileName", text(image.to_str().unwrap()));
    openacre_files::write_whole(&image, &quadrants().bytes).unwrap();
    for texture in [texture(300, "..\\private\\b.png"), absolute] {
        openacre_files::write_whole(
            &model,
            &floor().bind(texture, MATERIAL, "DiffuseColor").binary(),
        )
        .unwrap();
        assert_eq!(formats::read(&model).unwrap().images, []);
        let mut settings = formats::Settings::default();
        settings.asset_folders.push(folder.path().join("private"));
        assert_eq!(
            formats::read_with(&model, &settings).unwrap().images.len(),
            1
        );
    }
}

/// Vertex 0 is half way to a blend shape. A bone that has turned a quarter about y carries them all.
fn posed() -> Fbx {
    let identity = || Numbers(matrix::IDENTITY.as_flattened().into());
    let cluster = (object("Deformer", 11, "", "Cluster").field("Indexes", Indices(vec![0, 1, 2])))
        .field("Weights", Numbers(vec![1.0; 3]))
        .field("Transform", identity())
        .field("TransformLink", identity());
    let channel = object("Deformer", 21, "", "BlendShapeChannel")
        .number("DeformPercent", 50.0)
        .field("DeformPercent", Number(50.0));
    let shape = (object("Geometry", 22, "", "Shape").field("Indexes", Indices(vec![0])))
        .field("Vertices", Numbers(vec![2.0, 0.0, 0.0]));
    placed(model(1, "a").vector("Lcl Translation", [7.0; 3]))
        .add(object("Deformer", 10, "", "Skin"), &[MESH])
        .add(cluster, &[10])
        .add(
            object("Model", 2, "bone", "LimbNode").vector("Lcl Rotation", [0.0, 90.0, 0.0]),
            &[0, 11],
        )
        .add(object("Deformer", 20, "", "BlendShape"), &[MESH])
        .add(channel, &[20])
        .add(shape, &[21])
}

#[test]
fn motion_that_is_left_out_is_warned_of() {
    let animated = posed().add(object("AnimationCurve", 30, "", ""), &[]);
    let warnings = load(&animated).warnings.join("\n");
    assert!(warnings.contains("animations are left out"), "{warnings}");
    assert!(warnings.contains("skins and morph targets are left out"));
}

#[test]
fn a_mesh_is_read_in_its_saved_pose() {
    let mesh = assert_corners(
        &load(&posed()),
        &[[0.0, 0.0, -2.0], [0.0, 2.0, 0.0], [3.0, 0.0, 0.0]],
    );
    assert_near(
        &mesh.normals.unwrap().values[0],
        &[2.0 / 7.0, 3.0 / 7.0, -6.0 / 7.0],
        1e-6,
    );
}

#[test]
fn faults_are_refused_with_their_place() {
    let refuse = |mesh: Record, words: &[&str]| {
        let file = Fbx::new(100.0).add(model(1, "wall"), &[0]).add(mesh, &[1]);
        assert_refused(read("a.fbx", file.binary()), &[&["a.fbx"], words].concat());
    };
    refuse(geometry(&[0.0; 9], &[0, 7, !2]), &["near byte", "damaged"]);
    refuse(geometry(&[f64::NAN; 9], &[0, 1, !2]), &["wall", "vertex 0"]);
    let bomb = object("Geometry", MESH, "", "Mesh")
        .field("Vertices", Deflated(900_000_000, vec![0x78, 0x9c, 0]));
    refuse(bomb, &["near byte", "far more data"]);
    assert_refused(
        read("a.fbx", Fbx::new(0.0).add(model(1, "a"), &[0]).binary()),
        &["a.fbx", "0 m is not a unit"],
    );
    assert_refused(read("a.fbx", "v 0 0 0\n"), &["a.fbx", "neither"]);
}

#[test]
fn a_small_file_cannot_ask_for_endless_copies_of_a_mesh() {
    let nodes = Vec::from_iter(1000..4000);
    let shifted = |id| model(id, "a").number("GeometricTranslation", id as f64);
    let file = nodes
        .iter()
        .fold(Fbx::new(100.0), |file, &id| file.add(shifted(id), &[0]));
    let file = file.add(geometry(&vec![0.0; 150_000], &[0, 1, !2]), &nodes);
    assert_refused(read("a.fbx", file.text()), &["a.fbx", "far more data"]);
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused_or_has_lost_nothing() {
    let whole = load(&floor());
    for file in [floor().text(), floor().binary()] {
        for length in 0..file.len() {
            match read("a.fbx", &file[..length]) {
                Ok(scene) => assert!(scene == whole, "cut at {length}"),
                refused => assert_refused(refused, &["a.fbx"]),
            }
        }
    }
}

#[test]
fn damaged_files_are_survived() {
    for file in [textured(), posed()]
        .iter()
        .flat_map(|it| [it.text(), it.binary()])
    {
        withstand("a.fbx", &file, |bytes| read_and_use("a.fbx", bytes, &[]));
    }
}
