//! A type of plant: how it stands, where it grows, and how it gets on with others.

use std::ops::RangeInclusive;

use super::Band;
use crate::Error;
use crate::chance::{join, of_text};
use crate::pattern::{DENSITY, Pattern};
use crate::stance::Stance;

const SPACINGS: RangeInclusive<f64> = 0.05..=10_000.0;
/// A wider shade would make every plant look at hundreds of others.
const MAX_SHADE_IN_SPACINGS: f64 = 8.0;

/// A type of plant. With neither `spacing` nor `density` it is only placed by hand or imported.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Species {
    /// What layers, exports and the game call it.
    pub name: String,
    /// The least horizontal distance between two of this type, in metres, from 0.05 to 10000. They
    /// fill what the rules allow.
    pub spacing: Option<f64>,
    /// Plants to a square metre where the rules allow. With `spacing`, it can only thin them.
    pub density: Option<f64>,
    /// The range of sizes. Default 1.
    pub scale: Band,
    /// The range of turns about the plant's own up, in degrees. Default 0 to 360.
    pub turn: Band,
    /// The range of leans in any direction, in degrees. Default 0.
    pub tilt: Band,
    /// From 0, upright, to 1, square to the ground. Default 0.
    pub align: f64,
    /// How far its root lies below the ground, in metres. Default 0.
    pub sink: f64,
    /// The radius of its trunk at scale 1, in metres. Default 0, which does not collide.
    pub collision_radius: f64,
    /// How tall it is at scale 1, in metres: the length of its trunk, and the room that it needs
    /// under a prop. Default: in a world, its mesh's height, and otherwise endless.
    pub height: Option<f64>,
    /// The steepest ground that it grows on, in degrees.
    pub max_slope: Option<f64>,
    /// The slopes that it grows on, in degrees.
    pub slope: Option<Band>,
    /// The heights that it grows at, in metres.
    pub altitude: Option<Band>,
    /// The compass directions that its ground may face, clockwise from north, which is -Z: 315 to
    /// 45 is the north side. Level ground faces all ways.
    pub aspect: Option<Band>,
    /// How far its ground may stand above the mean of the ground `curvature_reach` away, in metres:
    /// positive on ridges and negative in hollows.
    pub curvature: Option<Band>,
    /// In metres, from 0.1 to 1000. Default 8.
    pub curvature_reach: f64,
    /// How much water runs over its ground: 0 on a ridge, about 0.12 on an even slope, and 1 in a
    /// stream bed.
    pub flow: Option<Band>,
    /// How far away that water may have fallen, in metres, from 10 to 1000. Default 80.
    pub flow_reach: f64,
    /// The depths of water that it grows in, in metres; below 0 is the shore, just above the water.
    /// Default: it grows only on dry ground.
    pub water_depth: Option<Band>,
    /// The names of props that it also grows on top of.
    pub on_props: Vec<String>,
    /// Whether it also grows on ground that was dug or added. Default false.
    pub on_dug_ground: bool,
    /// Breaks it into patches.
    pub noise: Option<Noise>,
    /// Names of masks or paint layers. It grows as thickly as each of them is white.
    pub grow_on: Vec<String>,
    /// Names of masks or paint layers. It grows as thickly as each of them is black.
    pub avoid: Vec<String>,
    /// Whether it keeps out of the footprints of props. Default true.
    pub avoid_props: bool,
    /// How far its trunk then stays from them, in metres. Default 0.5.
    pub prop_margin: f64,
    /// Types with the same group compete: at each place, only the most viable grows.
    pub group: Option<String>,
    /// Its strength in its group, which is multiplied by how well the place suits it. Types within a
    /// fifth of each other mix. Default 1.
    pub viability: f64,
    /// The radius of its shade at scale 1, in metres; at most 8 spacings. It shades the types outside
    /// its group that have a smaller one. Default 0.
    pub shade_radius: f64,
    /// The share of it that grows in another plant's shade. Default 0.
    pub in_shade: f64,
    /// The share of it that grows in the open; 0 for a plant that needs shelter. Default 1.
    pub in_open: f64,
    /// How far in from the edge of a stand its plants are fully grown, in metres: 0, the default,
    /// or from 4 to 500.
    pub stand_depth: f64,
    /// What multiplies its scale at that edge. Default 0.5.
    pub young_scale: f64,
}

