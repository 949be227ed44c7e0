//! Streams an Openacre world into Bevy. Put a [`Viewer`] on the camera, and cells spawn and despawn round it.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use openacre_bevy::client::{Client, Settings};
//! use openacre_bevy::{OpenacrePlugin, Stream, Viewer};
//!
//! let client = Client::connect("127.0.0.1:7420".parse()?, &Settings::default())?;
//! App::new()
//!     .add_plugins((DefaultPlugins, OpenacrePlugin))
//!     .insert_resource(Stream::new(client))
//!     .add_systems(Startup, |mut commands: Commands| {
//!         commands.spawn((Camera3d::default(), Viewer::default()));
//!     })
//!     .run();
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Each cell is an entity with a [`StreamedCell`], whose children are its [`Ground`], [`Prop`]s and
//! [`Placed`] entities. Props, plants and grass are drawn as [`Instances`].
//! [`FloatingOrigin`] keeps them near zero, and [`Navigation`] has their navmesh.

mod cells;
mod components;
mod draws;
mod ground;
mod images;
mod instancing;
mod library;
mod loading;
mod memory;
mod meshes;
mod navigation;
mod origin;
mod stream;
mod textures;
mod viewer;

use bevy::asset::AssetEventSystems;
use bevy::prelude::*;
pub use components::{ActiveCell, EngineAsset, Ground, Instances, Placed, Prop, StreamedCell};
pub use instancing::{InstancedMaterial, Instancing};
pub use navigation::Navigation;
pub use openacre_client as client;
pub use openacre_ops::deform::Wind;
pub use origin::{FloatingOrigin, IgnoresOrigin, OriginShifted};
pub use stream::{Notice, Stream, StreamSettings};
pub use viewer::Viewer;

/// Streams while there is a [`Stream`]. Removing or replacing that despawns its cells.
///
/// It needs the assets of meshes, images and standard materials, but no renderer.
#[derive(Debug, Default)]
pub struct OpenacrePlugin;

/// Cells come and go in `PreUpdate`. Viewers and the origin move in `PostUpdate`, before transforms
/// propagate, and what to draw is chosen then.
#[derive(SystemSet, Clone, Debug, PartialEq, Eq, Hash)]
pub struct OpenacreSystems;

impl Plugin for OpenacrePlugin {
    fn build(&self, app: &mut App) {
        let follow = (viewer::report, origin::recenter, draws::update).chain();
        app.add_plugins(instancing::plugin)
            .init_resource::<draws::Draws>()
            .init_resource::<StreamSettings>()
            .init_resource::<FloatingOrigin>()
            .init_resource::<Navigation>()
            .init_resource::<cells::Cells>()
            .init_resource::<viewer::Eye>()
            .add_message::<Notice>()
            .add_message::<OriginShifted>()
            .add_systems(PreUpdate, stream::advance.in_set(OpenacreSystems))
            .add_systems(
                PostUpdate,
                follow
                    .in_set(OpenacreSystems)
                    .before(AssetEventSystems)
                    .before(TransformSystems::Propagate),
            );
    }
}
