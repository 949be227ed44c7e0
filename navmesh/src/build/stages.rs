//! Builds one tile, a stage at a time. The same input gives the same bytes on any thread.

use std::borrow::Cow;

use glam::{DMat3, DVec3};

use super::bins::Bin;
use super::contours::{BORDER, Contours, Ground, WALL};
use super::detail::{self, Detail};
use super::error::BuildError;
use super::floors::Floors;
use super::geometry::Geometry;
use super::polygons::{self, Polygons, Vertex};
use super::rasterize::rasterize;
use super::reach::Reach;
use super::regions::Regions;
use super::settings::Settings;
use super::solid::Solid;
use super::straighten::{self, Straightener};
use super::window::Window;
use super::{WALK, erosion, leaps};
use crate::Tile;
use crate::shape::Prism;
use crate::tile::{Clearance, Edge, OffMeshLink, TileData};

/// On uneven ground, polygons stop growing at about this many height samples.
const SAMPLES_IN_POLYGON: f64 = 100.0;

/// The stages of a build, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Stage {
    /// Triangles are marked by slope, and become runs of solid in columns.
    Solid,
    /// The places to stand, after the filters for low obstacles, low ceilings, solids and ledges.
    Floors,
    /// Those that are the agent's radius from walls and obstacles, with their area types.
    Eroded,
    /// Floors in connected groups that do not lie over themselves.
    Regions,
    /// The regions' simplified outlines.
    Contours,
    /// Convex polygons.
    Polygons,
    /// Triangles that follow the ground within each polygon.
    Detail,
}

impl Stage {
    /// Every stage, in order.
    pub const ALL: &[Self] = &[
        Self::Solid,
        Self::Floors,
        Self::Eroded,
        Self::Regions,
        Self::Contours,
        Self::Polygons,
        Self::Detail,
    ];

    /// Its name in lower case, as in files and flags.
    pub fn name(self) -> &'static str {
        [
            "solid", "floors", "eroded", "regions", "contours", "polygons", "detail",
        ][self as usize]
    }
}

/// Memory that one thread reuses from tile to tile. It has no effect on the result.
#[derive(Debug, Default)]
pub struct Scratch {
    pub(super) solid: Solid,
    pub(super) floors: Floors,
    reach: Reach,
    pub(super) regions: Regions,
    pub(super) contours: Contours,
    straightener: Straightener,
    pub(super) polygons: Polygons,
    pub(super) detail: Detail,
}

/// A tile under construction, from [`Builder::begin`](super::Builder::begin). Run it up to any
/// stage, look at it, and go on.
#[derive(Debug)]
pub struct TileBuild<'a> {
    pub(super) settings: &'a Settings,
    pub(super) geometry: &'a Geometry<'a>,
    pub(super) bin: Cow<'a, Bin>,
    pub(super) window: Window,
    pub(super) scratch: &'a mut Scratch,
    pub(super) done: Option<Stage>,
}

