use openacre_mesh_core::{AlphaMode, Wrap};

use crate::samples::*;

const SQUARE: &str = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

#[test]
fn every_spelling_of_a_square_reads_the_same() {
    let plain = format!("{SQUARE}f 1 2 3 4\n");
    let utf16 = |order: fn(u16) -> [u8; 2], text: &str| {
        text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    for bytes in [
        format!("\u{feff}{}", plain.replace('\n', "\r\n")).into_bytes(),
        plain.replace('\n', "\r").into_bytes(),
        plain.replace(' ', " \t").into_bytes(),
        plain.replace(" 0\n", " 0,0 1\n").into_bytes(),
        format!("# saved in C:\\models\\\n{SQUARE}f -4 -3 \\\n -2 -1 # lid").into_bytes(),
        format!("f 1 2 3 4\n{SQUARE}\x1a").into_bytes(),
        format!("{SQUARE}f 1/1/1 2/2/2 3/3/3 4/4/4").into_bytes(),
        utf16(u16::to_le_bytes, &format!("\u{feff}{plain}")),
        utf16(u16::to_be_bytes, &format!("\u{feff}{plain}")),
    ] {
        assert_eq!(
            read("A.OBJ", &bytes).unwrap().meshes,
            read("A.obj", &plain).unwrap().meshes,
            "{}",
            bytes.escape_ascii()
        );
    }
}

#[test]
fn a_broken_line_is_named_with_its_value() {
    for (line, value) in [
        ("f 1 2 9", "9"),
        ("f 1 2 0", "from 1"),
        ("f 1 2 -5", "-5"),
        ("v nan 0 0", "nan"),
        ("v 1 two 3", "two"),
        ("v 1 2", "has 2"),
        ("f 1 2 3.5", "3.5"),
        ("f 1/2 2/1 3/1\nvt 0 0", "UV 2"),
    ] {
        assert_refused(
            read("gate.obj", format!("{SQUARE}{line}\n")),
            &["gate.obj:5:", value],
        );
    }
    assert_refused(
        read("gate.obj", "<html>\n<body>"),
        &["gate.obj:1:", "<html>"],
    );
    assert_refused(
        read("gate.obj", "version https://git-lfs"),
        &["git lfs pull"],
    );
    assert_refused(read("gate.max", ""), &["gate.max", ".glb"]);
}

#[test]
fn uvs_are_flipped_and_a_seam_splits_no_position() {
    let mesh = read_flat(
        "a.obj",
        format!(
            "{SQUARE}vt 0 0\nvt 1 0.25\nvn 0 0 2\nvn nan nan nan\nf 1/1/1 2/2/1 3/2/2\nf 1 3 4\n"
        ),
    );
    assert_eq!(mesh.positions.len(), 4);
    assert_eq!(
        mesh.uvs[0].at(&mesh.triangles, 0),
        [[0.0, 1.0], [1.0, 0.75], [1.0, 0.75]]
    );
    assert!(
        mesh.to_render(40.0)
            .normals
            .iter()
            .all(|&normal| normal == [0.0, 0.0, 1.0])
    );
}

#[test]
fn vertex_colours_are_srgb_in_either_range() {
    for color in ["1 0.5 0", "255 127.5 0"] {
        let mesh = read_flat(
            "a.obj",
            format!("v 0 0 0 {color}\nv 1 0 0\nv 0 1 0\nf 1 2 3"),
        );
        assert_near(
            mesh.colors.unwrap().values[..2].as_flattened(),
            &[1.0, 0.214, 0.0, 1.0, 1.0, 1.0, 1.0, 1.0],
            1e-3,
        );
    }
}

#[test]
fn objects_become_nodes_unless_they_share_vertices() {
    let names = |text: &[u8]| {
        read("a.obj", text)
            .unwrap()
            .nodes
            .into_iter()
            .map(|node| node.name)
            .collect::<Vec<_>>()
    };
    let two = format!("{SQUARE}{SQUARE}");
    assert_eq!(
        names(&[two.as_bytes(), b"o T\xfcr links\nf 1 2 3\no lid\nf 5 6 7"].concat()),
        ["Tür links", "lid"]
    );
    assert_eq!(
        names(format!("{two}g a\nf 1 2 3\ng b\nf 5 6 7\ng a\nf 1 3 4").as_bytes()),
        ["a", "b"]
    );
    assert_eq!(
        names(format!("{two}g a\nf 1 2 3\ng b\nf 1 3 4").as_bytes()),
        ["a"]
    );
}

#[test]
fn a_library_is_read_with_options_spaces_and_backslashes() {
    let library = "newmtl old brick\r\nKd 0 0 0\nNs 250\nPm 0.25\nKe 3\n\
        map_Kd -s 2 3 -o 0.5 0.25 0 -clamp on -mm 0 1 maps\\old brick.png\nmap_d maps\\old brick.png\n\
        NORM -bm 0.5 maps/old brick.png # normals\n\nnewmtl glass\nKd 0.5 0.25 1\nTr 0.75\nPr 0.125\n";
    let text = format!(
        "mtllib lib\\my walls.mtl\n{SQUARE}usemtl old brick\nf 1 2 3\nusemtl glass\nf 1 3 4\n"
    );
    let image = quadrants().bytes;
    let scene = read_with(
        "a.obj",
        text,
        &[
            ("lib/my walls.mtl", library.as_bytes()),
            ("lib/maps/old brick.png", &image),
        ],
    )
    .unwrap();
    assert_eq!(scene.warnings, [""; 0]);
    assert_eq!(scene.meshes[0].materials, [Some(0), Some(1)]);
    assert_eq!((scene.images.len(), &scene.images[0].bytes), (1, &image));

    let [brick, glass] = &scene.materials[..] else {
        panic!("{:?}", scene.materials)
    };
    assert_eq!(
        (
            brick.base_color,
            brick.roughness,
            brick.metallic,
            brick.emissive
        ),
        ([1.0; 4], 0.5, 0.25, [3.0; 3])
    );
    assert_eq!(
        (
            brick.alpha_mode,
            brick.normal_scale,
            brick.normal_texture.is_some()
        ),
        (AlphaMode::Mask, 0.5, true)
    );
    let texture = brick.base_color_texture.unwrap();
    assert_eq!(texture.sampler.wrap, [Wrap::Clamp; 2]);
    // OBJ's (1, 1) lands on (2.5, 3.25). Both are flipped on the way in.
    assert_eq!(texture.transform.apply([1.0, 0.0]), [2.5, -2.25]);
    assert_eq!(
        (glass.base_color, glass.alpha_mode, glass.roughness),
        ([0.5, 0.25, 1.0, 0.25], AlphaMode::Blend, 0.125)
    );
}

#[test]
fn faults_in_libraries_and_textures_are_warnings() {
    let text = format!("mtllib gone.mtl\nmtllib a.mtl b.mtl\n{SQUARE}usemtl m\nf 1 2 3\n");
    let scene = read_with(
        "a.obj",
        text,
        &[
            ("a.mtl", ""),
            ("b.mtl", "newmtl m\nKd red\nmap_Kd gone.png"),
        ],
    )
    .unwrap();
    assert_eq!(scene.meshes[0].triangles.len(), 1);
    assert_eq!(scene.warnings.len(), 3);
    for (warning, cause) in scene
        .warnings
        .iter()
        .zip(["gone.mtl", "b.mtl:2: `red`", "gone.png"])
    {
        assert!(warning.contains(cause), "{warning}");
    }
}

#[test]
fn a_library_that_defines_nothing_is_a_warning() {
    let obj = "mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl brick\nf 1 2 3\n";
    let scene = read_with("a.obj", obj, &[("a.mtl", "")]).unwrap();
    assert!(scene.warnings[0].contains("`brick` is in no library"));
}

/// The normal at each corner of two squares that meet along the z axis, where one rises by `slope`.
fn normals_at_a_fold(slope: f64, [left, right]: [&str; 2]) -> Vec<[f32; 3]> {
    let text = format!(
        "v -1 0 0\nv -1 0 1\nv 0 0 1\nv 0 0 0\nv 1 {slope} 1\nv 1 {slope} 0\n{left}\nf 1 2 3 4\n{right}\nf 4 3 5 6"
    );
    let scene = round_trip(&read("a.obj", text).unwrap(), "b.obj");
    // glTF has no way to leave the shading open.
    let scene = if right.is_empty() && left.is_empty() {
        scene
    } else {
        round_trip(&scene, "c.glb")
    };
    let drawn = scene.flatten().unwrap().to_render(40.0);
    let is_on_fold = |&vertex: &usize| drawn.positions[vertex] == [0.0; 3];
    let vertices = (0..drawn.positions.len()).filter(is_on_fold);
    vertices.map(|vertex| drawn.normals[vertex]).collect()
}

#[test]
fn smoothing_groups_decide_the_shading_at_any_angle() {
    let tilted = |degrees: f32| [-degrees.to_radians().sin(), degrees.to_radians().cos(), 0.0];
    for (degrees, groups, tilts) in [
        (80.0, ["s 1", ""], &[40.0][..]),
        (80.0, ["s on", ""], &[40.0]),
        (10.0, ["s off", ""], &[0.0, 10.0]),
        (10.0, ["s 0", ""], &[0.0, 10.0]),
        (10.0, ["s 1", "s 2"], &[0.0, 10.0]),
        (10.0, ["", "s 1"], &[0.0, 10.0]),
        (10.0, ["", ""], &[5.0]),
        (80.0, ["", ""], &[0.0, 80.0]),
    ] {
        let found = normals_at_a_fold(f64::to_radians(degrees).tan(), groups);
        let expected: Vec<_> = tilts.iter().flat_map(|&it| tilted(it)).collect();
        assert_near(found.as_flattened(), &expected, 1e-5);
    }
}

#[test]
fn given_normals_win_over_a_smoothing_group() {
    for second in ["s 1", "s 2"] {
        let text = format!("{SQUARE}vn 1 0 0\ns 1\nf 1//1 2//1 3//1\n{second}\nf 1 3 4");
        assert_eq!(
            read_flat("a.obj", text).to_render(40.0).normals,
            [[[1.0, 0.0, 0.0]; 3], [[0.0, 0.0, 1.0]; 3]].concat()
        );
    }
}

#[test]
fn polypaint_gives_vertex_colours() {
    let mesh = read_flat(
        "a.obj",
        format!("{SQUARE}#MRGB ffff0000ff00ff00\n#MRGB ff0000ff\nf 1 2 3"),
    );
    assert_eq!(
        mesh.colors.unwrap().values,
        [
            [1.0, 0.0, 0.0, 1.0],
            [0.0, 1.0, 0.0, 1.0],
            [0.0, 0.0, 1.0, 1.0]
        ]
    );
}
