//! A proxy's terrain: every second sample of its children's, with their paint, inside a rim that keeps
//! every vertex of their outer border. It therefore meets a neighbour of any level with no crack.

mod canopy;
mod cuts;
mod insertion;
mod refine;

use std::collections::BTreeMap;

use openacre_mesh_core::stored::lattice::{normals_of, upward_part};
use openacre_mesh_core::stored::{
    FreeTriangles, PaintLayer, StoredError, Surface, TerrainPatch, TerrainView,
};
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashMap;

pub(super) use self::canopy::Canopy;
use self::cuts::FromAbove;
use self::refine::Ground;
use super::Child;
use super::materials::Materials;
use crate::cache::Cache;
use crate::fingerprint::Fingerprint;

/// A child's patch, in the proxy's space.
struct Piece<'a> {
    child: &'a Child<'a>,
    patch: TerrainView<'a>,
    /// Its columns' x, and its rows' z.
    lines: [Vec<f32>; 2],
    positions: Vec<[f32; 3]>,
    normals: Vec<[f32; 3]>,
    /// Each with its index among the proxy's layers.
    layers: Vec<(usize, &'a [u8])>,
    cuts: FromAbove,
}

/// The columns or the rows of a proxy.
struct Lines {
    /// All of the children's.
    fine: Vec<f32>,
    kept: Vec<f32>,
    /// The texture coordinate of each one kept.
    shares: Vec<f32>,
    /// What rounding to `f32` from different origins can put between two copies of one line.
    slack: f32,
}

/// The samples, and then the free vertices.
#[derive(Default)]
struct Vertices {
    heights: Vec<f32>,
    rim: Vec<[f32; 3]>,
    rim_normals: Vec<[i16; 3]>,
    weights: Vec<Vec<u8>>,
}

/// The terrain section; `None` if no child has terrain. It keeps within `tolerance` metres of the
/// children's vertices, unless the ground is so rough that it would hardly be smaller than they are.
pub(super) fn merge<'a>(
    children: &'a [Child<'a>],
    canopies: &'a [Canopy],
    tolerance: f32,
    materials: &mut Materials<'a>,
    cache: &Cache,
) -> Result<Option<Vec<u8>>, StoredError> {
    let Some((first, patch)) = patches(children).next() else {
        return Ok(None);
    };
    let base = surface(first, patch.base(), materials)?;
    let mut layers = BTreeMap::new();
    for (child, patch) in patches(children) {
        for layer in patch.layers() {
            let mut layer = layer?;
            layer.surface = surface(child, layer.surface, materials)?;
            layers.entry(layer.index).or_insert(layer);
        }
    }
    for canopy in canopies {
        let surface = Surface {
            material: canopy.material,
            ..Surface::default()
        };
        let layer = PaintLayer::new(&canopy.name, canopy.index(), surface, &[]);
        layers.entry(layer.index).or_insert(layer);
    }
    let mut print = Fingerprint::new();
    if cache.is_on() {
        print.value(tolerance);
        for canopy in canopies {
            print.list(canopy.name.as_bytes()).list(&canopy.crowns);
        }
        for it in layers.values().map(|it| it.surface).chain([base]) {
            print.value(it.material).value(it.tile_size).value(it.phase);
        }
        for child in children {
            let view = child.cell.view();
            if let Some(section) = view.section(TerrainView::TAG) {
                print.value(view.key().level).value(child.offset);
                print.value(ContentHash::of(section.bytes));
            }
        }
    }
    let resample = || resample(children, canopies, tolerance, base, layers);
    (cache.get_or_make_alone("proxy-terrain", print.finish(), resample)).map(Some)
}

fn patches<'a>(
    children: &'a [Child<'a>],
) -> impl Iterator<Item = (&'a Child<'a>, TerrainView<'a>)> {
    children
        .iter()
        .filter_map(|it| Some((it, it.drawing.terrain?)))
}

