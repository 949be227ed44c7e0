//! A small world with a ridge that agents must walk round, until someone digs through it.

use openacre_foliage::{Band, Species};
use openacre_mesh_core::{Heightfield, Raster, Samples};

use super::noise::{Noise, smoothstep};
use super::{nature, textures};
use crate::source::{Foliage, Grid, Input, Navmesh, PaintLayer, Terrain, WorldSource};

const SAMPLES: usize = 129;
const SPACING: f32 = 2.0;

/// Woods of 256 m at about y = 10, with navigation. A ridge too steep to climb runs along x = 128,
/// from the northern edge to z = 200. It has the paint layer `rock`.
pub fn ridge(seed: u64) -> WorldSource {
    let (noise, mut source) = (Noise::new(seed), WorldSource::default());
    let points = || {
        (0..SAMPLES * SAMPLES)
            .map(|it| [it % SAMPLES, it / SAMPLES].map(|step| step as f32 * SPACING))
    };
    let crest = |point @ [x, z]: [f32; 2]| {
        let away = (x - 128.0 + 5.0 * noise.layered(point, 40.0, 3)).hypot((z - 190.0).max(0.0));
        smoothstep(24.0, 3.0, away)
    };
    let height = |point| {
        10.0 + 0.5 * noise.other(1).layered(point, 50.0, 2)
            + crest(point) * (27.0 + 9.0 * noise.other(2).layered(point, 30.0, 4))
    };
    let field = Heightfield::new(
        SAMPLES,
        SAMPLES,
        Samples::F32(points().map(height).collect()),
    );
    let rock = Raster::from_u8(
        SAMPLES,
        SAMPLES,
        points()
            .map(|it| (smoothstep(0.0, 0.12, crest(it)) * 255.0) as u8)
            .collect(),
    );

    let terrain = source
        .terrain
        .insert(Terrain::new(Input::memory(field.expect("the size fits"))));
    (terrain.spacing, terrain.material) = (Some([SPACING.into(); 2]), Some("grass".into()));
    terrain
        .paint
        .push_mut(PaintLayer::new(
            "rock",
            Input::memory(rock.expect("the size fits")),
        ))
        .material = Some("rock".into());
    let mut pine = Species::new("pine", 15.0);
    (pine.collision_radius, pine.scale, pine.avoid) =
        (0.45, Band::new(0.6, 1.0), vec!["rock".into()]);
    pine.noise = Some(openacre_foliage::Noise::new(60.0, 0.5));
    source.foliage.push(Foliage::new(
        pine,
        Input::memory(nature::pine([40, 82, 56])),
    ));
    source.grids.push(Grid::new("near", 64.0, 256.0));
    (source.seed, source.materials, source.navmesh) = (
        seed,
        textures::ground_materials(noise),
        Some(Navmesh::default()),
    );
    source
}
