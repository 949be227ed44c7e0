//! A generated world to try things on: a coast under mountains, with villages, roads, forests and meadows.
//!
//! The same seed gives the same world on every platform.

mod buildings;
mod cover;
mod land;
mod nature;
mod noise;
mod ridge;
mod roads;
mod sea;
mod shapes;
mod textures;
mod villages;

pub(crate) use buildings::cottage;
pub(crate) use nature::pine;
pub(crate) use noise::{Noise, smoothstep};
pub use ridge::ridge;

use crate::source::{Grid, WorldSource};
use land::Land;

/// The world runs from 0 to this along x and along z, in metres. The sea lies at y = 0.
pub const SIDE: f64 = 3072.0;

/// Generates the world, in memory. It has the grids `near` and `far`, and an entity of class
/// `spawn` in each village: `spawn/0`, `spawn/1` and so on, in the order that the road visits them.
pub fn world(seed: u64) -> WorldSource {
    let _span = tracing::info_span!("generate").entered();
    let noise = Noise::new(seed);
    let mut land = Land::raise(noise);
    let villages = villages::found(&mut land, seed);
    let roads = roads::build(&mut land, &villages);

    let mut source = WorldSource::default();
    source.seed = seed;
    source.grids = vec![
        Grid::new("near", 64.0, 384.0),
        Grid::new("far", 512.0, 2048.0),
    ];
    source.materials = textures::ground_materials(noise);
    source.entities = villages::spawn_points(&villages);
    let cover = cover::Cover {
        land: &land,
        villages: &villages,
        roads: &roads,
        noise,
    };
    source.terrain = Some(cover.terrain());
    source.props = [
        villages::houses(&cover, seed),
        villages::landmark(&land, noise),
        nature::boulders(&cover, seed),
        sea::tiles(&land),
    ]
    .concat();
    nature::plant(&mut source, &cover);
    source
}
