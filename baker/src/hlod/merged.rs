//! The props that a proxy merges: one mesh, with their materials' and textures' colours at its vertices.

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use glam::{DVec3, Vec2, Vec3};
use openacre_mesh_core::stored::{
    self, MaterialEntry, MeshAsset, MeshPart, MeshView, Prop, PropModel, TextureRole,
};
use openacre_mesh_core::{Image, Material, Wrap};
use openacre_worldpart::{AssetRef, CellKey, Channel, ContentHash};

use super::cluster::Soup;
use super::crowns::Crown;
use super::props::ChildProp;
use super::{Child, Level, TEXTURE_DECODING_VERSION};
use crate::assets::LinearTexture;
use crate::cache::Cache;
use crate::error::Error;
use crate::fingerprint::Fingerprint;
use crate::parallel::Memo;

/// Textures are shrunk to this many texels a side. Fewer would blur the patches of a colour atlas.
const TEXTURE_SIDE: usize = 256;

/// Where a texture is read within a triangle, as shares of its second and third corners.
const TAPS: [[f32; 2]; 7] = [
    [0.333, 0.333],
    [0.13, 0.15],
    [0.71, 0.16],
    [0.14, 0.73],
    [0.43, 0.11],
    [0.45, 0.44],
    [0.12, 0.42],
];

/// About what a merged triangle takes, with its share of the vertices.
const BYTES_OF_A_TRIANGLE: u64 = 72;
/// Enough for a lone building to keep its shape, however small its cell.
const FEWEST_TRIANGLES: u64 = 400;

pub(super) static VERTEX_COLORED: LazyLock<Material> = LazyLock::new(|| {
    let mut material = Material::default();
    (material.name, material.double_sided) = ("proxy".into(), true);
    (material.metallic, material.roughness) = (0.0, 1.0);
    material
});

/// Whether a prop is what an earlier level has merged.
pub(super) fn is_merged(prop: &Prop<'_>, child: &Child<'_>) -> bool {
    let merged = VERTEX_COLORED.to_entry(|_| ContentHash::default());
    matches!(prop.materials, &[only] if child.drawing.materials.get(only) == Ok(merged))
}

/// Models, coloured and simplified once for all their instances.
#[derive(Default)]
pub struct ProxyCache {
    /// By mesh, materials, and the exponent of the detail that was dropped.
    models: Memo<(ContentHash, ContentHash, i32), Arc<Soup>>,
    /// By mesh and materials.
    pub(super) crowns: Memo<(ContentHash, ContentHash), Option<Crown>>,
    textures: Memo<ContentHash, Option<Arc<LinearTexture>>>,
    /// Keeps merged meshes and terrain.
    pub(super) on_disk: Cache,
}

impl ProxyCache {
    pub(super) fn over(cache: &Cache) -> Self {
        Self {
            on_disk: cache.clone(),
            ..Self::default()
        }
    }
}

/// With its bounds.
type MergedAsset = (AssetRef, [[f32; 3]; 2]);

