//! Models that look solid but are not closed: each must cut, break and solidify as the solid does.

use std::collections::BTreeSet;

use glam::DVec3;
use openacre_ops::Operation::{Difference, Intersection, Union};
use openacre_ops::*;

use super::solids::*;

const WALL: u32 = 9;

fn of_faces(faces: &[[DVec3; 3]]) -> Mesh {
    let positions: Vec<_> = faces.as_flattened().iter().map(|&it| it.into()).collect();
    let corners: Vec<u32> = (0..positions.len() as u32).collect();
    Mesh::from_arrays(&positions, corners.as_chunks().0).unwrap()
}

fn faces_of(mesh: &Mesh) -> Vec<[DVec3; 3]> {
    let corners = |it| mesh.triangle_positions(it).map(DVec3::from);
    mesh.triangles().map(corners).collect()
}

fn without_underside(mut mesh: Mesh) -> Mesh {
    let mut under: Vec<_> = mesh.triangles().collect();
    under.retain(|&it| mesh.triangle_normal(it)[1] < -0.99);
    mesh.remove_triangles(&under).unwrap();
    mesh
}

/// The block from the origin to 4, as artists and files leave it.
fn damaged_blocks(random: &mut fastrand::Rng) -> Vec<(&'static str, Mesh)> {
    let whole = block([0.0; 3], [4.0; 3]);
    let mut split = faces_of(&whole);
    for _ in 0..20 {
        let [a, b, c] = split.swap_remove(random.usize(..split.len()));
        let middle = b.lerp(c, 0.2 + 0.6 * random.f64());
        split.extend([[middle, a, b], [middle, c, a]]);
    }
    let decal = [[1.0, 1.0, 4.001], [3.0, 1.0, 4.001], [2.0, 3.0, 4.001]].map(DVec3::from);
    let storeys = [0.0, 2.0].map(|y| without_underside(block([0.0, y, 0.0], [4.0, y + 2.0, 4.0])));
    let halves = [0.0, 2.0].map(|x| block([x, 0.0, 0.0], [x + 2.0, 4.0, 4.0]));
    vec![
        ("no underside", without_underside(whole.clone())),
        ("loose triangles", of_faces(&faces_of(&whole))),
        ("T-junctions", of_faces(&split)),
        ("both", without_underside(of_faces(&split))),
        (
            "decal",
            together(&[without_underside(whole), of_faces(&[decal])]),
        ),
        ("storeys", together(&storeys)),
        ("touching", of_faces(&faces_of(&together(&halves)))),
    ]
}

fn wall_area(mut target: Mesh, tool: &Mesh, operation: Operation) -> (f64, Mesh) {
    let mut settings = Boolean::from(operation);
    settings.material = Some(WALL);
    boolean(&mut target, tool, &settings).unwrap();
    target.validate().unwrap();
    let walls = target
        .triangles()
        .filter(|&it| target.material(it) == Some(WALL));
    (walls.map(|it| target.triangle_area(it)).sum(), target)
}

#[test]
fn a_damaged_block_gets_the_walls_of_a_whole_one_cut_after_cut() {
    for seed in 0..seeds(30) {
        let mut random = fastrand::Rng::with_seed(seed);
        let turn = [glam::DQuat::IDENTITY, random_turn(&mut random)][seed as usize % 2];
        for (name, mesh) in damaged_blocks(&mut random) {
            let mut pair = [mesh, block([0.0; 3], [4.0; 3])].map(|it| rotated(it, turn));
            for operation in [Difference, Difference, Difference, Intersection] {
                let radius = if operation == Difference { 0.9 } else { 3.0 };
                let tool = rotated(ball(random_point(&mut random, 4.0), radius, 5), turn);
                let [found, expected] = pair.map(|it| wall_area(it, &tool, operation));
                assert_near(
                    found.0,
                    expected.0,
                    format!("seed {seed}, {name}, {operation:?}"),
                );
                pair = [found.1, expected.1];
            }
        }
    }
}

#[test]
fn a_damaged_block_works_as_a_tool_and_takes_a_union() {
    let (slab, knob) = (
        block([1.0, -1.0, -9.0], [9.0; 3]),
        block([3.0; 3], [5.0; 3]),
    );
    for (name, mesh) in damaged_blocks(&mut fastrand::Rng::with_seed(1)) {
        assert_solid(&combined(&slab, &mesh, Intersection), 48.0, name);
        assert_near(wall_area(mesh, &knob, Union).0, 21.0, name);
    }
}

