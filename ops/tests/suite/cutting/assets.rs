//! Booleans of what real assets are: open, in many parts, self-intersecting, or a terrain.

use glam::DVec3;
use openacre_ops::Operation::{Difference, Intersection, Union};
use openacre_ops::{Boolean, Mesh, Operation, Solidify, boolean, solidify};

use super::solids::*;

#[test]
fn an_open_sheet_is_trimmed_and_a_closed_part_beside_it_gets_walls() {
    let mut mesh = together(&[
        ground(4, |_, _| 0.0),
        block([1.0, 1.0, 1.0], [3.0, 2.0, 3.0]),
    ]);
    let report = boolean(
        &mut mesh,
        &block([1.5, -1.0, 1.5], [2.5, 3.0, 2.5]),
        &Boolean::default(),
    )
    .unwrap();
    mesh.validate_manifold().unwrap();
    assert!(report.trimmed_open_parts);
    assert_near(mesh.area(), 15.0 + (16.0 - 2.0 + 4.0), "area");
    assert!(
        mesh.edges()
            .all(|edge| !mesh.is_border(edge)
                || mesh.position(mesh.edge_vertices(edge)[0])[1] == 0.0)
    );
}

#[test]
fn open_and_closed_parts_are_told_apart_whichever_are_the_larger() {
    let tool = rod([1.3, 0.0, 1.4], 0.5, 5.0);
    for (side, rings) in [(3, 30), (40, 3), (40, 30)] {
        let parts = [ground(side, |_, _| 0.0), ball([1.5, 0.5, 1.5], 1.2, rings)];
        let apart = together(
            &parts
                .each_ref()
                .map(|part| combined(part, &tool, Difference)),
        );
        let at_once = combined(&together(&parts), &tool, Difference);
        assert_near(at_once.area(), apart.area(), side);
        assert_eq!(at_once.border_edge_count(), 4 * side as usize + 16);
    }
}

#[test]
fn each_of_several_overlapping_or_touching_parts_is_cut_on_its_own() {
    for seed in 0..seeds(150) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut part = |hollow: bool| {
            let low = DVec3::from(random_point(&mut random, 3.0));
            let low = if seed % 2 == 0 { low.round() } else { low };
            let solid = block(low.into(), (low + 2.0).into());
            if hollow {
                combined(
                    &solid,
                    &block((low + 0.5).into(), (low + 1.5).into()),
                    Difference,
                )
            } else {
                solid
            }
        };
        let (parts, tool) = (
            [part(true), part(false), part(true), part(false)],
            part(false),
        );
        for operation in [Difference, Intersection] {
            let apart = together(
                &parts
                    .each_ref()
                    .map(|part| combined(part, &tool, operation)),
            );
            let at_once = combined(&together(&parts), &tool, operation);
            assert_solid(
                &at_once,
                apart.volume(),
                format!("seed {seed}, {operation:?}"),
            );
            if seed % 2 == 1 {
                assert_near(
                    at_once.area(),
                    apart.area(),
                    format!("seed {seed}, {operation:?}"),
                );
            }
        }
        let united = combined(&together(&parts), &tool, Union);
        assert_solid(
            &united,
            combined(&together(&parts), &tool, Difference).volume() + 8.0,
            seed,
        );
    }
}

#[test]
fn a_tool_of_overlapping_parts_cuts_as_their_union() {
    let tool = together(&[
        block([1.0, -1.0, 1.0], [3.0, 2.0, 3.0]),
        block([2.0, -2.0, 2.0], [4.0, 3.0, 4.0]),
    ]);
    let slab = block([0.0; 3], [5.0, 1.0, 5.0]);
    assert_solid(
        &combined(&slab, &tool, Difference),
        25.0 - 7.0,
        "difference",
    );
    assert_solid(&combined(&slab, &tool, Intersection), 7.0, "intersection");
}

