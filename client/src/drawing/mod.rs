//! What a camera should draw: the props, plants and grass in its view, each at the coarsest LOD that is
//! within a pixel of full detail, as instances that are ready to upload.
//!
//! ```
//! use openacre_client::drawing::{Camera, DrawList};
//!
//! # use openacre_client::worldpart::{Grid, MemoryStorage, WorldWriter};
//! # let grids = [Grid::new("near", 64.0, 256.0)];
//! # let world = WorldWriter::in_memory(&MemoryStorage::new(), &grids)?.commit()?.world;
//! # let client = openacre_client::Client::in_process(world, &Default::default())?;
//! let mut list = DrawList::default();
//! // Each frame, after `client.poll()`:
//! let camera = Camera::looking_at([0.0, 30.0, 0.0], [100.0, 20.0, 0.0], 60.0, 16.0 / 9.0);
//! list.update(&client, &camera, 1.0 / 60.0)?;
//! for draw in list.draws() {
//!     println!("{} of {:?}", draw.instances.len(), draw.shape);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod bintree;
mod cell;
mod cluster;
mod draw;
mod frustum;
mod ground;
mod model;
mod viewer;

use std::collections::BTreeSet;

pub use draw::{Draw, Instance, Kind, Shape};
pub use ground::Ground;
pub use openacre_foliage::Camera;
use openacre_foliage::Draws;
use openacre_foliage::grass::Meadow;
use openacre_mesh_core::stored::StoredError;
use rustc_hash::FxHashMap;
pub use viewer::{Holdings, Viewer};

use self::cell::PreparedCell;
use self::cluster::View;
use self::frustum::Frustum;
use self::model::Models;
use crate::{Asset, Cell, Client, ContentHash};

/// How a [`DrawList`] changes from frame to frame.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// How long one LOD takes to fade into another. With 0, every weight is 1. Default 0.25.
    pub fade_seconds: f32,
    /// An instance keeps its LOD until it is this share further away than it need be. Default 0.1.
    pub hysteresis: f32,
    /// The most tufts of grass that one update generates. With 0 there is no grass. Default 2,000.
    pub tufts_per_update: usize,
    /// Multiplies the LOD and cull distances of plants and grass. With 0 there are none. Default 1.
    pub foliage_distance: f32,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            fade_seconds: 0.25,
            hysteresis: 0.1,
            tufts_per_update: 2000,
            foliage_distance: 1.0,
        }
    }
}

/// An active cell that cannot be drawn.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cell {cell} cannot be drawn: {cause}")]
#[non_exhaustive]
pub struct DrawError {
    /// Its id.
    pub cell: String,
    /// What is wrong with it.
    pub cause: StoredError,
}

/// What one camera draws. Keep one for each camera, since it remembers each instance's LOD.
///
/// It takes 76 bytes for each prop and plant of the active cells, and 52 more for each that is in view.
#[derive(Default)]
pub struct DrawList {
    /// May be changed at any time.
    pub settings: Settings,
    models: Models,
    cells: FxHashMap<ContentHash, PreparedCell>,
    /// Each with its distance, nearest first.
    in_view: Vec<(f64, Cell)>,
    /// The props that the game has hidden, by cell.
    hidden: BTreeSet<(ContentHash, usize)>,
    meadow: Meadow,
    tufts: Draws,
    is_growing: bool,
    /// For a [`Viewer`], which has no engine to load assets.
    uses_stand_ins: bool,
    frame: u64,
}

impl DrawList {
    /// Chooses what to draw of the client's active cells. `seconds` is the time since the last update.
    ///
    /// # Errors
    /// Once for a cell that is malformed. All else is listed all the same.
    pub fn update(
        &mut self,
        client: &Client,
        camera: &Camera,
        seconds: f32,
    ) -> Result<(), DrawError> {
        let levels_of = |asset| client.levels_of(asset);
        self.choose(client.active_cells(), &levels_of, camera, seconds)
    }

