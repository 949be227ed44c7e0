//! Scatter: a pure function of seed, position and rules. Any area gives exactly the plants that a
//! larger one has there, on any number of threads.

mod band;
mod canopy;
mod clearing;
mod community;
mod habitat;
mod lattice;
mod region;
mod species;
mod surface;

use std::fmt;

pub use band::Band;
pub use clearing::Clearing;
pub use region::{Exclusion, Footprint, Mask, Region};
pub use species::{Noise, Species};
pub use surface::{Ground, HeightfieldSurface, MeshSurface, Surface};

use crate::stored::{GrassCover, GrassPlacement};
use crate::{Area, Error, ErrorKind, Id, Instance};
use community::{Community, SLACK, own_reach};
use habitat::{Habitat, masks_of};
use species::within;

/// How many places one piece of work tries, about, and how wide it may be in metres.
const PLACES_IN_A_PIECE: f64 = 12_000.0;
const WIDEST_PIECE: f64 = 1024.0;
const MAX_MASK_SAMPLES: f64 = (1 << 24) as f64;

/// Ground, and all that decides what grows on it. It only borrows, so one for each job costs nothing.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Site<'a> {
    /// Another seed gives other places, ids and patches.
    pub seed: u64,
    /// The types. An instance's `species` is a place in this list.
    pub species: &'a [Species],
    /// The ground.
    pub surface: &'a dyn Surface,
    /// The masks and paint layers that species name. Default none.
    pub masks: &'a [Mask],
    /// Ground to keep clear. Default none.
    pub exclusions: &'a [Exclusion],
    /// The room that props take. Default none.
    pub footprints: &'a [Footprint],
    /// The tops of the props that types grow on, each with its name. Default none.
    pub props: &'a [(&'a str, &'a dyn Surface)],
    /// In the order that they were made. [`Layers`](crate::Layers) heeds them, and scatter does not. Default none.
    pub clearings: &'a [Clearing],
}

impl fmt::Debug for Site<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Site")
            .field("seed", &self.seed)
            .field("species", &self.species)
            .finish_non_exhaustive()
    }
}

/// How far outside an area, along either axis, a change can still alter the plants inside it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reach {
    /// For the surface, masks and exclusions with their margins, in metres.
    pub ground: f64,
    /// For the outlines of props, in metres.
    pub footprints: f64,
}

impl<'a> Site<'a> {
    /// Plants stand within this many metres of the origin along each axis.
    pub const MAX_COORDINATE: f64 = 1e7;
    /// One call tries at most this many places.
    pub const MAX_PLACES: f64 = 5e7;

    /// With no masks, exclusions or props.
    pub fn new(seed: u64, species: &'a [Species], surface: &'a dyn Surface) -> Self {
        Self {
            seed,
            species,
            surface,
            masks: &[],
            exclusions: &[],
            footprints: &[],
            props: &[],
            clearings: &[],
        }
    }

    /// Checks one species, which need not be the site's own, and that the masks it names are there.
    ///
    /// # Errors
    /// If a setting is out of range, or a mask is missing.
    pub fn validate(&self, species: &Species) -> Result<(), Error> {
        species
            .validate()
            .and_then(|()| masks_of(species, self.masks))
            .map(drop)
    }

    fn check_all(&self) -> Result<(), Error> {
        for (place, species) in self.species.iter().enumerate() {
            let named = |error: Error| Error {
                key: format!("{}.{}", species.name, error.key),
                ..error
            };
            self.validate(species).map_err(named)?;
            if self.species[..place]
                .iter()
                .any(|earlier| earlier.name == species.name)
            {
                return Err(named(Error::new("name", "two types have this name")));
            }
        }
        let margins = self
            .exclusions
            .iter()
            .flat_map(|it| [("margin", it.margin), ("soft", it.soft)]);
        margins
            .into_iter()
            .try_for_each(|(key, value)| within(key, value, 0.0..=1e6))
    }

