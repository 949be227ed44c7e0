//! Builds small models from flat faces and turned profiles.

use std::f64::consts::TAU;

use openacre_mesh_core::{Attribute, Image, IndexedMesh, Material, Scene, Texture};
use openacre_render::srgb;

use super::textures::Srgb;

#[derive(Default)]
pub(super) struct Workshop {
    scene: Scene,
    mesh: IndexedMesh,
    uvs: Vec<[f32; 2]>,
}

/// A material of the model, and the metres between repeats of its texture.
#[derive(Clone, Copy)]
pub(super) struct Finish {
    material: u32,
    repeat: f64,
}

impl Workshop {
    pub(super) fn painted(&mut self, name: &str, color: Srgb) -> Finish {
        let [red, green, blue] = color.map(srgb::linear_from_byte);
        let mut material = Material::default();
        (material.name, material.base_color) = (name.into(), [red, green, blue, 1.0]);
        self.finish(material, 1.0)
    }

    pub(super) fn textured(&mut self, image: Image, repeat: f64) -> Finish {
        let mut material = Material::default();
        material.name.clone_from(&image.name);
        material.base_color_texture = Some(Texture::new(self.scene.images.len() as u32));
        self.scene.images.push(image);
        self.finish(material, repeat)
    }

    fn finish(&mut self, material: Material, repeat: f64) -> Finish {
        self.scene.materials.push(material);
        Finish {
            material: self.scene.materials.len() as u32 - 1,
            repeat,
        }
    }

    /// A convex face, counter-clockwise from its front. Its first edge is the texture's bottom.
    pub(super) fn face(&mut self, finish: Finish, corners: &[[f64; 3]]) {
        let first = self.mesh.positions.len() as u32;
        let from_first = |corner: [f64; 3]| [0, 1, 2].map(|axis| corner[axis] - corners[0][axis]);
        let dot = |a: [f64; 3], b: [f64; 3]| a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
        let bottom = from_first(corners[1]);
        for offset in corners.iter().map(|&corner| from_first(corner)) {
            let along = dot(offset, bottom) / dot(bottom, bottom).sqrt();
            let up = (dot(offset, offset) - along * along).max(0.0).sqrt();
            self.uvs
                .push([along, -up].map(|metres| (metres / finish.repeat) as f32));
        }
        self.mesh.positions.extend(corners);
        for second in first + 1..first + corners.len() as u32 - 1 {
            self.mesh.triangles.push([first, second, second + 1]);
            self.mesh.materials.push(Some(finish.material));
        }
    }

    /// The four sides of a box, and its top.
    pub(super) fn block(&mut self, finish: Finish, [x0, y0, z0]: [f64; 3], [x1, y1, z1]: [f64; 3]) {
        let plan = [[x0, z1], [x1, z1], [x1, z0], [x0, z0]];
        for side in 0..4 {
            let ([ax, az], [bx, bz]) = (plan[side], plan[(side + 1) % 4]);
            self.face(
                finish,
                &[[ax, y0, az], [bx, y0, bz], [bx, y1, bz], [ax, y1, az]],
            );
        }
        self.face(finish, &plan.map(|[x, z]| [x, y1, z]));
    }

    /// Turns a profile of radii and heights, from the bottom up, about a vertical axis.
    pub(super) fn turn(
        &mut self,
        finish: Finish,
        axis: [f64; 2],
        sides: u32,
        profile: &[[f64; 2]],
    ) {
        self.turn_rough(finish, axis, sides, profile, |_, _| 1.0);
    }

    /// As [`Workshop::turn`], with each radius multiplied by `bulge` of its side and ring.
    pub(super) fn turn_rough(
        &mut self,
        finish: Finish,
        axis: [f64; 2],
        sides: u32,
        profile: &[[f64; 2]],
        bulge: impl Fn(i32, i32) -> f64,
    ) {
        let point = |side: u32, ring: usize| {
            let (side, [radius, y]) = (side % sides, profile[ring]);
            let (sin, cos) = libm::sincos((f64::from(side) + 0.5) / f64::from(sides) * TAU);
            let radius = radius * bulge(side as i32, ring as i32);
            [axis[0] + radius * sin, y, axis[1] + radius * cos]
        };
        for ring in 0..profile.len() - 1 {
            for side in 0..sides {
                let mut corners = vec![
                    point(side, ring),
                    point(side + 1, ring),
                    point(side + 1, ring + 1),
                    point(side, ring + 1),
                ];
                corners.dedup();
                self.face(finish, &corners);
            }
        }
    }

    pub(super) fn into_scene(mut self, name: &str) -> Scene {
        self.mesh.name = name.into();
        if !self.scene.images.is_empty() {
            self.mesh.uvs = vec![Attribute::per_vertex(self.uvs)];
        }
        self.scene.add_mesh(self.mesh);
        self.scene
    }
}
