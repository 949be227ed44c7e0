//! Point clouds in and out.

use openacre_foliage::formats::{self, Points, Settings, Space};
use openacre_foliage::{Area, Site};

use crate::samples::*;

fn read_as(name: &str, bytes: impl AsRef<[u8]>, space: Space) -> Result<Points, String> {
    let mut settings = Settings::default();
    settings.space = space;
    formats::read_bytes(name, bytes.as_ref(), &settings).map_err(|error| error.to_string())
}

/// Where the only point of a table puts the x, y and z axes and the origin.
fn frame_of(text: &str, space: Space) -> [[f64; 3]; 4] {
    let [plant] = read_as("p.csv", text, space).unwrap().instances[..] else {
        panic!("one point in {text:?}")
    };
    [0, 1, 2, 3].map(|axis| axis_of(&plant, axis))
}

fn assert_frame(text: &str, space: Space, expected: [[f64; 3]; 4]) {
    let frame = frame_of(text, space);
    assert!(
        (0..4).all(|axis| is_near(frame[axis], expected[axis], 1e-4)),
        "{text:?} gave {frame:?}"
    );
}

#[test]
fn every_spelling_of_one_point_gives_one_pose() {
    for text in [
        "Px,Py,Pz,Nx,Ny,Nz,pscale\n1.5,2,3,1,0,0,2",
        "P,v,up,scale,Cd\n\"(1.5, 2, 3)\",\"(5, 0, 0)\",\"[0.3 1 0]\",\"(2,2,2)\",red",
        "\u{feff}Trees\r\n\r\nP[x];P[y];P[z];orient[0];orient[1];orient[2];orient[3];Scale\r\n1,5;2;3;0;0,70711;0;0,70711;2,0\r\n;;;;;;;\r\n",
        "X (m)\tY (m)\tZ (m)\tYaw (deg)\tsx\tsy\tsz\n1.5\t2\t3\t90\t2\t2\t2",
        "x,y,z,rx,ry,rz,scale\n1.5,2,3,0,90,0,2",
        "x,y,z,rx,ry,rz,rw,scale\n1.5,2,3,0,0.70711,0,0.70711,2",
        "P,transform,pscale\n1 2 3,\"(0,0,-2,0, 0,2,0,0, 2,0,0,0, 0.5,0,0,1)\",9",
        "P,trans,pivot,rot,pscale\n1 0 0,0.5 2 1,1 0 0,0 0.70711 0 0.70711,2",
    ] {
        assert_frame(
            text,
            Space::Houdini,
            [
                [0.0, 0.0, -2.0],
                [0.0, 2.0, 0.0],
                [2.0, 0.0, 0.0],
                [1.5, 2.0, 3.0],
            ],
        );
    }
}

#[test]
fn rot_turns_after_orient_and_scale_comes_before_both() {
    // A quarter turn about x, then one about y.
    let text = "P,orient,rot,scale,N\n0 0 0,0.70711 0 0 0.70711,0 0.70711 0 0.70711,1 2 3,1 1 1";
    assert_frame(
        text,
        Space::Houdini,
        [
            [0.0, 0.0, -1.0],
            [2.0, 0.0, 0.0],
            [0.0, -3.0, 0.0],
            [0.0; 3],
        ],
    );
}

