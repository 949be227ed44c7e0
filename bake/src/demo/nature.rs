//! Trees and boulders, and where they stand.

use openacre_mesh_core::Scene;

use super::cover::Cover;
use super::land::lattice;
use super::noise::{Noise, smoothstep};
use super::shapes::Workshop;
use super::textures::Srgb;
use super::villages::{RADIUS, standing};
use crate::source::{Input, Prop};

/// Metres between the places where something may stand.
const STEP: f32 = 9.0;
const BARK: Srgb = [92, 68, 48];

pub(crate) fn pine(needles: Srgb) -> Scene {
    let mut shop = Workshop::default();
    let (bark, needles) = (shop.painted("bark", BARK), shop.painted("needles", needles));
    shop.turn(bark, [0.0; 2], 4, &[[0.45, -1.0], [0.3, 3.0]]);
    shop.turn(
        needles,
        [0.0; 2],
        6,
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
    let crown = [[0.0, 2.8], [3.5, 3.9], [4.4, 6.4], [3.0, 9.0], [0.0, 10.2]];
    shop.turn_rough(leaves, [0.0; 2], 7, &crown, |side, ring| {
        0.82 + 0.36 * f64::from(noise.white(side, ring))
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

pub(super) fn scatter(cover: &Cover<'_>, seed: u64) -> Vec<Prop> {
    let noise = cover.noise;
    let pines =
        [[44, 88, 56], [56, 104, 60], [38, 78, 58]].map(|needles| Input::memory(pine(needles)));
    let oaks = [(1, [84, 134, 54]), (2, [108, 150, 58]), (3, [176, 150, 56])]
        .map(|(salt, leaves)| Input::memory(oak(noise.other(salt), leaves)));
    let boulder = Input::memory(boulder(noise));
    let mut random = fastrand::Rng::with_seed(seed ^ 0x7ee);
    let mut props = Vec::new();
    for corner in lattice(STEP, STEP) {
        let point = corner.map(|at| at + (random.f32() - 0.5) * STEP);
        let (claims, height, luck) = (cover.claims(point), cover.land.height(point), random.f32());
        let open = (1.0 - claims.rock) * (1.0 - claims.sand) * (1.0 - claims.wheat - claims.soil);
        let (name, model) = if luck < open * (0.72 * claims.forest + 0.018 * (1.0 - claims.heath)) {
            if random.f32() < smoothstep(15.0, 85.0, height) {
                ("pine", &pines[usize::from(random.u8(..3))])
            } else {
                ("oak", &oaks[usize::from(random.u8(..11) / 5)])
            }
        } else if 1.0 - luck < 0.003 + 0.12 * claims.rock * (1.0 - claims.rock)
            && height > -1.0
            && claims.snow == 0.0
        {
            ("boulder", &boulder)
        } else {
            continue;
        };
        if cover.distance_to_village(point) > RADIUS + 8.0 && !cover.is_road_near(point, 5.0) {
            let scale = [0.75 + 0.6 * random.f64(); 3];
            props.push(Prop {
                scale,
                ..standing(name, model, point, 0.2, random.f32() * 360.0)
            });
        }
    }
    props
}
