//! A mesh asset: vertex and index buffers that go to a GPU as they are.

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice};

use crate::ContentHash;
use crate::frame::{Form, StoredError};

const FORM: Form = Form {
    name: "mesh asset",
    tag: MeshView::TAG,
    version: MeshView::VERSION as u32,
};

const REQUIRED_COLUMNS: usize = 8;

/// The triangles of one material slot. A prop maps each part to an entry of its cell's table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct MeshPart {
    /// The part's first triangle.
    pub first: u32,
    /// How many triangles it has.
    pub count: u32,
}

impl MeshPart {
    fn of(self, triangles: &[[u32; 3]]) -> Option<&[[u32; 3]]> {
        triangles
            .get(self.first as usize..)?
            .get(..self.count as usize)
    }
}

/// The width of a pixel at a distance of 1, on a screen 1,080 high at 60 degrees. An error of `e` metres
/// is under a pixel from `e / PIXEL_ANGLE` metres away.
pub const PIXEL_ANGLE: f32 = 0.001_069;

/// Marks a mesh as one of a model's LODs. They all have the same origin and the same material slots.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct MeshLod {
    /// The same for all LODs of one model, so that no two models share the bytes of one.
    pub chain: ContentHash,
    /// How far it is from full detail, in the mesh's own units. It is 0 for the finest.
    pub error: f32,
}

/// A mesh asset to write. Each vertex attribute is empty, or has one entry a position.
#[derive(Clone, Copy, Debug, Default)]
pub struct MeshAsset<'a> {
    /// Metres from the mesh's own centre, which keeps `f32` precise.
    pub positions: &'a [[f32; 3]],
    /// Unit normals.
    pub normals: &'a [[f32; 3]],
    /// Unit tangents, with the bitangent's sign in `w`.
    pub tangents: &'a [[f32; 4]],
    /// Texture coordinates, with v running down the image: any number of sets, one after another.
    pub uvs: &'a [[f32; 2]],
    /// Linear RGBA, which multiplies the material's base colour.
    pub colors: &'a [[f32; 4]],
    /// Counter-clockwise from the front.
    pub triangles: &'a [[u32; 3]],
    /// One run of triangles for each material slot.
    pub parts: &'a [MeshPart],
    /// `None` for a mesh with no other LODs.
    pub lod: Option<MeshLod>,
}

impl MeshAsset<'_> {
    /// The stored form, which [`MeshView`] reads.
    ///
    /// # Errors
    /// If lengths disagree, an index is out of range, a position is not finite, or it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        self.check_lengths()?;
        self.check_indices()?;
        let first = self.positions.first().copied().unwrap_or_default();
        let mut bounds = [first; 2];
        for position in self.positions {
            for (axis, &at) in position.iter().enumerate() {
                FORM.require(at.is_finite(), "a position is not finite")?;
                // `min` and `max` may return either zero, depending on the CPU.
                if at < bounds[0][axis] {
                    bounds[0][axis] = at;
                } else if at > bounds[1][axis] {
                    bounds[1][axis] = at;
                }
            }
        }
        let columns = [
            bytes_of(&bounds),
            cast_slice(self.positions),
            cast_slice(self.normals),
            cast_slice(self.tangents),
            cast_slice(self.uvs),
            cast_slice(self.colors),
            cast_slice(self.triangles),
            cast_slice(self.parts),
            cast_slice(self.lod.as_slice()),
        ];
        FORM.write(&columns[..REQUIRED_COLUMNS + usize::from(self.lod.is_some())])
    }

    fn check_lengths(&self) -> Result<(), StoredError> {
        let lengths = [self.normals.len(), self.tangents.len(), self.colors.len()];
        FORM.require(
            self.uvs.len().is_multiple_of(self.positions.len()),
            "a UV set does not match its positions",
        )?;
        FORM.require(
            lengths
                .iter()
                .all(|&length| length == 0 || length == self.positions.len()),
            "a vertex attribute does not match its positions",
        )
    }

    fn check_indices(&self) -> Result<(), StoredError> {
        let highest = self.triangles.as_flattened().iter().max();
        FORM.require(
            highest.is_none_or(|&index| (index as usize) < self.positions.len()),
            "a triangle uses a vertex that it does not have",
        )?;
        FORM.require(
            self.parts
                .iter()
                .all(|part| part.of(self.triangles).is_some()),
            "a part uses triangles that it does not have",
        )
    }
}

