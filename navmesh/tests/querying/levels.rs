//! Levels drawn on a grid of cells, and cut into tiles of polygons without the builder.

use std::collections::BTreeMap;

use openacre_navmesh::tile::{Clearance, Edge, TileData};
use openacre_navmesh::{
    Filter, Gravity, Location, NavMesh, Path, PathOptions, Scratch, Tile, TileId,
};

/// A polygon's corners, counter-clockwise from above, and its area type.
pub(crate) type Outline = (Vec<[f64; 3]>, u8);

/// Joins polygons that share two corners. Every other edge is a border. Flags are `1 << area`.
pub(crate) fn tile_data(
    id: TileId,
    origin: [f64; 3],
    gravity: Gravity,
    outlines: &[Outline],
) -> TileData {
    let mut data = TileData::new(id, origin, gravity, Clearance::default());
    let mut numbers = BTreeMap::new();
    let mut number = |point: &[f64; 3]| {
        let local = point.map(|value| value as f32 + 0.0);
        *numbers.entry(local.map(f32::to_bits)).or_insert_with(|| {
            data.vertices.push(local);
            data.vertices.len() as u32 - 1
        })
    };
    let rings: Vec<Vec<u32>> = (outlines.iter())
        .map(|(corners, _)| corners.iter().map(&mut number).collect())
        .collect();
    let sides = |ring: &[u32]| -> Vec<_> {
        (0..ring.len())
            .map(|i| (ring[i], ring[(i + 1) % ring.len()]))
            .collect()
    };
    let owners: BTreeMap<_, u32> = (rings.iter().zip(0..))
        .flat_map(|(ring, index)| sides(ring).into_iter().map(move |side| (side, index)))
        .collect();
    for (ring, (_, area)) in rings.iter().zip(outlines) {
        let beyond = |(from, to)| {
            (
                from,
                owners
                    .get(&(to, from))
                    .map_or(Edge::Border, |&p| Edge::Polygon(p)),
            )
        };
        data.add_polygon(sides(ring).into_iter().map(beyond), [], *area, 1 << area);
    }
    data
}

pub(crate) fn flat_data(x: i32, z: i32, outlines: &[Outline]) -> TileData {
    tile_data(TileId::new(x, z), [0.0; 3], Gravity::default(), outlines)
}

pub(crate) fn flat_tile(x: i32, z: i32, outlines: &[Outline]) -> Tile {
    flat_data(x, z, outlines).to_tile().unwrap()
}

pub(crate) fn rectangle([x0, z0]: [f64; 2], [x1, z1]: [f64; 2], y: f64) -> Outline {
    (vec![[x0, y, z0], [x0, y, z1], [x1, y, z1], [x1, y, z0]], 0)
}

/// Square cells, each solid or of an area type.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    pub(crate) size: usize,
    pub(crate) cells: Vec<Option<u8>>,
    /// Where the corners of cells lie, row by row.
    pub(crate) corners: Vec<[f64; 2]>,
    pub(crate) origin: [f64; 3],
    /// Whether corners are off the lattice, so that cells must be cut into triangles.
    warped: bool,
}

impl Level {
    pub(crate) fn drawn(
        size: usize,
        cell: f64,
        area: impl FnMut([usize; 2]) -> Option<u8>,
    ) -> Self {
        let places = |count: usize| (0..count * count).map(move |i| [i % count, i / count]);
        Self {
            size,
            cells: places(size).map(area).collect(),
            corners: places(size + 1)
                .map(|at| at.map(|i| i as f64 * cell))
                .collect(),
            origin: [0.0; 3],
            warped: false,
        }
    }

