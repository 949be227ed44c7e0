//! Blue noise over the whole plane, as a pure function of a salt and a place.
//!
//! The plane is cut into tiles whose corners take one of four colours by hash (Lagae and Dutré,
//! "An Alternative for Wang Tiles: Colored Edges versus Colored Corners", 2006). The points round a
//! corner depend on its colour, those along an edge on its two ends, and the rest on all four, so
//! the spacing holds across tiles. Each of the 256 tiles is filled by dart throwing when first used.
//! The ground plays no part: rules only thin the pattern, so a change in one place moves nothing.

use std::ops::Range;
use std::sync::OnceLock;

use crate::Area;
use crate::chance::{at_node, join, mix};

/// Points lie on a lattice with this many steps to a spacing, which makes dart throwing exact.
const STEPS: i32 = 32;
const SIDE: i32 = 16 * STEPS;
/// Half the side of a corner's square, and half the width of an edge's strip.
const CORNER: i32 = 2 * STEPS;
const EDGE: i32 = STEPS;
/// Parts are filled this far past their borders and then cropped, or their rims would be denser.
const OVERFILL: i32 = 2 * STEPS;
const DARTS_PER_SQUARE_SPACING: i32 = 24;

/// Points to a square whose side is the spacing.
pub(crate) const DENSITY: f64 = 0.68;

type Point = [i16; 2];
type Span = [Range<i32>; 2];

/// One type's points: the tiles, scaled, and turned and shifted by its salt.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Pattern {
    salt: u64,
    /// One step along the lattice's first axis, in the world.
    step: [f64; 2],
    origin: [f64; 2],
}

impl Pattern {
    pub(crate) fn new(salt: u64, spacing: f64) -> Self {
        let [turn, x, z] =
            [0, 1, 2].map(|draw| (join(salt, draw) >> 11) as f64 / (1_u64 << 53) as f64);
        // Never near an axis, where the tiles' borders would line up with those of cells.
        let (sin, cos) = libm::sincos(0.2 + 1.17 * turn);
        // The margin outweighs rounding, 10,000 km out.
        let length = (spacing + 1e-8) / f64::from(STEPS);
        Self {
            salt,
            step: [cos * length, sin * length],
            origin: [x, z].map(|share| share * length * f64::from(SIDE)),
        }
    }

    /// Visits the id and place of each point in `area`, which must be finite.
    #[inline]
    pub(crate) fn for_each(&self, area: Area, mut visit: impl FnMut(u64, [f64; 2])) {
        let [along, across] = self.step;
        let scale = (along * along + across * across) * f64::from(SIDE);
        let in_tiles = |[x, z]: [f64; 2]| {
            let (x, z) = (x - self.origin[0], z - self.origin[1]);
            [x * along + z * across, z * along - x * across].map(|at| (at / scale).floor() as i64)
        };
        // Both parts of `step` are positive, which says which corner is furthest along each axis.
        let (min, max) = (area.min, area.max);
        for row in in_tiles([max[0], min[1]])[1]..=in_tiles([min[0], max[1]])[1] {
            for column in in_tiles(min)[0]..=in_tiles(max)[0] {
                let tile = [column, row];
                let corner = |x: i32, z: i32| self.place(tile, [x, z].map(|at| (at * SIDE) as i16));
                let bounds = Area {
                    min: [corner(0, 1)[0], corner(0, 0)[1]],
                    max: [corner(1, 0)[0], corner(1, 1)[1]],
                };
                if bounds.overlap(&area).is_none() {
                    continue;
                }
                for (index, &point) in self.points(tile).iter().enumerate() {
                    let at = self.place(tile, point);
                    if area.contains(at) {
                        visit(self.id(tile, index), at);
                    }
                }
            }
        }
    }

    #[inline]
    fn place(&self, tile: [i64; 2], point: Point) -> [f64; 2] {
        let [u, v] =
            [0, 1].map(|axis| (tile[axis] * i64::from(SIDE)) as f64 + f64::from(point[axis]));
        let [along, across] = self.step;
        [
            self.origin[0] + (u * along - v * across),
            self.origin[1] + (u * across + v * along),
        ]
    }

