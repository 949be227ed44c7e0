//! Walls, doors, ceilings, steps, slopes and solids.

use glam::{DVec2, DVec3};

use crate::level::{Level, distance_to_rectangle, edge_points, length, route, yaw};

#[test]
fn an_end_must_lie_within_two_metres() {
    let mesh = Level::floor(10.0, 0.0).build(|_| {});
    let ends = [
        [5.0, 1.6, 0.0],
        [10.5, 0.0, 0.0],
        [5.0, 2.6, 0.0],
        [12.1, 0.0, 0.0],
    ];
    assert_eq!(
        ends.map(|end| route(&mesh, [-5.0, 0.0, 0.0], end).is_some()),
        [true, true, false, false]
    );
}

#[test]
fn the_whole_mesh_keeps_the_radius_from_walls_and_comes_near_it() {
    for seed in 0..12 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (radius, mut level, mut blocks) = (
            [0.6, 0.6, 0.25, 1.1][seed as usize % 4],
            Level::floor(30.0, 0.0),
            Vec::new(),
        );
        for at in 0..25 {
            let centre = DVec3::new(
                f64::from(at % 5) * 10.0 - 20.0,
                0.0,
                f64::from(at / 5) * 10.0 - 20.0,
            );
            let (turn, half) = (
                yaw(random.f64() * 180.0),
                DVec2::new(random.f64(), random.f64().powi(3)) * 2.2 + 0.01,
            );
            level = level.and(
                Level::block([-half.x, -1.0, -half.y], [half.x, 3.0, half.y]).moved(turn, centre),
            );
            blocks.push((centre, turn.inverse(), half));
        }
        let mesh = level.build(|settings| {
            settings.agent_radius = radius;
            settings.tile_size = [None, Some(9.6), Some(0.0)][seed as usize % 3];
        });
        let points: Vec<_> = edge_points(&mesh)
            .into_iter()
            .filter(|at| at.y < 1.0)
            .collect();
        for (centre, back, half) in blocks {
            let near = points
                .iter()
                .filter(|at| at.distance_squared(centre) < 25.0);
            let gap = near
                .map(|&at| distance_to_rectangle(back * (at - centre), half))
                .fold(9.0, f64::min);
            assert!(
                (radius - 0.05..radius + 0.45).contains(&gap),
                "seed {seed}: {gap} m from the block at {centre}"
            );
        }
    }
}

#[test]
fn an_opening_60_cm_wider_than_the_agent_passes_at_any_angle_and_a_narrower_one_does_not() {
    let mut random = fastrand::Rng::with_seed(1);
    for degrees in (0..=90).chain([45; 40]).map(f64::from) {
        for (width, depth, passes) in [(1.1, 0.2, false), (1.8, 0.2, true), (1.8, 3.0, true)] {
            let shift = DVec3::new(random.f64(), 0.0, random.f64());
            let level = Level::floor(7.0, 0.0)
                .and(Level::block(
                    [-8.0, -1.0, -depth],
                    [-width / 2.0, 4.0, depth],
                ))
                .and(Level::block([width / 2.0, -1.0, -depth], [8.0, 4.0, depth]));
            let mesh = level
                .moved(yaw(degrees), shift)
                .build(|settings| settings.tile_size = Some(9.6));
            let [start, end] = [[3.0, 0.0, -5.0], [-3.0, 0.0, 5.0]]
                .map(|at| yaw(degrees) * DVec3::from(at) + shift);
            assert_eq!(
                route(&mesh, start, end).is_some(),
                passes,
                "{width} by {depth} m at {degrees} degrees, {shift}"
            );
        }
    }
}

#[test]
fn a_beam_is_passed_only_with_headroom() {
    for (headroom, passes) in [(1.7, false), (1.98, false), (2.0, true), (2.6, true)] {
        let mesh = Level::floor(10.0, 0.0)
            .and(Level::block([-11.0, headroom, -1.0], [11.0, 5.0, 1.0]))
            .build(|_| {});
        assert_eq!(
            route(&mesh, [0.0, 0.0, -6.0], [0.0, 0.0, 6.0]).is_some(),
            passes,
            "{headroom}"
        );
    }
}

