//! Streams the world of `bindings/tests` with no renderer, and judges the entities by its heightmap.
//! `test_bevy.py` there starts the daemon, and runs these.

use std::time::{Duration, Instant};

use bevy::math::DVec3;
use bevy::prelude::*;
use openacre_bevy::client::drawing::Kind;
use openacre_bevy::client::edit::{Carve, Edit, Op, Shape};
use openacre_bevy::client::{Client, LayerState, Settings};
use openacre_bevy::*;

const HOME: DVec3 = DVec3::new(1000.0, 0.0, 1000.0);

struct Game {
    app: App,
    camera: Entity,
    heightmap: Vec<u8>,
}

impl Game {
    fn at(place: DVec3) -> Self {
        Self::served_by("OPENACRE_ADDRESS", place)
    }

    fn served_by(address: &str, place: DVec3) -> Self {
        Self::with(address, &Settings::default(), place)
    }

    fn with(address: &str, settings: &Settings, place: DVec3) -> Self {
        let variable = |name| std::env::var(name).expect(name);
        let client = Client::connect(variable(address).parse().unwrap(), settings);
        let mut app = App::new();
        app.add_plugins((
            MinimalPlugins,
            AssetPlugin::default(),
            TransformPlugin,
            OpenacrePlugin,
        ))
        .init_asset::<Mesh>()
        .init_asset::<Image>()
        .init_asset::<StandardMaterial>()
        .insert_resource(Stream::new(client.unwrap()));
        let camera = app.world_mut().spawn(Viewer::default()).id();
        let heightmap = std::fs::read(variable("OPENACRE_HEIGHTMAP")).unwrap();
        let mut game = Self {
            app,
            camera,
            heightmap,
        };
        game.go_to(place);
        game
    }

    /// On the triangles that the terrain is cut into.
    fn height(&self, at: DVec3) -> f64 {
        let (square, share) = ((at.xz() / 4.0).floor(), (at.xz() / 4.0).fract());
        let [near, across, down, far] = [0, 1, 1201, 1202].map(|step| {
            let start = 2 * (square.y as usize * 1201 + square.x as usize + step);
            0.05 * f64::from(i16::from_be_bytes([
                self.heightmap[start],
                self.heightmap[start + 1],
            ]))
        });
        if share.element_sum() <= 1.0 {
            near + (across - near) * share.x + (down - near) * share.y
        } else {
            far + (down - far) * (1.0 - share.x) + (across - far) * (1.0 - share.y)
        }
    }

    fn on_ground(&self, at: DVec3) -> DVec3 {
        at.with_y(self.height(at))
    }

    fn origin(&self) -> &FloatingOrigin {
        self.app.world().resource()
    }

    fn go_to(&mut self, place: DVec3) {
        let local = self.origin().to_local(self.on_ground(place));
        self.app
            .world_mut()
            .get_mut::<Transform>(self.camera)
            .unwrap()
            .translation = local;
    }

