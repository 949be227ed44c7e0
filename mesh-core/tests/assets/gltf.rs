use base64::Engine;
use openacre_mesh_core::{Collider, Error, ErrorKind, Scene, formats};
use serde_json::{Value, json};

use crate::samples::*;

pub(crate) fn floats(values: &[f32]) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect()
}

/// One mesh whose positions are accessor 0, with a buffer and a view for each run of bytes.
pub(crate) fn document(views: &[Vec<u8>], accessors: Value) -> Value {
    let uri = |bytes| {
        format!(
            "data:application/octet-stream;base64,{}",
            base64::prelude::BASE64_STANDARD.encode(bytes)
        )
    };
    json!({
        "asset": { "version": "2.0" },
        "buffers": views.iter().map(|bytes| json!({ "uri": uri(bytes), "byteLength": bytes.len() })).collect::<Value>(),
        "bufferViews": views.iter().enumerate().map(|(at, bytes)| json!({ "buffer": at, "byteLength": bytes.len() })).collect::<Value>(),
        "accessors": accessors,
        "meshes": [{ "primitives": [{ "attributes": { "POSITION": 0 } }] }],
        "nodes": [{ "mesh": 0 }],
    })
}

pub(crate) fn of_points(points: &[[f32; 3]]) -> Value {
    document(
        &[floats(points.as_flattened())],
        json!([{ "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": points.len() }]),
    )
}

pub(crate) fn triangle() -> Value {
    of_points(&[[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]])
}

pub(crate) fn sparse() -> Value {
    let sparse = json!({ "count": 2, "indices": { "bufferView": 0, "componentType": 5121 }, "values": { "bufferView": 1 } });
    document(
        &[vec![1, 2], floats(&[2.0, 0.0, 0.0, 0.0, 3.0, 0.0])],
        json!([{ "componentType": 5126, "type": "VEC3", "count": 3, "sparse": sparse }]),
    )
}

pub(crate) fn instanced() -> Value {
    let accessor = |view, count| json!({ "bufferView": view, "componentType": 5126, "type": "VEC3", "count": count });
    let views = [
        floats(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0, 0.0]),
        floats(&[5.0, 0.0, 0.0, 0.0, 0.0, 7.0]),
    ];
    let mut file = document(&views, json!([accessor(0, 3), accessor(1, 2)]));
    let extensions = json!({ "EXT_mesh_gpu_instancing": { "attributes": { "TRANSLATION": 1 } } });
    file["nodes"] =
        json!([{ "name": "pine", "mesh": 0, "scale": [2, 2, 2], "extensions": extensions }]);
    file
}

pub(crate) fn load(file: &Value) -> Result<Scene, Error> {
    read("a.gltf", file.to_string())
}

#[test]
fn a_cube_mirrored_by_one_node_or_by_two_keeps_its_volume_and_outward_normals() {
    let encoded = formats::encode(&cube().into(), "a.gltf").unwrap();
    let mut file: Value = serde_json::from_slice(&encoded.bytes).unwrap();
    for nodes in [
        json!([{ "mesh": 0, "scale": [-1, 1, 1] }]),
        json!([{ "children": [1], "scale": [-1, 1, 1] }, { "mesh": 0, "rotation": [0, 0.6, 0, 0.8] }]),
        json!([{ "children": [1], "scale": [-1, 1, 1] }, { "mesh": 0, "scale": [-1, 1, 1] }]),
    ] {
        file["nodes"] = nodes;
        let scene = read_with("a.gltf", file.to_string(), &encoded.side_files).unwrap();
        for format in FORMATS {
            let mesh = round_trip(&scene, format).flatten().unwrap();
            assert_near(&[mesh.volume()], &[1.0], 1e-6);
            if format != "a.stl" {
                assert_normals_match_faces(&mesh);
            }
        }
    }
}

