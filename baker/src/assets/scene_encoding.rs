//! A scene as the cache keeps it.

use bytemuck::Pod;
use openacre_mesh_core::{
    AlphaMode, Attribute, Collider, Filter, Image, IndexedMesh, Material, MaterialExtension, Node,
    Scene, Shading, Texture, Wrap,
};

use crate::cache::{Cached, Decoder, Encoder};

const SHADINGS: [Shading; 3] = [Shading::Creased, Shading::Flat, Shading::Smooth];
const ALPHA_MODES: [AlphaMode; 3] = [AlphaMode::Opaque, AlphaMode::Mask, AlphaMode::Blend];
const WRAPS: [Wrap; 3] = [Wrap::Repeat, Wrap::Mirror, Wrap::Clamp];
const FILTERS: [Filter; 2] = [Filter::Nearest, Filter::Linear];
const MIP_FILTERS: [Option<Filter>; 3] = [None, Some(Filter::Nearest), Some(Filter::Linear)];
/// Stands for no index, in a list of numbers.
const NONE: u64 = u64::MAX;

/// Whether a scene comes back from the cache as it went in. It would not if its types gained a field
/// that is not written here.
pub(super) fn is_kept_whole(scene: &Scene) -> bool {
    let mut out = Encoder::default();
    scene.encode(&mut out);
    Scene::decode(&mut Decoder::new(&out.into_bytes())).as_ref() == Some(scene)
}

impl Cached for Scene {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.meshes, |mesh, out| {
            encode_geometry(mesh, out);
            out.text(&mesh.name).optional_text(&mesh.extras);
        });
        out.each(&self.materials, encode_material);
        out.each(&self.images, |it, out| {
            out.text(&it.name).text(&it.media_type).list(&it.bytes);
        });
        out.each(&self.nodes, encode_node);
        out.each(&self.warnings, |it, out| _ = out.text(it));
        let about = &self.metadata;
        out.text(&about.scene_name)
            .optional_text(&about.copyright)
            .optional_text(&about.asset_extras)
            .optional_text(&about.file_extras)
            .optional_text(&about.scene_extras);
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        let mut scene = Self::default();
        scene.meshes = from.each(|from| {
            let mut mesh = decode_geometry(from)?;
            (mesh.name, mesh.extras) = (from.text()?, from.optional_text()?);
            Some(mesh)
        })?;
        scene.materials = from.each(decode_material)?;
        scene.images = from.each(|from| {
            let (name, media_type) = (from.text()?, from.text()?);
            let mut image = Image::new(name, from.bytes()?);
            image.media_type = media_type;
            Some(image)
        })?;
        scene.nodes = from.each(decode_node)?;
        scene.warnings = from.each(Decoder::text)?;
        let about = &mut scene.metadata;
        about.scene_name = from.text()?;
        about.copyright = from.optional_text()?;
        about.asset_extras = from.optional_text()?;
        about.file_extras = from.optional_text()?;
        about.scene_extras = from.optional_text()?;
        Some(scene)
    }
}

/// All of a mesh but its name and its extras.
pub(super) fn encode_geometry(mesh: &IndexedMesh, out: &mut Encoder) {
    out.list(&mesh.positions).list(&mesh.triangles);
    out.each(mesh.normals.as_slice(), encode_attribute);
    out.each(mesh.tangents.as_slice(), encode_attribute);
    out.each(mesh.colors.as_slice(), encode_attribute);
    out.each(&mesh.uvs, encode_attribute);
    out.each(&mesh.extra_colors, encode_attribute);
    encode_materials(&mesh.materials, out);
    out.list(&mesh.polygons).choice(&SHADINGS, mesh.shading);
}

fn decode_geometry(from: &mut Decoder<'_>) -> Option<IndexedMesh> {
    let mut mesh = IndexedMesh::new(from.list()?, from.list()?);
    mesh.normals = from.each(decode_attribute)?.pop();
    mesh.tangents = from.each(decode_attribute)?.pop();
    mesh.colors = from.each(decode_attribute)?.pop();
    mesh.uvs = from.each(decode_attribute)?;
    mesh.extra_colors = from.each(decode_attribute)?;
    mesh.materials = decode_materials(from)?;
    mesh.polygons = from.list()?;
    mesh.shading = from.choice(&SHADINGS)?;
    Some(mesh)
}

/// Indices into a table of materials.
pub(super) fn encode_materials(materials: &[Option<u32>], out: &mut Encoder) {
    out.each(materials, |it, out| {
        _ = out.value(it.map_or(NONE, u64::from))
    });
}

