//! Stored sections, culling and grass.

use openacre_foliage::formats::{layer_from_text, layer_to_text};
use openacre_foliage::grass::{Lawn, Meadow};
use openacre_foliage::stored::{
    Appearance, FoliageView, GrassView, Lod, Trunk, TrunksView, write_foliage, write_grass,
    write_trunks,
};
use openacre_foliage::{
    Area, Band, Brush, Camera, Draws, Editor, Exclusion, Id, Instance, Region, Site, Species,
};
use openacre_sections::{Bounds, Form, TerrainPatch, TerrainView};

use crate::samples::*;

const BOUNDS: [[f32; 3]; 2] = [[-1.0, 0.0, -1.0], [1.0, 6.0, 1.0]];

fn lods() -> [Lod<'static>; 2] {
    let mut near = Lod::mesh(
        openacre_sections::ContentHash::from_bytes([7; 16]),
        &[1, 0],
        0.0,
    );
    near.offset = [0.0, 3.0, 0.0];
    [near, Lod::engine("pine_card", 40.0)]
}

fn stored(plants: &[Instance], origin: [f64; 3], fade: [f32; 2]) -> Vec<u8> {
    let lods = lods();
    let mut look = Appearance::new("pine", &lods, BOUNDS, fade[1]);
    look.fade_distance = fade[0];
    write_foliage(&[look; 4], plants, origin).unwrap()
}

fn culled(bytes: &[u8], origin: [f64; 3], camera: &Camera) -> Draws {
    let mut draws = Draws::default();
    FoliageView::open(bytes)
        .unwrap()
        .batches()
        .for_each(|batch| batch.unwrap().cull(origin, camera, &mut draws));
    draws
}

fn unpacked(bytes: &[u8], origin: [f64; 3]) -> Vec<Instance> {
    by_id(
        FoliageView::open(bytes)
            .unwrap()
            .batches()
            .flat_map(|batch| batch.unwrap().instances(origin))
            .collect(),
    )
}

#[test]
fn a_batch_keeps_ids_and_poses_in_under_24_bytes_each_whatever_the_order() {
    let (species, ground, origin) = (mixed(), ground_of(hills), [1e6, 0.0, -128.0]);
    let mut plants = Site::new(1, &species, &ground)
        .scatter(Area::new([1e6, -128.0], [1e6 + 128.0, 0.0]))
        .unwrap();
    assert!(stored(&plants, origin, [90.0, 100.0]).len() < 24 * plants.len());
    plants[0].scale = [-2.0, 0.0, 300.0];
    let (bytes, plants) = (stored(&plants, origin, [90.0, 100.0]), by_id(plants));
    assert!(bytes == stored(&plants, origin, [90.0, 100.0]));
    for (plant, twin) in plants.iter().zip(unpacked(&bytes, origin)) {
        let likeness: f32 = (0..4)
            .map(|part| plant.rotation[part] * twin.rotation[part])
            .sum();
        assert!((plant.id, plant.species) == (twin.id, twin.species) && likeness.abs() > 0.999_995);
        assert!(is_near(plant.position, twin.position, 0.001));
        assert!(
            (0..3).all(|axis| (plant.scale[axis] - twin.scale[axis]).abs()
                <= plant.scale[axis].abs() / 2000.0)
        );
    }
}

#[test]
fn culling_gives_the_matrices_and_lods_that_brute_force_does() {
    let (species, ground) = (
        [with(Species::new("pine", 2.0), |it| {
            (it.scale, it.tilt) = (Band::new(0.5, 3.0), Band::new(0.0, 180.0))
        })],
        ground_of(hills),
    );
    let bytes = stored(
        &Site::new(1, &species, &ground)
            .scatter(square(128.0))
            .unwrap(),
        [0.0; 3],
        [70.0, 70.0],
    );
    let (plants, model) = (
        unpacked(&bytes, [0.0; 3]),
        Bounds {
            min: BOUNDS[0].map(f64::from),
            max: BOUNDS[1].map(f64::from),
        },
    );
    for seed in 0..20 {
        let mut random = fastrand::Rng::with_seed(seed);
        let [eye, target] = [(); 2].map(|()| [random.f64() * 128.0, 60.0, random.f64() * 128.0]);
        let mut camera = Camera::looking_at(eye, target, 60.0, 1.7);
        camera.sway = 2.0;
        let draws = culled(&bytes, [0.0; 3], &camera);
        let mut expected = 0;
        for plant in &plants {
            let (distance, (center, radius)) = (
                (0..3)
                    .map(|axis| (plant.position[axis] - eye[axis]).powi(2))
                    .sum::<f64>()
                    .sqrt(),
                plant.sphere(&model),
            );
            if distance < 70.0
                && camera.sees(center, radius + 2.0 * f64::from(plant.scale[0]).max(1.0))
            {
                let (lod, matrix) = (usize::from(distance >= 40.0), plant.matrix());
                let row = |axis: usize| {
                    [
                        matrix[0][axis],
                        matrix[1][axis],
                        matrix[2][axis],
                        matrix[3][axis] - eye[axis] + matrix[1][axis] * [3.0, 0.0][lod],
                    ]
                };
                let is_it = |rows: &[[f32; 4]; 3]| {
                    (0..3).all(|axis| is_near(rows[axis].map(f64::from), row(axis), 1e-3))
                };
                assert!(draws.matrices(lod).iter().any(is_it), "seed {seed}");
                expected += 1;
            }
        }
        assert!(draws.len() == expected && expected > 10, "seed {seed}");
    }
}

