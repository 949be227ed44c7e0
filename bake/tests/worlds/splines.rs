//! Roads, rivers and lakes in the world file.

use std::fs;

use fastrand::Rng;
use openacre::foliage::{Band, Species};
use openacre::mesh_core::{IndexedMesh, curve_through};
use openacre::navmesh::Filter;
use openacre::source::{
    Area, Foliage, Lake, Navmesh, PaintLayer, Repeat, River, Road, SplinePoint, Sweep,
};
use openacre::{World, WorldSource, export, navigation};

use crate::samples::*;

/// 256 m of ground in cells of 32 m, with a sample to a metre.
fn land(height: impl Fn(f64, f64) -> f64) -> WorldSource {
    let mut source = on_grid(32.0);
    let mut terrain = ground([257, 257], 1.0, |x, z| {
        (100.0 * height(x as f64, z as f64)) as u16
    });
    terrain.height_scale = Some(0.01);
    terrain
        .paint
        .push(PaintLayer::new("gravel", raster([1, 1], |_, _| 0)));
    source.terrain = Some(terrain);
    source
}

fn hills(x: f64, z: f64) -> f64 {
    60.0 + 9.0 * (x / 17.0).sin() * (z / 23.0).cos() + x / 10.0
}

fn points(all: &[[f64; 2]]) -> Vec<SplinePoint> {
    all.iter().map(|&it| it.into()).collect()
}

fn road(all: &[[f64; 2]]) -> Road {
    let mut road = Road::default();
    road.points = points(all);
    road
}

fn middle(all: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let curve = curve_through(&Vec::from_iter(all.iter().map(|&[x, z]| [x, 0.0, z])));
    curve.into_iter().map(|[x, _, z]| [x, z]).collect()
}

fn props(world: &World) -> IndexedMesh {
    let mut settings = export::Settings::default();
    (settings.terrain, settings.foliage) = (false, false);
    export::to_scene(world, &settings)
        .unwrap()
        .flatten()
        .unwrap()
}

/// The y of the highest triangle over a point.
fn top(mesh: &IndexedMesh, at: [f64; 2]) -> Option<f64> {
    use openacre::mesh_core::stored::lattice::height_in_triangle;
    let corners = mesh
        .triangles
        .iter()
        .map(|it| it.map(|it| mesh.positions[it as usize]));
    corners
        .filter_map(|it| height_in_triangle(it, at))
        .reduce(f64::max)
}

/// The area type of the floor at a point; `None` if there is none.
fn area_at(world: &World, [x, z]: [f64; 2]) -> Option<u8> {
    let (mesh, at) = (
        navigation::navmesh(world, 0).unwrap(),
        [x, height(world, x, z), z],
    );
    let polygon = mesh.nearest(at, 0.4, &Filter::default())?.polygon;
    Some(mesh.polygon(polygon).unwrap().area)
}

#[test]
fn a_road_keeps_its_grade_is_level_across_and_leaves_the_far_ground_alone() {
    let bare = bake(&land(hills));
    for seed in 0..4 {
        let (mut random, mut source) = (Rng::with_seed(seed), land(hills));
        let route = [20.0, 90.0, 160.0, 230.0].map(|x| [x, between(&mut random, 90.0, 150.0)]);
        let grade = between(&mut random, 0.04, 0.15);
        source.roads.push_mut(road(&route)).max_grade = grade;
        let (world, line) = (bake(&source), middle(&route));
        let (mut cut, mut fill) = (0.0_f64, 0.0_f64);
        for &[[x0, z0], [x, z]] in line.array_windows() {
            let (run, y) = ((x - x0).hypot(z - z0), height(&world, x, z));
            assert!(
                (y - height(&world, x0, z0)).abs() < grade * run + 0.03,
                "seed {seed} at {x}"
            );
            for side in [-2.8, 2.8] {
                let edge = height(&world, x + side * (z - z0) / run, z - side * (x - x0) / run);
                assert!(
                    (edge - y).abs() < 0.08,
                    "seed {seed} at {x}: {edge} beside {y}"
                );
            }
            (cut, fill) = (cut.max(hills(x, z) - y), fill.max(y - hills(x, z)));
            assert_eq!(height(&world, x, 40.0), height(&bare, x, 40.0));
        }
        assert!(
            cut > 0.5 && fill > 0.5 && (cut - fill).abs() < 4.0,
            "{cut} {fill}"
        );
    }
}

