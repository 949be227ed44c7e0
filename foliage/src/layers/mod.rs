//! Layers of plants, kept apart so that regenerating one cannot disturb another.
//!
//! A later layer's entry hides any earlier plant with its id: scattered, then imported, then by hand.

mod editor;

use std::collections::BTreeMap;

use glam::DQuat;

pub use editor::{Brush, Editor, HandEdits};

use crate::stance::lean;
use crate::{Area, Error, ErrorKind, Id, Instance, Site};

/// Where a layer's plants came from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum LayerKind {
    /// From scatter.
    Procedural,
    /// From another program.
    Imported,
    /// From an [`Editor`].
    #[default]
    Hand,
}

/// What an entry's pose is measured from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Anchor {
    /// The ground: y is the height above it, and the type's alignment is still to be applied. Where
    /// there is no ground the plant does not show, but is kept.
    Ground,
    /// The world.
    Fixed,
    /// Nothing: the plant with this id is deleted.
    Deleted,
}

/// One plant of a layer, or the deletion of one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Entry {
    /// The name of its type.
    pub species: String,
    /// What the rest is measured from.
    pub anchor: Anchor,
    /// In metres.
    pub position: [f64; 3],
    /// A quaternion: x, y, z, w.
    pub rotation: [f32; 4],
    /// Along its own axes.
    pub scale: [f32; 3],
}

/// Short numbers make short lines in a layer file. Adding zero turns -0 into 0.
fn rounded(value: f64, per_unit: f64) -> f64 {
    (value * per_unit).round() / per_unit + 0.0
}

impl Entry {
    /// A plant's pose as it is given, to a tenth of a millimetre.
    pub fn new(species: impl Into<String>, anchor: Anchor, plant: &Instance) -> Self {
        let short = |part: f32| rounded(part.into(), 1e5) as f32;
        Self {
            species: species.into(),
            anchor,
            position: plant.position.map(|at| rounded(at, 1e4)),
            rotation: plant.rotation.map(short),
            scale: plant.scale.map(short),
        }
    }

    /// A plant that stands as given now, and from now on follows the ground. If there is no ground
    /// under it, it is fixed.
    ///
    /// # Errors
    /// If the site lacks its type, or its pose is out of range.
    pub fn following(site: &Site<'_>, plant: &Instance) -> Result<Self, Error> {
        let species = site.species.get(plant.species as usize);
        let species = species.ok_or_else(|| {
            Error::new("type", format!("there is no type number {}", plant.species))
                .of_kind(ErrorKind::NoSuchSpecies)
        })?;
        check_pose(plant)?;
        let Some(ground) = site.surface.ground(plant.position_xz()) else {
            return Ok(Self::new(&species.name, Anchor::Fixed, plant));
        };
        let mut relative = *plant;
        relative.position[1] -= ground.height;
        relative.rotation = turned(
            lean(ground.normal, species.align as f32).inverse(),
            plant.rotation,
        );
        Ok(Self::new(&species.name, Anchor::Ground, &relative))
    }

    /// Its x and z.
    pub fn position_xz(&self) -> [f64; 2] {
        [self.position[0], self.position[2]]
    }

    /// The plant as it stands on a site; `None` if it is deleted or has lost its ground.
    ///
    /// # Errors
    /// If the site has no type of its name.
    pub fn plant(&self, id: Id, site: &Site<'_>) -> Result<Option<Instance>, Error> {
        if self.anchor == Anchor::Deleted {
            return Ok(None);
        }
        let species = site.species_named(&self.species)?;
        let mut plant = Instance {
            id,
            species,
            position: self.position,
            rotation: self.rotation,
            scale: self.scale,
        };
        let mut frame = DQuat::IDENTITY;
        if self.anchor == Anchor::Ground {
            let Some(ground) = site.surface.ground(self.position_xz()) else {
                return Ok(None);
            };
            plant.position[1] += ground.height;
            frame = lean(ground.normal, site.species[species as usize].align as f32);
        }
        plant.rotation = turned(frame, plant.rotation);
        Ok(Some(plant))
    }
}

fn turned(outer: DQuat, inner: [f32; 4]) -> [f32; 4] {
    (outer * DQuat::from_array(inner.map(f64::from)))
        .normalize()
        .to_array()
        .map(|part| part as f32)
}

pub(crate) fn check_pose(plant: &Instance) -> Result<(), Error> {
    let length = plant
        .rotation
        .iter()
        .map(|part| part * part)
        .sum::<f32>()
        .sqrt();
    if !plant.position.iter().all(|at| at.abs() <= 1e9) {
        Err(Error::new(
            "position",
            format!("{:?} is not within 1e9 m of the origin", plant.position),
        ))
    } else if !(0.9..=1.1).contains(&length) {
        Err(Error::new(
            "rotation",
            format!("{:?} is not a quaternion of length 1", plant.rotation),
        ))
    } else if !plant.scale.iter().all(|factor| factor.abs() <= 60_000.0) {
        Err(Error::new(
            "scale",
            format!("{:?} is not within 60000", plant.scale),
        ))
    } else {
        Ok(())
    }
}

