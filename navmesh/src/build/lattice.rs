//! The lattice of tiles. It depends on the settings alone, so tiles built apart fit together.

use glam::{DMat3, DVec2, DVec3, IVec2, Vec3Swizzles};
use openacre_sections::Bounds;

use super::chart::Chart;
use super::error::BuildError;
use super::geometry::Geometry;
use super::settings::Settings;
use super::window::{Margin, Window};
use crate::TileId;
use crate::shape::{OUT_OF_WORLD, is_in_world};

const DEFAULT_TILE_CELLS: f64 = 128.0;
/// The most cells in a tile with its margin, which takes about 60 bytes for each.
const MOST_CELLS: f64 = 2048.0 * 2048.0;
const LONGEST_SIDE: f64 = 16_384.0;
/// The widest margin, in cells.
const WIDEST_MARGIN: usize = 256;
/// The most tiles that one call lists or builds.
pub(super) const MOST_TILES: u64 = 1 << 20;

/// A rectangle of tiles on one face, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct TileRange {
    pub(super) face: u8,
    pub(super) low: IVec2,
    pub(super) high: IVec2,
}

impl TileRange {
    pub(super) fn count(&self) -> u64 {
        let size = (self.high.as_i64vec2() - self.low.as_i64vec2() + 1).as_u64vec2();
        size.x.saturating_mul(size.y)
    }

    pub(super) fn contains(&self, tile: TileId) -> bool {
        let at = IVec2::new(tile.x, tile.z);
        tile.face == self.face && (at.cmpge(self.low) & at.cmple(self.high)).all()
    }

    pub(super) fn tiles(self) -> impl Iterator<Item = TileId> {
        (self.low.y..=self.high.y).flat_map(move |z| {
            (self.low.x..=self.high.x).map(move |x| TileId {
                face: self.face,
                x,
                z,
            })
        })
    }
}

pub(super) fn too_many_tiles() -> BuildError {
    BuildError::TooLarge {
        what: format!("the input covers more than {MOST_TILES} tiles"),
        remedy: "raise `cell_size` or `tile_size`, look for a stray vertex, or build tile by tile",
    }
}

/// Where tiles lie.
///
/// With a fixed up, tile (0, 0) has a corner at the world's origin, and a tile is a column of
/// unlimited height. On a planet it is a pyramid from the centre. A *height* is measured along up
/// from the origin, or from the planet's radius.
#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    /// One, or a planet's six.
    pub(super) charts: Vec<Chart>,
    /// Cells along each side of a tile.
    pub(super) cells: DVec2,
    /// The first cell of tile (0, 0).
    pub(super) offset: DVec2,
    /// The cells that there are tiles for.
    extent: [DVec2; 2],
    /// In cells; on a planet, the widest of any tile.
    pub(super) margin: usize,
}

impl Lattice {
    /// `geometry` supplies what the settings leave to the input.
    pub(super) fn new(
        settings: &Settings,
        geometry: Option<&Geometry<'_>>,
    ) -> Result<Self, BuildError> {
        let side = settings
            .tile_size
            .unwrap_or(DEFAULT_TILE_CELLS * settings.cell_size);
        // Cells shrink a little, where they must, so that a whole number of them fills a tile.
        let cells_in = |length: f64| (length / settings.cell_size - 1e-6).ceil().max(1.0);
        let axes = DMat3::from_cols_array_2d(&settings.gravity().axes());
        let flat = |cell_size| {
            vec![Chart {
                axes,
                center: DVec3::ZERO,
                cell_size,
                radius: None,
            }]
        };
        let (charts, cells, extent) = if let Some(center) = settings.gravity_center.map(DVec3::from)
        {
            let radius = planet_radius(settings, geometry, center)?;
            let tiles = if side == 0.0 {
                1.0
            } else {
                (2.0 * radius / side).ceil()
            };
            if tiles > 1e9 {
                return Err(too_many_tiles());
            }
            let cells = cells_in(2.0 * radius / tiles);
            let cell_size = 2.0 * radius / (tiles * cells);
            let chart = |face| Chart {
                axes: Chart::face_axes(face),
                center,
                cell_size,
                radius: Some(radius),
            };
            (
                (0..6).map(chart).collect(),
                DVec2::splat(cells),
                [DVec2::ZERO, DVec2::splat(tiles * cells)],
            )
        } else if side == 0.0 {
            let rule = "above 0 where tiles are built one at a time";
            let geometry = geometry.ok_or_else(|| BuildError::setting("tile_size", side, rule))?;
            let charts = flat(settings.cell_size);
            let covers = geometry.boxes().filter_map(|bounds| {
                charts[0].cover(&bounds.corners().map(DVec3::from), [DVec2::MIN, DVec2::MAX])
            });
            let [low, high] = covers
                .reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
                .ok_or(BuildError::NothingWalkable)?;
            let extent = [low.floor(), high.floor() + 1.0];
            (charts, extent[1] - extent[0], extent)
        } else {
            let cells = DVec2::splat(cells_in(side));
            (
                flat(side / cells.x),
                cells,
                [cells * f64::from(i32::MIN), cells * f64::from(i32::MAX)],
            )
        };
        let offset = if side == 0.0 { extent[0] } else { DVec2::ZERO };
        let mut lattice = Self {
            charts,
            cells,
            offset,
            extent,
            margin: 0,
        };
        lattice.margin = Margin::new(settings, lattice.narrowest_cell(TileId::new(0, 0))).total;
        lattice.check_size()?;
        Ok(lattice)
    }

