//! Changes layers, with undo. A step that fails changes nothing.

use super::{Anchor, Entry, Layers};
use crate::chance::{Purpose, join, of_text, share};
use crate::{Area, Error, ErrorKind, Id, Index, Instance, Region, Site, Species};

/// Whether regeneration spares what was done by hand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum HandEdits {
    /// Additions, moves and deletions stay.
    Keep,
    /// Those inside the region are dropped. A plant that was moved out of it stays where it is.
    Discard,
}

/// What a stroke paints or erases.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Brush {
    /// Where.
    pub region: Region,
    /// The share of plants that are placed or removed, from 0 to 1. Default 1.
    pub strength: f32,
    /// Strokes with different seeds choose different places, and so fill each other's gaps. Default 0.
    pub seed: u64,
    /// Metres between painted plants. Default: the type's spacing.
    pub spacing: Option<f64>,
    /// Whether painting obeys the type's rules, exclusions and props. Default false.
    pub obeys_rules: bool,
}

impl Brush {
    /// At full strength.
    pub fn new(region: Region) -> Self {
        Self {
            region,
            strength: 1.0,
            seed: 0,
            spacing: None,
            obeys_rules: false,
        }
    }

    fn touches(&self, plant: &Instance) -> bool {
        self.region.contains(plant.position_xz())
            && share(plant.id.0 ^ self.seed, Purpose::Brush) < self.strength
    }

    /// A little more than its bounds, whose upper edges an area would leave out.
    fn area(&self) -> Area {
        self.region.bounds().grown(0.001)
    }
}

/// What one id's entry is to become.
#[derive(Clone, Debug)]
struct Change {
    is_by_hand: bool,
    id: Id,
    entry: Option<Entry>,
}

impl Change {
    fn by_hand(id: Id, entry: Option<Entry>) -> Self {
        Self {
            is_by_hand: true,
            id,
            entry,
        }
    }
}

/// Layers, and the history of their changes. The ground is no part of that history: each call
/// takes the site as it is now.
#[derive(Clone, Debug, Default)]
pub struct Editor {
    layers: Layers,
    done: Vec<Vec<Change>>,
    undone: Vec<Vec<Change>>,
}

impl Editor {
    /// With no history.
    pub fn new(layers: Layers) -> Self {
        Self {
            layers,
            ..Self::default()
        }
    }

    /// The layers as they are now.
    pub fn layers(&self) -> &Layers {
        &self.layers
    }

    /// Drops the history.
    pub fn into_layers(self) -> Layers {
        self.layers
    }

    /// Makes the changes, and returns those that take them back.
    fn apply(&mut self, mut changes: Vec<Change>) -> Vec<Change> {
        changes.retain_mut(|change| {
            let layer = match &mut self.layers.procedural {
                Some(layer) if !change.is_by_hand => layer,
                _ => &mut self.layers.hand,
            };
            if layer.entries.get(&change.id) == change.entry.as_ref() {
                return false;
            }
            change.entry = match change.entry.take() {
                Some(entry) => layer.entries.insert(change.id, entry),
                None => layer.entries.remove(&change.id),
            };
            true
        });
        changes.reverse();
        changes
    }

    /// Returns how many entries changed. A step that changes none is not recorded.
    fn step(&mut self, changes: Vec<Change>) -> usize {
        let back = self.apply(changes);
        let count = back.len();
        if count > 0 {
            self.done.push(back);
            self.undone.clear();
        }
        count
    }

    /// Takes back the last step. False if there is none.
    pub fn undo(&mut self) -> bool {
        let forth = self.done.pop().map(|step| self.apply(step));
        forth.map(|step| self.undone.push(step)).is_some()
    }

    /// Makes the last undone step again. False if there is none.
    pub fn redo(&mut self) -> bool {
        let back = self.undone.pop().map(|step| self.apply(step));
        back.map(|step| self.done.push(step)).is_some()
    }

    /// Adds a plant where `plant` stands, under a new id, which is returned. It follows the ground.
    /// The id comes from its type and place, so two people's additions do not clash in a merge.
    ///
    /// # Errors
    /// If the site lacks its type, or its pose is out of range.
    pub fn add(&mut self, site: &Site<'_>, plant: &Instance) -> Result<Id, Error> {
        let entry = Entry::following(site, plant)?;
        let mut id = entry
            .position_xz()
            .iter()
            .fold(of_text(0, &entry.species), |hash, at| {
                join(hash, at.to_bits())
            });
        while self.layers.entry(Id(id)).is_some() {
            id = join(id, 0);
        }
        self.step(vec![Change::by_hand(Id(id), Some(entry))]);
        Ok(Id(id))
    }

    fn standing(&self, site: &Site<'_>, id: Id) -> Result<Instance, Error> {
        self.layers.plant(site, id)?.ok_or_else(|| {
            Error::new("id", format!("no plant is named {id}")).of_kind(ErrorKind::NoSuchPlant)
        })
    }

    /// Gives the plants with these ids these poses and types: moves, turns or scales them.
    ///
    /// # Errors
    /// As [`Self::add`], or if no such plant stands. Nothing then changes.
    pub fn place(&mut self, site: &Site<'_>, plants: &[Instance]) -> Result<(), Error> {
        let change = |plant: &Instance| {
            self.standing(site, plant.id)?;
            Ok(Change::by_hand(
                plant.id,
                Some(Entry::following(site, plant)?),
            ))
        };
        let changes = plants.iter().map(change).collect::<Result<_, Error>>()?;
        self.step(changes);
        Ok(())
    }

