//! One cell's ground: a lattice of samples, row by row, whose border is also its neighbours'.
//! Free triangles take the place of squares where the ground is not a plain heightfield.

mod patch;

use bytemuck::{Pod, Zeroable};

use crate::frame::{Form, Span, StoredError, bit};
use crate::lattice::{height_in_square, height_in_triangle, locate, triangles_of_square};
pub use patch::TerrainPatch;

const FORM: Form = Form {
    name: "terrain patch",
    tag: TerrainView::TAG,
    version: TerrainView::VERSION as u32,
};

/// A material, and how its textures lie on the ground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Surface {
    /// An entry of the cell's material table.
    pub material: u32,
    /// Metres between repeats of the textures; 0 stretches them once over the whole terrain.
    pub tile_size: f32,
    /// The texture coordinates at the cell's origin, from 0 to 1, when the textures repeat.
    pub phase: [f32; 2],
}

/// One named paint layer of a patch.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct PaintLayer<'a> {
    /// The layer's name, which is the same in every cell.
    pub name: &'a str,
    /// The layer's place among all of the world's layers. A patch omits those it does not show.
    pub index: u32,
    /// What the layer looks like.
    pub surface: Surface,
    /// How much of each vertex the layer covers, out of 255: the samples, then the free vertices.
    /// A vertex's weights add up to at most 255, and the base surface takes the rest.
    pub weights: &'a [u8],
}

impl<'a> PaintLayer<'a> {
    /// A layer for a [`TerrainPatch`].
    pub const fn new(name: &'a str, index: u32, surface: Surface, weights: &'a [u8]) -> Self {
        Self {
            name,
            index,
            surface,
            weights,
        }
    }
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct LayerRecord {
    name: Span,
    index: u32,
    surface: Surface,
    reserved: u32,
}

/// Triangles that are not squares of the lattice. They lie over or under squares that are marked as holes.
#[derive(Clone, Copy, Debug, Default)]
pub struct FreeTriangles<'a> {
    /// The vertices that are not samples. They are numbered after the samples.
    pub positions: &'a [[f32; 3]],
    /// Their unit normals, as signed 16-bit fractions.
    pub normals: &'a [[i16; 3]],
    /// Counter-clockwise from outside the ground.
    pub triangles: &'a [[u32; 3]],
}

/// Each `[column, row]` of a lattice. One range with counters has a length that `collect` trusts, so it
/// allocates once and runs a plain loop. Nested ranges take several times as long.
#[inline]
fn indices_by_row(columns: usize, rows: usize) -> impl Iterator<Item = [usize; 2]> {
    let (mut column, mut row) = (0, 0);
    (0..columns * rows).map(move |_| {
        if column == columns {
            (column, row) = (0, row + 1);
        }
        column += 1;
        [column - 1, row]
    })
}

#[inline]
fn pairs_by_row(across: &[f32], down: &[f32]) -> impl Iterator<Item = [f32; 2]> {
    indices_by_row(across.len(), down.len()).map(|[column, row]| [across[column], down[row]])
}

/// A terrain patch, read in place. Sample `row * columns + column` is also that vertex's index,
/// and any free vertices follow the samples.
#[derive(Clone, Copy, Debug)]
pub struct TerrainView<'a> {
    base: Surface,
    xs: &'a [f32],
    zs: &'a [f32],
    us: &'a [f32],
    vs: &'a [f32],
    heights: &'a [f32],
    normals: &'a [[i16; 2]],
    holes: &'a [u8],
    layers: &'a [LayerRecord],
    weights: &'a [u8],
    text: &'a [u8],
    free: FreeTriangles<'a>,
}

