//! What a camera is given to draw, against brute force and against pictures of full detail.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use fastrand::Rng;
use glam::{DVec3, Vec3, Vec4};
use openacre::foliage::{Band, Species};
use openacre::mesh_core::stored::PIXEL_ANGLE;
use openacre::mesh_core::{IndexedMesh, Material, Scene, preview};
use openacre::source::{self, Foliage, Input, Prop};
use openacre::{World, WorldSource, budget, export};
use openacre_client::drawing::{Camera, Draw, DrawList, Instance, Kind, Shape};
use openacre_client::{Client, Settings};

use crate::lods::ball;
use crate::samples::{bake, between, ground, model, on_grid};

/// A crown of loose leaves, 8 m high.
fn tree() -> Input<Scene> {
    let (random, mut leaves) = (&mut Rng::with_seed(1), IndexedMesh::default());
    for leaf in 0..1200 {
        let mut point = || DVec3::from([(); 3].map(|()| between(random, -1.0, 1.0)));
        let middle = point().normalize() * DVec3::new(2.0, 3.0, 2.0) + DVec3::Y * 5.0;
        leaves
            .positions
            .extend([(); 3].map(|()| (middle + point() * 0.4).to_array()));
        leaves
            .triangles
            .push([0, 1, 2].map(|corner| 3 * leaf + corner));
    }
    leaves.materials = vec![Some(0); leaves.triangles.len()];
    let (mut scene, mut green) = (Scene::from(leaves), Material::default());
    (green.base_color, green.double_sided) = ([0.05, 0.25, 0.03, 1.0], true);
    scene.materials.push(green);
    Input::memory(scene)
}

/// Hills of 512 m, with a wood, grass and boulders.
fn valley() -> WorldSource {
    let (mut source, random) = (on_grid(32.0), &mut Rng::with_seed(2));
    (source.grids[0].hlod_levels, source.grids[0].unload_delay) = (3, 0.0);
    let height = |x, z| (900.0 + 600.0 * (x as f64 / 30.0).sin() * (z as f64 / 40.0).cos()) as u16;
    source
        .terrain
        .insert(ground([257, 257], 2.0, height))
        .height_scale = Some(0.01);
    let mut oak = Species::new("oak", 16.0);
    (oak.scale.min, oak.scale.max, oak.altitude) = (0.7, 1.4, Some(Band::new(0.0, 12.0)));
    source.foliage.push(Foliage::new(oak, tree()));
    let tuft = source
        .grass
        .push_mut(Foliage::new(Species::new("tuft", 1.0), model([0.1; 3])));
    tuft.cull_distance = Some(20.0);
    source
        .materials
        .push_mut(source::Material::new("red"))
        .color = [0.6, 0.1, 0.1, 1.0];
    let boulder = Input::memory(Scene::from(ball(1.0, 32)));
    for _ in 0..150 {
        let at = [
            between(random, 0.0, 512.0),
            0.0,
            between(random, 0.0, 512.0),
        ];
        let prop = source.props.push_mut(Prop::new("", boulder.clone(), at));
        let scale = [0.05, 1.0, 4.0][random.usize(..3)];
        (prop.on_ground, prop.material) = (true, Some("red".into()));
        prop.scale = [if random.bool() { scale } else { -scale }, scale, scale];
    }
    source
}

static VALLEY: LazyLock<World> = LazyLock::new(|| bake(&valley()));

fn rest_at(client: &mut Client, eye: [f64; 3]) {
    client.set_observer("eye", eye).unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !client.status().idle {
        assert!(Instant::now() < deadline, "it was never idle");
        client.wait(Duration::from_millis(20));
        client.poll();
    }
}

fn client_at(eye: [f64; 3]) -> Client {
    let mut client = Client::in_process(VALLEY.clone(), &Settings::default()).unwrap();
    rest_at(&mut client, eye);
    client
}

fn root_of(draw: &Draw<'_>, instance: &Instance, eye: [f64; 3]) -> DVec3 {
    let root = Vec3::from(draw.root).extend(1.0);
    Vec3::from(instance.rows.map(|row| Vec4::from(row).dot(root))).as_dvec3() + DVec3::from(eye)
}

