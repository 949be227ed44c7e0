//! Finds each agent's nearest neighbours, in a grid that wraps round.

use glam::{DVec3, I64Vec3};

use super::agent::Body;
use crate::space::Space;

/// How far apart two agents' centres may be to count as neighbours, in the largest radii.
const RANGE: f64 = 6.0;
const MOST_NEIGHBORS: usize = 8;

/// Places in the crowd, the nearest first.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Neighbors {
    count: u32,
    places: [u32; MOST_NEIGHBORS],
}

impl Neighbors {
    #[inline]
    pub(super) fn iter(&self) -> impl Iterator<Item = usize> {
        self.places[..self.count as usize]
            .iter()
            .map(|&it| it as usize)
    }
}

#[derive(Debug, Default)]
pub(super) struct Grid {
    range: f64,
    /// Cells along each axis: powers of two.
    size: I64Vec3,
    /// Where each cell starts in `members`.
    firsts: Vec<u32>,
    members: Vec<(DVec3, u32)>,
    cells: Vec<u32>,
}

impl Grid {
    #[inline]
    fn cell(&self, point: DVec3) -> I64Vec3 {
        // Truncating is faster than flooring, and only makes the cells round zero wider.
        (point * self.range.recip()).as_i64vec3()
    }

    #[inline]
    fn number(&self, cell: I64Vec3) -> usize {
        let cell = cell & (self.size - 1);
        (cell.x + self.size.x * (cell.z + self.size.z * cell.y)) as usize
    }

    pub(super) fn fill(&mut self, space: &Space, bodies: &[Body], largest_radius: f64) {
        let side = |root: f64| (root as u64).next_power_of_two().max(4) as i64;
        self.range = RANGE * largest_radius;
        self.size = if space.planet {
            I64Vec3::splat(side(libm::cbrt(bodies.len() as f64)))
        } else {
            I64Vec3::splat(side((bodies.len() as f64).sqrt())).with_y(1)
        };
        // Those who are not afoot go in a last cell, which is never searched.
        let (elsewhere, mut cells) = (
            self.size.element_product() as usize,
            std::mem::take(&mut self.cells),
        );
        cells.clear();
        cells.extend(bodies.iter().map(|body| {
            (if body.is_afoot {
                self.number(self.cell(body.point))
            } else {
                elsewhere
            }) as u32
        }));
        self.firsts.clear();
        self.firsts.resize(elsewhere + 1, 0);
        cells
            .iter()
            .for_each(|&cell| self.firsts[cell as usize] += 1);
        let mut total = 0;
        for first in &mut self.firsts {
            total += *first;
            *first = total;
        }
        self.members.resize(bodies.len(), (DVec3::ZERO, 0));
        for (place, (body, &cell)) in bodies.iter().zip(&cells).enumerate().rev() {
            self.firsts[cell as usize] -= 1;
            self.members[self.firsts[cell as usize] as usize] = (body.point, place as u32);
        }
        self.cells = cells;
    }

    /// Those round the agent at `place`, leaving out any who are `height` or more above or below.
    pub(super) fn neighbors(
        &self,
        space: &Space,
        place: usize,
        point: DVec3,
        height: f64,
    ) -> Neighbors {
        let (mut found, mut gaps) = (
            Neighbors::default(),
            [self.range * self.range; MOST_NEIGHBORS],
        );
        let mut search = |first: usize, last: usize| {
            for &(other, number) in
                &self.members[self.firsts[first] as usize..self.firsts[last + 1] as usize]
            {
                let gap = point.distance_squared(other);
                if gap < gaps[MOST_NEIGHBORS - 1]
                    && number as usize != place
                    && (space.height(other) - space.height(point)).abs() < height
                {
                    let mut rank = (found.count as usize).min(MOST_NEIGHBORS - 1);
                    while rank > 0 && gaps[rank - 1] > gap {
                        (gaps[rank], found.places[rank]) = (gaps[rank - 1], found.places[rank - 1]);
                        rank -= 1;
                    }
                    (gaps[rank], found.places[rank]) = (gap, number);
                    found.count = (found.count + 1).min(MOST_NEIGHBORS as u32);
                }
            }
        };
        let (cell, layers) = (self.cell(point), i64::from(space.planet));
        for y in -layers..=layers {
            for z in -1..=1 {
                let row = [-1, 0, 1].map(|x| self.number(cell + I64Vec3::new(x, y, z)));
                if row[0] < row[2] {
                    search(row[0], row[2]);
                } else {
                    row.into_iter().for_each(|cell| search(cell, cell));
                }
            }
        }
        found
    }
}
