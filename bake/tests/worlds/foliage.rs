//! Foliage and grass in cells.

use std::fs;

use fastrand::Rng;
use openacre::foliage::formats::{self, Points};
use openacre::foliage::stored::{FoliageView, LodModel, TrunksView};
use openacre::foliage::{Area, Band, Brush, Editor, Id, Instance, Noise, Region, Species};
use openacre::navmesh::PathOptions;
use openacre::source::{
    Exclusion, Foliage, FoliageLod, ImportedPoints, Input, Mask, Navmesh, PaintLayer, Prop,
};
use openacre::worldpart::Channel;
use openacre::{BakeSettings, MemoryStorage, World, WorldSource, export, navigation};

use crate::commands::run;
use crate::samples::*;

fn kind(name: &str, spacing: f64, change: impl FnOnce(&mut Species)) -> Foliage {
    let mut species = Species::new(name, spacing);
    change(&mut species);
    Foliage::new(species, model([1.0, 6.0, 1.0]))
}

/// Level ground of 256 m, at a height of 10.
fn plain(cell_size: f64, foliage: Foliage) -> WorldSource {
    let mut source = on_grid(cell_size);
    (source.terrain, source.foliage) = (Some(ground([129, 129], 2.0, |_, _| 10)), vec![foliage]);
    source
}

fn hill(column: usize, row: usize) -> u16 {
    (500.0 + 200.0 * (column as f64 / 11.0).sin() * (row as f64 / 13.0).cos()) as u16
}

/// Uses every kind of input that a cell's plants can depend on.
fn woodland(cell_size: f64) -> WorldSource {
    let mut source = on_grid(cell_size);
    let mut terrain = ground([81, 81], 2.0, hill);
    terrain.height_scale = Some(0.02);
    terrain.paint.push(PaintLayer::new(
        "rock",
        raster([20, 20], |column, _| column as u8 * 5),
    ));
    source.terrain = Some(terrain);
    source.masks.push(Mask::new(
        "damp",
        raster([50, 40], |_, row| 255 - row as u8),
    ));
    let tree = |it: &mut Species| {
        (
            it.group,
            it.shade_radius,
            it.collision_radius,
            it.stand_depth,
        ) = (Some("trees".into()), 2.5, 0.3, 8.0)
    };
    source.foliage = vec![
        kind("oak", 6.0, tree),
        kind("pine", 5.0, tree),
        kind("fern", 2.0, |it| {
            (it.in_shade, it.in_open, it.align) = (1.0, 0.2, 1.0)
        }),
    ];
    (
        source.foliage[0].species.flow,
        source.foliage[0].species.flow_reach,
    ) = (Some(Band::new(0.12, 1.0).soft(0.1)), 20.0);
    (
        source.foliage[1].species.noise,
        source.foliage[1].species.avoid,
    ) = (Some(Noise::new(40.0, 0.8)), vec!["rock".into()]);
    source
        .grass
        .push(kind("grass", 0.5, |it| it.grow_on = vec!["damp".into()]));
    source
        .props
        .push(Prop::new("hut", model([8.0, 20.0, 5.0]), [60.0, 0.0, 60.0]));
    source
        .exclusions
        .push(road(vec![[0.0, 90.0], [80.0, 100.0], [160.0, 70.0]]));
    source
}

fn road(points: Vec<[f64; 2]>) -> Exclusion {
    let mut road = Exclusion::default();
    (road.spline, road.width, road.margin) = (points, Some(6.0), 2.0);
    road
}

fn plants(world: &World) -> Points {
    export::to_points(world, &export::Settings::default()).unwrap()
}

fn rebake(source: &WorldSource, storage: &MemoryStorage) -> openacre::Baked {
    let baked = openacre::bake_in_memory(source, storage, &BakeSettings::default()).unwrap();
    assert_eq!(
        baked.world.hash(),
        bake(source).hash(),
        "a rebake equals a fresh bake"
    );
    baked
}

