//! Any fixed up, and planets.

use glam::{DQuat, DVec2, DVec3};

use crate::level::{Level, distance_to_rectangle, edge_points, every, route, yaw};

fn direction(random: &mut fastrand::Rng) -> DVec3 {
    (DVec3::new(random.f64(), random.f64(), random.f64()) - 0.5).normalize()
}

#[test]
fn any_fixed_up_gives_the_same_way_round_a_wall() {
    let mut random = fastrand::Rng::with_seed(1);
    let level = Level::floor(20.0, 0.0).and(Level::block([-1.0, -1.0, -10.0], [1.0, 4.0, 10.0]));
    for up in [DVec3::Z, DVec3::X, DVec3::NEG_Y]
        .into_iter()
        .chain((0..6).map(|_| direction(&mut random)))
    {
        let turn = DQuat::from_rotation_arc(DVec3::Y, up);
        let mesh = level
            .clone()
            .moved(turn, [0.0; 3])
            .build(|settings| settings.up = (up * 3.0).into());
        let path = route(&mesh, turn * DVec3::X * -10.0, turn * DVec3::X * 10.0).unwrap();
        let length: f64 = path.windows(2).map(|pair| pair[0].distance(pair[1])).sum();
        assert!(
            (29.5..32.0).contains(&length) && path.iter().all(|at| at.dot(up).abs() < 0.01),
            "{up}: {length}"
        );
    }
}

#[test]
fn a_planet_is_walkable_all_round() {
    let (mut random, centre) = (fastrand::Rng::with_seed(1), DVec3::new(1e6, -50.0, 3.0));
    let planet = Level::sphere(30.0, 24).moved(yaw(10.0), centre);
    for tile_size in [None, Some(9.6), Some(0.0)] {
        let mesh = planet.build(|settings| {
            (settings.gravity_center, settings.tile_size) = (Some(centre.into()), tile_size)
        });
        let off = edge_points(&mesh)
            .iter()
            .map(|at| (at.distance(centre) - 30.0).abs())
            .fold(0.0, f64::max);
        assert!(off < 0.5, "{off}");
        let awkward = [
            [DVec3::Y, DVec3::NEG_Y],
            [
                DVec3::ONE.normalize(),
                DVec3::new(-1.0, 0.0, 1.0).normalize(),
            ],
        ];
        for [start, end] in awkward
            .into_iter()
            .chain((0..30).map(|_| [0; 2].map(|_| direction(&mut random))))
        {
            let path = route(&mesh, centre + start * 30.0, centre + end * 30.0).unwrap();
            let walked: Vec<_> = every(0.5, &path).map(|at| at - centre).collect();
            let off = walked
                .iter()
                .map(|at| (at.length() - 30.0).abs())
                .fold(0.0, f64::max);
            let angle: f64 = walked
                .windows(2)
                .map(|pair| pair[0].angle_between(pair[1]))
                .sum();
            assert!(
                off < 0.5 && angle < start.angle_between(end) * 1.04 + 0.01,
                "{start} to {end}: {off} m off, {angle}"
            );
        }
    }
}

#[test]
fn walls_on_a_planet_are_kept_clear_of_even_at_the_cube_maps_corners() {
    let ups = [
        DVec3::Y,
        DVec3::ONE,
        DVec3::new(-1.0, 0.0, 1.0),
        DVec3::new(0.3, -1.0, -0.7),
    ];
    let turns = ups.map(|up| DQuat::from_rotation_arc(DVec3::Y, up.normalize()) * yaw(25.0));
    let tower = |turn| Level::block([-2.0, 48.0, -3.0], [2.0, 54.0, 3.0]).moved(turn, [0.0; 3]);
    let level = turns
        .into_iter()
        .map(tower)
        .fold(Level::sphere(50.0, 24), Level::and);
    let mesh = level.build(|settings| settings.gravity_center = Some([0.0; 3]));
    let points = edge_points(&mesh);
    for turn in turns {
        let ground = points
            .iter()
            .map(|&at| turn.inverse() * at)
            .filter(|at| (45.0..51.0).contains(&at.y));
        let gap = ground
            .map(|at| distance_to_rectangle(at, DVec2::new(2.0, 3.0)))
            .fold(9.0, f64::min);
        assert!((0.55..1.0).contains(&gap), "{gap}");
        assert!(
            route(
                &mesh,
                turn * DVec3::Y * 54.0,
                turn * DVec3::new(0.5, 54.0, 1.0)
            )
            .is_some()
        );
    }
}

#[test]
fn slopes_on_a_planet_are_judged_against_local_up() {
    // On a cube, the ground tilts from the local level by the angle from its face's middle.
    let mesh = Level::block([-40.0; 3], [40.0; 3]).build(|settings| {
        (settings.gravity_center, settings.max_slope) = (Some([0.0; 3]), 30.0);
    });
    let reach = edge_points(&mesh)
        .iter()
        .map(|at| (at.length_squared() - 1600.0).max(0.0).sqrt())
        .fold(0.0, f64::max);
    assert!(
        (reach - 40.0 * 30f64.to_radians().tan()).abs() < 3.0,
        "{reach}"
    );
    assert!(route(&mesh, [15.0, -40.0, 0.0], [-15.0, -40.0, 0.0]).is_some());
    assert!(route(&mesh, [0.0, 40.0, 0.0], [40.0, 0.0, 0.0]).is_none());
}

#[test]
fn a_field_on_a_planet_the_size_of_the_earth_builds_alone() {
    let turn = DQuat::from_rotation_arc(DVec3::Y, DVec3::new(1.0, 1.0, 0.2).normalize());
    let at = |x: f64| turn * DVec3::new(x, 6.4e6, 0.0);
    let level = Level::floor(20.0, 0.0).and(Level::block([-1.0, -1.0, -10.0], [1.0, 4.0, 10.0]));
    let mesh = level
        .moved(turn, at(0.0))
        .build(|settings| settings.gravity_center = Some([0.0; 3]));
    let length: f64 = route(&mesh, at(-10.0), at(10.0))
        .unwrap()
        .windows(2)
        .map(|pair| pair[0].distance(pair[1]))
        .sum();
    assert!((29.5..32.0).contains(&length), "{length}");
}
