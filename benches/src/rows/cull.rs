//! From a camera to the matrices of the plants that it sees, by LOD, in a real world.

use std::collections::BTreeMap;
use std::hint::black_box;

use glam::{DVec3, Mat4, Quat, Vec3, Vec4};
use openacre::{BakeSettings, MemoryStorage, WorldSource};
use openacre_client::drawing::{Camera, DrawList, Shape};
use openacre_client::{Channel, Client, Settings};
use openacre_mesh_core::stored::PIXEL_ANGLE;

use crate::{Sides, time, worlds};

const GRID_STEP: f32 = 8.0;
const FRAMES: u32 = 120;

struct Plant {
    rows: [Vec4; 3],
    center: Vec3,
    radius: f32,
    scale: f32,
    cull_distance: f32,
    species: usize,
}

/// The baseline. Only squares that have plants are kept, and each matrix is made beforehand.
struct Grid {
    /// Each square's bounding sphere, and the end of its plants.
    squares: Vec<(Vec3, f32, usize)>,
    plants: Vec<Plant>,
    /// Each species' LODs from coarse to fine: the distance that one starts at, and its matrices.
    lods: Vec<Vec<(f32, Vec<[Vec4; 3]>)>>,
}

impl Grid {
    /// Of the client's plants, with the LODs that `list` draws. Places are measured from `origin`.
    fn of(client: &Client, list: &DrawList, origin: DVec3) -> Self {
        let mut lods = BTreeMap::<_, Vec<_>>::new();
        for draw in list.draws() {
            let error = match draw.shape {
                Shape::Mesh(asset) => asset.mesh().unwrap().error(),
                Shape::Impostor(impostor) => impostor.error,
                Shape::Engine(_) => 0.0,
            };
            (lods.entry(draw.name).or_default()).push((error / PIXEL_ANGLE, Vec::new()));
        }
        (lods.values_mut()).for_each(|it| it.sort_by(|a, b| b.0.total_cmp(&a.0)));
        let mut squares = BTreeMap::<_, Vec<_>>::new();
        for cell in client.active_cells() {
            for batch in cell.foliage().unwrap().batches().map(Result::unwrap) {
                let look = batch.appearance();
                let Some(species) = lods.keys().position(|&it| it == look.name()) else {
                    continue;
                };
                let [min, max] = look.bounds().map(Vec3::from);
                for it in batch.instances((DVec3::from(cell.view().origin()) - origin).into()) {
                    let (root, turn) = (DVec3::from(it.position).as_vec3(), it.rotation);
                    let (scale, turn) = (Vec3::from(it.scale), Quat::from_array(turn));
                    let pose = Mat4::from_scale_rotation_translation(scale, turn, root);
                    let square = [root.z, root.x].map(|it| (it / GRID_STEP).floor() as i32);
                    squares.entry(square).or_default().push(Plant {
                        rows: [0, 1, 2].map(|row| pose.row(row)),
                        center: pose.transform_point3(min.midpoint(max)),
                        radius: min.distance(max) / 2.0 * scale.max_element(),
                        scale: scale.max_element(),
                        cull_distance: look.cull_distance_of(it.id),
                        species,
                    });
                }
            }
        }
        let mut plants = Vec::new();
        let squares = squares.into_values().map(|own| {
            let center = own.iter().map(|it| it.center).sum::<Vec3>() / own.len() as f32;
            let reaches = own.iter().map(|it| it.center.distance(center) + it.radius);
            let radius = reaches.fold(0.0, f32::max);
            plants.extend(own);
            (center, radius, plants.len())
        });
        Self {
            squares: squares.collect(),
            plants,
            lods: lods.into_values().collect(),
        }
    }

