//! The model that maps are baked from: finding its surface, and reading it there.

use std::f64::consts::TAU;

use glam::{DVec3, Mat3, Vec3, Vec4};
use openacre_mesh_core::mesh::Hit;
use openacre_mesh_core::{Material, Shading, Texture};
use openacre_textures::{Bitmap, srgb::linear_from_byte};

use super::BakeMaps;
use crate::sampling::{bilinear, interpolate};
use crate::{
    Error, Mesh, Model, Normals, Tangents, TriangleId, recompute_normals, recompute_tangents,
};

/// A ray goes on through this many faces that it meets from behind.
const MOST_BACK_FACES: usize = 8;

pub(super) struct Source<'a> {
    mesh: Mesh,
    materials: &'a [Material],
    /// Only those that are read are decoded.
    images: Vec<Option<Bitmap>>,
    /// How far a ray starts off a surface, in metres.
    bias: f64,
}

/// Gives each corner the normal that it is drawn with.
pub(super) fn complete_normals(mesh: &mut Mesh, shading: Shading) -> Result<(), Error> {
    let crease_angle = match shading {
        Shading::Flat => 0.0,
        Shading::Smooth => 180.0,
        _ => Normals::default().crease_angle,
    };
    recompute_normals(
        mesh,
        None,
        &Normals {
            crease_angle,
            only_broken: true,
        },
    )
    .map(drop)
}

impl<'a> Source<'a> {
    pub(super) fn new(model: &'a Model, settings: &BakeMaps) -> Result<Self, Error> {
        let empty = || Error::unsuitable("bake maps", "the model to bake from has no triangles");
        let bounds = model.mesh.bounds().ok_or_else(empty)?;
        let mut mesh = model.mesh.clone();
        complete_normals(&mut mesh, model.shading)?;
        let bumps = model
            .materials
            .iter()
            .filter_map(|it| it.normal_texture)
            .filter(|_| settings.normals);
        if let Some(uv_set) = bumps.clone().next().map(|it| it.uv_set as usize)
            && mesh.tangents().is_none()
            && mesh.uvs(uv_set).is_some()
        {
            recompute_tangents(&mut mesh, &Tangents { uv_set })?;
        }
        let colors = model
            .materials
            .iter()
            .filter_map(|it| it.base_color_texture)
            .filter(|_| settings.color);
        let mut images = vec![None; model.images.len()];
        for number in colors.chain(bumps).map(|it| it.image as usize) {
            if images[number].is_none() {
                let image = &model.images[number];
                let failed = |cause| {
                    Error::unsuitable("bake maps", format_args!("image {:?}: {cause}", image.name))
                };
                images[number] = Some(openacre_textures::decode(&image.bytes).map_err(failed)?);
            }
        }
        mesh.prepare_rays();
        let bias = DVec3::from(bounds.size()).length() * 1e-5;
        Ok(Self {
            mesh,
            materials: &model.materials,
            images,
            bias,
        })
    }

    /// The outermost face over a point of the target, and whether there was none, so that this is
    /// only the nearest.
    pub(super) fn find(
        &self,
        target: &Mesh,
        triangle: TriangleId,
        weights: [f64; 3],
        normal: Vec3,
        distance: f64,
    ) -> Option<(Hit, bool)> {
        let [a, b, c] = target.triangle_positions(triangle).map(DVec3::from);
        let (point, normal) = (
            a + (b - a) * weights[1] + (c - a) * weights[2],
            normal.as_dvec3(),
        );
        // Where another part of the target is in front, what lies past halfway is that part's.
        let facing = target.raycast(
            (point + normal * self.bias).into(),
            normal.into(),
            2.0 * distance,
        );
        let mut height = facing
            .map_or(distance, |it| it.distance / 2.0)
            .max(self.bias);
        for _ in 0..MOST_BACK_FACES {
            let start = point + normal * height;
            let Some(hit) = self
                .mesh
                .raycast(start.into(), (-normal).into(), height + distance)
            else {
                break;
            };
            if normal.dot(self.mesh.triangle_normal(hit.triangle).into()) > 0.0 {
                return Some((hit, false));
            }
            height -= hit.distance + self.bias / 8.0;
        }
        let nearest = self.mesh.nearest_point(point.into(), f64::INFINITY)?;
        Some((nearest, nearest.distance > distance))
    }

    fn material(&self, hit: &Hit) -> Option<&Material> {
        self.materials
            .get(self.mesh.material(hit.triangle)? as usize)
    }

