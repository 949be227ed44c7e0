//! One placed part of a mesh, and the colour of each point on it.

use glam::{DVec2, DVec3, Vec2, Vec3, Vec4};

use super::Settings;
use super::camera::Camera;
use super::canvas::{Canvas, Fragment};
use super::mipmap::Mipmap;
use crate::{AlphaMode, Material, Matrix, RenderMesh, RenderPart, Texture, matrix};

const SUN: Vec3 = Vec3::new(0.78, 0.74, 0.66);
const SKY: Vec3 = Vec3::new(0.30, 0.33, 0.38);
const GROUND: Vec3 = Vec3::new(0.13, 0.12, 0.11);
/// A little light from the camera shows the shape of what the sun misses.
const HEADLAMP: f32 = 0.1;
const BACK_SHADE: f32 = 0.35;
const WIRE_COLOR: Vec3 = Vec3::splat(0.02);

/// A texture with its decoded image and the UVs that it reads.
#[derive(Clone, Copy)]
struct Layer<'a> {
    texture: &'a Texture,
    image: &'a Mipmap,
    uvs: Option<&'a Vec<[f32; 2]>>,
}

impl Layer<'_> {
    fn corner_uvs(&self, vertices: [usize; 3]) -> [DVec2; 3] {
        vertices.map(|vertex| {
            Vec2::from(
                self.texture
                    .transform
                    .apply(self.uvs.map_or([0.0; 2], |uvs| uvs[vertex])),
            )
            .as_dvec2()
        })
    }

    fn color(&self, [a, b, c]: [DVec2; 3], fragment: &Fragment) -> Vec4 {
        let at = |weights: DVec3| a * weights.x + b * weights.y + c * weights.z;
        let uv = at(fragment.weights());
        self.image.sample(
            &self.texture.sampler,
            uv,
            fragment.neighbours().map(|weights| at(weights) - uv),
        )
    }
}

pub(super) struct Surface<'a> {
    mesh: &'a RenderMesh,
    part: &'a RenderPart,
    material: &'a Material,
    /// Base colour, then emission.
    layers: [Option<Layer<'a>>; 2],
    to_view: Matrix,
}

impl<'a> Surface<'a> {
    pub(super) fn new(
        mesh: &'a RenderMesh,
        part: &'a RenderPart,
        material: &'a Material,
        images: &'a [Option<Mipmap>],
        to_view: Matrix,
    ) -> Self {
        let layers = [&material.base_color_texture, &material.emissive_texture].map(|texture| {
            let texture = texture.as_ref()?;
            Some(Layer {
                texture,
                image: images[texture.image as usize].as_ref()?,
                uvs: mesh.uvs.get(texture.uv_set as usize),
            })
        });
        Self {
            mesh,
            part,
            material,
            layers,
            to_view,
        }
    }

    pub(super) fn draw(&self, canvas: &mut Canvas, camera: &Camera, settings: &Settings) {
        let (turn, is_mirrored) = (
            matrix::normal_part(&self.to_view),
            matrix::mirrors(&self.to_view),
        );
        let wire = if settings.wireframe {
            0.5 * f64::from(settings.supersampling)
        } else {
            0.0
        };
        for corners in self.mesh.indices[self.part.indices.clone()]
            .as_chunks::<3>()
            .0
        {
            let vertices = corners.map(|vertex| vertex as usize);
            let points = vertices
                .map(|vertex| matrix::apply(&self.to_view, self.mesh.positions[vertex]).into());
            // Worked out at the first visible sample, since most small triangles have none.
            let mut prepared = None;
            canvas.triangle(points, is_mirrored, |fragment| {
                let corners = prepared.get_or_insert_with(|| Corners {
                    normals: vertices
                        .map(|vertex| matrix::turn(&turn, self.mesh.normals[vertex]).into()),
                    colors: vertices.map(|vertex| {
                        self.mesh
                            .colors
                            .get(vertex)
                            .map_or(Vec4::ONE, |&color| color.into())
                    }),
                    uvs: self.layers.map(|layer| {
                        layer
                            .map(|layer| layer.corner_uvs(vertices))
                            .unwrap_or_default()
                    }),
                });
                let color = self.shade(corners, fragment, camera);
                if wire > 0.0 && fragment.edge_distance() < wire {
                    color.truncate().lerp(WIRE_COLOR, 0.85).extend(color.w)
                } else {
                    color
                }
            });
        }
    }

    fn shade(&self, corners: &Corners, fragment: &Fragment, camera: &Camera) -> Vec4 {
        let (material, weights) = (self.material, fragment.weights().as_vec3());
        let texel = |slot: usize| {
            self.layers[slot].map_or(Vec4::ONE, |layer| layer.color(corners.uvs[slot], fragment))
        };
        let [a, b, c] = corners.colors;
        let base = Vec4::from(material.base_color)
            * (a * weights.x + b * weights.y + c * weights.z)
            * texel(0);
        let opacity = match material.alpha_mode {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask => f32::from(base.w >= material.alpha_cutoff),
            // Rounding must not stop a solid texel from hiding what lies behind it.
            AlphaMode::Blend if base.w > 0.999 => 1.0,
            AlphaMode::Blend => base.w,
        };
        let [a, b, c] = corners.normals;
        let normal = (a * weights.x + b * weights.y + c * weights.z).normalize_or_zero()
            * if fragment.is_back { -1.0 } else { 1.0 };
        let mut light = if material.unlit {
            Vec3::ONE
        } else {
            GROUND.lerp(SKY, normal.dot(camera.up) * 0.5 + 0.5)
                + SUN * normal.dot(camera.sun).max(0.0)
                + HEADLAMP * normal.z.max(0.0)
        };
        if fragment.is_back && !material.double_sided {
            light *= BACK_SHADE;
        }
        (base.truncate() * light + Vec3::from(material.emissive) * texel(1).truncate())
            .extend(opacity)
    }
}

/// What is interpolated across one triangle.
struct Corners {
    normals: [Vec3; 3],
    colors: [Vec4; 3],
    uvs: [[DVec2; 3]; 2],
}
