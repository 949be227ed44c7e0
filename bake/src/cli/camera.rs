//! The flags of the commands that draw a picture.

use std::path::Path;

use openacre_mesh_core::{Scene, preview};

use super::terminal::warn;
use super::values::point;
use super::{Outcome, write_file};

#[derive(clap::Args)]
#[command(next_help_heading = "Camera")]
pub(super) struct Camera {
    /// Where the camera is [default: far enough to see everything]
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    eye: Option<[f64; 3]>,
    /// What the camera looks at [default: the middle of the model]
    #[arg(long, value_name = "X,Y,Z", value_parser = point, allow_hyphen_values = true)]
    target: Option<[f64; 3]>,
    /// The picture's size in pixels
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size, default_value = "1024x768")]
    size: [u32; 2],
    /// The vertical angle of view
    #[arg(long, value_name = "DEGREES", default_value_t = preview::Settings::default().field_of_view)]
    fov: f64,
    /// Samples along each side of a pixel, 1 to 4
    #[arg(long, value_name = "N", default_value_t = preview::Settings::default().supersampling)]
    supersampling: u32,
    /// Draw the triangles' edges
    #[arg(long)]
    wireframe: bool,
    /// Leave out back faces, to see into rooms from outside
    #[arg(long)]
    cull: bool,
}

impl Camera {
    pub(super) fn sees_everything(&self) -> bool {
        self.eye.is_none()
    }

    /// What a game would cull with, if an eye is given.
    pub(super) fn for_culling(&self) -> Option<openacre::foliage::Camera> {
        let (eye, aspect) = (self.eye?, self.size[0] as f32 / self.size[1] as f32);
        Some(match self.target {
            Some(target) => {
                openacre::foliage::Camera::looking_at(eye, target, self.fov as f32, aspect)
            }
            None => openacre::foliage::Camera::all_round(eye),
        })
    }

    pub(super) fn draw(&self, scene: &Scene, output: &Path) -> Outcome {
        let mut settings = preview::Settings::default();
        (settings.eye, settings.target, settings.size) = (self.eye, self.target, self.size);
        (settings.field_of_view, settings.supersampling) = (self.fov, self.supersampling);
        (settings.wireframe, settings.cull) = (self.wireframe, self.cull);
        let picture = preview::render(scene, &settings)?;
        warn(&picture.warnings);
        write_file(output, &picture.to_png()?)
    }
}

pub(super) fn is_png(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("png"))
}

fn size(text: &str) -> Result<[u32; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', ',']).unwrap_or((text, text));
    let sides = width.trim().parse().ok().zip(height.trim().parse().ok());
    sides
        .map(Into::into)
        .ok_or("expected a size such as 1280x720")
}
