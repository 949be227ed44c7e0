//! Trees, shrubs, grass and boulders, and where they stand.

use openacre_foliage::{self as foliage, Band, Species};
use openacre_mesh_core::Scene;

use super::cover::Cover;
use super::land::lattice;
use super::noise::Noise;
use super::shapes::Workshop;
use super::textures::Srgb;
use super::villages::{RADIUS, standing};
use crate::source::{Exclusion, Foliage, Input, Prop, WorldSource};

/// Metres between the places where a boulder may lie.
const STEP: f32 = 9.0;
const BARK: Srgb = [92, 68, 48];

pub(crate) fn pine(needles: Srgb) -> Scene {
    let mut shop = Workshop::default();
    let (bark, needles) = (shop.painted("bark", BARK), shop.painted("needles", needles));
    shop.turn(bark, [0.0; 2], 4, &[[0.45, -1.0], [0.3, 3.0]]);
    shop.turn(
        needles,
        [0.0; 2],
        12,
        &[
            [0.0, 2.6],
            [3.3, 2.2],
            [1.4, 6.4],
            [2.5, 6.0],
            [0.8, 9.6],
            [1.6, 9.3],
            [0.0, 14.0],
        ],
    );
    shop.into_scene("pine")
}

fn oak(noise: Noise, leaves: Srgb) -> Scene {
    let mut shop = Workshop::default();
    let (bark, leaves) = (shop.painted("bark", BARK), shop.painted("leaves", leaves));
    shop.turn(bark, [0.0; 2], 4, &[[0.6, -1.0], [0.35, 3.6]]);
    let crown = [
        [0.0, 2.8],
        [2.2, 3.1],
        [3.6, 4.2],
        [4.4, 6.2],
        [3.9, 7.9],
        [2.6, 9.4],
        [0.0, 10.2],
    ];
    shop.turn_rough(leaves, [0.0; 2], 12, &crown, |side, ring| {
        0.86 + 0.28 * f64::from(noise.white(side, ring))
    });
    shop.into_scene("oak")
}

fn boulder(noise: Noise) -> Scene {
    let mut shop = Workshop::default();
    let stone = shop.painted("boulder", [138, 134, 128]);
    let profile = [[0.0, -1.2], [1.7, -0.7], [1.8, 0.5], [1.0, 1.4], [0.0, 1.6]];
    shop.turn_rough(stone, [0.0; 2], 6, &profile, |side, ring| {
        0.65 + 0.7 * f64::from(noise.white(side, ring))
    });
    shop.into_scene("boulder")
}

/// A shape of one colour, turned from a profile.
fn solid(name: &str, color: Srgb, sides: u32, profile: &[[f64; 2]]) -> Input<Scene> {
    let mut shop = Workshop::default();
    let finish = shop.painted(name, color);
    shop.turn(finish, [0.0; 2], sides, profile);
    Input::memory(shop.into_scene(name))
}

/// Blades round the root, and with `flower` a head on the tallest.
fn tuft(blades: Srgb, flower: Option<Srgb>) -> Input<Scene> {
    let mut shop = Workshop::default();
    let blades = shop.painted("blades", blades);
    for ([x, z], height) in [
        ([0.0, 0.0], 0.5),
        ([0.13, 0.05], 0.34),
        ([-0.1, 0.11], 0.4),
        ([-0.04, -0.14], 0.28),
    ] {
        shop.turn(blades, [x, z], 3, &[[0.03, 0.0], [0.0, height]]);
    }
    if let Some(petals) = flower.map(|color| shop.painted("petals", color)) {
        shop.turn(
            petals,
            [0.0; 2],
            4,
            &[[0.0, 0.44], [0.07, 0.5], [0.0, 0.53]],
        );
    }
    Input::memory(shop.into_scene("tuft"))
}