#[test]
fn self_intersecting_meshes_stay_closed_and_their_volumes_add_up() {
    for seed in 0..seeds(60) {
        let mut random = fastrand::Rng::with_seed(seed);
        let [target, tool] = [0.8, if seed % 2 == 0 { 0.0 } else { 0.5 }].map(|shake| {
            let mut mesh = ball(random_point(&mut random, 1.0), 1.0, 6);
            mesh.positions_mut()
                .as_flattened_mut()
                .iter_mut()
                .for_each(|x| *x += shake * random.f64());
            mesh
        });
        // A tool counts once wherever it wraps.
        let (mut solid, mut settings) = (tool.clone(), Solidify::default());
        settings.keep_cavities = true;
        solidify(&mut solid, &settings).unwrap();
        let tool = solid;
        let [union, difference, shared] =
            [Union, Difference, Intersection].map(|operation| combined(&target, &tool, operation));
        assert_solid(&shared, target.volume() - difference.volume(), seed);
        assert_solid(&union, difference.volume() + tool.volume(), seed);
        assert_solid(&difference, union.volume() - tool.volume(), seed);
    }
}

fn dig(mesh: &mut Mesh, tool: &Mesh, operation: Operation) {
    let mut settings = Boolean::from(operation);
    settings.terrain = true;
    boolean(mesh, tool, &settings).unwrap();
    mesh.validate_manifold().unwrap();
}

/// The volume between a surface and y = 0.
fn volume_below(mesh: &Mesh) -> f64 {
    let column = |at| {
        let height = mesh
            .triangle_positions(at)
            .iter()
            .map(|point| point[1])
            .sum::<f64>()
            / 3.0;
        height * mesh.triangle_normal(at)[1] * mesh.triangle_area(at)
    };
    mesh.triangles().map(column).sum()
}

#[test]
fn a_terrain_takes_craters_tunnels_and_mounds_as_the_solid_below_it_does() {
    for seed in 0..seeds(30) {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut terrain = ground(8, |x, z| 10.0 + 0.25 * x - 0.125 * z);
        let mut solid = block([0.0; 3], [8.0; 3]);
        for point in solid
            .positions_mut()
            .iter_mut()
            .filter(|point| point[1] > 0.0)
        {
            point[1] = 10.0 + 0.25 * point[0] - 0.125 * point[2];
        }
        for step in 0..20 {
            // Cuts also cross the border. Mounds stay within it.
            let (operation, low, span) = if step % 4 == 3 {
                (Union, 2.0, 4.0)
            } else {
                (Difference, 0.0, 8.0)
            };
            let [x, y, z] = random_point(&mut random, span);
            let center = DVec3::new(low + x, 7.0 + y / 2.0, low + z);
            let tool = match seed % 3 {
                0 => block((center.round() - 1.0).into(), (center.round() + 1.0).into()),
                _ => ball(center.into(), 1.5, 5),
            };
            dig(&mut terrain, &tool, operation);
            boolean(&mut solid, &tool, &operation.into()).unwrap();
            let case = format!("seed {seed}, step {step}");
            assert_near(volume_below(&terrain), solid.volume(), &case);
            let is_rim = |points: &[[f64; 3]]| {
                (0..3).any(|axis| {
                    [0.0, 8.0].iter().any(|&end| {
                        (axis, end) != (1, 8.0)
                            && points.iter().all(|point| (point[axis] - end).abs() < 1e-9)
                    })
                })
            };
            let inner = |mesh: &Mesh| {
                mesh.triangles()
                    .filter(|&at| !is_rim(&mesh.triangle_positions(at)))
                    .map(|at| mesh.triangle_area(at))
                    .sum::<f64>()
            };
            assert_near(terrain.area(), inner(&solid), &case);
            let mut borders = terrain.edges().filter(|&edge| terrain.is_border(edge));
            assert!(
                borders.all(|edge| is_rim(
                    &terrain.edge_vertices(edge).map(|end| terrain.position(end))
                )),
                "{case}"
            );
        }
    }
}

#[test]
fn what_a_tool_shares_with_a_terrain_is_a_closed_solid() {
    for (low, volume) in [
        ([1.0, -2.0, 1.0], 8.0),
        ([-1.0, -2.0, -1.0], 2.0),
        ([1.0, -9.0, 1.0], 12.0),
    ] {
        let mut sample = ground(4, |_, _| 0.0);
        dig(
            &mut sample,
            &block(low, (DVec3::from(low) + DVec3::new(2.0, 3.0, 2.0)).into()),
            Intersection,
        );
        assert_solid(&sample, volume, volume);
    }
}