impl<'a> TerrainView<'a> {
    /// The section's tag.
    pub const TAG: [u8; 4] = *b"TERR";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`, without reading the samples.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [
            base,
            xs,
            zs,
            us,
            vs,
            heights,
            normals,
            holes,
            layers,
            weights,
            text,
            free_positions,
            free_normals,
            free_triangles,
        ] = FORM.open(bytes)?;
        let view = Self {
            base: *FORM.record(base)?,
            xs: FORM.records(xs)?,
            zs: FORM.records(zs)?,
            us: FORM.records(us)?,
            vs: FORM.records(vs)?,
            heights: FORM.records(heights)?,
            normals: FORM.records(normals)?,
            holes,
            layers: FORM.records(layers)?,
            weights,
            text,
            free: FreeTriangles {
                positions: FORM.records(free_positions)?,
                normals: FORM.records(free_normals)?,
                triangles: FORM.records(free_triangles)?,
            },
        };
        view.check_lengths()?;
        Ok(view)
    }

    fn check_lengths(&self) -> Result<(), StoredError> {
        let (columns, rows, samples) = (self.columns(), self.rows(), self.heights.len());
        FORM.require(columns >= 2 && rows >= 2, "it has no square")?;
        FORM.require(
            columns.checked_mul(rows) == Some(samples) && self.normals.len() == samples,
            "its heights or normals do not match its columns and rows",
        )?;
        FORM.require(
            self.us.len() == columns && self.vs.len() == rows,
            "its texture coordinates do not match its columns and rows",
        )?;
        FORM.require(
            self.holes.is_empty() || self.holes.len() == ((columns - 1) * (rows - 1)).div_ceil(8),
            "its holes do not match its squares",
        )?;
        FORM.require(
            self.free.normals.len() == self.free.positions.len(),
            "its free normals do not match its free vertices",
        )?;
        FORM.require(
            self.layers.len().checked_mul(self.vertex_count()) == Some(self.weights.len()),
            "its weights do not match its layers",
        )
    }

    /// The samples and the free vertices together.
    pub fn vertex_count(&self) -> usize {
        self.heights.len() + self.free.positions.len()
    }

    /// The triangles that are not squares. Their indices are not checked, as those of
    /// [`TerrainView::triangles`] are.
    pub fn free(&self) -> FreeTriangles<'a> {
        self.free
    }

    /// Samples along x.
    pub fn columns(&self) -> usize {
        self.xs.len()
    }

    /// Samples along z.
    pub fn rows(&self) -> usize {
        self.zs.len()
    }

    /// Each column's x.
    pub fn xs(&self) -> &'a [f32] {
        self.xs
    }

    /// Each row's z.
    pub fn zs(&self) -> &'a [f32] {
        self.zs
    }

    /// Each column's u, from 0 to 1 across the whole terrain.
    pub fn us(&self) -> &'a [f32] {
        self.us
    }

    /// Each row's v, from 0 to 1 across the whole terrain.
    pub fn vs(&self) -> &'a [f32] {
        self.vs
    }

    /// Each sample's y.
    pub fn heights(&self) -> &'a [f32] {
        self.heights
    }

    /// The x and z of each sample's normal, ready for a GPU as two signed normalised shorts.
    pub fn packed_normals(&self) -> &'a [[i16; 2]] {
        self.normals
    }

    /// Each vertex's position.
    pub fn positions(&self) -> impl Iterator<Item = [f32; 3]> + use<'a> {
        let samples = pairs_by_row(self.xs, self.zs).zip(self.heights);
        samples
            .map(|([x, z], &y)| [x, y, z])
            .chain(self.free.positions.iter().copied())
    }

    /// Each vertex's unit normal.
    pub fn normals(&self) -> impl Iterator<Item = [f32; 3]> + use<'a> {
        let fraction = |part| f32::from(part) / 32767.0;
        let upward = self.normals.iter().map(move |packed| {
            let [x, z] = packed.map(fraction);
            [x, (1.0 - x * x - z * z).max(0.0).sqrt(), z]
        });
        upward.chain(self.free.normals.iter().map(move |it| it.map(fraction)))
    }

    /// Each vertex's texture coordinates, from 0 to 1 across the whole terrain.
    pub fn uvs(&self) -> impl Iterator<Item = [f32; 2]> + use<'a> {
        let Self { xs, zs, us, vs, .. } = *self;
        let along = |line: &[f32], shares: &[f32], at: f32| {
            let last = line.len() - 1;
            shares[0] + (shares[last] - shares[0]) * (at - line[0]) / (line[last] - line[0])
        };
        let free = self.free.positions.iter();
        pairs_by_row(us, vs).chain(free.map(move |&[x, _, z]| [along(xs, us, x), along(zs, vs, z)]))
    }

    /// Each vertex's texture coordinates for the textures of `surface`.
    pub fn surface_uvs(&self, surface: Surface) -> impl Iterator<Item = [f32; 2]> + use<'a> {
        let Surface {
            tile_size, phase, ..
        } = surface;
        self.positions()
            .zip(self.uvs())
            .map(move |([x, _, z], stretched)| {
                if tile_size > 0.0 {
                    [phase[0] + x / tile_size, phase[1] + z / tile_size]
                } else {
                    stretched
                }
            })
    }

    /// Whether the square that starts at this sample is left out of the lattice. True outside the patch.
    pub fn is_hole(&self, column: usize, row: usize) -> bool {
        if column >= self.columns() - 1 || row >= self.rows() - 1 {
            return true;
        }
        bit(self.holes, row * (self.columns() - 1) + column)
    }

    /// Two triangles for each square that is not a hole, counter-clockwise from above; then the free
    /// triangles.
    pub fn triangles(&self) -> impl Iterator<Item = [u32; 3]> + use<'a> {
        let (holes, width) = (self.holes, self.columns());
        let mut squares = indices_by_row(width - 1, self.rows() - 1)
            .enumerate()
            .filter(move |&(square, _)| !bit(holes, square))
            .map(move |(_, [column, row])| row * width + column);
        let mut free = self.valid_free_triangles();
        // Driven by ranges for the reason that `indices_by_row` gives.
        (0..self.solid_square_count())
            .flat_map(move |_| triangles_of_square(squares.next().unwrap_or(0), width))
            .chain((0..free.clone().count()).map(move |_| free.next().unwrap_or_default()))
    }

    /// How many [`TerrainView::triangles`] there are.
    pub fn triangle_count(&self) -> usize {
        2 * self.solid_square_count() + self.valid_free_triangles().count()
    }

    /// Whether it has no holes and no free triangles. All such patches with the same columns and rows
    /// have the same [`TerrainView::triangles`], so they can share one index buffer.
    pub fn is_plain(&self) -> bool {
        self.free.triangles.is_empty() && self.holes.iter().all(|&byte| byte == 0)
    }

    fn solid_square_count(&self) -> usize {
        let squares = (self.columns() - 1) * (self.rows() - 1);
        // The last byte may have bits to spare.
        let whole_bytes = self.holes.iter().take(squares / 8);
        let last_bits = (squares / 8 * 8..squares).filter(|&it| bit(self.holes, it));
        squares
            - whole_bytes
                .map(|it| it.count_ones() as usize)
                .sum::<usize>()
            - last_bits.count()
    }

    fn valid_free_triangles(&self) -> impl Iterator<Item = [u32; 3]> + Clone + use<'a> {
        let count = self.vertex_count();
        let triangles = self.free.triangles.iter().copied();
        triangles.filter(move |corners| corners.iter().all(|&it| (it as usize) < count))
    }

    /// One vertex's position.
    ///
    /// # Panics
    /// If there is no such vertex.
    pub fn position(&self, vertex: u32) -> [f32; 3] {
        let (vertex, width) = (vertex as usize, self.columns());
        match self.heights.get(vertex) {
            Some(&y) => [self.xs[vertex % width], y, self.zs[vertex / width]],
            None => self.free.positions[vertex - self.heights.len()],
        }
    }

    fn free_height_at(&self, x: f32, z: f32) -> Option<f32> {
        let height = |corners: [u32; 3]| {
            let corners = corners.map(|it| self.position(it).map(f64::from));
            height_in_triangle(corners, [x, z].map(f64::from)).map(|y| y as f32)
        };
        (self.valid_free_triangles().filter_map(height)).reduce(f32::max)
    }

    /// The y of the highest triangle at this point; `None` outside the patch or where there is none.
    pub fn height_at(&self, x: f32, z: f32) -> Option<f32> {
        let is_inside = |&(_, share): &(usize, f32)| (0.0..=1.0).contains(&share);
        let (column, across) = Some(locate(self.xs, x)).filter(is_inside)?;
        let (row, down) = Some(locate(self.zs, z)).filter(is_inside)?;
        if self.is_hole(column, row) {
            return self.free_height_at(x, z);
        }
        let y = |right, below| self.heights[(row + below) * self.columns() + column + right];
        Some(height_in_square(y, [across, down]))
    }

    /// What shows where no layer is painted.
    pub fn base(&self) -> Surface {
        self.base
    }

    /// The paint layers that show in this patch, in the world's order.
    pub fn layers(
        &self,
    ) -> impl ExactSizeIterator<Item = Result<PaintLayer<'a>, StoredError>> + use<'a> {
        let text = self.text;
        let planes = self.weights.chunks_exact(self.vertex_count());
        self.layers.iter().zip(planes).map(move |(layer, weights)| {
            Ok(PaintLayer {
                name: FORM.text(text, layer.name)?,
                index: layer.index,
                surface: layer.surface,
                weights,
            })
        })
    }

    /// The weights of the layer with this name; `None` if it covers none of this patch.
    pub fn weights(&self, name: &str) -> Option<&'a [u8]> {
        let layer = self.layers().flatten().find(|layer| layer.name == name);
        layer.map(|layer| layer.weights)
    }
}
