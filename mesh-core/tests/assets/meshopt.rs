//! glTF with meshopt compression. Filters' inputs are worked out from the specification's formulas.

use bytemuck::{Pod, cast_slice};
use openacre_mesh_core::{Error, Scene, matrix};
use optimesh::{indexcodec, vertexcodec};
use serde_json::{Value, json};

use crate::damage::{read_and_use, withstand};
use crate::samples::{assert_near, assert_refused, read_with};

const EXT: &str = "EXT_meshopt_compression";
const KHR: &str = "KHR_meshopt_compression";
const SQUARE: [[u16; 4]; 4] = [[0, 0, 0, 0], [2, 0, 0, 0], [2, 3, 0, 0], [0, 3, 0, 0]];

/// A model whose views are all compressed, into `a.bin`.
struct Model {
    extension: &'static str,
    json: Value,
    packed: Vec<u8>,
}

impl Model {
    /// With quantised positions, and indices of this mode and size.
    fn square(extension: &'static str, mode: &str, index_size: usize) -> Self {
        let json = json!({
            "asset": { "version": "2.0" },
            "extensionsRequired": [extension, "KHR_mesh_quantization"],
            "buffers": [{ "uri": "a.bin" }, { "extensions": { extension: { "fallback": true } } }],
            "bufferViews": [],
            "accessors": [],
            "meshes": [{ "primitives": [{ "attributes": { "POSITION": 1 }, "indices": 0 }] }],
            "nodes": [{ "mesh": 0 }],
        });
        let mut model = Self {
            extension,
            json,
            packed: Vec::new(),
        };
        let (indices, mut bytes) = ([0, 1, 2, 0, 2, 3], [0; 256]);
        let length = match mode {
            "TRIANGLES" => indexcodec::encode_index_buffer(&mut bytes, &indices),
            _ => indexcodec::encode_index_sequence(&mut bytes, &indices),
        };
        let accessor = json!({ "type": "SCALAR", "componentType": 5121 + index_size });
        model.add(
            &bytes[..length],
            json!({ "mode": mode, "count": 6, "byteStride": index_size }),
            accessor,
        );
        model.attribute(
            &SQUARE,
            "NONE",
            json!({ "type": "VEC3", "componentType": 5123 }),
        );
        model
    }

    fn add(&mut self, bytes: &[u8], mut settings: Value, mut accessor: Value) -> usize {
        let index = self.json["accessors"].as_array().unwrap().len();
        settings["buffer"] = 0.into();
        settings["byteOffset"] = self.packed.len().into();
        settings["byteLength"] = bytes.len().into();
        accessor["bufferView"] = index.into();
        accessor["count"] = settings["count"].clone();
        self.packed.extend(bytes);
        let view = json!({ "buffer": 1, "byteStride": settings["byteStride"], "extensions": { self.extension: settings } });
        self.json["bufferViews"].as_array_mut().unwrap().push(view);
        self.json["accessors"]
            .as_array_mut()
            .unwrap()
            .push(accessor);
        index
    }

    fn attribute<T: Pod>(&mut self, values: &[T], filter: &str, accessor: Value) -> usize {
        let (count, stride, version) =
            (values.len(), size_of::<T>(), (self.extension == KHR).into());
        let mut bytes = vec![0; vertexcodec::encode_vertex_buffer_bound(count, stride)];
        let length = vertexcodec::encode_vertex_buffer_level(
            &mut bytes,
            cast_slice(values),
            count,
            stride,
            2,
            version,
        );
        let settings =
            json!({ "mode": "ATTRIBUTES", "count": count, "byteStride": stride, "filter": filter });
        self.add(&bytes[..length], settings, accessor)
    }

    fn read(&self) -> Result<Scene, Error> {
        read_with("a.gltf", self.json.to_string(), &[("a.bin", &self.packed)])
    }
}

fn shares(kind: &str, component: u32) -> Value {
    json!({ "type": kind, "componentType": component, "normalized": true })
}