#[test]
fn a_road_meets_an_earlier_one_and_the_heights_that_it_is_given() {
    let mut source = land(hills);
    source
        .roads
        .push_mut(road(&[[20.0, 128.0], [236.0, 128.0]]))
        .max_grade = 0.0;
    let level = height(&bake(&source), 100.0, 128.0);
    let lane = source
        .roads
        .push_mut(road(&[[100.0, 20.0], [100.0, 230.0]]));
    lane.points[0] = [100.0, 80.0, 20.0].into();
    let world = bake(&source);
    assert!((height(&world, 100.0, 20.0) - 80.0).abs() < 0.01);
    for step in -20..20 {
        assert!((height(&world, 100.0 + f64::from(step), 128.0) - level).abs() < 0.05);
        let [a, b] = [0, 1].map(|it| height(&world, 100.0, 128.0 + f64::from(step + it)));
        assert!((a - b).abs() < 0.3, "{step}: {a} {b}");
    }
    source.roads[1].points[1] = [100.0, 200.0, 230.0].into();
    let error = try_bake(&source).unwrap_err();
    assert!(
        error.contains("road[1].points[0]") && error.contains("max_grade"),
        "{error}"
    );
}

#[test]
fn a_road_paints_clears_and_has_its_area_type() {
    let mut source = land(|_, _| 10.0);
    let lane = source
        .roads
        .push_mut(road(&[[20.0, 128.0], [236.0, 128.0]]));
    (lane.width, lane.paint, lane.area) =
        (vec![4.0, 12.0], Some("gravel".into()), Some(Area::Type(7)));
    source
        .foliage
        .push(Foliage::new(Species::new("pine", 2.0), model([1.0; 3])));
    source.navmesh = Some(Navmesh::default());
    let world = bake(&source);
    let (plants, half_width) = (roots(&world), |x: f64| 2.0 + 4.0 * (x - 20.0) / 216.0);
    let beside = plants.iter().filter(|it| (20.0..236.0).contains(&it[0]));
    let gap = beside
        .map(|it| (it[2] - 128.0).abs() - half_width(it[0]))
        .fold(f64::MAX, f64::min);
    assert!((0.4..1.0).contains(&gap), "{gap}");
    assert_eq!(
        [128.0, 132.0, 136.0].map(|z| area_at(&world, [220.0, z])),
        [7, 7, 0].map(Some)
    );

    source.roads[0].area = None;
    source
        .navmesh
        .as_mut()
        .unwrap()
        .areas
        .insert("gravel".into(), Area::Type(3));
    assert_eq!(
        [128.0, 132.0].map(|z| area_at(&bake(&source), [30.0, z])),
        [3, 0].map(Some)
    );
}

#[test]
fn moving_one_point_rebuilds_only_the_cells_near_it() {
    let mut source = land(|x, z| 30.0 + 2.0 * (x / 17.0).sin() * (z / 23.0).cos());
    let route =
        Vec::from_iter((0..13).map(|it| [8.0 + 20.0 * f64::from(it), 120.0 + f64::from(it % 3)]));
    let lane = source.roads.push_mut(road(&route));
    (lane.paint, lane.bank_width) = (Some("gravel".into()), 8.0);
    let fence = lane.repeat.push_mut(Repeat::default());
    (fence.mesh, fence.spacing, fence.offset) = (Some(model([0.2, 1.0, 0.2])), 3.0, 5.0);
    source
        .foliage
        .push(Foliage::new(Species::new("pine", 5.0), model([1.0; 3])));
    let (storage, settings) = Default::default();
    let before = cells(
        &openacre::bake_in_memory(&source, &storage, &settings)
            .unwrap()
            .world,
    );
    source.roads[0].points[1].at[1] += 6.0;
    let again = openacre::bake_in_memory(&source, &storage, &settings).unwrap();
    assert_eq!(again.world.hash(), bake(&source).hash());
    let changed = cells(&again.world)
        .into_iter()
        .filter(|it| !before.iter().any(|old| old.hash == it.hash));
    assert!(
        (1..=again.rebuilt).contains(&(changed.count() as u64)) && again.rebuilt <= 9,
        "{}",
        again.rebuilt
    );
}

