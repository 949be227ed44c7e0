//! Layers, regeneration and hand work.

use std::sync::Arc;

use openacre_foliage::formats::{layer_from_text, layer_to_text};
use openacre_foliage::{
    Area, Band, Brush, Editor, HandEdits, Id, Instance, Layer, LayerKind, Layers, Mask, Region,
    Site, Species,
};
use openacre_mesh_core::Raster;

use crate::samples::*;

const SIDE: f64 = 120.0;

/// An editor whose procedural layer is stored.
fn planted(site: &Site<'_>) -> Editor {
    let mut layers = Layers::default();
    layers.procedural = Some(Layer::new(LayerKind::Procedural));
    let mut editor = Editor::new(layers);
    editor
        .regenerate(site, &square(SIDE).into(), None, HandEdits::Keep)
        .unwrap();
    editor
}

fn all(editor: &Editor, site: &Site<'_>) -> Vec<Instance> {
    editor
        .layers()
        .plants(site, square(SIDE).grown(50.0))
        .unwrap()
}

fn random_region(random: &mut fastrand::Rng) -> Region {
    let kind = random.u8(..5);
    let mut point = || [(); 2].map(|()| random.f64() * SIDE);
    match kind {
        0 => Area::new(point(), point()).into(),
        1 => Area::tile([1, 2], 32.0).into(),
        2 => Region::polygon(&[point(), point(), point(), point(), point()]).unwrap(),
        3 => Region::circle([60.0; 2], point()[0] / 2.0).unwrap(),
        _ => Mask::new(
            "",
            Arc::new(Raster::from_u8(4, 4, (0..16).map(|_| random.u8(..)).collect()).unwrap()),
            square(SIDE),
        )
        .into(),
    }
}

/// Moves, deletes and adds some plants. Returns the ids that stand, and those that were deleted.
fn meddle(editor: &mut Editor, site: &Site<'_>, random: &mut fastrand::Rng) -> (Vec<Id>, Vec<Id>) {
    let mut plants = editor.layers().plants(site, square(SIDE)).unwrap();
    random.shuffle(&mut plants);
    plants[..30]
        .iter_mut()
        .for_each(|plant| plant.position = [random.f64() * SIDE, 60.0, random.f64() * SIDE]);
    editor.place(site, &plants[..20]).unwrap();
    let added: Vec<_> = plants[20..30]
        .iter()
        .map(|plant| editor.add(site, plant).unwrap())
        .collect();
    let deleted: Vec<_> = plants[30..50].iter().map(|plant| plant.id).collect();
    editor.delete(site, &deleted).unwrap();
    (
        plants[..20]
            .iter()
            .map(|plant| plant.id)
            .chain(added)
            .collect(),
        deleted,
    )
}

#[test]
fn regeneration_gives_the_new_plants_inside_its_region_and_changes_nothing_else() {
    let (old, ground) = (mixed(), ground_of(hills));
    let new: Vec<_> = mixed()
        .into_iter()
        .map(|it| with(it, |it| it.spacing = it.spacing.map(|it| it * 1.2)))
        .collect();
    for seed in 0..20 {
        let (mut random, before, after) = (
            fastrand::Rng::with_seed(seed),
            Site::new(seed, &old, &ground),
            Site::new(seed, &new, &ground),
        );
        let (mut editor, region, kind) = (
            planted(&before),
            random_region(&mut random),
            random.bool().then(|| random.u32(..4)),
        );
        meddle(&mut editor, &before, &mut random);
        let chosen = |plants: Vec<Instance>, is_inside: bool| -> Vec<_> {
            plants
                .into_iter()
                .filter(|it| {
                    is_inside
                        == (region.contains(it.position_xz())
                            && kind.is_none_or(|kind| kind == it.species))
                })
                .collect()
        };
        let (earlier, layers) = (all(&editor, &after), editor.layers().clone());
        let hand_edits = if seed % 2 == 0 {
            HandEdits::Discard
        } else {
            HandEdits::Keep
        };
        let changed = editor
            .regenerate(&after, &region, kind, hand_edits)
            .unwrap();
        assert!(
            chosen(all(&editor, &after), false) == chosen(earlier, false),
            "seed {seed}"
        );
        if hand_edits == HandEdits::Discard {
            assert!(
                chosen(all(&editor, &after), true) == chosen(all(&planted(&after), &after), true),
                "seed {seed}"
            );
        }
        assert!(changed == 0 || editor.undo());
        assert!(*editor.layers() == layers, "seed {seed}");
    }
}