    /// The place of the type with this name.
    ///
    /// # Errors
    /// If there is none.
    pub fn species_named(&self, name: &str) -> Result<u32, Error> {
        let place = self.species.iter().position(|species| species.name == name);
        place.map(|place| place as u32).ok_or_else(|| {
            let known: Vec<_> = self
                .species
                .iter()
                .take(12)
                .map(|species| &species.name)
                .collect();
            Error::new(
                "type",
                format!("no type is named {name:?}; there are {known:?}"),
            )
            .of_kind(ErrorKind::NoSuchSpecies)
        })
    }

    /// How far [`scatter`](Self::scatter) reads outside its area.
    pub fn reach(&self) -> Reach {
        Community::new(*self).reach()
    }

    /// How far [`cover`](Self::cover) reads outside its area.
    pub fn cover_reach(&self, grass: &Species) -> Reach {
        let (community, own) = (Community::new(*self), own_reach(grass));
        let (shade, plants) = (community.widest_shade(), community.reach());
        if shade > grass.shade_radius && grass.in_shade != grass.in_open {
            Reach {
                ground: own.ground.max(shade + plants.ground),
                footprints: own.footprints.max(shade + plants.footprints),
            }
        } else {
            own
        }
    }

    /// Checks that an area is neither too far out nor too much work, and returns its part with ground.
    fn admit(&self, community: &Community<'_>, area: Area) -> Result<Option<Area>, Error> {
        if area.min.iter().chain(&area.max).any(|at| at.is_nan()) {
            return Err(Error::new("area", "a corner is not a number"));
        }
        let Some(area) = area.overlap(&self.surface.extent()) else {
            return Ok(None);
        };
        for at in area.min.into_iter().chain(area.max) {
            within("area", at, -Self::MAX_COORDINATE..=Self::MAX_COORDINATE)?;
        }
        match community.work(area) {
            work if work > Self::MAX_PLACES => {
                let message = format!(
                    "it has room for {work:.0} plants, past the limit of {}; take a smaller area or a wider spacing",
                    Self::MAX_PLACES
                );
                Err(Error::new("area", message).of_kind(ErrorKind::TooLarge))
            }
            _ => Ok(Some(area)),
        }
    }

    /// The plants whose roots are in `area`. A small area is done on the calling thread.
    ///
    /// # Errors
    /// If a species is not [valid](Self::validate), or the area is past [`Self::MAX_COORDINATE`] or
    /// [`Self::MAX_PLACES`].
    pub fn scatter(&self, area: Area) -> Result<Vec<Instance>, Error> {
        let _span = tracing::trace_span!("scatter").entered();
        self.check_all()?;
        let community = Community::new(*self);
        let has_work = self
            .species
            .iter()
            .any(|species| species.least_distance().is_some());
        let Some(area) = has_work
            .then(|| self.admit(&community, area))
            .transpose()?
            .flatten()
        else {
            return Ok(Vec::new());
        };
        let (work, [width, depth]) = (community.work(area), area.size());
        let has_lattices = self
            .species
            .iter()
            .any(|it| it.flow.is_some() || it.stand_depth > 0.0);
        let side = (width * depth * PLACES_IN_A_PIECE / work)
            .sqrt()
            .max(4.0 * community.reach().ground)
            .max(1.0);
        let side = if has_lattices {
            side.min(WIDEST_PIECE)
        } else {
            side
        };
        let counts = [width, depth].map(|length| (length / side).ceil().max(1.0) as usize);
        let grow = |piece: usize, plants: &mut Vec<Instance>| {
            let place = [piece % counts[0], piece / counts[0]];
            let corner = |step: usize| {
                [0, 1].map(|axis| match place[axis] + step {
                    last if last == counts[axis] => area.max[axis],
                    edge => (area.min[axis] + edge as f64 * side).min(area.max[axis]),
                })
            };
            community.grow(
                Area {
                    min: corner(0),
                    max: corner(1),
                },
                plants,
            );
        };
        let (pieces, mut plants) = (0..counts[0] * counts[1], Vec::new());
        #[cfg(feature = "parallel")]
        if pieces.len() > 4 && rayon::current_num_threads() > 1 {
            use rayon::prelude::*;
            let grown = pieces.into_par_iter().fold(Vec::new, |mut plants, piece| {
                grow(piece, &mut plants);
                plants
            });
            return Ok(grown.collect::<Vec<_>>().concat());
        }
        pieces.for_each(|piece| grow(piece, &mut plants));
        Ok(plants)
    }

