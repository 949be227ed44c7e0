//! Render buffers, conventions and the stored form.

use fastrand::Rng;
use openacre_mesh_core::mesh::{Axis, Convention, RenderBuffers};
use openacre_mesh_core::{Mesh, TriangleId, VertexId, matrix};

use crate::shapes::{cube, edit, painted, sheet};

#[test]
fn a_copy_that_takes_only_the_changed_ranges_matches_fresh_buffers() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let mut mesh = painted(sheet(12, &mut random));
        let (mut buffers, mut uploaded) = (RenderBuffers::new([3.0; 3]), Vec::new());
        let vertex = |of: &RenderBuffers, at: usize| {
            (
                of.positions[at],
                of.normals[at],
                of.uvs[0][at],
                of.materials[at / 3],
            )
        };
        let mut checkpoint = mesh.begin();
        for step in 0..80 {
            edit(&mut mesh, &mut random).ok();
            if step % 7 == 6 {
                mesh.rollback(checkpoint);
                checkpoint = mesh.begin();
            }
            if step == 50 {
                mesh.compact();
            }
            let ranges = mesh.update_render(&mut buffers);
            uploaded.resize(buffers.positions.len(), Default::default());
            ranges
                .into_iter()
                .flatten()
                .for_each(|at| uploaded[at] = vertex(&buffers, at));
            let mut fresh = RenderBuffers::new([3.0; 3]);
            mesh.clone().update_render(&mut fresh);
            assert!(
                uploaded
                    .iter()
                    .copied()
                    .eq((0..fresh.positions.len()).map(|at| vertex(&fresh, at))),
                "seed {seed}"
            );
        }
    }
}

#[test]
fn a_small_edit_changes_small_ranges_and_other_buffers_get_everything() {
    let mut mesh = sheet(100, &mut Rng::with_seed(0));
    let mut buffers = RenderBuffers::new([0.0, 10.0, 0.0]);
    let written = |mesh: &mut Mesh, buffers: &mut RenderBuffers| {
        mesh.update_render(buffers).into_iter().flatten().count()
    };
    assert_eq!(
        [(); 2].map(|()| written(&mut mesh, &mut buffers)),
        [60_000, 0]
    );
    mesh.set_position(VertexId::new(5000), [1.0, 2.0, 3.0]);
    mesh.remove_triangle(TriangleId::new(1)).unwrap();
    assert_eq!(written(&mut mesh, &mut buffers), 21);
    assert!(
        buffers.positions.contains(&[1.0, -8.0, 3.0]) && buffers.positions[3..6] == [[0.0; 3]; 3]
    );
    assert_eq!(written(&mut mesh, &mut RenderBuffers::default()), 60_000);
    assert_eq!(written(&mut mesh, &mut buffers), 60_000);
}

#[test]
fn a_conversion_is_applied_once_and_keeps_fronts() {
    let to = |convention| matrix::apply(&Convention::OPENACRE.to(convention), [1.0, 2.0, 3.0]);
    assert_eq!(to(Convention::BLENDER), [1.0, -3.0, 2.0]);
    assert_eq!(to(Convention::UNITY), [-1.0, 2.0, 3.0]);
    assert_eq!(to(Convention::UNREAL), [300.0, -100.0, 200.0]);
    assert_eq!(
        Convention::new(Axis::PlusX, Axis::MinusX, Axis::PlusZ, 1.0),
        None
    );

    let mut mesh = cube();
    let start = mesh.begin();
    for _ in 0..2 {
        mesh.convert(Convention::UNREAL);
        mesh.compact();
        assert_eq!(mesh.volume(), 1e6);
    }
    mesh.rollback(start);
    assert_eq!(mesh, cube());
}

fn stored_sample() -> Mesh {
    let mut mesh = painted(cube());
    let colors = mesh.ensure_colors();
    mesh.ensure_normals();
    mesh.remove_layer(colors);
    mesh.remove_triangles(&[0, 1].map(TriangleId::new)).unwrap();
    mesh.declare_convention(Convention::UNREAL);
    mesh
}

#[test]
fn an_edited_mesh_comes_back_equal_at_any_alignment() {
    let mut random = Rng::with_seed(5);
    let mut mesh = painted(sheet(5, &mut random));
    for shift in 0..100 {
        edit(&mut mesh, &mut random).ok();
        let bytes = [&[0; 4][..shift % 4], &mesh.to_bytes().unwrap()].concat();
        assert_eq!(Mesh::from_bytes(&bytes[shift % 4..]).unwrap(), mesh);
    }
    assert_eq!(
        Mesh::from_bytes(&Mesh::new().to_bytes().unwrap()).unwrap(),
        Mesh::new()
    );
}

#[test]
fn damaged_bytes_are_refused_or_give_a_mesh_that_can_be_edited() {
    let (bytes, mut random) = (stored_sample().to_bytes().unwrap(), Rng::with_seed(1));
    for at in 0..bytes.len() {
        assert!(Mesh::from_bytes(&bytes[..at]).is_err());
        for change in [1, 4, 255] {
            let mut damaged = bytes.clone();
            damaged[at] ^= change;
            if let Ok(mut mesh) = Mesh::from_bytes(&damaged) {
                edit(&mut mesh, &mut random).ok();
                mesh.to_indexed();
            }
        }
    }
}

/// A change here breaks saved meshes: raise the version, then run with `OPENACRE_WRITE_GOLDEN=1`.
#[test]
fn the_stored_form_matches_its_golden_bytes() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/mesh/golden/editable-mesh.bin"
    );
    let bytes = stored_sample().to_bytes().unwrap();
    if std::env::var_os("OPENACRE_WRITE_GOLDEN").is_some() {
        std::fs::write(path, &bytes).unwrap();
    }
    assert_eq!(std::fs::read(path).unwrap(), bytes);
    assert_eq!(Mesh::from_bytes(&bytes).unwrap(), stored_sample());
}
