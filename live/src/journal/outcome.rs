//! What an operation that reads the world round it did, so that it is replayed without reading.

use glam::DVec2;
use openacre_foliage::{Anchor, Area, Entry, Id, Instance};
use openacre_mesh_core::Matrix;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) shifts: Option<HeightShifts>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) plants: Vec<PlantChange>,
    /// The x and z of the one plant that it names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) plant_at: Option<[f64; 2]>,
    /// The default that a shape was given. With none, here or in the edit, its cut is exact.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) tolerance: Option<f64>,
    /// The world file's props that a shape met, if they have names of their own. It stays with those.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) props: Vec<CutProp>,
    /// How far sculpting had moved the props near a shape.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) lifts: Vec<Lift>,
    /// In a snapshot, which has no ids, the seed that a foliage edit took from its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) seed: Option<u64>,
}

/// Where a prop stood when it was cut.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct CutProp {
    pub(crate) name: String,
    /// For the vertices of its model's file.
    pub(crate) transform: Matrix,
}

/// How far the ground had been raised at an x and z.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lift {
    pub(crate) foot: [f64; 2],
    pub(crate) height: f64,
}

/// How far smoothing moved the terrain, on a lattice of its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HeightShifts {
    /// The x and z of the first point.
    pub(crate) corner: [f64; 2],
    /// Metres between points.
    pub(crate) step: [f64; 2],
    /// Row by row, in millimetres.
    pub(crate) rows: Vec<Vec<i32>>,
}

/// One entry of the hand layer, or of the procedural one, set or dropped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlantChange {
    pub(crate) id: u64,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) procedural: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) entry: Option<PlantEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PlantEntry {
    foliage: String,
    anchor: PlantAnchor,
    position: [f64; 3],
    rotation: [f32; 4],
    scale: [f32; 3],
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PlantAnchor {
    Ground,
    Fixed,
    Deleted,
}

impl HeightShifts {
    pub(crate) fn len(&self) -> usize {
        self.rows.iter().map(Vec::len).sum()
    }

    pub(crate) fn area(&self) -> Area {
        let counts = [self.rows.first().map_or(0, Vec::len), self.rows.len()];
        Area::new(
            self.corner,
            [0, 1].map(|axis| self.corner[axis] + counts[axis] as f64 * self.step[axis]),
        )
    }

    /// Round all that it moves, if it moves anything.
    pub(crate) fn area_moved(&self) -> Option<Area> {
        let rows = (0..).zip(&self.rows);
        let moved = rows.flat_map(|(row, own)| {
            (0..)
                .zip(own)
                .filter(|it| *it.1 != 0)
                .map(move |it| [it.0, row])
        });
        let round = |at: [i32; 2]| {
            // The next points of the lattice do not move, so it stops just short of those.
            let [min, max] = [-0.999, 0.999].map(|side| {
                [0, 1]
                    .map(|axis| self.corner[axis] + (f64::from(at[axis]) + side) * self.step[axis])
            });
            Area::new(min, max)
        };
        moved.map(round).reduce(Area::union)
    }

    /// In metres, interpolated; 0 outside.
    pub(crate) fn at(&self, at: [f64; 2]) -> f64 {
        let along = (DVec2::from(at) - DVec2::from(self.corner)) / DVec2::from(self.step);
        let (first, share) = (along.floor(), along - along.floor());
        let value = |right: f64, below: f64| {
            let index = |at: f64| usize::try_from(at as i64).ok();
            let stored = || {
                self.rows
                    .get(index(first.y + below)?)?
                    .get(index(first.x + right)?)
            };
            stored().map_or(0.0, |&it| f64::from(it) / 1000.0)
        };
        let row = |below| value(0.0, below) * (1.0 - share.x) + value(1.0, below) * share.x;
        row(0.0) * (1.0 - share.y) + row(1.0) * share.y
    }
}

impl PlantEntry {
    pub(crate) fn of(entry: &Entry) -> Self {
        let anchor = match entry.anchor {
            Anchor::Ground => PlantAnchor::Ground,
            Anchor::Deleted => PlantAnchor::Deleted,
            _ => PlantAnchor::Fixed,
        };
        let Entry {
            position,
            rotation,
            scale,
            ..
        } = *entry;
        Self {
            foliage: entry.species.clone(),
            anchor,
            position,
            rotation,
            scale,
        }
    }

    pub(crate) fn to_entry(&self) -> Entry {
        let anchor = match self.anchor {
            PlantAnchor::Ground => Anchor::Ground,
            PlantAnchor::Fixed => Anchor::Fixed,
            PlantAnchor::Deleted => Anchor::Deleted,
        };
        let mut plant = Instance::new(Id(0), 0, self.position);
        (plant.rotation, plant.scale) = (self.rotation, self.scale);
        Entry::new(&self.foliage, anchor, &plant)
    }
}