#[test]
fn models_are_bent_along_a_road_and_repeated_beside_it() {
    let (mut source, route) = (land(hills), [[30.0, 100.0], [120.0, 140.0], [220.0, 100.0]]);
    source.roads.push(road(&route));
    let kerb = source.roads[0].sweep.push_mut(Sweep::default());
    (kerb.mesh, kerb.offset) = (Some(model([1.0, 0.3, 2.0])), 0.5);
    let world = bake(&source);
    let (mesh, line) = (props(&world), middle(&route));
    for &[x, z] in &line[1..line.len() - 1] {
        assert!(
            (top(&mesh, [x, z]).unwrap() - height(&world, x, z) - 0.3).abs() < 0.1,
            "at {x}"
        );
    }
    assert!(
        (mesh.volume() / (0.3 * 209.0) - 1.0).abs() < 0.05,
        "{}",
        mesh.volume()
    );

    source.roads = vec![road(&[[30.0, 100.0], [130.0, 100.0]])];
    let (fence, mut panel) = (
        source.roads[0].repeat.push_mut(Repeat::default()),
        cuboid([3.0, 1.0, 0.2]),
    );
    panel
        .positions
        .iter_mut()
        .for_each(|it| (it[0], it[2]) = (it[0] - 1.5, it[2] - 0.1));
    fence.mesh = Some(openacre::source::Input::memory(panel.into()));
    (fence.spacing, fence.offset, fence.turn, fence.join) = (3.0, 3.5, 90.0, true);
    let world = bake(&source);
    let mesh = props(&world);
    // Going east, the right is south.
    for x in (0..300).map(|it| 30.5 + 0.33 * f64::from(it)) {
        let above = [-0.1, 0.1]
            .map(|it| top(&mesh, [x + it, 103.5]).unwrap_or(0.0) - height(&world, x, 103.5));
        assert!(
            (0.8..1.2).contains(&above[0].max(above[1])),
            "at {x}: {above:?}"
        );
    }
}

#[test]
fn a_river_runs_downhill_within_its_banks_into_a_lake() {
    let (mut source, route) = (
        land(hills),
        [[15.0, 60.0], [90.0, 130.0], [170.0, 110.0], [240.0, 180.0]],
    );
    source.rivers.push_mut(River::default()).points = points(&route);
    source.lakes.push_mut(Lake::default()).level = Some(56.0);
    let world = bake(&source);
    let (water, line) = (props(&world), middle(&route));
    let levels = Vec::from_iter(line.iter().map(|&it| top(&water, it).unwrap()));
    assert!(
        levels.is_sorted_by(|a, b| *a <= b + 0.02) && levels[levels.len() - 1] > 65.0,
        "{levels:?}"
    );
    assert!((levels[0] - 56.0).abs() < 1e-3);
    for (&[[x0, z0], [x, z]], level) in line
        .array_windows()
        .zip(&levels[1..])
        .filter(|it| *it.1 > 56.3)
    {
        assert!((level - height(&world, x, z) - 1.5).abs() < 0.2, "at {x}");
        let run = (x - x0).hypot(z - z0);
        for side in [-5.0, 5.0] {
            assert!(
                height(&world, x + side * (z - z0) / run, z - side * (x - x0) / run) > level - 0.1,
                "at {x}"
            );
        }
    }
}

