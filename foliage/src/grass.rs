//! Grass, generated round the camera from the masks that cells hold. It is never stored as
//! instances, and is the same each time one returns.
//!
//! Each frame, call [`Meadow::update`] with the cells near the camera, then [`Meadow::cull`] for each.

use std::collections::BTreeMap;

use glam::{DVec3, Quat, Vec3};
use openacre_sections::TerrainView;

use crate::chance::{Purpose, share};
use crate::pattern::DENSITY;
use crate::stored::{GrassLayer, GrassView, Picker, StoredError};
use crate::{Area, Camera, Draws, Id, Instance};

/// Grass is generated in squares of this many spacings.
const PATCH_SIDE: f64 = 20.0;
/// What one such square costs of a budget.
const PATCH_COST: usize = (PATCH_SIDE * PATCH_SIDE * DENSITY) as usize;
/// The ground's slope is measured this far to each side of a tuft, in metres.
const SLOPE_STEP: f32 = 0.25;

/// A loaded cell that has grass.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Lawn<'a> {
    /// Differs between cells, and between revisions of one: part of the cell's hash will do.
    pub key: u64,
    /// The cell's origin.
    pub origin: [f64; 3],
    /// Its grass.
    pub grass: GrassView<'a>,
    /// Its ground.
    pub terrain: TerrainView<'a>,
}

impl<'a> Lawn<'a> {
    /// A cell's grass on its ground. `key` must differ between cells, and between revisions of one.
    pub const fn new(
        key: u64,
        origin: [f64; 3],
        grass: GrassView<'a>,
        terrain: TerrainView<'a>,
    ) -> Self {
        Self {
            key,
            origin,
            grass,
            terrain,
        }
    }
}

/// What one [`Meadow::update`] did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many tufts it made.
    pub generated: usize,
    /// How many squares in range are still bare, for want of budget.
    pub pending: usize,
}

/// The cell's key, the layer, and the square.
type PatchKey = (u64, usize, [i32; 2]);

#[derive(Clone, Debug)]
struct Patch {
    /// The box round the roots.
    roots: [[f64; 3]; 2],
    tufts: Vec<Instance>,
    last_wanted: u64,
}

/// The grass round one camera.
#[derive(Clone, Debug, Default)]
pub struct Meadow {
    patches: BTreeMap<PatchKey, Patch>,
    frame: u64,
}

