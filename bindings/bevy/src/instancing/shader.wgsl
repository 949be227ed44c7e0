// Instances, for the main pass and for shadow maps. The wind's function and the impostor's are added below.

#import bevy_pbr::{mesh_view_bindings::view, pbr_bindings, pbr_types}
#ifndef PREPASS_PIPELINE
#import bevy_pbr::{
    forward_io::VertexOutput,
    mesh_types::MESH_FLAGS_SHADOW_RECEIVER_BIT,
    pbr_fragment::{pbr_input_from_standard_material, pbr_input_from_vertex_output},
    pbr_functions::{alpha_discard, apply_pbr_lighting, main_pass_post_lighting_processing},
}
#endif

struct Model {
    stem: vec4f,
    sphere: vec4f,
    frames: vec4f,
}

struct Air {
    eye: vec4f,
    wind: array<vec4f, WIND_UNIFORMS>,
}

@group(#{MATERIAL_BIND_GROUP}) @binding(100) var<uniform> model: Model;
@group(#{MATERIAL_BIND_GROUP}) @binding(101) var<storage, read> air: Air;

// A shadow pass has other locations, and no normals.
struct Vertex {
    @location(0) position: vec3f,
#ifdef PREPASS_PIPELINE
#ifdef VERTEX_UVS_A
    @location(1) uv: vec2f,
#endif
#ifdef VERTEX_UVS_B
    @location(2) uv_b: vec2f,
#endif
#else
    @location(1) normal: vec3f,
#ifdef VERTEX_UVS_A
    @location(2) uv: vec2f,
#endif
#ifdef VERTEX_UVS_B
    @location(3) uv_b: vec2f,
#endif
#ifdef VERTEX_TANGENTS
    @location(4) tangent: vec4f,
#endif
#ifdef VERTEX_COLORS
    @location(5) color: vec4f,
#endif
#endif
    @location(10) row_x: vec4f,
    @location(11) row_y: vec4f,
    @location(12) row_z: vec4f,
    @location(13) weight: f32,
}

struct Varying {
    @builtin(position) clip: vec4f,
    @location(0) position: vec3f,
    @location(1) @interpolate(flat) weight: f32,
#ifdef IMPOSTOR
    @location(2) on_quad: vec3f,
    @location(3) @interpolate(flat) eye: vec3f,
    @location(4) @interpolate(flat) axis_x: vec3f,
    @location(5) @interpolate(flat) axis_y: vec3f,
    @location(6) @interpolate(flat) axis_z: vec3f,
#else
    @location(2) normal: vec3f,
    @location(3) uvs: vec4f,
    @location(4) tangent: vec4f,
    @location(5) color: vec4f,
#endif
}

// The inverse transpose, times the determinant.
fn cofactors(axes: mat3x3f) -> mat3x3f {
    return mat3x3f(cross(axes[1], axes[2]), cross(axes[2], axes[0]), cross(axes[0], axes[1]));
}

@vertex
fn vertex(in: Vertex) -> Varying {
    var out: Varying;
    let axes = transpose(mat3x3f(in.row_x.xyz, in.row_y.xyz, in.row_z.xyz));
    let origin = vec3f(in.row_x.w, in.row_y.w, in.row_z.w);
    var local = in.position;
    var normal = vec3f(0.0, 1.0, 0.0);
#ifdef IMPOSTOR
    var eye = view.world_position - air.eye.xyz - origin;
    if (view.clip_from_view[3].w == 1.0) {
        eye = view.world_from_view[2].xyz * 1e4;
    }
    out.eye = eye * cofactors(axes) / determinant(axes);
    local = impostor_corner(in.position.xy, out.eye, model.sphere);
    out.on_quad = local;
    out.axis_x = axes[0];
    out.axis_y = axes[1];
    out.axis_z = axes[2];
#else
#ifdef VERTEX_UVS_A
    out.uvs = in.uv.xyxy;
#endif
#ifdef VERTEX_UVS_B
    out.uvs = vec4f(out.uvs.xy, in.uv_b);
#endif
#ifndef PREPASS_PIPELINE
    normal = normalize(cofactors(axes) * in.normal) * model.frames.z;
#ifdef VERTEX_TANGENTS
    out.tangent = vec4f(normalize(axes * in.tangent.xyz), in.tangent.w * model.frames.z);
#endif
#ifdef VERTEX_COLORS
    out.color = in.color;
#endif
#endif
#endif

    var at = axes * local + origin;
    if (model.stem.w > 0.0) {
        // The weight rises from the root, and a small plant moves less than a tall one.
        let height = model.stem.w * length(axes[1]);
        let most = min(pow(height / 8.0, 0.35), 1.0);
        let weight = most * saturate((local.y - model.stem.y) / model.stem.w);
        let along = normalize(cross(normal, select(vec3f(1.0, 0.0, 0.0), vec3f(0.0, 1.0, 0.0), abs(normal.y) < 0.9)));
        let across = cross(normal, along);
        let moved = deform(vec4f(at, weight), vec4f(along, along.y * most / height), vec4f(across, across.y * most / height));
        at = moved.position;
        normal = moved.normal;
    }
#ifndef IMPOSTOR
    out.normal = normal;
#endif
    out.position = at + air.eye.xyz;
    out.weight = in.weight;
    out.clip = view.clip_from_world * vec4f(out.position, 1.0);
#ifdef UNCLIPPED_DEPTH_ORTHO_EMULATION
    out.clip.z = min(out.clip.z, 1.0);
#endif
    return out;
}

// Interleaved gradient noise (Jimenez, 2014).
fn dither(pixel: vec2f) -> f32 {
    return fract(52.98 * fract(dot(pixel, vec2f(0.06711, 0.00584))));
}

fn is_faded(in: Varying) -> bool {
    let chance = dither(in.clip.yx);
    return select((chance < 1.0 + in.weight), (chance >= in.weight), in.weight > 0.0);
}

fn atlas(image: texture_2d<f32>, filtering: sampler, uv: vec2f, footprint: f32) -> vec4f {
    return textureSampleGrad(image, filtering, uv, vec2f(footprint, 0.0), vec2f(0.0, footprint));
}

fn impostor_depth(uv: vec2f, footprint: f32) -> f32 {
    return atlas(pbr_bindings::normal_map_texture, pbr_bindings::normal_map_sampler, uv, footprint).a;
}

#ifdef IMPOSTOR
fn hit_of(in: Varying) -> ImpostorHit {
    return impostor_hit(in.on_quad, in.eye, model.sphere, model.frames.x, model.frames.y, dither(in.clip.xy));
}

fn color_at(hit: ImpostorHit) -> vec4f {
    let texel = atlas(pbr_bindings::base_color_texture, pbr_bindings::base_color_sampler, hit.uv, hit.footprint);
    return pbr_bindings::material.base_color * vec4f(texel.rgb, texel.a * hit.inside);
}
#endif

#ifdef PREPASS_PIPELINE
@fragment
fn fragment(in: Varying) {
#ifdef IMPOSTOR
    let alpha = color_at(hit_of(in)).a;
#else
#ifdef STANDARD_MATERIAL_BASE_COLOR_UV_B
    let uv = pbr_bindings::material.uv_transform * vec3f(in.uvs.zw, 1.0);
#else
    let uv = pbr_bindings::material.uv_transform * vec3f(in.uvs.xy, 1.0);
#endif
    let texel = textureSample(pbr_bindings::base_color_texture, pbr_bindings::base_color_sampler, uv.xy);
    let alpha = pbr_bindings::material.base_color.a * texel.a;
#endif
    if (is_faded(in) || alpha < pbr_bindings::material.alpha_cutoff) {
        discard;
    }
}
#else
@fragment
fn fragment(in: Varying, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    var surface: VertexOutput;
    surface.position = in.clip;
#ifdef IMPOSTOR
    let hit = hit_of(in);
    let axes = mat3x3f(in.axis_x, in.axis_y, in.axis_z);
    let normal = atlas(pbr_bindings::normal_map_texture, pbr_bindings::normal_map_sampler, hit.uv, hit.footprint);
    let facing = mat3x3f(hit.right, hit.up, hit.back) * (normal.xyz * 2.0 - 1.0);
    surface.world_position = vec4f(in.position + axes * (hit.position - in.on_quad), 1.0);
    surface.world_normal = normalize(cofactors(axes) * facing) * model.frames.z;
    var input = pbr_input_from_vertex_output(surface, true, false);
    input.material.flags = pbr_bindings::material.flags;
    input.material.base_color = color_at(hit);
    input.material.alpha_cutoff = pbr_bindings::material.alpha_cutoff;
    input.material.perceptual_roughness = pbr_bindings::material.perceptual_roughness;
    let glow = atlas(pbr_bindings::emissive_texture, pbr_bindings::emissive_sampler, hit.uv, hit.footprint);
    input.material.emissive = pbr_bindings::material.emissive * vec4f(glow.rgb, 1.0);
#else
    surface.world_position = vec4f(in.position, 1.0);
    surface.world_normal = in.normal;
#ifdef VERTEX_UVS_A
    surface.uv = in.uvs.xy;
#endif
#ifdef VERTEX_UVS_B
    surface.uv_b = in.uvs.zw;
#endif
#ifdef VERTEX_TANGENTS
    surface.world_tangent = in.tangent;
#endif
#ifdef VERTEX_COLORS
    surface.color = in.color;
#endif
    var input = pbr_input_from_standard_material(surface, is_front);
#endif
    input.flags = MESH_FLAGS_SHADOW_RECEIVER_BIT;
    if (is_faded(in)) {
        discard;
    }
    input.material.base_color = alpha_discard(input.material, input.material.base_color);
    var color = input.material.base_color;
    if ((input.material.flags & pbr_types::STANDARD_MATERIAL_FLAGS_UNLIT_BIT) == 0u) {
        color = apply_pbr_lighting(input);
    }
    return main_pass_post_lighting_processing(input, color);
}
#endif

