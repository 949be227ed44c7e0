//! Feeds a tile's triangles and terrain to the rasteriser, with their slope judged against local up.

use glam::{DAffine3, DVec2, DVec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::bins::Bin;
use super::geometry::{Geometry, Part, PlacedTerrain};
use super::settings::Settings;
use super::shells::Shell;
use super::solid::{Roof, Solid, Surface};
use super::voxels::{KeptVoxels, Voxels};
use super::window::Window;
use crate::space::{higher, lower};

/// Beyond this height `f32` is coarser than a millimetre, so the window moves its base.
const HIGHEST: f64 = 8192.0;

pub(super) fn rasterize(
    window: &mut Window,
    settings: &Settings,
    geometry: &Geometry<'_>,
    bin: &Bin,
    solid: &mut Solid,
) {
    let mut pass = |window: &Window| {
        solid.reset(window.size, window.gap);
        let mut feed = Feed {
            window,
            solid,
            // A ramp of exactly the limit is walkable, whatever the rounding.
            level: libm::cos(settings.max_slope.to_radians()).powi(2) - 1e-9,
            extent: window.extent(),
            door: settings.agent_height,
            heights: [f64::INFINITY, f64::NEG_INFINITY],
        };
        for &terrain in &bin.terrains {
            feed.add_terrain(&geometry.terrains[terrain as usize]);
        }
        let mut apart = Solid::default();
        for runs in bin.runs.chunk_by(|a, b| a.0 == b.0) {
            let part = &geometry.parts[runs[0].0 as usize];
            match (part.model.voxels.as_ref()).filter(|_| window.chart.radius.is_none()) {
                Some(kept) => feed.add_kept(part, kept, &mut apart, settings.fill_solids),
                None => feed.add_part(
                    part,
                    runs.iter().map(|it| it.1.clone()),
                    settings.fill_solids,
                ),
            }
        }
        feed.heights
    };
    let [low, high] = pass(window);
    let nearest = lower(higher(0.0, low), high);
    if low <= high && nearest.abs() > HIGHEST {
        window.base = nearest.round();
        pass(window);
    }
}

struct Feed<'a> {
    window: &'a Window,
    solid: &'a mut Solid,
    /// The square of the least cosine between up and the normal of walkable ground.
    level: f64,
    extent: DVec2,
    /// The size of the smallest opening that leads into a shell.
    door: f64,
    /// The range of what has been added.
    heights: [f64; 2],
}

/// What a triangle is a face of.
#[derive(Clone, Copy, PartialEq)]
enum Piece {
    Sheet,
    Solid,
    /// With the height of its lintel.
    Shell(f32),
    /// It only marks the top of a shell, and is not solid itself.
    Lid(f32),
}

