// Where the ray of a pixel meets the model. Vectors are in the model's space.
struct ImpostorHit {
    // Where to read the atlas, and the width of a pixel there, for both of its gradients.
    uv: vec2f,
    footprint: f32,
    // 0 where the ray leaves the frame: discard the pixel.
    inside: f32,
    position: vec3f,
    // The axes of the normal texture.
    right: vec3f,
    up: vec3f,
    back: vec3f,
}

fn impostor_unfolded(folded: vec2f) -> vec2f {
    return (1.0 - abs(folded.yx)) * (step(vec2f(0.0, 0.0), folded) * 2.0 - 1.0);
}

// One of the three frames round a direction, each as often as it is near.
fn impostor_frame(view: vec3f, frames: f32, hemisphere: f32, chance: f32) -> vec2f {
    let y: f32 = mix(view.y, max(view.y, 0.0), hemisphere);
    var square: vec2f = view.xz / (abs(view.x) + abs(y) + abs(view.z) + 1e-20);
    if (hemisphere > 0.5) {
        square = vec2f(square.x + square.y, square.x - square.y);
    } else if (y < 0.0) {
        square = impostor_unfolded(square);
    }
    let at: vec2f = clamp(square * 0.5 + 0.5, vec2f(0.0, 0.0), vec2f(0.9999, 0.9999)) * (frames - 1.0);
    return floor(at + chance * 0.9999);
}

fn impostor_direction(frame: vec2f, frames: f32, hemisphere: f32) -> vec3f {
    let square: vec2f = frame / (frames - 1.0) * 2.0 - 1.0;
    var level: vec2f = mix(square, vec2f(square.x + square.y, square.x - square.y) * 0.5, hemisphere);
    let y: f32 = 1.0 - abs(level.x) - abs(level.y);
    if (y < 0.0) {
        level = impostor_unfolded(level);
    }
    return normalize(vec3f(level.x, y, level.y));
}

// `on_quad` is what `impostor_corner` gave, interpolated. `hemisphere` is 0 or 1, and `chance` is a
// dither value from 0 to 1. Call it before any discard or branch, since it takes derivatives.
fn impostor_hit(on_quad: vec3f, eye: vec3f, sphere: vec4f, frames: f32, hemisphere: f32, chance: f32) -> ImpostorHit {
    var hit: ImpostorHit;
    let frame: vec2f = impostor_frame(eye - sphere.xyz, frames, hemisphere, chance);
    hit.back = impostor_direction(frame, frames, hemisphere);
    hit.right = normalize(vec3f(hit.back.z + 1e-9, 0.0, -hit.back.x));
    hit.up = cross(hit.back, hit.right);
    let start: vec3f = (on_quad - sphere.xyz) / sphere.w;
    hit.footprint = sqrt(length(dpdx(start)) * length(dpdy(start))) * 0.5 / frames;

    // The ray meets the frame's plane. The depth there says where to look again.
    let ray: vec3f = (on_quad - eye) / dot(on_quad - eye, hit.back);
    let on_plane: vec3f = start - ray * dot(start, hit.back);
    let first: vec2f = vec2f(dot(on_plane, hit.right), -dot(on_plane, hit.up));
    let first_uv: vec2f = (frame + clamp(first, vec2f(-1.0, -1.0), vec2f(1.0, 1.0)) * 0.5 + 0.5) / frames;
    let found: vec3f = on_plane + ray * (impostor_depth(first_uv, hit.footprint) * 2.0 - 1.0);
    let second: vec2f = vec2f(dot(found, hit.right), -dot(found, hit.up));
    hit.uv = (frame + second * 0.5 + 0.5) / frames;
    hit.inside = step(max(abs(second.x), abs(second.y)), 1.0);
    hit.position = sphere.xyz + found * sphere.w;
    return hit;
}
