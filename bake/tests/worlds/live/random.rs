//! Random edits from several clients at once.

use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use openacre_client::{Client, Event, Settings};
use openacre_streamd::Server;

use openacre::source::{Area, Lake, Layer, Repeat, River, Road};
use openacre::worldpart::LayerState;

use super::*;
use crate::samples::between;

/// Half of them lie on the lattice of the cells, where faces are flush and corners meet.
pub(super) fn random_op(random: &mut Rng, earlier: &[String]) -> Value {
    let is_flush = random.bool();
    let mut number = |low, high| {
        Some(between(random, low, high))
            .map(|it| {
                if is_flush {
                    (it / 2.0).round() * 2.0
                } else {
                    it
                }
            })
            .unwrap()
    };
    let (at, size) = (
        [number(20.0, 108.0), number(7.0, 15.0), number(20.0, 108.0)],
        number(2.0, 9.0),
    );
    let far = [at[0] + size, at[1] + size / 2.0, at[2] + number(2.0, 9.0)];
    let shape = match random.u8(..3) {
        0 => json!({"box": {"min": at, "max": far}}),
        1 => json!({"sphere": {"center": at, "radius": size}}),
        _ => json!({"cylinder": {"start": at, "end": far, "radius": 2}}),
    };
    let prop = ["crate", "twin", "p0", "p1"][random.usize(..4)];
    let layer = ["", "roads"][random.usize(..2)];
    let brushes = [
        "raise",
        "lower",
        "flatten",
        "smooth",
        "paint",
        "paint_foliage",
        "erase_foliage",
        "regenerate_foliage",
    ];
    match random.u8(..20) {
        0..5 => json!({"op": "subtract", "shape": shape, "layer": layer}),
        5..7 => json!({"op": "add", "shape": shape}),
        7..13 => {
            json!({"op": brushes[random.usize(..8)], "center": at, "radius": size * 1.5, "height": 2, "paint": "gravel", "foliage": "pine"})
        }
        13 => {
            json!({"op": "road", "layer": "roads", "points": [at, [at[2], 11, at[0] + 1.0]], "width": 4, "paint": "gravel"})
        }
        14 => json!({"op": "place", "prop": prop, "like": "crate", "position": at}),
        15 => json!({"op": "move", "prop": prop, "position": at}),
        16 => json!({"op": (["remove", "fracture"][random.usize(..2)]), "prop": prop, "pieces": 3}),
        17 => {
            json!({"op": "batch", "edits": [random_op(random, earlier), random_op(random, earlier)]})
        }
        18 if !earlier.is_empty() => {
            json!({"op": "undo", "edit": earlier[random.usize(..earlier.len())]})
        }
        _ => json!({"op": "switch_layer", "name": "roads", "on": random.u8(..4) > 0}),
    }
}

pub(super) fn poll_until(
    client: &mut Client,
    mut is_done: impl FnMut(&Client, Vec<Event>) -> bool,
) {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        let events = client.poll();
        if is_done(client, events) {
            return;
        }
        assert!(Instant::now() < deadline, "it never ended");
        client.wait(Duration::from_millis(50));
    }
}

/// Returns how many of its edits were taken.
fn play(client: &mut Client, name: &str, random: &mut Rng, count: usize) -> usize {
    let mut taken = Vec::new();
    for number in 0..count {
        client.edit(edit(&format!("{name}/{number}"), random_op(random, &taken)));
        poll_until(client, |client, events| {
            let active: Vec<_> = client.active_cells().map(|it| it.id()).collect();
            assert_eq!(
                active
                    .iter()
                    .collect::<std::collections::BTreeSet<_>>()
                    .len(),
                active.len(),
                "a cell is shown twice"
            );
            events.into_iter().any(|event| match event {
                Event::Edited(edited) => {
                    assert!(
                        edited
                            .warnings
                            .iter()
                            .all(|it| it.contains("is kept") || it.contains("no cell")),
                        "{:?}",
                        edited.warnings
                    );
                    taken.push(edited.id);
                    true
                }
                Event::Error(fault) => fault.edit.is_some() || panic!("{fault}"),
                _ => false,
            })
        });
    }
    taken.len()
}