    fn check_size(&self) -> Result<(), BuildError> {
        if self.margin > WIDEST_MARGIN {
            return Err(BuildError::TooLarge {
                what: format!(
                    "each tile needs a margin of {} cells, and the limit is {WIDEST_MARGIN}",
                    self.margin
                ),
                remedy: "raise `cell_size`, or lower `agent_radius`, `max_jump` or `min_island_area`",
            });
        }
        let size = self.cells + 2.0 * self.margin as f64;
        if size.element_product() > MOST_CELLS || size.max_element() > LONGEST_SIDE {
            return Err(BuildError::TooLarge {
                what: format!(
                    "a tile would have {} by {} cells, and the limits are {MOST_CELLS} in all and {LONGEST_SIDE} a side",
                    size.x, size.y
                ),
                remedy: "set a smaller `tile_size` above 0, or raise `cell_size`",
            });
        }
        Ok(())
    }

    /// The least width in metres of a cell in or near a tile. On a planet, cells narrow towards a
    /// face's corners, and with depth: a fifth of the radius is allowed for.
    pub(super) fn narrowest_cell(&self, tile: TileId) -> f64 {
        let chart = &self.charts[0];
        let Some(radius) = chart.radius else {
            return chart.cell_size;
        };
        let [low, high] = self
            .rectangle(tile, 0)
            .map(|cells| (cells * chart.cell_size / radius - 1.0).abs());
        0.75 * chart.cell_size / (1.0 + low.max(high).length_squared())
    }

    pub(super) fn rectangle(&self, tile: TileId, margin: usize) -> [DVec2; 2] {
        let low = self.offset + DVec2::new(tile.x.into(), tile.z.into()) * self.cells;
        [low - margin as f64, low + self.cells + margin as f64]
    }

    pub(super) fn chart(&self, tile: TileId) -> &Chart {
        &self.charts[usize::from(tile.face) % self.charts.len()]
    }

    /// Whether the id names a tile of this lattice.
    pub fn contains(&self, tile: TileId) -> bool {
        let [low, high] = self.rectangle(tile, 0);
        usize::from(tile.face) < self.charts.len()
            && (low.cmpge(self.extent[0]) & high.cmple(self.extent[1])).all()
    }

    pub(super) fn window(&self, settings: &Settings, tile: TileId) -> Result<Window, BuildError> {
        if self.contains(tile) {
            Ok(Window::new(self, settings, tile))
        } else {
            Err(BuildError::input(
                format!("tile {tile}"),
                "the lattice has no such tile",
            ))
        }
    }

    /// The tiles on one face that a rectangle of cells touches, once they are grown by `margin`.
    #[inline]
    pub(super) fn range(&self, face: u8, [low, high]: [DVec2; 2], margin: usize) -> TileRange {
        let tile = |cells: DVec2| {
            let tiles =
                (cells.clamp(self.extent[0], self.extent[1] - 0.5) - self.offset) / self.cells;
            // Without SSE4.1, `floor` is a call.
            let whole = tiles.as_ivec2();
            whole - IVec2::from(whole.as_dvec2().cmpgt(tiles))
        };
        TileRange {
            face,
            low: tile(low - margin as f64),
            high: tile(high + margin as f64),
        }
    }

