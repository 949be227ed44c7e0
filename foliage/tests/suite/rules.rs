//! Each rule, against ground whose answer is known.

use std::sync::Arc;

use openacre_foliage::{
    Area, Band, Exclusion, Footprint, Instance, Mask, Noise, Region, Site, Species, Surface,
};
use openacre_mesh_core::Raster;

use crate::samples::*;

const ROUND_THE_ORIGIN: Area = Area {
    min: [-100.0; 2],
    max: [100.0; 2],
};

fn grown(surface: &dyn Surface, change: impl FnOnce(&mut Species)) -> Vec<Instance> {
    Site::new(1, &[with(Species::new("pine", 1.0), change)], surface)
        .scatter(ROUND_THE_ORIGIN)
        .unwrap()
}

/// The share of all places that is taken between two values of x.
fn share_between(plants: &[Instance], from: f64, to: f64) -> f64 {
    let count = |plants: &[Instance]| {
        plants
            .iter()
            .filter(|it| (from..to).contains(&it.position[0]))
            .count() as f64
    };
    count(plants) / count(&grown(&flat, |_| {}))
}

#[test]
fn a_soft_edge_thins_plants_beyond_the_range_and_a_hard_one_cuts_them_off() {
    let ramp = ground_of(|x, _| x);
    let soft = grown(&ramp, |it| {
        it.altitude = Some(Band::new(-20.0, 20.0).soft(40.0))
    });
    let shares = [(-20.0, 20.0), (35.0, 45.0), (-45.0, -35.0), (60.0, 100.0)]
        .map(|(from, to)| share_between(&soft, from, to));
    assert!(is_near(shares, [1.0, 0.5, 0.5, 0.0], 0.04), "{shares:?}");
    // The slope of this bowl is 45° at x = ±50.
    let bowl = ground_of(|x, _| x * x / 100.0);
    let gentle = grown(&bowl, |it| it.max_slope = Some(45.0));
    assert_eq!(
        [(-49.9, 49.9), (50.1, 100.0)].map(|(from, to)| share_between(&gentle, from, to)),
        [1.0, 0.0]
    );
    let steep = grown(&bowl, |it| it.slope = Some(Band::new(45.0, 90.0)));
    assert_eq!(
        [(-49.9, 49.9), (50.1, 100.0)].map(|(from, to)| share_between(&steep, from, to)),
        [0.0, 1.0]
    );
}

#[test]
fn aspect_picks_the_north_or_the_east_side_of_a_cone() {
    let cone = ground_of(|x, z| -x.hypot(z) / 2.0);
    let north = grown(&cone, |it| it.aspect = Some(Band::new(315.0, 45.0)));
    assert!(
        north.len() > 6000
            && north
                .iter()
                .all(|it| -it.position[2] >= it.position[0].abs() - 0.01)
    );
    let east = grown(&cone, |it| it.aspect = Some(Band::new(45.0, 135.0)));
    assert!(
        east.len() > 6000
            && east
                .iter()
                .all(|it| it.position[0] >= it.position[2].abs() - 0.01)
    );
}

#[test]
fn curvature_finds_ridges_and_flow_finds_the_stream_bed() {
    // A valley along x = 0 that falls to the south, between ridges at x = ±60.
    let valley = ground_of(|x, z| 30.0 - (x.abs() - 60.0).abs() / 2.0 - z / 2.0);
    let high = grown(&valley, |it| it.curvature = Some(Band::new(0.5, 100.0)));
    assert!(
        high.len() > 2000
            && high
                .iter()
                .all(|it| (it.position[0].abs() - 60.0).abs() <= 6.01)
    );
    let wet = grown(&valley, |it| {
        (it.flow, it.flow_reach) = (Some(Band::new(0.5, 1.0)), 40.0)
    });
    assert!(wet.len() > 300 && wet.iter().all(|it| it.position[0].abs() < 4.0));
}

#[test]
fn noise_covers_about_its_share() {
    for cover in [0.0, 0.2, 0.5, 0.8, 1.0] {
        let share = share_between(
            &grown(&flat, |it| it.noise = Some(Noise::new(5.0, cover))),
            -100.0,
            100.0,
        );
        assert!((share - cover).abs() < 0.06, "{cover}: {share}");
    }
}

#[test]
fn masks_thin_plants_in_proportion() {
    let masks = [Mask::new(
        "wet",
        Arc::new(Raster::from_u8(2, 1, vec![0, 255]).unwrap()),
        ROUND_THE_ORIGIN,
    )];
    for (is_avoided, expected) in [(false, [0.1, 0.5, 0.9]), (true, [0.9, 0.5, 0.1])] {
        let species = [with(Species::new("pine", 1.0), |it| {
            *(if is_avoided {
                &mut it.avoid
            } else {
                &mut it.grow_on
            }) = vec!["wet".into()]
        })];
        let mut site = Site::new(1, &species, &flat);
        site.masks = &masks;
        let plants = site.scatter(ROUND_THE_ORIGIN).unwrap();
        assert!(is_near(
            [-100.0, -20.0, 60.0].map(|from| share_between(&plants, from, from + 40.0)),
            expected,
            0.02
        ));
    }
}