impl Meadow {
    /// Generates grass that has come into range, nearest first, and drops what has left it or
    /// whose cell is not among `lawns`.
    ///
    /// At most `budget` tufts are tried. Work goes in squares of about 270, and one is always done.
    ///
    /// # Errors
    /// If a lawn's grass is malformed.
    pub fn update(
        &mut self,
        camera: &Camera,
        lawns: &[Lawn<'_>],
        budget: usize,
    ) -> Result<Progress, StoredError> {
        self.frame += 1;
        let (eye, mut missing) = ([camera.eye[0], camera.eye[2]], Vec::new());
        for lawn in lawns {
            for (place, layer) in lawn.grass.layers().enumerate() {
                let layer = layer?;
                let side = f64::from(layer.placement().spacing) * PATCH_SIDE;
                let range = f64::from(layer.appearance().fade()[1] * camera.distance_scale);
                // A square is kept a little past the range, so that a camera at rest costs nothing.
                let Some(near) = layer
                    .area(lawn.origin)
                    .overlap(&Area::new(eye, eye).grown(range + side))
                else {
                    continue;
                };
                let [first, last] =
                    [near.min, near.max].map(|end| end.map(|at| (at / side).floor() as i32));
                for square in
                    (first[1]..=last[1]).flat_map(|z| (first[0]..=last[0]).map(move |x| [x, z]))
                {
                    let (key, area) = ((lawn.key, place, square), Area::tile(square, side));
                    match (self.patches.get_mut(&key), area.distance(eye)) {
                        (Some(patch), distance) if distance <= range + side => {
                            patch.last_wanted = self.frame
                        }
                        (None, distance) if distance <= range => {
                            missing.push((distance, key, area, lawn, layer))
                        }
                        _ => {}
                    }
                }
            }
        }
        self.patches
            .retain(|_, patch| patch.last_wanted == self.frame);
        missing.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
        let affordable = (budget / PATCH_COST).max(1).min(missing.len());
        let mut progress = Progress {
            generated: 0,
            pending: missing.len() - affordable,
        };
        for (_, key, area, lawn, layer) in missing.drain(..affordable) {
            let tufts = sow(lawn, &layer, key.1 as u32, area);
            let roots = || tufts.iter().map(|tuft| DVec3::from(tuft.position));
            let roots = [
                roots().fold(DVec3::MAX, DVec3::min).into(),
                roots().fold(DVec3::MIN, DVec3::max).into(),
            ];
            progress.generated += tufts.len();
            self.patches.insert(
                key,
                Patch {
                    roots,
                    tufts,
                    last_wanted: self.frame,
                },
            );
        }
        Ok(progress)
    }

    /// Adds to `draws` the tufts of one of a cell's layers that `camera` sees.
    pub fn cull(&self, lawn: &Lawn<'_>, layer: usize, camera: &Camera, draws: &mut Draws) {
        let Some(Ok(grass)) = lawn.grass.layers().nth(layer) else {
            return;
        };
        let (picker, largest) = (
            Picker::new(&grass.appearance(), camera),
            grass.placement().stance.scale[1],
        );
        let patches = self
            .patches
            .range((lawn.key, layer, [i32::MIN; 2])..=(lawn.key, layer, [i32::MAX; 2]));
        let is_seen = |patch: &&Patch| {
            !patch.tufts.is_empty()
                && picker.may_draw(patch.roots.map(|end| camera.offset_of(end)), largest)
        };
        for tuft in patches
            .map(|(_, patch)| patch)
            .filter(is_seen)
            .flat_map(|patch| &patch.tufts)
        {
            let pose = || (Quat::from_array(tuft.rotation), tuft.scale.into());
            picker.draw(tuft.id, camera.offset_of(tuft.position), pose, draws);
        }
    }

    /// Every tuft that is held, with its cell's key. `species` is its layer in that cell.
    pub fn tufts(&self) -> impl Iterator<Item = (u64, &Instance)> {
        self.patches
            .iter()
            .flat_map(|(key, patch)| patch.tufts.iter().map(|tuft| (key.0, tuft)))
    }
}

fn sow(lawn: &Lawn<'_>, layer: &GrassLayer<'_>, species: u32, square: Area) -> Vec<Instance> {
    let (mut tufts, placement) = (Vec::new(), layer.placement());
    let Some(area) = layer.area(lawn.origin).overlap(&square) else {
        return tufts;
    };
    placement.pattern().for_each(area, |id, [x, z]| {
        let local = [(x - lawn.origin[0]) as f32, (z - lawn.origin[2]) as f32];
        if share(id, Purpose::Thinning) < layer.cover_at(local)
            && let Some(height) = lawn.terrain.height_at(local[0], local[1])
        {
            let is_aligned = placement.stance.align != 0.0;
            let normal = if is_aligned {
                normal_at(&lawn.terrain, local, height)
            } else {
                [0.0, 1.0, 0.0]
            };
            tufts.push(placement.stance.plant(
                Id(id),
                species,
                [x, lawn.origin[1] + f64::from(height), z],
                normal,
                1.0,
            ));
        }
    });
    tufts
}

fn normal_at(terrain: &TerrainView<'_>, [x, z]: [f32; 2], height: f32) -> [f32; 3] {
    let rise = |[dx, dz]: [f32; 2]| {
        let ahead = terrain.height_at(x + dx, z + dz).map(|it| it - height);
        ahead
            .or_else(|| Some(height - terrain.height_at(x - dx, z - dz)?))
            .unwrap_or(0.0)
    };
    Vec3::new(
        -rise([SLOPE_STEP, 0.0]),
        SLOPE_STEP,
        -rise([0.0, SLOPE_STEP]),
    )
    .normalize_or(Vec3::Y)
    .into()
}