#[test]
fn steps_and_slopes_are_taken_up_to_their_limits() {
    for (step, passes) in [(0.3, true), (0.9, true), (0.93, false)] {
        let mesh = Level::floor(10.0, 0.0)
            .and(Level::block([-11.0, -1.0, 0.1], [11.0, step, 11.0]))
            .build(|_| {});
        assert_eq!(
            route(&mesh, [0.0, 0.0, -6.0], [0.0, step, 6.0]).is_some(),
            passes,
            "{step}"
        );
    }
    for (rise, passes) in [(6.0, true), (10.0, true), (10.5, false)] {
        let mesh = Level::ramp(
            [-5.0, 5.0],
            [[-10.0, 0.0], [0.0, 0.0], [10.0, rise], [20.0, rise]],
        )
        .build(|_| {});
        assert_eq!(
            route(&mesh, [0.0, 0.0, -6.0], [0.0, rise, 16.0]).is_some(),
            passes,
            "{rise}"
        );
    }
}

fn reaches_inside_top_and_round(solid: Level, fill_solids: bool) -> [bool; 3] {
    let mesh = Level::floor(15.0, 0.0)
        .and(solid)
        .build(|settings| settings.fill_solids = fill_solids);
    [(1.0, 0.0), (1.0, 5.0), (10.0, 0.0)]
        .map(|(x, y)| route(&mesh, [-x, y, 0.0], [x, y, 0.0]).is_some())
}

#[test]
fn no_floor_lies_inside_a_closed_solid() {
    let block = Level::block([-5.0, -1.0, -5.0], [5.0, 5.0, 5.0]);
    let soup = Level {
        positions: block
            .triangles
            .as_flattened()
            .iter()
            .map(|&at| block.positions[at as usize])
            .collect(),
        triangles: (0..12).map(|at| [3 * at, 3 * at + 1, 3 * at + 2]).collect(),
    };
    let resting = Level::block([-4.95, 0.0, -4.95], [4.95, 5.0, 4.95]);
    for solid in [
        block.clone(),
        soup,
        resting.clone(),
        resting.moved(yaw(33.0), [0.0; 3]),
    ] {
        assert_eq!(
            reaches_inside_top_and_round(solid, true),
            [false, true, true]
        );
    }
    assert_eq!(reaches_inside_top_and_round(block, false), [true; 3]);
}

#[test]
fn a_cavity_and_the_ground_under_an_open_roof_keep_their_floors() {
    let mut cavity = Level::block([-4.0, 0.0, -4.0], [4.0, 4.0, 4.0]);
    cavity
        .triangles
        .iter_mut()
        .for_each(|corners| corners.reverse());
    let shell = Level::block([-5.0, -1.0, -5.0], [5.0, 5.0, 5.0]);
    assert_eq!(
        reaches_inside_top_and_round(shell.and(cavity), true),
        [true; 3]
    );
    assert_eq!(
        reaches_inside_top_and_round(Level::floor(5.0, 5.0), true),
        [true; 3]
    );
}

#[test]
fn a_deck_far_up_stays_there() {
    for heights in [[0.0, 4000.0], [6.4e6, 6.4e6 + 3.1]] {
        let mesh = Level::floor(10.0, heights[0])
            .and(Level::floor(10.0, heights[1]))
            .build(|_| {});
        for y in heights {
            assert!(
                route(&mesh, [-5.0, y, 0.0], [5.0, y, 0.0])
                    .unwrap()
                    .iter()
                    .all(|at| (at.y - y).abs() < 0.01)
            );
        }
    }
}

#[test]
fn a_level_far_from_the_origin_loses_nothing() {
    let shift = DVec3::new(6_400_000.2, 0.0, 6_400_000.2);
    let level = Level::floor(20.0, 0.0).and(Level::block([-1.0, -1.0, -10.0], [1.0, 4.0, 10.0]));
    let start = shift - DVec3::X * 10.0;
    let path = route(
        &level.moved(yaw(0.0), shift).build(|_| {}),
        start,
        shift + DVec3::X * 10.0,
    )
    .unwrap();
    assert!(
        (29.5..32.0).contains(&length(&path)) && path[0].distance(start) < 0.01,
        "{path:?}"
    );
}