#[test]
fn faces_that_a_cut_does_not_reach_keep_their_ids_and_a_miss_changes_nothing() {
    let tool = ball([4.0; 3], 0.5, 4);
    for (name, mesh) in damaged_blocks(&mut fastrand::Rng::with_seed(2)) {
        let (cut, near) = (combined(&mesh, &tool, Difference), tool.bounds().unwrap());
        let near: BTreeSet<_> = mesh.triangles_in_box(&near).into_iter().collect();
        for triangle in mesh.triangles().filter(|it| !near.contains(it)) {
            assert_eq!(
                cut.triangle_vertices(triangle),
                mesh.triangle_vertices(triangle),
                "{name}"
            );
        }
        assert!(
            combined(&mesh, &ball([4.4; 3], 0.5, 4), Difference) == mesh,
            "{name}"
        );
    }
}

#[test]
fn a_damaged_block_solidifies_and_breaks_into_pieces_that_fill_it() {
    for seed in 0..seeds(6) {
        for (name, mesh) in damaged_blocks(&mut fastrand::Rng::with_seed(seed)) {
            let (mut solid, mut settings) = (mesh.clone(), Fracture::default());
            solidify(&mut solid, &Solidify::default()).unwrap();
            assert_solid(&solid, 64.0, name);
            assert_near(solid.area(), 96.0, name);
            (settings.pieces, settings.seed) = (6, seed);
            let bodies = fracture_bodies(&mesh, &settings).unwrap();
            assert_near(bodies.iter().map(|it| it.volume).sum(), 64.0, name);
            let is_whole = |it: &FractureBody| it.mesh.is_closed() && shells(&it.mesh) == 1;
            assert!(name == "decal" || bodies.iter().all(is_whole), "{name}");
        }
    }
}

#[test]
fn a_tile_and_a_roof_get_walls_but_a_sail_gets_none() {
    let tool = rod([4.1, 0.0, 3.9], 0.5, 9.0);
    let tile = without_underside(block([0.0; 3], [8.0, 0.2, 8.0]));
    let roof = ground(8, |x, z| 4.0 - (x - 4.0).abs().max((z - 4.0).abs()));
    let sail = ground(8, |x, z| x * (8.0 - x) * z * (8.0 - z) / 256.0);
    let areas = [tile, roof, sail].map(|it| wall_area(it, &tool, Difference).0);
    assert!(
        areas[0] > 0.6 && areas[1] > 10.0 && areas[2] == 0.0,
        "{areas:?}"
    );
}

/// The block from the origin to 4, with each side a loose sheet of `cells` by `cells` squares that falls
/// short of the block's edges, or passes them, by about `gap`.
fn loose_sides(gap: f64, cells: u32, random: &mut fastrand::Rng) -> Vec<Mesh> {
    let side = |normal: DVec3| {
        let turn = glam::DQuat::from_rotation_arc(DVec3::Y, normal);
        let half = 2.0 - gap * (0.5 + 0.5 * random.f64());
        let mut sheet = ground(cells, |_, _| 0.0);
        for point in sheet.positions_mut() {
            let flat = (DVec3::from(*point) / f64::from(cells) * 2.0 - 1.0) * half;
            *point = (turn * flat.with_y(2.0) + 2.0).into();
        }
        sheet
    };
    let normals = [DVec3::X, DVec3::Z, DVec3::Y].into_iter();
    normals.flat_map(|it| [it, -it]).map(side).collect()
}

#[test]
fn loose_sheets_that_enclose_a_space_get_its_walls_and_its_volume() {
    for seed in 0..seeds(18) {
        let mut random = fastrand::Rng::with_seed(seed);
        let gap = [0.03, 0.15, -0.1][seed as usize % 3];
        let mut sides = loose_sides(gap, [1, 3, 9][seed as usize / 3 % 3], &mut random);
        // Some have no underside.
        sides.truncate(6 - seed as usize / 9 % 2);
        let turn = random_turn(&mut random);
        let mut pair = [together(&sides), block([0.0; 3], [4.0; 3])].map(|it| rotated(it, turn));
        let mut solid = pair[0].clone();
        solidify(&mut solid, &Solidify::default()).unwrap_or_else(|it| panic!("seed {seed}: {it}"));
        // A gap at an open end takes its whole width off the block.
        let slack = 0.01 + gap.abs() * (6 - sides.len()) as f64 / 3.0 + gap * gap;
        assert!(
            solid.is_closed() && (solid.volume() / 64.0 - 1.0).abs() < slack,
            "seed {seed}: {}",
            solid.volume()
        );
        for cut in 0..3 {
            let center = DVec3::from(random_point(&mut random, 4.0));
            let center = [center.with_x(0.0), center.with_z(4.0), center.with_x(4.0)][cut];
            let tool = rotated(ball(center.with_y(2.0).into(), 1.2, 5), turn);
            let [found, expected] = pair.map(|it| wall_area(it, &tool, Difference));
            let ratio = found.0 / expected.0;
            assert!(
                (ratio - 1.0).abs() < 0.03,
                "seed {seed}, cut {cut}: {ratio}"
            );
            pair = [found.1, expected.1];
        }
    }
}

