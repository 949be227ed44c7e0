//! Keeps an entity for each plant and tuft within its cull distance of the camera. Bevy culls those to the
//! view, and draws the ones that share a mesh as instances.
//!
//! A cell is surveyed again when the camera has moved, and only the plants whose level changed are touched.

use std::collections::VecDeque;

use bevy::light::NotShadowCaster;
use bevy::math::DVec3;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use openacre_client::Cell;
use openacre_foliage::grass::Meadow;
use openacre_foliage::stored::{AppearanceView, LodModel};
use openacre_foliage::{Id, Instance};

use crate::library::{Library, Part};
use crate::loading::Fault;
use crate::stream::Budget;
use crate::viewer::Eye;
use crate::{EngineAsset, Plant, StreamSettings};

/// How far the camera moves between surveys of the cell under it, in metres.
const STRIDE: f64 = 2.0;
/// A further cell waits until it has moved this share of their distance.
const STRIDE_SHARE: f64 = 1.0 / 16.0;
const TUFTS_A_FRAME: usize = 2000;

/// Where plants are seen from.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct View {
    eye: DVec3,
    distance_scale: f32,
}

impl View {
    pub(crate) fn of(world: &World) -> Option<Self> {
        let distance_scale = world.resource::<StreamSettings>().foliage_distance;
        Some(Self {
            eye: world.resource::<Eye>().0?,
            distance_scale,
        })
    }

    fn differs(&self, earlier: Option<Self>, by: f64) -> bool {
        earlier.is_none_or(|it| {
            it.eye.distance(self.eye) > by || it.distance_scale != self.distance_scale
        })
    }
}

struct Level {
    from: f32,
    offset: Vec3,
    parts: Vec<Part>,
    engine_asset: Option<EngineAsset>,
}

/// A type of plant or grass in one cell.
struct Kind {
    name: Name,
    is_grass: bool,
    fade: [f32; 2],
    levels: Vec<Level>,
}

impl Kind {
    fn of(
        world: &mut World,
        library: &mut Library,
        cell: &Cell,
        look: &AppearanceView<'_>,
        is_grass: bool,
    ) -> Result<Self, Fault> {
        let mut levels = Vec::new();
        for lod in look.lods() {
            let (parts, engine_asset) = match lod.model {
                LodModel::Mesh(mesh) => (
                    library.model(world, cell, mesh, Mat3::IDENTITY, lod.materials)?,
                    None,
                ),
                LodModel::Engine(name) => (Vec::new(), Some(EngineAsset(name.into()))),
            };
            levels.push(Level {
                from: lod.distance,
                offset: lod.offset.into(),
                parts,
                engine_asset,
            });
        }
        Ok(Self {
            name: Name::new(look.name().to_owned()),
            is_grass,
            fade: look.fade(),
            levels,
        })
    }

    /// `None` if the plant is not drawn. Across the fade, those of high rank go first.
    fn level_of(&self, plant: &Instance, view: &View) -> Option<usize> {
        let distance = view.eye.distance(plant.position.into()) as f32 / view.distance_scale;
        let is_drawn = distance < self.fade[1].lerp(self.fade[0], plant.id.rank());
        is_drawn.then(|| {
            self.levels[1..]
                .iter()
                .take_while(|it| it.from <= distance)
                .count()
        })
    }
}

enum Change {
    Remove(Entity),
    /// A plant of this kind, at this level.
    Place(usize, usize, Instance),
}

/// The plants of one cell.
pub(crate) struct Planting {
    cell: Cell,
    root: Entity,
    /// The cell's batches, then its layers of grass.
    kinds: Vec<Kind>,
    /// The level and entity of each that is spawned, by kind and id.
    shown: HashMap<(usize, Id), (usize, Entity)>,
    changes: Vec<Change>,
    surveyed: Option<View>,
}

impl Planting {
    pub(crate) fn of(
        world: &mut World,
        library: &mut Library,
        cell: &Cell,
        root: Entity,
    ) -> Result<Option<Self>, Fault> {
        let mut kinds = Vec::new();
        for batch in cell.foliage()?.batches() {
            kinds.push(Kind::of(world, library, cell, &batch?.appearance(), false)?);
        }
        for layer in cell.lawn()?.iter().flat_map(|lawn| lawn.grass.layers()) {
            kinds.push(Kind::of(world, library, cell, &layer?.appearance(), true)?);
        }
        let (cell, shown, changes) = (cell.clone(), default(), Vec::new());
        Ok((!kinds.is_empty()).then_some(Self {
            cell,
            root,
            kinds,
            shown,
            changes,
            surveyed: None,
        }))
    }

    fn distance_to(&self, view: &View) -> f64 {
        self.cell
            .view()
            .bounds()
            .horizontal_distance(view.eye.into())
    }

    fn reaches(&self, kind: &Kind, view: &View) -> bool {
        self.distance_to(view) < f64::from(kind.fade[1] * view.distance_scale)
    }

    fn has_grass_near(&self, view: &View) -> bool {
        self.kinds
            .iter()
            .any(|kind| kind.is_grass && self.reaches(kind, view))
    }