fn error_of(draw: &Draw<'_>) -> f32 {
    match draw.shape {
        Shape::Mesh(asset) => asset.mesh().unwrap().error(),
        Shape::Impostor(impostor) => impostor.error,
        Shape::Engine(_) => panic!("the valley has no engine's asset"),
    }
}

#[test]
fn every_tree_in_view_is_drawn_once_and_nothing_errs_by_more_than_a_pixel() {
    let trees = export::to_points(&VALLEY, &Default::default())
        .unwrap()
        .instances;
    let (random, mut list, mut impostors) = (&mut Rng::with_seed(3), DrawList::default(), 0);
    list.settings.fade_seconds = 0.0;
    let mut client = client_at([0.0; 3]);
    for _ in 0..12 {
        let mut spot = || [512.0, 60.0, 512.0].map(|side| between(random, 0.0, side));
        let camera = Camera::looking_at(spot(), spot(), 60.0, 1.5);
        rest_at(&mut client, camera.eye);
        list.update(&client, &camera, 0.1).unwrap();
        let mut roots = Vec::new();
        for draw in list.draws().filter(|it| it.kind != Kind::Grass) {
            impostors += usize::from(matches!(draw.shape, Shape::Impostor(_)));
            for instance in draw.instances {
                let [x, y, z] = instance.rows.map(|row| Vec3::from_slice(&row));
                assert_eq!(
                    (x.cross(y).dot(z) < 0.0, instance.weight),
                    (draw.is_mirrored, 1.0)
                );
                let root = root_of(&draw, instance, camera.eye);
                let pixel = root.distance(camera.eye.into()) as f32 * PIXEL_ANGLE;
                assert!(error_of(&draw) * y.length() <= pixel, "{draw:?}");
                roots.extend((draw.kind == Kind::Plant).then_some(root));
            }
        }
        for tree in &trees {
            let copies = roots
                .iter()
                .filter(|it| it.distance(tree.position.into()) < 0.1)
                .count();
            let most = usize::from(camera.sees(tree.position, 20.0));
            assert!((usize::from(camera.sees(tree.position, 0.0))..=most).contains(&copies));
        }
    }
    assert!(impostors >= 10);
}

/// For each tree and boulder, the error and the weight of each LOD that it is drawn with.
fn lods_of(list: &DrawList, eye: [f64; 3]) -> BTreeMap<[i64; 2], Vec<(f32, f32)>> {
    let mut lods = BTreeMap::<_, Vec<_>>::new();
    for draw in list.draws().filter(|it| it.kind != Kind::Grass) {
        for instance in draw.instances {
            let root = root_of(&draw, instance, eye).round().as_i64vec3();
            (lods.entry([root.x, root.z]).or_default()).push((error_of(&draw), instance.weight));
        }
    }
    lods
}

#[test]
fn a_camera_that_shakes_changes_no_lod() {
    let (client, mut list) = (client_at([250.0, 20.0, 250.0]), DrawList::default());
    let mut shake = |step: f64| {
        let eye = [250.0 + step, 20.0, 250.0];
        list.update(&client, &Camera::all_round(eye), 1.0).unwrap();
        Vec::from_iter(
            list.draws()
                .filter(|it| it.kind != Kind::Grass)
                .map(|it| (it.id, it.instances.len())),
        )
    };
    let (_, settled) = (shake(0.0), shake(0.5));
    assert!(
        [0.0, 0.5, 0.25, 0.0]
            .into_iter()
            .all(|it| shake(it) == settled)
    );
    assert_ne!(shake(30.0), settled);
}

#[test]
fn a_lod_fades_into_the_next_with_weights_that_share_out_the_pixels() {
    let eye = [250.0, 20.0, 250.0];
    let (client, mut list, mut camera) =
        (client_at(eye), DrawList::default(), Camera::all_round(eye));
    list.update(&client, &camera, 0.0).unwrap();
    let before = lods_of(&list, eye);
    camera.distance_scale = 0.5;
    list.update(&client, &camera, 0.1).unwrap();
    let mut fading = 0;
    for (place, lods) in lods_of(&list, eye)
        .into_iter()
        .filter(|it| before[&it.0].len() == 1)
    {
        if let [(fine, out), (coarse, into)] = lods[..] {
            assert!(fine == before[&place][0].0 && coarse > fine);
            assert!(
                (into - 0.4).abs() < 1e-3 && (out + 0.6).abs() < 1e-3,
                "{lods:?}"
            );
            fading += 1;
        }
    }
    assert!(fading > 20);
    list.update(&client, &camera, 0.2).unwrap();
    assert!(
        list.draws()
            .flat_map(|it| it.instances)
            .all(|it| it.weight == 1.0)
    );
}