#[test]
fn a_lake_fills_to_its_outline_and_its_depth_steers_plants_and_paths() {
    // A cone, whose water is as deep as a tenth of the way to its shore.
    let mut source = land(|x, z| 10.0 + (x - 128.0).hypot(z - 128.0) / 10.0);
    let lake = source.lakes.push_mut(Lake::default());
    lake.points = points(&[[78.0, 60.0], [200.0, 60.0], [200.0, 200.0], [78.0, 200.0]]);
    lake.area = Some(Area::Type(5));
    let mut reed = Species::new("reed", 1.5);
    reed.water_depth = Some(Band::new(2.0, 3.0));
    source.foliage = [Species::new("pine", 3.0), reed]
        .map(|it| Foliage::new(it, model([1.0; 3])))
        .into();
    source.navmesh = Some(Navmesh::default());
    let world = bake(&source);
    let water = props(&world);
    assert!(
        water.positions.iter().all(|it| (it[1] - 15.0).abs() < 0.01) && water.triangles.len() < 400
    );
    assert!(
        [[128.0, 128.0], [128.3, 80.2], [170.2, 140.3]]
            .iter()
            .all(|&it| top(&water, it).is_some())
    );
    let near = [19.8, 30.2, 49.5, 53.0].map(|it| count_near(&roots(&world), [128.0; 2], it));
    assert!(
        near[0] == 0 && near[1] > 300 && near[1] == near[2] && near[3] > near[2] + 40,
        "{near:?}"
    );
    assert_eq!(
        [128.0, 164.0, 173.0, 185.0].map(|x| area_at(&world, [x, 128.0])),
        [None, None, Some(5), Some(0)]
    );
}

#[test]
fn lines_come_from_geojson_and_obj_and_a_bad_file_is_explained() {
    let (folder, mut source) = (tempfile::tempdir().unwrap(), land(hills));
    source.folder = folder.path().into();
    source
        .roads
        .push_mut(road(&[[20.0, 30.0], [90.0, 60.0], [200.0, 40.0]]))
        .width = vec![9.0];
    let expected = Vec::from_iter(cells(&bake(&source)).into_iter().map(|it| it.hash));
    let mut bake_file = |name: &str, text: &str, width: f64| {
        fs::write(folder.path().join(name), text).unwrap();
        let lane = &mut source.roads[0];
        (lane.points, lane.file, lane.origin, lane.width) =
            (vec![], Some(name.into()), [5e5, 4e6], vec![width]);
        try_bake(&source).map(|world| Vec::from_iter(cells(&world).into_iter().map(|it| it.hash)))
    };
    let geojson = r#"{"type": "FeatureCollection", "features": [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": [1, 2]}},
        {"type": "Feature", "properties": {"width": "9 m"}, "geometry": {"type": "MultiLineString",
         "coordinates": [[[500020, 3999970, 0], [500090, 3999940, 0], [500200, 3999960, 0]]]}}]}"#;
    let obj = "o lane\r\nv 20 5 30\r\nv 90 5 60\r\nv 200 5 40\r\nl 1 2\r\nl 2 -1\r\n";
    assert_eq!(
        bake_file("a.geojson", &format!("\u{feff}{geojson}"), 3.0).unwrap(),
        expected
    );
    assert_eq!(bake_file("a.OBJ", obj, 9.0).unwrap(), expected);
    let degrees = r#"{"type": "LineString", "coordinates": [[13.40, 52.51], [13.41, 52.52]]}"#;
    for (name, text, cause) in [
        (
            "b.geojson",
            geojson.replace("3999940", "null"),
            "features[1].geometry.coordinates[0][1]: expected two",
        ),
        (
            "b.geojson",
            geojson.replace("9 m", "wide"),
            "features[1].properties.width",
        ),
        (
            "b.geojson",
            geojson.replace("9 m", "-1"),
            "width: -1 is not from",
        ),
        ("b.geojson", geojson.replace("]]]}}", "]]}}"), "line 4"),
        (
            "b.geojson",
            geojson.replace("Multi", "Poly"),
            "is no type of GeoJSON",
        ),
        (
            "b.geojson",
            geojson.replace("500", "700"),
            "it misses the terrain",
        ),
        ("b.geojson", degrees.into(), "longitudes and latitudes"),
        (
            "b.obj",
            obj.replace("l 1 2", "l 1 4"),
            "line 5: there is no vertex 4",
        ),
        ("b.obj", obj.replace("v 90", "v nan"), "NaN is not from"),
        ("b.obj", "v 0 0 0\n".into(), "no lines"),
        ("b.shp", String::new(), "not a .geojson"),
    ] {
        let error = bake_file(name, &text, 6.0).unwrap_err();
        assert!(
            error.contains("road[0]") && error.contains(cause),
            "{error}"
        );
        assert!(error.contains(name) || cause.contains("misses"), "{error}");
    }
}