/// A mesh asset, read in place.
#[derive(Clone, Copy, Debug)]
pub struct MeshView<'a> {
    bounds: [[f32; 3]; 2],
    mesh: MeshAsset<'a>,
}

impl<'a> MeshView<'a> {
    /// The first four bytes of the asset.
    pub const TAG: [u8; 4] = *b"MESH";
    /// The version that this release writes and reads.
    pub const VERSION: u16 = 1;

    /// Checks the layout of `bytes`, without reading vertices or indices.
    ///
    /// # Errors
    /// If the bytes are misaligned, malformed, or from a later release.
    pub fn open(bytes: &'a [u8]) -> Result<Self, StoredError> {
        let [
            bounds,
            positions,
            normals,
            tangents,
            uvs,
            colors,
            triangles,
            parts,
            lod,
        ] = FORM.open_with_optional(bytes, REQUIRED_COLUMNS)?;
        let mesh = MeshAsset {
            positions: FORM.records(positions)?,
            normals: FORM.records(normals)?,
            tangents: FORM.records(tangents)?,
            uvs: FORM.records(uvs)?,
            colors: FORM.records(colors)?,
            triangles: FORM.records(triangles)?,
            parts: FORM.records(parts)?,
            lod: FORM.records(lod)?.first().copied(),
        };
        mesh.check_lengths()?;
        let bounds = *FORM.record(bounds)?;
        Ok(Self { bounds, mesh })
    }

    /// Reads every index and part, to see that each is in range. The writer makes sure of this, so
    /// only bytes from elsewhere need it.
    ///
    /// # Errors
    /// If one is out of range.
    pub fn check_indices(&self) -> Result<(), StoredError> {
        self.mesh.check_indices()
    }

    /// How far it is from its model's full detail, in its own units; 0 if it is that.
    pub fn error(&self) -> f32 {
        self.mesh.lod.map_or(0.0, |it| it.error)
    }

    /// All of its columns, to write again with changes.
    pub fn contents(&self) -> MeshAsset<'a> {
        self.mesh
    }

    /// The lowest and the highest corner of the positions.
    pub fn bounds(&self) -> [[f32; 3]; 2] {
        self.bounds
    }

    /// Metres from the mesh's own centre.
    pub fn positions(&self) -> &'a [[f32; 3]] {
        self.mesh.positions
    }

    /// Unit normals; or empty, which asks for flat shading.
    pub fn normals(&self) -> &'a [[f32; 3]] {
        self.mesh.normals
    }

    /// Unit tangents, with the bitangent's sign in `w`; or empty.
    pub fn tangents(&self) -> &'a [[f32; 4]] {
        self.mesh.tangents
    }

    /// The first set of texture coordinates, with v running down the image; or empty.
    pub fn uvs(&self) -> &'a [[f32; 2]] {
        self.uv_sets().next().unwrap_or_default()
    }

    /// Every set of texture coordinates.
    pub fn uv_sets(&self) -> impl ExactSizeIterator<Item = &'a [[f32; 2]]> + use<'a> {
        self.mesh.uvs.chunks_exact(self.mesh.positions.len().max(1))
    }

    /// Linear RGBA; or empty.
    pub fn colors(&self) -> &'a [[f32; 4]] {
        self.mesh.colors
    }

    /// The index buffer, counter-clockwise from the front.
    pub fn triangles(&self) -> &'a [[u32; 3]] {
        self.mesh.triangles
    }

    /// One run of triangles for each material slot.
    pub fn parts(&self) -> &'a [MeshPart] {
        self.mesh.parts
    }

    /// The triangles of one material slot; `None` if there is no such slot.
    pub fn part_triangles(&self, slot: usize) -> Option<&'a [[u32; 3]]> {
        self.mesh.parts.get(slot)?.of(self.mesh.triangles)
    }
}
