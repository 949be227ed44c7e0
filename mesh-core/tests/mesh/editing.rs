use fastrand::Rng;
use openacre_mesh_core::mesh::{Blend, Saved};
use openacre_mesh_core::{CornerId, Mesh, TriangleId, VertexId};

use crate::shapes::{cube, edit, painted, reshape, sheet};

fn either(seed: u64, random: &mut Rng) -> Mesh {
    painted(if seed.is_multiple_of(2) {
        cube()
    } else {
        sheet(4, random)
    })
}

#[test]
fn random_edits_stay_valid_and_nested_rollbacks_are_exact() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let mut mesh = either(seed, &mut random);
        let mut open = Vec::new();
        for step in 0..200 {
            let before = mesh.clone();
            match random.u8(..60) {
                0..4 => open.push((mesh.begin(), before)),
                4 => open
                    .pop()
                    .into_iter()
                    .for_each(|(checkpoint, _)| mesh.commit(checkpoint)),
                5..8 => {
                    if let Some((checkpoint, then)) = open.pop() {
                        mesh.rollback(checkpoint);
                        assert!(mesh == then, "seed {seed}, step {step}");
                    }
                }
                8 => drop(mesh.compact()),
                9 => mesh.reverse_winding(),
                10 => mesh
                    .positions_mut()
                    .iter_mut()
                    .for_each(|point| point[0] += 1.0),
                11 => match mesh.colors() {
                    Some(colors) if random.bool() => mesh.remove_layer(colors),
                    Some(colors) => mesh.values_mut(colors).fill([random.f32(); 4]),
                    None => drop(mesh.ensure_colors()),
                },
                12 => mesh.edit_in_bulk(|mesh| drop(edit(mesh, &mut random))),
                _ => drop(edit(&mut mesh, &mut random)),
            }
            assert_eq!(mesh.validate(), Ok(()), "seed {seed}, step {step}");
        }
    }
}

#[test]
fn splits_flips_and_collapses_keep_topology_and_linear_attributes() {
    for seed in 0..100 {
        let mut random = Rng::with_seed(seed);
        let mut mesh = either(seed, &mut random);
        let euler = |mesh: &Mesh| mesh.vertex_count() + mesh.triangle_count() - mesh.edge_count();
        let topology = (euler(&mesh), mesh.is_closed());
        for _ in 0..200 {
            let before = mesh.clone();
            assert!(
                reshape(&mut mesh, &mut random).is_ok() || mesh == before,
                "seed {seed}"
            );
        }
        assert_eq!(mesh.validate_manifold(), Ok(()), "seed {seed}");
        assert_eq!((euler(&mesh), mesh.is_closed()), topology, "seed {seed}");
        let (uvs, height) = (
            mesh.uvs(0).unwrap(),
            mesh.layer::<VertexId, f32>("height").unwrap(),
        );
        for corner in mesh.corners() {
            let ([u, v], vertex) = (mesh.get(uvs, corner), mesh.corner_vertex(corner));
            let carried = [u, mesh.get(height, vertex), v].map(f64::from);
            assert!(
                (0..3).all(|axis| (carried[axis] - mesh.position(vertex)[axis]).abs() < 1e-4),
                "seed {seed}"
            );
        }
        assert!(mesh.edges().all(|edge| !mesh.is_seam(edge)), "seed {seed}");
        assert!(
            mesh.triangles()
                .all(|triangle| mesh.material(triangle).is_some())
        );
    }
}

#[test]
fn a_patch_can_be_removed_and_added_again_in_any_order() {
    for seed in 0..50 {
        let mut random = Rng::with_seed(seed);
        let mut mesh = either(seed, &mut random);
        let (edges, mut saved) = (mesh.edge_count(), Saved::new(&mesh));
        let mut patch = Vec::new();
        for triangle in mesh.clone().triangles().filter(|_| random.bool()) {
            patch.push((
                mesh.triangle_vertices(triangle),
                triangle.corners().map(|corner| saved.push(&mesh, corner)),
            ));
            mesh.remove_triangle(triangle).unwrap();
        }
        random.shuffle(&mut patch);
        for (vertices, rows) in patch {
            let corners = mesh.add_triangle(vertices).unwrap().corners();
            (0..3).for_each(|place| mesh.copy_saved(corners[place], &saved, rows[place]));
            assert!(mesh.add_triangle(vertices).is_err());
        }
        assert_eq!(
            (mesh.validate_manifold(), mesh.edge_count()),
            (Ok(()), edges)
        );
        assert!(mesh.edges().all(|edge| !mesh.is_seam(edge)));
    }
}

#[test]
fn values_cross_between_meshes_by_name_and_type() {
    let (mut mesh, mut other) = (painted(cube()), cube());
    let [a, b] = [0, 1].map(CornerId::new);
    let normals = other.ensure_normals();
    other.set(normals, a, [1.0, 0.0, 0.0]);
    other.set(normals, b, [0.0, 1.0, 0.0]);
    mesh.adopt_layers(&other).unwrap();
    mesh.blend_values_from(b, &other, &[(a, 3.0 / 7.0), (b, 4.0 / 7.0)]);
    assert_eq!(mesh.get(mesh.normals().unwrap(), b), [0.6, 0.8, 0.0]);
    assert!(mesh.is_seam(mesh.corner_edge(b)));

    other
        .add_layer::<VertexId, u32>("height", 0, Blend::Nearest)
        .unwrap();
    let error = mesh.adopt_layers(&other).unwrap_err();
    assert_eq!(
        error.to_string(),
        "vertex layer `height`: it already holds another type"
    );
    assert!(
        other
            .add_layer::<TriangleId, f32>("material", 0.0, Blend::Linear)
            .is_err()
    );
}

#[test]
fn the_validator_names_the_broken_element() {
    fn shareable(_: &(impl Send + Sync)) {}
    let mut mesh = cube();
    shareable(&mesh);
    let uvs = mesh.ensure_uvs(0);
    mesh.set(uvs, CornerId::new(7), [f32::NAN, 0.0]);
    assert_eq!(
        mesh.validate().unwrap_err().to_string(),
        "corner layer `uv0`: the value of corner 7 is not finite"
    );
    mesh.set_position(VertexId::new(5), [f64::INFINITY; 3]);
    assert_eq!(
        mesh.validate().unwrap_err().to_string(),
        "vertex 5 is broken: its position is not finite"
    );
}