/// `base` and `layers` have the proxy's numbers for their materials.
fn resample<'a>(
    children: &'a [Child<'a>],
    canopies: &[Canopy],
    tolerance: f32,
    base: Surface,
    layers: BTreeMap<u32, PaintLayer<'a>>,
) -> Result<Vec<u8>, StoredError> {
    let lines = [0, 1].map(|axis| Lines::of(patches(children), axis));
    let pieces: Vec<_> = patches(children)
        .map(|(child, patch)| Piece::new(child, patch, &lines, &layers, tolerance))
        .collect();

    let mut vertices = Vertices {
        weights: vec![Vec::new(); layers.len()],
        ..Vertices::default()
    };
    for &z in &lines[1].kept {
        for &x in &lines[0].kept {
            let nearest = pieces.iter().min_by_key(|it| it.gap_to([x, z]).to_bits());
            vertices.add_sample(nearest.expect("there is a piece"), [x, z]);
        }
    }
    let mut triangles = stitch_rim(&pieces, &lines, &mut vertices);
    let mut holes = holes(&pieces, &lines);
    // A free vertex takes about five times the bytes of a sample, and makes two triangles.
    let most = vertices.heights.len() / if pieces[0].is_proxy() { 1 } else { 2 };
    let replaced: usize = pieces.iter().map(|it| it.patch.triangle_count()).sum();
    let own = triangles.len() + 2 * holes.iter().filter(|&&it| !it).count();
    let most = most.min(replaced.saturating_sub(own) / 2);
    let mut ground = Ground {
        lines: &lines,
        vertices: &mut vertices,
        holes: &mut holes,
        free: &mut triangles,
    };
    ground.refine(&pieces, tolerance, most);
    for canopy in canopies {
        let layer = layers.range(..canopy.index()).count();
        canopy.paint(layer, &lines, &mut vertices);
    }
    let layers: Vec<_> = (layers.into_values().zip(&vertices.weights))
        .map(|(layer, weights)| PaintLayer::new(layer.name, layer.index, layer.surface, weights))
        .collect();
    let patch = TerrainPatch {
        xs: &lines[0].kept,
        zs: &lines[1].kept,
        us: &lines[0].shares,
        vs: &lines[1].shares,
        heights: &vertices.heights,
        normals: &normals_of(&lines[0].kept, &lines[1].kept, &vertices.heights),
        holes: &holes,
        base,
        layers: &layers,
        free: FreeTriangles {
            positions: &vertices.rim,
            normals: &vertices.rim_normals,
            triangles: &triangles,
        },
    };
    patch.to_bytes()
}

/// A child's surface, with its textures where they were.
fn surface<'a>(
    child: &Child<'a>,
    own: Surface,
    materials: &mut Materials<'a>,
) -> Result<Surface, StoredError> {
    let phase = |axis: usize| {
        let repeats = child.offset[2 * axis] / f64::from(own.tile_size);
        (f64::from(own.phase[axis]) - repeats).rem_euclid(1.0) as f32
    };
    Ok(Surface {
        material: materials.take(child, own.material)?,
        phase: if own.tile_size > 0.0 {
            [0, 1].map(phase)
        } else {
            own.phase
        },
        ..own
    })
}

/// The index of the line nearest to `at`.
fn nearest(lines: &[f32], at: f32) -> usize {
    let after = lines.partition_point(|&it| it < at).min(lines.len() - 1);
    after - usize::from(after > 0 && at - lines[after - 1] < lines[after] - at)
}

impl Lines {
    fn of<'a>(
        patches: impl Iterator<Item = (&'a Child<'a>, TerrainView<'a>)>,
        axis: usize,
    ) -> Self {
        let mut all: Vec<(f32, f32)> = Vec::new();
        for (child, patch) in patches {
            let (line, shares) = [(patch.xs(), patch.us()), (patch.zs(), patch.vs())][axis];
            let moved = line
                .iter()
                .map(|&at| (child.offset[2 * axis] + f64::from(at)) as f32);
            all.extend(moved.zip(shares.iter().copied()));
        }
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let slack = all[0].0.abs().max(all[all.len() - 1].0.abs()) * 4.0 * f32::EPSILON;
        all.dedup_by(|next, kept| next.0 - kept.0 <= slack);
        // A middle line must stay, for the rim to be stitched to.
        let (last, step) = (all.len() - 1, if all.len() > 3 { 2 } else { 1 });
        let (kept, shares) = (0..last)
            .step_by(step)
            .chain([last])
            .map(|it| all[it])
            .unzip();
        Self {
            fine: all.iter().map(|it| it.0).collect(),
            kept,
            shares,
            slack,
        }
    }

    /// Puts a coordinate exactly on the line that it is meant to be on, if there is one.
    fn snap(&self, at: f64) -> f32 {
        let (at, line) = (at as f32, self.fine[nearest(&self.fine, at as f32)]);
        if (at - line).abs() <= self.slack {
            line
        } else {
            at
        }
    }

