//! Floors where a person would walk, and only there: stairs, ledges, and buildings with no underside.

use glam::{DQuat, DVec2, DVec3, Vec3Swizzles};
use openacre_mesh_core::matrix;
use openacre_navmesh::NavMesh;
use openacre_navmesh::build::{CLIMB, Geometry, Model, build, build_each};

use crate::level::{Level, distance_to_rectangle, edge_points, route, settings, yaw};

/// Headings in degrees, each with a shift that changes how a level falls on the voxels.
fn placings(count: usize) -> impl Iterator<Item = (DQuat, DVec3)> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..count).map(move |at| {
        let heading = [0.0, 45.0, random.f64() * 360.0, random.f64() * 360.0][at % 4];
        (yaw(heading), DVec3::new(random.f64(), 0.0, random.f64()))
    })
}

fn stands(mesh: &NavMesh, at: DVec3) -> bool {
    mesh.nearest(at.into(), 0.3, &Default::default()).is_some()
}

#[test]
fn stairs_are_climbed_exactly_when_their_risers_are_within_the_climb() {
    for (turn, shift) in placings(24) {
        for (riser, tread, climb) in [
            (0.18, 0.28, 0.3),
            (0.2, 0.22, 0.3),
            (0.3, 0.31, 0.3),
            (0.32, 0.5, 0.3),
            (0.5, 0.5, 0.9),
            (0.5, 0.5, 0.5),
        ] {
            let step = |at: i32| {
                let at = f64::from(at);
                Level::block(
                    [at * tread, 0.0, -1.0],
                    [(at + 1.0) * tread, (at + 1.0) * riser, 1.0],
                )
            };
            let landing = Level::block([10.0 * tread, 0.0, -1.0], [8.0, 10.0 * riser, 1.0]);
            let level = (0..10)
                .map(step)
                .fold(Level::floor(4.0, 0.0).and(landing), Level::and);
            let mesh = (level.moved(turn, shift))
                .build(|it| (it.agent_climb, it.tile_size) = (climb, Some(4.8)));
            let ends = [[-2.0, 0.0, 0.0], [7.0, 10.0 * riser, 0.0]]
                .map(|at| turn * DVec3::from(at) + shift);
            assert_eq!(
                route(&mesh, ends[0], ends[1]).is_some(),
                riser <= climb,
                "{riser} by {tread}, {turn}, {shift}"
            );
        }
    }
}

#[test]
fn a_face_hidden_inside_a_high_step_is_no_stair() {
    let course = |y: f64| Level::block([0.0, y, -6.0], [6.0, y + 0.25, 6.0]);
    let level = Level::floor(5.0, 0.0).and(course(0.0)).and(course(0.25));
    for (turn, shift) in placings(16) {
        let mesh = level
            .clone()
            .moved(turn, shift)
            .build(|it| it.agent_climb = 0.3);
        let ends = [[-3.0, 0.0, 0.0], [3.0, 0.5, 0.0]].map(|at| turn * DVec3::from(at) + shift);
        assert!(ends.iter().all(|&end| stands(&mesh, end)));
        assert!(route(&mesh, ends[0], ends[1]).is_none(), "{turn}, {shift}");
    }
}

