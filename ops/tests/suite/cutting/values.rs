//! What a cut does to layers.

use glam::DVec3;
use openacre_mesh_core::mesh::Blend;
use openacre_ops::Operation::Difference;
use openacre_ops::{Boolean, EdgeId, Mesh, VertexId, boolean};

use super::solids::*;

fn uv_at([x, y, z]: [f64; 3]) -> [f32; 2] {
    [(0.1 * x + 0.3 * y) as f32, (0.2 * z) as f32]
}

fn textured(mut mesh: Mesh, material: u32) -> Mesh {
    let (uvs, normals) = (mesh.ensure_uvs(0), mesh.ensure_normals());
    for corner in mesh.corners().collect::<Vec<_>>() {
        mesh.set(
            uvs,
            corner,
            uv_at(mesh.position(mesh.corner_vertex(corner))),
        );
        mesh.set(
            normals,
            corner,
            mesh.triangle_normal(corner.triangle())
                .map(|x| x as f32 + 0.0),
        );
        mesh.set_material(corner.triangle(), Some(material));
    }
    mesh
}

/// Triangles of this material have the UVs of `uv_at`, and normals that face their way.
fn assert_textured(mesh: &Mesh, material: u32) {
    let corners: Vec<_> = mesh
        .corners()
        .filter(|at| mesh.material(at.triangle()) == Some(material))
        .collect();
    assert!(corners.len() > 30);
    for corner in corners {
        let (found, expected) = (
            mesh.get(mesh.uvs(0).unwrap(), corner),
            uv_at(mesh.position(mesh.corner_vertex(corner))),
        );
        assert!(
            (0..2).all(|at| (found[at] - expected[at]).abs() < 1e-5),
            "{corner}"
        );
    }
    for corner in mesh
        .corners()
        .filter(|at| mesh.material(at.triangle()).is_some())
    {
        let normal = DVec3::from(mesh.get(mesh.normals().unwrap(), corner).map(f64::from));
        assert!(
            normal.dot(mesh.triangle_normal(corner.triangle()).into()) > 0.999,
            "{corner}"
        );
    }
}

#[test]
fn a_bare_tool_keeps_the_uvs_of_a_textured_wall_and_gets_its_own() {
    let (mut wall, mut settings) = (
        textured(block([0.0; 3], [6.0, 1.0, 4.0]), 1),
        Boolean::default(),
    );
    (settings.material, settings.uv_scale) = (Some(2), 2.0);
    for x in [1.0, 3.0, 3.4, 5.9] {
        boolean(&mut wall, &rod([x, 0.5, 2.0], 0.5, 1.0), &settings).unwrap();
    }
    wall.validate_manifold().unwrap();
    assert_textured(&wall, 1);
    for triangle in wall.triangles().filter(|&at| wall.material(at) == Some(2)) {
        let [a, b, c] = triangle
            .corners()
            .map(|at| glam::Vec2::from(wall.get(wall.uvs(0).unwrap(), at)));
        let stretch = f64::from((b - a).perp_dot(c - a).abs() / 2.0) / wall.triangle_area(triangle);
        assert!((2.8..4.01).contains(&stretch), "{triangle}: {stretch}");
    }
    let is_flat = |edge| {
        wall.edge_triangles(edge)
            .1
            .map(|at| wall.triangle_normal(at)[1])
            == Some(1.0)
            && wall.triangle_normal(wall.edge_triangles(edge).0)[1] == 1.0
    };
    assert!(
        wall.edges()
            .all(|edge| !(is_flat(edge) && wall.is_seam(edge)))
    );
}

#[test]
fn a_textured_tool_leaves_its_uvs_and_material_in_a_bare_wall() {
    let wall = combined(
        &block([0.0; 3], [6.0, 1.0, 4.0]),
        &textured(rod([3.0, 0.5, 2.0], 0.5, 1.0), 7),
        Difference,
    );
    assert_textured(&wall, 7);
    assert_eq!(
        wall.triangles()
            .filter(|&at| wall.material(at) == Some(7))
            .count(),
        32
    );
    wall.to_indexed().validate().unwrap();
}

#[test]
fn vertex_and_edge_layers_are_carried_and_the_tools_polygons_get_new_groups() {
    let (mut wall, mut tool) = (
        block([0.0; 3], [4.0, 1.0, 4.0]),
        block([1.0, -1.0, -1.0], [2.0, 2.0, 2.0]),
    );
    for mesh in [&mut wall, &mut tool] {
        (0..12)
            .for_each(|at| mesh.set_group(openacre_ops::TriangleId::new(at), Some(at as u32 / 2)));
    }
    let heat = wall
        .add_layer::<VertexId, f32>("heat", -1.0, Blend::Linear)
        .unwrap();
    let crease = wall
        .add_layer::<EdgeId, u32>("crease", 0, Blend::Nearest)
        .unwrap();
    let is_front_sill = |mesh: &Mesh, edge| {
        mesh.edge_vertices(edge)
            .iter()
            .all(|&end| mesh.position(end)[1..] == [0.0; 2])
    };
    (0..8)
        .map(VertexId::new)
        .for_each(|at| wall.set(heat, at, wall.position(at)[0] as f32));
    (0..18)
        .map(EdgeId::new)
        .for_each(|at| wall.set(crease, at, is_front_sill(&wall, at).into()));
    boolean(&mut wall, &tool, &Boolean::default()).unwrap();
    assert_solid(&wall, 14.0, "wall");
    assert!(
        wall.vertices()
            .all(|at| wall.get(heat, at) == wall.position(at)[0] as f32)
    );
    assert!(
        wall.edges()
            .all(|at| wall.get(crease, at) == u32::from(is_front_sill(&wall, at)))
    );
    let groups: std::collections::BTreeSet<_> = wall.triangles().map(|at| wall.group(at)).collect();
    assert_eq!(groups.len(), 6 + 3);
}

#[test]
fn a_colour_that_peaks_in_a_flat_face_keeps_its_run() {
    let mut sheet = ground(4, |_, _| 0.0);
    let colors = sheet.ensure_colors();
    for corner in sheet.corners().collect::<Vec<_>>() {
        let [x, _, z] = sheet.position(sheet.corner_vertex(corner));
        sheet.set(colors, corner, [(x * z * z) as f32, 0.0, 0.0, 1.0]);
    }
    let cut = combined(&sheet, &rod([2.1, 0.0, 1.8], 0.9, 1.0), Difference);
    let red = |mesh: &Mesh, point: DVec3| {
        let hit = mesh.nearest_point(point.into(), 1e-9).unwrap();
        (0..3)
            .map(|at| hit.weights[at] * f64::from(mesh.get(colors, hit.triangle.corners()[at])[0]))
            .sum::<f64>()
    };
    for triangle in cut.triangles() {
        let middle = cut
            .triangle_positions(triangle)
            .map(DVec3::from)
            .iter()
            .sum::<DVec3>()
            / 3.0;
        assert!(
            (red(&cut, middle) - red(&sheet, middle)).abs() < 1e-4,
            "{triangle}"
        );
    }
}
