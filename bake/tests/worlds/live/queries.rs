//! Rays, sweeps and overlaps over streamed collision, against the exported mesh and against arithmetic.

use fastrand::Rng;
use glam::DVec3;
use openacre::mesh_core::Mesh;
use openacre::source::Collision;
use openacre_client::collision::{Colliders, Thing};
use openacre_client::{Client, Settings};

use super::*;
use crate::samples::between;

fn stream(world: World, stops: &[[f64; 3]]) -> Colliders {
    let mut client = Client::in_process(world, &Settings::default()).unwrap();
    let mut colliders = Colliders::default();
    for &stop in stops {
        client.set_observer("player", stop).unwrap();
        while !client.status().idle {
            client.wait(std::time::Duration::from_millis(50));
            (client.poll().iter()).for_each(|it| colliders.follow(it).unwrap());
        }
    }
    colliders
}

fn point(random: &mut Rng, low: f64, high: f64) -> DVec3 {
    DVec3::from([(); 3].map(|()| between(random, low, high)))
}

#[test]
fn rays_and_spheres_stop_where_the_exported_collision_is() {
    for (seed, far) in [(1, 0.0), (2, 131_000.0)] {
        let (mut random, mut source) = (Rng::with_seed(seed), on_grid(8.0));
        let corner = DVec3::new(far, 0.0, -far);
        source.grids[0].loading_range = 200.0;
        let mut terrain = ground([81, 81], 0.9, |_, _| random.u16(8..11));
        terrain.origin = [corner.x, corner.z];
        source.terrain = Some(terrain);
        let block = model([3.0, 1.0, 2.0]);
        for number in 0..60 {
            let at = corner + point(&mut random, 0.0, 70.0).with_y(between(&mut random, 9.0, 16.0));
            let mut prop = Prop::new(format!("block {number}"), block.clone(), at.into());
            prop.euler = Some(point(&mut random, 0.0, 360.0).into());
            (prop.scale, prop.collision) = (point(&mut random, 0.3, 2.5).into(), Collision::Mesh);
            source.props.push(prop);
        }
        let session = Session::start(source);
        session.apply(
            "pit",
            crater((corner + DVec3::new(32.0, 9.0, 30.0)).into(), 6.0),
        );
        let mut settings = export::Settings::default();
        (settings.terrain, settings.props, settings.collision) = (false, false, true);
        let exported = export::to_scene(&session.world(), &settings).unwrap();
        let mesh = Mesh::from_indexed(&exported.flatten().unwrap()).unwrap().0;
        let away = corner + DVec3::X * 250.0;
        let colliders = stream(
            session.world(),
            &[corner, away, corner + 36.0].map(Into::into),
        );
        let gap = |at: DVec3| mesh.nearest_point(at.into(), 1e3).unwrap().distance;
        let mut hits = 0;
        for case in 0..2000 {
            let origin =
                corner + point(&mut random, -5.0, 77.0).with_y(between(&mut random, 4.0, 20.0));
            let way = if case % 5 == 0 {
                -DVec3::AXES[case % 3]
            } else {
                point(&mut random, -1.0, 1.0).normalize()
            };
            let hit = colliders.raycast(origin.into(), (way * 3.0).into(), 60.0);
            let expected = mesh.raycast(origin.into(), way.into(), 60.0);
            let [a, b] = [hit.map(|it| it.distance), expected.map(|it| it.distance)]
                .map(|it| it.unwrap_or(60.0));
            assert!((a - b).abs() < 0.01, "{origin} {way}: {a} and {b}");
            assert!(hit.is_none_or(|it| way.dot(it.normal.into()) <= 0.0));
            hits += usize::from(hit.is_some());

            let radius = between(&mut random, 0.05, 2.0);
            let hit = colliders.sweep_sphere(origin.into(), radius, way.into(), 20.0);
            let end = hit.map_or(20.0, |it| it.distance);
            let mut overlaps = 0;
            colliders.overlap_sphere(origin.into(), radius, |_| overlaps += 1);
            assert_eq!(
                (overlaps > 0, end == 0.0),
                (gap(origin) < radius, gap(origin) < radius)
            );
            if end > 0.0 {
                assert!(
                    (0..=40)
                        .all(|it| gap(origin + way * end * f64::from(it) / 40.0) > radius - 1e-3)
                );
                assert!(hit.is_none_or(|it| gap(it.position.into()) < 1e-3));
            }
        }
        assert!(hits > 600, "{hits}");
        let floor = colliders
            .ground_height(corner.x + 32.0, corner.z + 30.0)
            .unwrap();
        assert!((floor - 3.0).abs() < 0.2, "{floor}");
        assert_eq!(colliders.ground_height(corner.x - 1.0, corner.z), None);
    }
}