pub(super) fn decode_materials(from: &mut Decoder<'_>) -> Option<Vec<Option<u32>>> {
    Some(Vec::from_iter(
        from.list::<u64>()?.iter().map(|&it| it.try_into().ok()),
    ))
}

fn encode_attribute<T: Pod>(attribute: &Attribute<T>, out: &mut Encoder) {
    out.list(&attribute.values);
    attribute.corners.encode(out);
}

fn decode_attribute<T: Pod>(from: &mut Decoder<'_>) -> Option<Attribute<T>> {
    Some(Attribute {
        values: from.list()?,
        corners: Cached::decode(from)?,
    })
}

fn encode_material(it: &Material, out: &mut Encoder) {
    out.text(&it.name)
        .optional_text(&it.engine_material)
        .optional_text(&it.extras)
        .value(it.base_color)
        .value(it.emissive)
        .value([it.metallic, it.roughness, it.alpha_cutoff])
        .value([it.normal_scale, it.occlusion_strength])
        .value([it.double_sided, it.unlit].map(u8::from))
        .choice(&ALPHA_MODES, it.alpha_mode);
    for slot in it.textures() {
        out.each(slot.as_slice(), encode_texture);
    }
    out.each(&it.extensions, |extension, out| {
        out.text(&extension.name).text(&extension.json);
        out.each(&extension.textures, |(key, texture), out| {
            encode_texture(texture, out.text(key));
        });
    });
}

fn decode_material(from: &mut Decoder<'_>) -> Option<Material> {
    let mut it = Material::default();
    it.name = from.text()?;
    (it.engine_material, it.extras) = (from.optional_text()?, from.optional_text()?);
    (it.base_color, it.emissive) = (from.value()?, from.value()?);
    [it.metallic, it.roughness, it.alpha_cutoff] = from.value()?;
    [it.normal_scale, it.occlusion_strength] = from.value()?;
    [it.double_sided, it.unlit] = from.value::<[u8; 2]>()?.map(|flag| flag != 0);
    it.alpha_mode = from.choice(&ALPHA_MODES)?;
    for slot in it.textures_mut() {
        *slot = from.each(decode_texture)?.pop();
    }
    it.extensions = from.each(|from| {
        let mut extension = MaterialExtension::default();
        (extension.name, extension.json) = (from.text()?, from.text()?);
        extension.textures = from.each(|from| Some((from.text()?, decode_texture(from)?)))?;
        Some(extension)
    })?;
    Some(it)
}

fn encode_texture(texture: &Texture, out: &mut Encoder) {
    let (sampler, transform) = (texture.sampler, texture.transform);
    out.value([texture.image, texture.uv_set])
        .value([transform.offset, transform.scale])
        .value(transform.rotation)
        .choice(&WRAPS, sampler.wrap[0])
        .choice(&WRAPS, sampler.wrap[1])
        .choice(&FILTERS, sampler.mag_filter)
        .choice(&FILTERS, sampler.min_filter)
        .choice(&MIP_FILTERS, sampler.mip_filter);
}

fn decode_texture(from: &mut Decoder<'_>) -> Option<Texture> {
    let mut texture = Texture::new(from.value()?);
    texture.uv_set = from.value()?;
    let (sampler, transform) = (&mut texture.sampler, &mut texture.transform);
    [transform.offset, transform.scale] = from.value()?;
    transform.rotation = from.value()?;
    sampler.wrap = [from.choice(&WRAPS)?, from.choice(&WRAPS)?];
    sampler.mag_filter = from.choice(&FILTERS)?;
    sampler.min_filter = from.choice(&FILTERS)?;
    sampler.mip_filter = from.choice(&MIP_FILTERS)?;
    Some(texture)
}

fn encode_node(node: &Node, out: &mut Encoder) {
    let (kind, mesh, sizes): (u8, _, _) = match node.collider {
        Some(Collider::Mesh(mesh)) => (1, Some(mesh), [0.0; 3]),
        Some(Collider::Hull(mesh)) => (2, Some(mesh), [0.0; 3]),
        Some(Collider::Box(sides)) => (3, None, sides),
        Some(Collider::Capsule { radius, length }) => (4, None, [radius, length, 0.0]),
        Some(Collider::Cylinder { radius, height }) => (5, None, [radius, height, 0.0]),
        _ => (0, None, [0.0; 3]),
    };
    let indices = [node.parent, node.mesh, node.hidden_mesh, mesh];
    out.text(&node.name)
        .value([node.local, node.world])
        .value(indices.map(|it| it.map_or(NONE, |index| index as u64)))
        .value([kind, u8::from(node.hidden)])
        .value(sizes)
        .optional_text(&node.extras)
        .optional_text(&node.camera)
        .optional_text(&node.light);
}

