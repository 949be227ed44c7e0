//! A table of which parts of a wall's cell are within the agent's radius of each cell round it.
//!
//! A cell is judged at its centre, and at sixteen *samples*: from each corner, four on the way to
//! the centre. So the test for a floor is an `and`, however the wall runs.

use glam::{DMat2, DVec2, Vec4};

use super::contours::CORNERS;
use super::solid::Footprint;
use super::window::Window;

/// The parts of a wall's cell that are too near some points of another cell.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offset {
    pub(super) any: Footprint,
    pub(super) centre: Footprint,
    /// By corner, and then inward.
    samples: [Footprint; 16],
}

#[derive(Debug, Default)]
pub(super) struct Reach {
    /// What it was made for.
    key: Option<(DMat2, f64, usize)>,
    side: isize,
    /// Row by row. Three empty rings surround them, so that no sweep needs a bound.
    offsets: Vec<Offset>,
}

impl Reach {
    /// `shape` takes an offset in cells to metres.
    pub(super) fn fit(&mut self, window: &Window, shape: DMat2) {
        let key = Some((shape, window.clearance, window.reach));
        if std::mem::replace(&mut self.key, key) == key {
            return;
        }
        let half = window.reach as i32;
        self.side = 2 * half as isize + 7;
        self.offsets.clear();
        self.offsets
            .resize(self.side.pow(2) as usize, Offset::default());
        let parts = [0.0, 1.0, 2.0, 3.0].map(|z| {
            let row = [0.0, 1.0, 2.0, 3.0].map(|x| shape * (DVec2::new(x, z) + 0.5) / 4.0);
            [0, 1].map(|axis| Vec4::from(row.map(|part| part[axis] as f32)))
        });
        let limit = Vec4::splat(window.clearance.powi(2) as f32);
        let too_near = |point: DVec2| {
            let point = (shape * point).as_vec2();
            let row = |z: usize| {
                let (across, down) = (parts[z][0] - point.x, parts[z][1] - point.y);
                (across * across + down * down).cmplt(limit).bitmask() << (4 * z)
            };
            (row(0) | row(1) | row(2) | row(3)) as Footprint
        };
        for (x, z) in (-half..=half).flat_map(|z| (-half..=half).map(move |x| (x, z))) {
            let cell = DVec2::new(x.into(), z.into());
            let samples: [Footprint; 16] = std::array::from_fn(|sample| {
                let corner = DVec2::from(CORNERS[sample / 4].map(f64::from));
                too_near(cell + corner.lerp(DVec2::splat(0.5), (sample % 4) as f64 / 4.0))
            });
            let (centre, at) = (too_near(cell + 0.5), self.place(self.step([x, z])));
            self.offsets[at] = Offset {
                any: samples.iter().fold(centre, |any, parts| any | parts),
                centre,
                samples,
            };
        }
    }

    /// An offset of so many cells, as [`Self::table`] takes it.
    #[inline(always)]
    pub(super) fn step(&self, [x, z]: [i32; 2]) -> isize {
        z as isize * self.side + x as isize
    }

    #[inline(always)]
    fn place(&self, offset: isize) -> usize {
        (self.offsets.len() / 2).wrapping_add_signed(offset)
    }

    /// Looks up an offset.
    #[inline(always)]
    pub(super) fn table<'a>(&'a self) -> impl Fn(isize) -> &'a Offset {
        let (offsets, middle) = (&self.offsets[..], self.place(0));
        move |offset| &offsets[middle.wrapping_add_signed(offset)]
    }
}

/// A bit for each sample of a cell that is too near any of the walls.
#[inline(always)]
pub(super) fn samples_near<const N: usize>(walls: [(&Offset, Footprint); N]) -> u16 {
    (0..16).fold(0, |marks, at| {
        let parts = (walls.iter()).fold(0, |parts, (it, wall)| parts | it.samples[at] & wall);
        marks | u16::from(parts != 0) << at
    })
}

/// How far a corner must move along each axis, in cells, given which samples are too near. It stops
/// short of the centre, so that a passage of one cell stays open.
#[inline(always)]
pub(super) fn retreat(marks: u16, corner: usize) -> f64 {
    const SIXTEENTHS: [u8; 16] = [0, 2, 4, 4, 6, 6, 6, 6, 7, 7, 7, 7, 7, 7, 7, 7];
    f64::from(SIXTEENTHS[usize::from(marks >> (4 * corner) & 15)]) / 16.0
}