    fn points(&self, [column, row]: [i64; 2]) -> &'static [Point] {
        static TILES: [OnceLock<Vec<Point>>; 256] = [const { OnceLock::new() }; 256];
        let colors = [[0, 0], [1, 0], [0, 1], [1, 1]]
            .map(|[x, z]| (at_node(self.salt, [column + x, row + z]) & 3) as usize);
        TILES[number_of(&colors)].get_or_init(|| tile(colors))
    }

    /// Packs 28 bits of each coordinate and 8 of the index, and scrambles them one to one.
    #[inline]
    fn id(&self, tile: [i64; 2], index: usize) -> u64 {
        let [column, row] = tile.map(|at| at as u64 & 0xfff_ffff);
        mix(mix(column << 36 | row << 8 | index as u64) ^ self.salt)
    }

    /// The place of the point with this id. Another pattern's id gives none, or one very far away.
    #[cfg(feature = "scatter")]
    pub(crate) fn place_of(&self, id: u64) -> Option<[f64; 2]> {
        use crate::chance::unmix;
        let code = unmix(unmix(id) ^ self.salt) as i64;
        let tile = [code >> 36, code << 28 >> 36];
        Some(self.place(tile, *self.points(tile).get(code as usize & 0xff)?))
    }
}

fn number_of(colors: &[usize]) -> usize {
    colors.iter().fold(0, |number, color| number * 4 + color)
}

fn corner(color: usize) -> &'static [Point] {
    static CORNERS: [OnceLock<Vec<Point>>; 4] = [const { OnceLock::new() }; 4];
    CORNERS[color].get_or_init(|| {
        fill(
            color,
            &[],
            [-CORNER..CORNER, -CORNER..CORNER],
            OVERFILL,
            &[],
        )
    })
}

/// Along the first axis. The other way it is mirrored, with its corners, to keep one routine.
fn edge(ends: [usize; 2], is_mirrored: bool) -> &'static [Point] {
    static EDGES: [OnceLock<Vec<Point>>; 32] = [const { OnceLock::new() }; 32];
    let number = number_of(&ends) * 2 + usize::from(is_mirrored);
    EDGES[number].get_or_init(|| {
        let turned = move |[x, z]: Point| if is_mirrored { [z, x] } else { [x, z] };
        let end = |at: usize| {
            corner(ends[at])
                .iter()
                .map(move |&point| shifted(turned(point), [at, 0]))
        };
        let fixed: Vec<_> = end(0).chain(end(1)).collect();
        let strip = [CORNER..SIDE - CORNER, -EDGE..EDGE];
        let corners = [0, SIDE].map(|x| [x - CORNER..x + CORNER, -CORNER..CORNER]);
        fill(4 + number, &fixed, strip, OVERFILL, &corners)
            .into_iter()
            .map(turned)
            .collect()
    })
}

fn shifted(point: Point, tiles: [usize; 2]) -> Point {
    [0, 1].map(|axis| point[axis] + (tiles[axis] as i32 * SIDE) as i16)
}

/// The points of one tile, given the colours of its corners row by row.
fn tile(colors: [usize; 4]) -> Vec<Point> {
    let [a, b, c, d] = colors;
    let rim = [
        (corner(a), [0, 0]),
        (corner(b), [1, 0]),
        (corner(c), [0, 1]),
        (corner(d), [1, 1]),
        (edge([a, b], false), [0, 0]),
        (edge([c, d], false), [0, 1]),
        (edge([a, c], true), [0, 0]),
        (edge([b, d], true), [1, 0]),
    ];
    let placed = rim
        .iter()
        .flat_map(|&(points, tiles)| points.iter().map(move |&point| shifted(point, tiles)));
    let mut points: Vec<_> = placed.collect();
    // Other tiles' points are over a spacing from the middle part, so only this rim matters.
    let middle = [EDGE..SIDE - EDGE, EDGE..SIDE - EDGE];
    points.extend(fill(64 + number_of(&colors), &points, middle, 0, &[]));
    points.retain(|&point| holds(&[0..SIDE, 0..SIDE], point));
    points.sort_unstable_by_key(|&[x, z]| (z / (2 * STEPS) as i16, x, z));
    assert!(points.len() <= 256, "an id has 8 bits for the index");
    points
}

