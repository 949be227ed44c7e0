//! One tile's cells with their margin, and the settings in the units that the stages use.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use glam::{DMat2, DVec2, DVec3};

use super::chart::Chart;
use super::lattice::Lattice;
use super::settings::Settings;
use crate::TileId;

/// How much nearer than its radius the agent may come to a wall, in metres. Erosion that gave
/// nothing away would close diagonal doors that are a metre wider than the agent.
const LENIENCE: f64 = 0.045;

/// What a tile must see of its surroundings, in cells.
pub(super) struct Margin {
    reach: usize,
    island_width: usize,
    pub(super) total: usize,
}

impl Margin {
    pub(super) fn new(settings: &Settings, narrowest_cell: f64) -> Self {
        let cells = |metres: f64| (metres / narrowest_cell).ceil() as usize;
        let reach = cells(wall_clearance(settings) - narrowest_cell / 8.0).max(1);
        let island_width = cells(1.5 * settings.min_island_area.sqrt());
        let links = cells(link_reach(settings));
        // One cell shows what lies across the border, and one more tells a ledge from a floor.
        Self {
            reach,
            island_width,
            total: reach + 2 + island_width + links,
        }
    }
}

/// The distance to keep from a point that stands for a square of `share` cells a side.
fn clearance(settings: &Settings, share: f64) -> f64 {
    let lenience = LENIENCE.min(settings.agent_radius / 10.0);
    settings.agent_radius + (share * settings.cell_size * FRAC_1_SQRT_2 - lenience).max(0.0)
}

/// The distance to keep from the middle of a part of a wall's cell. Points of an outline are about a
/// cell apart, and the edge between two passes nearer to a corner than they do.
fn wall_clearance(settings: &Settings) -> f64 {
    let (clearance, half) = (clearance(settings, 0.25), settings.cell_size / 2.0);
    (clearance * clearance + half * half).sqrt()
}

/// The widest strip, in metres, that erosion and simplifying leave between the mesh and a ledge.
pub(super) fn verge(settings: &Settings) -> f64 {
    settings.agent_radius + 3.0 * settings.cell_size + settings.max_edge_error
}

/// The longest link that is looked for, in metres.
pub(super) fn link_reach(settings: &Settings) -> f64 {
    if settings.max_drop > 0.0 || settings.max_jump > 0.0 || settings.max_climb > 0.0 {
        2.0 * verge(settings) + settings.max_jump
    } else {
        0.0
    }
}

/// How far from an obstacle the centre of a cell must be.
pub(super) fn obstacle_clearance(settings: &Settings) -> f64 {
    clearance(settings, 1.0)
}

#[derive(Clone, Debug)]
pub(super) struct Window {
    pub(super) tile: TileId,
    pub(super) chart: Chart,
    /// The chart's cell that is cell (0, 0) here.
    pub(super) corner: DVec2,
    /// The chart's height that is height 0 here.
    pub(super) base: f64,
    pub(super) size: [usize; 2],
    pub(super) margin: usize,
    pub(super) cell_size: f64,
    pub(super) gap: f32,
    pub(super) height: f32,
    pub(super) climb: f32,
    /// The most that two floors may differ in height, where steps within their cells join them.
    pub(super) stride: f32,
    /// The most that a floor's neighbours may differ in height.
    pub(super) unevenness: f32,
    pub(super) border_error: f32,
    /// Metres to keep from the middle of a part of a wall's cell, and the most cells that is.
    pub(super) clearance: f64,
    pub(super) reach: usize,
    pub(super) obstacle_clearance: f64,
    pub(super) island_width: usize,
    pub(super) island_cells: usize,
}

impl Window {
    pub(super) fn new(lattice: &Lattice, settings: &Settings, tile: TileId) -> Self {
        let chart = *lattice.chart(tile);
        let margin = Margin::new(settings, lattice.narrowest_cell(tile));
        let [low, high] = lattice.rectangle(tile, margin.total);
        let rise = chart.cell_size * libm::tan(settings.max_slope.to_radians());
        let mut window = Self {
            tile,
            chart,
            corner: low,
            base: 0.0,
            size: (high - low).to_array().map(|cells| cells as usize),
            margin: margin.total,
            cell_size: chart.cell_size,
            gap: settings.cell_height as f32,
            height: settings.agent_height as f32,
            climb: settings.agent_climb as f32,
            stride: (settings.agent_climb + rise) as f32 + 0.002,
            // Over two cells, stairs of the steepest slope rise by up to one riser more than a ramp.
            // If they hold two risers, each is lower than the ramp's whole rise.
            unevenness: (2.0 * rise + settings.agent_climb.min(2.0 * rise))
                .max(settings.agent_climb) as f32
                + 0.002,
            // Tiles join by their detail meshes. Without those, each side may err by half the climb.
            border_error: (settings.agent_climb
                * if settings.detail_spacing > 0.0 {
                    1.0
                } else {
                    0.45
                }) as f32,
            clearance: wall_clearance(settings),
            reach: margin.reach,
            obstacle_clearance: obstacle_clearance(settings),
            island_width: margin.island_width,
            island_cells: 0,
        };
        window.island_cells = window.cells_in_area(settings.min_island_area);
        window
    }

