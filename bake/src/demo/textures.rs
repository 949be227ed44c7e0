//! Paints the demo's textures. Each repeats without a seam.

use openacre_mesh_core::Image;

use super::noise::Noise;
use crate::picture::{self, mix};
use crate::source::{Input, Material};

const SIDE: usize = 128;

pub(super) type Srgb = [u8; 3];

/// `paint` is given a place from 0 to 1, and a mottling from about -1 to 1. It returns a colour,
/// and a factor for its brightness.
fn texture(name: &str, noise: Noise, paint: impl Fn([f32; 2], f32) -> (Srgb, f32)) -> Image {
    let pixel = |place: usize| {
        let uv = [place % SIDE, place / SIDE].map(|step| (step as f32 + 0.5) / SIDE as f32);
        let layer = |cells: i32| {
            noise
                .other(cells as u32)
                .wrapped(uv.map(|at| at * cells as f32), cells - 1)
        };
        let (color, brightness) = paint(
            uv,
            0.3 * layer(4) + 0.4 * layer(8) + 0.45 * layer(16) + 0.45 * layer(32),
        );
        color.map(|level| (f32::from(level) * brightness) as u8)
    };
    picture::png(
        name,
        [SIDE; 2],
        &(0..SIDE * SIDE).map(pixel).collect::<Vec<_>>(),
    )
}

pub(super) fn ground_materials(noise: Noise) -> Vec<Material> {
    // Name, darkest and lightest colour, metres between repeats, and the depth of its furrows.
    let grounds: [(&str, Srgb, Srgb, f64, f32); 9] = [
        ("grass", [88, 128, 56], [118, 152, 70], 37.0, 0.0),
        ("heath", [118, 128, 68], [152, 148, 88], 43.0, 0.0),
        ("forest", [52, 82, 44], [76, 102, 52], 23.0, 0.0),
        ("sand", [208, 190, 144], [228, 214, 170], 19.0, 0.0),
        ("rock", [100, 96, 94], [146, 138, 128], 61.0, 0.0),
        ("snow", [232, 238, 248], [252, 253, 255], 47.0, 0.0),
        ("road", [164, 144, 110], [192, 172, 136], 11.0, 0.0),
        ("wheat", [200, 170, 76], [222, 196, 104], 24.0, 0.07),
        ("soil", [116, 88, 60], [140, 110, 76], 24.0, 0.16),
    ];
    let material =
        |(salt, (name, dark, light, tile_size, furrows)): (u32, (&str, Srgb, Srgb, f64, f32))| {
            let image = texture(name, noise.other(100 + salt), |[_, v], mottle| {
                let share = (0.5 + 0.6 * mottle).clamp(0.0, 1.0);
                let color = [0, 1, 2]
                    .map(|channel| mix(dark[channel].into(), light[channel].into(), share) as u8);
                (color, 1.0 - furrows * ((v * 8.0).fract() * 2.0 - 1.0).abs())
            });
            let mut material = Material::new(name);
            (material.color_texture, material.tile_size) = (Some(Input::memory(image)), tile_size);
            material
        };
    (0..).zip(grounds).map(material).collect()
}

/// One bay of a timber-framed wall, with a window.
pub(super) fn timbered_wall(noise: Noise, plaster: Srgb) -> Image {
    texture("wall", noise, |[u, v], mottle| {
        let (across, down) = ((u - 0.5).abs(), (v - 0.46).abs());
        let color = match (across, down) {
            (..0.012, ..0.18) | (..0.14, ..0.012) => [236, 230, 214],
            (..0.14, ..0.18) => [52, 70, 92],
            (..0.17, ..0.21) | (0.46.., _) => [84, 58, 40],
            (..0.28, ..0.19) => [64, 104, 84],
            _ if !(0.05..0.94).contains(&v) => [84, 58, 40],
            _ => plaster,
        };
        (color, 0.97 + 0.05 * mottle)
    })
}

/// Staggered courses of tiles or stones.
pub(super) fn courses(name: &str, noise: Noise, color: Srgb, columns: f32) -> Image {
    texture(name, noise, |[u, v], mottle| {
        let row = (v * 8.0) as i32;
        let along = (u + 0.5 * (row % 2) as f32 / columns).fract() * columns;
        let is_joint = along.fract() < 0.07 || (v * 8.0).fract() > 0.86;
        let own = 0.86 + 0.2 * noise.white(along as i32, row) + 0.05 * mottle;
        (color, if is_joint { 0.68 } else { own })
    })
}