/// Edits the hand layer.
pub(crate) fn by_hand(
    source: &mut WorldSource,
    work: impl FnOnce(&openacre::foliage::Site<'_>, &mut Editor),
) {
    let edited = openacre::with_foliage(source, |site, layers| {
        let mut editor = Editor::new(layers.clone());
        work(site, &mut editor);
        editor.into_layers().hand
    });
    source.foliage_layers.hand = Some(Input::memory(edited.unwrap().0));
}

#[test]
fn cells_of_any_size_hold_exactly_the_plants_of_one_whole_scatter_within_their_bounds() {
    let whole = openacre::with_foliage(&woodland(32.0), |site, layers| {
        layers.plants(site, Area::ALL)
    })
    .unwrap()
    .0
    .unwrap();
    for cell_size in [13.0, 32.0, 500.0] {
        let world = bake(&woodland(cell_size));
        let baked = plants(&world).instances;
        assert!(
            baked.len() > 1000
                && baked
                    .iter()
                    .map(|it| it.id)
                    .eq(whole.iter().map(|it| it.id)),
            "{cell_size}"
        );
        assert!(
            baked.iter().zip(&whole).all(
                |(a, b)| (0..3).all(|axis| (a.position[axis] - b.position[axis]).abs() < 0.002)
            )
        );
        each_cell(&world, |cell, _| {
            for batch in cell
                .section(FoliageView::TAG)
                .into_iter()
                .flat_map(|it| FoliageView::open(it.bytes).unwrap().batches())
            {
                let model = openacre::mesh_core::Bounds {
                    min: [0.0; 3],
                    max: [1.0, 6.0, 1.0],
                };
                let boxes = batch
                    .unwrap()
                    .instances(cell.origin())
                    .into_iter()
                    .map(|it| model.transformed(&it.matrix()));
                assert!(boxes.into_iter().all(|it| {
                    (0..3).all(|axis| {
                        it.min[axis] >= cell.bounds().min[axis]
                            && it.max[axis] <= cell.bounds().max[axis]
                    })
                }));
            }
        });
    }
}

#[test]
fn a_rebake_after_any_local_change_equals_a_fresh_bake_and_keeps_distant_cells() {
    let (mut source, storage, mut random) =
        (woodland(16.0), MemoryStorage::default(), Rng::with_seed(1));
    let mut navmesh = Navmesh::default();
    navmesh.region = Some([50.0, 50.0, 75.0, 75.0]);
    source.navmesh = Some(navmesh);
    rebake(&source, &storage);
    for step in 0..18 {
        let (column, row) = (random.usize(20..45), random.usize(20..45));
        let at = [column as f64 * 2.0, row as f64 * 2.0];
        let is_there = |x: usize, z: usize, scale: usize| {
            x.abs_diff(column / scale) < 2 && z.abs_diff(row / scale) < 2
        };
        let terrain = source.terrain.as_mut().unwrap();
        match step % 6 {
            0 => {
                terrain.heightmap = Some(field([81, 81], |x, z| {
                    hill(x, z) + 400 * u16::from(is_there(x, z, 1))
                }))
            }
            1 => terrain.holes = Some(raster([81, 81], |x, z| 255 * u8::from(is_there(x, z, 1)))),
            2 => {
                source.masks[0].image =
                    raster(
                        [50, 40],
                        |x, z| if is_there(x, z, 2) { 0 } else { 255 - z as u8 },
                    )
            }
            3 => source.props[0].position = [at[0], 0.0, at[1]],
            4 => source.exclusions.push(road(vec![at, [at[0] + 9.0, at[1]]])),
            _ => by_hand(&mut source, |site, editor| {
                editor
                    .erase(site, None, &Brush::new(Region::circle(at, 9.0).unwrap()))
                    .unwrap();
                editor
                    .add(
                        site,
                        &Instance::new(Id(0), 0, [63.0 + f64::from(step), 9.0, 64.0]),
                    )
                    .unwrap();
            }),
        }
        let baked = rebake(&source, &storage);
        assert!(
            (1..baked.world.cell_count()).contains(&baked.rebuilt),
            "step {step}: {}",
            baked.rebuilt
        );
    }
}

#[test]
fn five_bakes_then_twice_the_spacing_then_no_type_each_equal_a_fresh_bake() {
    let (mut source, storage) = (
        plain(64.0, kind("pine", 3.0, |_| {})),
        MemoryStorage::default(),
    );
    assert_eq!(
        [(); 5].map(|()| rebake(&source, &storage).rebuilt),
        [16, 0, 0, 0, 0]
    );
    source
        .props
        .push(Prop::new("hut", model([4.0; 3]), [90.0, 10.0, 90.0]));
    assert_eq!(rebake(&source, &storage).rebuilt, 1);
    source.foliage[0].species.spacing = Some(6.0);
    assert!((1150..1350).contains(&plants(&rebake(&source, &storage).world).instances.len()));
    source.foliage.clear();
    assert_eq!(plants(&rebake(&source, &storage).world).instances, []);
}

#[test]
fn no_trunk_stands_near_a_road_or_a_turned_house_that_reaches_in_from_the_next_cell() {
    let mut source = plain(64.0, kind("pine", 1.0, |it| it.prop_margin = 2.0));
    source
        .exclusions
        .push(road(vec![[130.0, -9.0], [130.0, 300.0]]));
    source.props.push(Prop::new(
        "house",
        model([20.0, 5.0, 6.0]),
        [60.0, 10.0, 70.0],
    ));
    source.props[0].euler = Some([0.0, 30.0, 0.0]);
    let to_house = |[x, z]: [f64; 2]| {
        let ((sin, cos), [x, z]) = (30_f64.to_radians().sin_cos(), [x - 60.0, z - 70.0]);
        ((x * cos - z * sin - 10.0).abs() - 10.0)
            .max(0.0)
            .hypot(((x * sin + z * cos - 3.0).abs() - 3.0).max(0.0))
    };
    let trees = plants(&bake(&source)).instances;
    for distance in [&to_house as &dyn Fn([f64; 2]) -> f64, &|[x, _]| {
        (x - 130.0_f64).abs() - 3.0
    }] {
        assert!(
            (1.998..2.1).contains(
                &trees
                    .iter()
                    .map(|it| distance(it.position_xz()))
                    .fold(f64::MAX, f64::min)
            )
        );
    }
}

#[test]
fn trunks_are_in_the_collision_channel_and_paths_keep_clear_of_them() {
    let mut source = plain(32.0, kind("pine", 5.0, |it| it.collision_radius = 0.4));
    source.terrain = Some(ground([49, 49], 2.0, |_, _| 10));
    source.navmesh = Some(Navmesh::default());
    let (world, mut count) = (bake(&source), 0);
    let trees = plants(&world).instances;
    each_cell(&world, |cell, _| {
        let section = cell.section(TrunksView::TAG).unwrap();
        let trunks = TrunksView::open(section.bytes).unwrap().trunks();
        assert!(
            section.channel == Channel::COLLISION
                && trunks
                    .iter()
                    .all(|it| it.radius == 0.4 && it.top[1] - it.base[1] == 6.0)
        );
        count += trunks.len();
    });
    assert_eq!(count, trees.len());
    let mut settings = export::Settings::default();
    settings.collision = true;
    let exported = export::to_scene(&world, &settings)
        .unwrap()
        .meshes
        .into_iter()
        .filter(|it| it.name.starts_with("trunks"));
    // An octagon has the area 2√2 r².
    assert!(
        (exported.map(|it| it.volume()).sum::<f64>() / count as f64 - 8_f64.sqrt() * 0.16 * 6.0)
            .abs()
            < 1e-3
    );
    let (mesh, options) = (
        navigation::navmesh(&world, 0).unwrap(),
        PathOptions::default(),
    );
    for row in (4..92).step_by(4) {
        let [start, end] = [3.0, 93.0].map(|x| {
            mesh.nearest([x, 10.0, row.into()], 3.0, &options.filter)
                .unwrap()
        });
        let mut scratch = openacre::navmesh::Scratch::new();
        let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
        assert!(path.is_complete());
        for pair in path.points().windows(2) {
            let along = (0..=200).map(|step| {
                [0, 2].map(|axis| {
                    pair[0][axis] + (pair[1][axis] - pair[0][axis]) * f64::from(step) / 200.0
                })
            });
            let gaps = along.flat_map(|[x, z]| {
                trees
                    .iter()
                    .map(move |it| (it.position[0] - x).hypot(it.position[2] - z))
            });
            assert!(gaps.fold(f64::MAX, f64::min) > 0.4 + 0.6 - 0.1, "row {row}");
        }
    }
}

#[test]
fn proxies_keep_each_tree_where_it_stands_with_its_coarsest_mesh_and_drop_what_is_culled_nearer() {
    let mut source = plain(32.0, kind("pine", 2.0, |_| {}));
    source.foliage[0]
        .lods
        .push(FoliageLod::new(model([1.0, 5.0, 1.0]), 50.0));
    source.foliage.push(kind("fern", 2.0, |_| {}));
    (source.foliage[1].cull_distance, source.grids[0].hlod_levels) = (Some(60.0), 3);
    let (world, mut meshes) = (bake(&source), Vec::new());
    let level = |level| {
        cells(&world)
            .into_iter()
            .filter(move |it| it.level == level)
    };
    assert!(level(1).all(|it| it.plants.len() == 1));
    let pines = |level| {
        let mut settings = export::Settings::default();
        settings.level = level;
        let Points {
            types, instances, ..
        } = export::to_points(&world, &settings).unwrap();
        Vec::from_iter(
            instances
                .into_iter()
                .filter(|it| types[it.species as usize] == "pine"),
        )
    };
    let (near, far) = (pines(0), pines(3));
    assert!(near.len() > 5000 && near.len() == far.len());
    for (near, far) in near.iter().zip(&far) {
        assert!((0..3).all(|axis| (near.position[axis] - far.position[axis]).abs() < 0.01));
        assert_eq!((near.id, near.scale), (far.id, far.scale));
    }
    each_cell(&world, |cell, drawing| {
        let batch = FoliageView::open(cell.section(FoliageView::TAG).unwrap().bytes)
            .unwrap()
            .batches()
            .next()
            .unwrap()
            .unwrap();
        let lod = batch.appearance().lods().last().unwrap();
        let LodModel::Mesh(mesh) = lod.model else {
            panic!("a mesh")
        };
        assert!(
            cell.assets().iter().any(|it| it.hash() == mesh)
                && drawing.materials.get(lod.materials[0]).is_ok()
        );
        assert_eq!(
            batch.appearance().lods().len(),
            if cell.key().level == 0 { 2 } else { 1 }
        );
        meshes.push(mesh);
    });
    assert!(meshes.iter().all(|mesh| *mesh == meshes[0]));
}

#[test]
fn imported_points_find_their_types_and_may_follow_the_ground_or_stand_beyond_it() {
    let mut source = plain(
        64.0,
        kind("pine", 1.0, |it| (it.spacing, it.sink) = (None, 0.25)),
    );
    let mut import = |text: &str, on_ground| {
        let mut table = ImportedPoints::new(Input::memory(
            formats::read_bytes("p.csv", text.as_bytes(), &Default::default()).unwrap(),
        ));
        table.on_ground = on_ground;
        source.foliage_layers.imported.push(table);
        try_bake(&source)
    };
    import(
        "x,y,z,unreal_instance\n5,99,6,StaticMesh'/Game/Trees/Pine.Pine'",
        true,
    )
    .unwrap();
    let mut places: Vec<_> = plants(&import("x,y,z,name\n-900,3,6,pine", false).unwrap())
        .instances
        .iter()
        .map(|it| it.position)
        .collect();
    places.sort_by(|a, b| a[0].total_cmp(&b[0]));
    assert_eq!(places, [[-900.0, 3.0, 6.0], [5.0, 9.75, 6.0]]);
    assert!(
        import("x,y,z,name\n1,2,3,palm", false)
            .unwrap_err()
            .contains("no [[foliage]] matches the type \"palm\"")
    );
}

#[test]
fn a_later_file_replaces_a_plant_only_if_it_is_the_same_one() {
    let count = |rows: [&str; 2]| {
        let mut source = plain(64.0, kind("pine", 1.0, |it| it.spacing = None));
        for row in rows {
            let text = format!("id,type,x,y,z\n{row}");
            let points = formats::read_bytes("trees.csv", text.as_bytes(), &Default::default());
            let table = ImportedPoints::new(Input::memory(points.unwrap()));
            source.foliage_layers.imported.push(table);
        }
        plants(&bake(&source)).instances.len()
    };
    assert_eq!(count(["0,pine,5,0,5", "0,pine,90,0,5"]), 2);
    assert_eq!(count(["0,pine,5,0,5", "0,pine,5,0,5"]), 1);
    let ours = [
        "i00000000000000aa,pine,5,0,5",
        "i00000000000000aa,pine,90,0,5",
    ];
    assert_eq!(count(ours), 1);
}

const WORLD: &str = "[terrain]\nheightmap = 'flat.r16'\nspacing = 2\n[[foliage]]\nname = 'pine'\nmesh = 'pine.obj'\nspacing = 4\n";

fn folder_with(world: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("flat.r16"), [0; 2 * 65 * 65]).unwrap();
    fs::write(
        folder.path().join("pine.obj"),
        "v -1 0 0\nv 1 0 0\nv 0 6 0\nf 1 2 3\n",
    )
    .unwrap();
    fs::write(folder.path().join("w.toml"), world).unwrap();
    folder
}

