//! `StandardMaterial`, with instances, wind, fades and impostors.

use bevy::asset::uuid_handle;
use bevy::mesh::{MeshVertexBufferLayoutRef, VertexBufferLayout};
use bevy::pbr::{
    ExtendedMaterial, MaterialExtension, MaterialExtensionKey, MaterialExtensionPipeline,
};
use bevy::prelude::*;
use bevy::render::render_resource::{
    AsBindGroup, FrontFace, RenderPipelineDescriptor, SpecializedMeshPipelineError,
    VertexAttribute, VertexFormat, VertexStepMode,
};
use bevy::render::storage::ShaderBuffer;
use bevy::shader::ShaderRef;
use openacre_client::drawing::{Draw, Instance, Shape};
use openacre_client::stored::{ImpostorShader, Language};
use openacre_ops::deform::{Stack, Wind};

const SHADER: Handle<Shader> = uuid_handle!("6f0e2d54-8c1b-4b7e-9a43-52d1c07a9e31");
/// Each frame's place of the eye, and then the wind's uniforms.
pub(crate) const WIND: Handle<ShaderBuffer> = uuid_handle!("b3a9c6e8-17d2-4f05-8e6c-9d4a2f7b0c15");
/// Past those of Bevy's own vertex attributes.
const FIRST_LOCATION: u32 = 10;

/// The material of props, plants and grass. Its `base` may be changed like any other.
pub type InstancedMaterial = ExtendedMaterial<StandardMaterial, Instancing>;

/// What an [`InstancedMaterial`] adds.
#[derive(Asset, AsBindGroup, TypePath, Clone, Debug)]
#[bind_group_data(Variant)]
pub struct Instancing {
    /// A plant's root, and its height.
    #[uniform(100)]
    stem: Vec4,
    /// An impostor's centre and radius.
    #[uniform(100)]
    sphere: Vec4,
    /// Its frames along a side, or 0 for a mesh; whether it is a hemisphere; and 1, or -1 if mirrored.
    #[uniform(100)]
    layout: Vec4,
    #[storage(101, read_only)]
    wind: Handle<ShaderBuffer>,
}

/// What takes another pipeline.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variant {
    is_impostor: bool,
    is_mirrored: bool,
}

impl From<&Instancing> for Variant {
    fn from(it: &Instancing) -> Self {
        Self {
            is_impostor: it.layout.x > 0.0,
            is_mirrored: it.layout.z < 0.0,
        }
    }
}

impl Instancing {
    pub(crate) fn material(draw: &Draw<'_>, mut base: StandardMaterial) -> InstancedMaterial {
        // A fade discards pixels, which Bevy allows only to a mask. One cut at 0 keeps all others.
        if base.alpha_mode == AlphaMode::Opaque {
            base.alpha_mode = AlphaMode::Mask(0.0);
        }
        base.opaque_render_method = bevy::material::OpaqueRendererMethod::Forward;
        let (sphere, frames, is_hemisphere) = match draw.shape {
            Shape::Impostor(it) => (it.sphere().into(), it.frames as f32, it.is_hemisphere),
            _ => (Vec4::ZERO, 0.0, false),
        };
        let handedness = if draw.is_mirrored { -1.0 } else { 1.0 };
        let extension = Self {
            stem: Vec3::from(draw.root).extend(draw.height),
            sphere,
            layout: vec4(frames, is_hemisphere.into(), handedness, 0.0),
            wind: WIND,
        };
        ExtendedMaterial { base, extension }
    }
}

impl MaterialExtension for Instancing {
    fn vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_vertex_shader() -> ShaderRef {
        SHADER.into()
    }

    fn prepass_fragment_shader() -> ShaderRef {
        SHADER.into()
    }

    /// The shader has no normals or motion vectors to give one.
    fn enable_prepass() -> bool {
        false
    }

    fn specialize(
        _: &MaterialExtensionPipeline,
        descriptor: &mut RenderPipelineDescriptor,
        _: &MeshVertexBufferLayoutRef,
        key: MaterialExtensionKey<Self>,
    ) -> Result<(), SpecializedMeshPipelineError> {
        let attributes = (0..4).map(|place| VertexAttribute {
            format: if place < 3 {
                VertexFormat::Float32x4
            } else {
                VertexFormat::Float32
            },
            offset: 16 * u64::from(place),
            shader_location: FIRST_LOCATION + place,
        });
        descriptor.vertex.buffers.push(VertexBufferLayout {
            array_stride: size_of::<Instance>() as u64,
            step_mode: VertexStepMode::Instance,
            attributes: attributes.collect(),
        });
        if key.bind_group_data.is_mirrored {
            descriptor.primitive.front_face = FrontFace::Cw;
        }
        let fragment = descriptor.fragment.iter_mut().map(|it| &mut it.shader_defs);
        for definitions in fragment.chain([&mut descriptor.vertex.shader_defs]) {
            // Bevy's lighting would take the normal of whatever the prepass has behind it.
            definitions.retain(|it| *it != "LOAD_PREPASS_NORMALS".into());
            definitions.extend(key.bind_group_data.is_impostor.then(|| "IMPOSTOR".into()));
        }
        Ok(())
    }
}

pub(crate) fn wind_stack(wind: &Wind) -> Stack {
    let mut stack = Stack::default();
    stack.push(wind.clone());
    stack
}

pub(super) fn add_shader(app: &mut App) {
    let (stack, impostor) = (
        wind_stack(&Wind::default()),
        ImpostorShader::new(Language::Wgsl),
    );
    let wind = (stack.shader(Language::Wgsl)).replace("deform_uniforms", "air.wind");
    let own =
        include_str!("shader.wgsl").replace("WIND_UNIFORMS", &stack.uniform_count().to_string());
    let source = format!("{own}{wind}{}{}", impostor.vertex, impostor.fragment);
    let mut shaders = app.world_mut().resource_mut::<Assets<Shader>>();
    _ = shaders.insert(
        &SHADER,
        Shader::from_wgsl(source, "openacre/instances.wgsl"),
    );
}
