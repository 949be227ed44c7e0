//! Which cell a thing goes to: layers, references, storeys and splits; and compression.

use fastrand::Rng;
use openacre::source::{EngineAsset, Entity, Grid, Layer, Navmesh, Prop};
use openacre::worldpart::{Channel, Channels, LayerState};
use openacre::{WorldSource, inspect::Cell};

use crate::samples::{bake, between, cells, each_cell, exported, ground, model, on_grid, try_bake};

fn holder<'a>(cells: &'a [Cell], name: &str) -> &'a Cell {
    let holds = |cell: &&Cell| cell.props.iter().chain(&cell.entities).any(|it| it == name);
    cells.iter().find(holds).unwrap()
}

fn with_props(props: &[(&str, [f64; 3])]) -> WorldSource {
    let (mut source, mesh) = (on_grid(64.0), model([2.0; 3]));
    source.terrain = Some(ground([65, 65], 2.0, |_, _| 900));
    let prop = |&(name, at): &(&str, _)| Prop::new(name, mesh.clone(), at);
    source.props = props.iter().map(prop).collect();
    source
}

#[test]
fn layers_are_declared_or_implied_and_stay_out_of_the_navmesh() {
    let mut source = with_props(&[("lamp", [9.0, 900.0, 9.0])]);
    source.navmesh = Some(Navmesh::default());
    source.props[0].layer = Some("night".into());
    let world = bake(&source);
    assert_eq!(world.layers()[0].initial, LayerState::Unloaded);
    let with_lamp = cells(&world);
    assert_eq!(holder(&with_lamp, "lamp").layer.as_deref(), Some("night"));

    source.layers.push(Layer::new("nihgt"));
    let refusal = try_bake(&source).unwrap_err();
    assert!(
        refusal.contains(r#"prop[0].layer: no [[layer]] is named "night""#),
        "{refusal}"
    );
    source.props.clear();
    assert!(
        cells(&bake(&source))
            .iter()
            .eq(with_lamp.iter().filter(|it| it.layer.is_none()))
    );
}

#[test]
fn things_that_refer_to_each_other_share_a_cell_that_nothing_else_is_in() {
    let places = [
        ("gate", [9.0, 900.0, 9.0]),
        ("bell", [500.0, 900.0, 9.0]),
        ("bush", [250.0, 900.0, 9.0]),
    ];
    let mut source = with_props(&places);
    source
        .entities
        .push(Entity::new("lever", "", [120.0, 900.0, 100.0]));
    source
        .entities
        .push(Entity::new("clock", "", [9e5, 0.0, 0.0]));
    source.entities[0].references = vec!["gate".into(), "clock".into()];
    source.entities[1].always_loaded = true;
    source.props[1].references = vec!["lever".into()];
    let world = bake(&source);
    let all = cells(&world);
    let cell = holder(&all, "gate");
    assert_eq!(
        (cell.props.join(" "), cell.entities.join(" ")),
        ("gate bell".into(), "lever".into())
    );
    assert!(cell.bounds.min[0] <= 9.0 && (502.0..503.0).contains(&cell.bounds.max[0]));
    assert!(
        cell.assets.iter().any(|it| it.kind == "SHAP"),
        "their bodies go with them"
    );
    assert_eq!(
        world.cell_id(world.find_entity("lever").unwrap().unwrap().1),
        cell.id
    );
    assert_eq!(holder(&all, "clock").grid, "always");
    assert!(world.grids()[1].always_loaded);

    // What is always loaded keeps all that it refers to loaded.
    source.entities[1].references = vec!["bush".into()];
    assert_eq!(holder(&cells(&bake(&source)), "bush").grid, "always");

    source.props[0].layer = Some("night".into());
    let refusal = try_bake(&source).unwrap_err();
    assert!(
        refusal.contains(r#"entity[0].references: "lever" and "gate" are not on the same"#),
        "{refusal}"
    );
    source.props[1].references = vec!["levre".into()];
    assert!(
        try_bake(&source)
            .unwrap_err()
            .contains(r#"prop[1].references: no prop or entity is called "levre""#)
    );
}

#[test]
fn a_name_that_many_props_share_is_referred_to_as_a_whole() {
    let place = |at: u16| {
        (
            ["post", "wire"][usize::from(at % 2)],
            [at.into(), 900.0, 9.0],
        )
    };
    let mut source = with_props(&Vec::from_iter((0..2000).map(place)));
    for wire in source.props.iter_mut().filter(|it| it.name == "wire") {
        wire.references = vec!["post".into()];
    }
    assert_eq!(holder(&cells(&bake(&source)), "post").props.len(), 2000);
    source.props[1998].layer = Some("night".into());
    assert!(
        try_bake(&source)
            .unwrap_err()
            .contains("not on the same data layer")
    );
}

#[test]
fn storeys_part_a_tower_and_a_cave_from_the_ground_between() {
    let mut source = with_props(&[
        ("cave", [9.0, 5.0, 9.0]),
        ("hall", [9.0, 901.0, 9.0]),
        ("roof", [9.0, 990.0, 9.0]),
    ]);
    source.grids[0].cell_height = Some(32.0);
    let world = bake(&source);
    assert_eq!(world.grids()[0].vertical_range, Some(256.0));
    let all = cells(&world);
    assert_eq!(all.len(), 4 + 3);
    assert!(
        all.iter()
            .all(|it| it.bounds.max[1] - it.bounds.min[1] < 2.1)
    );
}

#[test]
fn only_crowded_cells_split_and_each_part_meets_the_target() {
    for seed in 0..10 {
        let (mut source, random) = (
            with_props(&[("alone", [100.0, 900.0, 100.0])]),
            &mut Rng::with_seed(seed),
        );
        for index in 0..120 {
            let name = format!("statue {index}");
            source
                .assets
                .push(EngineAsset::new(&name, [0.0; 3], [1.0; 3], 10_000));
            let mut prop = Prop::default();
            prop.position = [
                between(random, -30.0, 60.0),
                900.0,
                between(random, 0.0, 30.0),
            ];
            (prop.name, prop.asset) = (name.clone(), Some(name));
            source.props.push(prop);
        }
        let whole = exported(&bake(&source)).nodes.len();
        source.grids[0].split_bytes = Some(100_000);
        let world = bake(&source);
        let all = cells(&world);
        for cell in &all {
            let bytes = cell.bytes + cell.assets.iter().map(|it| it.bytes).sum::<u64>();
            assert!(bytes <= 102_000, "seed {seed}: {} has {bytes}", cell.id);
            let side = 64.0 / f64::from(1 << world.cell_key(&cell.id).unwrap().depth);
            assert!(
                cell.bounds.max[0] - cell.bounds.min[0] < side + 1.1,
                "seed {seed}"
            );
        }
        assert!(
            all.len() < 60 && holder(&all, "alone").id == "near.1.1",
            "seed {seed}"
        );
        assert_eq!(exported(&world).nodes.len(), whole);
    }
}

#[test]
fn a_cell_is_left_whole_if_all_its_parts_would_need_the_same_large_asset() {
    let mut source = on_grid(64.0);
    source.grids[0].split_bytes = Some(100_000);
    source
        .assets
        .push(EngineAsset::new("oak", [0.0; 3], [1.0; 3], 5_000_000));
    for x in 0..60 {
        let mut prop = Prop::default();
        (prop.position[0], prop.asset) = (x.into(), Some("oak".into()));
        source.props.push(prop);
    }
    assert_eq!(bake(&source).cell_count(), 1);
}

#[test]
fn compression_changes_what_is_stored_but_not_what_is_read_or_charged() {
    let mut source = with_props(&[("crate", [9.0, 900.0, 9.0])]);
    source.grids = vec![Grid::new("near", 64.0, 256.0)];
    source.grids[0].hlod_levels = 1;
    let read = |source: &WorldSource| {
        let (world, mut sections) = (bake(source), Vec::new());
        each_cell(&world, |cell, _| {
            sections.extend(cell.sections().map(|it| it.bytes.to_vec()))
        });
        let sizes = cells(&world).iter().fold([0; 2], |sum, it| {
            [sum[0] + it.bytes, sum[1] + it.stored_bytes]
        });
        assert!(world.verify(drop).is_whole() && world.cell_bytes() == sizes[0]);
        (sections, sizes)
    };
    let (plain, [charged, mut larger]) = read(&source);
    for channels in [Channel::COLLISION.into(), Channels::ALL] {
        source.grids[0].compress = channels;
        let (sections, sizes) = read(&source);
        assert!(sections == plain && sizes[0] == charged && sizes[1] < larger);
        larger = sizes[1];
    }
}
