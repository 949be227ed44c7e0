//! One placed part of a mesh, and the colour of each point on it.

use glam::{DMat3, DMat4, DVec2, DVec3, Vec2, Vec3, Vec4};
use openacre_sections::AlphaMode;

use crate::canvas::{Canvas, Fragment};
use crate::{Part, Settings, Texture};

const SUN: Vec3 = Vec3::new(0.78, 0.74, 0.66);
const SKY: Vec3 = Vec3::new(0.30, 0.33, 0.38);
const GROUND: Vec3 = Vec3::new(0.13, 0.12, 0.11);
/// A little light from the camera shows the shape of what the sun misses.
const HEADLAMP: f32 = 0.1;
const BACK_SHADE: f32 = 0.35;
const WIRE_COLOR: Vec3 = Vec3::splat(0.02);

/// Unit directions in view space.
#[derive(Clone, Debug)]
pub(crate) struct Lights {
    pub(crate) up: Vec3,
    pub(crate) sun: Vec3,
}

impl Texture<'_> {
    fn corner_uvs(&self, vertices: [usize; 3]) -> [DVec2; 3] {
        vertices.map(|vertex| {
            let uv = self.uvs.get(vertex).copied().unwrap_or_default();
            Vec2::from(self.transform.apply(uv)).as_dvec2()
        })
    }

    fn color(&self, [a, b, c]: [DVec2; 3], fragment: &Fragment) -> Vec4 {
        let at = |weights: DVec3| a * weights.x + b * weights.y + c * weights.z;
        let uv = at(fragment.weights());
        self.image.sample(
            &self.sampler,
            uv,
            fragment.neighbours().map(|weights| at(weights) - uv),
        )
    }
}

pub(crate) struct PlacedPart<'a> {
    pub(crate) part: &'a Part<'a>,
    to_view: DMat4,
    /// The depth of its first vertex, by which parts are sorted.
    pub(crate) distance: f64,
}

impl<'a> PlacedPart<'a> {
    /// `None` if the part has no triangle.
    pub(crate) fn new(part: &'a Part<'a>, to_view: DMat4) -> Option<Self> {
        let first = part.positions[part.triangles.first()?[0] as usize];
        Some(Self {
            part,
            to_view,
            distance: -to_view.transform_point3(first.into()).z,
        })
    }

    /// Base colour, then emission.
    fn textures(&self) -> [Option<&Texture<'a>>; 2] {
        [
            self.part.base_color_texture.as_ref(),
            self.part.emissive_texture.as_ref(),
        ]
    }

    pub(crate) fn draw(&self, canvas: &mut Canvas, lights: &Lights, settings: &Settings) {
        let part = self.part;
        let linear = DMat3::from_mat4(self.to_view);
        let is_mirrored = linear.determinant() < 0.0;
        // Cofactors turn normals as the inverse would, and a flat transform has them too.
        let (x, y, z) = (linear.x_axis, linear.y_axis, linear.z_axis);
        let turn = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y))
            * if is_mirrored { -1.0 } else { 1.0 };
        let wire = if settings.wireframe {
            0.5 * f64::from(settings.supersampling)
        } else {
            0.0
        };
        for triangle in part.triangles {
            let vertices = triangle.map(|vertex| vertex as usize);
            let points =
                vertices.map(|vertex| self.to_view.transform_point3(part.positions[vertex].into()));
            // Worked out at the first visible sample, since most small triangles have none.
            let mut prepared = None;
            canvas.triangle(points, is_mirrored, |fragment| {
                let corners = prepared.get_or_insert_with(|| self.corners(vertices, &turn));
                let color = self.shade(corners, fragment, lights);
                if wire > 0.0 && fragment.edge_distance() < wire {
                    color.truncate().lerp(WIRE_COLOR, 0.85).extend(color.w)
                } else {
                    color
                }
            });
        }
    }

    fn corners(&self, vertices: [usize; 3], turn: &DMat3) -> Corners {
        let part = self.part;
        let normals = if part.normals.is_empty() {
            let [a, b, c] = vertices.map(|vertex| DVec3::from(part.positions[vertex]));
            [(b - a).cross(c - a); 3]
        } else {
            vertices.map(|vertex| Vec3::from(part.normals[vertex]).as_dvec3())
        };
        Corners {
            normals: normals.map(|normal| (*turn * normal).normalize_or_zero().as_vec3()),
            colors: vertices
                .map(|vertex| part.colors.get(vertex).map_or(Vec4::ONE, |&it| it.into())),
            uvs: self.textures().map(|texture| {
                texture
                    .map(|it| it.corner_uvs(vertices))
                    .unwrap_or_default()
            }),
        }
    }

    fn shade(&self, corners: &Corners, fragment: &Fragment, lights: &Lights) -> Vec4 {
        let (part, weights) = (self.part, fragment.weights().as_vec3());
        let texel = |slot: usize| {
            self.textures()[slot].map_or(Vec4::ONE, |it| it.color(corners.uvs[slot], fragment))
        };
        let [a, b, c] = corners.colors;
        let base = Vec4::from(part.base_color)
            * (a * weights.x + b * weights.y + c * weights.z)
            * texel(0);
        let opacity = match part.alpha_mode {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask => f32::from(base.w >= part.alpha_cutoff),
            // Rounding must not stop a solid texel from hiding what lies behind it.
            AlphaMode::Blend if base.w > 0.999 => 1.0,
            AlphaMode::Blend => base.w,
        };
        let [a, b, c] = corners.normals;
        let normal = (a * weights.x + b * weights.y + c * weights.z).normalize_or_zero()
            * if fragment.is_back { -1.0 } else { 1.0 };
        let mut light = if part.unlit {
            Vec3::ONE
        } else {
            GROUND.lerp(SKY, normal.dot(lights.up) * 0.5 + 0.5)
                + SUN * normal.dot(lights.sun).max(0.0)
                + HEADLAMP * normal.z.max(0.0)
        };
        if fragment.is_back && !part.double_sided {
            light *= BACK_SHADE;
        }
        (base.truncate() * light + Vec3::from(part.emissive) * texel(1).truncate()).extend(opacity)
    }
}

/// What is interpolated across one triangle.
struct Corners {
    normals: [Vec3; 3],
    colors: [Vec4; 3],
    uvs: [[DVec2; 3]; 2],
}
