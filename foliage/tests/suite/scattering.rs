//! The pattern, and scatter as a pure function.

use std::collections::HashSet;
use std::f64::consts::{PI, TAU};

use openacre_foliage::{
    Area, Band, HeightfieldSurface, Index, Instance, MeshSurface, Site, Species, Surface,
};
use openacre_mesh_core::{Heightfield, Mesh, Samples, matrix};

use crate::samples::*;

#[test]
fn spacing_holds_and_disks_cover_half_the_ground_near_the_origin_and_far_from_it() {
    for (seed, spacing, corner) in [
        (0, 3.0, 0.0),
        (1, 0.05, -9e6),
        (2, 40.0, 5e5),
        (3, 1.0, -100.0),
    ] {
        let (species, side) = ([Species::new("pine", spacing)], 250.0 * spacing);
        let trees = Site::new(seed, &species, &flat)
            .scatter(Area::new([corner; 2], [corner + side; 2]))
            .unwrap();
        let index = Index::new(&trees, &[]);
        let least = trees
            .iter()
            .map(|tree| index.nearest(tree.position, 2)[1].1)
            .fold(f64::MAX, f64::min);
        let packing = trees.len() as f64 * PI * (spacing / 2.0 / side).powi(2);
        assert!(
            least >= spacing && (0.51..0.56).contains(&packing),
            "seed {seed}: {least}, {packing}"
        );
        assert_eq!(
            trees
                .iter()
                .map(|tree| tree.id)
                .collect::<HashSet<_>>()
                .len(),
            trees.len()
        );
    }
}

#[test]
fn the_pattern_has_no_rows_and_no_clumps() {
    let species = [Species::new("pine", 1.0)];
    let trees = Site::new(5, &species, &flat).scatter(square(48.0)).unwrap();
    let strength = |waves: [i32; 2]| {
        let phases = trees.iter().map(|tree| {
            TAU * (tree.position[0] * f64::from(waves[0]) + tree.position[2] * f64::from(waves[1]))
                / 48.0
        });
        let (sin, cos) = phases
            .map(f64::sin_cos)
            .fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
        f64::hypot(sin, cos) / trees.len() as f64
    };
    let all = (-60..=60).flat_map(|x| (1..=60).map(move |z| [x, z]));
    assert!(
        all.map(strength).fold(0.0, f64::max) < 0.2,
        "a lattice would give nearly 1"
    );
    let long_waves = (1..=8)
        .flat_map(|x| (1..=8).map(move |z| [x, z]))
        .map(|waves| strength(waves).powi(2));
    assert!(
        long_waves.sum::<f64>() / 64.0 * (trees.len() as f64) < 0.2,
        "white noise would give 1"
    );
}

#[test]
fn density_is_met_alone_and_within_a_spacing() {
    for spacing in [None, Some(2.0)] {
        let species = [with(Species::new("pine", 1.0), |it| {
            (it.spacing, it.density) = (spacing, Some(0.05))
        })];
        let count = Site::new(1, &species, &flat)
            .scatter(square(600.0))
            .unwrap()
            .len();
        assert!(
            (count as f64 / 18_000.0 - 1.0).abs() < 0.025,
            "{spacing:?}: {count}"
        );
    }
}

#[test]
fn any_tiling_and_any_thread_count_give_the_same_plants() {
    let (species, ground) = (mixed(), ground_of(hills));
    for seed in 0..3 {
        let (site, mut random) = (
            Site::new(seed, &species, &ground),
            fastrand::Rng::with_seed(seed),
        );
        let on = |threads, area| {
            rayon::ThreadPoolBuilder::new()
                .num_threads(threads)
                .build()
                .unwrap()
                .install(|| site.scatter(area).unwrap())
        };
        let area = Area::new([-250.0, -200.0], [230.0, 260.0]);
        let whole = on(1, area);
        assert!(whole == on(3, area), "seed {seed}");
        assert!(
            (0..4).all(|kind| whole.iter().filter(|it| it.species == kind).count() > 300),
            "seed {seed}"
        );
        let side = 40.0 + 90.0 * random.f64();
        let tiles = (-7..7)
            .flat_map(|x| (-7..7).map(move |z| Area::tile([x, z], side)))
            .filter_map(|tile| tile.overlap(&area));
        assert!(
            by_id(tiles.flat_map(|tile| site.scatter(tile).unwrap()).collect()) == by_id(whole),
            "seed {seed}"
        );
    }
}

#[test]
fn ground_beyond_the_stated_reach_changes_nothing() {
    let (species, ground, area) = (mixed(), ground_of(hills), square(64.0));
    for seed in 0..4 {
        let site = Site::new(seed, &species, &ground);
        let known = area.grown(site.reach().ground);
        assert!(site.reach().ground < 60.0);
        let fenced = |at| {
            assert!(known.contains(at), "seed {seed}: {at:?} was read");
            ground(at)
        };
        assert_eq!(
            Site::new(seed, &species, &fenced).scatter(area),
            site.scatter(area)
        );
    }
}