#[test]
fn a_catwalk_half_a_metre_wider_than_the_agent_is_crossed_and_the_mesh_keeps_the_radius_from_its_edges()
 {
    let sheet = |[x, z]: [f64; 2], centre: f64| {
        Level::ramp([centre - x, centre + x], [[-z, 0.0], [z, 0.0]])
    };
    let slab =
        |[x, z]: [f64; 2], centre: f64| Level::block([centre - x, -0.3, -z], [centre + x, 0.0, z]);
    for (turn, shift) in placings(60) {
        for (deck, (width, passes)) in [sheet, slab]
            .into_iter()
            .flat_map(|it| [(it, (1.7, true)), (it, (1.1, false))])
        {
            let level = deck([4.0, width / 2.0], 0.0)
                .and(deck([2.0; 2], -6.0))
                .and(deck([2.0; 2], 6.0));
            let mesh = level
                .moved(turn, shift)
                .build(|it| it.tile_size = Some(9.6));
            let ends = [-6.0, 6.0].map(|x| turn * DVec3::X * x + shift);
            assert_eq!(
                route(&mesh, ends[0], ends[1]).is_some(),
                passes,
                "{width} m, {turn}, {shift}"
            );
            for at in edge_points(&mesh)
                .into_iter()
                .map(|at| turn.inverse() * (at - shift))
            {
                let to_pit = distance_to_rectangle(
                    at.abs() - DVec3::Z * (width / 2.0 + 5.0),
                    DVec2::new(4.0, 5.0),
                );
                let to_rim = (DVec2::new(8.0, 2.0) - at.xz().abs()).min_element();
                // The tip of a pit's corner may fall between a cell's samples.
                let by_corner = at.xz().abs().distance(DVec2::new(4.0, width / 2.0)) < 0.7;
                assert!(
                    to_pit.min(to_rim) > if by_corner { 0.3 } else { 0.54 },
                    "{to_pit} and {to_rim} m at {at}, {turn}, {shift}"
                );
            }
        }
    }
}

/// A box without the faces whose normals pass a test.
fn block_without(min: [f64; 3], max: [f64; 3], is_gone: impl Fn(DVec3) -> bool) -> Level {
    let mut level = Level::block(min, max);
    let positions = level.positions.clone();
    level.triangles.retain(|corners| {
        let [a, b, c] = corners.map(|at| DVec3::from(positions[at as usize]));
        !is_gone((b - a).cross(c - a).normalize())
    });
    level
}

fn bottomless(min: [f64; 3], max: [f64; 3]) -> Level {
    block_without(min, max, |normal| normal.y < -0.5)
}

/// Walls of no thickness round a room 8 m square, with a hole 2.4 m wide between two heights.
fn walls_with_hole([low, high]: [f64; 2]) -> Level {
    let (xs, ys) = ([-4.0, -1.2, 1.2, 4.0], [0.0, low, high, 5.0]);
    let mut level = Level::default();
    for (side, column, row) in (0..36).map(|at| (at / 9, at / 3 % 3, at % 3)) {
        if (side, column, row) != (0, 1, 1) && ys[row] < ys[row + 1] {
            let corners = [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(right, up)| {
                let (x, y) = (xs[column + right], ys[row + up]);
                [[x, y, 4.0], [4.0, y, -x], [-x, y, -4.0], [-4.0, y, x]][side]
            });
            level = level.and(Level {
                positions: corners.into(),
                triangles: vec![[0, 1, 2], [0, 2, 3]],
            });
        }
    }
    level
}

#[test]
fn a_building_with_no_underside_has_floor_inside_only_if_a_door_leads_there() {
    let roof = || Level::block([-4.2, 4.99, -4.2], [4.2, 5.3, 4.2]);
    let leaf = || Level::block([-1.3, 0.0, 3.8], [1.3, 2.6, 3.9]);
    let roofed = |hole| walls_with_hole(hole).and(roof());
    let thick = [
        [-4.0, -4.0, 4.0, -3.6],
        [-4.0, -3.5, -3.6, 4.0],
        [3.6, -3.5, 4.0, 4.0],
    ]
    .map(|[x0, z0, x1, z1]| bottomless([x0, 0.0, z0], [x1, 5.0, z1]));
    let cases = [
        (
            "a block",
            bottomless([-4.0, 0.0, -4.0], [4.0, 5.0, 4.0]),
            false,
        ),
        (
            "a sunk block",
            bottomless([-4.0, -2.0, -4.0], [4.0, 5.0, 4.0]),
            false,
        ),
        (
            "a hovering block",
            bottomless([-4.0, 0.6, -4.0], [4.0, 5.0, 4.0]),
            false,
        ),
        ("a window", roofed([1.2, 2.4]), false),
        ("a shut door", roofed([0.0, 2.5]).and(leaf()), false),
        (
            "a shut door with a sill",
            roofed([0.1, 2.5]).and(leaf()),
            false,
        ),
        ("a door", roofed([0.0, 2.5]), true),
        ("a door with a sill", roofed([0.1, 2.5]), true),
        ("a pen", walls_with_hole([1.2, 2.4]), true),
        (
            "a canopy",
            bottomless([-4.0, 2.5, -4.0], [4.0, 5.0, 4.0]),
            true,
        ),
        (
            "thick walls",
            thick.into_iter().fold(roof(), Level::and),
            true,
        ),
    ];
    for (name, building, has_floor) in cases {
        for (turn, shift) in placings(3) {
            let level = Level::floor(8.0, 0.0).and(building.clone().moved(turn, shift));
            let mesh = level.build(|it| it.tile_size = Some(4.8));
            for at in [[0.0, 0.0, 0.0], [2.0, 0.0, -2.0]] {
                assert_eq!(
                    stands(&mesh, turn * DVec3::from(at) + shift),
                    has_floor,
                    "{name}, {turn}"
                );
            }
            assert!(
                stands(&mesh, shift + DVec3::Y * 5.15) || name == "a pen",
                "{name}: its roof"
            );
            assert!(
                stands(&level.build(|it| it.fill_solids = false), shift),
                "{name}"
            );
        }
    }
}

