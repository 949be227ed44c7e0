//! The parts of glTF's JSON that the reader uses.

use std::collections::BTreeMap;

use serde::de::{Error as _, IgnoredAny};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::Error;

/// An index, count or code. Tools whose only number is a double write `3.0` for 3.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Whole(pub(super) usize);

impl<'de> Deserialize<'de> for Whole {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = f64::deserialize(deserializer)?;
        let whole = value as usize;
        if whole as f64 != value {
            return Err(D::Error::custom(format_args!(
                "{value} is not an index or a count"
            )));
        }
        Ok(Self(whole))
    }
}

/// An item of one of the document's arrays, which errors call `name`.
pub(super) fn item<'a, T>(items: &'a [T], Whole(index): Whole, name: &str) -> Result<&'a T, Error> {
    items.get(index).ok_or_else(|| {
        Error::invalid(format!(
            "{name}[{index}] does not exist; the file has {}",
            items.len()
        ))
    })
}

/// An application's own data, exactly as it was written.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Extras(Option<Box<RawValue>>);

impl Extras {
    pub(super) fn text(&self) -> Option<String> {
        self.0.as_ref().map(|json| json.get().to_owned())
    }
}

/// Declares JSON objects whose keys are in camel case and may all be left out.
macro_rules! objects {
    ($($name:ident { $($(#[$note:meta])* $field:ident: $kind:ty,)* })*) => {$(
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name { $($(#[$note])* pub(super) $field: $kind,)* }
    )*};
}

objects! {
    Opening {
        asset: Option<Asset>,
    }
    Asset {
        version: Value,
        copyright: Value,
        extras: Extras,
    }
    Document {
        asset: Option<Asset>,
        extensions_required: Vec<String>,
        scene: Option<Whole>,
        scenes: Vec<Scene>,
        nodes: Vec<Node>,
        meshes: Vec<Mesh>,
        skins: Vec<Skin>,
        accessors: Vec<Accessor>,
        buffer_views: Vec<BufferView>,
        buffers: Vec<Buffer>,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        samplers: Vec<Sampler>,
        images: Vec<Image>,
        cameras: Value,
        /// Parsed apart, since a fault in them should not cost the model.
        animations: Extras,
        extensions: Value,
        extras: Extras,
    }
    Scene {
        name: Value,
        extras: Extras,
        nodes: Vec<Whole>,
    }
    Node {
        name: Option<String>,
        children: Vec<Whole>,
        mesh: Option<Whole>,
        skin: Option<Whole>,
        matrix: Option<[f64; 16]>,
        translation: Option<[f64; 3]>,
        rotation: Option<[f64; 4]>,
        scale: Option<[f64; 3]>,
        weights: Option<Vec<f64>>,
        camera: Value,
        extras: Extras,
        extensions: NodeExtensions,
    }
    NodeExtensions {
        #[serde(rename = "EXT_mesh_gpu_instancing")]
        instancing: Option<Instancing>,
        #[serde(rename = "OMI_physics_body")]
        body: Value,
        #[serde(rename = "OMI_collider")]
        old_collider: Option<IgnoredAny>,
        #[serde(rename = "KHR_node_visibility")]
        visibility: Visibility,
        #[serde(rename = "KHR_lights_punctual")]
        light: Value,
        #[serde(rename = "MSFT_lod")]
        lods: Lods,
    }
    Lods {
        ids: Vec<Whole>,
    }
    Visibility {
        visible: Option<bool>,
    }
    Animation {
        name: Value,
        channels: Vec<Channel>,
        samplers: Vec<AnimationSampler>,
        extras: Extras,
    }
    Channel {
        sampler: Whole,
        target: ChannelTarget,
    }
    ChannelTarget {
        node: Option<Whole>,
        path: String,
    }
    AnimationSampler {
        input: Whole,
        output: Whole,
        interpolation: String,
    }
    Skin {
        name: Value,
        extras: Extras,
        joints: Vec<Whole>,
        inverse_bind_matrices: Option<Whole>,
    }
    Instancing {
        attributes: BTreeMap<String, Whole>,
    }
    Mesh {
        name: Option<String>,
        primitives: Vec<Primitive>,
        weights: Option<Vec<f64>>,
        extras: Extras,
    }
    Primitive {
        attributes: BTreeMap<String, Whole>,
        indices: Option<Whole>,
        material: Option<Whole>,
        mode: Option<Whole>,
        targets: Vec<BTreeMap<String, Whole>>,
        extensions: BTreeMap<String, Value>,
    }
    Accessor {
        buffer_view: Option<Whole>,
        byte_offset: Whole,
        component_type: Whole,
        normalized: bool,
        count: Whole,
        r#type: String,
        sparse: Option<Sparse>,
    }
    Sparse {
        count: Whole,
        indices: SparsePart,
        values: SparsePart,
    }
    SparsePart {
        buffer_view: Whole,
        byte_offset: Whole,
        component_type: Whole,
    }
    BufferView {
        buffer: Whole,
        byte_offset: Whole,
        byte_length: Whole,
        byte_stride: Whole,
        extensions: Value,
    }
    Buffer {
        byte_length: f64,
        uri: Option<String>,
        extensions: Value,
    }
    Material {
        name: Option<String>,
        pbr_metallic_roughness: MetallicRoughness,
        normal_texture: Option<TextureUse>,
        occlusion_texture: Option<TextureUse>,
        emissive_texture: Option<TextureUse>,
        emissive_factor: [f32; 3],
        alpha_mode: String,
        alpha_cutoff: Option<f32>,
        double_sided: bool,
        extras: Value,
        extensions: BTreeMap<String, Value>,
    }
    MetallicRoughness {
        base_color_factor: Option<[f32; 4]>,
        base_color_texture: Option<TextureUse>,
        metallic_factor: Option<f32>,
        roughness_factor: Option<f32>,
        metallic_roughness_texture: Option<TextureUse>,
    }
    SpecularGlossiness {
        diffuse_factor: Option<[f32; 4]>,
        diffuse_texture: Option<TextureUse>,
        specular_factor: Option<[f32; 3]>,
        glossiness_factor: Option<f32>,
        specular_glossiness_texture: Option<TextureUse>,
    }
    TextureUse {
        index: Whole,
        tex_coord: Whole,
        scale: Option<f32>,
        strength: Option<f32>,
        extensions: TextureUseExtensions,
    }
    TextureUseExtensions {
        #[serde(rename = "KHR_texture_transform")]
        transform: TextureTransform,
    }
    TextureTransform {
        offset: [f32; 2],
        rotation: f32,
        scale: Option<[f32; 2]>,
        tex_coord: Option<Whole>,
    }
    Texture {
        sampler: Option<Whole>,
        source: Option<Whole>,
        extensions: BTreeMap<String, TextureSource>,
    }
    TextureSource {
        source: Option<Whole>,
    }
    Sampler {
        mag_filter: Whole,
        min_filter: Whole,
        wrap_s: Whole,
        wrap_t: Whole,
    }
    Image {
        name: Option<String>,
        uri: Option<String>,
        buffer_view: Option<Whole>,
    }
}

impl Node {
    /// Its translation, rotation and scale, unless it has a matrix.
    pub(super) fn rest(&self) -> Option<([f64; 3], [f64; 4], [f64; 3])> {
        self.matrix.is_none().then(|| {
            (
                self.translation.unwrap_or_default(),
                self.rotation.unwrap_or([0.0, 0.0, 0.0, 1.0]),
                self.scale.unwrap_or([1.0; 3]),
            )
        })
    }
}
