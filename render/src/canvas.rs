//! Colour and depth buffers, and the triangle scan that fills them.
//!
//! Edges are tested as planes through the eye (Olano and Greer, 1997). That needs no clipping, gives
//! perspective-correct weights, and leaves no crack between triangles that share an edge.

use glam::{DVec2, DVec3, Vec3};

use crate::srgb;

pub(crate) struct Canvas<T> {
    /// In samples.
    width: usize,
    height: usize,
    /// The width of a sample, one metre from the eye.
    step: f64,
    samples: Vec<T>,
    /// One over the depth, so that 0 is infinitely far.
    nearness: Vec<f32>,
}

/// A sample that a triangle covers.
pub(crate) struct Fragment {
    /// The corners' weights, not yet divided by their sum, and their change per sample across and down.
    raw: DVec3,
    steps: [DVec3; 2],
    pub(crate) is_back: bool,
    /// One over its depth.
    pub(crate) nearness: f32,
}

impl Fragment {
    pub(crate) fn weights(&self) -> DVec3 {
        self.raw / self.raw.element_sum()
    }

    /// The weights one sample to the right, and one down.
    pub(crate) fn neighbours(&self) -> [DVec3; 2] {
        self.steps
            .map(|step| (self.raw + step) / (self.raw + step).element_sum())
    }

    /// The distance to the nearest edge, in samples.
    pub(crate) fn edge_distance(&self) -> f64 {
        let [across, down] = self.steps;
        (self.raw * self.raw / (across * across + down * down))
            .min_element()
            .sqrt()
    }
}

impl<T: Copy> Canvas<T> {
    /// `slope` is the tangent of half the vertical angle of view.
    pub(crate) fn new([width, height]: [usize; 2], slope: f64, background: T) -> Self {
        Self {
            width,
            height,
            step: 2.0 * slope / height as f64,
            samples: vec![background; width * height],
            nearness: vec![0.0; width * height],
        }
    }

    /// Draws a triangle given in view space, unless it `culls` and sees the back. `shade` changes a
    /// sample, and returns whether the triangle hides what lies behind it there.
    pub(crate) fn triangle(
        &mut self,
        [a, b, c]: [DVec3; 3],
        is_mirrored: bool,
        culls: bool,
        mut shade: impl FnMut(&Fragment, &mut T) -> bool,
    ) {
        let volume = a.dot((b - a).cross(c - a));
        let Some([low, high]) = self.extent([a, b, c]).filter(|_| volume.is_normal()) else {
            return;
        };
        let planes = [b.cross(c), c.cross(a), a.cross(b)].map(|plane| plane * volume.signum());
        let [along_x, along_y, along_z] =
            [0, 1, 2].map(|axis| DVec3::from(planes.map(|plane| plane[axis])));
        let steps = [along_x * self.step, -along_y * self.step];
        let is_back = (volume > 0.0) != is_mirrored;
        if is_back && culls {
            return;
        }
        // Where a front and a back coincide, the front wins.
        let to_nearness = if is_back { 1.0 - 1e-6 } else { 1.0 } / volume.abs();
        let corner = DVec2::new(1.0 - self.width as f64, 1.0 - self.height as f64) / 2.0;

        for y in low[1]..high[1] {
            let row = steps[1] * (y as f64 + corner.y) + steps[0] * corner.x - along_z;
            let (mut from, mut to) = (low[0], high[0]);
            for edge in 0..3 {
                let crossing = -row[edge] / steps[0][edge];
                if steps[0][edge] > 0.0 {
                    from = from.max(crossing as usize);
                } else if steps[0][edge] < 0.0 {
                    to = to.min((crossing + 2.0) as usize);
                }
            }
            for x in from..to {
                let (raw, at) = (row + steps[0] * x as f64, y * self.width + x);
                let nearness = (raw.element_sum() * to_nearness) as f32;
                if raw.min_element() >= 0.0 && nearness > self.nearness[at] {
                    let fragment = Fragment {
                        raw,
                        steps,
                        is_back,
                        nearness,
                    };
                    if shade(&fragment, &mut self.samples[at]) {
                        self.nearness[at] = nearness;
                    }
                }
            }
        }
    }

    /// The samples that a triangle may cover, from the first up to the second.
    fn extent(&self, corners: [DVec3; 3]) -> Option<[[usize; 2]; 2]> {
        let size = DVec2::new(self.width as f64, self.height as f64);
        match corners.iter().filter(|corner| corner.z < 0.0).count() {
            0 => None,
            3 => {
                let [a, b, c] = corners.map(|corner| {
                    DVec2::new(corner.x, -corner.y) / (-corner.z * self.step) + size / 2.0
                });
                let (low, high) = (a.min(b).min(c) + 0.499, (a.max(b).max(c) + 0.501).min(size));
                let [low, high] = [low, high].map(|bound| [bound.x as usize, bound.y as usize]);
                (low[0] < high[0] && low[1] < high[1]).then_some([low, high])
            }
            _ => Some([[0, 0], [self.width, self.height]]),
        }
    }

    /// The samples of each pixel, row after row, where a pixel has `side` along each side.
    pub(crate) fn pixels(&self, side: usize) -> impl Iterator<Item = impl Iterator<Item = &T>> {
        let bands = self.samples.chunks_exact(self.width * side);
        bands.flat_map(move |band| {
            (0..self.width).step_by(side).map(move |left| {
                (band.chunks_exact(self.width)).flat_map(move |row| &row[left..left + side])
            })
        })
    }
}

impl Canvas<Vec3> {
    /// Averages the linear colours of each pixel.
    pub(crate) fn resolve(&self, side: usize) -> Vec<[u8; 3]> {
        let means = self.pixels(side).map(|samples| {
            samples.map(|color| color.min(Vec3::ONE)).sum::<Vec3>() / (side * side) as f32
        });
        (means.map(|it| it.to_array().map(srgb::byte_from_linear))).collect()
    }
}
