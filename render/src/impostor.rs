//! Draws the frames of an impostor into its atlas.

use glam::{DMat3, DMat4, DVec3, Vec3};
use openacre_sections::{Frame, Impostor};

use crate::canvas::Canvas;
use crate::surface::PlacedPart;
use crate::{Error, Part, Settings, srgb};

/// The camera stands this many radii away, where its rays are parallel to a thousandth.
const DISTANCE: f64 = 1000.0;
/// Samples along each side of a texel.
const SUPERSAMPLING: usize = 2;

/// The textures of an impostor: squares of texels, row after row from the top.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Atlas {
    /// In texels.
    pub side: usize,
    /// sRGB, and an alpha to cut at 0.5.
    pub color: Vec<[u8; 4]>,
    /// Normals along each frame's own axes, and depth.
    pub normal: Vec<[u8; 4]>,
    /// sRGB, as shares of `emission_scale`. Empty if nothing glows.
    pub emission: Vec<[u8; 4]>,
    /// The brightest channel of any part's emission.
    pub emission_scale: f32,
}

/// Sums over samples.
#[derive(Clone, Copy, Default)]
struct Texel {
    color: Vec3,
    normal: Vec3,
    emission: Vec3,
    depth: f32,
    count: f32,
}

impl Texel {
    fn plus(self, other: &Self) -> Self {
        Self {
            color: self.color + other.color,
            normal: self.normal + other.normal,
            emission: self.emission + other.emission,
            depth: self.depth + other.depth,
            count: self.count + other.count,
        }
    }
}

/// Draws `parts` from each direction of `impostor`, in frames of `frame_side` texels. What is blended
/// shows where it is at least half opaque. The result is the same on every processor.
///
/// # Errors
/// If a part is malformed, the sphere has no size, or the atlas would be empty or too large.
pub fn bake_impostor(
    parts: &[Part<'_>],
    impostor: &Impostor,
    frame_side: usize,
) -> Result<Atlas, Error> {
    parts.iter().try_for_each(Part::check)?;
    let side = frame_side.saturating_mul(impostor.frames as usize);
    let is_sphere = impostor.radius.is_normal() && impostor.radius > 0.0;
    if impostor.frames < 2 || frame_side == 0 || !is_sphere {
        return Err(Error::invalid(
            "an impostor needs a radius, 2 frames along a side, and texels in each",
        ));
    } else if side as u64 > Settings::MAX_SAMPLES.isqrt() {
        return Err(Error::TooLarge(format!(
            "an atlas cannot be {side} texels wide"
        )));
    }
    let emission_scale = (parts.iter().flat_map(|it| it.emissive)).fold(0.0, f32::max);
    let blank = vec![[0; 4]; side * side];
    let mut atlas = Atlas {
        side,
        emission: Vec::from_iter(blank.iter().copied().filter(|_| emission_scale > 0.0)),
        color: blank.clone(),
        normal: blank,
        emission_scale,
    };
    for row in 0..impostor.frames {
        for column in 0..impostor.frames {
            let texels = draw_frame(parts, impostor, &impostor.frame([column, row]), frame_side);
            let corner = (row as usize * side + column as usize) * frame_side;
            atlas.store(texels, corner, frame_side);
        }
    }
    Ok(atlas)
}

fn draw_frame(parts: &[Part<'_>], impostor: &Impostor, frame: &Frame, side: usize) -> Vec<Texel> {
    let axes = [frame.right, frame.up, frame.back].map(|it| it.map(f64::from));
    let to_view = DMat4::from_translation(DVec3::NEG_Z * DISTANCE)
        * DMat4::from_mat3(
            DMat3::from_cols_array_2d(&axes).transpose() / f64::from(impostor.radius),
        )
        * DMat4::from_translation(-Vec3::from(impostor.center).as_dvec3());
    let mut canvas = Canvas::new([side * SUPERSAMPLING; 2], 1.0 / DISTANCE, Texel::default());
    for placed in parts.iter().filter_map(|it| PlacedPart::new(it, to_view)) {
        let culls = !placed.part.double_sided;
        placed.draw(&mut canvas, culls, |surface, fragment, sample| {
            let shows = surface.opacity >= 0.5;
            if shows {
                *sample = Texel {
                    color: surface.color,
                    normal: surface.normal,
                    emission: surface.emission,
                    depth: (DISTANCE - 1.0 / f64::from(fragment.nearness)) as f32,
                    count: 1.0,
                };
            }
            shows
        });
    }
    let pixels = canvas.pixels(SUPERSAMPLING);
    (pixels.map(|samples| samples.fold(Texel::default(), Texel::plus))).collect()
}

impl Atlas {
    /// `corner` is the place of the frame's first texel.
    fn store(&mut self, mut texels: Vec<Texel>, corner: usize, side: usize) {
        let alphas = alphas_of(&texels, side);
        fill_gaps(&mut texels, side);
        let byte = |signed: f32| (signed * 127.5 + 128.0) as u8;
        for (at, (texel, alpha)) in texels.iter().zip(alphas).enumerate() {
            let (place, count) = (
                corner + at / side * self.side + at % side,
                texel.count.max(1.0),
            );
            let [r, g, b] = (texel.color / count).to_array().map(srgb::byte_from_linear);
            self.color[place] = [r, g, b, alpha];
            let [x, y, z] = texel.normal.normalize_or(Vec3::Z).to_array().map(byte);
            self.normal[place] = [x, y, z, byte(texel.depth / count)];
            if let Some(glow) = self.emission.get_mut(place) {
                let share = texel.emission / count / self.emission_scale;
                let [r, g, b] = share.to_array().map(srgb::byte_from_linear);
                *glow = [r, g, b, 255];
            }
        }
    }
}

/// Alphas of which as many pass a test at 0.5 as the samples cover, in each part of the frame. Plain
/// coverage would lose twigs and ropes, which fill half of no texel.
///
/// What a texel's rounding gains or loses goes to those after it (Floyd and Steinberg, 1976).
fn alphas_of(texels: &[Texel], side: usize) -> Vec<u8> {
    let mut owed = vec![0.0; texels.len() + side + 1];
    let alphas = texels.iter().enumerate().map(|(at, texel)| {
        let cover = texel.count / (SUPERSAMPLING * SUPERSAMPLING) as f32;
        let is_solid = cover >= 1.0 || cover > 0.0 && cover + owed[at] >= 0.5;
        let error = (cover + owed[at] - f32::from(is_solid)).clamp(-1.0, 1.0);
        for (step, share) in [(1, 7.0), (side - 1, 3.0), (side, 5.0), (side + 1, 1.0)] {
            owed[at + step] += error * share / 16.0;
        }
        if is_solid { 255 } else { 0 }
    });
    alphas.collect()
}

/// Gives each empty texel the mean of the smallest square round it that has samples, so that filtering
/// and parallax find the nearest surface there.
fn fill_gaps(texels: &mut [Texel], side: usize) {
    if side == 1 {
        return;
    }
    let half = side.div_ceil(2);
    let parent = |at: usize| at / side / 2 * half + at % side / 2;
    let mut sums = vec![Texel::default(); half * half];
    for (at, texel) in texels.iter().enumerate() {
        sums[parent(at)] = sums[parent(at)].plus(texel);
    }
    fill_gaps(&mut sums, half);
    for (at, texel) in texels.iter_mut().enumerate().filter(|it| it.1.count == 0.0) {
        *texel = sums[parent(at)];
    }
}