    /// A bit for the first line and one for the last, if `at` is on it.
    fn ends_at(&self, at: f32) -> u8 {
        u8::from(at <= self.kept[0]) | u8::from(at >= self.kept[self.kept.len() - 1]) << 1
    }

    /// The kept line nearest to `at` that is not an edge, if there is any.
    fn inner(&self, at: f32) -> Option<usize> {
        let last = self.kept.len() - 1;
        (last > 1).then(|| nearest(&self.kept, at).clamp(1, last - 1))
    }

    /// The gap between kept lines that holds `at`.
    fn square(&self, at: f32) -> usize {
        let after = self.kept.partition_point(|&it| it <= at);
        after.clamp(1, self.kept.len() - 1) - 1
    }
}

impl<'a> Piece<'a> {
    fn new(
        child: &'a Child<'a>,
        patch: TerrainView<'a>,
        lines: &[Lines; 2],
        layers: &BTreeMap<u32, PaintLayer<'_>>,
        tolerance: f32,
    ) -> Self {
        let moved = |axis: usize| {
            let own = [patch.xs(), patch.zs()][axis].iter();
            own.map(|&at| lines[axis].snap(child.offset[2 * axis] + f64::from(at)))
                .collect()
        };
        let index = |layer: PaintLayer<'a>| (layers.range(..layer.index).count(), layer.weights);
        let mut piece = Self {
            child,
            patch,
            lines: [0, 1].map(moved),
            positions: Vec::new(),
            normals: patch.normals().collect(),
            layers: patch.layers().flatten().map(index).collect(),
            cuts: FromAbove::default(),
        };
        if !piece.is_proxy() {
            piece.cuts = FromAbove::of(&patch, tolerance);
        }
        piece.positions = piece.positions(lines);
        piece
    }

    fn is_proxy(&self) -> bool {
        self.child.cell.view().key().level > 0
    }

    /// A sample, at the height of the highest ground there.
    #[inline]
    fn top(&self, sample: usize) -> [f32; 3] {
        let at @ [x, _, z] = self.positions[sample];
        let top = self.cuts.tops.get(sample).copied().flatten();
        top.map_or(at, |y| [x, self.height(y), z])
    }

    fn gap_to(&self, point: [f32; 2]) -> f32 {
        let gap =
            |(line, at): (&Vec<f32>, f32)| (at - at.clamp(line[0], line[line.len() - 1])).abs();
        self.lines.iter().zip(point).map(gap).sum()
    }

    fn height(&self, y: f32) -> f32 {
        (self.child.offset[1] + f64::from(y)) as f32
    }

    fn positions(&self, lines: &[Lines; 2]) -> Vec<[f32; 3]> {
        let [xs, zs] = &self.lines;
        let rows = self.patch.heights().chunks_exact(xs.len()).zip(zs);
        let samples = rows.flat_map(|(ys, &z)| xs.iter().zip(ys).map(move |(&x, &y)| [x, y, z]));
        let snap = |axis: usize, at| lines[axis].snap(self.child.offset[2 * axis] + f64::from(at));
        let free =
            (self.patch.free().positions.iter()).map(|&[x, y, z]| [snap(0, x), y, snap(1, z)]);
        samples
            .chain(free)
            .map(|[x, y, z]| [x, self.height(y), z])
            .collect()
    }
}

impl Vertices {
    /// Paint is averaged over the sample's neighbours, so that thin roads do not flicker.
    fn add_sample(&mut self, piece: &Piece<'_>, at: [f32; 2]) {
        let [column, row] = [0, 1].map(|axis| nearest(&piece.lines[axis], at[axis]));
        let (width, height) = (piece.patch.columns(), piece.patch.rows());
        let around =
            |at: usize, count: usize| [at.saturating_sub(1), at, at, (at + 1).min(count - 1)];
        let taps = around(row, height).map(|row| around(column, width).map(|it| row * width + it));
        let taps = taps.as_flattened();
        self.heights.push(piece.top(row * width + column)[1]);
        self.add_weights(piece, |weights| {
            (taps.iter().map(|&it| u32::from(weights[it])).sum::<u32>() / 16) as u8
        });
    }

    fn add_free(&mut self, piece: &Piece<'_>, vertex: usize, position: [f32; 3]) -> u32 {
        self.rim.push(position);
        self.rim_normals.push(rim_normal(piece.normals[vertex]));
        self.add_weights(piece, |weights| weights[vertex]);
        (self.heights.len() + self.rim.len() - 1) as u32
    }