#[test]
fn grass_grows_round_the_eye_and_all_goes_with_the_cells() {
    let eye = [250.0, 12.0, 250.0];
    let (mut client, mut list) = (client_at(eye), DrawList::default());
    list.settings.tufts_per_update = 600;
    let mut updates = 0;
    while list.update(&client, &Camera::all_round(eye), 0.0).is_ok() && list.is_growing() {
        updates += 1;
    }
    let tufts = list.draws().find(|it| it.name == "tuft").unwrap();
    let is_near = |it| root_of(&tufts, it, eye).distance(eye.into()) < 20.0;
    assert!(updates > 0 && tufts.instances.len() > 300 && tufts.instances.iter().all(is_near));
    rest_at(&mut client, [1e5; 3]);
    list.update(&client, &Camera::all_round(eye), 0.0).unwrap();
    assert_eq!((list.draws().count(), list.triangles()), (0, 0));
}

#[test]
fn a_quarter_of_the_bytes_still_covers_all_the_ground_and_keeps_every_tree() {
    let eye = [250.0, 20.0, 250.0];
    let (mut client, mut list) = (client_at(eye), DrawList::default());
    let mut survey = |client: &Client| {
        list.update(client, &Camera::all_round(eye), 1.0).unwrap();
        let areas = list.ground().flat_map(|ground| {
            let terrain = ground.cell.drawing().unwrap().terrain.unwrap();
            ground.triangles.iter().map(move |corners| {
                let [a, b, c] = corners.map(|it| Vec3::from(terrain.position(it)));
                f64::from((b - a).cross(c - a).y) / 2.0
            })
        });
        let trees = list.draws().filter(|it| it.kind == Kind::Plant);
        (
            areas.sum::<f64>().round(),
            trees.map(|it| it.instances.len()).sum::<usize>(),
        )
    };
    let (whole, budget) = (survey(&client), client.resident_bytes() / 4);
    client.set_budget(Some(budget));
    rest_at(&mut client, eye);
    assert!(client.resident_bytes() <= budget && whole.0 == 512.0 * 512.0);
    assert_eq!(survey(&client), whole);
}

/// The middle of a screen 1,080 high at 60 degrees, averaged over 4 by 4 pixels.
fn photograph(scene: &Scene, eye: [f64; 3], target: [f64; 3]) -> Vec<f64> {
    let mut settings = preview::Settings::default();
    (settings.eye, settings.target, settings.field_of_view) = (Some(eye), Some(target), 9.8);
    settings.size = [160, 160];
    let pixels = preview::render(scene, &settings).unwrap().pixels;
    let mut means = vec![0.0; 40 * 40 * 3];
    for (at, &value) in pixels.as_flattened().iter().enumerate() {
        means[(at / 3 / 640 * 40 + at / 3 % 160 / 4) * 3 + at % 3] += f64::from(value) / 16.0;
    }
    means
}

/// The camera stays, so that only the swaps differ between its pictures.
#[test]
fn along_a_flight_no_swap_of_a_lod_or_a_proxy_changes_the_picture_by_more_than_3_levels_in_255() {
    let (target, mut settings) = ([330.0, 8.0, 250.0], export::Settings::default());
    (settings.region, settings.grass) = (Some([270.0, 190.0, 390.0, 310.0]), false);
    let full = export::to_scene(&VALLEY, &settings).unwrap();
    let mean_difference = |a: &[f64], b: &[f64]| {
        a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>() / a.len() as f64
    };
    let (mut before, mut counts) = (None::<Scene>, Vec::new());
    for step in 0..10 {
        let distance = 1000.0 * 0.75_f64.powi(step);
        let eye = [
            target[0] - 0.6 * distance,
            15.0 + 0.4 * distance,
            target[2] - 0.7 * distance,
        ];
        let zoomed = |scene: &Scene| photograph(scene, eye, target);
        (settings.camera, settings.region) = (Some(Camera::all_round(eye)), None);
        let seen = export::to_scene(&VALLEY, &settings).unwrap();
        let picture = zoomed(&seen);
        if let Some(before) = &before {
            let change = mean_difference(&picture, &zoomed(before));
            assert!(change < 3.0, "at {distance} m: {change}");
        }
        if distance < 200.0 {
            let error = mean_difference(&picture, &zoomed(&full));
            assert!(error < 3.0, "at {distance} m, against full detail: {error}");
        }
        counts.push(
            seen.instances()
                .map(|it| it.1.triangles.len())
                .sum::<usize>(),
        );
        before = Some(seen);
    }
    assert!(counts[0] * 2 < counts[9], "{counts:?}");
}