impl Default for Species {
    fn default() -> Self {
        Self {
            name: String::new(),
            spacing: None,
            density: None,
            scale: Band::new(1.0, 1.0),
            turn: Band::new(0.0, 360.0),
            tilt: Band::new(0.0, 0.0),
            align: 0.0,
            sink: 0.0,
            collision_radius: 0.0,
            height: None,
            max_slope: None,
            slope: None,
            altitude: None,
            aspect: None,
            curvature: None,
            curvature_reach: 8.0,
            flow: None,
            flow_reach: 80.0,
            water_depth: None,
            on_props: Vec::new(),
            on_dug_ground: false,
            noise: None,
            grow_on: Vec::new(),
            avoid: Vec::new(),
            avoid_props: true,
            prop_margin: 0.5,
            group: None,
            viability: 1.0,
            shade_radius: 0.0,
            in_shade: 0.0,
            in_open: 1.0,
            stand_depth: 0.0,
            young_scale: 0.5,
        }
    }
}

pub(super) fn within(key: &str, value: f64, range: RangeInclusive<f64>) -> Result<(), Error> {
    if range.contains(&value) {
        Ok(())
    } else {
        Err(Error::new(
            key,
            format!("{value} is not from {} to {}", range.start(), range.end()),
        ))
    }
}

impl Species {
    /// A type that grows everywhere, at this spacing.
    pub fn new(name: impl Into<String>, spacing: f64) -> Self {
        Self {
            name: name.into(),
            spacing: Some(spacing),
            ..Self::default()
        }
    }

    /// Checks every setting.
    ///
    /// # Errors
    /// If one is out of range. The error's key is the one at fault.
    pub fn validate(&self) -> Result<(), Error> {
        if self.name.is_empty()
            || self.name.trim() != self.name
            || self.name.contains(char::is_control)
        {
            return Err(Error::new(
                "name",
                format!(
                    "{:?} is empty, or has a control character or spaces round it",
                    self.name
                ),
            ));
        }
        let numbers = [
            ("spacing", self.spacing, SPACINGS),
            ("density", self.density, 1e-8..=250.0),
            ("align", Some(self.align), 0.0..=1.0),
            ("sink", Some(self.sink), -1000.0..=1000.0),
            ("collision_radius", Some(self.collision_radius), 0.0..=100.0),
            ("height", self.height, 0.0..=10_000.0),
            ("max_slope", self.max_slope, 0.0..=90.0),
            ("curvature_reach", Some(self.curvature_reach), 0.1..=1000.0),
            ("flow_reach", Some(self.flow_reach), 10.0..=1000.0),
            ("prop_margin", Some(self.prop_margin), 0.0..=1000.0),
            ("viability", Some(self.viability), 1e-6..=1e6),
            ("shade_radius", Some(self.shade_radius), 0.0..=1000.0),
            ("in_shade", Some(self.in_shade), 0.0..=1.0),
            ("in_open", Some(self.in_open), 0.0..=1.0),
            (
                "stand_depth",
                Some(self.stand_depth).filter(|&depth| depth != 0.0),
                4.0..=500.0,
            ),
            ("young_scale", Some(self.young_scale), 0.01..=1.0),
            ("noise.size", self.noise.map(|noise| noise.size), 0.01..=1e7),
            (
                "noise.cover",
                self.noise.map(|noise| noise.cover),
                0.0..=1.0,
            ),
            ("noise.soft", self.noise.map(|noise| noise.soft), 0.0..=1.0),
        ];
        for (key, value, range) in numbers {
            value.map_or(Ok(()), |value| within(key, value, range))?;
        }
        let bands = [
            ("scale", Some(self.scale), 0.001..=1000.0),
            ("turn", Some(self.turn), -360.0..=360.0),
            ("tilt", Some(self.tilt), 0.0..=180.0),
            ("slope", self.slope, 0.0..=90.0),
            ("altitude", self.altitude, f64::NEG_INFINITY..=f64::INFINITY),
            ("aspect", self.aspect, 0.0..=360.0),
            (
                "curvature",
                self.curvature,
                f64::NEG_INFINITY..=f64::INFINITY,
            ),
            ("flow", self.flow, 0.0..=1.0),
            (
                "water_depth",
                self.water_depth,
                f64::NEG_INFINITY..=f64::INFINITY,
            ),
        ];
        for (place, (key, band, range)) in bands.into_iter().enumerate() {
            let Some(Band { min, max, soft }) = band else {
                continue;
            };
            within(key, min, range.clone())
                .and(within(key, max, range))
                .and(within(key, soft, 0.0..=1e9))?;
            if min > max && key != "aspect" {
                return Err(Error::new(
                    key,
                    format!("{min} is above {max}; the lower comes first"),
                ));
            }
            if soft != 0.0 && place < 3 {
                return Err(Error::new(
                    key,
                    format!("it takes two numbers, so {soft} is one too many"),
                ));
            }
        }
        match self.least_distance() {
            Some(spacing) if self.widest_shade() > spacing * MAX_SHADE_IN_SPACINGS => {
                let message = format!(
                    "{} at scale {} is over {MAX_SHADE_IN_SPACINGS} times the spacing",
                    self.shade_radius, self.scale.max
                );
                Err(Error::new("shade_radius", message))
            }
            _ => Ok(()),
        }
    }

