//! glTF with Draco compression.

use base64::prelude::{BASE64_STANDARD, Engine};
use openacre_mesh_core::{Error, Scene};
use serde_json::{Value, json};

use crate::damage::{read_and_use, withstand};
use crate::samples::{assert_near, assert_refused, read_with};

const DRACO: &str = "KHR_draco_mesh_compression";

/// An octahedron that reaches 1, 2 and 3 m along the axes, as Google's encoder packs it by each method.
/// At the corner on the unit axis `n`, the normal is `n`, the UV is `n.xy / 2 + 0.5`, and the colour is `|n|`.
const EDGEBREAKER: &str = "\
    RFJBQ08CAgEBAAAABggDBwAAAm8VAQEQ/wLMQP8CzED/AsxABP8AAAAAAAEAAAIAAAEACQMAAAIBAQkDAAEDAQMJAgACAgECAgMA\
    AwEBAQEADzcBQAEAVpWqCgAAAKnq/19VqaoAgFWlqgIAAYCq2v9PVQDA/w8AAAAA/z8AAAAAgL8AAADAAABAwAAAwEAOBgMBAQEB\
    AUABAP8DAAD/AQAA/wJmQAoFAQEADS8BQAEA////APD/YUexl9n/YkexY+5MBAAAAIADAPWAAAAAAP8PAAAAAAAAAAAAAAAAgD8M\
    AQEBAAMDrQpVNQOjooMkEy01AQAAAAD/AAAA";
const SEQUENTIAL: &str = "\
    RFJBQ08CAgEAAAAIBgEAAgQCAQQBAwQDAAQCAAUBAgUDAQUAAwUBBAAJAwAAAQkDAAEDCQIAAgICAwADAgMCAQABAQAPB60KK1U1\
    A5Rlg6qqqvr/p6oAAABgVamqAAAAwKoCAACAqur/gwAAAAD/PwAAAAMBAAsjrSpVFQM3mov//////x+A/wD8/+8/AP8DAAD/AQAA\
    AAEBAA0DrQpVFSMBIAPro2wB8P/y//6PAPD/AAAAAAD/DwAAAAEBAAMDrSpVFQNe6oqBAQwAAAAA/wAAAAAAgL8AAADAAABAwAAA\
    wEAOCgAAAAAAAAAAAACAPww=";

fn bytes(base64: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(base64).unwrap()
}

/// A mesh with a primitive for each stream. As Blender's may, they all name the same accessors.
fn document(streams: &[&[u8]]) -> Value {
    let floats = |kind| json!({ "componentType": 5126, "type": kind, "count": 6 });
    let attributes = json!({ "POSITION": 0, "NORMAL": 1, "TEXCOORD_0": 2, "COLOR_0": 3 });
    let primitive = |view| {
        let extension = json!({ "bufferView": view, "attributes": attributes });
        json!({ "attributes": attributes, "indices": 4, "extensions": { DRACO: extension } })
    };
    let view = |at: usize| json!({ "byteOffset": streams[..at].concat().len(), "byteLength": streams[at].len() });
    json!({
        "asset": { "version": "2.0" },
        "extensionsRequired": [DRACO],
        "buffers": [{ "uri": "a.bin" }],
        "bufferViews": Value::from_iter((0..streams.len()).map(view)),
        "accessors": [
            floats("VEC3"), floats("VEC3"), floats("VEC2"),
            { "componentType": 5121, "type": "VEC3", "count": 6, "normalized": true },
            { "componentType": 5123, "type": "SCALAR", "count": 24 },
        ],
        "meshes": [{ "primitives": Value::from_iter((0..streams.len()).map(primitive)) }],
        "nodes": [{ "mesh": 0 }],
    })
}

fn read(file: &Value, packed: &[u8]) -> Result<Scene, Error> {
    read_with("a.gltf", file.to_string(), &[("a.bin", packed)])
}

#[test]
fn each_primitive_gives_its_own_shape_and_attributes() {
    let (first, second) = (bytes(EDGEBREAKER), bytes(SEQUENTIAL));
    let scene = read(
        &document(&[&first, &second]),
        &[&first[..], &second].concat(),
    )
    .unwrap();
    let mesh = &scene.meshes[0];
    assert_eq!((mesh.positions.len(), mesh.triangles.len()), (12, 16));
    assert_near(&[mesh.volume()], &[2.0 * 8.0], 0.01);
    for (at, &[x, y, z]) in mesh.positions.iter().enumerate() {
        let axis = [x, y / 2.0, z / 3.0].map(|it| it as f32);
        let [r, g, b] = axis.map(f32::abs);
        assert_near(&mesh.normals.as_ref().unwrap().values[at], &axis, 0.01);
        assert_near(
            &mesh.uvs[0].values[at],
            &[axis[0] / 2.0 + 0.5, axis[1] / 2.0 + 0.5],
            0.001,
        );
        assert_near(
            &mesh.colors.as_ref().unwrap().values[at],
            &[r, g, b, 1.0],
            0.001,
        );
    }
}

#[test]
fn the_data_decides_the_counts_and_a_strip_comes_as_a_list() {
    let packed = bytes(EDGEBREAKER);
    let mut file = document(&[&packed]);
    file["accessors"][0]["count"] = 4.into();
    file["meshes"][0]["primitives"][0]["mode"] = 5.into();
    assert_near(
        &[read(&file, &packed).unwrap().meshes[0].volume()],
        &[8.0],
        0.01,
    );
}

#[test]
fn faults_are_refused_with_their_place() {
    let packed = bytes(SEQUENTIAL);
    let refuse = |packed: &[u8], cause| {
        assert_refused(
            read(&document(&[packed]), packed),
            &["a.gltf", "primitives[0]", "bufferViews[0]", cause],
        );
    };
    refuse(&packed[..100], "cut short");
    // Edgebreaker counts its vertices, triangles and symbols from byte 12 on, 7 bits at a time.
    let (sound, many) = (bytes(EDGEBREAKER), [0xff, 0xff, 0xff, 0x0f]);
    refuse(
        &[
            &sound[..12],
            &many,
            &many,
            &sound[14..15],
            &many,
            &sound[16..],
        ]
        .concat(),
        "far more data",
    );
    let mut file = document(&[&packed]);
    file["meshes"][0]["primitives"][0]["extensions"][DRACO]["attributes"]["NORMAL"] = 9.into();
    assert_refused(
        read(&file, &packed),
        &["a.gltf", "NORMAL", "no attribute 9"],
    );
}

#[test]
fn damaged_files_are_survived() {
    let read = |json: &[u8], packed: &[u8]| {
        read_and_use("a.gltf", json, &[("a.bin".into(), packed.into())])
    };
    for packed in [EDGEBREAKER, SEQUENTIAL].map(bytes) {
        let json = |packed: &[u8]| document(&[packed]).to_string().into_bytes();
        withstand("a.gltf", &packed, |packed| read(&json(packed), packed));
        withstand("a.gltf", &json(&packed), |json| read(json, &packed));
    }
}