/// A square that uses every filter: at 16 bits if `is_wide`, and otherwise at 8.
fn filtered(is_wide: bool) -> Model {
    let mut model = Model::square(KHR, "TRIANGLES", 2);
    // A mantissa of 24 bits, under an exponent of -1.
    let halves = SQUARE.map(|[x, y, z, _]| [x, y, z].map(|it| 0xff00_0000 | u32::from(it)));
    let positions = model.attribute(
        &halves,
        "EXPONENTIAL",
        json!({ "type": "VEC3", "componentType": 5126 }),
    );
    // The normal is halfway between x and z. The colour is Y, Co, Cg and alpha, under a top bit.
    let (normals, colors) = if is_wide {
        (
            model.attribute(
                &[[16_383i16, 0, 32_767, 0]; 4],
                "OCTAHEDRAL",
                shares("VEC3", 5122),
            ),
            model.attribute(
                &[[32_768u16, 16_384, 0, 65_535]; 4],
                "COLOR",
                shares("VEC4", 5123),
            ),
        )
    } else {
        (
            model.attribute(&[[63i8, 0, 127, 0]; 4], "OCTAHEDRAL", shares("VEC3", 5120)),
            model.attribute(&[[128u8, 64, 0, 255]; 4], "COLOR", shares("VEC4", 5121)),
        )
    };
    model.json["meshes"][0]["primitives"][0]["attributes"] =
        json!({ "POSITION": positions, "NORMAL": normals, "COLOR_0": colors });
    // A quarter turn about y: x, y and z are stored times the root of 2, and w is left out.
    let turn = model.attribute(
        &[[0i16, 32_767, 0, 32_767]],
        "QUATERNION",
        shares("VEC4", 5122),
    );
    model.json["nodes"][0]["extensions"] =
        json!({ "EXT_mesh_gpu_instancing": { "attributes": { "ROTATION": turn } } });
    model
}

#[test]
fn both_extensions_give_the_mesh_with_every_kind_of_index() {
    for extension in [EXT, KHR] {
        for (mode, size) in [
            ("TRIANGLES", 2),
            ("TRIANGLES", 4),
            ("INDICES", 2),
            ("INDICES", 4),
        ] {
            let mesh = &Model::square(extension, mode, size).read().unwrap().meshes[0];
            assert_eq!(
                mesh.positions,
                SQUARE.map(|[x, y, z, _]| [x, y, z].map(f64::from))
            );
            assert_eq!(mesh.triangles, [[0, 1, 2], [0, 2, 3]]);
        }
    }
}

#[test]
fn every_filter_is_undone() {
    for is_wide in [false, true] {
        let scene = filtered(is_wide).read().unwrap();
        let (node, mesh) = scene.instances().next().unwrap();
        assert_eq!(mesh.positions[2], [1.0, 1.5, 0.0]);
        let diagonal = std::f32::consts::FRAC_1_SQRT_2;
        assert_near(
            &mesh.normals.as_ref().unwrap().values[0],
            &[diagonal, 0.0, diagonal],
            0.02,
        );
        assert_near(
            &mesh.colors.as_ref().unwrap().values[0],
            &[0.75, 0.5, 0.25, 1.0],
            0.01,
        );
        assert_near(
            &matrix::apply(&node.world, [1.0, 0.0, 0.0]),
            &[0.0, 0.0, -1.0],
            0.01,
        );
    }
}

#[test]
fn settings_that_do_not_fit_the_data_are_refused_with_their_view() {
    for (key, value, cause) in [
        ("count", json!(400_000_000), "far more data"),
        ("count", json!(400), "damaged"),
        ("byteLength", json!(5), "damaged"),
        ("byteLength", json!(5000), "has only"),
        ("byteStride", json!(6), "of 6 bytes"),
        ("filter", json!("SEPIA"), "SEPIA"),
    ] {
        let mut model = Model::square(EXT, "TRIANGLES", 2);
        model.json["bufferViews"][1]["extensions"][EXT][key] = value;
        assert_refused(model.read(), &["a.gltf", "bufferViews[1]", cause]);
    }
}

#[test]
fn damaged_files_are_survived() {
    for model in [
        Model::square(EXT, "INDICES", 4),
        filtered(false),
        filtered(true),
    ] {
        let json = model.json.to_string().into_bytes();
        let read = |json: &[u8], packed: &[u8]| {
            read_and_use("a.gltf", json, &[("a.bin".into(), packed.into())])
        };
        withstand("a.gltf", &json, |json| read(json, &model.packed));
        withstand("a.gltf", &model.packed, |packed| read(&json, packed));
    }
}
