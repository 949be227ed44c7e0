//! Follows the client's `DrawList`: an entity for each material of each of its draws.

use std::sync::Arc;

use bevy::camera::visibility::NoFrustumCulling;
use bevy::platform::collections::HashMap;
use bevy::prelude::*;
use bevy::render::batching::NoAutomaticBatching;
use bevy::render::storage::ShaderBuffer;
use openacre_client::drawing::{Camera, Draw, DrawList, Kind, Shape};
use openacre_client::{Client, ContentHash};
use openacre_ops::deform::WorldPoint;

use crate::cells::Cells;
use crate::instancing::{WIND, wind_stack};
use crate::library::Library;
use crate::loading::Fault;
use crate::viewer::Eye;
use crate::{
    EngineAsset, FloatingOrigin, InstancedMaterial, Instances, Instancing, Prop, Stream,
    StreamSettings, StreamedCell, ground,
};

/// A draw that has left the view keeps its entities this long, since it often comes back.
const FRAMES_KEPT: u32 = 120;

#[derive(Resource, Default)]
pub(crate) struct Draws {
    list: DrawList,
    batches: HashMap<ContentHash, Batch>,
    /// Those that the game has hidden: each one's cell, and its number there.
    hidden: HashMap<Entity, (ContentHash, usize)>,
}

/// The entities of one draw, each with the part of the mesh that it shows.
struct Batch {
    entities: Vec<(Entity, usize)>,
    frames_unused: u32,
}

pub(crate) fn update(world: &mut World) {
    world.resource_scope(|world, mut draws: Mut<Draws>| {
        world.resource_scope(|world, mut cells: Mut<Cells>| {
            draws
                .batches
                .values_mut()
                .for_each(|it| it.frames_unused += 1);
            let camera = camera_of(world);
            if let Some(camera) = &camera {
                world.try_resource_scope(|world, stream: Mut<Stream>| {
                    draws.show(world, &stream.client(), camera, &mut cells);
                });
            }
            if camera.is_none() || !world.contains_resource::<Stream>() {
                (draws.list, cells.library.has_lost_assets) = (DrawList::default(), true);
            }
            draws.retire(world, std::mem::take(&mut cells.library.has_lost_assets));
        });
    });
}

/// It sees past the sides of the view, since what stands there casts shadows into it.
fn camera_of(world: &World) -> Option<Camera> {
    let (eye, settings) = (world.resource::<Eye>(), world.resource::<StreamSettings>());
    let position = eye.position?.into();
    let mut camera = eye.view.map_or(Camera::all_round(position), |view| {
        Camera::from_view_projection(position, view.to_cols_array_2d())
    });
    camera.widen(settings.shadow_length);
    camera.distance_scale = settings.lod_distance;
    camera.sway =
        (settings.wind.lean.abs() + settings.wind.gust.abs() + settings.wind.flutter.abs()) as f32;
    Some(camera)
}

impl Draws {
    fn show(&mut self, world: &mut World, client: &Client, camera: &Camera, cells: &mut Cells) {
        self.follow_visibility(world);
        let seconds = world.resource::<Time>().delta_secs();
        self.list.settings.foliage_distance = world.resource::<StreamSettings>().foliage_distance;
        if let Err(cause) = self.list.update(client, camera, seconds) {
            warn!("{cause}");
        }
        let eye = world
            .resource::<FloatingOrigin>()
            .to_local(camera.eye.into());
        blow_wind(world, camera, eye);
        ground::follow(world, &self.list, cells);
        let shadow_distance = world.resource::<StreamSettings>().shadow_distance;
        for draw in self.list.draws() {
            // A prop of the engine's has an entity of its own.
            if draw.kind == Kind::Prop && matches!(draw.shape, Shape::Engine(_)) {
                continue;
            }
            let batch = self.batches.entry(draw.id).or_insert_with(|| Batch {
                entities: spawn(world, client, &draw, &mut cells.library)
                    .inspect_err(|cause| warn!("{:?} cannot be drawn: {cause}", draw.shape))
                    .unwrap_or_default(),
                frames_unused: 0,
            });
            batch.frames_unused = 0;
            let instances = instances_of(&draw, eye, shadow_distance);
            for &(entity, part) in &batch.entities {
                let mesh = match draw.shape {
                    Shape::Mesh(asset) => cells.library.best_mesh(world, client, asset, part),
                    Shape::Impostor(_) => Some(cells.library.quad(world)),
                    Shape::Engine(_) => None,
                };
                let Ok(mut entity) = world.get_entity_mut(entity) else {
                    continue;
                };
                entity.insert(instances.clone());
                if let Some(mesh) =
                    mesh.filter(|it| entity.get::<Mesh3d>().is_none_or(|own| own.0 != *it))
                {
                    entity.insert(Mesh3d(mesh));
                }
            }
        }
    }