    fn choose<'a>(
        &mut self,
        active: impl Iterator<Item = &'a Cell>,
        levels_of: &dyn Fn(ContentHash) -> &'a [Asset],
        camera: &Camera,
        seconds: f32,
    ) -> Result<(), DrawError> {
        self.frame += 1;
        let frustum = Frustum::of(camera);
        let outcome = self.follow_cells(active, camera, &frustum);
        self.models.start_frame(levels_of);
        let mut for_foliage = camera.clone();
        for_foliage.distance_scale *= self.settings.foliage_distance;
        let view = View {
            frustum,
            frame: self.frame,
            sway: camera.sway,
            distance_scale: camera.distance_scale,
            foliage_scale: for_foliage.distance_scale,
            hysteresis: 1.0 + self.settings.hysteresis.max(0.0),
            fade_step: match self.settings.fade_seconds {
                fade if fade > 0.0 => seconds.max(0.0) / fade,
                _ => 1.0,
            },
        };
        for (_, cell) in &self.in_view {
            let prepared = self.cells.get_mut(&cell.hash()).expect("it is active");
            prepared.draw(camera.eye, &view, &mut self.models);
        }
        self.draw_grass(&for_foliage);
        outcome
    }

    /// A draw for each LOD of each model that has instances in view. In each, nearer cells come first.
    pub fn draws(&self) -> impl Iterator<Item = Draw<'_>> {
        self.models.draws()
    }

    /// The ground in view, nearest first.
    pub fn ground(&self) -> impl Iterator<Item = Ground<'_>> {
        (self.in_view.iter()).filter_map(|(_, cell)| self.cells[&cell.hash()].ground.of(cell))
    }

    /// Of all the draws and the ground.
    pub fn triangles(&self) -> u64 {
        let ground = self.ground().map(|it| it.triangles.len() as u64);
        self.draws().map(|it| it.triangles()).chain(ground).sum()
    }

    /// Hides or shows one prop of a cell's revision, by its number there, from the next update on. It is for
    /// a prop that the game has picked up, or draws itself.
    pub fn set_hidden(&mut self, cell: ContentHash, prop: usize, is_hidden: bool) {
        let has_changed = if is_hidden {
            self.hidden.insert((cell, prop))
        } else {
            self.hidden.remove(&(cell, prop))
        };
        if has_changed && let Some(prepared) = self.cells.get_mut(&cell) {
            prepared.is_stale = true;
        }
    }

    /// Whether grass in range has yet to be generated.
    pub fn is_growing(&self) -> bool {
        self.is_growing
    }

    fn follow_cells<'a>(
        &mut self,
        active: impl Iterator<Item = &'a Cell>,
        camera: &Camera,
        frustum: &Frustum,
    ) -> Result<(), DrawError> {
        let mut outcome = Ok(());
        self.in_view.clear();
        for cell in active {
            let prepared =
                (self.cells.entry(cell.hash())).or_insert_with(|| PreparedCell::empty(cell));
            if prepared.is_stale {
                let stale = std::mem::replace(prepared, PreparedCell::empty(cell));
                let is_hidden = |prop| self.hidden.contains(&(cell.hash(), prop));
                if let Err(cause) = prepared.fill(&is_hidden, self.uses_stand_ins, &mut self.models)
                {
                    let cell = cell.id().to_owned();
                    outcome = Err(DrawError { cell, cause });
                }
                stale.release(&mut self.models);
            }
            prepared.last_active = self.frame;
            if prepared.may_be_seen(camera, frustum) {
                let distance = prepared.bounds.horizontal_distance(camera.eye);
                self.in_view.push((distance, cell.clone()));
            }
        }
        (self.in_view)
            .sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then_with(|| a.1.id().cmp(b.1.id())));
        let gone = self.cells.extract_if(|_, it| it.last_active != self.frame);
        gone.for_each(|(_, cell)| cell.release(&mut self.models));
        outcome
    }

    fn draw_grass(&mut self, camera: &Camera) {
        let budget = self.settings.tufts_per_update;
        let grassy = (self.cells.values()).filter(|it| budget > 0 && it.has_grass_near(camera));
        let (cells, lawns): (Vec<_>, Vec<_>) = grassy
            .filter_map(|it| Some((it, it.cell.lawn().ok()??)))
            .unzip();
        // Each layer was checked when its cell was prepared.
        let progress = self.meadow.update(camera, &lawns, budget);
        self.is_growing = progress.is_ok_and(|it| it.pending > 0);
        for (cell, lawn) in cells.iter().zip(&lawns) {
            for (layer, &model) in cell.grass.iter().enumerate() {
                self.tufts.clear();
                self.meadow.cull(lawn, layer, camera, &mut self.tufts);
                for (lod, step) in self.models[model].steps.iter_mut().rev().enumerate() {
                    let tufts = self.tufts.matrices(lod).iter();
                    (step.instances).extend(tufts.map(|&rows| Instance { rows, weight: 1.0 }));
                }
            }
        }
    }
}

impl std::fmt::Debug for DrawList {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "DrawList({} draws)", self.draws().count())
    }
}
