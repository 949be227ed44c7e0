use crate::samples::*;

const HEADER: &str = "ply\nformat FORMAT 1.0\ncomment not the end_header\nelement vertex 4\n\
    property float x\nproperty double y\nproperty short z\nproperty uchar red\nproperty uchar green\nproperty uchar blue\n\
    element edge 1\nproperty list uchar uchar ends\nelement face 1\nproperty list uchar int vertex_index\nend_header\n";

pub(crate) fn text_ply() -> String {
    HEADER.replace("FORMAT", "ascii")
        + "0 0 -2 255 0 0\n1 0 -2 255 0 0\n1 1 -2 255 0 0\n0 1 -2 255 0 0\n2 0 1\n4 0 1 2 3\n"
}

pub(crate) fn text_stl() -> String {
    let facet = "facet normal nan nan nan\n outer loop\n  vertex 0 0 0\n  vertex 1e0 0 0\n  vertex 0 2 0\n endloop\nendfacet\n";
    format!(
        "solid\n{facet}{facet}endsolid\nsolid left door\n{}endsolid left door\n",
        facet.to_uppercase()
    )
}

fn binary_ply(format: &str, line_end: &str) -> Vec<u8> {
    let mut bytes = HEADER
        .replace("FORMAT", format)
        .replace('\n', line_end)
        .into_bytes();
    let mut push = |little: &[u8]| match format {
        "binary_big_endian" => bytes.extend(little.iter().rev()),
        _ => bytes.extend(little),
    };
    for (x, y) in [(0f32, 0f64), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)] {
        [
            &x.to_le_bytes()[..],
            &y.to_le_bytes(),
            &(-2i16).to_le_bytes(),
            &[255],
            &[0],
            &[0],
        ]
        .into_iter()
        .for_each(&mut push);
    }
    [2, 0, 1, 4].iter().for_each(|&byte| push(&[byte]));
    (0..4i32).for_each(|index| push(&index.to_le_bytes()));
    bytes
}

#[test]
fn ply_reads_the_same_in_every_encoding() {
    let mesh = read_flat("a.ply", text_ply());
    assert_eq!(
        (mesh.area(), mesh.positions[2], mesh.polygon_count()),
        (1.0, [1.0, 1.0, -2.0], 1)
    );
    assert_eq!(
        mesh.colors.as_ref().unwrap().values[3],
        [1.0, 0.0, 0.0, 1.0]
    );
    assert_eq!(
        read_flat(
            "a.PLY",
            format!("\u{feff}{}", text_ply().replace('\n', "\r\n"))
        ),
        mesh
    );
    for format in ["binary_little_endian", "binary_big_endian"] {
        for line_end in ["\n", "\r\n", "\r"] {
            assert_eq!(
                read_flat("a.ply", binary_ply(format, line_end)),
                mesh,
                "{format} {line_end:?}"
            );
        }
    }
}

#[test]
fn ply_faces_may_carry_uvs_and_strips_may_restart() {
    let opening = "ply\nformat ascii 1.0\ncomment TextureFile old wall.png\nelement vertex 4\nproperty float x\nproperty float y\nproperty float z\n";
    let points = "end_header\n0 1 0\n0 0 0\n1 1 0\n1 0 0\n";
    let faces = format!(
        "{opening}element face 1\nproperty list uchar int vertex_indices\nproperty list uchar float texcoord\n{points}3 0 1 2 6 0 1 0 0 1 0.75"
    );
    let scene = read_with("a.ply", faces, &[("old wall.png", quadrants().bytes)]).unwrap();
    let mesh = &scene.meshes[0];
    assert_eq!(
        mesh.uvs[0].at(&mesh.triangles, 0),
        [[0.0, 0.0], [0.0, 1.0], [1.0, 0.25]]
    );
    assert_eq!(
        (
            mesh.material(0),
            scene.materials[0].base_color_texture.unwrap().image
        ),
        (Some(0), 0)
    );

    let mesh = read_flat(
        "a.ply",
        format!(
            "{opening}element tristrips 1\nproperty list int int vertex_indices\n{points}8 0 1 2 3 -1 0 1 2"
        ),
    );
    assert_eq!(
        (0..mesh.triangles.len())
            .map(|at| area_vector(&mesh, at)[2])
            .collect::<Vec<_>>(),
        [0.5; 3]
    );
}

#[test]
fn a_broken_ply_is_refused_by_place() {
    let changed = |from, to| read("a.ply", text_ply().replace(from, to));
    assert_refused(
        changed("4 0 1 2 3", "4 0 1 2 7"),
        &["a.ply:21:", "face 1", "vertex 7"],
    );
    assert_refused(
        changed("1 1 -2", "1 nan -2"),
        &["a.ply:18:", "vertex 3", "NaN"],
    );
    assert_refused(
        changed("vertex 4", "vertex 90000000"),
        &["a.ply:20:", "vertex 5 of 90000000"],
    );
    assert_refused(changed("float x", "real x"), &["a.ply:5:", "real"]);
    let binary = binary_ply("binary_little_endian", "\n");
    assert_refused(
        read("a.ply", &binary[..binary.len() - 1]),
        &["a.ply", "face 1", "ends"],
    );
}

#[test]
fn each_solid_of_a_text_stl_is_a_node() {
    let scene = read("a.stl", text_stl()).unwrap();
    let solids: Vec<_> = scene
        .instances()
        .map(|(node, mesh)| (node.name.as_str(), mesh.positions.len(), mesh.area()))
        .collect();
    assert_eq!(solids, [("", 3, 2.0), ("left door", 3, 1.0)]);
    assert_refused(
        read("a.stl", text_stl().replace("0 2 0", "0 two 0")),
        &["a.stl:6:", "two"],
    );
    assert_refused(
        read(
            "a.stl",
            "solid\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n",
        ),
        &["a.stl:4:", "inside a facet"],
    );
}

#[test]
fn a_binary_stl_may_start_with_solid() {
    let facet = [0f32, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 2.0, 0.0].map(f32::to_le_bytes);
    let file = |count: u32, tail: &[u8]| {
        [
            format!("{:80}", "solid part\n").as_bytes(),
            &count.to_le_bytes(),
            facet.as_flattened(),
            &[0, 0],
            tail,
        ]
        .concat()
    };
    for bytes in [file(1, b""), file(1, b"\r\n"), file(0, b"")] {
        assert_eq!(read_flat("a.stl", bytes).area(), 1.0);
    }
    assert_refused(
        read("a.stl", file(u32::MAX, b"")),
        &["a.stl", "4294967295 triangles", "after 1"],
    );
}

#[test]
fn ply_rows_that_the_header_does_not_count_are_not_dropped_in_silence() {
    let vertices = "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n";
    let rows = "end_header\n0 0 0\n1 0 0\n0 1 0\n";
    let mesh = format!(
        "{vertices}element face 1\nproperty list uchar int vertex_indices\n{rows}3 0 1 2\n\n"
    );
    assert_eq!(read("a.ply", &mesh).unwrap().warnings, [""; 0]);
    let warnings = read("a.ply", mesh + "3 2 1 0\n").unwrap().warnings;
    assert!(warnings[0].contains("more rows than its header counts"));
    let cloud = format!("{vertices}{rows}5 5 5\n");
    let points = openacre_mesh_core::formats::read_ply_vertices(cloud.as_bytes());
    assert_refused(points, &["more rows than its header counts"]);
}