    /// The x and z at which scatter puts the plant with this id, whether or not the rules now let it
    /// grow. There is one such place for a scattered plant's id, and almost never one for another.
    pub fn scattered_positions(&self, id: Id) -> impl Iterator<Item = [f64; 2]> {
        let places = self
            .species
            .iter()
            .filter_map(move |species| species.pattern(self.seed)?.place_of(id.0));
        let extent = self.surface.extent();
        places.filter(move |&at| {
            extent.contains(at) && at.iter().all(|at| at.abs() <= Self::MAX_COORDINATE)
        })
    }

    /// The mask for one type of grass over `area`, sampled at most `step` metres apart. Grass obeys
    /// its rules, exclusions, props and the shade of the site's species, but has no group and no age.
    ///
    /// # Errors
    /// As [`Self::scatter`]; if the grass has no spacing or density; or if the mask would pass 2²⁴
    /// samples.
    pub fn cover(&self, grass: &Species, area: Area, step: f64) -> Result<GrassCover, Error> {
        self.check_all()
            .and_then(|()| self.validate(grass))
            .and(within("resolution", step, 0.01..=1e6))?;
        let spacing = grass
            .least_distance()
            .ok_or_else(|| Error::new("spacing", "grass needs a spacing or a density"))?;
        let gaps = area.size().map(|length| (length / step).ceil().max(1.0));
        within(
            "resolution",
            (gaps[0] + 1.0) * (gaps[1] + 1.0),
            0.0..=MAX_MASK_SAMPLES,
        )
        .map_err(|_| {
            Error::new(
                "resolution",
                format!("{step} gives a mask of more than {MAX_MASK_SAMPLES} samples"),
            )
            .of_kind(ErrorKind::TooLarge)
        })?;
        let (community, size) = (Community::new(*self), gaps.map(|gaps| gaps as u32 + 1));
        let is_shaded = grass.in_shade != grass.in_open && self.admit(&community, area)?.is_some();
        let canopy = if is_shaded {
            community.canopy(area, grass.shade_radius)
        } else {
            Default::default()
        };
        let habitat = Habitat::new(self, grass, area.grown(SLACK));
        let level = |place: [u32; 2]| {
            let at = [0, 1].map(|axis| {
                area.min[axis] + area.size()[axis] * (f64::from(place[axis]) / gaps[axis])
            });
            let plan = habitat.plan_weight(at, 0.0);
            let ground = (plan > 0.0).then(|| self.surface.ground(at)).flatten();
            let ground = ground.filter(|ground| !habitat.is_under_a_prop(at, ground));
            let weight = ground.map_or(0.0, |ground| {
                plan * habitat.ground_weight(at, &ground)
                    * canopy.tolerance(grass, grass.shade_radius, at)
            });
            (weight * f64::from(grass.thickness()) * 255.0 + 0.5) as u8
        };
        let salt = grass.salt(self.seed);
        Ok(GrassCover {
            placement: GrassPlacement {
                salt: [salt as u32, (salt >> 32) as u32],
                spacing: spacing as f32,
                stance: grass.stance(),
            },
            area,
            size,
            levels: (0..size[1])
                .flat_map(|row| (0..size[0]).map(move |column| [column, row]))
                .map(level)
                .collect(),
        })
    }
}