#[test]
fn hand_edits_outlive_regeneration_whether_the_procedural_layer_is_stored_or_not() {
    let (species, ground) = (mixed(), ground_of(hills));
    let taller: Vec<_> = mixed()
        .into_iter()
        .map(|it| with(it, |it| it.scale = Band::new(1.1, 1.2)))
        .collect();
    for seed in 0..8 {
        let (mut random, site, later) = (
            fastrand::Rng::with_seed(seed),
            Site::new(seed, &species, &ground),
            Site::new(seed, &taller, &ground),
        );
        let mut editor = if seed % 2 == 0 {
            planted(&site)
        } else {
            Editor::default()
        };
        let (standing, deleted) = meddle(&mut editor, &site, &mut random);
        let among = |plants: Vec<Instance>, ids: &[Id]| {
            plants
                .into_iter()
                .filter(|it| ids.contains(&it.id))
                .collect::<Vec<_>>()
        };
        let before = among(all(&editor, &site), &standing);
        for region in [random_region(&mut random), square(SIDE).into()] {
            editor
                .regenerate(&later, &region, None, HandEdits::Keep)
                .unwrap();
            assert!(
                before.len() == 30 && among(all(&editor, &later), &standing) == before,
                "seed {seed}"
            );
            assert_eq!(among(all(&editor, &later), &deleted), [], "seed {seed}");
        }
        editor
            .regenerate(&site, &square(SIDE).into(), None, HandEdits::Discard)
            .unwrap();
        assert!(
            editor.layers().hand.entries.is_empty()
                && among(all(&editor, &site), &deleted).len() == 20,
            "seed {seed}"
        );
    }
}

#[test]
fn regenerating_five_times_then_at_twice_the_spacing_then_with_no_type_equals_a_fresh_start() {
    let forests = [
        vec![Species::new("pine", 3.0)],
        vec![Species::new("pine", 6.0)],
        vec![],
    ];
    let mut editor = planted(&Site::new(1, &forests[0], &flat));
    for forest in [0, 0, 0, 0, 0, 1, 2].map(|at| &forests[at]) {
        let site = Site::new(1, forest, &flat);
        assert_eq!(all(&editor, &site).is_empty(), forest.is_empty());
        editor
            .regenerate(&site, &square(SIDE).into(), None, HandEdits::Keep)
            .unwrap();
        assert!(editor.layers() == planted(&site).layers());
    }
    assert_eq!(editor.layers().entries().count(), 0);
}

#[test]
fn a_sunk_tree_stays_sunk_as_the_ground_moves_and_the_brush_finds_it() {
    let species = [with(Species::new("oak", 1.0), |it| it.spacing = None)];
    let (low, high) = (ground_of(hills), ground_of(|x, z| hills(x, z) + 5.0));
    let (low, high, mut editor) = (
        Site::new(1, &species, &low),
        Site::new(1, &species, &high),
        Editor::default(),
    );
    let id = editor
        .add(
            &low,
            &Instance::new(Id(0), 0, [7.0, hills(7.0, 9.0) - 0.3, 9.0]),
        )
        .unwrap();
    let depth = |editor: &Editor, site, raised: f64| {
        hills(7.0, 9.0) + raised - editor.layers().plant(site, id).unwrap().unwrap().position[1]
    };
    for (site, raised) in [(&high, 5.0), (&low, 0.0), (&high, 5.0)] {
        assert!((depth(&editor, site, raised) - 0.3).abs() < 1e-9);
    }
    assert_eq!(
        editor.erase(
            &high,
            None,
            &Brush::new(Region::circle([7.0, 9.5], 1.0).unwrap())
        ),
        Ok(1)
    );
    assert!(editor.layers().hand.entries.is_empty() && editor.undo());
    assert!((depth(&editor, &high, 5.0) - 0.3).abs() < 1e-9);
}