    /// `eye` is the camera's, from the origin. Returns how many plants it sees.
    fn cull(&mut self, camera: &Camera, eye: Vec3) -> usize {
        let sides = Mat4::from_cols_array_2d(&camera.planes()).transpose();
        let sees = |center: Vec3, radius: f32| {
            let depths = sides * (center - eye).extend(1.0);
            depths.cmpge(Vec4::splat(-radius)).all()
        };
        (self.lods.iter_mut().flatten()).for_each(|it| it.1.clear());
        let (shift, mut start) = (eye.to_array().map(|it| Vec4::W * it), 0);
        for &(center, radius, end) in &self.squares {
            let own = std::mem::replace(&mut start, end)..end;
            if !sees(center, radius) {
                continue;
            }
            for plant in &self.plants[own] {
                let distance = plant.center.distance(eye);
                if distance < plant.cull_distance && sees(plant.center, plant.radius) {
                    let lods = &mut self.lods[plant.species];
                    let distance = (distance - plant.radius) / plant.scale;
                    let coarser = lods[..lods.len() - 1].iter();
                    let lod = coarser.take_while(|it| distance < it.0).count();
                    (lods[lod].1).push([0, 1, 2].map(|row| plant.rows[row] - shift[row]));
                }
            }
        }
        let lists = black_box(&self.lods).iter().flatten();
        lists.map(|it| it.1.len()).sum()
    }
}

/// A walk at 5 m a second, with one whole turn.
fn cameras(start: DVec3) -> impl Iterator<Item = Camera> {
    (0..FRAMES).map(move |frame| {
        let eye = start + DVec3::X * f64::from(frame) / 12.0;
        let (x, z) = (f64::from(frame) / f64::from(FRAMES) * std::f64::consts::TAU).sin_cos();
        let target = eye + DVec3::new(x, -0.1, z);
        let mut camera = Camera::looking_at(eye.into(), target.into(), 60.0, 16.0 / 9.0);
        camera.sway = 0.0;
        camera
    })
}

/// Ours also has hysteresis and fades, and chooses the ground's triangles.
pub(super) fn cull() -> Vec<Sides> {
    let Some(file) = worlds::own_world_file() else {
        return Vec::new();
    };
    let mut source = WorldSource::read(file).unwrap();
    (source.props, source.placements) = Default::default();
    (source.grass, source.navmesh) = Default::default();
    let baked = openacre::bake_in_memory(&source, &MemoryStorage::new(), &BakeSettings::default());
    let world = baked.unwrap().world;
    let middle = DVec3::from(world.bounds().unwrap().center());
    let mut settings = Settings::default();
    (settings.channels, settings.threads) = (Channel::RENDER.into(), 0);
    let mut client = Client::in_process(world, &settings).unwrap();
    client.set_observer("player", middle.to_array()).unwrap();
    while !client.status().idle {
        client.poll();
    }
    let eye = client.active_cells().find_map(|cell| {
        let own = (middle - DVec3::from(cell.view().origin())).as_vec3();
        let ground = cell.drawing().unwrap().terrain?.height_at(own.x, own.z)?;
        Some(middle.with_y(cell.view().origin()[1] + f64::from(ground) + 2.0))
    });
    let (eye, mut list) = (eye.expect("its middle has ground"), DrawList::default());
    (list.update(&client, &Camera::all_round(eye.into()), 0.0)).unwrap();
    let mut grid = Grid::of(&client, &list, eye);

    let mut baseline = move || -> usize {
        let from_start = |it: &Camera| (DVec3::from(it.eye) - eye).as_vec3();
        cameras(eye).map(|it| grid.cull(&it, from_start(&it))).sum()
    };
    let mut ours = move || -> usize {
        let count = |camera| -> usize {
            list.update(&client, &camera, 1.0 / 60.0).unwrap();
            list.draws().map(|it| black_box(it.instances).len()).sum()
        };
        cameras(eye).map(count).sum()
    };
    let (theirs, own) = (baseline(), ours());
    // Hysteresis and fades draw a few more.
    assert!(
        theirs > 0 && own.abs_diff(theirs) < theirs / 20,
        "{own} against {theirs}"
    );
    let sides = Sides::new(
        move || time(&mut baseline) / FRAMES,
        move || time(&mut ours) / FRAMES,
    );
    vec![sides.on(format!("{} plants in view", own / FRAMES as usize))]
}
