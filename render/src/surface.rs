//! One placed part of a mesh, and what its material makes of each point on it, before any light.

use glam::{DMat3, DMat4, DVec2, DVec3, Vec2, Vec3, Vec4};
use openacre_sections::AlphaMode;

use crate::canvas::{Canvas, Fragment};
use crate::mipmap::Footprint;
use crate::{Part, Texture};

/// Colours are linear.
pub(crate) struct Surface {
    pub(crate) color: Vec3,
    /// Above 0.
    pub(crate) opacity: f32,
    /// In view space, on the side that is seen.
    pub(crate) normal: Vec3,
    pub(crate) emission: Vec3,
}

/// What is interpolated across one triangle.
struct Corners {
    normals: [Vec3; 3],
    colors: [Vec4; 3],
    /// Of the base colour, the emission and the normals.
    uvs: [[DVec2; 3]; 3],
    /// Where the normal texture's red and green point.
    tangents: [Vec3; 2],
}

impl Texture<'_> {
    fn corner_uvs(&self, vertices: [usize; 3]) -> [DVec2; 3] {
        vertices.map(|vertex| {
            let uv = self.uvs.get(vertex).copied().unwrap_or_default();
            Vec2::from(self.transform.apply(uv)).as_dvec2()
        })
    }

    fn texel(&self, corners: [DVec2; 3], fragment: &Fragment) -> Vec4 {
        let uv = uv_at(corners, fragment.weights());
        let steps = (fragment.neighbours()).map(|weights| uv_at(corners, weights) - uv);
        self.image.sample(&self.sampler, uv, Footprint(steps))
    }
}

fn uv_at([a, b, c]: [DVec2; 3], weights: DVec3) -> DVec2 {
    a * weights.x + b * weights.y + c * weights.z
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

    /// Calls `shade` as [`Canvas::triangle`] does, for each point that is not clear.
    pub(crate) fn draw<T: Copy>(
        &self,
        canvas: &mut Canvas<T>,
        culls: bool,
        mut shade: impl FnMut(&Surface, &Fragment, &mut T) -> bool,
    ) {
        let part = self.part;
        let linear = DMat3::from_mat4(self.to_view);
        let is_mirrored = linear.determinant() < 0.0;
        // Cofactors turn normals as the inverse would, and a flat transform has them too.
        let (x, y, z) = (linear.x_axis, linear.y_axis, linear.z_axis);
        let turn = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y))
            * if is_mirrored { -1.0 } else { 1.0 };
        for triangle in part.triangles {
            let vertices = triangle.map(|vertex| vertex as usize);
            let points =
                vertices.map(|vertex| self.to_view.transform_point3(part.positions[vertex].into()));
            // Worked out at the first visible sample, since most small triangles have none.
            let mut prepared = None;
            canvas.triangle(points, is_mirrored, culls, |fragment, sample| {
                let corners = prepared.get_or_insert_with(|| self.corners(vertices, points, &turn));
                (self.surface(corners, fragment)).is_some_and(|it| shade(&it, fragment, sample))
            });
        }
    }

    fn corners(&self, vertices: [usize; 3], [p, q, r]: [DVec3; 3], turn: &DMat3) -> Corners {
        let part = self.part;
        let normals = if part.normals.is_empty() {
            let [a, b, c] = vertices.map(|vertex| DVec3::from(part.positions[vertex]));
            [(b - a).cross(c - a); 3]
        } else {
            vertices.map(|vertex| Vec3::from(part.normals[vertex]).as_dvec3())
        };
        let uvs = [
            &part.base_color_texture,
            &part.emissive_texture,
            &part.normal_texture,
        ]
        .map(|texture| {
            texture
                .map(|it| it.corner_uvs(vertices))
                .unwrap_or_default()
        });
        let (first, second) = (uvs[2][1] - uvs[2][0], uvs[2][2] - uvs[2][0]);
        let along_u = (q - p) * second.y - (r - p) * first.y;
        let along_v = (r - p) * first.x - (q - p) * second.x;
        let sign = first.perp_dot(second).signum();
        Corners {
            normals: normals.map(|normal| (*turn * normal).normalize_or_zero().as_vec3()),
            colors: vertices
                .map(|vertex| part.colors.get(vertex).map_or(Vec4::ONE, |&it| it.into())),
            uvs,
            // Green points up the image, and v runs down it.
            tangents: [along_u, -along_v].map(|it| (it * sign).normalize_or_zero().as_vec3()),
        }
    }

    fn surface(&self, corners: &Corners, fragment: &Fragment) -> Option<Surface> {
        let (part, weights) = (self.part, fragment.weights());
        let shares = weights.as_vec3();
        let [a, b, c] = corners.colors;
        let tint = Vec4::from(part.base_color) * (a * shares.x + b * shares.y + c * shares.z);
        if part.alpha_mode == AlphaMode::Mask {
            // A mip's mean alpha would fail the test all over a far leaf.
            let alpha = (part.base_color_texture.as_ref()).map_or(1.0, |it| {
                it.image.alpha(&it.sampler, uv_at(corners.uvs[0], weights))
            });
            if tint.w * alpha < part.alpha_cutoff {
                return None;
            }
        }
        let texel = |texture: &Option<Texture<'_>>, slot: usize| {
            (texture.as_ref()).map(|it| it.texel(corners.uvs[slot], fragment))
        };
        let base = tint * texel(&part.base_color_texture, 0).unwrap_or(Vec4::ONE);
        // Rounding must not stop a solid texel from hiding what lies behind it.
        let is_blended = part.alpha_mode == AlphaMode::Blend && base.w <= 0.999;
        let [a, b, c] = corners.normals;
        let mut normal = (a * shares.x + b * shares.y + c * shares.z).normalize_or_zero();
        if let Some(texel) = texel(&part.normal_texture, 2) {
            // Two-channel formats leave z out.
            let slope = Vec2::new(texel.x, texel.y) * 2.0 - 1.0;
            let [u, v] = (corners.tangents).map(|it| it.reject_from_normalized(normal));
            let rise = (1.0 - slope.length_squared()).max(0.0).sqrt();
            normal = (u * slope.x + v * slope.y + normal * rise).normalize_or(normal);
        }
        let glow = texel(&part.emissive_texture, 1).unwrap_or(Vec4::ONE);
        (!is_blended || base.w > 0.0).then(|| Surface {
            color: base.truncate(),
            opacity: if is_blended { base.w } else { 1.0 },
            normal: if fragment.is_back { -normal } else { normal },
            emission: Vec3::from(part.emissive) * glow.truncate(),
        })
    }
}