impl TileBuild<'_> {
    /// The tile that is being built.
    pub fn tile(&self) -> crate::TileId {
        self.window.tile
    }

    /// The last stage that has run.
    pub fn stage(&self) -> Option<Stage> {
        self.done
    }

    /// Runs the stages up to and including `last` that have not run yet.
    ///
    /// # Errors
    /// If an outline cannot be cut into polygons.
    pub fn run_to(&mut self, last: Stage) -> Result<(), BuildError> {
        for &stage in Stage::ALL.iter().filter(|&&stage| stage <= last) {
            if Some(stage) > self.done {
                self.run(stage).map_err(|near| BuildError::Outline {
                    tile: self.window.tile,
                    near: self.window.to_world(near.at, near.height).into(),
                })?;
                self.done = Some(stage);
            }
        }
        Ok(())
    }

    fn run(&mut self, stage: Stage) -> Result<(), Vertex> {
        let (settings, window, scratch) = (self.settings, &mut self.window, &mut *self.scratch);
        match stage {
            Stage::Solid => rasterize(
                window,
                settings,
                self.geometry,
                &self.bin,
                &mut scratch.solid,
            ),
            Stage::Floors => scratch.floors.find(window, &scratch.solid),
            Stage::Eroded => self.erode(),
            Stage::Regions => {
                let small = window
                    .cells_in_area(settings.region_merge_area)
                    .min(u32::MAX as usize) as u32;
                scratch
                    .regions
                    .split(window, &scratch.floors, settings.partition, small);
            }
            Stage::Contours => self.trace(true),
            // Rings that touch themselves could cross once simplified. As traced, they cannot.
            Stage::Polygons => self.cut().or_else(|_| {
                self.trace(false);
                self.cut()
            })?,
            Stage::Detail => {
                let limits = detail::Limits {
                    spacing: sample_spacing(settings, window),
                    error: settings.detail_error as f32,
                };
                let ground = Ground {
                    window,
                    floors: &scratch.floors,
                    regions: &scratch.regions,
                };
                scratch.detail.sample(&scratch.polygons, &ground, limits)?;
            }
        }
        Ok(())
    }

    fn erode(&mut self) {
        let (window, floors) = (&self.window, &mut self.scratch.floors);
        erosion::erode(window, &self.scratch.solid, floors, &mut self.scratch.reach);
        for (shape, area) in self
            .bin
            .volumes
            .iter()
            .map(|&at| &self.geometry.volumes[at as usize])
        {
            Prism::new(shape, self.settings.gravity()).mark(*area, window, floors);
        }
        erosion::drop_small_islands(window, floors);
    }

    fn trace(&mut self, simplify: bool) {
        let (settings, window) = (self.settings, &self.window);
        let Scratch {
            floors,
            regions,
            contours,
            straightener,
            ..
        } = &mut *self.scratch;
        let limits = straighten::Limits {
            error: settings.max_edge_error / window.cell_size,
            edge_length: match settings.max_edge_length {
                0.0 => f64::INFINITY,
                length => (length / window.cell_size).max(2.0),
            },
        };
        contours.trace(window, floors, regions);
        straightener.run(
            contours,
            &Ground {
                window,
                floors,
                regions,
            },
            simplify.then_some(limits),
        );
    }

    fn cut(&mut self) -> Result<(), Vertex> {
        let (settings, window) = (self.settings, &self.window);
        let Scratch {
            floors,
            regions,
            contours,
            polygons,
            ..
        } = &mut *self.scratch;
        let limits = polygons::Limits {
            corners: settings.max_polygon_corners,
            uneven_area: match sample_spacing(settings, window) {
                0 => f64::INFINITY,
                spacing => SAMPLES_IN_POLYGON * f64::from(spacing).powi(2),
            },
            height_error: settings.detail_error as f32,
        };
        polygons.cut(
            contours,
            &Ground {
                window,
                floors,
                regions,
            },
            limits,
        )
    }

    pub(super) fn ground(&self) -> Ground<'_> {
        Ground {
            window: &self.window,
            floors: &self.scratch.floors,
            regions: &self.scratch.regions,
        }
    }

    /// Runs the remaining stages, finds links, and stores the tile. `None` is a tile with no
    /// polygon and no link.
    ///
    /// # Errors
    /// As [`Self::run_to`], or if the stored form cannot hold the tile.
    pub fn finish(&mut self) -> Result<Option<Tile>, BuildError> {
        self.run_to(Stage::Detail)?;
        let is_empty = self.scratch.polygons.polygons.is_empty() && self.bin.links.is_empty();
        (!is_empty).then(|| self.store()).transpose()
    }

    /// As [`Self::finish`], even if the tile is empty.
    pub(super) fn store(&mut self) -> Result<Tile, BuildError> {
        self.run_to(Stage::Detail)?;
        let (settings, window) = (self.settings, &self.window);
        let Scratch {
            solid,
            polygons,
            detail,
            ..
        } = &*self.scratch;
        let level = polygons
            .vertices
            .first()
            .map_or(0.0, |vertex| vertex.height.round());
        let origin = window.to_world(window.extent() / 2.0, level);
        let axes = DMat3::from_cols_array_2d(&settings.gravity().axes()).transpose();
        let local = |world: DVec3| (axes * (world - origin)).as_vec3().to_array();
        let clearance = Clearance {
            radius: settings.agent_radius as f32,
            height: window.height,
            climb: window.climb,
        };
        let mut data = TileData::new(window.tile, origin.into(), settings.gravity(), clearance);
        let vertices = polygons.vertices.iter().chain(&detail.vertices);
        data.vertices
            .extend(vertices.map(|vertex| local(window.to_world(vertex.at, vertex.height))));
        for (polygon, patch) in polygons.polygons.iter().zip(&detail.patches) {
            // Rings that turn left in x and z are clockwise seen from above.
            let corners = &polygons.corners[polygon.corners.clone()];
            let outline = (0..corners.len()).rev().map(|at| {
                let edge = match corners[at].across {
                    WALL => Edge::Wall,
                    BORDER => Edge::Border,
                    other => Edge::Polygon(other),
                };
                (corners[(at + 1) % corners.len()].vertex, edge)
            });
            let vertex = |point: u8| match corners.get(usize::from(point)) {
                Some(corner) => corner.vertex,
                None => {
                    (polygons.vertices.len() + patch.vertices.start + usize::from(point)
                        - corners.len()) as u32
                }
            };
            let triangles = &detail.triangles[patch.triangles.clone()];
            let needed = triangles.len() > 1
                && !(polygon.is_level
                    && patch.vertices.is_empty()
                    && is_strictly_convex(polygons, polygon));
            let triangles = triangles
                .iter()
                .filter(|_| needed)
                .map(|&[a, b, c]| [a, c, b].map(vertex));
            data.add_polygon(outline, triangles, polygon.area, WALK);
        }
        let placed = self
            .bin
            .links
            .iter()
            .map(|&at| self.geometry.links[at as usize]);
        let links = placed.chain(leaps::find(settings, solid, &self.ground(), polygons));
        data.links.extend(links.map(|link| OffMeshLink {
            start: local(link.start.into()),
            end: local(link.end.into()),
            radius: link.radius as f32,
            two_way: link.two_way,
            area: link.area,
            flags: link.flags,
            user_id: link.user_id,
        }));
        data.to_tile().map_err(|source| BuildError::Stored {
            tile: window.tile,
            source,
        })
    }
}

/// Whether a fan of the polygon has no flat triangle, and so can stand in for its detail mesh.
fn is_strictly_convex(polygons: &Polygons, polygon: &polygons::Polygon) -> bool {
    let from = |skip| {
        polygons
            .outline(polygon)
            .cycle()
            .skip(skip)
            .map(|vertex| vertex.at)
    };
    from(0)
        .zip(from(1))
        .zip(from(2))
        .take(polygon.corners.len())
        .all(|((a, b), c)| super::contours::turn(a, b, c) > 0.0)
}

/// In cells.
fn sample_spacing(settings: &Settings, window: &Window) -> u32 {
    match settings.detail_spacing {
        0.0 => 0,
        spacing => (spacing / window.cell_size).round().max(1.0) as u32,
    }
}