    /// Lists the changes that make the entities right for `view`.
    pub(crate) fn survey(&mut self, view: &View, meadow: Option<&Meadow>) {
        let batches = self.cell.foliage().unwrap_or_default().batches();
        let (first_grass, origin) = (batches.len(), self.cell.view().origin());
        let near = batches
            .flatten()
            .zip(&self.kinds)
            .filter(|(_, kind)| self.reaches(kind, view));
        let mut plants: Vec<_> = near
            .flat_map(|(batch, _)| batch.instances(origin))
            .collect();
        let lawn = self
            .cell
            .lawn()
            .ok()
            .flatten()
            .filter(|_| self.has_grass_near(view));
        if let Some((meadow, lawn)) = meadow.zip(lawn) {
            let tufts = meadow.tufts().filter(|&(key, _)| key == lawn.key);
            plants.extend(tufts.map(|(_, tuft)| {
                let mut tuft = *tuft;
                tuft.species += first_grass as u32;
                tuft
            }));
        }

        let mut unwanted = std::mem::take(&mut self.shown);
        for plant in plants {
            let key @ (kind, _) = (plant.species as usize, plant.id);
            if let Some(level) = self.kinds[kind].level_of(&plant, view) {
                let known = unwanted.remove(&key);
                self.shown.extend(known.map(|known| (key, known)));
                if known.is_none_or(|(shown, _)| shown != level) {
                    self.changes.push(Change::Place(kind, level, plant));
                }
            }
        }
        self.changes.extend(
            unwanted
                .into_values()
                .map(|(_, entity)| Change::Remove(entity)),
        );
        self.surveyed = Some(*view);
    }

    /// Returns false if there was nothing to change.
    pub(crate) fn change_one(&mut self, world: &mut World) -> bool {
        let replaced = match self.changes.pop() {
            None => return false,
            Some(Change::Remove(entity)) => Some(entity),
            Some(Change::Place(kind, level, plant)) => {
                let entity = self.spawn(world, &self.kinds[kind], level, &plant);
                self.shown
                    .insert((kind, plant.id), (level, entity))
                    .map(|(_, old)| old)
            }
        };
        _ = replaced.map(|entity| world.try_despawn(entity));
        true
    }

    fn spawn(&self, world: &mut World, kind: &Kind, lod: usize, plant: &Instance) -> Entity {
        let pose = Transform {
            translation: (DVec3::from(plant.position) - DVec3::from(self.cell.view().origin()))
                .as_vec3(),
            rotation: Quat::from_array(plant.rotation),
            scale: plant.scale.into(),
        };
        let (level, marker) = (
            &kind.levels[lod],
            Plant {
                id: plant.id,
                lod,
                is_grass: kind.is_grass,
            },
        );
        let mut entity = world.spawn((
            marker,
            kind.name.clone(),
            pose,
            Visibility::Inherited,
            ChildOf(self.root),
        ));
        if let Some(asset) = &level.engine_asset {
            entity.insert(asset.clone());
        }
        let entity = entity.id();
        for part in &level.parts {
            let part = (
                part.clone(),
                Transform::from_translation(level.offset),
                ChildOf(entity),
            );
            if kind.is_grass {
                world.spawn((part, NotShadowCaster))
            } else {
                world.spawn(part)
            };
        }
        entity
    }
}

/// Keeps the plants of the loaded cells up to date, a cell at a time in turn.
#[derive(Default)]
pub(crate) struct Gardener {
    plantings: VecDeque<Planting>,
    meadow: Meadow,
    /// The view for which the meadow is complete.
    sown: Option<View>,
}

impl Gardener {
    pub(crate) fn adopt(&mut self, planting: Option<Planting>) {
        self.sown = self.sown.filter(|_| planting.is_none());
        self.plantings.extend(planting);
    }

    pub(crate) fn forget(&mut self, root: Entity) {
        self.plantings.retain(|planting| planting.root != root);
        self.sown = None;
    }

    pub(crate) fn tend(&mut self, world: &mut World, budget: &Budget) {
        let Some(view) = View::of(world) else {
            return;
        };
        self.plantings
            .retain(|planting| world.get_entity(planting.root).is_ok());
        if view.differs(self.sown, STRIDE) {
            self.sow(&view);
        }
        let mut unvisited = self.plantings.len();
        budget.spend(|| {
            while let Some(planting) = self.plantings.front_mut() {
                if planting.change_one(world) {
                    return true;
                } else if unvisited == 0 {
                    break;
                }
                unvisited -= 1;
                self.plantings.rotate_left(1);
                let next = &mut self.plantings[0];
                if view.differs(
                    next.surveyed,
                    STRIDE.max(next.distance_to(&view) * STRIDE_SHARE),
                ) {
                    next.survey(&view, Some(&self.meadow));
                    return true;
                }
            }
            false
        });
    }

    fn sow(&mut self, view: &View) {
        let mut camera = openacre_foliage::Camera::all_round(view.eye.into());
        camera.distance_scale = view.distance_scale;
        let near = self.plantings.iter().filter(|it| it.has_grass_near(view));
        let lawns: Vec<_> = near
            .filter_map(|it| it.cell.lawn().ok().flatten())
            .collect();
        let progress = self.meadow.update(&camera, &lawns, TUFTS_A_FRAME);
        let (generated, pending) = progress.map_or((0, 0), |it| (it.generated, it.pending));
        self.sown = (pending == 0).then_some(*view);
        for planting in &mut self.plantings {
            if generated > 0 && planting.has_grass_near(view) {
                planting.surveyed = None;
            }
        }
    }
}
