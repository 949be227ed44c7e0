//! The ways within one tile: points on its portals, joined straight across each polygon
//! (after Lanthier, Maheshwari and Sack's approximation of weighted shortest paths).

use glam::Vec3;

use crate::mesh::{Attached, Portal};
use crate::space::Space;

pub(crate) const NO_POLYGON: u32 = u32::MAX;
/// Samples on a portal are at most this share of the tile's width apart.
const SPACING: f32 = 1.0 / 8.0;
const MOST_GAPS: f32 = 12.0;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sample {
    /// From the tile's origin.
    pub(crate) point: Vec3,
    /// The polygons of this tile that it lies in. The second may be [`NO_POLYGON`].
    pub(crate) polygons: [u32; 2],
    /// The first polygon's portal that it lies on, if it is on one.
    pub(crate) portal: u32,
}

#[derive(Debug)]
pub(crate) struct Samples {
    pub(crate) all: Vec<Sample>,
    /// Where each polygon's samples start in `members`.
    firsts: Vec<u32>,
    members: Vec<u32>,
    /// Multiplies away the axis that does not count.
    level: Vec3,
}

impl Samples {
    /// `nodes` come first. Then come points on each portal within the tile that `is_open`.
    pub(super) fn new(
        space: &Space,
        (tile, slot): (&Attached, u32),
        nodes: Vec<Sample>,
        is_open: impl Fn(&Portal) -> bool,
    ) -> Self {
        let (mut all, level) = (nodes, space.level_axes().as_vec3());
        let spacing = SPACING * space.width(&tile.extent) as f32;
        for (portal, number) in tile.portals.iter().zip(0..) {
            if portal.to.slot != slot || portal.to.polygon < portal.from || !is_open(portal) {
                continue;
            }
            let [from, to] = portal.ends.map(Vec3::from);
            let gaps = (((to - from) * level).length() / spacing).ceil();
            let gaps = gaps.clamp(1.0, MOST_GAPS);
            all.extend((0..=gaps as u32).map(|index| Sample {
                point: from.lerp(to, index as f32 / gaps),
                polygons: [portal.from, portal.to.polygon],
                portal: number,
            }));
        }
        let sides = |sample: &Sample| sample.polygons.into_iter().filter(|&it| it != NO_POLYGON);
        let mut firsts = vec![0; tile.polygons.len() + 1];
        (all.iter().flat_map(sides)).for_each(|polygon| firsts[polygon as usize] += 1);
        let mut total = 0;
        for first in &mut firsts {
            total += *first;
            *first = total;
        }
        let mut members = vec![0; total as usize];
        for (index, sample) in all.iter().enumerate().rev() {
            for polygon in sides(sample) {
                firsts[polygon as usize] -= 1;
                members[firsts[polygon as usize] as usize] = index as u32;
            }
        }
        Self {
            all,
            firsts,
            members,
            level,
        }
    }

    #[inline]
    pub(crate) fn of(&self, polygon: u32) -> &[u32] {
        let [first, end] = [0, 1].map(|by| self.firsts[polygon as usize + by] as usize);
        &self.members[first..end]
    }

    #[inline]
    pub(crate) fn distance(&self, from: Vec3, sample: u32) -> f32 {
        ((self.all[sample as usize].point - from) * self.level).length()
    }
}
