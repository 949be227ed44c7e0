//! Ground and props that are dug again and again.

use std::collections::BTreeSet;

use fastrand::Rng;
use glam::DVec3;

use super::*;
use crate::samples::{between, each_cell};

/// Rough ground of 32 m in four cells, with its corner at x = z = `corner`.
fn rough_ground(corner: f64) -> WorldSource {
    let (mut source, mut random) = (on_grid(16.0), Rng::with_seed(7));
    let terrain = source
        .terrain
        .insert(ground([33, 33], 1.0, |_, _| random.u16(990..1010)));
    (terrain.origin, terrain.height_scale) = ([corner; 2], Some(0.01));
    source
}

/// The edges of the drawn ground that no other triangle has the very same ends of, but for its rim.
fn unmatched_edges(world: &World, rim: [f64; 2]) -> Vec<[[f64; 3]; 2]> {
    let mut balance = BTreeMap::<_, i32>::new();
    each_cell(world, |cell, drawing| {
        let Some(patch) = drawing.terrain else { return };
        for corners in patch.triangles() {
            let at = corners.map(|it| {
                [0, 1, 2].map(|axis| {
                    (cell.origin()[axis] + f64::from(patch.position(it)[axis])).to_bits()
                })
            });
            for (from, to) in (0..3).map(|it| (at[it], at[(it + 1) % 3])) {
                *balance.entry([from.min(to), from.max(to)]).or_default() += from.cmp(&to) as i32;
            }
        }
    });
    // A box's edge can pass exactly through a sample, which then splits it on one side only. It is still
    // closed if as much of that line along an axis is walked one way as the other.
    for axis in 0..3 {
        let across = |at: [u64; 3]| [1, 2].map(|it| at[(axis + it) % 3]);
        let line = |&[a, b]: &[[u64; 3]; 2]| Some(across(a)).filter(|it| *it == across(b));
        let mut walked = BTreeMap::<_, f64>::new();
        for (ends, &count) in balance.iter().filter(|it| line(it.0).is_some()) {
            let [from, to] = ends.map(|it| f64::from_bits(it[axis]));
            *walked.entry(line(ends)).or_default() += f64::from(count) * (to - from);
        }
        balance.retain(|ends, _| walked.get(&line(ends)) != Some(&0.0));
    }
    let open = (balance.into_iter().filter(|it| it.1 != 0))
        .map(|it| it.0.map(|it| it.map(f64::from_bits)));
    let is_rim = |[a, b]: &[[f64; 3]; 2]| {
        [0, 2]
            .iter()
            .any(|&it| a[it] == b[it] && rim.contains(&a[it]))
    };
    open.filter(|it| !is_rim(it)).collect()
}

fn assets(world: &World) -> BTreeSet<ContentHash> {
    let mut all = BTreeSet::new();
    each_cell(world, |cell, _| {
        all.extend(cell.assets().iter().map(|it| it.hash()))
    });
    all
}

fn check_borders(seed: u64, corner: f64) {
    let (session, mut random) = (Session::start(rough_ground(corner)), Rng::with_seed(seed));
    for number in 0..40 {
        let mut near = |middle: f64, reach: f64| middle + between(&mut random, -reach, reach);
        let at = [
            near(corner + 16.0, 4.0),
            near(10.0, 1.0),
            near(corner + 16.0, 4.0),
        ];
        let (far, radius) = (at.map(|it| near(it + 1.5, 1.0)), near(1.0, 0.5));
        let shape = match random.u8(..5) {
            0 => json!({"box": {"min": at.map(f64::floor), "max": far.map(f64::ceil)}}),
            1 => json!({"cylinder": {"start": at, "end": far, "radius": radius}}),
            _ => json!({"sphere": {"center": at, "radius": radius}}),
        };
        let fields = match random.u8(..8) {
            0 => json!({"op": "raise", "center": at, "radius": 4, "height": 0.4}),
            1 => json!({"op": "add", "shape": shape}),
            _ => json!({"op": "subtract", "shape": shape}),
        };
        session.apply(&number.to_string(), fields);
    }
    session.apply("undo", json!({"op": "undo", "edit": "20"}));
    let open = unmatched_edges(&session.checked(), [corner, corner + 32.0]);
    assert!(
        open.is_empty(),
        "seed {seed} at {corner}: {} edges, such as {:?}",
        open.len(),
        &open[..open.len().min(4)]
    );
}

#[test]
fn every_edge_meets_its_twin_to_the_bit_even_131_km_from_the_origin() {
    for (seed, corner) in [
        (0, 0.0),
        (1, 131_072.0),
        (2, 131_056.0),
        (3, -131_104.0),
        (13, 131_072.0),
    ] {
        check_borders(seed, corner);
    }
}

#[test]
#[ignore = "takes minutes"]
fn so_it_does_for_many_seeds() {
    (4..100).for_each(|seed| check_borders(seed, [0.0, 131_072.0][seed as usize % 2]));
}

