//! Primitives, transforms, selections, UVs, collision shapes and pipelines, through the public API.

/// Default settings, with some fields changed.
macro_rules! with {
    ($settings:ident { $($field:ident: $value:expr),* $(,)? }) => {&{
        #[allow(unused_mut)]
        let mut settings = openacre_ops::$settings::default();
        $(settings.$field = $value;)*
        settings
    }};
}

mod chains;
mod collision;
mod deforming;
mod manual;
mod maps;
mod models;
mod offsets;
mod oracles;
mod parts;
mod pipelines;
mod primitives;
mod structure;
mod sweeps;
mod thickness;
mod uvs;
