struct Uniforms {
    placing: mat4x4<f32>,
    facing: vec4<f32>,
    layers: array<vec4<f32>, UNIFORMS>,
}

@group(0) @binding(0) var<uniform> uniforms: Uniforms;
@group(0) @binding(1) var<storage, read> at_rest: array<array<vec4<f32>, 3>>;
@group(0) @binding(2) var<storage, read_write> deformed: array<array<f32, 9>>;

fn placed(own: vec4<f32>, origin: f32) -> vec4<f32> {
    return vec4((uniforms.placing * vec4(own.xyz, origin)).xyz, own.w);
}

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let index = id.y * groups.x * 64u + id.x;
    if index >= arrayLength(&at_rest) {
        return;
    }
    let own = at_rest[index];
    let moved = deform(placed(own[0], 1.0), placed(own[1], 0.0), placed(own[2], 0.0));
    let p = moved.position;
    let n = moved.normal * uniforms.facing.x;
    let o = moved.offset;
    deformed[index] = array(p.x, p.y, p.z, n.x, n.y, n.z, o.x, o.y, o.z);
}
