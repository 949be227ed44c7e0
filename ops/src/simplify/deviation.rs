//! How far the look of a level lies from the original's, measured at points spread evenly over both.
//!
//! A point's error is the way to the nearest point of the other mesh that looks the same. So a window
//! that moves along its wall counts, and so does a texture that slides.

use glam::{DVec3, Vec2};
use openacre_mesh_core::Bounds;
use openacre_mesh_core::mesh::Hit;

use super::surface::Surface;
use crate::patch::along;
use crate::sampling::interpolate;
use crate::{Mesh, TriangleId};

/// How many points are taken on each mesh.
const SAMPLES: usize = 768;
/// A slide of the texture counts as this much of a step off the surface.
const SLIDE_WEIGHT: f32 = 0.5;
/// The worst point that the eye finds is about this many times the mean of fourth powers.
const PEAK: f64 = 1.5;
/// A rope hardly shows in a pixel this many times its width, so that is its error when it goes.
const FAINT: f64 = 6.0;
/// That holds for so many samples. More thin things than that add up to something that shows.
const MOST_FAINT: usize = SAMPLES / 50;
/// No error is less than this share of the worst collapse's.
const QUADRIC_SHARE: f64 = 0.25;
/// A leaf that moves by less than its width still covers most of where it was, and hides the twig that
/// has gone. So in a crown, an error under this many widths of a card shrinks in proportion.
const MASKING_WIDTHS: f64 = 1.5;
/// Errors under this share of the mesh's size are not searched further.
const NEGLIGIBLE: f64 = 1e-5;

/// A stretch of the original between seams.
#[derive(Clone, Copy, Default)]
struct Island {
    /// In metres. Where it is gone, what a viewer misses is this wide.
    width: f64,
    /// The metres of error in a step of 1 in UV.
    slide: f32,
}

impl Island {
    const BOUNDLESS: Self = Self {
        width: f64::MAX,
        slide: 0.0,
    };
}

struct Sample {
    position: DVec3,
    uv: Vec2,
    island: u32,
}

/// A mesh, and the island of each of its triangles.
struct Shape<'a> {
    mesh: &'a Mesh,
    islands: Vec<u32>,
}

pub(super) struct Original<'a> {
    shape: Shape<'a>,
    islands: Vec<Island>,
    samples: Vec<Sample>,
    /// In metres.
    size: f64,
    /// The error under which cards mask it, in metres; 0 with no cards.
    masking: f64,
}

/// The error of a level that was made in another way, in metres, to set beside a [`Lod`](super::Lod)'s.
/// Only the shapes are compared, since nothing says which of their UV islands belong together.
pub fn lod_error(original: &Mesh, level: &Mesh) -> f64 {
    let [shape, level] = [original, level].map(|mesh| Shape {
        mesh,
        islands: vec![0; mesh.slots::<TriangleId>()],
    });
    let original = Original {
        samples: shape.samples(),
        size: diagonal(original).max(diagonal(level.mesh)),
        shape,
        islands: vec![Island::BOUNDLESS],
        masking: 0.0,
    };
    original.deviation(&level)
}

/// Never zero.
fn diagonal(mesh: &Mesh) -> f64 {
    let size = mesh.bounds().map(|it| DVec3::from(it.size()).length());
    size.unwrap_or(0.0).clamp(1e-100, 1e100)
}

impl<'a> Original<'a> {
    /// The surface must not have been changed yet.
    pub(super) fn new(surface: &Surface<'a>) -> Self {
        let (mesh, wedges) = (surface.mesh, &surface.wedges);
        let names = Vec::from_iter((0..surface.triangles.len()).map(|it| wedges.island(it)));
        let count = names.iter().max().map_or(0, |&it| it as usize + 1);
        let (mut areas, mut outlines) = (vec![0.0; count], vec![0.0; count]);
        for triangle in mesh.triangles() {
            let name = names[triangle.index()];
            areas[name as usize] += mesh.triangle_area(triangle);
            for side in triangle.corners() {
                if (mesh.opposite(side)).is_none_or(|it| names[it.triangle().index()] != name) {
                    outlines[name as usize] += along(mesh, side).length();
                }
            }
        }
        let slides = mesh.uvs(0).map_or_else(Vec::new, |uvs| {
            wedges.texture_widths(
                surface,
                mesh.values(uvs),
                SLIDE_WEIGHT / surface.scale as f32,
            )
        });
        let island = |at: usize| Island {
            width: (2.0 * areas[at] / outlines[at]).min(areas[at].sqrt()),
            slide: slides.get(at).copied().unwrap_or(0.0),
        };
        let mut islands: Vec<_> = (0..count).map(island).collect();
        // Any card stands for any other, so all are one island. Where none is near, a gap shows.
        islands.push(Island::BOUNDLESS);
        let mut shape = Shape {
            mesh,
            islands: names,
        };
        for (at, ends) in surface.live_triangles() {
            if surface.cards.has(ends[0]) {
                shape.islands[at] = count as u32;
            }
        }
        let card_area = surface.cards.area() / (surface.scale * surface.scale);
        let card_width = (card_area / surface.cards.len().max(1) as f64).sqrt();
        Self {
            masking: MASKING_WIDTHS * card_width * card_area / mesh.area().max(f64::MIN_POSITIVE),
            samples: shape.samples(),
            shape,
            islands,
            size: diagonal(mesh),
        }
    }