impl Feed<'_> {
    /// The first time too, the part is rasterised by itself, in `apart`. So the result is the same
    /// whether or not it was kept.
    fn add_kept(
        &mut self,
        part: &Part<'_>,
        kept: &KeptVoxels,
        apart: &mut Solid,
        fill_solids: bool,
    ) {
        let (window, to_local) = (
            self.window,
            self.window.chart.local_from_world() * part.transform,
        );
        let numbers = [
            window.base,
            window.gap.into(),
            window.chart.cell_size,
            self.level,
            self.door,
        ];
        let numbers = (to_local.to_cols_array().into_iter().chain(numbers))
            .chain(window.corner.to_array())
            .chain(self.extent.to_array());
        let placing = numbers.map(f64::to_bits).chain([fill_solids.into()]);
        let voxels = kept.get(placing.collect(), || {
            apart.reset(window.size, window.gap);
            let mut feed = Feed {
                solid: apart,
                heights: [f64::INFINITY, f64::NEG_INFINITY],
                ..*self
            };
            let all = std::iter::once(0..part.model.triangles.len() as u32);
            feed.add_part(part, all, fill_solids);
            Voxels {
                heights: feed.heights,
                spans: apart.spans().collect(),
                treads: apart.treads.clone(),
                roofs: apart.roofs.clone(),
            }
        });
        self.solid.add_voxels(&voxels);
        let ([low, high], [least, most]) = (self.heights, voxels.heights);
        self.heights = [lower(low, least), higher(high, most)];
    }

    fn add_part(
        &mut self,
        part: &Part<'_>,
        runs: impl Iterator<Item = std::ops::Range<u32>>,
        fill_solids: bool,
    ) {
        let (model, window) = (&*part.model, self.window);
        let to_local = window.chart.local_from_world() * part.transform;
        let mirrors = part.transform.matrix3.determinant() < 0.0;
        let place = |[a, b, c]: [DVec3; 3]| {
            let (b, c) = if mirrors { (c, b) } else { (b, c) };
            let point = |at| to_local.transform_point3(at);
            [point(a), point(b), point(c)]
        };
        let up = match window.chart.radius {
            None => DVec3::Y,
            Some(_) => to_local.transform_point3(model.center()),
        };
        let shells = model.shells(to_local.matrix3.transpose() * up);
        // Each shell's lintel, and whether its lids have been added.
        let mut met = FxHashMap::default();
        let (positions, triangles) = (&*model.positions, &*model.triangles);
        for at in runs.flatten().map(|at| at as usize) {
            let point = |corner: usize| DVec3::from(positions[triangles[at][corner] as usize]);
            let corners = place([point(0), point(1), point(2)]);
            let area = model.areas.get(at).map_or(0, |&area| area);
            let number = shells.of_triangle.get(at).filter(|_| fill_solids);
            let Some(shell) = number.and_then(|&number| shells.all.get(number as usize)) else {
                let is_closed = fill_solids && model.closed.get(at) == Some(&true);
                self.add(
                    corners,
                    area,
                    if is_closed {
                        Piece::Solid
                    } else {
                        Piece::Sheet
                    },
                );
                continue;
            };
            let (lintel, has_lids) =
                (met.entry(number)).or_insert_with(|| (self.lintel(shell, &to_local), false));
            // Only a face within the window brings the lids, however many others were passed.
            if self.add(corners, area, Piece::Shell(*lintel)) && !std::mem::replace(has_lids, true)
            {
                for &lid in &shell.lids {
                    self.add(place(lid), 0, Piece::Lid(*lintel));
                }
            }
        }
    }

    /// The height of the top of the highest opening that an agent fits through.
    fn lintel(&self, shell: &Shell, to_local: &DAffine3) -> f32 {
        let axes = to_local.matrix3;
        let scale = [axes.x_axis, axes.y_axis, axes.z_axis].map(DVec3::length);
        let least = (self.door - 0.01) / DVec3::from(scale).max_element();
        let doors = shell
            .openings
            .iter()
            .filter(|opening| opening.size >= least);
        let tops = doors.map(|door| {
            self.window
                .chart
                .project(to_local.transform_point3(door.top))
                .y
        });
        (tops.fold(f64::MIN, f64::max) - self.window.base) as f32
    }

    fn add_terrain(&mut self, placed: &PlacedTerrain<'_>) {
        let (terrain, chart, window) = (&placed.terrain, self.window.chart, self.window);
        let to_local = chart.local_from_world();
        let heights = match chart.radius {
            None if chart.axes.y_axis == DVec3::Y => [0.0; 2],
            radius => {
                let corners = placed
                    .bounds()
                    .corners()
                    .map(|at| chart.project(to_local.transform_point3(at.into())).y);
                let low = radius.map_or(corners.into_iter().fold(f64::MAX, f64::min), |radius| {
                    -radius
                });
                [low, corners.into_iter().fold(f64::MIN, f64::max)]
            }
        };
        let near = chart.bounds([window.corner, window.corner + self.extent], heights);
        let squares = |axis: usize, samples: usize| {
            let square = |at: f64| (at - terrain.origin[2 * axis]) / terrain.spacing[axis];
            square(near.min[2 * axis]) as usize
                ..((square(near.max[2 * axis]) + 1.0) as usize).min(samples - 1)
        };
        let field = terrain.heights;
        let (columns, rows) = (squares(0, field.columns()), squares(1, field.rows()));
        if columns.is_empty() {
            return;
        }
        let sample = |column, row| {
            let at = terrain.point(column, row, field.get(column, row));
            (!field.is_hole(column, row)).then(|| to_local.transform_point3(at))
        };
        for row in rows {
            let mut left = sample(columns.start, row).zip(sample(columns.start, row + 1));
            for column in columns.clone() {
                let right = sample(column + 1, row).zip(sample(column + 1, row + 1));
                if let Some(((a, b), (c, d))) = left.zip(right)
                    && !terrain.holes.is_some_and(|holes| holes(column, row))
                {
                    let area = terrain.areas.map_or(0, |areas| areas(column, row));
                    self.add([a, b, c], area, Piece::Sheet);
                    self.add([c, b, d], area, Piece::Sheet);
                }
                left = right;
            }
        }
    }

    /// Corners are in metres along the chart's axes. Returns whether it touches the window.
    #[inline(always)]
    fn add(&mut self, corners: [DVec3; 3], area: u8, piece: Piece) -> bool {
        match self.window.chart.radius {
            None => self.add_flat(corners, DVec3::Y, area, piece),
            Some(radius) => self.add_curved(corners, radius, area, piece),
        }
    }

    /// Halves a triangle until its height above the sphere is nearly linear. Whether an edge is
    /// split depends on that edge alone, so solids stay closed.
    fn add_curved(&mut self, corners: [DVec3; 3], radius: f64, area: u8, piece: Piece) -> bool {
        let window = self.window;
        if window
            .chart
            .all_outside(&corners, [window.corner, window.corner + self.extent])
        {
            return false;
        }
        let angle_squared = (2.0 * f64::from(window.gap) / radius).clamp(1e-9, 0.02);
        let core = radius / 4.0;
        let excess = |edge: usize| {
            let (from, to) = (corners[edge], corners[(edge + 1) % 3]);
            let length = from.distance_squared(to);
            if length > angle_squared * higher(from.midpoint(to).length_squared(), core * core) {
                length
            } else {
                0.0
            }
        };
        let longest = (0..3)
            .max_by(|&a, &b| excess(a).total_cmp(&excess(b)))
            .unwrap_or(0);
        let [a, b, c] = [0, 1, 2].map(|step| corners[(longest + step) % 3]);
        if excess(longest) > 0.0 {
            self.add_curved([a, a.midpoint(b), c], radius, area, piece)
                | self.add_curved([a.midpoint(b), b, c], radius, area, piece)
        } else {
            corners.iter().all(|corner| corner.y > core / 4.0)
                && self.add_flat(corners, (a + b + c).normalize(), area, piece)
        }
    }

    #[inline(always)]
    fn add_flat(&mut self, corners: [DVec3; 3], up: DVec3, area: u8, piece: Piece) -> bool {
        // Rounding to 1/1024 of a cell, before the window's corner is taken off, puts a wall that
        // lies on a cell's border in the same cell in every tile.
        const ROUNDER: f64 = (3u64 << 41) as f64;
        let window = self.window;
        let place = |corner| {
            let at = window.chart.project(corner);
            let cells = (at.xz() + ROUNDER) - ROUNDER - window.corner;
            DVec3::new(cells.x, at.y - window.base, cells.y)
        };
        let [a, b, c] = [place(corners[0]), place(corners[1]), place(corners[2])];
        let (low, high) = (a.min(b).min(c), a.max(b).max(c));
        if (high.xz().cmplt(DVec2::ZERO) | low.xz().cmpge(self.extent)).any() {
            return false;
        }
        if let Piece::Shell(lintel) | Piece::Lid(lintel) = piece
            && (b - a).xz().perp_dot((c - a).xz()) != 0.0
        {
            let corners = [a, b, c];
            self.solid.roofs.push(Roof { corners, lintel });
        }
        let normal = (corners[1] - corners[0]).cross(corners[2] - corners[0]);
        let size = normal.length_squared();
        if size > 0.0 && !matches!(piece, Piece::Lid(_)) {
            self.heights = [
                lower(self.heights[0], low.y),
                higher(self.heights[1], high.y),
            ];
            let gentle = normal.dot(up).powi(2) >= self.level * size;
            self.solid.add_triangle(
                &[a, b, c],
                Surface {
                    area,
                    closed: piece == Piece::Solid,
                    gentle,
                },
            );
        }
        true
    }
}