#[test]
fn painting_keeps_the_spacing_and_every_step_can_be_undone_and_redone() {
    let species = [with(Species::new("fern", 2.0), |it| {
        it.altitude = Some(Band::new(50.0, 60.0))
    })];
    let (site, mut editor) = (Site::new(1, &species, &flat), Editor::default());
    let (mut brush, mut history) = (
        Brush::new(Region::path(&[[20.0, 20.0], [80.0, 60.0]], 30.0).unwrap()),
        vec![Layers::default()],
    );
    brush.obeys_rules = true;
    assert_eq!(editor.paint(&site, 0, &brush), Ok(0));
    for seed in 0..4 {
        (brush.obeys_rules, brush.seed, brush.strength) = (false, seed, 0.4);
        let count = if seed < 3 {
            editor.paint(&site, 0, &brush)
        } else {
            editor.erase(&site, Some(0), &brush)
        };
        assert!(count.unwrap() > 10);
        history.push(editor.layers().clone());
        let plants = all(&editor, &site);
        assert!(
            plants
                .iter()
                .all(|a| brush.region.distance(a.position_xz()) < 1e-3
                    && plants.iter().all(|b| a == b || apart(a, b) > 1.999))
        );
    }
    assert!(
        editor
            .delete(&site, &[all(&editor, &site)[0].id, Id(5)])
            .is_err(),
        "and nothing is deleted"
    );
    assert!(
        history
            .iter()
            .rev()
            .skip(1)
            .all(|layers| editor.undo() && editor.layers() == layers)
            && !editor.undo()
    );
    assert!(
        history
            .iter()
            .skip(1)
            .all(|layers| editor.redo() && editor.layers() == layers)
            && !editor.redo()
    );
}

#[test]
fn a_layer_file_is_as_it_was_and_reads_back_exactly_even_from_a_spreadsheet() {
    let species = [with(Species::new("=old, \"gnarled\" oak", 9.0), |it| {
        it.align = 0.5
    })];
    let ground = ground_of(hills);
    let (site, mut editor) = (Site::new(1, &species, &ground), Editor::default());
    editor
        .paint(&site, 0, &Brush::new(square(40.0).into()))
        .unwrap();
    meddle(&mut editor, &site, &mut fastrand::Rng::with_seed(1));
    let (layer, text) = (&editor.layers().hand, layer_to_text(&editor.layers().hand));
    assert_eq!(
        layer_from_text(&String::from_utf8(golden("layer-v1.csv", text.as_bytes())).unwrap())
            .as_ref(),
        Ok(layer)
    );
    assert!(text.contains(",\"'=old") && text.lines().count() == layer.entries.len() + 2);
    let saved = text
        .replace(',', ";")
        .replace("old;", "old,")
        .replace('.', ",")
        .replace('\n', "\r\n")
        .replacen("hand", "hand;;;;", 1);
    assert_eq!(layer_from_text(&saved).as_ref(), Ok(layer));

    let last = text.lines().last().unwrap();
    for (damaged, expected) in [
        (text.replacen("layer 1", "layer 2", 1), "version \"2 hand\""),
        (text.replacen("ground", "grund", 1), "\"grund\" is not"),
        (format!("{text}<<<<<<< HEAD\n"), "merge conflict"),
        (
            format!("{text}{},fixed\n", last.rsplit_once(',').unwrap().0),
            "also on an earlier line",
        ),
    ] {
        let error = layer_from_text(&damaged).unwrap_err();
        assert!(
            error.line.is_some() && error.message.contains(expected),
            "{error}"
        );
    }
}
