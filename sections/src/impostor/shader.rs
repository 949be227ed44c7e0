//! The shader functions that draw an impostor. They are written once, in the part of WGSL that
//! becomes GLSL or HLSL line by line: one statement to a line, and a type on every declaration.

/// A shading language.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// For WebGPU, wgpu and Bevy.
    Wgsl,
    /// For OpenGL 3.3, OpenGL ES 3, WebGL 2 and Vulkan.
    Glsl,
    /// For Direct3D, Unreal and Unity.
    Hlsl,
}

/// Functions to paste into a game's own shaders. Their comments say what each takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ImpostorShader {
    /// `impostor_corner`, which turns a quad to the eye.
    pub vertex: String,
    /// `impostor_hit`, which finds a pixel's place in the atlas. It calls your own
    /// `impostor_depth(uv, footprint)`, which gives the alpha of the normal texture.
    pub fragment: String,
}

/// Each word of WGSL that differs, with its GLSL and its HLSL.
const WORDS: [[&str; 3]; 7] = [
    ["f32", "float", "float"],
    ["vec2f", "vec2", "float2"],
    ["vec3f", "vec3", "float3"],
    ["vec4f", "vec4", "float4"],
    ["mix(", "mix(", "lerp("],
    ["dpdx", "dFdx", "ddx"],
    ["dpdy", "dFdy", "ddy"],
];

impl ImpostorShader {
    /// The source in one language.
    pub fn new(language: Language) -> Self {
        Self {
            vertex: translated(include_str!("vertex.wgsl"), language),
            fragment: translated(include_str!("fragment.wgsl"), language),
        }
    }
}

fn translated(wgsl: &str, language: Language) -> String {
    let column = match language {
        Language::Wgsl => return wgsl.to_owned(),
        Language::Glsl => 1,
        Language::Hlsl => 2,
    };
    let (mut text, mut is_in_struct) = (String::new(), false);
    for line in wgsl.lines() {
        let code = line.trim_start();
        text += &line[..line.len() - code.len()];
        text += &match code.split_once(' ') {
            Some(("//", _)) => code.to_owned(),
            Some(("fn", rest)) => signature(rest),
            Some(("let" | "var", rest)) => {
                let end = rest.find(" =").unwrap_or(rest.len() - 1);
                type_first(&rest[..end]) + &rest[end..]
            }
            Some(_) if is_in_struct => type_first(code.trim_end_matches(',')) + ";",
            None if is_in_struct => "};".to_owned(),
            _ => code.to_owned(),
        };
        text.push('\n');
        is_in_struct = code.starts_with("struct ") || is_in_struct && code != "}";
    }
    (WORDS.iter()).fold(text, |text, word| text.replace(word[0], word[column]))
}

/// From `name(a: A) -> R {`.
fn signature(text: &str) -> String {
    let parts: Vec<_> = text.split(['(', ')']).collect();
    let result = parts[2].trim_matches([' ', '-', '>', '{']);
    let parameters: Vec<_> = parts[1].split(", ").map(type_first).collect();
    format!("{result} {}({}) {{", parts[0], parameters.join(", "))
}

/// From `name: Type`.
fn type_first(declaration: &str) -> String {
    Vec::from_iter(declaration.rsplit(": ")).join(" ")
}