/// Adds all that follows the ground as it is edited, and all that the world file shapes it with.
pub(super) fn landscape(source: &mut WorldSource) {
    let road = source.roads.push_mut(Road::default());
    road.points = [[10.0, 70.0], [60.0, 90.0], [120.0, 60.0]]
        .map(Into::into)
        .into();
    (road.paint, road.area) = (Some("gravel".into()), Some(Area::Type(2)));
    let post = road.repeat.push_mut(Repeat::default());
    (post.mesh, post.spacing, post.offset) = (Some(model([1.0; 3])), 9.0, 4.0);
    source.rivers.push_mut(River::default()).points =
        [[90.0, 5.0], [100.0, 120.0]].map(Into::into).into();
    source.lakes.push_mut(Lake::default()).level = Some(8.6);
    for (prop, at) in source.props[1..3].iter_mut().zip([40.0, 75.0]) {
        (prop.position, prop.on_ground) = ([at, 0.0, 50.0], true);
    }
    let pine = &mut source.foliage[0].species;
    (pine.on_props, pine.on_dug_ground) = (vec!["wall".into(), "crate".into()], true);
    pine.avoid = vec!["gravel".into()];
}

fn check(seed: u64, count: usize) {
    let mut source = wooded_field();
    let hills = ground([65, 65], 2.0, |x, z| {
        (1000.0 + 200.0 * (x as f64 / 5.0).sin() * (z as f64 / 7.0).cos()) as u16
    });
    let terrain = source.terrain.as_mut().unwrap();
    if seed % 2 == 1 {
        (terrain.heightmap, terrain.height_scale) = (hills.heightmap, Some(0.01));
    }
    if seed % 2 == 1 {
        landscape(&mut source);
    }
    // The navmesh then has variants, which edits must keep true as well.
    for (x, layer) in [(40.0, "siege"), (44.0, "market")] {
        let fence = Prop::new(layer, model([1.0, 7.0, 60.0]), [x, 7.0, 30.0]);
        let mut layer = Layer::new(layer);
        layer.state = LayerState::Active;
        source.props.push_mut(fence).layer = Some(layer.name.clone());
        source.layers.push(layer);
    }
    // With many tiles in a cell, an edit keeps some.
    source.navmesh.as_mut().unwrap().settings.tile_size = (!seed.is_multiple_of(3)).then_some(8.0);
    let Session {
        live,
        source,
        folder,
    } = Session::start(source);
    let live = Arc::new(live);
    let mut server = Server::bind(
        live.caught_up().unwrap(),
        &["127.0.0.1:0".parse().unwrap()],
        &Default::default(),
    )
    .unwrap();
    server.allow_edits(live.clone());
    let (address, running, settings) = (
        server.addresses()[0].clone(),
        server.spawn().unwrap(),
        Settings::default(),
    );
    let remote = || Client::connect(address.clone(), &settings).unwrap();
    let mut clients = [
        remote(),
        remote(),
        Client::in_process_live(live.clone(), &settings).unwrap(),
    ];
    let taken: usize = std::thread::scope(|scope| {
        let threads = clients.iter_mut().zip(0..).map(|(client, number)| {
            client.set_observer("player", [64.0, 10.0, 64.0]).unwrap();
            scope.spawn(move || {
                play(
                    client,
                    &number.to_string(),
                    &mut Rng::with_seed(seed * 3 + number),
                    count,
                )
            })
        });
        threads
            .collect::<Vec<_>>()
            .into_iter()
            .map(|it| it.join().unwrap())
            .sum()
    });
    let (world, context) = (live.caught_up().unwrap(), format!("seed {seed}"));
    assert!(
        taken > count && live.list(0, 0).unwrap().total == taken as u64,
        "{context}: {taken}"
    );
    assert_same_cells(&world, &bake(&source), &context);
    super::operations::assert_no_cracks(&world, &context);
    let detailed: BTreeMap<_, _> = cells(&world)
        .into_iter()
        .filter(|it| it.level == 0)
        .map(|it| (it.id, it.hash))
        .collect();
    for client in &mut clients {
        poll_until(client, |client, _| {
            client
                .active_cells()
                .map(|it| (it.id().to_owned(), it.hash()))
                .collect::<BTreeMap<_, _>>()
                == detailed
        });
    }
    drop((clients, running, live));
    assert_same_cells(
        &Session::resume(source, folder).world(),
        &world,
        &format!("{context}, from checkpoints"),
    );
}

#[test]
fn every_client_ends_with_the_cells_of_a_fresh_bake() {
    (0..2).for_each(|seed| check(seed, 20));
}

#[test]
#[ignore = "takes minutes"]
fn so_they_do_for_many_seeds() {
    (2..40).for_each(|seed| check(seed, 30));
}