#[test]
fn the_triangle_map_counts_what_an_export_from_its_worst_eye_has() {
    let mut settings = budget::Settings::default();
    settings.resolution = Some(200.0);
    let report = budget::survey_triangles(&VALLEY, &settings).unwrap();
    let mut export = export::Settings::default();
    (export.camera, export.grass) = (Some(Camera::all_round(report.worst_at)), false);
    let scene = export::to_scene(&VALLEY, &export).unwrap();
    assert_eq!(
        scene
            .instances()
            .map(|it| it.1.triangles.len() as u64)
            .sum::<u64>(),
        report.worst
    );
    assert!(report.size == [3, 3] && report.median < report.worst);
    settings.resolution = Some(1.0);
    let error = budget::survey_triangles(&VALLEY, &settings).unwrap_err();
    assert!(error.to_string().contains("3 or more"), "{error}");
}

#[test]
fn a_hidden_prop_is_left_out_until_it_is_shown_again() {
    let eye = [250.0, 20.0, 250.0];
    let (client, mut list) = (client_at(eye), DrawList::default());
    let is_large = |cell: &&openacre_client::Cell| {
        cell.drawing()
            .unwrap()
            .props
            .get(0)
            .is_ok_and(|it| it.size() > 2.0)
    };
    let cell = client.active_cells().find(is_large).unwrap();
    let counts = [false, true, true, false].map(|is_hidden| {
        list.set_hidden(cell.hash(), 0, is_hidden);
        list.update(&client, &Camera::all_round(eye), 0.0).unwrap();
        let props = list.draws().filter(|it| it.kind == Kind::Prop);
        props.map(|it| it.instances.len()).sum::<usize>()
    });
    assert_eq!(counts, [0, 1, 1, 0].map(|hidden| counts[0] - hidden));
}

#[test]
fn no_foliage_distance_leaves_only_the_props_as_they_were() {
    let eye = [250.0, 12.0, 250.0];
    let client = client_at(eye);
    let [all, bare] = [1.0, 0.0].map(|distance| {
        let mut list = DrawList::default();
        list.settings.foliage_distance = distance;
        list.update(&client, &Camera::all_round(eye), 0.0).unwrap();
        Vec::from_iter(list.draws().map(|it| (it.kind, it.id, it.instances.len())))
    });
    let props = Vec::from_iter(all.iter().copied().filter(|it| it.0 == Kind::Prop));
    assert!(!props.is_empty() && props.len() < all.len());
    assert_eq!(bare, props);
}

#[test]
fn an_engines_asset_is_exported_from_an_eye_as_large_as_it_is() {
    let mut source = on_grid(32.0);
    (source.assets).push(source::EngineAsset::new(
        "tower",
        [0.0; 3],
        [4.0, 20.0, 4.0],
        1000,
    ));
    source.props.push_mut(Prop::default()).asset = Some("tower".into());
    let (world, mut settings) = (bake(&source), export::Settings::default());
    let whole = export::to_scene(&world, &settings).unwrap();
    settings.camera = Some(Camera::all_round([10.0, 2.0, 10.0]));
    let seen = export::to_scene(&world, &settings).unwrap();
    let [whole, seen] = [whole, seen].map(|it| it.flatten().unwrap().bounds().unwrap());
    assert_eq!(whole, seen);
    assert!((seen.size()[1] - 20.0).abs() < 0.01, "{seen:?}");
}