#[test]
fn a_table_of_plants_needs_no_heights_if_they_go_on_the_ground() {
    let bake_with = |on_ground: bool, status| {
        let table =
            format!("[[foliage_layers.imported]]\nfile = 'p.csv'\non_ground = {on_ground}\n");
        let folder = folder_with(&format!("{WORLD}{table}"));
        fs::write(folder.path().join("p.csv"), "type,x,z\npine,5,6\n").unwrap();
        run(&folder, "bake w.toml -o out", status)
    };
    bake_with(true, 0);
    assert!(bake_with(false, 1).contains("it needs 3 columns"));
}

#[test]
fn the_commands_scatter_edit_regenerate_undo_and_draw() {
    let world = format!("{WORLD}[foliage_layers]\nprocedural = 'forest.csv'\nhand = 'hand.csv'\n");
    let folder = folder_with(&world);
    let (ok, text) = (
        |line: &str| run(&folder, line, 0),
        |name: &str| fs::read_to_string(folder.path().join(name)).unwrap(),
    );
    let baked = || {
        ok("bake w.toml -o out");
        ok("export out --only foliage -o all.csv");
        formats::read(folder.path().join("all.csv"), &Default::default())
            .unwrap()
            .instances
    };
    assert!(run(&folder, "bake w.toml -o out", 1).contains("`openacre foliage scatter` makes it"));
    ok("foliage scatter w.toml");
    let (first, near) = (
        baked(),
        ok("foliage edit w.toml find --at 20,20 --radius 9"),
    );
    let ids: Vec<_> = near.lines().map(|line| &line[..17]).collect();
    ok(&format!("foliage edit w.toml delete {}", ids[0]));
    ok(&format!(
        "foliage edit w.toml move {} --at 100,101 --sink 0.3",
        ids[1]
    ));
    let added = ok("foliage edit w.toml add pine --at 1,2 --scale 2");
    let forest = text("forest.csv");

    fs::write(
        folder.path().join("w.toml"),
        world.replace("spacing = 4", "spacing = 8"),
    )
    .unwrap();
    let edited = baked();
    ok("foliage regenerate w.toml --tile 0,0");
    let (after, outside) = (baked(), |plants: &[Instance]| {
        plants
            .iter()
            .filter(|it| !Area::tile([0, 0], 64.0).contains(it.position_xz()))
            .copied()
            .collect::<Vec<_>>()
    });
    assert!(
        edited.len() == first.len()
            && after.len() < first.len() - 100
            && outside(&after) == outside(&edited)
    );
    let position = |id: &str| {
        after
            .iter()
            .find(|it| Some(it.id) == Id::parse(id.trim()))
            .map(|it| it.position.map(|at| (at * 100.0).round()))
    };
    assert_eq!(
        [ids[0], ids[1], &added].map(position),
        [
            None,
            Some([10_000.0, -30.0, 10_100.0]),
            Some([100.0, 0.0, 200.0])
        ]
    );

    ok("foliage edit w.toml undo");
    assert_eq!(text("forest.csv"), forest);
    assert_ne!(
        ok("foliage edit w.toml erase --along 0,60,128,60 --radius 5"),
        "erased 0\n"
    );
    assert_ne!(
        ok("foliage edit w.toml paint pine --along 60,60 --radius 5 --spacing 1"),
        "painted 0\n"
    );
    (0..5).for_each(|_| drop(ok("foliage edit w.toml undo")));
    assert!(baked() == first);
    fs::write(
        folder.path().join("forest.csv"),
        forest.replacen("ground", "fixed", 1),
    )
    .unwrap();
    assert!(run(&folder, "foliage edit w.toml undo", 1).contains("undo would lose that"));
    ok("foliage render w.toml --eye 0,9,0 --target 60,0,60 --size 64x48 -o view.png");
    ok("export out --only foliage -o trees.glb");
    assert!(
        ok("foliage convert trees.glb -o trees.geo").contains(&format!("{} plants", first.len()))
    );
}