fn decode_node(from: &mut Decoder<'_>) -> Option<Node> {
    let mut node = Node::default();
    node.name = from.text()?;
    [node.local, node.world] = from.value()?;
    let indices = from.value::<[u64; 4]>()?;
    let [parent, mesh, hidden_mesh, solid] = indices.map(|it| (it != NONE).then_some(it as usize));
    (node.parent, node.mesh, node.hidden_mesh) = (parent, mesh, hidden_mesh);
    let [kind, hidden] = from.value::<[u8; 2]>()?;
    let sides @ [radius, length, _] = from.value::<[f64; 3]>()?;
    node.hidden = hidden != 0;
    node.collider = match kind {
        1 => Some(Collider::Mesh(solid?)),
        2 => Some(Collider::Hull(solid?)),
        3 => Some(Collider::Box(sides)),
        4 => Some(Collider::Capsule { radius, length }),
        5 => Some(Collider::Cylinder {
            radius,
            height: length,
        }),
        _ => None,
    };
    node.extras = from.optional_text()?;
    node.camera = from.optional_text()?;
    node.light = from.optional_text()?;
    Some(node)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scene_with_every_field_set_comes_back_whole_and_none_of_its_prefixes_decodes() {
        let text = |it: &str| Some(it.to_owned());
        let mut mesh = IndexedMesh::new(vec![[0.0; 3], [1.0; 3], [2.0; 3]], vec![[0, 1, 2]]);
        (mesh.name, mesh.extras, mesh.shading) = ("wall".into(), text("{}"), Shading::Flat);
        mesh.normals = Some(Attribute {
            values: vec![[0.0, 1.0, 0.0]],
            corners: Some(vec![[0; 3]]),
        });
        mesh.tangents = Some(Attribute::per_vertex(vec![[1.0; 4]; 3]));
        mesh.colors = Some(Attribute::per_vertex(vec![[0.5; 4]; 3]));
        mesh.extra_colors = vec![Attribute::per_vertex(vec![[0.25; 4]; 3])];
        mesh.uvs = vec![Attribute::per_vertex(vec![[0.1, 0.2]; 3])];
        (mesh.materials, mesh.polygons) = (vec![Some(0)], vec![4]);

        let mut texture = Texture::new(0);
        (texture.uv_set, texture.transform.rotation) = (1, 0.5);
        (texture.sampler.wrap, texture.sampler.mip_filter) = ([Wrap::Mirror, Wrap::Clamp], None);
        let mut extension = MaterialExtension::default();
        (extension.name, extension.json) = ("KHR_materials_sheen".into(), "{}".into());
        extension
            .textures
            .push(("sheenColorTexture".into(), texture));
        let mut material = Material::default();
        (material.normal_texture, material.extensions) = (Some(texture), vec![extension]);
        (material.alpha_mode, material.unlit) = (AlphaMode::Mask, true);
        (material.engine_material, material.metallic) = (text("brick"), 0.3);

        let mut scene = Scene::from(mesh);
        scene.materials.push(material);
        scene.images.push(Image::new("brick", [1, 2, 3]));
        scene.warnings.push("a texture is missing".into());
        (scene.metadata.copyright, scene.metadata.scene_extras) = (text("CC0"), text("[]"));
        let (radius, length, height) = (1.0, 2.0, 3.0);
        for collider in [
            Collider::Mesh(0),
            Collider::Hull(0),
            Collider::Box([1.0, 2.0, 3.0]),
            Collider::Capsule { radius, length },
            Collider::Cylinder { radius, height },
        ] {
            let mut node = Node::default();
            (node.collider, node.parent, node.local[3][0]) = (Some(collider), Some(0), 7.0);
            (node.hidden, node.hidden_mesh, node.light) = (true, Some(0), text("{}"));
            scene.add_node(node);
        }
        assert!(is_kept_whole(&scene));

        let mut out = Encoder::default();
        scene.encode(&mut out);
        let bytes = out.into_bytes();
        for length in 0..bytes.len() {
            assert!(Scene::decode(&mut Decoder::new(&bytes[..length])).is_none());
        }
    }
}
