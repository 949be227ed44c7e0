//! What roads and water have done to the terrain, other than to its heights.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use openacre_foliage::Exclusion;
use openacre_navmesh::build::UNWALKABLE;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

use super::{EditedCells, Span, Terrain};
use crate::fingerprint::Fingerprint;
use crate::source::Area;

/// In the place of an area type, or of a water's number.
const NONE: u32 = u32::MAX;

#[derive(Clone, Default)]
pub(crate) struct Shaping {
    /// Their paint, and which have other heights than the heightmap's.
    pub(crate) cells: EditedCells,
    /// By a cell's column and row.
    pub(crate) marks: FxHashMap<[i32; 2], Marks>,
    /// The roads, which plants keep off.
    pub(crate) exclusions: Vec<Exclusion>,
}

/// The water over a sample, or just under it.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Water {
    /// Lakes count from 0, and then rivers.
    pub(crate) number: u32,
    pub(crate) level: f32,
    wading_depth: f32,
    area: u32,
}

/// What lies on one sample.
#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Mark {
    water: Water,
    road_area: u32,
}

/// Those of a cell's samples.
#[derive(Clone)]
pub(crate) struct Marks {
    /// Only one if all are the same, as at sea.
    samples: Arc<[Mark]>,
    hash: ContentHash,
}

impl Water {
    pub(crate) fn new(number: u32, level: f64, area: Option<Area>, wading_depth: f64) -> Self {
        Self {
            number,
            level: level as f32,
            wading_depth: wading_depth as f32,
            area: area.map_or(NONE, |it| it.number().into()),
        }
    }
}

impl Mark {
    pub(crate) const NONE: Self = Self {
        water: Water {
            number: NONE,
            level: f32::MIN,
            wading_depth: 0.0,
            area: NONE,
        },
        road_area: NONE,
    };

    pub(crate) fn water(self) -> Option<Water> {
        Some(self.water).filter(|it| it.number != NONE)
    }

    /// The higher water covers the lower.
    pub(crate) fn flood(&mut self, water: Water) {
        if water.level > self.water.level {
            self.water = water;
        }
    }

    pub(crate) fn set_road(&mut self, area: Area) {
        self.road_area = area.number().into();
    }
}

impl Marks {
    /// `None` if nothing lies on any sample.
    pub(crate) fn of(mut samples: Vec<Mark>) -> Option<Self> {
        if samples.iter().all(|it| *it == samples[0]) {
            samples.truncate(1);
        }
        (samples != [Mark::NONE]).then(|| Self {
            hash: ContentHash::of(bytemuck::cast_slice(&samples)),
            samples: samples.into(),
        })
    }

    pub(crate) fn at(&self, sample: usize) -> Mark {
        self.samples[sample.min(self.samples.len() - 1)]
    }
}

impl Shaping {
    /// Those of a square's corners, row by row; `None` if its cell has none.
    fn corners(&self, terrain: &Terrain<'_>, square: [usize; 2]) -> Option<[Mark; 4]> {
        let (cell, corners) = (!self.marks.is_empty()).then(|| terrain.corners_of(square))??;
        let marks = self.marks.get(&cell)?;
        Some(corners.map(|it| marks.at(it)))
    }

    /// The y of the water at a point, which may be below the ground.
    pub(crate) fn water_level(&self, terrain: &Terrain<'_>, at: [f64; 2]) -> Option<f32> {
        let (square, shares) = (!self.marks.is_empty()).then(|| terrain.locate(at))??;
        let [a, b, c, d] = self.corners(terrain, square)?.map(Mark::water);
        Some(super::bilinear([a?, b?, c?, d?].map(|it| it.level), shares))
    }

    /// The area type that water or a road gives to a square, as deep as its ground now lies.
    pub(crate) fn area_of(&self, terrain: &Terrain<'_>, square: [usize; 2]) -> Option<u8> {
        let corners = self.corners(terrain, square)?;
        let mut areas = corners.map(|it| it.road_area);
        areas.sort_unstable();
        // A road has the squares that it has two corners of.
        let mut area = areas[1];
        if let [Some(water), Some(b), Some(c), Some(d)] = corners.map(Mark::water) {
            let level = super::bilinear([water, b, c, d].map(|it| it.level), [0.5; 2]);
            let depth =
                level - terrain.height_of(terrain.heights.between(square, [0.5; 2]) as f32) as f32;
            if depth > water.wading_depth {
                return Some(UNWALKABLE);
            } else if depth > 0.0 && water.area != NONE {
                area = water.area;
            }
        }
        area.try_into().ok()
    }

    /// Adds the marks of the cells that have any of these squares.
    pub(crate) fn fingerprint(
        &self,
        terrain: &Terrain<'_>,
        spans: [&Span; 2],
        print: &mut Fingerprint,
    ) {
        if self.marks.is_empty() {
            return;
        }
        let [columns, rows] = [0, 1].map(|axis| {
            let squares = &spans[axis].squares;
            terrain.axes[axis].spans_over(&(squares.start + 1..squares.end))
        });
        for cell in rows
            .iter()
            .flat_map(|z| columns.iter().map(|x| [x.cell, z.cell]))
        {
            self.marks
                .get(&cell)
                .inspect(|it| _ = print.value(cell).value(it.hash));
        }
    }
}