#[test]
fn a_pit_keeps_to_its_tolerance_with_far_fewer_triangles_than_an_exact_one() {
    let mut random = Rng::with_seed(1);
    let center = |_| {
        [(42.0, 50.0), (8.5, 10.0), (42.0, 50.0)].map(|(low, high)| between(&mut random, low, high))
    };
    let centers = Vec::from_iter((0..60).map(center));
    let [exact, loose] = [Some(0.0), None].map(|tolerance| {
        let session = Session::start(field());
        let digs = centers.iter().map(|&at| {
            let mut dig = crater(at, 0.75);
            dig["tolerance"] = json!(tolerance);
            dig
        });
        session.apply("pit", json!({"op": "batch", "edits": Vec::from_iter(digs)}));
        surface(&session.checked(), true)
    });
    let own = |ground: &IndexedMesh| ground.triangles.len() - 2 * 64 * 64;
    assert!(
        own(&loose) * 3 < own(&exact),
        "{} of {}",
        own(&loose),
        own(&exact)
    );
    // How far each corner and middle of a triangle under the ground lies outside the nearest ball.
    let gaps = loose.triangles.iter().flat_map(|corners| {
        let [a, b, c] = corners.map(|it| DVec3::from(loose.positions[it as usize]));
        let points = [a, (a + b + c) / 3.0].into_iter().filter(|it| it.y < 9.999);
        points.map(|point| {
            (centers.iter().map(|&it| point.distance(it.into()) - 0.75)).fold(f64::MAX, f64::min)
        })
    });
    let [least, most] = gaps.fold([0.0_f64; 2], |[least, most], gap| {
        [least.min(gap), most.max(gap)]
    });
    // The tolerance holds at corners and edges, and a ball's own triangles lie up to 3% of its radius inside it.
    assert!(
        least > -1.5 * 0.06 - 0.03 * 0.75 && most < 0.06,
        "from {least} to {most}"
    );
}

#[test]
fn digging_one_spot_for_ever_piles_up_no_triangles_in_the_ground_or_in_a_prop() {
    let (session, mut random) = (Session::start(field()), Rng::with_seed(2));
    let counts = [0, 1, 2, 3].map(|round| {
        let mut near = |at: f64| at + between(&mut random, -0.03, 0.03);
        let digs = (0..25).map(|_| crater([63.0, 10.0, 42.0].map(&mut near), 0.75));
        session.apply(
            &round.to_string(),
            json!({"op": "batch", "edits": Vec::from_iter(digs)}),
        );
        let world = session.world();
        [(true, 2 * 64 * 64), (false, 36)]
            .map(|(kind, plain)| surface(&world, kind).triangles.len() - plain)
    });
    let [first, .., last] = counts;
    assert!(
        (0..2).all(|it| first[it] > 20 && last[it] < first[it] * 3 / 2),
        "{counts:?}"
    );
    session.checked();
}

#[test]
fn a_dig_among_many_replaces_only_the_assets_round_it_and_its_undo_brings_them_back() {
    let (session, mut random) = (Session::start(field()), Rng::with_seed(3));
    let dig = |number: u32| {
        let z = between(&mut random, 34.0, 62.0);
        match number % 2 {
            0 => crater([between(&mut random, 34.0, 60.0), 9.8, z], 0.75),
            _ => crater([63.0, between(&mut random, 11.0, 15.0), z], 0.6),
        }
    };
    session.apply(
        "many",
        json!({"op": "batch", "edits": Vec::from_iter((0..250).map(dig))}),
    );
    let before = session.world();
    assert!(assets(&before).len() > 25);
    let pieces = cells(&before)
        .into_iter()
        .flat_map(|it| it.props)
        .filter(|it| it == "wall");
    assert!(pieces.count() > 2);
    for (id, at, most) in [
        ("ground", [41.0, 9.5, 41.0], 1),
        ("wall", [63.0, 14.0, 36.0], 4),
    ] {
        session.apply(id, crater(at, 0.7));
        let new = assets(&session.world())
            .difference(&assets(&before))
            .count();
        assert!((1..=most).contains(&new), "{id}: {new}");
        session.apply(&format!("not {id}"), json!({"op": "undo", "edit": id}));
        assert_same_cells(&session.world(), &before, id);
    }
    session.checked();
}

#[test]
fn a_light_edit_passes_a_heavy_one_unless_it_bears_on_that() {
    let session = Session::start(wooded_field());
    let answers = session.together([
        ("heavy", crater([10.0, 10.0, 10.0], 17.0)),
        ("beside it", crater([20.0, 10.0, 27.0], 1.0)),
        ("its undo", json!({"op": "undo", "edit": "beside it"})),
        ("heavy", crater([10.0, 10.0, 10.0], 17.0)),
        ("far away", crater([126.0, 10.0, 126.0], 1.0)),
    ]);
    let numbers = answers.map(|it| (it.number, it.repeated));
    assert_eq!(
        numbers,
        [(2, false), (3, false), (4, false), (2, true), (1, false)]
    );
    session.checked();
}