#[test]
fn density_fades_evenly_to_nothing_at_the_cull_distance() {
    let plants: Vec<_> = (0..4000)
        .map(|id| Instance::new(Id(id), 0, [0.0; 3]))
        .collect();
    let bytes = stored(&plants, [0.0; 3], [100.0, 200.0]);
    let shares = [99.0, 125.0, 150.0, 190.0, 200.0]
        .map(|x| culled(&bytes, [0.0; 3], &Camera::all_round([x, 0.0, 0.0])).len() as f64 / 4000.0);
    assert!(
        is_near(shares, [1.0, 0.83, 0.55, 0.11, 0.0], 0.03),
        "{shares:?}"
    );
}

#[test]
fn a_thousand_painted_plants_are_all_saved_while_none_is_drawn() {
    let species = [with(Species::new("fern", 1.0), |it| it.spacing = None)];
    let (site, mut editor, mut brush) = (
        Site::new(1, &species, &flat),
        Editor::default(),
        Brush::new(square(40.0).into()),
    );
    brush.spacing = Some(1.0);
    let count = editor.paint(&site, 0, &brush).unwrap();
    let plants = editor.layers().plants(&site, square(40.0)).unwrap();
    let bytes = stored(&plants, [0.0; 3], [90.0, 100.0]);
    assert_eq!(
        [20.0, 500.0].map(|x| culled(&bytes, [0.0; 3], &Camera::all_round([x, 10.0, 20.0])).len()),
        [count, 0]
    );
    let mut reloaded = openacre_foliage::Layers::default();
    reloaded.hand = layer_from_text(&layer_to_text(&editor.layers().hand)).unwrap();
    assert!(count > 1000 && reloaded.plants(&site, square(40.0)).unwrap() == plants);
}

/// A cell's grass and ground. The ground rises 1 m for every 4 along x.
fn lawn_bytes(cell: Area, step: f64) -> [Vec<u8>; 2] {
    let (grass, ground) = (
        with(Species::new("grass", 0.5), |it| it.align = 1.0),
        ground_of(|x, _| x / 4.0),
    );
    let pond = [Exclusion::new(
        Region::circle([20.0, 20.0], 6.0).unwrap(),
        0.0,
    )];
    let mut site = Site::new(1, &[], &ground);
    site.exclusions = &pond;
    let (lods, origin, side) = (
        lods(),
        [cell.min[0], 0.0, cell.min[1]],
        cell.size().map(|it| it as f32),
    );
    let terrain = TerrainPatch {
        xs: &[0.0, side[0]],
        zs: &[0.0, side[1]],
        us: &[0.0, 1.0],
        vs: &[0.0, 1.0],
        heights: &[cell.min[0], cell.max[0], cell.min[0], cell.max[0]].map(|x| x as f32 / 4.0),
        normals: &[[0; 2]; 4],
        ..TerrainPatch::default()
    };
    let layers = [(
        Appearance::new("grass", &lods, BOUNDS, 25.0),
        &site.cover(&grass, cell, step).unwrap(),
    )];
    [
        write_grass(&layers, origin).unwrap(),
        terrain.to_bytes().unwrap(),
    ]
}