    /// This agent's window on the cells of a wider one, whose solid it can then use.
    pub(super) fn widened_to(self, wider: &Self) -> Self {
        Self {
            corner: wider.corner,
            base: wider.base,
            size: wider.size,
            margin: wider.margin,
            ..self
        }
    }

    pub(super) fn cells_in_area(&self, area: f64) -> usize {
        (area / self.cell_shape(self.extent() / 2.0, 0.0).determinant() - 1e-6).ceil() as usize
    }

    pub(super) fn extent(&self) -> DVec2 {
        self.size.map(|cells| cells as f64).into()
    }

    pub(super) fn is_curved(&self) -> bool {
        self.chart.radius.is_some()
    }

    /// Whether a cell has at least `inset` others between it and each side of the window.
    #[inline(always)]
    pub(super) fn is_within(&self, cell: [u16; 2], inset: usize) -> bool {
        let inside =
            |axis: usize| usize::from(cell[axis]).wrapping_sub(inset) < self.size[axis] - 2 * inset;
        inside(0) & inside(1)
    }

    /// The number of the cell that is a step from another.
    #[inline(always)]
    pub(super) fn beside(&self, [x, z]: [u16; 2], [right, down]: [i32; 2]) -> usize {
        (i32::from(z) + down) as usize * self.size[0] + (i32::from(x) + right) as usize
    }

    #[inline]
    pub(super) fn to_world(&self, cells: DVec2, height: f32) -> DVec3 {
        self.chart
            .to_world(self.corner + cells, self.base + f64::from(height))
    }

    /// A measure of height that is linear across any flat triangle, and close to metres in scale.
    /// On a planet, that is the reciprocal of depth, as in any perspective projection.
    #[inline]
    pub(super) fn linear_from_height(&self, cells: DVec2, height: f32) -> f32 {
        match self.perspective(cells) {
            None => height,
            Some([distance, stretch]) => {
                (distance - distance * distance * stretch / (distance + f64::from(height))) as f32
            }
        }
    }

    #[inline]
    pub(super) fn height_from_linear(&self, cells: DVec2, linear: f32) -> f32 {
        match self.perspective(cells) {
            None => linear,
            Some([distance, stretch]) => {
                (distance * distance * stretch / (distance - f64::from(linear)) - distance) as f32
            }
        }
    }

    /// The distance of height 0 from a planet's centre, and the ratio of the secant of the angle
    /// from the face's middle here to that in the window's middle.
    #[inline]
    fn perspective(&self, cells: DVec2) -> Option<[f64; 2]> {
        let radius = self.chart.radius?;
        let secant = |cells: DVec2| {
            ((self.corner + cells) * (self.cell_size / radius) - 1.0)
                .extend(1.0)
                .length()
        };
        Some([
            radius + self.base,
            secant(cells) / secant(self.extent() / 2.0),
        ])
    }

    /// The most that level ground bulges above a chord across the window, in metres.
    pub(super) fn sag(&self) -> f32 {
        self.chart.radius.map_or(0.0, |radius| {
            (self.extent() * self.cell_size).length_squared() / (8.0 * radius)
        }) as f32
    }

    /// Takes a small step in cells at some place to a step in metres of the same length.
    pub(super) fn cell_shape(&self, cells: DVec2, height: f32) -> DMat2 {
        if !self.is_curved() {
            return DMat2::from_diagonal(DVec2::splat(self.cell_size));
        }
        let [x, z] = DVec2::AXES.map(|step| {
            self.to_world(cells + step / 2.0, height) - self.to_world(cells - step / 2.0, height)
        });
        let along = x.normalize_or(DVec3::X);
        DMat2::from_cols(
            DVec2::new(x.length(), 0.0),
            DVec2::new(along.dot(z), along.cross(z).length()),
        )
    }

    /// The columns and rows that the convex hull of some world points may cover.
    pub(super) fn cells_under(&self, points: &[DVec3]) -> [Range<usize>; 2] {
        let Some([low, high]) = self
            .chart
            .cover(points, [self.corner, self.corner + self.extent()])
        else {
            return [0..0, 0..0];
        };
        let (low, high) = (low - self.corner, high - self.corner);
        [0, 1].map(|axis| low[axis] as usize..(high[axis] as usize + 1).min(self.size[axis]))
    }
}
