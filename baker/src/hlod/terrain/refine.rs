//! Puts back those vertices of a proxy's children that its lattice and its rim miss by too much, so that
//! summits and cliffs stay, and what stands on them neither floats nor sinks.

use std::collections::BTreeMap;

use openacre_mesh_core::stored::lattice::{height_in_square, locate, triangles_of_square};

use super::insertion::{Region, plan_area};
use super::{Lines, Piece, Vertices};

/// The least and the most x and z of a triangle.
type Extent = [[f32; 2]; 2];

fn extent_of(corners: [[f32; 3]; 3]) -> Extent {
    [f32::min, f32::max].map(|pick| {
        [0, 2].map(|axis| pick(pick(corners[0][axis], corners[1][axis]), corners[2][axis]))
    })
}

/// The ground of a proxy, less its paint.
pub(super) struct Ground<'a> {
    pub(super) lines: &'a [Lines; 2],
    pub(super) vertices: &'a mut Vertices,
    pub(super) holes: &'a mut [bool],
    pub(super) free: &'a mut Vec<[u32; 3]>,
}

impl Ground<'_> {
    /// Adds up to `most` vertices, the worst first.
    pub(super) fn refine(&mut self, pieces: &[Piece<'_>], tolerance: f32, most: usize) {
        let [xs, zs] = self.lines.each_ref().map(|it| &it.kept[..]);
        let samples = zs.iter().flat_map(|&z| xs.iter().map(move |&x| [x, z]));
        let samples = samples.zip(&self.vertices.heights);
        let mut positions = Vec::from_iter(samples.map(|([x, z], &y)| [x, y, z]));
        positions.extend(&self.vertices.rim);
        let first_point = positions.len();

        // Under an overhang the ground has several heights, and stays as the rim has it.
        let corners_of = |corners: &[u32; 3]| corners.map(|it| positions[it as usize]);
        let (rim, mut free): (Vec<_>, Vec<_>) =
            (self.free.iter()).partition(|it| plan_area(corners_of(it)) > 0.0);
        let own = free.iter().map(corners_of);
        let overhangs = own.chain(pieces.iter().flat_map(|piece| {
            (piece.proxy_triangles()).map(|it| it.map(|it| piece.positions[it as usize]))
        }));
        let overhangs = overhangs.filter(|&it| plan_area(it) < 0.0).map(extent_of);
        let overhangs: Vec<_> = overhangs.collect();

        let is_taken = self.squares_to_refine(pieces, tolerance);
        let (mut sources, mut points) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        self.each_point(pieces, |square, piece, vertex, at @ [x, _, z], _| {
            let is_under = |[min, max]: &Extent| {
                (min[0]..=max[0]).contains(&x) && (min[1]..=max[1]).contains(&z)
            };
            if is_taken[square] && !overhangs.iter().any(is_under) {
                (points.entry(square).or_default()).push(positions.len() as u32);
                positions.push(at);
                sources.push((piece, vertex));
            }
        });

        let (mut region, width) = (Region::new(&positions, tolerance), xs.len() - 1);
        let halves = |square: usize| triangles_of_square(square + square / width, xs.len());
        let solid = (0..is_taken.len()).filter(|&it| is_taken[it] && !self.holes[it]);
        let solid: Vec<_> = solid.collect();
        for &square in &solid {
            let mut own = points.remove(&square).unwrap_or_default();
            (halves(square).into_iter()).for_each(|it| region.add(it, &mut own));
        }
        for corners in rim {
            let [min, max] = extent_of(corners.map(|it| positions[it as usize]));
            let [columns, rows] =
                [0, 1].map(|axis| [min, max].map(|end| self.lines[axis].square(end[axis])));
            let squares = (rows[0]..=rows[1])
                .flat_map(|row| points.range(row * width + columns[0]..=row * width + columns[1]));
            // A point on an edge may go to both its triangles. It is dropped once it is a corner.
            region.add(corners, &mut squares.flat_map(|it| it.1).copied().collect());
        }
        region.refine(most);

        let mut kept = rustc_hash::FxHashSet::default();
        for square in solid {
            self.holes[square] = !halves(square).into_iter().all(|it| region.has(it));
            kept.extend(halves(square).into_iter().filter(|_| !self.holes[square]));
        }
        let mut numbers = vec![None; sources.len()];
        let mut number = |vertex: u32| match (vertex as usize).checked_sub(first_point) {
            None => vertex,
            Some(point) => *numbers[point].get_or_insert_with(|| {
                let (piece, own) = sources[point];
                (self.vertices).add_free(&pieces[piece], own, positions[vertex as usize])
            }),
        };
        let changed = region.triangles().filter(|it| !kept.contains(it));
        free.extend(changed.map(|it| it.map(&mut number)));
        *self.free = free;
    }

    /// Those that miss a point by too much, with their neighbours, and the outer ring, where the rim is.
    fn squares_to_refine(&self, pieces: &[Piece<'_>], tolerance: f32) -> Vec<bool> {
        let [width, height] = self.lines.each_ref().map(|it| it.kept.len() - 1);
        let is_outer = |square: usize| {
            [(square % width, width), (square / width, height)]
                .iter()
                .any(|&(at, count)| at == 0 || at == count - 1)
        };
        let mut is_taken = Vec::from_iter((0..width * height).map(is_outer));
        self.each_point(pieces, |square, _, _, [_, y, _], shares| {
            let first = square + square / width;
            let corner = |right, below| self.vertices.heights[first + below * (width + 1) + right];
            let is_off = || (height_in_square(corner, shares) - y).abs() > tolerance;
            if !self.holes[square] && is_off() {
                for near in [
                    square - width,
                    square - 1,
                    square,
                    square + 1,
                    square + width,
                ] {
                    is_taken[near] = true;
                }
            }
        });
        // A point of the rim's may lie on the edge of a square next to it.
        for square in (0..width * height).filter(|&it| !is_outer(it)) {
            let near = [square - width, square - 1, square + 1, square + width];
            is_taken[square] |= near.into_iter().any(is_outer);
        }
        is_taken
    }

    /// Visits the children's ground within the border: each vertex, and the middles of those edges that
    /// new ones are likely to cross. With its square and its piece come a vertex there that has its paint,
    /// its position, and its shares of the way across the square.
    fn each_point(
        &self,
        pieces: &[Piece<'_>],
        mut visit: impl FnMut(usize, usize, usize, [f32; 3], [f32; 2]),
    ) {
        let width = self.lines[0].kept.len() - 1;
        let place = |axis: usize, at: f32| {
            (self.lines[axis].ends_at(at) == 0).then(|| locate(&self.lines[axis].kept, at))
        };
        let middle = |a: [f32; 3], b: [f32; 3]| [0, 1, 2].map(|axis| a[axis].midpoint(b[axis]));
        for (number, piece) in pieces.iter().enumerate() {
            let mut point = |vertex: usize, at: [f32; 3], places: [Option<(usize, f32)>; 2]| {
                if let [Some((column, across)), Some((row, down))] = places {
                    visit(row * width + column, number, vertex, at, [across, down]);
                }
            };
            let [columns, rows] = [0, 1]
                .map(|axis| Vec::from_iter(piece.lines[axis].iter().map(|&it| place(axis, it))));
            let [middle_columns, middle_rows] = [0, 1].map(|axis| {
                let gaps = piece.lines[axis].windows(2);
                Vec::from_iter(gaps.map(|it| place(axis, it[0].midpoint(it[1]))))
            });
            for (row, &down) in rows.iter().enumerate() {
                for (column, &across) in columns.iter().enumerate() {
                    let vertex = row * columns.len() + column;
                    point(vertex, piece.top(vertex), [across, down]);
                    let is_barely_cut = piece.cuts.is_barely_cut.get(vertex) == Some(&true);
                    if is_barely_cut || !piece.patch.is_hole(column, row) {
                        let [from, to] = [1, columns.len()].map(|it| piece.positions[vertex + it]);
                        let places = [middle_columns[column], middle_rows[row]];
                        point(vertex, middle(from, to), places);
                    }
                }
            }
            let mut free = |vertex: u32, at: [f32; 3]| {
                point(vertex as usize, at, [place(0, at[0]), place(1, at[2])]);
            };
            if piece.is_proxy() {
                for vertex in columns.len() * rows.len()..piece.positions.len() {
                    free(vertex as u32, piece.positions[vertex]);
                }
            }
            let edges = (piece.proxy_triangles()).flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]);
            for [from, to] in edges.filter(|[from, to]| from < to) {
                let [a, b] = [from, to].map(|it| piece.positions[it as usize]);
                free(from, middle(a, b));
            }
        }
    }
}

impl Piece<'_> {
    /// Its free triangles, if it is a proxy. Those of a cut may be anything, and are read from above instead.
    fn proxy_triangles(&self) -> impl Iterator<Item = [u32; 3]> {
        let triangles = if self.is_proxy() {
            self.patch.free().triangles
        } else {
            &[]
        };
        let is_valid = |it: &[u32; 3]| it.iter().all(|&it| (it as usize) < self.positions.len());
        triangles.iter().copied().filter(is_valid)
    }
}
