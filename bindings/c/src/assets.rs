//! Materials, textures and mesh assets, read in place.

use openacre_client::stored::{MaterialsView, MeshPart, TextureEntry};
use openacre_client::textures::Format;

use crate::cell::{Asset, Cell};
use crate::drawing::drawing_of;
use crate::pointers::Out;
use crate::status::{Fallible, Status, bad_data, given, missing};
use crate::values::{Bytes, Hash, Part, Text, first_of};

/// An image, and how it is sampled.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub struct Texture {
    /// Its image asset; zeros if the material has no such texture.
    pub image: Hash,
    pub uv_set: u32,
    /// Along u and v: 0, repeat; 1, mirror; 2, clamp.
    pub wrap: [u8; 2],
    /// Magnifying and minifying: 0, nearest; 1, linear.
    pub filter: [u8; 2],
    /// These three are as in KHR_texture_transform.
    pub offset: [f32; 2],
    pub rotation: f32,
    pub scale: [f32; 2],
}

impl From<TextureEntry> for Texture {
    fn from(
        TextureEntry {
            image,
            uv_set,
            sampler,
            transform,
            ..
        }: TextureEntry,
    ) -> Self {
        Self {
            image: image.into(),
            uv_set,
            wrap: sampler.wrap.map(|it| it as u8),
            filter: [sampler.mag_filter as u8, sampler.min_filter as u8],
            offset: transform.offset,
            rotation: transform.rotation,
            scale: transform.scale,
        }
    }
}

/// In glTF's metallic-roughness terms. Colours are linear.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Material {
    pub struct_size: usize,
    pub name: Text,
    /// If not empty, the engine's own material to draw with.
    pub engine_material: Text,
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    /// 0, opaque; 1, mask; 2, blend.
    pub alpha_mode: u32,
    pub alpha_cutoff: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub double_sided: bool,
    pub unlit: bool,
    /// Base colour, metallic-roughness, normal, occlusion and emission.
    pub textures: [Texture; 5],
}

#[unsafe(no_mangle)]
pub extern "C" fn openacre_cell_material(
    cell: Option<&Cell>,
    index: u32,
    out: Out<Material>,
) -> Status {
    out.fill(|| material_of(drawing_of(cell)?.materials, index))
}

pub(crate) fn material_of(table: MaterialsView<'_>, index: u32) -> Fallible<Material> {
    if index as usize >= table.len() {
        return Err(missing(index as usize, table.len(), "material"));
    }
    let entry = table.get(index).map_err(bad_data)?;
    Ok(Material {
        struct_size: 0,
        name: entry.name.into(),
        engine_material: entry.engine.unwrap_or_default().into(),
        base_color: entry.base_color,
        emissive: entry.emissive,
        metallic: entry.metallic,
        roughness: entry.roughness,
        alpha_mode: entry.alpha_mode as u32,
        alpha_cutoff: entry.alpha_cutoff,
        normal_scale: entry.normal_scale,
        occlusion_strength: entry.occlusion_strength,
        double_sided: entry.double_sided,
        unlit: entry.unlit,
        textures: entry
            .textures
            .map(|it| it.map(Texture::from).unwrap_or_default()),
    })
}

/// How a GPU holds a texture. Later releases may add formats.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum TextureFormat {
    Rgba8 = 0,
    Bc1 = 1,
    Bc3 = 3,
    /// Red alone.
    Bc4 = 4,
    /// Red and green. For a normal map, work out z in the shader.
    Bc5 = 5,
    Bc7 = 7,
}

/// One mip, ready to upload.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Mip {
    pub struct_size: usize,
    pub format: TextureFormat,
    pub srgb: bool,
    pub width: u32,
    pub height: u32,
    /// How many mips the asset has. A finer level has one.
    pub count: u32,
    /// Rows of blocks from the top, with no padding.
    pub data: Bytes,
}

/// A mip of an image or of a finer level; 0 is its largest. It fails for an original file.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_mip(asset: Option<&Asset>, index: u32, out: Out<Mip>) -> Status {
    out.fill(|| {
        let mips = given(asset, "asset")?.0.mips().map_err(bad_data)?;
        let (index, count) = (index as usize, mips.levels.len());
        let data = (mips.levels.get(index)).ok_or_else(|| missing(index, count, "mip"))?;
        let [width, height] = openacre_client::textures::mip_size(mips.size, index);
        Ok(Mip {
            struct_size: 0,
            format: match mips.format {
                Format::Rgba8 => TextureFormat::Rgba8,
                Format::Bc1 => TextureFormat::Bc1,
                Format::Bc3 => TextureFormat::Bc3,
                Format::Bc4 => TextureFormat::Bc4,
                Format::Bc5 => TextureFormat::Bc5,
                Format::Bc7 => TextureFormat::Bc7,
                other => return Err(bad_data(format!("{other:?} has no name in C"))),
            },
            srgb: mips.is_srgb,
            width: width as u32,
            height: height as u32,
            count: count as u32,
            data: (*data).into(),
        })
    })
}

/// Buffers that are ready for a GPU. An attribute that the mesh lacks is null.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct MeshAsset {
    pub struct_size: usize,
    pub vertex_count: usize,
    /// 3 floats a vertex, from the mesh's centre.
    pub positions: *const f32,
    /// 3 floats a vertex.
    pub normals: *const f32,
    /// 4 floats a vertex, the last of which is the bitangent's sign.
    pub tangents: *const f32,
    /// 2 floats a vertex: all of the first set, then the next.
    pub uvs: *const f32,
    pub uv_set_count: usize,
    /// 4 floats a vertex.
    pub colors: *const f32,
    pub triangle_count: usize,
    /// 3 a triangle, counter-clockwise from the front.
    pub indices: *const u32,
    pub parts: *const Part,
    pub part_count: usize,
    /// How far it is from its model's full detail, in its own units.
    pub error: f64,
}

const _: () = assert!(size_of::<Part>() == size_of::<MeshPart>());

/// Every index is checked, so call it once for each asset.
#[unsafe(no_mangle)]
pub extern "C" fn openacre_asset_mesh(asset: Option<&Asset>, out: Out<MeshAsset>) -> Status {
    out.fill(|| {
        let mesh = given(asset, "asset")?.0.mesh().map_err(bad_data)?;
        mesh.check_indices().map_err(bad_data)?;
        Ok(MeshAsset {
            struct_size: 0,
            vertex_count: mesh.positions().len(),
            positions: first_of(mesh.positions()),
            normals: first_of(mesh.normals()),
            tangents: first_of(mesh.tangents()),
            uvs: first_of(mesh.uvs()),
            uv_set_count: mesh.uv_sets().len(),
            colors: first_of(mesh.colors()),
            triangle_count: mesh.triangles().len(),
            indices: first_of(mesh.triangles()),
            parts: first_of(mesh.parts()),
            part_count: mesh.parts().len(),
            error: mesh.error().into(),
        })
    })
}