#[test]
fn a_building_is_judged_as_it_is_placed_and_for_each_agent() {
    let house = walls_with_hole([0.1, 1.5]).and(Level::block([-4.2, 4.99, -4.2], [4.2, 5.3, 4.2]));
    let (ground, on_its_side) = (
        Level::floor(12.0, 0.0),
        DQuat::from_rotation_x(90f64.to_radians()),
    );
    let house = house.moved(on_its_side, [0.0; 3]);
    let model = Model::new(house.positions, house.triangles).unwrap();
    let placed = |scale: [f64; 3]| {
        let (mut geometry, upright): (Geometry<'_>, _) =
            (ground.geometry(), on_its_side.inverse().to_array());
        geometry
            .add_model(model.clone(), &matrix::compose([0.0; 3], upright, scale))
            .unwrap();
        geometry
    };
    for (scale, has_floor) in [
        ([1.0; 3], false),
        ([-1.0, 1.0, 1.0], false),
        ([2.0; 3], true),
    ] {
        let mesh = build(&placed(scale), &settings(|_| {})).unwrap();
        assert_eq!(stands(&mesh, DVec3::ZERO), has_floor, "{scale:?}");
    }
    let agents = [2.0, 1.2].map(|height| settings(|it| it.agent_height = height));
    let meshes = build_each(&placed([1.0; 3]), &agents).unwrap();
    assert_eq!(
        [0, 1].map(|at| stands(&meshes[at], DVec3::ZERO)),
        [false, true]
    );
}

#[test]
fn climbs_are_found_up_to_their_limit_but_not_over_a_railing_or_under_a_roof() {
    let deck = Level::floor(12.0, 0.0).and(Level::block([-4.0, -1.0, -4.0], [4.0, 1.8, 4.0]));
    let sides = |piece: Level| {
        (0..4).map(move |side| piece.clone().moved(yaw(90.0 * f64::from(side)), [0.0; 3]))
    };
    let railed =
        sides(Level::block([-4.0, 1.8, 3.9], [4.0, 3.0, 4.0])).fold(deck.clone(), Level::and);
    let roofed =
        sides(Level::block([-6.0, 2.6, 4.0], [6.0, 2.7, 6.0])).fold(deck.clone(), Level::and);
    for (turn, shift) in placings(4) {
        for (level, max_climb, passes) in [
            (&deck, 1.8, true),
            (&deck, 1.7, false),
            (&railed, 2.0, false),
            (&roofed, 2.0, false),
        ] {
            let mesh = level
                .clone()
                .moved(turn, shift)
                .build(|it| it.max_climb = max_climb);
            let [foot, top] =
                [[9.0, 0.0, 0.0], [0.0, 1.8, 0.0]].map(|at| turn * DVec3::from(at) + shift);
            assert_eq!(
                route(&mesh, foot, top).is_some(),
                passes,
                "{max_climb}, {turn}"
            );
            assert!(route(&mesh, top, foot).is_none());
            let mut links = mesh.tiles().flat_map(|tile| tile.view().links());
            assert!(links.all(|link| link.flags == CLIMB && link.end[1] > link.start[1]));
        }
    }
}