impl Level<'_> {
    /// `None` if no triangle is left. It is held to half of the bytes that the proxy replaces.
    pub(super) fn merge(
        &self,
        key: CellKey,
        props: &[ChildProp<'_, '_>],
        bytes_replaced: u64,
    ) -> Result<Option<MergedAsset>, Error> {
        if props.is_empty() {
            return Ok(None);
        }
        let affordable = (bytes_replaced / 2 / BYTES_OF_A_TRIANGLE).max(FEWEST_TRIANGLES);
        let most = affordable.min(self.settings.triangles.into());
        let merge = || self.merged_mesh(key, props, most);
        let cache = &self.cache.on_disk;
        let bytes = if cache.is_on() {
            cache.get_or_make_alone("proxy-props", self.hash_of_props(key, props, most)?, merge)?
        } else {
            merge()?
        };
        if bytes.is_empty() {
            return Ok(None);
        }
        let asset = (self.writer).put_asset(MeshView::TAG, Channel::RENDER, &bytes, None)?;
        let mesh = MeshView::open(&bytes).map_err(|it| Error::cell(self.world.cell_id(key), it))?;
        Ok(Some((asset, mesh.bounds())))
    }

    /// Covers all that [`Level::merged_mesh`] reads.
    fn hash_of_props(
        &self,
        key: CellKey,
        props: &[ChildProp<'_, '_>],
        most_triangles: u64,
    ) -> Result<ContentHash, Error> {
        let mut print = Fingerprint::new();
        print.value(TEXTURE_DECODING_VERSION).value(key.level);
        print.value(self.detail(key)).value(most_triangles);
        for own in props.chunk_by(|a, b| std::ptr::eq(a.child, b.child)) {
            let (child, own) = (own[0].child, Vec::from_iter(own.iter().map(|it| it.prop)));
            let malformed = |cause| child.cell.error(cause);
            let numbers = BTreeSet::from_iter(own.iter().flat_map(|it| it.materials));
            let used = numbers.iter().map(|&&it| child.drawing.materials.get(it));
            let used = used.collect::<Result<Vec<_>, _>>().map_err(malformed)?;
            print.value(child.offset);
            print.list(&stored::write_props(&own).map_err(malformed)?);
            print.list(&stored::write_materials(&used).map_err(malformed)?);
        }
        Ok(print.finish())
    }

    /// The bytes of its asset; none if no triangle is left.
    fn merged_mesh(
        &self,
        key: CellKey,
        props: &[ChildProp<'_, '_>],
        most_triangles: u64,
    ) -> Result<Vec<u8>, Error> {
        let malformed = |cause| Error::cell(self.world.cell_id(key), cause);
        let (mut soup, mut detail) = (Soup::default(), self.detail(key) as f32);
        for ChildProp { child, prop } in props {
            self.add_prop(prop, child, key, &mut soup)?;
        }
        let finest = soup.clustered(detail);
        let mut merged = finest.clone();
        while merged.triangles.len() as u64 > most_triangles {
            // Each try leaves about three fifths of the triangles.
            detail *= 1.3;
            merged = finest.clustered(detail);
        }
        let mesh = merged.shaded();
        if mesh.triangles.is_empty() {
            return Ok(Vec::new());
        }
        let asset = MeshAsset {
            positions: &mesh.positions,
            normals: &mesh.normals,
            colors: &mesh.colors,
            triangles: &mesh.triangles,
            parts: &[MeshPart {
                first: 0,
                count: mesh.triangles.len() as u32,
            }],
            ..MeshAsset::default()
        };
        crate::assets::in_cache_order(&asset).map_err(malformed)
    }

    fn add_prop(
        &self,
        prop: &Prop<'_>,
        child: &Child<'_>,
        proxy: CellKey,
        soup: &mut Soup,
    ) -> Result<(), Error> {
        let (mesh, shift) = match prop.model {
            PropModel::Mesh(mesh) => (mesh, Vec3::ZERO),
            PropModel::Engine {
                stand_in: Some(mesh),
                stand_in_offset,
                ..
            } => (mesh, stand_in_offset.into()),
            PropModel::Engine { stand_in: None, .. } => return Ok(()),
        };
        let detail = self.detail(proxy) as f32;
        let malformed = |cause| child.cell.error(cause);
        let materials = prop
            .materials
            .iter()
            .map(|&it| child.drawing.materials.get(it));
        let materials = materials
            .collect::<Result<Vec<_>, _>>()
            .map_err(malformed)?;
        let model = if is_merged(prop, child) {
            Arc::new(self.colored(child, mesh, &materials)?)
        } else {
            let lengths = prop.transform[..3]
                .iter()
                .map(|&it| Vec3::from(it).length());
            let exponent = libm::ilogbf(detail / 2.0 / lengths.fold(0.0, f32::max));
            let materials_hash =
                ContentHash::of(&stored::write_materials(&materials).map_err(malformed)?);
            self.cache
                .models
                .get((mesh, materials_hash, exponent), || {
                    let whole = self.colored(child, mesh, &materials)?;
                    Ok::<_, Error>(Arc::new(whole.clustered(libm::ldexpf(1.0, exponent))))
                })?
        };
        let offset = DVec3::from(child.offset);
        let place =
            |at: Vec3| (offset + DVec3::from(prop.transform_point((at + shift).into()))).as_vec3();
        soup.append(&model, place, prop.mirrored);
        Ok(())
    }

    pub(super) fn colored(
        &self,
        child: &Child<'_>,
        mesh: ContentHash,
        materials: &[MaterialEntry<'_>],
    ) -> Result<Soup, Error> {
        let bytes = child.cell.asset(self.world, mesh)?;
        let mesh = MeshView::open(&bytes).and_then(|it| it.check_indices().map(|()| it));
        let mesh = mesh.map_err(|cause| child.cell.error(cause))?;
        let mut soup = Soup {
            positions: mesh.positions().iter().map(|&it| it.into()).collect(),
            ..Soup::default()
        };
        for slot in 0..mesh.parts().len() {
            // A stand-in has at most one material, for all of its parts.
            let material = materials.get(slot).or(materials.first());
            let base = material.map_or(Vec3::ONE, |it| Vec3::from_slice(&it.base_color));
            let texture = material.and_then(|it| it.texture(TextureRole::BaseColor));
            let linear_texture = texture
                .map(|it| self.linear_texture(child, it.image))
                .transpose()?
                .flatten();
            let uvs = texture.and_then(|it| mesh.uv_sets().nth(it.uv_set as usize));
            for &corners in mesh.part_triangles(slot).unwrap_or_default() {
                let mut color = base;
                if !mesh.colors().is_empty() {
                    let own = corners.map(|it| Vec3::from_slice(&mesh.colors()[it as usize]));
                    color *= own.iter().sum::<Vec3>() / 3.0;
                }
                if let (Some(texture), Some(linear_texture), Some(uvs)) =
                    (texture, &linear_texture, uvs)
                {
                    let [a, b, c] =
                        corners.map(|it| Vec2::from(texture.transform.apply(uvs[it as usize])));
                    let repeats = texture.sampler.wrap != [Wrap::Clamp; 2];
                    let texels = TAPS.map(|[s, t]| {
                        linear_texture.sample((a + (b - a) * s + (c - a) * t).into(), repeats)
                    });
                    color *= texels.map(Vec3::from).iter().sum::<Vec3>() / TAPS.len() as f32;
                }
                soup.triangles.push(corners);
                soup.colors.push(color);
            }
        }
        Ok(soup)
    }

    /// `None` for a format that only the engine can decode; the material's own colour then stands.
    fn linear_texture(
        &self,
        child: &Child<'_>,
        image: ContentHash,
    ) -> Result<Option<Arc<LinearTexture>>, Error> {
        self.cache.textures.get(image, || {
            let image = Image::new("", &*child.cell.image(self.world, image, TEXTURE_SIDE)?);
            Ok(LinearTexture::of(&image, [TEXTURE_SIDE; 2])
                .ok()
                .map(Arc::new))
        })
    }
}
