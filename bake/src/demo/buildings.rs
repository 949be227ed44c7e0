//! Cottages, a church and a lighthouse. Each stands at y = 0 on a deep footing, facing +Z.

use openacre_mesh_core::Scene;

use super::noise::Noise;
use super::shapes::{Finish, Workshop};
use super::textures::{Srgb, courses, timbered_wall};

/// The width of a wall's bay and the height of a storey, in metres.
const BAY: f64 = 3.0;
const FOOTING: [f64; 2] = [-2.5, 0.5];
const STONE: Srgb = [176, 168, 152];
const TIMBER: Srgb = [84, 58, 40];

/// `style` is from 0 to 3.
pub(crate) fn cottage(noise: Noise, style: usize) -> Scene {
    // Bays along the front, storeys, plaster and roof.
    let styles: [(f64, f64, Srgb, Srgb); 4] = [
        (3.0, 1.0, [240, 232, 212], [184, 82, 54]),
        (3.0, 2.0, [236, 206, 148], [150, 66, 50]),
        (4.0, 1.0, [232, 222, 206], [196, 112, 62]),
        (2.0, 2.0, [226, 178, 156], [92, 100, 116]),
    ];
    let (bays, storeys, plaster, tiles) = styles[style];
    let mut shop = Workshop::default();
    let wall = shop.textured(timbered_wall(noise, plaster), BAY);
    let roof = shop.textured(courses("roof", noise, tiles, 8.0), BAY);
    let stone = shop.textured(courses("stone", noise, STONE, 4.0), BAY);
    let (gable, door) = (
        shop.painted("plaster", plaster),
        shop.painted("door", TIMBER),
    );
    let (x, z, eaves) = (bays * BAY / 2.0, BAY, FOOTING[1] + storeys * BAY);
    shop.block(
        stone,
        [-x - 0.1, FOOTING[0], -z - 0.1],
        [x + 0.1, FOOTING[1], z + 0.1],
    );
    shop.block(wall, [-x, FOOTING[1], -z], [x, eaves, z]);
    shop.block(door, [0.75 - x, FOOTING[1], z], [2.25 - x, 2.8, z + 0.08]);
    shop.block(stone, [x - 2.2, eaves, -1.2], [x - 1.3, eaves + 3.9, -0.3]);
    pitched_roof(&mut shop, [roof, gable], [x, z], eaves);
    shop.into_scene("cottage")
}

/// A ridge along x, over walls that reach `x` and `z` to each side.
fn pitched_roof(shop: &mut Workshop, [roof, gable]: [Finish; 2], [x, z]: [f64; 2], eaves: f64) {
    const OVERHANG: f64 = 0.5;
    let (ridge, edge) = (eaves + z, eaves - OVERHANG);
    for side in [1.0, -1.0] {
        let (end, out) = (side * (x + OVERHANG), side * (z + OVERHANG));
        let mut slope = [
            [-end, edge, out],
            [end, edge, out],
            [end, ridge, 0.0],
            [-end, ridge, 0.0],
        ]
        .map(|[x, y, z]| [x, y + 0.12, z]);
        shop.face(roof, &slope);
        slope.reverse();
        shop.face(gable, &slope.map(|[x, y, z]| [x, y - 0.12, z]));
        shop.face(
            gable,
            &[
                [side * x, eaves, side * z],
                [side * x, eaves, -side * z],
                [side * x, ridge, 0.0],
            ],
        );
    }
}

pub(super) fn church(noise: Noise) -> Scene {
    let mut shop = Workshop::default();
    let stone = shop.textured(courses("stone", noise, [214, 204, 184], 4.0), 4.0);
    let slate = shop.textured(courses("slate", noise, [84, 94, 112], 8.0), BAY);
    let (glass, door) = (
        shop.painted("glass", [44, 54, 80]),
        shop.painted("door", TIMBER),
    );
    shop.block(stone, [-9.0, FOOTING[0], -4.5], [9.0, 7.5, 4.5]);
    pitched_roof(&mut shop, [slate, stone], [9.0, 4.5], 7.5);
    for x in [-5.5, -1.5, 2.5, 6.5] {
        shop.block(glass, [x - 0.6, 2.5, -4.55], [x + 0.6, 6.0, 4.55]);
    }
    shop.block(stone, [-13.5, FOOTING[0], -2.75], [-8.0, 19.0, 2.75]);
    shop.block(glass, [-11.4, 15.0, -2.8], [-10.1, 17.6, 2.8]);
    shop.block(glass, [-13.55, 15.0, -0.65], [-7.95, 17.6, 0.65]);
    shop.block(door, [-11.7, 0.0, 2.7], [-9.8, 3.4, 2.85]);
    shop.turn(
        slate,
        [-10.75, 0.0],
        4,
        &[[3.8, 18.9], [4.5, 19.0], [2.4, 21.5], [0.0, 31.0]],
    );
    shop.into_scene("church")
}

pub(super) fn lighthouse(noise: Noise) -> Scene {
    const BANDS: u8 = 6;
    let mut shop = Workshop::default();
    let stone = shop.textured(courses("stone", noise, STONE, 4.0), 4.0);
    let bands = [
        shop.painted("white", [244, 242, 236]),
        shop.painted("red", [196, 48, 42]),
    ];
    let (iron, lamp) = (
        shop.painted("iron", [48, 52, 60]),
        shop.painted("lamp", [255, 232, 140]),
    );
    shop.turn(stone, [0.0; 2], 16, &[[10.5, -6.0], [9.5, 4.0], [6.0, 4.0]]);
    let ring = |band: u8| [6.4 - 0.42 * f64::from(band), 4.0 + 7.5 * f64::from(band)];
    for band in 0..BANDS {
        shop.turn(
            bands[usize::from(band % 2)],
            [0.0; 2],
            16,
            &[ring(band), ring(band + 1)],
        );
    }
    shop.turn(
        iron,
        [0.0; 2],
        16,
        &[ring(BANDS), [5.6, 50.0], [5.6, 51.2], [3.0, 51.2]],
    );
    shop.turn(lamp, [0.0; 2], 8, &[[3.0, 51.2], [3.0, 55.5]]);
    shop.turn(
        bands[1],
        [0.0; 2],
        16,
        &[[2.8, 55.5], [4.0, 55.5], [0.5, 58.5], [0.0, 62.0]],
    );
    shop.into_scene("lighthouse")
}