/// Adds forests, shrubs and meadows, which follow the terrain's paint.
pub(super) fn plant(source: &mut WorldSource, cover: &Cover<'_>) {
    let named = |names: &[&str]| {
        names
            .iter()
            .map(|&name| name.to_owned())
            .collect::<Vec<_>>()
    };
    let wild = |name, spacing| {
        let mut species = Species::new(name, spacing);
        species.avoid = named(&["road", "snow", "rock", "sand", "wheat", "soil"]);
        (species.scale, species.altitude) = (Band::new(0.8, 1.3), Some(Band::new(3.0, 330.0)));
        species
    };
    let tree = |name, spacing, model: Scene, change: &dyn Fn(&mut Species)| {
        let mut species = wild(name, spacing);
        (species.grow_on, species.group) = (named(&["forest"]), Some("canopy".to_owned()));
        (species.collision_radius, species.shade_radius, species.sink) = (0.45, 3.0, 0.2);
        (species.tilt, species.stand_depth, species.young_scale) = (Band::new(0.0, 4.0), 24.0, 0.6);
        change(&mut species);
        Foliage::new(species, Input::memory(model))
    };
    let [dark, light, green, gold] = [[40, 82, 56], [62, 110, 62], [88, 138, 54], [176, 150, 56]];
    let lowland = Some(Band::new(6.0, 30.0).soft(80.0));
    let mut shrub = wild("shrub", 9.0);
    (shrub.noise, shrub.align, shrub.density) =
        (Some(foliage::Noise::new(70.0, 0.35)), 0.6, Some(0.004));
    source.foliage = vec![
        tree("pine", 7.5, pine(dark), &|_| {}),
        tree("larch", 8.0, pine(light), &|it| {
            (it.aspect, it.viability) = (Some(Band::new(120.0, 240.0).soft(60.0)), 1.15)
        }),
        tree("oak", 10.0, oak(cover.noise.other(1), green), &|it| {
            (it.altitude, it.viability) = (lowland, 2.0)
        }),
        tree("maple", 10.0, oak(cover.noise.other(2), gold), &|it| {
            (it.altitude, it.viability, it.noise) =
                (lowland, 2.2, Some(foliage::Noise::new(50.0, 0.2)))
        }),
        Foliage::new(
            shrub,
            solid(
                "shrub",
                [74, 112, 50],
                5,
                &[[0.9, -0.2], [1.4, 0.7], [0.8, 1.5], [0.0, 1.8]],
            ),
        ),
    ];

    let mut flowers = wild("flowers", 1.1);
    flowers.noise = Some(foliage::Noise::new(30.0, 0.4));
    flowers.avoid.push("forest".to_owned());
    let grass = [
        (wild("grass", 0.45), tuft([112, 152, 66], None)),
        (flowers, tuft([96, 140, 60], Some([240, 226, 110]))),
    ];
    source.grass.extend(grass.map(|(mut species, model)| {
        (species.tilt, species.in_shade) = (Band::new(0.0, 14.0), 1.0);
        let mut grass = Foliage::new(species, model);
        (grass.cull_distance, grass.resolution) = (Some(70.0), Some(2.0));
        grass
    }));
    for &[x, z] in cover.villages {
        let village = source.exclusions.push_mut(Exclusion::default());
        village.circle = Some([x, z, RADIUS + 8.0].map(f64::from));
        village.types = (source.foliage.iter().map(|it| it.species.name.clone())).collect();
    }
}

pub(super) fn boulders(cover: &Cover<'_>, seed: u64) -> Vec<Prop> {
    let boulder = Input::memory(boulder(cover.noise));
    let mut random = fastrand::Rng::with_seed(seed ^ 0x7ee);
    let mut props = Vec::new();
    for corner in lattice(STEP, STEP) {
        let point = corner.map(|at| at + (random.f32() - 0.5) * STEP);
        let claims = cover.claims(point);
        if random.f32() < 0.003 + 0.12 * claims.rock * (1.0 - claims.rock)
            && cover.land.height(point) > -1.0
            && claims.snow == 0.0
            && cover.distance_to_village(point) > RADIUS + 8.0
            && !cover.is_road_near(point, 5.0)
        {
            let scale = [0.75 + 0.6 * random.f64(); 3];
            let yaw = random.f32() * 360.0;
            props
                .push_mut(standing("boulder", &boulder, point, 0.2, yaw))
                .scale = scale;
        }
    }
    props
}
