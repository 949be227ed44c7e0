//! A terrain patch as right triangles that are halved until each is near enough to the samples under it
//! (Evans, Kirkpatrick and Townsend, 2001).
//!
//! The tree spans the least square of a power of two that holds the lattice. Samples on the border and
//! round holes are always kept, so the patch meets its neighbours and its free triangles at any error.

use openacre_mesh_core::stored::TerrainView;
use openacre_mesh_core::stored::lattice::triangles_of_square;

/// A column and a row, which may lie outside the lattice.
type Sample = [isize; 2];

pub(super) struct Bintree {
    size: [isize; 2],
    /// For each sample, the most that the ground errs by without it, in metres. None is under that of a
    /// sample which depends on it, so that there is never a T-junction.
    errors: Vec<f32>,
}

impl Bintree {
    pub(super) fn of(terrain: &TerrainView<'_>) -> Self {
        let mut tree = Self {
            size: [terrain.columns(), terrain.rows()].map(|it| it as isize),
            errors: vec![0.0; terrain.heights().len()],
        };
        tree.keep_outline(terrain);
        // Bounds on heights add up from level to level. Shading and paint need only be about right.
        let mut heights = tree.twists(terrain);
        let (looks, mut half) = (Looks::of(terrain), 1);
        while half < tree.side() {
            for is_center in [false, true] {
                for row in (0..tree.size[1]).step_by(half as usize) {
                    let is_odd = row & half != 0;
                    let first = if is_odd && !is_center { 0 } else { half };
                    for column in (first..tree.size[0]).step_by(2 * half as usize) {
                        if is_odd || !is_center {
                            tree.measure([column, row], half, &looks, &mut heights);
                        }
                    }
                }
            }
            half *= 2;
        }
        tree
    }

    fn side(&self) -> isize {
        (self.size[0].max(self.size[1]) as usize - 1).next_power_of_two() as isize
    }

    #[inline]
    fn index(&self, [column, row]: Sample) -> Option<usize> {
        let [columns, rows] = self.size;
        ((0..columns).contains(&column) && (0..rows).contains(&row))
            .then_some((row * columns + column) as usize)
    }

    #[inline]
    fn error(&self, sample: Sample) -> f32 {
        (self.index(sample)).map_or(f32::INFINITY, |it| self.errors[it])
    }

    /// Also keeps lines that are not halfway between their neighbours, since diagonals bend there.
    fn keep_outline(&mut self, terrain: &TerrainView<'_>) {
        let uneven = |line: &[f32]| -> Vec<bool> {
            let is_uneven =
                |it: &[f32]| (it[0] + it[2] - 2.0 * it[1]).abs() > (it[2] - it[0]) / 1e3;
            let inner = line.windows(3).map(is_uneven);
            [true].into_iter().chain(inner).chain([true]).collect()
        };
        let (columns, rows) = (uneven(terrain.xs()), uneven(terrain.zs()));
        for (errors, &row) in self.errors.chunks_mut(columns.len()).zip(&rows) {
            let kept = errors.iter_mut().zip(&columns).filter(|it| row || *it.1);
            kept.for_each(|it| *it.0 = f32::INFINITY);
        }
        for row in (0..rows.len() - 1).filter(|_| !terrain.is_plain()) {
            for column in (0..columns.len() - 1).filter(|&it| terrain.is_hole(it, row)) {
                for first in [row, row + 1].map(|it| it * columns.len() + column) {
                    self.errors[first..first + 2].fill(f32::INFINITY);
                }
            }
        }
    }

    /// The tree cuts every second square along the other diagonal than the lattice does. This is what that
    /// errs by, at the corners that the lattice's own diagonal joins.
    fn twists(&self, terrain: &TerrainView<'_>) -> Vec<f32> {
        let (heights, width) = (terrain.heights(), terrain.columns());
        let mut errors = vec![0.0_f32; heights.len()];
        for row in 0..terrain.rows() - 1 {
            for first in (row % 2..width - 1).step_by(2).map(|it| row * width + it) {
                let [a, b, c, d] = [0, 1, width, width + 1].map(|it| heights[first + it]);
                for corner in [first + 1, first + width] {
                    errors[corner] = errors[corner].max((a + d - b - c).abs() / 2.0);
                }
            }
        }
        errors
    }