    fn add_weights(&mut self, piece: &Piece<'_>, pick: impl Fn(&[u8]) -> u8) {
        self.weights.iter_mut().for_each(|layer| layer.push(0));
        for &(index, weights) in &piece.layers {
            *self.weights[index].last_mut().expect("it was just added") = pick(weights);
        }
    }
}

/// A normal with 8 bits of x and of z. That turns it by about a third of a degree, which does not show from
/// afar, and takes a third of the bytes once compressed.
fn rim_normal([x, y, z]: [f32; 3]) -> [i16; 3] {
    let [x, z] = [x, z].map(|part| (part * 128.0).round().clamp(-127.0, 127.0) as i16 * 256);
    let up = upward_part([x, z]);
    [x, if y < 0.0 { -up } else { up }, z]
}

/// Joins each edge of the children's outer border to the inner samples nearest to its ends. A lattice with
/// no inner sample takes their triangles as they are.
fn stitch_rim(pieces: &[Piece<'_>], lines: &[Lines; 2], vertices: &mut Vertices) -> Vec<[u32; 3]> {
    let (mut triangles, mut numbers) = (Vec::new(), FxHashMap::default());
    let [across, down] = lines;
    let sample = |[column, row]: [usize; 2]| (row * across.kept.len() + column) as u32;
    for piece in pieces {
        let at = |vertex: u32| piece.positions[vertex as usize];
        let inner = |vertex| Some([across.inner(at(vertex)[0])?, down.inner(at(vertex)[2])?]);
        let mut copy = |vertex: u32| {
            *(numbers.entry(at(vertex).map(f32::to_bits)))
                .or_insert_with(|| vertices.add_free(piece, vertex as usize, at(vertex)))
        };
        if inner(0).is_none() {
            triangles.extend(piece.patch.triangles().map(|it| it.map(&mut copy)));
            continue;
        }
        let sides = |&[x, _, z]: &[f32; 3]| across.ends_at(x) | down.ends_at(z) << 2;
        let sides = Vec::from_iter(piece.positions.iter().map(sides));
        let edges = (piece.patch.triangles()).flat_map(|[a, b, c]| [[a, b], [b, c], [c, a]]);
        for ends in edges.filter(|&[from, to]| sides[from as usize] & sides[to as usize] != 0) {
            let [from, to] = ends.map(&mut copy);
            let [last, mut place] = ends.map(|it| inner(it).expect("vertex 0 has one"));
            triangles.push([from, to, sample(place)]);
            while let Some(axis) = (0..2).find(|&it| place[it] != last[it]) {
                let before = sample(place);
                place[axis] = last[axis].clamp(place[axis] - 1, place[axis] + 1);
                triangles.push([from, before, sample(place)]);
            }
        }
    }
    triangles.retain(|[a, b, c]| a != b && b != c && c != a);
    triangles
}

/// The outer ring of squares, which the rim covers, and those with no terrain anywhere in them.
fn holes(pieces: &[Piece<'_>], lines: &[Lines; 2]) -> Vec<bool> {
    let [width, height] = lines.each_ref().map(|it| it.kept.len() - 1);
    let mut holes = vec![true; width * height];
    let mut fill = |column: usize, row: usize| {
        if (1..width - 1).contains(&column) && (1..height - 1).contains(&row) {
            holes[row * width + column] = false;
        }
    };
    for piece in pieces {
        let [columns, rows] = [0, 1].map(|axis| -> Vec<_> {
            let middles = piece.lines[axis].windows(2).map(|it| it[0].midpoint(it[1]));
            middles.map(|at| lines[axis].square(at)).collect()
        });
        for (own_row, &row) in rows.iter().enumerate() {
            let solid = |(own, _): &(usize, _)| !piece.patch.is_hole(*own, own_row);
            (columns.iter().enumerate().filter(solid)).for_each(|(_, &column)| fill(column, row));
        }
        for corners in piece.patch.free().triangles {
            let corners = corners.map(|it| piece.patch.position(it));
            let [columns, rows] = [0, 1].map(|axis| {
                let along = corners
                    .map(|it| (piece.child.offset[2 * axis] + f64::from(it[2 * axis])) as f32);
                let (lines, slack) = (&lines[axis], 2.0 * lines[axis].slack);
                let low = lines.square(along.into_iter().fold(f32::MAX, f32::min) + slack);
                low..=lines.square(along.into_iter().fold(f32::MIN, f32::max) - slack)
            });
            rows.for_each(|row| columns.clone().for_each(|column| fill(column, row)));
        }
    }
    holes
}