#[test]
fn unreal_rows_come_out_y_up_in_metres() {
    // Yaw 90 turns Unreal's forward, +X, to its +Y, which is our +Z. Pitch then lifts it.
    let (sin, cos) = 30_f64.to_radians().sin_cos();
    let expected = [
        [0.0, sin, cos],
        [0.0, 3.0 * cos, -3.0 * sin],
        [-2.0, 0.0, 0.0],
        [1.0, 3.0, 2.0],
    ];
    for text in [
        "X,Y,Z,Pitch,Yaw,Roll,ScaleX,ScaleY,ScaleZ\n100,200,300,30,90,0,1,2,3",
        "---,Location,Rotation,Scale3D\nrow,\"(X=100.0,Y=200.0,Z=300.0)\",\"(Pitch=30.0,Yaw=90.0,Roll=0.0)\",\"(X=1,Y=2,Z=3)\"",
        "x,y,z,qx,qy,qz,qw,sx,sy,sz\n100,200,300,0.183013,-0.183013,0.683013,0.683013,1,2,3",
        "---,Transform\nrow,\"(Rotation=(X=0.183013,Y=-0.183013,Z=0.683013,W=0.683013),Translation=(X=100.0,Y=200.0,Z=300.0),Scale3D=(X=1.0,Y=2.0,Z=3.0))\"",
        "Transform\n\"(Scale3D=(Y=2, Z=3), Rotation=(Pitch=30, Yaw=90), Translation=(X=100, Y=200, Z=300))\"",
    ] {
        assert_frame(text, Space::Unreal, expected);
    }
    // Roll 90 drops its right, +Y, to the ground.
    assert!(is_near(
        frame_of("X,Y,Z,Roll\n0,0,0,90", Space::Unreal)[2],
        [0.0, -1.0, 0.0],
        1e-6
    ));
}

#[test]
fn angles_named_by_axis_are_pitch_yaw_and_roll_except_in_unreal_s_space() {
    let text = "x,y,z,rot_x,rot_y,rot_z\n1,2,3,10,20,30";
    let named = frame_of("x,y,z,pitch,yaw,roll\n1,2,3,10,20,30", Space::Houdini);
    assert_frame(text, Space::Houdini, named);
    let error = read_as("p.csv", text, Space::Unreal).unwrap_err();
    assert!(error.contains("`pitch`, `yaw` and `roll`"), "{error}");
}

