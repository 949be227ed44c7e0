//! Draws many instances of a mesh in one call, with Bevy's own lighting and shadows.
//!
//! Each draw is an ordinary entity with a mesh and a material. Only the last step of drawing it is ours,
//! which takes its instances from a second vertex buffer.

mod commands;
mod material;

use bevy::prelude::*;
use bevy::render::RenderApp;
pub use material::{InstancedMaterial, Instancing};
pub(crate) use material::{WIND, wind_stack};

pub(crate) fn plugin(app: &mut App) {
    if app.get_sub_app(RenderApp).is_none() {
        app.init_asset::<InstancedMaterial>();
        return;
    }
    material::add_shader(app);
    app.add_plugins(MaterialPlugin::<InstancedMaterial>::default());
    commands::add_to(app.sub_app_mut(RenderApp));
}
