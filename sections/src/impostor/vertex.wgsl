// A corner of the quad, in the model's space. `corner` is -1 or 1 along each axis, `eye` is in the
// model's space too, and `sphere` is the impostor's centre and radius.
fn impostor_corner(corner: vec2f, eye: vec3f, sphere: vec4f) -> vec3f {
    let back: vec3f = normalize(eye - sphere.xyz);
    let right: vec3f = normalize(vec3f(back.z + 1e-6, 0.0, -back.x));
    return sphere.xyz + (right * corner.x + cross(back, right) * corner.y) * sphere.w;
}