#[test]
fn slips_in_the_tables_are_named_with_their_lines() {
    for (more, expected) in [
        (
            "max_slop = 30",
            "w.toml:8: foliage[0].max_slop: unknown key `max_slop`, expected one of `mesh`",
        ),
        (
            "altitude = [900, 0]",
            "w.toml:8: foliage[0].altitude: 900 is above 0",
        ),
        (
            "sink = 'deep'",
            "w.toml:8: foliage[0].sink: invalid type: string \"deep\"",
        ),
        (
            "scale = [1, 2, 3, 4]",
            "w.toml:8: foliage[0].scale: invalid length 4",
        ),
        (
            "avoid = ['road']",
            "w.toml:8: foliage[0].avoid: no mask or paint layer is named \"road\"",
        ),
        ("asset = 'x'", "give either `mesh` or `asset`"),
        (
            "lods = [{ distance = 9, mesh = 'far.obj' }]",
            "w.toml:8: foliage[0].lods[0].mesh: ",
        ),
        (
            "[[exclusion]]\nspline = [[0, 0], [9, 9]]",
            "w.toml:8: exclusion[0]: give one of",
        ),
        (
            "[[exclusion]]\ncircle = [0, 0, 9]\ntypes = ['pnie']",
            "w.toml:10: exclusion[0].types: no [[foliage]] is named \"pnie\"",
        ),
        (
            "[[grass]]\nname = 'g'\nmesh = 'pine.obj'",
            "grass needs `spacing`",
        ),
    ] {
        let error = run(
            &folder_with(&format!("{WORLD}{more}\n")),
            "bake w.toml -o out",
            1,
        );
        assert!(error.contains(expected), "{more:?} gave {error}");
    }
}