    /// For a sample that halves an edge which reaches `half` to each side of it.
    #[inline]
    fn measure(&mut self, [x, z]: Sample, half: isize, looks: &Looks<'_>, heights: &mut [f32]) {
        let quarter = half / 2;
        let corners = [[-1, -1], [1, -1], [-1, 1], [1, 1]].map(|it| it.map(|it| it * quarter));
        let sides = [[-half, 0], [half, 0], [0, -half], [0, half]];
        let (along, children) = match (x & half != 0, z & half != 0) {
            (true, false) => ([half, 0], corners),
            (false, _) => ([0, half], corners),
            _ if (x ^ z) & (2 * half) == 0 => ([half, half], sides),
            _ => ([half, -half], sides),
        };
        let own = (z * self.size[0] + x) as usize;
        let [Some(from), Some(to)] =
            [-1, 1].map(|way| self.index([x + way * along[0], z + way * along[1]]))
        else {
            self.errors[own] = f32::INFINITY;
            return;
        };
        // At the finest level the children are the sample itself.
        let (mut error, mut height) = (self.errors[own], 0.0_f32);
        for child in children.map(|it| [x + it[0], z + it[1]]) {
            error = error.max(self.error(child));
            height = height.max(self.index(child).map_or(0.0, |it| heights[it]));
        }
        let [up, other] = looks.misses(own, from, to);
        heights[own] = height + up;
        self.errors[own] = error.max(heights[own]).max(other);
    }

    /// Those of [`TerrainView::triangles`], or fewer that are within `error` metres of them.
    pub(super) fn triangles(&self, terrain: &TerrainView<'_>, error: f32) -> Vec<[u32; 3]> {
        let (mut triangles, side, width) = (Vec::new(), self.side(), terrain.columns());
        let mut open = vec![
            [[side, side], [0, 0], [0, side]],
            [[0, 0], [side, side], [side, 0]],
        ];
        // The right angle is at the last corner.
        while let Some(corners @ [a, b, c]) = open.pop() {
            let [column, row] = [0, 1].map(|axis| a[axis].min(b[axis]).min(c[axis]));
            if column >= self.size[0] - 1 || row >= self.size[1] - 1 {
                continue;
            }
            let is_kept = |sample| self.error(sample) > error;
            if (a[0] - b[0]).abs() != 1 {
                let middle = [0, 1].map(|axis| (a[axis] + b[axis]) / 2);
                if is_kept(middle) {
                    open.extend([[b, c, middle], [c, a, middle]]);
                    continue;
                }
            } else if terrain.is_hole(column as usize, row as usize) {
                continue;
            } else if is_kept([a[0] + b[0] - c[0], a[1] + b[1] - c[1]]) {
                // A whole square is cut as the lattice has it, since that is what things stand on.
                let halves = triangles_of_square(row as usize * width + column as usize, width);
                triangles.push(halves[(c[1] - row) as usize]);
                continue;
            }
            triangles.push(corners.map(|[column, row]| (row * self.size[0] + column) as u32));
        }
        let is_valid = |it: &&[u32; 3]| it.iter().all(|&it| (it as usize) < terrain.vertex_count());
        triangles.extend(terrain.free().triangles.iter().filter(is_valid));
        triangles
    }
}

/// What is blended across a triangle.
struct Looks<'a> {
    heights: &'a [f32],
    normals: &'a [[i16; 2]],
    layers: Vec<&'a [u8]>,
    /// The metres between samples.
    spacing: f32,
}

impl<'a> Looks<'a> {
    fn of(terrain: &TerrainView<'a>) -> Self {
        let gap = |line: &[f32]| (line[line.len() - 1] - line[0]) / (line.len() - 1) as f32;
        Self {
            heights: terrain.heights(),
            normals: terrain.packed_normals(),
            layers: terrain.layers().flatten().map(|it| it.weights).collect(),
            spacing: gap(terrain.xs()).max(gap(terrain.zs())),
        }
    }