/// Plants and deletions, by id.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Layer {
    /// Where they came from.
    pub kind: LayerKind,
    /// In order of id, as the layer's file is.
    pub entries: BTreeMap<Id, Entry>,
}

impl Layer {
    /// An empty one.
    pub fn new(kind: LayerKind) -> Self {
        Self {
            kind,
            entries: BTreeMap::new(),
        }
    }
}

/// All the layers of one world.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Layers {
    /// Scattered plants that change only where they are regenerated. With `None`, the default, they
    /// are scattered afresh whenever they are asked for.
    pub procedural: Option<Layer>,
    /// Plants from other programs.
    pub imported: Vec<Layer>,
    /// Additions, moves and deletions.
    pub hand: Layer,
}

impl Layers {
    /// The stored layers, from the top down.
    fn stack(&self) -> impl Iterator<Item = &Layer> {
        std::iter::once(&self.hand)
            .chain(self.imported.iter().rev())
            .chain(&self.procedural)
    }

    /// The uppermost entry with this id.
    pub fn entry(&self, id: Id) -> Option<&Entry> {
        self.stack().find_map(|layer| layer.entries.get(&id))
    }

    /// Each id's uppermost entry, deletions included.
    pub fn entries(&self) -> impl Iterator<Item = (Id, &Entry)> {
        self.entries_where(|_| true)
    }

    fn entries_where(&self, keeps: impl Fn(&Entry) -> bool) -> impl Iterator<Item = (Id, &Entry)> {
        let all = self.stack().enumerate().flat_map(|(depth, layer)| {
            layer
                .entries
                .iter()
                .map(move |(&id, entry)| (depth, id, entry))
        });
        all.filter(move |&(depth, id, entry)| {
            keeps(entry)
                && !self
                    .stack()
                    .take(depth)
                    .any(|above| above.entries.contains_key(&id))
        })
        .map(|(_, id, entry)| (id, entry))
    }

    /// Whether a scattered plant stands: no entry hides it, no clearing takes it, and it has its ground.
    pub fn shows_scattered(&self, site: &Site<'_>, plant: &Instance) -> bool {
        self.entry(plant.id).is_none() && !site.is_cleared(plant) && !site.is_uprooted(plant, true)
    }

    /// The same for the plant of an [entry](Self::entries).
    pub fn shows_stored(&self, site: &Site<'_>, plant: &Instance) -> bool {
        (self.hand.entries.contains_key(&plant.id) || !site.is_cleared(plant))
            && !site.is_uprooted(plant, false)
    }

    /// The plants that stand in `area`, in order of id. An entry whose type the site lacks is left out.
    ///
    /// # Errors
    /// As [`Site::scatter`].
    pub fn plants(&self, site: &Site<'_>, area: Area) -> Result<Vec<Instance>, Error> {
        let mut plants = if self.procedural.is_none() {
            site.scatter(area)?
        } else {
            Vec::new()
        };
        plants.retain(|plant| self.shows_scattered(site, plant));
        for (id, entry) in self.entries_where(|entry| area.contains(entry.position_xz())) {
            let plant = entry.plant(id, site).ok().flatten();
            plants.extend(plant.filter(|it| self.shows_stored(site, it)));
        }
        plants.sort_unstable_by_key(|plant| plant.id);
        Ok(plants)
    }

    /// The plant with this id, if it stands.
    ///
    /// # Errors
    /// If the site has no type of the plant's name, or cannot be scattered.
    pub fn plant(&self, site: &Site<'_>, id: Id) -> Result<Option<Instance>, Error> {
        if let Some(entry) = self.entry(id) {
            return entry.plant(id, site);
        }
        for original in site.scattered_positions(id) {
            let near = self.plants(site, Area::new(original, original).grown(0.001))?;
            if let Some(&plant) = near.iter().find(|plant| plant.id == id) {
                return Ok(Some(plant));
            }
        }
        Ok(None)
    }

    /// The x and z at which a plant would stand but for the hand layer; `None` if only that layer has it.
    pub fn original_position(&self, site: &Site<'_>, id: Id) -> Option<[f64; 2]> {
        let below = self
            .stack()
            .skip(1)
            .find_map(|layer| layer.entries.get(&id));
        below
            .map(Entry::position_xz)
            .or_else(|| site.scattered_positions(id).next())
    }
}
