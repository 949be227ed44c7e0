//! Gradient noise (Perlin, "Improving Noise", 2002), from arithmetic that is the same everywhere.

use crate::picture::mix;

#[derive(Clone, Copy)]
pub(crate) struct Noise {
    seed: u32,
}

impl Noise {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            seed: scramble(seed as u32 ^ scramble((seed >> 32) as u32)),
        }
    }

    /// Noise that has nothing to do with this one.
    pub(crate) fn other(self, salt: u32) -> Self {
        Self {
            seed: scramble(self.seed.wrapping_add(salt).wrapping_add(0x9e37_79b9)),
        }
    }

    fn bits(self, x: i32, z: i32) -> u32 {
        scramble(
            self.seed ^ (x as u32).wrapping_mul(0x8da6_b343) ^ (z as u32).wrapping_mul(0xd816_3841),
        )
    }

    /// From 0 to 1, and unrelated from one lattice point to the next.
    pub(crate) fn white(self, x: i32, z: i32) -> f32 {
        (self.bits(x, z) >> 8) as f32 / (1 << 24) as f32
    }

    /// From about -1 to 1, with features about 1 apart.
    pub(crate) fn at(self, point: [f32; 2]) -> f32 {
        self.wrapped(point, -1)
    }

    /// As [`Noise::at`], but repeating when `mask` is one less than a power of two.
    pub(crate) fn wrapped(self, [x, z]: [f32; 2], mask: i32) -> f32 {
        let floor = |at: f32| at as i32 - i32::from(at < 0.0);
        let (column, row) = (floor(x), floor(z));
        let (x, z) = (x - column as f32, z - row as f32);
        let corner = |right: i32, below: i32| {
            let bits = self.bits((column + right) & mask, (row + below) & mask);
            let [along_x, along_z] = [bits as i16, (bits >> 16) as i16].map(f32::from);
            along_x * (x - right as f32) + along_z * (z - below as f32)
        };
        let fade = |t: f32| t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
        let along = |below| mix(corner(0, below), corner(1, below), fade(x));
        mix(along(0), along(1), fade(z)) / 18_000.0
    }

    /// Layers of noise, the first with features `size` apart and each next one half as large.
    pub(crate) fn layered(self, point: [f32; 2], size: f32, layers: u32) -> f32 {
        let (mut point, mut weight, mut sum) = (point.map(|at| at / size), 0.6, 0.0);
        for _ in 0..layers {
            sum += weight * self.at(point);
            (point, weight) = (finer(point), weight * 0.5);
        }
        sum
    }

    /// From 0 to about 1, with sharp crests. Valleys get less detail than ridges, as eroded ones do
    /// (Musgrave's ridged multifractal).
    pub(crate) fn ridged(self, point: [f32; 2], size: f32, layers: u32) -> f32 {
        let (mut point, mut weight, mut exposure, mut sum) =
            (point.map(|at| at / size), 0.58, 1.0, 0.0);
        for _ in 0..layers {
            let crest = (1.0 - self.at(point).abs()).max(0.0);
            let crest = crest * crest * exposure;
            sum += weight * crest;
            (point, weight, exposure) = (finer(point), weight * 0.44, (crest * 1.7).min(1.0));
        }
        sum
    }
}

/// Doubles the frequency, with a turn that keeps the layers' lattices from lining up.
fn finer([x, z]: [f32; 2]) -> [f32; 2] {
    [1.6 * x - 1.2 * z + 17.3, 1.2 * x + 1.6 * z + 5.1]
}

fn scramble(bits: u32) -> u32 {
    let bits = (bits ^ bits >> 16).wrapping_mul(0x7feb_352d);
    let bits = (bits ^ bits >> 15).wrapping_mul(0x846c_a68b);
    bits ^ bits >> 16
}

/// 0 at `from` and 1 at `to`, which may be the smaller, easing between them.
pub(crate) fn smoothstep(from: f32, to: f32, at: f32) -> f32 {
    let t = ((at - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

pub(crate) fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    let (x, z) = (a[0] - b[0], a[1] - b[1]);
    (x * x + z * z).sqrt()
}