#[test]
fn a_prop_clears_plants_within_its_own_outline_however_it_is_turned() {
    let mut walls = cuboid([100.0, 3.0, 1.0]);
    walls.append(&cuboid([1.0, 3.0, 100.0]));
    let mut source = plain(64.0, kind("pine", 1.0, |_| ()));
    let prop = Prop::new("", Input::memory(walls.into()), [60.0, 10.0, 128.0]);
    source.props.push_mut(prop).euler = Some([0.0, 45.0, 0.0]);
    let gap = |[x, _, z]: &[f64; 3]| {
        let [a, b] =
            [(x - 60.0) - (z - 128.0), (x - 60.0) + (z - 128.0)].map(|it| it / 2_f64.sqrt());
        let to_wall = |along: f64, across: f64| {
            ((along - 50.0).abs() - 50.0)
                .max(0.0)
                .hypot(((across - 0.5).abs() - 0.5).max(0.0))
        };
        to_wall(a, b).min(to_wall(b, a))
    };
    let kept = roots(&bake(&source));
    source.props.clear();
    let beyond = |roots: &[[f64; 3]], least: f64| roots.iter().filter(|it| gap(it) > least).count();
    let all = roots(&bake(&source));
    assert_eq!(
        (beyond(&kept, 0.49), beyond(&kept, 1.1)),
        (kept.len(), beyond(&all, 1.1))
    );
    assert!(kept.len() + 200 < all.len());
}

