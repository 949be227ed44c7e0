//! The detail mesh: triangles that follow the ground inside each polygon.
//!
//! The worst sample is inserted until all are close enough, and only the triangles that an
//! insertion changed are measured again (Garland and Heckbert, 1995).

use std::ops::Range;

use glam::DVec2;

use super::contours::{Ground, turn};
use super::polygons::{Polygon, Polygons, Vertex};
use super::straighten::worst_height;
use crate::triangulation::Triangulation;

/// A polygon's corners and added vertices are numbered with one byte.
const MOST_VERTICES: usize = 255;

#[derive(Clone, Copy, Debug)]
pub(super) struct Limits {
    /// Cells between samples; 0 for no samples.
    pub(super) spacing: u32,
    pub(super) error: f32,
}

/// One polygon's share of the added vertices and of the triangles.
#[derive(Clone, Debug)]
pub(super) struct Patch {
    pub(super) vertices: Range<usize>,
    pub(super) triangles: Range<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Detail {
    pub(super) patches: Vec<Patch>,
    pub(super) vertices: Vec<Vertex>,
    /// They count the polygon's corners first, and then its added vertices.
    pub(super) triangles: Vec<[u8; 3]>,
    mesh: Triangulation,
    /// For each point of `mesh`, in the measure of `Window::linear_from_height`.
    heights: Vec<f32>,
    profile: Vec<f32>,
    stretches: Vec<(usize, usize)>,
    kept: Vec<usize>,
    /// Each triangle's greatest error, and the sample that has it.
    worst: Vec<(f32, Vertex)>,
}

impl Detail {
    /// On failure, gives a corner of the polygon that has no area.
    pub(super) fn sample(
        &mut self,
        polygons: &Polygons,
        ground: &Ground<'_>,
        limits: Limits,
    ) -> Result<(), Vertex> {
        self.patches.clear();
        self.vertices.clear();
        self.triangles.clear();
        for polygon in &polygons.polygons {
            let corners = polygon.corners.len();
            self.mesh.points.clear();
            self.heights.clear();
            for vertex in polygons.outline(polygon) {
                self.mesh.points.push(vertex.at);
                self.heights
                    .push(ground.window.linear_from_height(vertex.at, vertex.height));
            }
            self.mesh.fill(&[corners as u32]).ok_or(self.vertex(0))?;
            if limits.spacing > 0 {
                // Even in a level region, an edge may have strayed over a neighbour that is not.
                (0..corners).for_each(|corner| self.follow_edge(ground, polygon, corner, limits));
                if !polygon.is_level {
                    self.refine(ground, polygon, limits);
                }
            }
            self.mesh.changed.clear();
            let (first_vertex, first_triangle) = (self.vertices.len(), self.triangles.len());
            for point in corners..self.heights.len() {
                let Vertex { at, height } = self.vertex(point);
                self.vertices.push(Vertex {
                    at,
                    height: ground.window.height_from_linear(at, height),
                });
            }
            self.triangles.extend(
                self.mesh
                    .starts
                    .as_chunks()
                    .0
                    .iter()
                    .map(|corners| corners.map(|point| point as u8)),
            );
            self.patches.push(Patch {
                vertices: first_vertex..self.vertices.len(),
                triangles: first_triangle..self.triangles.len(),
            });
        }
        Ok(())
    }

    fn vertex(&self, point: usize) -> Vertex {
        Vertex {
            at: self.mesh.points[point],
            height: self.heights[point],
        }
    }