#[test]
fn escaped_uris_are_found_and_written() {
    let mut file = triangle();
    let bytes = floats(&[0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    for (uri, name) in [
        ("old%20wall.bin", "old wall.bin"),
        ("50% é.bin", "50% é.bin"),
        ("a%20b.bin", "a%20b.bin"),
    ] {
        file["buffers"][0]["uri"] = uri.into();
        assert_eq!(
            read_with("a.gltf", file.to_string(), &[(name, &bytes)])
                .unwrap()
                .meshes[0]
                .area(),
            1.0
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("gate 50% é.gltf");
    formats::write(&painted_cube(), &path).unwrap();
    assert!(
        std::fs::read_to_string(&path)
            .unwrap()
            .contains("\"gate%2050%25%20%C3%A9.bin\"")
    );
    let back = formats::read(&path).unwrap();
    assert_eq!(
        (back.meshes[0].volume(), back.images),
        (1.0, vec![quadrants()])
    );
}

#[test]
fn a_sparse_accessor_overrides_zeros_or_its_view() {
    let mut file = sparse();
    assert_eq!(
        load(&file).unwrap().meshes[0].positions,
        [[0.0; 3], [2.0, 0.0, 0.0], [0.0, 3.0, 0.0]]
    );
    file["buffers"]
        .as_array_mut()
        .unwrap()
        .push(of_points(&[[9.0; 3]; 3])["buffers"][0].clone());
    file["bufferViews"]
        .as_array_mut()
        .unwrap()
        .push(json!({ "buffer": 2, "byteLength": 36 }));
    file["accessors"][0]["bufferView"] = 2.into();
    assert_eq!(
        load(&file).unwrap().meshes[0].positions,
        [[9.0; 3], [2.0, 0.0, 0.0], [0.0, 3.0, 0.0]]
    );
}

#[test]
fn a_draco_primitive_with_a_plain_fallback_needs_no_decoder() {
    let mut file = triangle();
    file["meshes"][0]["primitives"][0]["extensions"] = json!({ "KHR_draco_mesh_compression": {} });
    assert_eq!(load(&file).unwrap().meshes[0].area(), 0.5);
    file["accessors"][0]["bufferView"] = Value::Null;
    let (kind, cause) = if cfg!(feature = "draco") {
        (ErrorKind::Invalid, "bad Draco settings")
    } else {
        (ErrorKind::Unsupported, "feature `draco`")
    };
    assert_eq!(load(&file).unwrap_err().kind, kind);
    assert_refused(load(&file), &["a.gltf", "primitives[0]", cause]);
}

#[test]
fn strips_and_fans_keep_one_facing() {
    let strip = [[0, 1], [0, 0], [1, 1], [1, 0], [2, 1], [2, 0]];
    let fan = [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [0, 1]];
    for (mode, points) in [(5, strip), (6, fan)] {
        let mut file = of_points(&points.map(|[x, y]: [u8; 2]| [x.into(), y.into(), 0.0]));
        file["meshes"][0]["primitives"][0]["mode"] = mode.into();
        let mesh = load(&file).unwrap().flatten().unwrap();
        assert_eq!((0..4).map(|at| area_vector(&mesh, at)[2]).sum::<f64>(), 2.0);
        assert_eq!(mesh.area(), 2.0);
    }
}

#[test]
fn quantised_interleaved_vertices_are_widened() {
    // Each vertex is three i16 of position, two u8 of UV, three i8 of normal and a byte of padding.
    let vertex = |x: i16, y: i16| {
        [
            &x.to_le_bytes()[..],
            &y.to_le_bytes(),
            &[0, 0, 255, 51, 0, 0, 0x80, 0],
        ]
        .concat()
    };
    let accessors = json!([
        { "bufferView": 0, "componentType": 5122, "type": "VEC3", "count": 3.0 },
        { "bufferView": 0, "byteOffset": 6, "componentType": 5121, "normalized": true, "type": "VEC2", "count": 3 },
        { "bufferView": 0, "byteOffset": 8, "componentType": 5120, "normalized": true, "type": "VEC3", "count": 3 },
    ]);
    let mut file = document(
        &[[vertex(0, 0), vertex(-300, 0), vertex(0, 500)].concat()],
        accessors,
    );
    file["bufferViews"][0]["byteStride"] = 12.into();
    file["extensionsRequired"] = json!(["KHR_mesh_quantization"]);
    file["meshes"][0]["primitives"][0]["attributes"] =
        json!({ "POSITION": 0, "TEXCOORD_0": 1, "NORMAL": 2 });
    let mesh = load(&file).unwrap().flatten().unwrap();
    assert_eq!(
        mesh.positions,
        [[0.0; 3], [-300.0, 0.0, 0.0], [0.0, 500.0, 0.0]]
    );
    assert_eq!(mesh.uvs[0].values[2], [1.0, 0.2]);
    assert_normals_match_faces(&mesh);
}

#[test]
fn gpu_instances_become_child_nodes() {
    let scene = load(&instanced()).unwrap();
    let placed: Vec<_> = scene
        .instances()
        .map(|(node, _)| (node.name.as_str(), node.world[3]))
        .collect();
    assert_eq!(
        placed,
        [
            ("pine.0", [10.0, 0.0, 0.0, 1.0]),
            ("pine.1", [0.0, 0.0, 14.0, 1.0])
        ]
    );
}

#[test]
fn nodes_without_meshes_keep_their_extras_and_follow_their_parents() {
    let mut file = triangle();
    let spawn = json!({ "name": "spawn", "translation": [1, 0, 0], "extras": { "id": u64::MAX } });
    file["nodes"] =
        json!([spawn, { "children": [0], "translation": [0, 2, 0] }, { "name": "in no scene" }]);
    file["scenes"] = json!([{ "nodes": [0, 1] }]);
    let scene = round_trip(&load(&file).unwrap(), "a.glb");
    let [_, spawn] = &scene.nodes[..] else {
        panic!("{:?}", scene.nodes)
    };
    assert_eq!(
        (spawn.parent, spawn.world[3]),
        (Some(0), [1.0, 2.0, 0.0, 1.0])
    );
    assert_eq!(
        spawn.extras.as_deref(),
        Some(r#"{"id":18446744073709551615}"#)
    );
}

#[test]
fn a_very_deep_hierarchy_needs_no_stack() {
    let mut file = triangle();
    file["nodes"] = (1..30_000)
        .map(|child| json!({ "children": [child], "translation": [1, 0, 0] }))
        .chain([json!({ "mesh": 0 })])
        .collect();
    assert_eq!(
        round_trip(&load(&file).unwrap(), "a.glb")
            .bounds()
            .unwrap()
            .min[0],
        29_999.0
    );
}

#[test]
fn textures_in_extension_encodings_survive() {
    for (extension, bytes) in [
        ("EXT_texture_webp", &b"RIFF\0\0\0\0WEBP"[..]),
        ("KHR_texture_basisu", b"\xabKTX 20\xbb"),
    ] {
        let mut file = triangle();
        file["extensionsRequired"] = json!([extension]);
        file["images"] = json!([{ "uri": "maps%2Fgrass" }]);
        file["textures"] = json!([{ "extensions": { extension: { "source": 0 } } }]);
        file["materials"] =
            json!([{ "pbrMetallicRoughness": { "baseColorTexture": { "index": 0 } } }]);
        let scene = read_with("a.gltf", file.to_string(), &[("maps/grass", bytes)]).unwrap();
        let written: Value =
            serde_json::from_slice(&formats::encode(&scene, "a.gltf").unwrap().bytes).unwrap();
        assert_eq!(written["extensionsRequired"], json!([extension]));
        assert_eq!(*round_trip(&scene, "a.glb").images[0].bytes, *bytes);
        assert!(load(&file).unwrap().warnings[0].contains("maps/grass"));
    }
}

#[test]
fn contradictions_are_refused_by_place() {
    for (pointer, value, words) in [
        (
            "/nodes",
            json!([{ "children": [1] }, { "children": [0] }]),
            "cycle",
        ),
        (
            "/nodes",
            json!([{ "children": [2] }, { "children": [2] }, {}]),
            "nodes[2] is a child of both",
        ),
        (
            "/nodes/0/mesh",
            json!(4),
            "nodes[0]: meshes[4] does not exist",
        ),
        ("/nodes/0/mesh", json!(-1), "-1 is not an index"),
        (
            "/accessors/0/count",
            json!(4),
            "accessors[0]: 4 elements need 48 bytes",
        ),
        ("/accessors/0/type", json!("MAT4"), "VEC3"),
        (
            "/accessors/0",
            json!({ "componentType": 5126, "type": "VEC3", "count": 90_000_000 }),
            "far more data",
        ),
        ("/bufferViews/0/byteLength", json!(1e18), "bufferViews[0]"),
        ("/buffers/0/uri", json!("gone.bin"), "gone.bin"),
        ("/asset/version", json!("1.0"), "glTF 2.0"),
    ] {
        let mut file = triangle();
        *file.pointer_mut(pointer).unwrap() = value;
        assert_refused(load(&file), &["a.gltf", words]);
    }
    let mut file = sparse();
    file["accessors"] = json!([{ "componentType": 5126, "type": "VEC3", "count": 2 }, { "bufferView": 0, "componentType": 5121, "type": "SCALAR", "count": 2 }]);
    file["meshes"][0]["primitives"][0]["indices"] = 1.into();
    assert_refused(load(&file), &["meshes[0]: primitives[0]", "vertex 2"]);
}

#[test]
fn a_skinned_mesh_is_placed_by_its_joints_and_not_by_its_node() {
    let inverse = [
        [100.0, 0.0, 0.0, 0.0],
        [0.0, 100.0, 0.0, 0.0],
        [0.0, 0.0, 100.0, 0.0],
        [500.0, 0.0, 0.0, 1.0],
    ];
    let mut file = document(
        &[
            floats(&[0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0]),
            floats(inverse.as_flattened()),
        ],
        json!([
            { "bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3 },
            { "bufferView": 1, "componentType": 5126, "type": "MAT4", "count": 1 },
        ]),
    );
    file["skins"] = json!([{ "joints": [2], "inverseBindMatrices": 1 }]);
    file["nodes"] = json!([
        { "scale": [0.01, 0.01, 0.01], "children": [1, 2] },
        { "mesh": 0, "skin": 0, "translation": [0, 0, 900] },
        {},
    ]);
    let bounds = load(&file).unwrap().bounds().unwrap();
    assert_near(&bounds.min, &[5.0, 0.0, 0.0], 1e-9);
    assert_near(&bounds.max, &[6.0, 2.0, 0.0], 1e-9);
}

#[test]
fn a_cone_collides_as_a_cylinder_and_the_old_collider_extension_is_named() {
    let mut file = triangle();
    let cone = json!({ "radiusTop": 0, "radiusBottom": 1, "height": 3 });
    file["extensions"]["OMI_physics_shape"]["shapes"] =
        json!([{ "type": "cylinder", "cylinder": cone }]);
    file["nodes"] = json!([
        { "extensions": { "OMI_physics_body": { "collider": { "shape": 0 } } } },
        { "extensions": { "OMI_collider": { "collider": 0 } } },
    ]);
    let (scene, radius, height) = (load(&file).unwrap(), 1.0, 3.0);
    assert_eq!(
        scene.nodes[0].collider,
        Some(Collider::Cylinder { radius, height })
    );
    assert!(matches!(&scene.warnings[..], [only] if only.contains("OMI_collider")));
}

#[test]
fn an_unlit_material_is_written_with_no_emissive_strength() {
    let mut scene = painted_cube();
    scene.materials[1].unlit = true;
    let text = String::from_utf8(formats::encode(&scene, "a.gltf").unwrap().bytes).unwrap();
    assert!(text.contains("KHR_materials_unlit") && !text.contains("emissive_strength"));
}

#[test]
fn one_side_file_under_many_names_is_not_read_without_end() {
    let (mut file, mut reads) = (triangle(), 0);
    let spelling = |at| json!({ "uri": format!("{at}/../a.bin") });
    file["buffers"] = (0..1000).map(spelling).collect();
    file["bufferViews"][0]["buffer"] = 999.into();
    let read = formats::read_bytes("a.gltf", file.to_string().as_bytes(), |_| {
        reads += 1;
        Ok(vec![0; 1 << 20])
    });
    assert_refused(read, &["a.gltf", "buffers[999]", "too often"]);
    assert!(reads < 50, "{reads} reads");
}

#[test]
fn attributes_that_one_primitive_forces_on_another_count_against_the_limit() {
    let mut file = triangle();
    let blank = json!({ "componentType": 5126, "type": "VEC3", "count": 600_000 });
    file["accessors"].as_array_mut().unwrap().push(blank);
    let mut rich = json!({ "POSITION": 0 });
    (0..16).for_each(|set| rich[format!("TEXCOORD_{set}")] = 0.into());
    file["meshes"][0]["primitives"] =
        json!([{ "attributes": { "POSITION": 1 } }, { "attributes": rich }]);
    assert_eq!(load(&file).unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn what_is_not_json_is_refused_in_plain_words() {
    for (text, cause) in [
        ("", "the file is empty"),
        (r#"{"scene":NaN}"#, "no NaN"),
        (r#"{"asset":{},"scene":"0"}"#, "expected a number"),
    ] {
        assert_refused(read("a.gltf", text), &["a.gltf:1", cause]);
    }
}

#[test]
fn a_compressed_view_with_a_plain_fallback_needs_no_decoder() {
    let mut file = triangle();
    file["bufferViews"][0]["extensions"] = json!({ "EXT_meshopt_compression": { "buffer": 9 } });
    assert_eq!(load(&file).unwrap().meshes[0].area(), 0.5);
    file["buffers"][0] = json!({ "byteLength": 36 });
    let cause = if cfg!(feature = "meshopt") {
        "bad meshopt settings"
    } else {
        "feature `meshopt`"
    };
    assert_refused(load(&file), &["a.gltf", "bufferViews[0]", cause]);
}