#[test]
fn solids_and_trunks_are_hit_exactly_and_named() {
    let mut source = wooded_field();
    source.grids[0].hlod_levels = 0;
    (source.props[1].collision, source.props[2].collision) = (Collision::Box, Collision::Sphere);
    let colliders = stream(bake(&source), &[[20.0, 10.0, 20.0]]);
    let down = |at, radius| {
        let is_prop = |it: Thing<'_>| matches!(it, Thing::Body { .. });
        let hit =
            colliders.sweep_sphere_where(at, radius, [0.0, -1.0, 0.0], f64::INFINITY, is_prop);
        hit.map(|hit| match hit.thing {
            Thing::Body { name, .. } => (name, (hit.distance * 1e3).round() / 1e3),
            other => panic!("{other:?}"),
        })
    };
    assert_eq!(down([11.0, 20.0, 11.0], 0.0), Some(("crate", 8.0)));
    assert_eq!(down([11.0, 11.0, 11.0], 0.1), Some(("crate", 0.0)));
    // Onto an edge, 0.3 m to one side: 0.4 m above it.
    assert_eq!(down([12.3, 20.0, 11.0], 0.5), Some(("crate", 7.6)));
    // The sphere's radius is the root of 3.
    assert_eq!(down([22.0, 20.0, 11.0], 0.0), Some(("twin", 7.586)));
    assert_eq!(down([23.0, 20.0, 11.0], 0.0), None);
    assert_eq!(colliders.ground_height(11.0, 11.0), Some(10.0));
    for bad in [f64::NAN, f64::INFINITY, -1e300] {
        assert_eq!(
            down([11.0, bad, 11.0], 0.0).or(down([11.0, 20.0, 11.0], bad)),
            None
        );
    }

    let mut trunks = Vec::new();
    colliders.overlap_sphere([30.0, 12.0, 40.0], 12.0, |hit| {
        if let Thing::Trunk { index, .. } = hit.thing {
            let trunk = hit.cell.trunks().unwrap().trunks()[index];
            let foot =
                DVec3::from(hit.cell.view().origin()) + DVec3::from(trunk.base.map(f64::from));
            trunks.push((foot, f64::from(trunk.radius)));
        }
    });
    assert!(trunks.len() > 3);
    for (foot, radius) in trunks {
        let from = foot + DVec3::new(2.0, 1.0, 0.6 * radius);
        let hit = colliders
            .raycast(from.into(), [-1.0, 0.0, 0.0], 5.0)
            .unwrap();
        assert!((hit.distance - 2.0 + 0.8 * radius).abs() < 1e-4, "{hit:?}");
        assert!(DVec3::from(hit.normal).distance(DVec3::new(0.8, 0.0, 0.6)) < 1e-2);
    }
}

#[test]
fn the_tree_that_a_ray_hits_can_be_felled() {
    let (mut source, here) = (wooded_field(), [30.0, 11.0, 40.0]);
    source.grids[0].hlod_levels = 0;
    let session = Session::start(source);
    let first_plant = || {
        let (colliders, is_trunk) = (stream(session.world(), &[here]), |it: Thing<'_>| {
            matches!(it, Thing::Trunk { .. })
        });
        match colliders
            .sweep_sphere_where(here, 0.9, [0.0, 0.0, 1.0], 80.0, is_trunk)?
            .thing
        {
            Thing::Trunk { plant, .. } => plant,
            _ => None,
        }
    };
    let plant = first_plant().unwrap();
    session.apply(
        "fell",
        json!({"op": "remove_plant", "plant": plant.to_string()}),
    );
    assert_ne!(first_plant(), Some(plant));
}