    /// Hides the props whose entities the game has hidden.
    fn follow_visibility(&mut self, world: &mut World) {
        let mut changed =
            world.query_filtered::<(Entity, &Prop, &Visibility, &ChildOf), Changed<Visibility>>();
        for (entity, prop, visibility, parent) in changed.iter(world) {
            let cell = world.get::<StreamedCell>(parent.parent());
            if let Some(cell) = cell.filter(|_| visibility == Visibility::Hidden) {
                self.hidden.insert(entity, (cell.hash(), prop.0));
                self.list.set_hidden(cell.hash(), prop.0, true);
            }
        }
        let shown = self
            .hidden
            .extract_if(|&entity, _| world.get(entity) != Some(&Visibility::Hidden));
        shown.for_each(|(_, (cell, prop))| self.list.set_hidden(cell, prop, false));
    }

    /// Empties the draws that are not in view. They go at once if they may hold what the client has dropped.
    fn retire(&mut self, world: &mut World, has_lost_assets: bool) {
        self.batches.retain(|_, batch| {
            let stays =
                batch.frames_unused == 0 || batch.frames_unused < FRAMES_KEPT && !has_lost_assets;
            for &(entity, _) in &batch.entities {
                if !stays {
                    _ = world.try_despawn(entity);
                } else if let Some(mut it) = world
                    .get_mut::<Instances>(entity)
                    .filter(|_| batch.frames_unused == 1)
                {
                    (it.all, it.casting) = (Arc::default(), 0);
                }
            }
            stays
        });
    }
}

fn instances_of(draw: &Draw<'_>, eye: Vec3, shadow_distance: f32) -> Instances {
    let is_near = |it: &openacre_client::drawing::Instance| {
        Vec3::from(it.rows.map(|row| row[3])).length() < shadow_distance
    };
    // Nearer cells come first, so few that are far come before the last that is near.
    let last = draw.instances.iter().rposition(is_near);
    Instances {
        kind: draw.kind,
        all: draw.instances.into(),
        casting: last
            .filter(|_| draw.kind != Kind::Grass)
            .map_or(0, |it| it + 1),
        eye,
        root: draw.root.into(),
    }
}

fn spawn(
    world: &mut World,
    client: &Client,
    draw: &Draw<'_>,
    library: &mut Library,
) -> Result<Vec<(Entity, usize)>, Fault> {
    let name = Name::new(draw.name.to_owned());
    let parts = match draw.shape {
        Shape::Engine(asset) => {
            return Ok(vec![(
                world.spawn((name, EngineAsset(asset.into()))).id(),
                0,
            )]);
        }
        Shape::Impostor(_) => vec![0],
        Shape::Mesh(asset) => crate::meshes::used_parts(asset)?,
    };
    let materials = parts.iter().map(|&part| {
        let entry = draw.materials.get(part as u32)?;
        library.convert(world, &entry, &|hash| client.asset(hash))
    });
    let materials = materials.collect::<Result<Vec<_>, Fault>>()?;
    let entities = parts.into_iter().zip(materials).map(|(part, base)| {
        let material = Instancing::material(draw, base);
        let material = world
            .resource_mut::<Assets<InstancedMaterial>>()
            .add(material);
        let drawn = (
            MeshMaterial3d(material),
            Visibility::Inherited,
            NoFrustumCulling,
            NoAutomaticBatching,
        );
        (
            world
                .spawn((name.clone(), drawn, crate::IgnoresOrigin))
                .id(),
            part,
        )
    });
    Ok(entities.collect())
}

fn blow_wind(world: &mut World, camera: &Camera, eye: Vec3) {
    let stack = wind_stack(&world.resource::<StreamSettings>().wind);
    let now = stack.frame(
        world.resource::<Time>().elapsed_secs_f64(),
        WorldPoint(camera.eye),
    );
    let mut vectors = vec![[0.0; 4]; 1 + stack.uniform_count()];
    vectors[0] = eye.extend(0.0).into();
    match now {
        Ok(now) => vectors[1..].copy_from_slice(now.uniforms()),
        Err(cause) => warn_once!("the wind is refused: {cause}"),
    }
    if let Some(mut buffers) = world.get_resource_mut::<Assets<ShaderBuffer>>() {
        _ = buffers.insert(
            &WIND,
            ShaderBuffer::new(bytemuck::cast_slice(&vectors), default()),
        );
    }
}