#[test]
fn an_opening_ends_at_the_floor_or_the_roof_that_faces_it() {
    let mut tower = block([0.0; 3], [4.0; 3]);
    let top = Vec::from_iter(
        tower
            .triangles()
            .filter(|&it| tower.triangle_normal(it)[1] > 0.99),
    );
    tower.remove_triangles(&top).unwrap();
    let floor = |height: f64| {
        let mut floor = ground(2, |_, _| height);
        for [x, _, z] in floor.positions_mut() {
            [*x, *z] = [*x, *z].map(|it| 0.05 + 1.95 * it);
        }
        floor
    };
    let roof = without_underside(block([0.0, 4.3, 0.0], [4.0, 6.0, 4.0]));
    for (cover, height) in [
        (floor(3.5), 3.5),
        (floor(4.0), 4.0),
        (floor(4.4), 4.4),
        (roof, 6.0),
    ] {
        let mut mesh = together(&[tower.clone(), cover]);
        // The first shaft joins the two shells, and the second must still find both rims.
        for (shafts, x) in [(1.0, 0.8), (2.0, 2.3)] {
            let shaft = block([x, -1.0, 1.5], [x + 1.0, 9.0, 2.5]);
            let (area, cut) = wall_area(mesh, &shaft, Difference);
            assert_near(area, shafts * 4.0 * height, format!("{height}, {shafts}"));
            mesh = cut;
        }
    }
}

#[test]
fn an_open_hollow_takes_away_from_each_open_part_that_reaches_into_it() {
    let mut room = without_underside(block([2.0, 0.0, 2.0], [6.0, 3.0, 6.0]));
    room.reverse_winding();
    let house = without_underside(block([0.0; 3], [8.0, 4.0, 8.0]));
    // Where the house has a notch, the porch alone is inside the room.
    let house = combined(
        &house,
        &block([-1.0, -1.0, 3.0], [3.0, 5.0, 5.0]),
        Difference,
    );
    let porch = without_underside(block([-1.0, 0.0, 3.5], [2.8, 2.5, 4.5]));
    let (mut mesh, mut plane) = (together(&[house, room, porch]), PlaneCut::default());
    plane.point = [2.0; 3];
    plane_cut(&mut mesh, &plane).unwrap();
    let has_cap = |[x, z]: [f64; 2]| mesh.nearest_point([x, 2.0, z], 1e-6).is_some();
    let found = [[7.0, 4.0], [1.0, 4.0], [5.0, 4.0], [2.4, 4.0]].map(has_cap);
    assert_eq!(found, [true, true, false, false]);
}

#[test]
fn sheets_that_face_each_other_or_stand_far_apart_get_no_walls() {
    let sides = loose_sides(0.1, 2, &mut fastrand::Rng::with_seed(1));
    let (mut room, tool) = (together(&sides), ball([0.0, 2.0, 2.0], 1.0, 5));
    room.reverse_winding();
    for mesh in [room, together(&sides[..2])] {
        assert_eq!(wall_area(mesh, &tool, Difference).0, 0.0);
    }
}

#[test]
fn a_sheet_breaks_into_sheets_and_cannot_be_solidified() {
    let mut sheet = ground(4, |_, _| 0.0);
    let pieces = fracture_pieces(&sheet, &Fracture::default()).unwrap();
    assert_near(pieces.iter().map(Mesh::area).sum(), 16.0, "area");
    let error = solidify(&mut sheet, &Solidify::default()).unwrap_err();
    assert!(error.to_string().contains("encloses nothing") && sheet == ground(4, |_, _| 0.0));
}

#[test]
fn a_wall_takes_the_material_beside_it_and_one_point_of_an_atlas() {
    for (scale, is_atlas) in [(0.2, true), (2.0, false)] {
        let mut mesh = without_underside(block([0.0; 3], [4.0; 3]));
        let uvs = mesh.ensure_uvs(0);
        for corner in mesh.corners().collect::<Vec<_>>() {
            let [x, y, _] = mesh.position(mesh.corner_vertex(corner));
            mesh.set(uvs, corner, [x, y].map(|it| (it * scale) as f32));
            mesh.set_material(corner.triangle(), Some(3));
        }
        let mut plane = PlaneCut::default();
        plane.point = [2.0; 3];
        plane_cut(&mut mesh, &plane).unwrap();
        assert!(mesh.triangles().all(|it| mesh.material(it) == Some(3)));
        let cap = mesh
            .corners()
            .filter(|it| mesh.triangle_normal(it.triangle())[1] > 0.9);
        let values: BTreeSet<_> = cap.map(|it| mesh.get(uvs, it).map(f32::to_bits)).collect();
        assert_eq!(values.len(), if is_atlas { 1 } else { 4 });
    }
}