#[test]
fn hand_edits_of_imported_points_outlive_the_next_version_of_their_file() {
    let folder = tempfile::tempdir().unwrap();
    let (mut source, hand) = (
        plain(64.0, kind("pine", 1.0, |it| it.spacing = None)),
        folder.path().join("hand.csv"),
    );
    let mut import = |name: &str| {
        let path = folder.path().join(name);
        fs::write(&path, "id,type,x,y,z\n7,pine,20,10,20\n8,pine,40,10,40\n").unwrap();
        source.foliage_layers.imported = vec![ImportedPoints::new(Input::file(&path))];
        source.foliage_layers.hand = hand.exists().then(|| Input::file(&hand));
        (
            roots(&bake(&source)).len(),
            formats::read(&path, &Default::default()).unwrap(),
        )
    };
    let (former, id) = import("wood_v009.csv").1.former_ids[0];
    let delete = |id: Id| {
        let head = "# openacre foliage layer 1 hand\nid,type,x,y,z,qx,qy,qz,qw,sx,sy,sz,state";
        fs::write(
            &hand,
            format!("{head}\n{id},pine,20,0,20,0,0,0,1,1,1,1,deleted\n"),
        )
        .unwrap();
    };
    delete(id);
    assert_eq!(
        ["wood_v010.csv", "wood.V2.csv", "wood2.csv"].map(|it| import(it).0),
        [1, 1, 2]
    );
    // As release 0.1.0 wrote it.
    assert_eq!(former.to_string(), "i6918ec66a8681e83");
    delete(former);
    assert_eq!(import("wood_v009.csv").0, 1);
}