    /// `spacing`, or the one that gives `density`; `None` if it is not scattered.
    pub fn least_distance(&self) -> Option<f64> {
        self.spacing
            .or(self.density.map(|density| (DENSITY / density).sqrt()))
    }

    /// The share of its pattern that `density` leaves.
    pub(super) fn thickness(&self) -> f32 {
        let both = self.spacing.zip(self.density);
        both.map_or(1.0, |(spacing, density)| {
            (density * spacing * spacing / DENSITY).min(1.0) as f32
        })
    }

    pub(super) fn widest_shade(&self) -> f64 {
        self.shade_radius * self.scale.max
    }

    pub(super) fn widest_trunk(&self) -> f64 {
        self.collision_radius * self.scale.max
    }

    /// The spacing counts, so that an id never comes to name a plant in another place.
    pub(super) fn salt(&self, seed: u64) -> u64 {
        join(
            of_text(seed, &self.name),
            self.least_distance().unwrap_or(0.0).to_bits(),
        )
    }

    pub(super) fn pattern(&self, seed: u64) -> Option<Pattern> {
        Some(Pattern::new(self.salt(seed), self.least_distance()?))
    }

    pub(crate) fn stance(&self) -> Stance {
        let [scale, turn, tilt] =
            [self.scale, self.turn, self.tilt].map(|band| [band.min as f32, band.max as f32]);
        Stance {
            scale,
            turn,
            tilt,
            align: self.align as f32,
            sink: self.sink as f32,
        }
    }
}

/// Patches of ground, drawn by smooth noise.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Noise {
    /// About how wide a patch is, in metres. Default 100.
    pub size: f64,
    /// About what share of the ground the patches cover. Default 0.5.
    pub cover: f64,
    /// The share of the ground over which they fade out. Default 0.1.
    pub soft: f64,
    /// Types with the same one have the same patches. Default: each type has its own.
    pub seed: Option<u64>,
}

impl Noise {
    /// Patches of about this width over about this share of the ground.
    pub fn new(size: f64, cover: f64) -> Self {
        Self {
            size,
            cover,
            soft: 0.1,
            seed: None,
        }
    }
}

impl Default for Noise {
    fn default() -> Self {
        Self::new(100.0, 0.5)
    }
}
