//! The fixed sun and sky, and the colour that they give each point.

use glam::Vec3;

use crate::canvas::Canvas;
use crate::surface::{PlacedPart, Surface};
use crate::{Part, Settings};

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

impl Lights {
    pub(crate) fn draw(
        &self,
        placed: &PlacedPart<'_>,
        canvas: &mut Canvas<Vec3>,
        settings: &Settings,
    ) {
        let wire = 0.5 * f64::from(settings.supersampling);
        placed.draw(canvas, settings.cull, |surface, fragment, behind| {
            let mut color = self.shade(placed.part, surface, fragment.is_back);
            if settings.wireframe && fragment.edge_distance() < wire {
                color = color.lerp(WIRE_COLOR, 0.85);
            }
            let is_solid = surface.opacity >= 1.0;
            *behind = if is_solid {
                color
            } else {
                behind.lerp(color, surface.opacity)
            };
            is_solid
        });
    }

    fn shade(&self, part: &Part<'_>, surface: &Surface, is_back: bool) -> Vec3 {
        let normal = surface.normal;
        let mut light = if part.unlit {
            Vec3::ONE
        } else {
            GROUND.lerp(SKY, normal.dot(self.up) * 0.5 + 0.5)
                + SUN * normal.dot(self.sun).max(0.0)
                + HEADLAMP * normal.z.max(0.0)
        };
        if is_back && !part.double_sided {
            light *= BACK_SHADE;
        }
        surface.color * light + surface.emission
    }
}
