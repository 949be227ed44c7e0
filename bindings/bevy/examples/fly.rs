//! Flies through a streamed world. WASD, Q and E move, the arrows turn, and Shift is fast. P marks the
//! way from where it was last pressed, if the world has a navmesh.
//!
//! `cargo run --release --features window --example fly -- ADDRESS|DIR [X,Y,Z] [SCREENSHOT.png]`
//!
//! Given a picture's name, it saves the first complete view and exits.

use std::error::Error;
use std::path::Path;
use std::time::Duration;

use bevy::core_pipeline::tonemapping::Tonemapping;
use bevy::math::DVec3;
use bevy::prelude::*;
use bevy::render::RenderPlugin;
use bevy::render::view::screenshot::{Screenshot, ScreenshotCaptured, save_to_disk};
use bevy::time::TimeUpdateStrategy;
use openacre_bevy::client::navmesh::Scratch;
use openacre_bevy::client::{self, Client, Settings};
use openacre_bevy::{FloatingOrigin, Navigation, OpenacrePlugin, Stream, StreamSettings, Viewer};

const SKY: Color = Color::srgb(0.62, 0.76, 0.92);

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let source = arguments
        .next()
        .ok_or("usage: fly ADDRESS|DIR [X,Y,Z] [SCREENSHOT.png]")?;
    let client = match Path::new(&source).is_dir() {
        true => Client::in_process(client::World::open(&source)?, &Settings::default())?,
        false => Client::connect(source.parse()?, &Settings::default())?,
    };
    let start = arguments.next().unwrap_or("256,60,330".into());
    let start: Vec<f64> = start.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let start: [f64; 3] = start.try_into().or(Err("give the start as X,Y,Z"))?;
    let picture = arguments.next();

    let renderer = RenderPlugin {
        synchronous_pipeline_compilation: picture.is_some(),
        ..default()
    };
    let mut app = App::new();
    app.add_plugins((DefaultPlugins.set(renderer), OpenacrePlugin))
        .insert_resource(Stream::new(client))
        .insert_resource(FloatingOrigin::at(start.into()))
        .insert_resource(ClearColor(SKY))
        .add_systems(Startup, set_up)
        .add_systems(Update, (fly, mark_the_way));
    if let Some(path) = picture {
        app.world_mut()
            .resource_mut::<StreamSettings>()
            .frame_budget *= 500;
        // With no time between frames, no LOD would end its fade.
        let step = TimeUpdateStrategy::ManualDuration(Duration::from_millis(100));
        app.insert_resource(step);
        app.add_systems(Update, photograph(path));
    }
    app.run();
    Ok(())
}

fn set_up(mut commands: Commands) {
    let fog = DistanceFog {
        color: SKY,
        falloff: FogFalloff::from_visibility_squared(1500.0),
        ..default()
    };
    let looking_down = Transform::from_rotation(Quat::from_rotation_x(-0.35));
    commands.spawn((
        Camera3d::default(),
        Viewer::default(),
        looking_down,
        fog,
        Tonemapping::Reinhard,
    ));
    let sun = DirectionalLight {
        shadow_maps_enabled: true,
        ..default()
    };
    commands.spawn((
        sun,
        Transform::default().looking_to(vec3(-1.0, -1.2, -0.6), Vec3::Y),
    ));
    commands.insert_resource(GlobalAmbientLight {
        color: SKY,
        brightness: 400.0,
        ..default()
    });
}

fn fly(
    keys: Res<ButtonInput<KeyCode>>,
    time: Res<Time>,
    mut camera: Single<&mut Transform, With<Viewer>>,
) {
    use KeyCode::*;
    let axis = |less, more| {
        (f32::from(keys.pressed(more)) - f32::from(keys.pressed(less))) * time.delta_secs()
    };
    let speed = if keys.pressed(ShiftLeft) { 300.0 } else { 40.0 };
    let step = camera.rotation * vec3(axis(KeyA, KeyD), axis(KeyQ, KeyE), axis(KeyW, KeyS));
    camera.translation += step * speed;
    camera.rotate_y(axis(ArrowRight, ArrowLeft));
    camera.rotate_local_x(axis(ArrowDown, ArrowUp));
}

fn mark_the_way(
    mut commands: Commands,
    (keys, assets): (Res<ButtonInput<KeyCode>>, Res<AssetServer>),
    (navigation, origin): (Res<Navigation>, Res<FloatingOrigin>),
    camera: Single<&Transform, With<Viewer>>,
    // In the world, as the origin may move between two presses.
    mut last: Local<Option<DVec3>>,
    mut scratch: Local<Scratch>,
) {
    if !keys.just_pressed(KeyCode::KeyP) {
        return;
    }
    let from = last.replace(origin.to_world(camera.translation));
    let ends = from.map(|from| [origin.to_local(from), camera.translation]);
    let way = ends.and_then(|ends| navigation.path(&origin, ends, 200.0, &mut scratch));
    let ball = Mesh3d(assets.add(Sphere::new(0.6).into()));
    let red = MeshMaterial3d::<StandardMaterial>(assets.add(Color::srgb(0.9, 0.1, 0.1).into()));
    for point in way.unwrap_or_default() {
        commands.spawn((
            ball.clone(),
            red.clone(),
            Transform::from_translation(point),
        ));
    }
}

/// Waits some frames after the cells and their levels, for the grass. Only the last few are drawn, since
/// a software GPU takes many seconds over each.
fn photograph(
    path: String,
) -> impl FnMut(Commands, Res<Stream>, Single<&mut Camera, With<Viewer>>) {
    let mut frames_ready = 0;
    move |mut commands, stream, mut camera| {
        frames_ready +=
            u32::from(frames_ready > 0 || stream.is_ready() && stream.client().status().idle);
        camera.is_active = (38..=40).contains(&frames_ready);
        if frames_ready == 40 {
            commands
                .spawn(Screenshot::primary_window())
                .observe(save_to_disk(path.clone()))
                .observe(
                    |_: On<ScreenshotCaptured>, mut exit: MessageWriter<AppExit>| {
                        _ = exit.write(AppExit::Success)
                    },
                );
        }
    }
}