    /// How far a sample is from the middle of two others: in height, and in its normal or its paint. Paint
    /// that is wholly wrong at a sample has moved by the spacing, so that too is in metres.
    #[inline]
    fn misses(&self, own: usize, from: usize, to: usize) -> [f32; 2] {
        let miss = |[own, from, to]: [f32; 3]| (own - from.midpoint(to)).abs();
        let samples = [own, from, to];
        let normal = |axis: usize| miss(samples.map(|it| self.normals[it][axis].into())) / 32767.0;
        let paint = |weights: &&[u8]| miss(samples.map(|it| weights[it].into())) / 255.0;
        let shares = self.layers.iter().map(paint).chain([0, 1].map(normal));
        [
            miss(samples.map(|it| self.heights[it])),
            shares.fold(0.0, f32::max) * self.spacing,
        ]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use openacre_mesh_core::stored::TerrainPatch;
    use openacre_mesh_core::stored::lattice::height_in_triangle;

    use super::*;
    use crate::Blob;

    fn open_edges(triangles: impl IntoIterator<Item = [u32; 3]>) -> BTreeSet<[u32; 2]> {
        let mut open = BTreeSet::new();
        for [a, b, c] in triangles {
            for [from, to] in [[a, b], [b, c], [c, a]] {
                assert!(open.remove(&[to, from]) || open.insert([from, to]));
            }
        }
        open
    }

    #[test]
    fn fewer_triangles_keep_the_outline_and_stay_within_the_error() {
        let (mut whole, mut fewer) = (0, 0);
        for seed in 0..150 {
            let random = &mut fastrand::Rng::with_seed(seed);
            let [xs, zs] = [(); 2].map(|()| {
                let count = [random.usize(2..24), 17][random.usize(..2)];
                let kink = random.usize(..3 * count);
                Vec::from_iter((0..count).map(|it| it as f32 + f32::from(it > kink) / 2.0))
            });
            let (rough, holed) = (random.f32() / 8.0, random.f32() / 30.0 - 0.015);
            let mut height = |x: f32, z: f32| (x / 6.0).sin() * z / 3.0 + random.f32() * rough;
            let samples = zs.iter().flat_map(|&z| xs.iter().map(move |&x| (x, z)));
            let heights = Vec::from_iter(samples.map(|(x, z)| height(x, z)));
            let squares = 0..(xs.len() - 1) * (zs.len() - 1);
            let patch = TerrainPatch {
                xs: &xs,
                zs: &zs,
                us: &xs,
                vs: &zs,
                heights: &heights,
                normals: &vec![[0; 2]; heights.len()],
                holes: &Vec::from_iter(squares.map(|_| random.f32() < holed)),
                ..TerrainPatch::default()
            };
            let bytes = Blob::from(patch.to_bytes().unwrap());
            let terrain = TerrainView::open(&bytes).unwrap();
            let error = random.f32().powi(2);
            let triangles = Bintree::of(&terrain).triangles(&terrain, error);
            assert_eq!(
                open_edges(triangles.iter().copied()),
                open_edges(terrain.triangles()),
                "seed {seed}"
            );
            for _ in 0..200 {
                let [x, z] = [&xs, &zs].map(|line| random.f32() * line[line.len() - 1]);
                let drawn = triangles.iter().find_map(|corners| {
                    let corners = corners.map(|it| terrain.position(it).map(f64::from));
                    height_in_triangle(corners, [x, z].map(f64::from))
                });
                match (drawn, terrain.height_at(x, z)) {
                    (Some(drawn), Some(y)) => assert!((drawn as f32 - y).abs() < error + 1e-4),
                    (drawn, y) => assert!(drawn.is_none() && y.is_none(), "seed {seed}"),
                }
            }
            (whole, fewer) = (whole + terrain.triangle_count(), fewer + triangles.len());
        }
        assert!(fewer * 3 < whole * 2, "{fewer} of {whole}");
    }
}
