//! Entities as the client's observers.

use bevy::math::DVec3;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::transform::helper::TransformHelper;

use crate::{FloatingOrigin, Stream};

/// A move faster than this, in metres a second, is a teleport and says nothing of where it is going.
const TELEPORT_SPEED: f64 = 1000.0;

/// Cells load round this entity. Levels of detail and the origin follow the viewer that is an active camera, or else any.
#[derive(Component, Clone, Debug)]
#[require(Transform)]
#[non_exhaustive]
pub struct Viewer {
    /// Its range, shape and priority. The position comes from the entity, as does the velocity if that is zero.
    pub observer: openacre_client::Observer,
}

impl Default for Viewer {
    fn default() -> Self {
        Self {
            observer: [0.0; 3].into(),
        }
    }
}

/// The world position that each viewer was last reported at.
pub(crate) type Reported = HashMap<Entity, DVec3>;

/// Where the leading viewer is in the world.
#[derive(Resource, Default)]
pub(crate) struct Eye {
    pub(crate) position: Option<DVec3>,
    /// From metres from there to clip space, if it is the only camera that shows the world.
    pub(crate) view: Option<Mat4>,
}

pub(crate) fn report(
    viewers: Query<(Entity, &Viewer, Option<&Camera>)>,
    cameras: Query<&Camera, With<Camera3d>>,
    transforms: TransformHelper,
    (origin, time): (Res<FloatingOrigin>, Res<Time>),
    mut stream: Option<ResMut<Stream>>,
    mut eye: ResMut<Eye>,
) {
    let mut reported = Reported::new();
    *eye = Eye::default();
    let is_one_view = cameras.iter().filter(|it| it.is_active).count() == 1;
    for (entity, viewer, camera) in &viewers {
        let Ok(transform) = transforms.compute_global_transform(entity) else {
            continue;
        };
        let (position, mut observer) = (
            origin.to_world(transform.translation()),
            viewer.observer.clone(),
        );
        if position.is_finite() && (eye.position.is_none() || camera.is_some_and(|it| it.is_active))
        {
            let turn = Mat4::from_quat(transform.rotation().inverse());
            let camera = camera.filter(|it| it.is_active && is_one_view);
            (eye.position, eye.view) =
                (Some(position), camera.map(|it| it.clip_from_view() * turn));
        }
        let Some(stream) = &stream else {
            continue;
        };
        let velocity = stream
            .viewers
            .get(&entity)
            .map(|&before| (position - before) / time.delta_secs_f64());
        if let Some(velocity) =
            velocity.filter(|it| it.length() < TELEPORT_SPEED && observer.velocity == [0.0; 3])
        {
            observer.velocity = velocity.into();
        }
        observer.position = position.into();
        if let Err(cause) = stream.client().set_observer(&entity.to_string(), observer) {
            warn_once!("the viewer {entity} is refused: {cause}");
        }
        reported.insert(entity, position);
    }
    if let Some(stream) = &mut stream {
        for gone in stream
            .viewers
            .keys()
            .filter(|&it| !reported.contains_key(it))
        {
            stream.client().remove_observer(&gone.to_string());
        }
        stream.viewers = reported;
    }
}
