//! What each stage has made, as plain data in world space. Before a stage has run, it is empty.

use glam::DVec2;

use super::UNWALKABLE;
use super::contours::{CORNERS, WALL};
use super::floors::{NONE, SLACK, State};
use super::polygons::Vertex;
use super::stages::{Stage, TileBuild};

/// A run of solid in one column.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SolidSpan {
    /// The corners of its bottom, counter-clockwise seen from above.
    pub bottom: [[f64; 3]; 4],
    /// The corners of its top.
    pub top: [[f64; 3]; 4],
    /// The area type of its top; `None` if that is too steep, or unwalkable.
    pub area: Option<u8>,
}

/// Whether a floor is part of the navmesh so far, and if not, why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloorKind {
    /// It is.
    Walkable,
    /// It is beside a drop, or on ground that is too uneven.
    Ledge,
    /// It is too near a wall, a ledge or an obstacle, or on a small island.
    Eroded,
}

/// One cell of a place to stand.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct FloorCell {
    /// Its corners, counter-clockwise seen from above.
    pub corners: [[f64; 3]; 4],
    /// Metres to the solid above; infinite under open sky.
    pub headroom: f64,
    /// Its area type.
    pub area: u8,
    /// What the stages so far have made of it.
    pub kind: FloorKind,
    /// Its region, from [`Stage::Regions`] on.
    pub region: Option<u32>,
}

/// A contour or a polygon.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outline {
    /// Counter-clockwise seen from above, or clockwise round a hole.
    pub corners: Vec<[f64; 3]>,
    /// For the edge from each corner to the next, whether there is nothing to walk on beyond it.
    pub walls: Vec<bool>,
    /// Its region.
    pub region: u32,
    /// Its area type.
    pub area: u8,
}

impl TileBuild<'_> {
    fn has_run(&self, stage: Stage) -> bool {
        self.done >= Some(stage)
    }

    fn world(&self, vertex: Vertex) -> [f64; 3] {
        self.window.to_world(vertex.at, vertex.height).into()
    }

    fn square(&self, [x, z]: [u16; 2], height: f32) -> [[f64; 3]; 4] {
        [3, 2, 1, 0].map(|side| {
            self.world(Vertex {
                at: DVec2::from([x + CORNERS[side][0], z + CORNERS[side][1]].map(f64::from)),
                height,
            })
        })
    }

    /// `corners` has each corner and what is across the edge that leaves it, in the stages' order.
    fn outline(&self, corners: Vec<(Vertex, u32)>, region: u32, area: u8) -> Outline {
        let count = corners.len();
        Outline {
            corners: (0..count)
                .rev()
                .map(|at| self.world(corners[(at + 1) % count].0))
                .collect(),
            walls: corners
                .iter()
                .rev()
                .map(|&(_, across)| across == WALL)
                .collect(),
            region,
            area,
        }
    }

    /// The solid of the tile, without its margin.
    pub fn spans(&self) -> impl Iterator<Item = SolidSpan> {
        let window = &self.window;
        let [xs, zs] = window
            .size
            .map(|cells| window.margin as u16..(cells - window.margin) as u16);
        let cells = zs
            .filter(|_| self.has_run(Stage::Solid))
            .flat_map(move |z| xs.clone().map(move |x| [x, z]));
        cells.flat_map(move |cell| {
            self.scratch
                .solid
                .column(window.beside(cell, [0, 0]))
                .map(move |span| SolidSpan {
                    bottom: self.square(cell, span.bottom),
                    top: self.square(cell, span.top),
                    area: Some(span.area).filter(|&area| {
                        area != UNWALKABLE && span.top - span.tread <= window.climb + SLACK
                    }),
                })
        })
    }

    /// The floors of the tile, without its margin.
    pub fn floors(&self) -> impl Iterator<Item = FloorCell> {
        let floors = self
            .scratch
            .floors
            .all
            .iter()
            .enumerate()
            .filter(|_| self.has_run(Stage::Floors));
        floors
            .filter(|(_, floor)| self.window.is_within(floor.cell, self.window.margin))
            .map(|(id, floor)| FloorCell {
                corners: self.square(floor.cell, floor.height),
                headroom: (floor.ceiling - floor.height).into(),
                area: floor.area,
                kind: match floor.state {
                    State::Open => FloorKind::Walkable,
                    State::Ledge => FloorKind::Ledge,
                    State::Eroded => FloorKind::Eroded,
                },
                region: self
                    .has_run(Stage::Regions)
                    .then(|| self.scratch.regions.of_floor[id])
                    .filter(|&region| region != NONE),
            })
    }

    /// Each region's outline, followed by its holes.
    pub fn contours(&self) -> impl Iterator<Item = Outline> {
        let contours = &self.scratch.contours;
        contours
            .rings
            .iter()
            .filter(|_| self.has_run(Stage::Contours))
            .map(|ring| {
                let corner = |id| {
                    (
                        Vertex {
                            at: contours[id].at,
                            height: contours.height(&self.ground(), id),
                        },
                        contours[id].across,
                    )
                };
                self.outline(
                    contours.walk(ring).map(corner).collect(),
                    ring.region,
                    ring.area,
                )
            })
    }

    /// The convex polygons.
    pub fn polygons(&self) -> impl Iterator<Item = Outline> {
        let all = &self.scratch.polygons;
        all.polygons
            .iter()
            .filter(|_| self.has_run(Stage::Polygons))
            .map(|polygon| {
                let across = all.corners[polygon.corners.clone()]
                    .iter()
                    .map(|corner| corner.across);
                self.outline(
                    all.outline(polygon).zip(across).collect(),
                    polygon.region,
                    polygon.area,
                )
            })
    }

    /// The detail mesh's triangles, each with the number of its polygon.
    pub fn detail(&self) -> impl Iterator<Item = ([[f64; 3]; 3], u32)> {
        let (all, detail) = (&self.scratch.polygons, &self.scratch.detail);
        let patches = all
            .polygons
            .iter()
            .zip(&detail.patches)
            .zip(0..)
            .filter(|_| self.has_run(Stage::Detail));
        patches.flat_map(move |((polygon, patch), id)| {
            let points: Vec<_> = all
                .outline(polygon)
                .chain(detail.vertices[patch.vertices.clone()].iter().copied())
                .collect();
            (detail.triangles[patch.triangles.clone()].iter()).map(move |&[a, b, c]| {
                ([a, c, b].map(|at| self.world(points[usize::from(at)])), id)
            })
        })
    }
}