    /// An edge is sampled in the same direction by both its polygons, so they leave no crack.
    fn follow_edge(
        &mut self,
        ground: &Ground<'_>,
        polygon: &Polygon,
        corner: usize,
        limits: Limits,
    ) {
        let (mut from, mut to) = (
            self.vertex(corner),
            self.vertex((corner + 1) % polygon.corners.len()),
        );
        let reversed = from.at.to_array() > to.at.to_array();
        if reversed {
            (from, to) = (to, from);
        }
        let steps = 1 + (from.at.distance(to.at) / f64::from(limits.spacing)) as usize;
        let place = |step: usize| from.at + (to.at - from.at) * (step as f64 / steps as f64);
        let slope = (to.height - from.height) / steps as f32;
        self.profile.clear();
        self.profile.push(from.height);
        self.profile.extend((1..steps).map(|step| {
            sample(
                ground,
                place(step),
                polygon.region,
                from.height + slope * step as f32,
            )
        }));
        self.profile.push(to.height);
        self.kept.clear();
        self.stretches.clear();
        self.stretches.push((0, steps));
        let (mut next, most) = (0, MOST_VERTICES / polygon.corners.len() - 1);
        while let Some(&(first, last)) = self.stretches.get(next).filter(|_| self.kept.len() < most)
        {
            if let Some(worst) = worst_height(&self.profile, first, last, limits.error) {
                self.kept.push(worst);
                self.stretches.extend([(first, worst), (worst, last)]);
            }
            next += 1;
        }
        self.kept
            .sort_unstable_by_key(|&step| if reversed { steps - step } else { step });
        let mut before = corner as u32;
        for &step in &self.kept {
            self.mesh.split_outline(before, place(step));
            before = self.heights.len() as u32;
            self.heights.push(self.profile[step]);
        }
    }

    fn refine(&mut self, ground: &Ground<'_>, polygon: &Polygon, limits: Limits) {
        self.mesh.changed.clear();
        self.mesh
            .changed
            .extend(0..self.mesh.starts.len() as u32 / 3);
        self.worst.clear();
        while self.heights.len() < MOST_VERTICES {
            self.worst
                .resize(self.mesh.starts.len() / 3, (0.0, self.vertex(0)));
            self.mesh.changed.sort_unstable();
            self.mesh.changed.dedup();
            while let Some(triangle) = self.mesh.changed.pop() {
                self.worst[triangle as usize] = self.measure(ground, polygon, triangle, limits);
            }
            let worst = self
                .worst
                .iter()
                .enumerate()
                .max_by_key(|(_, (error, _))| error.to_bits());
            let Some((triangle, &(_, sample))) =
                worst.filter(|(_, (error, _))| *error > limits.error)
            else {
                break;
            };
            self.heights.push(sample.height);
            self.mesh.split_triangle(triangle as u32, sample.at);
        }
    }

    fn measure(
        &self,
        ground: &Ground<'_>,
        polygon: &Polygon,
        triangle: u32,
        limits: Limits,
    ) -> (f32, Vertex) {
        let [a, b, c] = [0, 1, 2]
            .map(|corner| self.vertex(self.mesh.starts[triangle as usize * 3 + corner] as usize));
        let spacing = f64::from(limits.spacing);
        let low = (a.at.min(b.at).min(c.at) / spacing + 0.999_999).as_ivec2();
        let high = (a.at.max(b.at).max(c.at) / spacing).as_ivec2();
        let whole = turn(a.at, b.at, c.at);
        let outline = &self.mesh.points[..polygon.corners.len()];
        // A sample hard by the outline would make a sliver that stands nearly upright.
        let is_inside = |at: DVec2| {
            let mut edges = outline.iter().zip(outline.iter().cycle().skip(1));
            edges.all(|(&from, &to)| turn(from, to, at).powi(2) >= from.distance_squared(to))
        };
        let mut worst = (limits.error, a);
        for z in low.y..=high.y {
            for x in low.x..=high.x {
                let at = DVec2::new(x.into(), z.into()) * spacing;
                let (second, third) = (turn(c.at, a.at, at), turn(a.at, b.at, at));
                if (second < 0.0) | (third < 0.0) | (second + third > whole) {
                    continue;
                }
                let rise = second * f64::from(b.height - a.height)
                    + third * f64::from(c.height - a.height);
                let guess = a.height + (rise / whole) as f32;
                let height = sample(ground, at, polygon.region, guess);
                if (height - guess).abs() > worst.0
                    && at != a.at
                    && at != b.at
                    && at != c.at
                    && is_inside(at)
                {
                    worst = ((height - guess).abs(), Vertex { at, height });
                }
            }
        }
        worst
    }
}

/// The ground's height, with the guess and the answer both in the linear measure.
#[inline]
fn sample(ground: &Ground<'_>, at: DVec2, region: u32, guess: f32) -> f32 {
    let height = ground.height(at, region, ground.window.height_from_linear(at, guess));
    ground.window.linear_from_height(at, height)
}
