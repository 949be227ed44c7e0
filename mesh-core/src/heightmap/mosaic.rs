//! Checks that the tiles of a grid lie on their map as they are listed.

use std::path::Path;

use super::crs::Horizontal;
use super::grid::Slots;
use super::location::Location;
use crate::Error;

/// How many samples a tile may lie from its place. It allows for rounding to the nearest sample.
const SLACK: f64 = 0.75;
const REMEDY: &str =
    "list the tiles from the north-west, or set `shared_edges` to join them as they are listed";

/// A tile that knows where it lies.
struct Member<'a> {
    path: &'a Path,
    /// Its column and row in the grid.
    slot: [usize; 2],
    corner: [f64; 2],
    location: Location,
}

pub(super) struct Mosaic<'a> {
    /// Never empty.
    members: Vec<Member<'a>>,
    /// The samples in each column of the grid, and in each row.
    sizes: &'a [Vec<usize>; 2],
}

/// Where each tile starts, and the whole length.
pub(super) fn offsets(sizes: &[usize], overlap: usize) -> (Vec<usize>, usize) {
    let (mut starts, mut next) = (Vec::new(), 0);
    for size in sizes {
        starts.push(next);
        next += size - overlap;
    }
    (starts, next + overlap)
}

impl<'a> Mosaic<'a> {
    /// `None` if no tile has coordinates that tell it from the others.
    pub(super) fn of(slots: &'a Slots, sizes: &'a [Vec<usize>; 2]) -> Option<Self> {
        let mut members = Vec::new();
        for (row, slots) in slots.iter().enumerate() {
            members.extend(slots.iter().enumerate().filter_map(|(column, slot)| {
                let (path, tile) = slot.as_ref()?;
                Some(Member {
                    path,
                    slot: [column, row],
                    corner: tile.location?.corner?,
                    location: tile.location?,
                })
            }));
        }
        let (first, others) = members.split_first()?;
        // One file that is repeated is a pattern, and terrain tools give every tile the same corner.
        let is_repeat = |other: &Member<'_>| {
            other.path == first.path || other.corner == first.corner && other.location.crs.is_none()
        };
        (others.is_empty() || !others.iter().all(is_repeat)).then_some(Self { members, sizes })
    }

    /// How many samples east or south of the first tile its coordinates put a tile.
    fn shift(&self, member: &Member<'_>, axis: usize) -> f64 {
        let first = &self.members[0];
        let mut shift = member.corner[axis] - first.corner[axis];
        if axis == 1 {
            shift = -shift;
        } else if let Some(Horizontal::Geographic(degrees, _)) = first.location.horizontal() {
            // Longitudes wrap, so take the way round that ends nearest to the tile's place.
            let turn = 360.0 / degrees;
            let slots = member.slot[0] as f64 - first.slot[0] as f64;
            let expected = slots * self.sizes[0][first.slot[0]] as f64 * first.location.step[0];
            shift -= ((shift - expected) / turn).round() * turn;
        }
        shift / first.location.step[axis]
    }

    /// How many samples neighbours have in common along an axis: 12 in some national surveys.
    /// `None` if no two tiles tell.
    pub(super) fn overlap(&self, axis: usize) -> Option<usize> {
        let (home, sizes) = (self.members[0].slot[axis], &self.sizes[axis]);
        let other = self.members.iter().find(|it| it.slot[axis] != home)?;
        let apart = offsets(sizes, 0).0;
        let unshared = apart[other.slot[axis]] as f64 - apart[home] as f64;
        let slots = other.slot[axis] as f64 - home as f64;
        let overlap = (unshared - self.shift(other, axis)) / slots;
        // A tile that lies on top of its neighbour must still miss its place by more than the slack.
        Some((overlap.round() as usize).min(sizes.iter().min()? - 1))
    }

    /// Where the joined tiles lie, if each is in its place.
    pub(super) fn locate(&self, overlaps: [usize; 2]) -> Result<Location, Error> {
        let first = &self.members[0];
        let starts = [0, 1].map(|axis| offsets(&self.sizes[axis], overlaps[axis]).0);
        for member in &self.members {
            if let Some(fault) = self.fault(member, &starts) {
                return Err(Error::invalid(fault).in_file(member.path));
            }
        }
        let [west, north] =
            [0, 1].map(|axis| starts[axis][first.slot[axis]] as f64 * first.location.step[axis]);
        Ok(Location {
            corner: Some([first.corner[0] - west, first.corner[1] + north]),
            ..first.location
        })
    }

    fn fault(&self, member: &Member<'_>, starts: &[Vec<usize>; 2]) -> Option<String> {
        let first = &self.members[0];
        let (own, common, other) = (member.location, first.location, first.path.display());
        if (own.crs.zip(common.crs)).is_some_and(|(own, common)| !own.matches(&common)) {
            return Some(format!(
                "it is in another coordinate system than {other}; merge them with `gdalwarp`"
            ));
        }
        let drifts = |axis: usize| {
            let size = self.sizes[axis][member.slot[axis]] as f64;
            (own.step[axis] / common.step[axis] - 1.0).abs() * size > SLACK / 2.0
        };
        if drifts(0) || drifts(1) {
            return Some(format!(
                "its samples are {:?} apart on the map, but those of {other} are {:?}; \
                 merge them with `gdalwarp`",
                own.step, common.step
            ));
        }
        (0..2).find_map(|axis| {
            let [listed, home] = [member, first].map(|it| starts[axis][it.slot[axis]] as f64);
            let miss = self.shift(member, axis) - (listed - home);
            let way = [["west", "east"], ["north", "south"]][axis][usize::from(miss > 0.0)];
            let samples = miss.abs();
            (samples > SLACK).then(|| {
                format!(
                    "its coordinates put it {samples:.0} samples {way} of its place in the grid; {REMEDY}"
                )
            })
        })
    }
}