fn holds(span: &Span, [x, z]: Point) -> bool {
    span[0].contains(&x.into()) && span[1].contains(&z.into())
}

/// Fills `span` and `overfill` round it, less `taken`, until no point fits; returns those in `span`.
fn fill(seed: usize, fixed: &[Point], span: Span, overfill: i32, taken: &[Span]) -> Vec<Point> {
    let mut board = Board::new(
        span.clone()
            .map(|it| it.start - overfill..it.end + overfill),
    );
    fixed.iter().for_each(|&point| board.cover_round(point));
    for [across, down] in taken {
        down.clone().for_each(|z| board.cover(z, across.clone()));
    }
    let mut draws = (0..).map(|count| join(mix(seed as u64), count));
    let mut pick =
        |count: usize| (((draws.next().unwrap_or(0) >> 32) * count as u64) >> 32) as usize;
    let [width, height] = board.span.clone().map(|it| it.len());
    let mut points = Vec::new();
    let mut throw = |board: &mut Board, place: [usize; 2]| {
        if board.is_free(place) {
            let point = [0, 1].map(|axis| (board.span[axis].start + place[axis] as i32) as i16);
            board.cover_round(point);
            points.push(point);
        }
    };
    for _ in 0..width * height * DARTS_PER_SQUARE_SPACING as usize / (STEPS * STEPS) as usize {
        throw(&mut board, [pick(width), pick(height)]);
    }
    // By now most darts miss, so the rest are drawn from the places that are left.
    let mut left = board.free_places();
    while !left.is_empty() {
        throw(&mut board, left.swap_remove(pick(left.len())));
    }
    points.retain(|&point| holds(&span, point));
    points
}

/// One bit for each lattice point: whether a new point may go there.
struct Board {
    span: Span,
    words_in_row: usize,
    free: Vec<u64>,
}

impl Board {
    fn new(span: Span) -> Self {
        let (width, words_in_row) = (span[0].len(), span[0].len().div_ceil(64));
        let row: Vec<_> = (0..words_in_row)
            .map(|word| u64::MAX >> (64 - (width - word * 64).min(64)))
            .collect();
        Self {
            free: row.repeat(span[1].len()),
            span,
            words_in_row,
        }
    }

    fn is_free(&self, [x, z]: [usize; 2]) -> bool {
        self.free[z * self.words_in_row + x / 64] >> (x % 64) & 1 == 1
    }

    fn free_places(&self) -> Vec<[usize; 2]> {
        let mut places = Vec::new();
        for (at, mut word) in self.free.iter().copied().enumerate() {
            while word != 0 {
                places.push([
                    at % self.words_in_row * 64 + word.trailing_zeros() as usize,
                    at / self.words_in_row,
                ]);
                word &= word - 1;
            }
        }
        places
    }

    fn cover_round(&mut self, point: Point) {
        const HALF_WIDTHS: [i32; STEPS as usize] = {
            let (mut widths, mut row) = ([0; STEPS as usize], 0);
            while row < STEPS {
                widths[row as usize] = (STEPS * STEPS - row * row - 1).isqrt();
                row += 1;
            }
            widths
        };
        let [x, z] = point.map(i32::from);
        for row in 1 - STEPS..STEPS {
            let half = HALF_WIDTHS[row.unsigned_abs() as usize];
            self.cover(z + row, x - half..x + half + 1);
        }
    }

    fn cover(&mut self, z: i32, across: Range<i32>) {
        let [columns, rows] = &self.span;
        let [start, end] = [across.start, across.end]
            .map(|x| (x.clamp(columns.start, columns.end) - columns.start) as usize);
        if !rows.contains(&z) || start == end {
            return;
        }
        let row = &mut self.free[(z - rows.start) as usize * self.words_in_row..];
        for (word, bits) in row
            .iter_mut()
            .enumerate()
            .take(end.div_ceil(64))
            .skip(start / 64)
        {
            let (from, to) = (start.saturating_sub(word * 64), (end - word * 64).min(64));
            *bits &= !(u64::MAX >> (64 - (to - from)) << from);
        }
    }
}
