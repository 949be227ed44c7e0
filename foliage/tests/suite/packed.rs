//! Houdini's packed primitives.

use openacre_foliage::formats::{self, Points, Settings};
use serde_json::{Value, json};

use crate::samples::*;

/// Twice the size, and a quarter turn that takes +X to -Z.
const TURN: [i32; 9] = [0, 0, -2, 0, 2, 0, 2, 0, 0];

fn numbers(name: &str, tuples: Value) -> Value {
    let size = tuples[0].as_array().unwrap().len();
    json!([["name", name], ["values", ["size", size, "tuples", tuples]]])
}

fn texts(name: &str, strings: &[&str]) -> Value {
    let indices = json!(["size", 1, "arrays", [Vec::from_iter(0..strings.len())]]);
    json!([["name", name], ["strings", strings, "indices", indices]])
}

/// Two points, of which vertex 0 is on the second.
fn geometry(count: usize, primitives: Value, of_primitives: &[Value]) -> Value {
    let of_points = [
        numbers("P", json!([[1, 2, 3], [5, 0, 7]])),
        numbers("pscale", json!([[3], [3]])),
    ];
    json!([
        "pointcount",
        2,
        "primitivecount",
        count,
        "topology",
        ["pointref", ["indices", [1, 0]]],
        "attributes",
        [
            "pointattributes",
            of_points,
            "primitiveattributes",
            of_primitives
        ],
        "primitives",
        primitives
    ])
}

fn binary(value: &Value) -> Vec<u8> {
    let text = |text: &str| [&[b'\'', text.len() as u8], text.as_bytes()].concat();
    match value {
        Value::Array(items) => {
            [b"[", &*Vec::from_iter(items.iter().flat_map(binary)), b"]"].concat()
        }
        Value::Object(map) => {
            let entries = map
                .iter()
                .flat_map(|(key, value)| [text(key), binary(value)].concat());
            [b"{", &*Vec::from_iter(entries), b"}"].concat()
        }
        Value::String(string) => text(string),
        Value::Bool(flag) => vec![b'0' + u8::from(*flag)],
        number => [&[0x1a][..], &number.as_f64().unwrap().to_le_bytes()].concat(),
    }
}

/// Reads it as text and as binary, which must agree.
fn read(geometry: &Value) -> Points {
    let read = |name, bytes: &[u8]| formats::read_bytes(name, bytes, &Settings::default()).unwrap();
    let points = read("p.geo", geometry.to_string().as_bytes());
    let twin = read("p.bgeo", &[b"\x7fNSJb", &*binary(geometry)].concat());
    assert_eq!(
        (&points.instances, &points.types),
        (&twin.instances, &twin.types)
    );
    points
}

fn single(kind: &str, parameters: Value, vertex: usize) -> Value {
    json!([
        ["type", kind],
        [
            "parameters",
            parameters,
            "pivot",
            [1, 0, 0],
            "transform",
            TURN,
            "vertex",
            vertex
        ]
    ])
}

#[test]
fn each_kind_keeps_its_transform_and_pivot_alone_or_in_a_run() {
    for kind in [
        "PackedGeometry",
        "PackedDisk",
        "PackedFragment",
        "AlembicRef",
        "Agent",
    ] {
        let run = |varying: Value, uniform: Value, row: Value| {
            let head = json!([
                "type",
                "run",
                "runtype",
                kind,
                "varyingfields",
                varying,
                "uniformfields",
                uniform
            ]);
            json!([head, [row]])
        };
        for primitive in [
            single(kind, json!({}), 0),
            run(
                json!(["transform", "vertex"]),
                json!({ "pivot": [1, 0, 0] }),
                json!([TURN, 0]),
            ),
            run(
                json!(["vertex"]),
                json!({ "pivot": [1, 0, 0], "transform": TURN }),
                json!([0]),
            ),
        ] {
            let points = read(&geometry(1, json!([primitive]), &[]));
            let [bare, packed] = &points.instances[..] else {
                panic!("{points:?}")
            };
            assert_eq!((bare.position, bare.scale), ([1.0, 2.0, 3.0], [3.0; 3]));
            assert!(
                is_near(packed.position, [5.0, 0.0, 9.0], 1e-9),
                "{packed:?}"
            );
            assert!(is_near(axis_of(packed, 0), [0.0, 0.0, -2.0], 1e-6));
            assert_eq!(points.warnings, [""; 0]);
        }
    }
}

#[test]
fn the_points_attributes_apply_only_where_the_primitive_asks_for_them() {
    let primitive = single(
        "PackedGeometry",
        json!({ "pointinstancetransform": true }),
        0,
    );
    let plant = read(&geometry(1, json!([primitive]), &[])).instances[1];
    assert!(is_near(plant.position, [5.0, 0.0, 13.0], 1e-9));
    assert!(is_near(axis_of(&plant, 0), [0.0, 0.0, -6.0], 1e-6));
}

#[test]
fn a_primitive_gives_the_type_but_the_id_stays_its_points() {
    let primitives = json!([
        [["type", "Polygon_run"], ["nprimitives", 2]],
        single("PackedDisk", json!({ "filename": "fir.bgeo" }), 0),
        single("PackedDisk", json!({ "filename": "elm.bgeo" }), 1),
    ]);
    let names = [texts("unreal_instance", &["a", "b", "/Game/Oak", ""])];
    let points = read(&geometry(4, primitives, &names));
    assert_eq!(points.types, ["elm.bgeo", "/Game/Oak"]);
    let ids = |points: &Points| Vec::from_iter(points.instances.iter().map(|it| it.id));
    assert_eq!(ids(&points), ids(&read(&geometry(0, json!([]), &[]))));
}

#[test]
fn a_primitive_on_no_point_is_refused() {
    let text = geometry(1, json!([single("PackedDisk", json!({}), 2)]), &[]).to_string();
    let error = formats::read_bytes("p.geo", text.as_bytes(), &Settings::default()).unwrap_err();
    assert!(
        error.to_string().contains("primitive 0: its vertex"),
        "{error}"
    );
}
