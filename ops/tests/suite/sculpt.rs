//! The brushes, judged by their documented falloff.

use openacre_ops::*;

use crate::samples::{assert_near, ground, with};

const CENTER: [f64; 3] = [4.0, 2.0, 4.0];

/// Each vertex's position before and after one dab.
fn dab(mut mesh: Mesh, settings: &Sculpt) -> Vec<[[f64; 3]; 2]> {
    let before = mesh.positions().to_vec();
    sculpt(&mut mesh, settings).unwrap();
    mesh.validate_manifold().unwrap();
    assert_eq!(mesh.positions().len(), before.len());
    let pairs = before.into_iter().zip(mesh.positions());
    pairs.map(|(before, &after)| [before, after]).collect()
}

#[test]
fn flattening_draws_a_slope_toward_the_plane_and_fades_out_at_the_radius() {
    let level = with!(Sculpt, brush: Brush::Flatten, center: CENTER, radius: 3.0, amount: 0.8, direction: Some([0.0, 5.0, 0.0]));
    let moves = dab(ground(8, |x, _| x / 2.0), &level);
    for &[[x, y, z], after] in &moves {
        let gap = (x - 4.0).powi(2) + (y - 2.0).powi(2) + (z - 4.0).powi(2);
        let strength = (1.0 - gap / 9.0).max(0.0).powi(2);
        assert_near(after[1], y + (2.0 - y) * 0.8 * strength, 1e-12);
        assert_eq!([after[0], after[2]], [x, z]);
    }
    assert!(moves.iter().filter(|[a, b]| a != b).count() > 10);
}

#[test]
fn flattening_with_no_direction_leaves_an_even_slope_as_it_is() {
    let settings = with!(Sculpt, brush: Brush::Flatten, center: CENTER, radius: 3.0, amount: 1.0);
    for [before, after] in dab(ground(8, |x, _| x / 2.0), &settings) {
        (0..3).for_each(|axis| assert_near(after[axis], before[axis], 1e-12));
    }
}

#[test]
fn smoothing_lowers_a_spike_by_its_share_and_never_moves_a_border() {
    let spike = |x, z| if (x, z) == (4.0, 4.0) { 2.0 } else { 0.0 };
    let settings = with!(Sculpt, brush: Brush::Smooth, center: CENTER, radius: 20.0, amount: 0.75);
    for [before, after] in dab(ground(8, spike), &settings) {
        match [before[0] - 4.0, before[2] - 4.0] {
            [0.0, 0.0] => assert_eq!(after, [4.0, 0.5, 4.0]),
            // One of its six neighbours is the spike, which is √5 m away.
            [1.0 | -1.0, 0.0] => {
                assert_near(after[1], 0.25 * (1.0 - 5.0 / 400.0f64).powi(2), 1e-12)
            }
            [x, z] if x.abs().max(z.abs()) > 1.0 => assert_eq!(after, before),
            _ => {}
        }
    }
}

#[test]
fn a_share_past_one_is_refused_for_flattening_and_smoothing() {
    for brush in [Brush::Flatten, Brush::Smooth] {
        let error = sculpt(
            &mut ground(2, |_, _| 0.0),
            &with!(Sculpt, brush: brush, amount: 1.5),
        );
        assert_eq!(
            error.unwrap_err().to_string(),
            "`amount` is 1.5, but must be from 0 to 1"
        );
    }
}
