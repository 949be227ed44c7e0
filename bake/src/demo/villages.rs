//! Chooses where people live, and places their houses and their lighthouse.

use super::buildings;
use super::cover::Cover;
use super::land::{Land, SIDE, lattice, samples_near};
use super::noise::{Noise, distance, smoothstep};
use crate::picture::mix;
use crate::source::{Entity, Input, Prop};

pub(super) const RADIUS: f32 = 95.0;
const MOST_VILLAGES: usize = 5;
const LEAST_APART: f32 = 560.0;

/// The villages' centres, from west to east. The ground under each is levelled.
pub(super) fn found(land: &mut Land, seed: u64) -> Vec<[f32; 2]> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut sites: Vec<_> = lattice(40.0, 260.0)
        .map(|site| (hardship(land, site) + random.f32() * 4.0, site))
        .collect();
    sites.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut villages: Vec<[f32; 2]> = Vec::new();
    for (_, site) in sites {
        if villages.len() < MOST_VILLAGES
            && villages
                .iter()
                .all(|&other| distance(site, other) > LEAST_APART)
        {
            villages.push(site);
        }
    }
    villages.sort_by(|a, b| a[0].total_cmp(&b[0]));
    for &centre in &villages {
        let level = land.height(centre);
        for (sample, away) in samples_near(centre, 1.7 * RADIUS) {
            let height = &mut land.heights[sample];
            let is_dry = smoothstep(0.0, 5.0, *height);
            *height = mix(
                *height,
                level,
                0.8 * is_dry * smoothstep(1.7 * RADIUS, 0.6 * RADIUS, away),
            );
        }
    }
    villages
}

/// Low for a site that is flat, dry and not far up.
fn hardship(land: &Land, [x, z]: [f32; 2]) -> f32 {
    let heights = (0..9_u8).map(|place| {
        land.height([
            x + f32::from(place % 3) * 80.0 - 80.0,
            z + f32::from(place / 3) * 80.0 - 80.0,
        ])
    });
    let [low, high] = heights.fold([f32::MAX, f32::MIN], |[low, high], height| {
        [low.min(height), high.max(height)]
    });
    high - low + 0.12 * high + if low < 3.5 { 1000.0 } else { 0.0 }
}

pub(super) fn spawn_points(villages: &[[f32; 2]]) -> Vec<Entity> {
    let spawn = |(number, &[x, z]): (usize, &[f32; 2])| {
        let mut spawn = Entity::new(
            format!("spawn/{number}"),
            "spawn",
            [x.into(), 1.8, z.into()],
        );
        spawn.on_ground = true;
        spawn.properties.insert("village".into(), number.into());
        spawn
    };
    villages.iter().enumerate().map(spawn).collect()
}

/// A prop on the ground, turned `yaw` degrees and sunk `depth` metres.
pub(super) fn standing(
    name: &str,
    model: &Input<openacre_mesh_core::Scene>,
    [x, z]: [f32; 2],
    depth: f64,
    yaw: f32,
) -> Prop {
    let mut prop = Prop::new(name, model.clone(), [x.into(), -depth, z.into()]);
    (prop.on_ground, prop.euler) = (true, Some([0.0, yaw.into(), 0.0]));
    prop
}

pub(super) fn houses(cover: &Cover<'_>, seed: u64) -> Vec<Prop> {
    let mut random = fastrand::Rng::with_seed(seed ^ 0x40);
    let models = [0, 1, 2, 3].map(|style| Input::memory(buildings::cottage(cover.noise, style)));
    let church = Input::memory(buildings::church(cover.noise));
    let mut props = Vec::new();
    for &centre in cover.villages {
        let mut plots: Vec<[f32; 2]> = Vec::new();
        for attempt in 0..500_u16 {
            // Early attempts fall near the centre, so the church stands there and the edge is sparse.
            let reach = mix(25.0, RADIUS, (f32::from(attempt) / 400.0).min(1.0));
            let plot = centre.map(|at| at + (random.f32() * 2.0 - 1.0) * reach);
            let (is_church, away) = (plots.is_empty(), distance(plot, centre));
            let is_crowded = plots.iter().enumerate().any(|(place, &other)| {
                distance(plot, other) < if place == 0 { 23.0 } else { 15.0 + away / 14.0 }
            });
            let clearance = if is_church { 16.0 } else { 8.0 };
            if !(18.0..RADIUS).contains(&away)
                || is_crowded
                || cover.land.height(plot) < 3.0
                || cover.is_road_near(plot, clearance)
            {
                continue;
            }
            plots.push(plot);
            let yaw = libm::atan2f(centre[0] - plot[0], centre[1] - plot[1]).to_degrees()
                + random.f32() * 24.0
                - 12.0;
            let (name, model) = if is_church {
                ("church", &church)
            } else {
                ("house", &models[usize::from(random.u8(..4))])
            };
            props
                .push_mut(standing(name, model, plot, 0.0, yaw))
                .priority = 1;
        }
    }
    props
}

/// A lighthouse on the dry ground that has the most sea round it. It is seen from far off.
pub(super) fn landmark(land: &Land, noise: Noise) -> Vec<Prop> {
    let sea_round = |&[x, z]: &[f32; 2]| {
        let around = (0..49_u8).map(|place| {
            [
                x + f32::from(place % 7) * 50.0 - 150.0,
                z + f32::from(place / 7) * 50.0 - 150.0,
            ]
        });
        let wet = around.filter(|&point| land.height(point) < 0.0).count() as i32;
        wet * 60 - (x - SIDE / 2.0).abs() as i32 / 2
    };
    let site = lattice(16.0, 200.0)
        .filter(|&site| land.height(site) > 4.5)
        .max_by_key(sea_round);
    let lighthouse = site.map(|site| {
        let model = Input::memory(buildings::lighthouse(noise));
        let mut prop = standing("lighthouse", &model, site, 0.0, 0.0);
        (prop.grid, prop.priority) = (Some("far".into()), 2);
        prop
    });
    lighthouse.into_iter().collect()
}