#[test]
fn grass_grows_within_its_budget_and_is_the_same_on_return_and_at_any_cell_size() {
    let grown = |cells: &[Area]| {
        let bytes: Vec<_> = cells.iter().map(|&cell| lawn_bytes(cell, 1.0)).collect();
        let lawn = |(key, (cell, [grass, terrain])): (u64, (&Area, &'static [Vec<u8>; 2]))| {
            Lawn::new(
                key,
                [cell.min[0], 0.0, cell.min[1]],
                GrassView::open(grass).unwrap(),
                TerrainView::open(terrain).unwrap(),
            )
        };
        let (lawns, mut meadow): (Vec<_>, _) = (
            (0..)
                .zip(cells.iter().zip(&*bytes.leak()))
                .map(lawn)
                .collect(),
            Meadow::default(),
        );
        let mut visits = Vec::new();
        for x in [32.0, 900.0, 32.0] {
            let (camera, mut frames, mut draws) =
                (Camera::all_round([x, 9.0, 32.0]), 0, Draws::default());
            while let progress = meadow.update(&camera, &lawns, 1000).unwrap()
                && (progress.pending > 0 || progress.generated > 0)
            {
                assert!(progress.generated <= 1000);
                frames += 1;
            }
            lawns
                .iter()
                .for_each(|lawn| meadow.cull(lawn, 0, &camera, &mut draws));
            let tufts = by_id(meadow.tufts().map(|(_, tuft)| *tuft).collect());
            assert!(if x == 32.0 {
                frames > 5 && draws.len() > 3000
            } else {
                tufts.is_empty()
            });
            visits.push(tufts);
        }
        assert!(visits[0] == visits[2]);
        visits[0].retain(|it| (it.position[0] - 32.0).hypot(it.position[2] - 32.0) < 25.0);
        visits.swap_remove(0)
    };
    let (one, four) = (
        grown(&[square(64.0)]),
        grown(&[[0, 0], [0, 1], [1, 0], [1, 1]].map(|cell| Area::tile(cell, 32.0))),
    );
    assert!(
        one.len() == four.len()
            && one
                .iter()
                .zip(&four)
                .all(|(a, b)| a.id == b.id && is_near(a.position, b.position, 1e-4))
    );
    for tuft in one {
        assert!(
            (tuft.position[0] - 20.0).hypot(tuft.position[2] - 20.0) > 4.5
                && (tuft.position[1] - tuft.position[0] / 4.0).abs() < 1e-4
        );
        assert!(is_near(axis_of(&tuft, 1), [-0.2425, 0.9701, 0.0], 1e-3));
    }
}

#[test]
fn sections_are_as_they_were_and_damage_never_panics() {
    let (species, ground) = (mixed(), ground_of(hills));
    let plants = by_id(
        Site::new(1, &species, &ground)
            .scatter(square(36.0))
            .unwrap(),
    );
    let foliage = golden("foliage-v1.bin", &stored(&plants, [0.0; 3], [90.0, 100.0]));
    assert!(
        unpacked(&foliage, [0.0; 3])
            .iter()
            .map(|it| it.id)
            .eq(plants.iter().map(|it| it.id))
    );
    let look = FoliageView::open(&foliage)
        .unwrap()
        .batches()
        .next()
        .unwrap()
        .unwrap()
        .appearance();
    assert!(look.name() == "pine" && look.lods().eq(lods()) && look.fade() == [90.0, 100.0]);
    let trunk = [Trunk {
        base: [1.0, 2.0, 3.0],
        top: [1.0, 8.0, 3.0],
        radius: 0.25,
    }];
    assert_eq!(
        TrunksView::open(&golden("trunks-v1.bin", &write_trunks(&trunk).unwrap()))
            .unwrap()
            .trunks(),
        trunk
    );
    let id = openacre_foliage::Id(0x0123_4567_89ab_cdef);
    let with_ids = openacre_foliage::stored::write_trunks_with_ids(&[(trunk[0], id)]).unwrap();
    let with_ids = golden("trunks-ids.bin", &with_ids);
    let view = TrunksView::open(&with_ids).unwrap();
    assert_eq!(
        (view.trunks(), view.id(0), view.id(1)),
        (&trunk[..], Some(id), None)
    );
    let [grass, terrain] = lawn_bytes(square(24.0), 8.0);
    let (grass, camera) = (golden("grass-v1.bin", &grass), Camera::all_round([5.0; 3]));

    for bytes in [foliage, grass] {
        for (at, byte) in
            (0..bytes.len().min(700)).flat_map(|at| [(at, 0x00), (at, 0x7f), (at, 0xff)])
        {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            for batch in FoliageView::open(&damaged)
                .iter()
                .flat_map(FoliageView::batches)
                .flatten()
            {
                batch.cull([0.0; 3], &camera, &mut Draws::default());
                assert_eq!(batch.instances([0.0; 3]).len(), batch.len());
            }
            if let Ok(grass) = GrassView::open(&damaged) {
                let lawn = Lawn::new(0, [0.0; 3], grass, TerrainView::open(&terrain).unwrap());
                let _ = Meadow::default().update(&camera, &[lawn], 1);
            }
        }
    }
}

/// The form of `N` columns as a later release would write it, with one more.
fn with_a_later_column<const N: usize>(bytes: &[u8]) -> Vec<u8> {
    let form = Form {
        name: "golden form",
        tag: bytes[..4].try_into().unwrap(),
        version: 1,
    };
    assert_eq!(usize::from(bytes[8]), N);
    let columns: [_; N] = form.open(bytes).unwrap();
    form.write(&[&columns[..], &[b"later"]].concat()).unwrap()
}

#[test]
fn a_column_from_a_later_release_is_skipped() {
    let foliage = include_bytes!("golden/foliage-v1.bin").to_vec();
    let describe = |bytes: &[u8]| format!("{:?}", FoliageView::open(bytes).unwrap());
    assert_eq!(
        describe(&with_a_later_column::<7>(&foliage)),
        describe(&foliage)
    );

    let grass = include_bytes!("golden/grass-v1.bin").to_vec();
    let describe = |bytes: &[u8]| format!("{:?}", GrassView::open(bytes).unwrap());
    assert_eq!(
        describe(&with_a_later_column::<5>(&grass)),
        describe(&grass)
    );

    let trunks = include_bytes!("golden/trunks-ids.bin").to_vec();
    let read = |bytes: &[u8]| TrunksView::open(bytes).unwrap().trunks().to_vec();
    assert_eq!(read(&with_a_later_column::<2>(&trunks)), read(&trunks));
}