    /// The tiles that the convex hull of up to eight points may touch.
    pub(super) fn ranges(
        &self,
        points: &[DVec3],
        margin: usize,
    ) -> impl Iterator<Item = TileRange> {
        let within = [
            self.extent[0] - margin as f64,
            self.extent[1] + margin as f64,
        ];
        (self.charts.iter().zip(0..)).filter_map(move |(chart, face)| {
            Some(self.range(face, chart.cover(points, within)?, margin))
        })
    }

    pub(super) fn list(&self, points: &[DVec3], margin: usize) -> Result<Vec<TileId>, BuildError> {
        if !points.iter().all(|point| is_in_world(&point.to_array())) {
            return Err(BuildError::input("the box", OUT_OF_WORLD));
        }
        if self
            .ranges(points, margin)
            .fold(0u64, |count, range| count.saturating_add(range.count()))
            > MOST_TILES
        {
            return Err(too_many_tiles());
        }
        Ok(self
            .ranges(points, margin)
            .flat_map(TileRange::tiles)
            .collect())
    }

    /// The tiles that a box touches, in rows. On a planet, a few more may be listed.
    ///
    /// # Errors
    /// If they are too many to list.
    pub fn tiles_touching(&self, bounds: &Bounds) -> Result<Vec<TileId>, BuildError> {
        self.list(&bounds.corners().map(DVec3::from), 0)
    }

    /// The tiles whose bytes can depend on what is in a box: those whose margin it touches.
    ///
    /// # Errors
    /// If they are too many to list.
    pub fn tiles_affected_by(&self, bounds: &Bounds) -> Result<Vec<TileId>, BuildError> {
        self.list(&bounds.corners().map(DVec3::from), self.margin)
    }

    /// The tile that a point is in, or the nearest.
    pub fn tile_at(&self, point: [f64; 3]) -> TileId {
        let local = |face: u8| {
            self.charts[usize::from(face)]
                .local_from_world()
                .transform_point3(point.into())
        };
        let face = (0..self.charts.len() as u8)
            .max_by(|&a, &b| local(a).y.total_cmp(&local(b).y))
            .unwrap_or(0);
        let cells = self.charts[usize::from(face)].project(local(face)).xz();
        let tile = self.range(face, [cells; 2], 0).low;
        TileId {
            face,
            x: tile.x,
            z: tile.y,
        }
    }

    /// The world point in the middle of a tile, at a height.
    pub fn center(&self, tile: TileId, height: f64) -> [f64; 3] {
        let [low, high] = self.rectangle(tile, 0);
        self.chart(tile).to_world((low + high) / 2.0, height).into()
    }

    /// A world box round a tile between two finite heights.
    pub fn bounds(&self, tile: TileId, heights: [f64; 2]) -> Bounds {
        self.chart(tile).bounds(self.rectangle(tile, 0), heights)
    }

    /// The same with the margin. Geometry outside it, at every height, has no effect on the tile.
    pub fn bounds_with_margin(&self, tile: TileId, heights: [f64; 2]) -> Bounds {
        self.chart(tile)
            .bounds(self.rectangle(tile, self.margin), heights)
    }

    /// A tile's width and depth in metres. On a planet, that in the middle of a face.
    pub fn tile_size(&self) -> [f64; 2] {
        (self.cells * self.charts[0].cell_size).into()
    }

    /// How far beyond a tile geometry is read, in metres. On a planet, at most.
    pub fn margin(&self) -> f64 {
        self.margin as f64 * self.charts[0].cell_size
    }
}

fn planet_radius(
    settings: &Settings,
    geometry: Option<&Geometry<'_>>,
    center: DVec3,
) -> Result<f64, BuildError> {
    let radius = settings
        .planet_radius
        .or_else(|| Some(geometry?.mean_distance(center)));
    let least = 4.0 * (settings.agent_radius + settings.cell_size);
    match radius {
        None => Err(BuildError::setting(
            "planet_radius",
            format_args!("not set"),
            "given where tiles are built one at a time",
        )),
        Some(radius) if radius.is_nan() => Err(BuildError::NothingWalkable),
        Some(radius) if radius < least => {
            let rule = format!(
                "at least four times the sum of `agent_radius` and `cell_size`, or {least:.2}"
            );
            Err(BuildError::setting("planet_radius", radius, rule))
        }
        Some(radius) => Ok(radius),
    }
}