    /// Even seeds stay on the lattice, where corners line up; odd ones are warped.
    pub(crate) fn random(seed: u64, size: usize) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let solid = 0.05 + 0.3 * random.f64();
        let mut level = Self::drawn(size, 1.2, |_| (random.f64() > solid).then_some(0));
        // Cells that meet only at a corner would leave it unclear whether one can pass.
        let pinch = |level: &Self| {
            (0..size * (size - 1))
                .filter(|i| i % size < size - 1)
                .find(|&i| {
                    let [a, b, c, d] =
                        [0, 1, size, size + 1].map(|by| level.cells[i + by].is_some());
                    a == d && b == c && a != b
                })
        };
        while let Some(index) = pinch(&level) {
            level.cells[index..index + 2].fill(Some(0));
        }
        level.warped = seed % 2 == 1;
        if level.warped {
            (level.corners.as_flattened_mut().iter_mut())
                .for_each(|at| *at += 0.38 * (random.f64() - 0.5));
        }
        level
    }

    pub(crate) fn cell(&self, x: usize, z: usize) -> Option<u8> {
        (x < self.size && z < self.size).then(|| self.cells[z * self.size + x])?
    }

    pub(crate) fn corner(&self, x: usize, z: usize) -> [f64; 2] {
        self.corners[z * (self.size + 1) + x]
    }

    /// A point of an open cell: one time in two, exactly on a corner or an edge.
    pub(crate) fn random_point(&self, random: &mut fastrand::Rng) -> [f64; 2] {
        loop {
            let [x, z] = [(); 2].map(|()| random.usize(..self.size));
            if self.cell(x, z).is_some() {
                let [u, v] = [(); 2].map(|()| match random.u8(..6) {
                    0 => 0.0,
                    1 => 1.0,
                    _ => random.f64(),
                });
                let mix = |a: [f64; 2], b: [f64; 2], t| [0, 1].map(|i| a[i] + (b[i] - a[i]) * t);
                let row = |z| mix(self.corner(x, z), self.corner(x + 1, z), u);
                return mix(row(z), row(z + 1), v);
            }
        }
    }

    pub(crate) fn world(&self, [x, z]: [f64; 2]) -> [f64; 3] {
        [self.origin[0] + x, self.origin[1], self.origin[2] + z]
    }

    pub(crate) fn plan(&self, [x, _, z]: [f64; 3]) -> [f64; 2] {
        [x - self.origin[0], z - self.origin[2]]
    }

    /// Tiles of `span` by `span` cells.
    pub(crate) fn tile_data(&self, span: usize) -> Vec<TileData> {
        let count = self.size.div_ceil(span);
        (0..count * count)
            .map(|i| self.tile([i % count, i / count], span))
            .collect()
    }

    pub(crate) fn tiles(&self, span: usize) -> Vec<Tile> {
        self.tile_data(span)
            .iter()
            .map(|data| data.to_tile().unwrap())
            .collect()
    }

    pub(crate) fn mesh(&self, span: usize) -> NavMesh {
        NavMesh::from_tiles(self.tiles(span)).unwrap()
    }

    pub(crate) fn tile(&self, place: [usize; 2], span: usize) -> TileData {
        let [left, top] = place.map(|i| i * span);
        let [right, bottom] = [left, top].map(|i| (i + span).min(self.size));
        let base = self.corner(left, top);
        let local = |[x, z]: [usize; 2]| {
            [
                self.corner(x, z)[0] - base[0],
                0.0,
                self.corner(x, z)[1] - base[1],
            ]
        };
        let mut outlines = Vec::new();
        for z in top..bottom {
            let mut next = left;
            while next < right {
                let (x, area) = (next, self.cell(next, z));
                let alike = (x..right).take_while(|&x| self.cell(x, z) == area).count();
                next += if self.warped {
                    1
                } else {
                    alike.min(1 + (x + z) % 4)
                };
                let Some(area) = area else { continue };
                // Long sides on the tile's border skip their middle corners, to make T-junctions.
                let side = |row: usize| {
                    let inner = row != top && row != bottom;
                    (x..=next)
                        .filter(move |&at| inner || at == x || at == next)
                        .map(move |at| [at, row])
                };
                let ring: Vec<_> = side(z + 1).chain(side(z).rev()).map(local).collect();
                if self.warped && (x + z) % 3 != 0 {
                    outlines.push((vec![ring[0], ring[1], ring[2]], area));
                    outlines.push((vec![ring[0], ring[2], ring[3]], area));
                } else {
                    outlines.push((ring, area));
                }
            }
        }
        let id = TileId::new(place[0] as i32, place[1] as i32);
        tile_data(id, self.world(base), Gravity::default(), &outlines)
    }
}

impl std::fmt::Display for Level {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = |cell: &Option<u8>| if cell.is_some() { '.' } else { '#' };
        (self.cells.chunks(self.size))
            .try_for_each(|row| writeln!(f, "{}", String::from_iter(row.iter().map(mark))))
    }
}

/// A ball of `radius` about `center`: six tiles, each of `span` by `span` polygons.
pub(crate) fn planet(
    center: [f64; 3],
    radius: f64,
    span: usize,
    open: impl Fn([f64; 3]) -> bool,
) -> Vec<Tile> {
    let face = |face: u8| {
        let (axis, sign) = (usize::from(face / 2), f64::from(face % 2) * 2.0 - 1.0);
        let corner = |[u, v]: [usize; 2]| {
            let [u, v] = [u, v].map(|i| 2.0 * i as f64 / span as f64 - 1.0);
            let mut point =
                [sign, u * sign, v].map(|value| value * radius / (1.0 + u * u + v * v).sqrt());
            point.rotate_right(axis);
            point
        };
        let outlines: Vec<Outline> = (0..span * span)
            .map(|i| [i % span, i / span])
            .map(|[u, v]| {
                (
                    [[u, v], [u + 1, v], [u + 1, v + 1], [u, v + 1]]
                        .map(corner)
                        .to_vec(),
                    0,
                )
            })
            .filter(|(corners, _)| corners.iter().all(|&corner| open(corner)))
            .collect();
        let id = TileId { face, x: 0, z: 0 };
        tile_data(id, center, Gravity::Radial { center }, &outlines)
            .to_tile()
            .unwrap()
    };
    (0..6).map(face).collect()
}

pub(crate) fn at(mesh: &NavMesh, point: [f64; 3]) -> Location {
    (mesh.nearest(point, 1.0, &Filter::default()))
        .unwrap_or_else(|| panic!("{point:?} is off the mesh"))
}

pub(crate) fn exact() -> PathOptions {
    let mut options = PathOptions::default();
    options.exact = true;
    options
}

pub(crate) fn partial() -> PathOptions {
    let mut options = PathOptions::default();
    options.partial = true;
    options
}

pub(crate) fn path(mesh: &NavMesh, from: [f64; 3], to: [f64; 3], options: &PathOptions) -> Path {
    let mut scratch = Scratch::new();
    mesh.find_path(at(mesh, from), at(mesh, to), options, &mut scratch)
        .unwrap()
        .clone()
}

pub(crate) fn gap(a: [f64; 3], b: [f64; 3]) -> f64 {
    (0..3).map(|i| (a[i] - b[i]).powi(2)).sum::<f64>().sqrt()
}

pub(crate) fn length(points: &[[f64; 3]]) -> f64 {
    points.windows(2).map(|pair| gap(pair[0], pair[1])).sum()
}