    /// Deletes plants. A scattered or imported one stays deleted, whatever is regenerated.
    ///
    /// # Errors
    /// If no such plant stands. Nothing then changes.
    pub fn delete(&mut self, site: &Site<'_>, ids: &[Id]) -> Result<(), Error> {
        let changes = ids.iter().map(|&id| {
            Ok(self.deletion(
                site,
                id,
                &site.species[self.standing(site, id)?.species as usize].name,
            ))
        });
        let changes = changes.collect::<Result<_, Error>>()?;
        self.step(changes);
        Ok(())
    }

    fn deletion(&self, site: &Site<'_>, id: Id, species: &str) -> Change {
        let original = self.layers.original_position(site, id);
        Change::by_hand(
            id,
            original.map(|[x, z]| {
                Entry::new(species, Anchor::Deleted, &Instance::new(id, 0, [x, 0.0, z]))
            }),
        )
    }

    /// Plants one type under a brush, at its spacing from all of that type. Returns how many.
    ///
    /// # Errors
    /// If the site lacks the type, neither it nor the brush has a spacing, or [`Site::scatter`] fails.
    pub fn paint(&mut self, site: &Site<'_>, species: u32, brush: &Brush) -> Result<usize, Error> {
        let own = site.species.get(species as usize).ok_or_else(|| {
            Error::new("type", format!("there is no type number {species}"))
                .of_kind(ErrorKind::NoSuchSpecies)
        })?;
        let spacing = brush.spacing.or(own.least_distance());
        let spacing = spacing.ok_or_else(|| {
            Error::new(
                "spacing",
                format!("{:?} has none, so the brush needs one", own.name),
            )
        })?;
        let Species {
            scale,
            turn,
            tilt,
            align,
            sink,
            ..
        } = *own;
        let free = Species {
            scale,
            turn,
            tilt,
            align,
            sink,
            avoid_props: false,
            on_props: own.on_props.clone(),
            on_dug_ground: true,
            ..Species::new(&own.name, spacing)
        };
        let ruled = Species {
            spacing: Some(spacing),
            shade_radius: 0.0,
            ..own.clone()
        };
        let (kinds, exclusions) = if brush.obeys_rules {
            ([ruled], site.exclusions)
        } else {
            ([free], &[][..])
        };
        let stroke = Site {
            seed: join(site.seed, brush.seed),
            species: &kinds,
            exclusions,
            ..*site
        };
        let candidates = stroke.scatter(brush.area())?;

        let mut others = self.layers.plants(site, brush.area().grown(spacing))?;
        others.retain(|plant| plant.species == species);
        others.iter_mut().for_each(|plant| plant.position[1] = 0.0);
        let others = Index::new(&others, &[]);
        let has_room = |plant: &&Instance| {
            let nearest = others.nearest([plant.position[0], 0.0, plant.position[2]], 1);
            nearest.iter().all(|it| it.1 >= spacing) && self.layers.entry(plant.id).is_none()
        };
        let painted = candidates
            .iter()
            .filter(|plant| brush.touches(plant))
            .filter(has_room);
        let changes = painted.map(|plant| {
            Ok(Change::by_hand(
                plant.id,
                Some(Entry::following(site, &Instance { species, ..*plant })?),
            ))
        });
        let changes = changes.collect::<Result<_, Error>>()?;
        Ok(self.step(changes))
    }

    /// Deletes the plants under a brush, of one type or of all. Returns how many.
    ///
    /// # Errors
    /// As [`Site::scatter`].
    pub fn erase(
        &mut self,
        site: &Site<'_>,
        species: Option<u32>,
        brush: &Brush,
    ) -> Result<usize, Error> {
        let plants = self.layers.plants(site, brush.area())?;
        let erased = plants
            .iter()
            .filter(|plant| species.is_none_or(|it| it == plant.species) && brush.touches(plant));
        let changes = erased
            .map(|plant| self.deletion(site, plant.id, &site.species[plant.species as usize].name));
        Ok(self.step(changes.collect()))
    }

    /// Scatters one type, or all, afresh inside a region of the procedural layer. Nothing outside
    /// it changes. Returns how many entries changed.
    ///
    /// # Errors
    /// As [`Site::scatter`].
    pub fn regenerate(
        &mut self,
        site: &Site<'_>,
        region: &Region,
        species: Option<u32>,
        hand_edits: HandEdits,
    ) -> Result<usize, Error> {
        let name = species.map(|place| {
            site.species
                .get(place as usize)
                .map_or("", |it| it.name.as_str())
        });
        let is_chosen = |entry: &Entry| {
            name.is_none_or(|name| name == entry.species) && region.contains(entry.position_xz())
        };
        let mut changes = Vec::new();
        if let Some(layer) = &self.layers.procedural {
            let mut fresh = std::collections::BTreeMap::new();
            for plant in site.scatter(region.bounds().grown(0.001))? {
                fresh.extend(
                    Some((plant.id, Entry::following(site, &plant)?))
                        .filter(|(_, entry)| is_chosen(entry)),
                );
            }
            let gone = layer
                .entries
                .iter()
                .filter(|(id, entry)| is_chosen(entry) && !fresh.contains_key(id));
            changes.extend(gone.map(|(&id, _)| Change {
                is_by_hand: false,
                id,
                entry: None,
            }));
            changes.extend(fresh.into_iter().map(|(id, entry)| Change {
                is_by_hand: false,
                id,
                entry: Some(entry),
            }));
        }
        let discarded = self
            .layers
            .hand
            .entries
            .iter()
            .filter(|(_, entry)| hand_edits == HandEdits::Discard && is_chosen(entry));
        changes.extend(discarded.map(|(&id, entry)| {
            match self.layers.original_position(site, id) {
                // It was moved in from outside, where it must not come back.
                Some(original) if !region.contains(original) => {
                    self.deletion(site, id, &entry.species)
                }
                _ => Change::by_hand(id, None),
            }
        }));
        Ok(self.step(changes))
    }
}