#[test]
fn plants_aligned_on_a_turned_and_tilted_mesh_stand_along_its_normal_in_the_world() {
    let corners = [
        [-30.0, 0.0, -20.0],
        [-30.0, 0.0, 20.0],
        [30.0, 0.0, 20.0],
        [30.0, 0.0, -20.0],
    ];
    let mut mesh = Mesh::from_arrays(&corners, &[[0, 1, 2], [0, 2, 3]]).unwrap();
    let placed = matrix::compose(
        [100.0, 5.0, 0.0],
        matrix::quaternion([20.0, 90.0, 0.0]),
        [1.0; 3],
    );
    mesh.transform(&placed);
    let (species, surface) = (
        [with(Species::new("moss", 2.0), |it| it.align = 1.0)],
        MeshSurface::new(&mesh),
    );
    let plants = Site::new(1, &species, &surface).scatter(Area::ALL).unwrap();
    let normal = [20_f64.to_radians().sin(), 20_f64.to_radians().cos(), 0.0];
    assert!(plants.len() > 340);
    for plant in plants {
        assert!(is_near(axis_of(&plant, 1), normal, 1e-5));
        assert!(
            ((plant.position[0] - 100.0) * normal[0] + (plant.position[1] - 5.0) * normal[1]).abs()
                < 1e-9
        );
    }
}

#[test]
fn a_heightfield_gives_its_heights_and_slopes_and_no_plant_stands_in_a_hole() {
    let mut field = Heightfield::new(
        33,
        33,
        Samples::U16((0..33 * 33).map(|at| at % 33 * 100).collect()),
    )
    .unwrap();
    field.punch_hole(16, 16);
    let mut surface = HeightfieldSurface::new(&field, [4.0, 2.0]);
    (surface.origin, surface.height_scale, surface.height_offset) = ([-64.0, -32.0], 0.01, 3.0);
    let ground = surface.ground([-62.0, 31.0]).unwrap();
    assert!(
        ground.height == 3.5 && is_near(ground.normal.map(f64::from), [-0.2425, 0.9701, 0.0], 1e-4)
    );
    let species = [with(Species::new("pine", 0.5), |it| it.sink = 0.25)];
    let trees = Site::new(1, &species, &surface).scatter(Area::ALL).unwrap();
    assert!(
        trees.len() > 20_000
            && trees
                .iter()
                .all(|it| (it.position[1] - 18.75 - it.position[0] / 4.0).abs() < 1e-9)
    );
    assert!(
        !trees
            .iter()
            .any(|it| it.position[0].abs() < 4.0 && it.position[2].abs() < 2.0)
    );
}

#[test]
fn scale_turn_and_tilt_fill_their_ranges() {
    let species = [with(Species::new("pine", 2.0), |it| {
        (it.scale, it.turn) = (Band::new(0.5, 2.0), Band::new(10.0, 40.0))
    })];
    let spans = |species: &[Species], value: fn(&Instance) -> f64, expected: [f64; 2]| {
        let values: Vec<_> = Site::new(1, species, &flat)
            .scatter(square(200.0))
            .unwrap()
            .iter()
            .map(value)
            .collect();
        is_near(
            [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap()),
            expected,
            0.05,
        )
    };
    assert!(spans(&species, |it| it.scale[0].into(), [0.5, 2.0]));
    assert!(spans(
        &species,
        |it| axis_of(it, 2)[0].atan2(axis_of(it, 2)[2]).to_degrees(),
        [10.0, 40.0]
    ));
    let leaning = [with(Species::new("pine", 2.0), |it| {
        it.tilt = Band::new(5.0, 15.0)
    })];
    assert!(spans(
        &leaning,
        |it| axis_of(it, 1)[1].acos().to_degrees(),
        [5.0, 15.0]
    ));
}

#[test]
fn bad_settings_and_endless_areas_are_refused_by_name() {
    let refusal = |change: fn(&mut Species), area| {
        let species = [with(Species::new("pine", 1.0), change)];
        Site::new(1, &species, &flat)
            .scatter(area)
            .unwrap_err()
            .to_string()
    };
    assert!(
        refusal(|it| it.spacing = Some(0.0), square(1.0)).starts_with("pine.spacing: 0 is not")
    );
    assert!(
        refusal(|it| it.altitude = Some(Band::new(9.0, 1.0)), square(1.0)).contains("9 is above 1")
    );
    assert!(refusal(|it| it.sink = f64::NAN, square(1.0)).contains("sink: NaN"));
    assert!(refusal(|it| it.avoid = vec!["road".into()], square(1.0)).contains("avoid: no mask"));
    assert!(refusal(|_| {}, Area::ALL).contains("area: -inf"));
    assert!(refusal(|_| {}, square(1e6)).contains("past the limit"));
}