#[test]
fn a_table_may_leave_out_an_optional_height_but_no_other_axis() {
    let place = |text: &str, space| {
        let mut settings = Settings::default();
        (settings.space, settings.optional_height) = (space, true);
        let points = formats::read_bytes("p.csv", text.as_bytes(), &settings).ok()?;
        Some(points.instances[0].position)
    };
    for (text, space, expected) in [
        ("x,z\n1,2", Space::Houdini, Some([1.0, 0.0, 2.0])),
        ("x,y,z\n1,,2", Space::Houdini, Some([1.0, 0.0, 2.0])),
        ("x,y,z\n1,7,2", Space::Houdini, Some([1.0, 7.0, 2.0])),
        ("x,y\n100,200", Space::Unreal, Some([1.0, 0.0, 2.0])),
        ("x,y\n1,2", Space::Houdini, None),
        ("x,y,z\n1,2,", Space::Houdini, None),
        ("x,z\n100,200", Space::Unreal, None),
    ] {
        assert_eq!(place(text, space), expected, "{text:?}");
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_value() {
    for (text, expected) in [
        (
            "x,y,z\n1,2,3\n4,five,6",
            "p.csv:3: y: \"five\" is not a number",
        ),
        ("x,z\n1,2", ":1: z: it needs 3 columns"),
        (
            "x,y,z,rot[0],rot[1],rot[2]\n1,2,3,0,1,0",
            "it needs 4 columns",
        ),
        ("x,y,z,rx,yaw\n1,2,3,0,90", "`pitch`, `yaw` and `roll`"),
        (
            "x (cm),y (cm),z (cm)\n1,2,3",
            "only with the space `unreal`",
        ),
        ("P\n\"(X=1,Y=2,Z=3)\"", "set the space to `unreal`"),
        (
            "Transform\n(Translation=(X=1))",
            "set the space to `unreal`",
        ),
        ("name,transform\npine,", "transform: it is empty"),
        ("transform\n(1 0 0 0 1 0 0 0 1)", "no translation"),
        ("P\n\"(1,5, 2, 3)\"", "has 4 numbers"),
        ("x,y,z,qx,qy,qz,qw\n1,2,3,0,90,0,1", "not a quaternion"),
        ("x,y,z,Nx,Ny,Nz\n1,2,3,1,,0", "Ny: it is empty"),
        ("x,y,z,yaw (rad)\n1,2,3,1.5", ":1: yaw (rad): its unit"),
        ("x;y;z\n1,234;5;6", "two ways"),
        ("x,y,z\n1e300,2,3", ":2: position"),
    ] {
        let error = read_as("p.csv", text, Space::Houdini).unwrap_err();
        assert!(error.contains(expected), "{text:?} gave {error}");
    }
}

#[test]
fn every_export_reads_back_with_its_ids_types_and_poses() {
    let (species, ground, folder) = (mixed(), ground_of(hills), tempfile::tempdir().unwrap());
    let mut plants = Site::new(1, &species, &ground)
        .scatter(Area::new([90_000.0, 1000.0], [90_060.0, 1060.0]))
        .unwrap();
    plants[0].scale = [1.0, 2.0, -3.0];
    let points = Points::new(
        ["=oak()", "tall, \"old\" pine", "büsche", ""]
            .map(String::from)
            .into(),
        by_id(plants),
    );
    for extension in ["csv", "geo", "gltf", "glb"] {
        let path = folder.path().join("out").with_extension(extension);
        formats::write(&points, &path).unwrap();
        let again = formats::read(&path, &Settings::default()).unwrap();
        assert!(
            again.warnings.is_empty() && again.instances.len() == points.instances.len(),
            "{extension}: {:?}",
            again.warnings
        );
        for (plant, twin) in points.instances.iter().zip(by_id(again.instances)) {
            assert_eq!(
                (plant.id, &points.types[plant.species as usize]),
                (twin.id, &again.types[twin.species as usize])
            );
            assert!(
                (0..4).all(|axis| is_near(axis_of(plant, axis), axis_of(&twin, axis), 1e-4)),
                "{extension}"
            );
        }
    }
    assert!(
        std::fs::read_to_string(folder.path().join("out.gltf"))
            .unwrap()
            .contains("EXT_mesh_gpu_instancing")
    );
}

#[test]
fn ids_outlive_a_move_but_do_not_clash_between_files_that_both_count_from_zero() {
    let id = |name, x| {
        read_as(name, format!("id,x,y,z\n0,{x},0,0"), Space::Houdini)
            .unwrap()
            .instances[0]
            .id
    };
    assert!(
        id("north.csv", 1) == id("art/north.csv", 2) && id("north.csv", 1) != id("south.csv", 1)
    );
}

#[test]
fn ply_vertices_are_points() {
    let properties = ["x", "y", "z", "nx", "ny", "nz", "pscale", "type", "u", "v"]
        .map(|name| format!("property float {name}\n"))
        .concat();
    let text = format!(
        "ply\nformat ascii 1.0\nelement vertex 2\n{properties}end_header\n1 2 3 1 0 0 2 7 0 0\n1 2 3 0 0 -1 1 7 0 0\n"
    );
    let Points {
        types,
        instances,
        warnings,
        ..
    } = read_as("p.ply", text, Space::Houdini).unwrap();
    assert!(
        warnings[0].contains(r#"["u", "v"] are not read"#),
        "{warnings:?}"
    );
    assert!(
        types == ["7"]
            && instances[0].id != instances[1].id
            && instances[0].position == [1.0, 2.0, 3.0]
    );
    assert!(
        is_near(axis_of(&instances[0], 2), [2.0, 0.0, 0.0], 1e-6)
            && is_near(axis_of(&instances[1], 1), [0.0, 1.0, 0.0], 1e-6)
    );
}

#[test]
fn binary_geometry_with_packed_and_constant_pages_reads_in_either_byte_order() {
    for is_big in [false, true] {
        let ordered = |mut bytes: Vec<u8>| {
            if is_big {
                bytes.reverse();
            }
            bytes
        };
        // Words of a sketch: numbers, brackets, `floats`, `flags`, or text.
        let sketch = "[ pointcount 3 attributes [ pointattributes [ [ [ name P ] [ values [ size 3 packing [ 2 1 ] pagesize 2 \
            constantpageflags [ [ ] flags ] rawpagedata floats ] ] ] ] globalattributes [ [ [ name unreal_instance ] \
            [ strings [ /Game/Pine ] indices [ size 1 arrays [ [ 0 ] ] ] ] ] ] ] ]";
        let mut bytes = [vec![0x7f], ordered(b"NSJb".into())].concat();
        for word in sketch.split_whitespace() {
            bytes.extend(match (word, word.parse::<u8>()) {
                (_, Ok(number)) => vec![0x11, number],
                ("[" | "]", _) => word.into(),
                ("flags", _) => [vec![b'@', 0x10, 2], ordered(vec![1, 0, 0, 0])].concat(),
                ("floats", _) => [
                    vec![b'@', 0x19, 8],
                    [1_f32, 2.0, 3.0, 4.0, 9.0, 5.0, 6.0, 7.0]
                        .map(|it| ordered(it.to_le_bytes().into()))
                        .concat(),
                ]
                .concat(),
                _ => [&[b'+', 0, word.len() as u8], word.as_bytes(), b"&\0"].concat(),
            });
        }
        let points = read_as("p.bgeo", &bytes, Space::Houdini).unwrap();
        assert!(points.instances.iter().map(|it| it.position).eq([
            [1.0, 2.0, 9.0],
            [3.0, 4.0, 9.0],
            [5.0, 6.0, 7.0]
        ]));
        assert_eq!(points.types, ["/Game/Pine"]);
    }
    let cause = if cfg!(feature = "blosc") {
        "cut short"
    } else {
        "feature `blosc`"
    };
    assert!(
        read_as("p.bgeo.sc", "scf1", Space::Houdini)
            .unwrap_err()
            .contains(cause)
    );
    assert!(
        read_as(
            "p.bgeo",
            [b"\x7fNSJb".as_slice(), &[b'['; 9999]].concat(),
            Space::Houdini
        )
        .unwrap_err()
        .contains("nested")
    );
}

#[test]
fn a_small_file_cannot_ask_for_much_work() {
    let refusal = |pages: usize, packing: &str, name: &str| {
        let (count, flags) = (pages * 4096, vec!["true"; pages].join(","));
        let values = vec!["0"; 3 * pages].join(",");
        let text = format!(
            r#"["pointcount",{count},"attributes",["pointattributes",[[["name","P"],["values",["size",3,
            "pagesize",4096,"packing",{packing},"constantpageflags",[[{flags}]],"rawpagedata",[{values}]]]]],
            "globalattributes",[[["name","name"],["strings",["{name}"],"indices",["size",1,"arrays",[[0]]]]]]]]"#
        );
        read_as("p.geo", text, Space::Houdini)
            .err()
            .unwrap_or_default()
    };
    assert_eq!(refusal(1, "[3]", "pine"), "");
    assert!(refusal(4000, "[3]", "pine").contains("cannot hold 16384000 points"));
    assert!(refusal(1, "[3,0]", "pine").contains("plain values"));
    assert!(refusal(1, "[3]", &"pine".repeat(300)).contains("1024 bytes"));
}

#[test]
fn an_id_that_is_saved_with_a_decimal_point_stays_the_same() {
    let id_of = |id: &str| {
        let points = read_as("p.csv", format!("id;x;y;z\n{id};1;2;3"), Space::Houdini);
        points.unwrap().instances[0].id
    };
    assert_eq!(["7.0", "7,0"].map(id_of), [id_of("7"); 2]);
    assert_ne!(id_of("7.1"), id_of("7"));
}