    fn run_until(&mut self, mut is_met: impl FnMut(&mut Self) -> bool) {
        let began = Instant::now();
        loop {
            self.app.update();
            if is_met(self) {
                return;
            }
            assert!(
                began.elapsed() < Duration::from_secs(90),
                "it never came about"
            );
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn settle(&mut self) {
        let (mut entities, mut still_frames) = (0, 0);
        self.run_until(|game| {
            let (now, stream) = (
                game.all::<Transform>().len(),
                game.app.world().resource::<Stream>(),
            );
            let is_idle = stream.is_ready() && stream.client().status().idle;
            still_frames = if is_idle && now == entities {
                still_frames + 1
            } else {
                0
            };
            entities = now;
            still_frames > 60
        });
    }

    fn all<C: Component + Clone>(&mut self) -> Vec<(Entity, C)> {
        let world = self.app.world_mut();
        world
            .query::<(Entity, &C)>()
            .iter(world)
            .map(|(entity, it)| (entity, it.clone()))
            .collect()
    }

    fn get<C: Component>(&self, entity: Entity) -> &C {
        self.app.world().get(entity).unwrap()
    }

    fn asset<A: Asset>(&self, handle: &Handle<A>) -> &A {
        self.app
            .world()
            .resource::<Assets<A>>()
            .get(handle)
            .unwrap()
    }

    fn place_of(&self, entity: Entity, point: Vec3) -> DVec3 {
        self.origin()
            .to_world(self.get::<GlobalTransform>(entity).transform_point(point))
    }

    /// In the world.
    fn triangles(&self, entity: Entity) -> Vec<[DVec3; 3]> {
        let triangles = self
            .asset(&self.get::<Mesh3d>(entity).0)
            .triangles()
            .unwrap();
        triangles
            .map(|it| it.vertices.map(|corner| self.place_of(entity, corner)))
            .collect()
    }

    /// Of the cells that are shown at full detail.
    fn ground(&mut self) -> Vec<[DVec3; 3]> {
        let mut grounds = self.all::<Ground>();
        grounds.retain(|(entity, ground)| {
            let root = self
                .app
                .world()
                .entity(self.get::<ChildOf>(*entity).parent());
            let is_detailed = root.get::<StreamedCell>().unwrap().view().key().level == 0;
            ground.layer.is_none() && is_detailed && root.contains::<ActiveCell>()
        });
        grounds
            .into_iter()
            .flat_map(|(entity, _)| self.triangles(entity))
            .collect()
    }

    fn prop(&mut self, name: &str) -> Entity {
        let mut props = self.all::<Prop>().into_iter().map(|(entity, _)| entity);
        props
            .find(|&it| self.get::<Name>(it).as_str() == name)
            .unwrap()
    }

    /// In the world, of the instances that stand where this prop does.
    fn triangles_of(&mut self, prop: Entity) -> Vec<[DVec3; 3]> {
        let (place, mut triangles) = (self.get::<GlobalTransform>(prop).translation(), Vec::new());
        for (entity, instances) in self.all::<Instances>() {
            for pose in instances
                .transforms()
                .filter(|it| it.translation.distance(place.into()) < 0.01)
            {
                let own = self
                    .asset(&self.get::<Mesh3d>(entity).0)
                    .triangles()
                    .unwrap();
                let placed = |corner| self.origin().to_world(pose.transform_point3(corner));
                triangles.extend(own.map(|it| it.vertices.map(placed)));
            }
        }
        triangles
    }

    fn assert_ground_round(&mut self, place: DVec3) {
        let (ground, mut area_near) = (self.ground(), 0.0);
        for [a, b, c] in ground {
            assert!(
                [a, b, c]
                    .iter()
                    .all(|&it| (it.y - self.height(it)).abs() < 0.003),
                "{a}"
            );
            assert!(a.xz().distance(place.xz()) < 800.0, "{a} was left behind");
            // The cell underfoot and the eight round it.
            let cells_away =
                ((a + b + c).xz() / 3.0 / 128.0).floor() - (place.xz() / 128.0).floor();
            let is_near = cells_away.abs().max_element() < 2.0;
            area_near += f64::from(is_near) * (b - a).cross(c - a).y / 2.0;
        }
        assert!((area_near - 384.0 * 384.0).abs() < 1.0, "{area_near}");
    }
}

#[test]
#[ignore = "needs a daemon"]
fn the_ground_follows_the_camera_and_the_origin_floats() {
    let mut game = Game::at(HOME);
    let bystander = game
        .app
        .world_mut()
        .spawn(Transform::from_xyz(5.0, 6.0, 7.0))
        .id();
    for place in [
        HOME,
        HOME + DVec3::X * 100.0,
        DVec3::new(4000.0, 0.0, 3600.0),
    ] {
        game.go_to(place);
        game.settle();
        game.assert_ground_round(place);
        assert!(game.get::<Transform>(game.camera).translation.length() < 200.0);
    }
    assert_eq!(
        game.place_of(bystander, Vec3::ZERO),
        DVec3::new(5.0, 6.0, 7.0)
    );

    game.app.world_mut().despawn(game.camera);
    game.run_until(|game| {
        let world = game.app.world();
        let assets =
            world.resource::<Assets<Mesh>>().len() + world.resource::<Assets<Image>>().len();
        assets == 0 && game.all::<Transform>().len() == 1
    });
}

#[test]
#[ignore = "needs a daemon"]
fn props_paint_plants_and_the_navmesh_are_where_the_world_file_put_them() {
    let mut game = Game::at(HOME);
    game.app
        .world()
        .resource::<Stream>()
        .client()
        .set_layer("night", LayerState::Active);
    game.settle();
    for (name, place) in [
        ("house", HOME),
        ("mirrored cottage", DVec3::new(1030.0, 0.0, 985.0)),
    ] {
        let (prop, foot) = (game.prop(name), game.on_ground(place));
        let triangles = game.triangles_of(prop);
        assert!(
            triangles
                .as_flattened()
                .iter()
                .all(|it| it.distance(foot) < 15.0),
            "{name}"
        );
        let volume: f64 = triangles
            .iter()
            .map(|&[a, b, c]| (a - foot).dot((b - foot).cross(c - foot)))
            .sum();
        assert_eq!(
            volume > 0.0,
            name == "house",
            "only a mirror turns {name} inside out"
        );
        *game.app.world_mut().get_mut(prop).unwrap() = Visibility::Hidden;
        game.run_until(|game| game.triangles_of(prop).is_empty());
    }
    let tower = game.prop("tower");
    assert_eq!(**game.get::<EngineAsset>(tower), "/Game/Tower");
    let (start, placed) = game.all::<Placed>().remove(0);
    assert_eq!(
        (&*placed.id, game.place_of(start, Vec3::ZERO).xz()),
        ("start", [990.0; 2].into())
    );

    let (rock, _) = game
        .all::<Ground>()
        .into_iter()
        .find(|(_, it)| it.layer.is_some())
        .unwrap();
    let material = game.asset(&game.get::<MeshMaterial3d<StandardMaterial>>(rock).0);
    let image = game.asset(material.base_color_texture.as_ref().unwrap());
    assert_eq!(
        (image.width(), image.texture_descriptor.mip_level_count),
        (512, 10)
    );

    for place in [HOME, HOME + DVec3::Z * 90.0] {
        game.go_to(place);
        game.settle();
        let (eye, mut counts) = (game.on_ground(place), [0, 0]);
        let mut roots = bevy::platform::collections::HashSet::new();
        for (_, plants) in game
            .all::<Instances>()
            .into_iter()
            .filter(|it| it.1.kind() != Kind::Prop)
        {
            let is_grass = plants.kind() == Kind::Grass;
            for pose in plants.transforms() {
                let root = game.origin().to_world(pose.transform_point3(plants.root()));
                assert!((root.y - game.height(root)).abs() < 0.05, "{root}");
                assert!(
                    root.distance(eye) < if is_grass { 43.0 } else { 200.0 },
                    "{root}"
                );
                counts[usize::from(is_grass)] +=
                    usize::from(roots.insert((root * 10.0).as_ivec3()));
            }
        }
        // Disks of the spacing cover half of the ground, out to the middle of the fade.
        assert!(
            (60..110).contains(&counts[0]) && (100..260).contains(&counts[1]),
            "{counts:?}"
        );
    }

    let ends = [(980.0, 1040.0), (1070.0, 1010.0)].map(|(x, z)| {
        game.origin()
            .to_local(game.on_ground(DVec3::new(x, 0.0, z)))
    });
    let path = game
        .app
        .world()
        .resource::<Navigation>()
        .path(game.origin(), ends, 8.0, &mut default())
        .unwrap();
    assert!(path[path.len() - 1].distance(ends[1]) < 8.0);
    assert!(
        path.iter()
            .map(|&it| game.origin().to_world(it))
            .all(|it| (it.y - game.height(it)).abs() < 1.0)
    );

    game.app.world_mut().remove_resource::<Stream>();
    game.run_until(|game| game.all::<Transform>().len() == 1);
    assert_eq!(
        game.app
            .world()
            .resource::<Navigation>()
            .mesh()
            .tile_count(),
        0
    );
}

#[test]
#[ignore = "needs a daemon"]
fn with_no_time_to_spare_each_frame_takes_one_step_and_no_cell_shows_unfinished() {
    let mut game = Game::at(HOME);
    game.app
        .world_mut()
        .resource_mut::<StreamSettings>()
        .frame_budget = Duration::ZERO;
    let mut before = 0;
    game.run_until(|game| {
        let now = game.all::<Prop>().len();
        assert!(now <= std::mem::replace(&mut before, now) + 1);
        for (root, _) in game.all::<ActiveCell>() {
            let ground = game.get::<Children>(root)[0];
            assert!(game.asset(&game.get::<Mesh3d>(ground).0).count_vertices() > 0);
        }
        game.app.world().resource::<Stream>().is_ready()
    });
    game.assert_ground_round(HOME);
}

#[test]
#[ignore = "needs a daemon"]
fn an_edited_cell_trades_places_with_its_old_revision_in_one_frame() {
    let mut game = Game::served_by("OPENACRE_EDITABLE_ADDRESS", HOME);
    game.settle();
    let center = game.on_ground(DVec3::new(1060.0, 0.0, 1060.0));
    let crater = Carve::new(Shape::Sphere {
        center: center.into(),
        radius: 6.0,
    });
    game.app
        .world()
        .resource::<Stream>()
        .client()
        .edit(Edit::new("shell", Op::Subtract(crater)));
    let mut first = None;
    game.run_until(|game| {
        let mut shown = game.all::<ActiveCell>();
        shown.retain(|&(root, _)| game.get::<StreamedCell>(root).id() == "near.8.8");
        assert_eq!(shown.len(), 1);
        *first.get_or_insert(shown[0].0) != shown[0].0
    });
    let nearest = game
        .ground()
        .as_flattened()
        .iter()
        .map(|it| it.distance(center))
        .fold(9.0, f64::min);
    assert!((5.7..6.1).contains(&nearest), "{nearest}");
}

impl Game {
    /// Of the meshes, of the images, and the width of the widest image.
    fn bytes(&self) -> (usize, usize, u32) {
        let world = self.app.world();
        let meshes = world.resource::<Assets<Mesh>>().iter().map(|(_, it)| {
            let indices = it.get_index_buffer_bytes().unwrap_or_default();
            let attributes = it.attributes().map(|it| it.1.get_bytes().len());
            attributes.sum::<usize>() + indices.len()
        });
        let images = || world.resource::<Assets<Image>>().iter().map(|it| it.1);
        let texels = images().map(|it| it.data.as_ref().unwrap().len());
        let widest = images().map(Image::width).max();
        (meshes.sum(), texels.sum(), widest.unwrap_or(0))
    }

    /// Flies from `from` to `to`, and rests. Returns the most bytes that any frame had.
    fn fly(&mut self, from: DVec3, to: DVec3) -> usize {
        let (mut most, mut frame, mut idle_frames) = (0, 0, 0);
        self.run_until(|game| {
            frame += 1;
            game.go_to(from.lerp(to, (f64::from(frame) / 300.0).min(1.0)));
            let (meshes, images, _) = game.bytes();
            most = most.max(meshes + images);
            let stream = game.app.world().resource::<Stream>();
            let is_at_rest = frame > 300 && stream.client().status().idle;
            idle_frames = if is_at_rest { idle_frames + 1 } else { 0 };
            idle_frames > 60
        });
        most
    }
}

/// Returns the most bytes in a flight, and the width of the widest image at its end.
fn fly_within(budget: Option<usize>, address: &str, [from, to]: [DVec3; 2]) -> (usize, u32) {
    let mut settings = Settings::default();
    settings.resident_bytes = budget.map(|it| it as u64);
    let mut game = Game::with(address, &settings, from);
    let most = game.fly(from, to);
    let (meshes, images, widest) = game.bytes();
    println!(
        "within {budget:?}: at most {most}; at the end {meshes} of meshes, {images} of images"
    );
    assert!(
        budget.is_none_or(|budget| most <= budget),
        "{most} is over {budget:?}"
    );
    let underfoot = |[a, b, c]: &[DVec3; 3]| ((*a + *b + *c) / 3.0 - to).xz().length() < 40.0;
    assert!(
        game.ground().iter().any(underfoot),
        "the nearest cell has gone"
    );
    (most, widest)
}

/// With no budget, and then with budgets under what that took.
fn assert_budgets_hold(address: &str, route: [DVec3; 2]) {
    let (most, sharpest) = fly_within(None, address, route);
    let (_, widest) = fly_within(Some(2 * most), address, route);
    assert_eq!(widest, sharpest);
    fly_within(Some(most * 3 / 4), address, route);
    let (_, widest) = fly_within(Some(most / 2), address, route);
    assert!(widest < sharpest);
}

#[test]
#[ignore = "needs a daemon"]
fn meshes_and_images_stay_within_the_budget_and_mips_go_first() {
    assert_budgets_hold("OPENACRE_ADDRESS", [HOME + DVec3::X * 600.0, HOME]);
}

/// `OPENACRE_OWN_ADDRESS` serves any world that has ground from 100 to 900 m along x and z.
#[test]
#[ignore = "needs a daemon with a world of your own"]
fn a_flight_through_your_own_world_stays_within_the_budget() {
    let route = [DVec3::new(100.0, 0.0, 100.0), DVec3::new(900.0, 0.0, 900.0)];
    assert_budgets_hold("OPENACRE_OWN_ADDRESS", route);
}