    /// For the mesh that the surface has just made.
    pub(super) fn error_of(&self, surface: &Surface, mesh: &Mesh) -> f64 {
        let islands = surface.live_triangles().map(|it| self.shape.islands[it.0]);
        let level = Shape {
            mesh,
            islands: islands.collect(),
        };
        // The samples may miss a small thing that has gone, but its quadric has not.
        let least = QUADRIC_SHARE * f64::from(surface.worst).sqrt().min(1.0) / surface.scale;
        let error = self.deviation(&level).max(least);
        if error < self.masking {
            error * error / self.masking
        } else {
            error
        }
    }

    /// In metres. It is a mean of fourth powers, which lets a small part that has moved far count as it
    /// does for the eye.
    fn deviation(&self, level: &Shape) -> f64 {
        let lost = self.one_way(&self.samples, level);
        let gained = self.one_way(&level.samples(), &self.shape);
        (PEAK * lost.max(gained)).min(1.0) * self.size
    }

    /// As a share of the size.
    fn one_way(&self, samples: &[Sample], other: &Shape) -> f64 {
        let power = |length: f64| {
            let square = (length / self.size) * (length / self.size);
            square * square
        };
        let (mut sum, mut excesses) = (0.0, Vec::new());
        for sample in samples {
            let error = self.error(sample, other);
            let faint = error.min(FAINT * self.islands[sample.island as usize].width);
            sum += power(faint);
            excesses.extend((error > faint).then(|| power(error) - power(faint)));
        }
        excesses.sort_by(|a, b| b.total_cmp(a));
        sum += excesses.iter().skip(MOST_FAINT).sum::<f64>();
        (sum / SAMPLES as f64).sqrt().sqrt()
    }

    fn error(&self, sample: &Sample, other: &Shape) -> f64 {
        let (island, point) = (self.islands[sample.island as usize], sample.position.into());
        let error_at = |hit: Hit| {
            if other.islands[hit.triangle.index()] != sample.island {
                return hit.distance.max(island.width.min(self.size));
            }
            let slide = sample.uv.distance(other.uv(hit.triangle, hit.weights)) * island.slide;
            hit.distance.max(slide.into())
        };
        let Some(nearest) = other.mesh.nearest_point(point, f64::MAX) else {
            return self.size;
        };
        let (mut error, mut reach) = (
            error_at(nearest),
            nearest.distance.max(NEGLIGIBLE * self.size),
        );
        while error > 1.25 * reach {
            reach = (4.0 * reach).min(error);
            let near = Bounds {
                min: (sample.position - reach).into(),
                max: (sample.position + reach).into(),
            };
            other.mesh.for_each_in_box(&near, |triangle| {
                if other.islands[triangle.index()] == sample.island {
                    error = error.min(error_at(other.mesh.nearest_on_triangle(triangle, point)));
                }
            });
        }
        error
    }
}

impl Shape<'_> {
    fn uv(&self, triangle: TriangleId, weights: [f64; 3]) -> Vec2 {
        let uvs = self.mesh.uvs(0);
        uvs.map_or(Vec2::ZERO, |it| {
            interpolate(self.mesh, it, triangle, weights).into()
        })
    }

    /// One in each equal share of the area.
    fn samples(&self) -> Vec<Sample> {
        let (mesh, mut random) = (self.mesh, fastrand::Rng::with_seed(0));
        let share = mesh.area() / SAMPLES as f64;
        let (mut samples, mut area, mut next) = (Vec::new(), 0.0, share / 2.0);
        for triangle in mesh.triangles() {
            area += mesh.triangle_area(triangle);
            while samples.len() < SAMPLES && area > next {
                let [a, b, c] = mesh.triangle_positions(triangle).map(DVec3::from);
                let (outward, across) = (random.f64().sqrt(), random.f64());
                let weights = [1.0 - outward, outward * (1.0 - across), outward * across];
                samples.push(Sample {
                    position: a + (b - a) * weights[1] + (c - a) * weights[2],
                    uv: self.uv(triangle, weights),
                    island: self.islands[triangle.index()],
                });
                next = (samples.len() as f64 + random.f64()) * share;
            }
        }
        samples
    }
}