    fn sample(&self, texture: &Texture, hit: &Hit, decode: fn([u8; 4]) -> Vec4) -> Option<Vec4> {
        let (image, uvs) = (
            self.images[texture.image as usize].as_ref()?,
            self.mesh.uvs(texture.uv_set as usize),
        );
        let uv = uvs.map_or([0.0; 2], |it| {
            interpolate(&self.mesh, it, hit.triangle, hit.weights)
        });
        let texel = |x, y| decode(image.texels()[y * image.size()[0] + x]);
        Some(bilinear(
            image.size(),
            texture.sampler.wrap,
            texture.transform.apply(uv),
            texel,
        ))
    }

    /// Linear, with alpha.
    pub(super) fn color(&self, hit: &Hit) -> Vec4 {
        let painted = self
            .mesh
            .colors()
            .map(|it| interpolate(&self.mesh, it, hit.triangle, hit.weights));
        let mut color = painted.map_or(Vec4::ONE, Vec4::from);
        if let Some(material) = self.material(hit) {
            let linear = |[r, g, b, a]: [u8; 4]| {
                Vec3::from([r, g, b].map(linear_from_byte)).extend(f32::from(a) / 255.0)
            };
            let textured = material
                .base_color_texture
                .and_then(|it| self.sample(&it, hit, linear));
            color *= Vec4::from(material.base_color) * textured.unwrap_or(Vec4::ONE);
        }
        color
    }

    /// With the source's own normal map applied.
    pub(super) fn normal(&self, hit: &Hit) -> Vec3 {
        let frame = TangentFrame::at(&self.mesh, hit.triangle, hit.weights);
        let bumped = self.material(hit).and_then(|material| {
            let signed = |bytes: [u8; 4]| Vec4::from(bytes.map(f32::from)) / 127.5 - 1.0;
            let local = self
                .sample(&material.normal_texture?, hit, signed)?
                .truncate();
            let scale = Vec3::new(material.normal_scale, material.normal_scale, 1.0);
            (frame.axes() * (local * scale)).try_normalize()
        });
        bumped.unwrap_or(frame.normal)
    }

    /// The share of the sky that a point sees, weighted by the cosine. `front` picks the side.
    pub(super) fn light(&self, hit: &Hit, front: Vec3, reach: f64, samples: u32, seed: u64) -> f32 {
        let face =
            DVec3::from(self.mesh.triangle_normal(hit.triangle)).normalize_or(front.as_dvec3());
        let up = face * face.dot(front.as_dvec3()).signum();
        let (start, (x, y)) = (
            DVec3::from(hit.position) + up * self.bias,
            up.any_orthonormal_pair(),
        );
        // A golden spiral, turned and shifted for each texel, so that its error is noise and not bands.
        let mut random = fastrand::Rng::with_seed(seed);
        let (shift, turn) = (random.f64(), random.f64());
        let is_open = |sample: &u32| {
            let spread = (f64::from(*sample) + shift) / f64::from(samples);
            let (sin, cos) =
                libm::sincos(TAU * (f64::from(*sample) * 0.618_033_988_75 + turn).fract());
            let way = (x * cos + y * sin) * spread.sqrt() + up * (1.0 - spread).sqrt();
            self.mesh.raycast(start.into(), way.into(), reach).is_none()
        };
        (0..samples).filter(is_open).count() as f32 / samples as f32
    }
}

/// The axes that a normal map is read in, as a glTF shader builds them.
pub(super) struct TangentFrame {
    pub(super) normal: Vec3,
    tangent: Vec4,
}

impl TangentFrame {
    pub(super) fn at(mesh: &Mesh, triangle: TriangleId, weights: [f64; 3]) -> Self {
        let normal = mesh
            .normals()
            .map(|it| interpolate(mesh, it, triangle, weights));
        let tangent = mesh
            .tangents()
            .map(|it| interpolate(mesh, it, triangle, weights));
        Self {
            normal: Vec3::from(normal.unwrap_or_default()).normalize_or(Vec3::Y),
            tangent: tangent.unwrap_or_default().into(),
        }
    }

    fn axes(&self) -> Mat3 {
        let tangent = self.tangent.truncate().normalize_or_zero();
        Mat3::from_cols(
            tangent,
            self.normal.cross(tangent) * self.tangent.w.signum(),
            self.normal,
        )
    }

    pub(super) fn to_tangent_space(&self, direction: Vec3) -> Vec3 {
        let local = self
            .axes()
            .try_inverse()
            .map_or(Vec3::Z, |it| it * direction);
        // Compressed maps drop z and take it to be positive.
        local.with_z(local.z.max(0.0)).normalize_or(Vec3::Z)
    }
}
