use std::collections::HashSet;

use openacre_mesh_core::{Attribute, ErrorKind, IndexedMesh, Node, Scene, matrix};

use crate::samples::*;

#[test]
fn any_transform_scales_the_volume_by_its_determinant_and_keeps_normals_outward() {
    for seed in 0..200 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut random_transform = || {
            let scale = [(); 3]
                .map(|()| (0.2 + random.f64() * 3.0) * if random.bool() { -1.0 } else { 1.0 });
            let rotation = [(); 4].map(|()| random.f64() - 0.5);
            (
                matrix::compose([random.f64() * 1e5, 0.0, 3.0], rotation, scale),
                scale.iter().product::<f64>(),
            )
        };
        let ((outer, a), (inner, b)) = (random_transform(), random_transform());
        let mut mesh = cube();
        mesh.transform(&matrix::multiply(&outer, &inner));
        assert!(
            (mesh.volume() / (a * b).abs() - 1.0).abs() < 1e-7,
            "seed {seed}"
        );
        assert_normals_match_faces(&mesh);

        let (translation, rotation, scale) = matrix::decompose(&outer).unwrap();
        assert_near(
            matrix::compose(translation, rotation, scale).as_flattened(),
            outer.as_flattened(),
            1e-9,
        );
    }
}

#[test]
fn a_mirror_flips_the_handedness_of_tangents() {
    let mut mesh = cube();
    mesh.tangents = Some(Attribute::per_vertex(vec![[1.0, 0.0, 0.0, 1.0]; 8]));
    mesh.transform(&matrix::compose(
        [0.0; 3],
        [0.0, 0.0, 0.0, 1.0],
        [-1.0, 1.0, 1.0],
    ));
    assert_eq!(mesh.volume(), 1.0);
    assert_eq!(mesh.tangents.unwrap().values[0], [-1.0, 0.0, 0.0, -1.0]);
}

/// Few distinct values, so that corners often agree.
fn random_mesh(random: &mut fastrand::Rng) -> IndexedMesh {
    let (vertices, count) = (random.u32(3..9), random.usize(1..20));
    let indices = |random: &mut fastrand::Rng, limit| {
        (0..count)
            .map(|_| [(); 3].map(|()| random.u32(..limit)))
            .collect()
    };
    let mut mesh = IndexedMesh::new(
        (0..vertices)
            .map(|_| [random.f64(), random.f64(), random.f64()])
            .collect(),
        indices(random, vertices),
    );
    mesh.normals = Some(Attribute::per_vertex(vec![
        [0.0, 1.0, 0.0];
        vertices as usize
    ]));
    let values = (0..vertices)
        .map(|_| [f32::from(random.u8(..3)), 1.0])
        .collect();
    match random.u8(..3) {
        0 => mesh.uvs.push(Attribute::per_vertex(values)),
        1 => mesh.uvs.push(Attribute {
            values,
            corners: Some(indices(random, vertices)),
        }),
        _ => {}
    }
    if random.bool() {
        mesh.materials = (0..count).map(|_| random.u32(..3).checked_sub(1)).collect();
    }
    if random.bool() {
        mesh.polygons = (0..count as u32).map(|triangle| triangle / 2).collect();
    }
    mesh
}

type Corner = (Option<u32>, [u64; 3], [u32; 2]);

fn corner_list(mesh: &IndexedMesh) -> Vec<Corner> {
    let of_triangle = |at| {
        let uvs = mesh
            .uvs
            .first()
            .map_or([[0.0; 2]; 3], |uvs| uvs.at(&mesh.triangles, at));
        [0, 1, 2].map(|corner| {
            (
                mesh.material(at),
                corners(mesh, at)[corner].map(f64::to_bits),
                uvs[corner].map(f32::to_bits),
            )
        })
    };
    (0..mesh.triangles.len()).flat_map(of_triangle).collect()
}

#[test]
fn appending_keeps_every_corner_and_every_polygon() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let parts = [(); 3].map(|()| random_mesh(&mut random));
        let mut joined = IndexedMesh::default();
        parts.iter().for_each(|part| joined.append(part));
        joined.validate().unwrap();
        assert_eq!(
            corner_list(&joined),
            parts.iter().flat_map(corner_list).collect::<Vec<_>>(),
            "seed {seed}"
        );
        assert_eq!(
            joined.polygon_count(),
            parts.iter().map(IndexedMesh::polygon_count).sum::<usize>(),
            "seed {seed}"
        );
    }
}

#[test]
fn render_buffers_hold_each_distinct_corner_once() {
    for seed in 0..300 {
        let mesh = random_mesh(&mut fastrand::Rng::with_seed(seed));
        let render = mesh.to_render(40.0);
        let mut found = Vec::new();
        for part in &render.parts {
            for vertex in render.indices[part.indices.clone()]
                .iter()
                .map(|&vertex| vertex as usize)
            {
                assert!(part.vertices.contains(&vertex), "seed {seed}");
                let uv = render.uvs.first().map_or([0.0; 2], |uvs| uvs[vertex]);
                found.push((
                    part.material,
                    render.positions[vertex].map(f64::to_bits),
                    uv.map(f32::to_bits),
                ));
            }
        }
        let mut expected = corner_list(&mesh);
        expected.sort_by_key(|corner| corner.0);
        assert_eq!(found, expected, "seed {seed}");
        assert_eq!(
            render.positions.len(),
            expected.iter().collect::<HashSet<_>>().len(),
            "seed {seed}"
        );
    }
}

#[test]
fn generated_normals_are_sharp_or_smooth_by_the_crease_angle() {
    let mut mesh = cube();
    mesh.normals = None;
    let sharp = mesh.to_render(40.0);
    assert_eq!(sharp.positions.len(), 24);
    assert!(
        sharp
            .normals
            .iter()
            .all(|normal| normal.iter().filter(|&&x| x == 0.0).count() == 2)
    );
    let smooth = mesh.to_render(100.0);
    assert_eq!(smooth.positions.len(), 8);
    for (position, normal) in smooth.positions.iter().zip(&smooth.normals) {
        assert_near(
            &normal.map(f64::from),
            &position.map(|x| (2.0 * x - 1.0) / 3f64.sqrt()),
            1e-6,
        );
    }
}

#[test]
fn a_scene_that_contradicts_itself_is_refused_by_place() {
    let mut scene = painted_cube();
    scene.meshes[0].triangles[3][1] = 8;
    assert_refused(scene.flatten(), &["mesh 0", "triangle 3", "index 8"]);
    let mut scene = painted_cube();
    scene.images.clear();
    assert_refused(scene.validate(), &["material 0", "image 0"]);
}

#[test]
fn too_many_instances_are_refused_before_any_is_copied() {
    let mut scene = Scene::from(IndexedMesh::new(vec![[0.0; 3]], vec![[0; 3]; 100_000]));
    let mut node = Node::default();
    node.mesh = Some(0);
    scene.nodes = vec![node; 2_000];
    assert_eq!(scene.flatten().unwrap_err().kind, ErrorKind::TooLarge);
}