#[test]
fn no_trunk_stands_within_the_margin_of_a_road_or_a_house_that_reaches_in_from_the_next_cell() {
    let species = [with(Species::new("pine", 1.0), |it| {
        (it.collision_radius, it.prop_margin, it.height) = (0.25, 2.0, Some(8.0))
    })];
    let roads = [Exclusion::new(
        Region::spline(&[[66.0, -50.0], [66.0, 40.0], [66.0, 200.0]], 6.0).unwrap(),
        2.0,
    )];
    let outline = |z: f64| {
        Region::polygon(&[[20.0, z], [30.0, z], [30.0, z + 10.0], [20.0, z + 10.0]]).unwrap()
    };
    // A cellar and a high bridge are in nobody's way.
    let houses = [
        (65.0, [9.0, 16.0]),
        (10.0, [0.0, 9.0]),
        (30.0, [19.0, 22.0]),
    ]
    .map(|(z, heights)| Footprint::new(outline(z), heights));
    let mut site = Site::new(1, &species, &flat);
    (site.exclusions, site.footprints) = (&roads, &houses);
    let cells =
        [[0, 0], [1, 0], [0, 1], [1, 1]].map(|cell| site.scatter(Area::tile(cell, 64.0)).unwrap());
    let is_clear = |it: &Instance| {
        let [x, _, z] = it.position;
        (x - 66.0).abs() - 3.0 > 2.25
            && ((x - 25.0).abs() - 5.0)
                .max(0.0)
                .hypot(((z - 70.0).abs() - 5.0).max(0.0))
                > 2.25
    };
    let open = Site::new(1, &species, &flat)
        .scatter(square(128.0))
        .unwrap();
    assert!(by_id(cells.concat()) == by_id(open.into_iter().filter(is_clear).collect()));
}

#[test]
fn the_more_viable_species_takes_a_place_and_rivals_keep_apart() {
    let ramp = ground_of(|x, _| x);
    let rival = |name, spacing| {
        with(Species::new(name, spacing), |it| {
            it.group = Some("trees".into())
        })
    };
    let species = [
        rival("pine", 3.0),
        with(rival("oak", 4.0), |it| {
            (it.viability, it.altitude) = (2.0, Some(Band::new(-100.0, -30.0).soft(60.0)))
        }),
    ];
    let plants = Site::new(1, &species, &ramp)
        .scatter(ROUND_THE_ORIGIN)
        .unwrap();
    let (pines, oaks): (Vec<Instance>, Vec<Instance>) =
        plants.iter().partition(|it| it.species == 0);
    // The oak's viability falls through 1 at x = 0.
    assert!(pines.len() > 1300 && pines.iter().all(|it| it.position[0] > -6.0));
    assert!(oaks.len() > 600 && oaks.iter().all(|it| it.position[0] < 6.0));
    assert!(
        pines
            .iter()
            .all(|pine| oaks.iter().all(|oak| apart(pine, oak) >= 2.25))
    );
}

#[test]
fn large_plants_shade_out_some_small_ones_and_shelter_others() {
    let species = [
        Species::new("heather", 1.5),
        with(Species::new("oak", 12.0), |it| it.shade_radius = 4.0),
        with(Species::new("fern", 1.5), |it| {
            (it.in_shade, it.in_open) = (1.0, 0.0)
        }),
    ];
    let site = Site::new(1, &species, &flat);
    let oaks: Vec<_> = site
        .scatter(square(100.0).grown(5.0))
        .unwrap()
        .into_iter()
        .filter(|it| it.species == 1)
        .collect();
    let to_oaks = |kind| -> Vec<f64> {
        let plants = site
            .scatter(square(100.0))
            .unwrap()
            .into_iter()
            .filter(|it| it.species == kind);
        plants
            .map(|it| {
                oaks.iter()
                    .map(|oak| apart(oak, &it))
                    .fold(f64::MAX, f64::min)
            })
            .collect()
    };
    assert!(to_oaks(0).len() > 2000 && to_oaks(0).iter().all(|&distance| distance > 2.8));
    assert!(to_oaks(2).len() > 400 && to_oaks(2).iter().all(|&distance| distance < 4.0));
}

#[test]
fn a_stand_is_older_at_its_heart_than_at_its_edge() {
    let plants = grown(&ground_of(|x, _| x), |it| {
        (it.altitude, it.stand_depth, it.young_scale) = (Some(Band::new(-62.0, 62.0)), 20.0, 0.4)
    });
    for plant in plants {
        let expected = 0.4 + 0.6 * ((62.0 - plant.position[0].abs()) / 20.0).min(1.0);
        assert!(
            (f64::from(plant.scale[1]) - expected).abs() < 0.08,
            "{plant:?}"
        );
    }
}
