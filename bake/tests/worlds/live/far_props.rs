//! What a cut prop looks like from afar.

use std::collections::BTreeSet;

use openacre::source::Input;
use openacre_client::drawing::Camera;

use super::*;

/// The edges that no triangle runs back along. Each piece has rounded its positions in its own way.
fn open_edges(mesh: &IndexedMesh) -> usize {
    let sides = mesh
        .triangles
        .iter()
        .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]]);
    let sides = Vec::from_iter(sides.map(|it| it.map(|it| mesh.positions[it as usize])));
    let bits = |side: [[f64; 3]; 2]| side.map(|it| it.map(f64::to_bits));
    let all = BTreeSet::from_iter(sides.iter().map(|&it| bits(it)));
    let left = Vec::from_iter(sides.iter().filter(|&&[a, b]| !all.contains(&bits([b, a]))));
    let is_near = |a: [f64; 3], b: [f64; 3]| (0..3).all(|it| (a[it] - b[it]).abs() < 1e-4);
    let is_met =
        |[a, b]: [[f64; 3]; 2]| left.iter().any(|it| is_near(it[0], b) && is_near(it[1], a));
    left.iter().filter(|it| !is_met(***it)).count()
}

#[test]
fn a_cut_prop_has_lods_whose_pieces_still_meet() {
    let mut ball = openacre::ops::Sphere::default();
    (ball.radius, ball.segments, ball.rings) = (4.0, 96, 48);
    let ball = openacre::ops::sphere(&ball).unwrap().to_indexed();
    let mut source = on_grid(64.0);
    source.props = vec![Prop::new("dome", Input::memory(ball.into()), [30.0; 3])];
    let mut bare = source.clone();
    bare.detail.lods = false;
    let [with_lods, without] = [source, bare].map(|source| {
        let session = Session::start(source);
        session.apply("first", crater([34.0, 30.1, 30.2], 1.5));
        session.apply("second", crater([30.3, 34.0, 30.1], 1.0));
        let world = session.checked();
        [5.0, 12.0, 40.0, 150.0].map(|distance| {
            let mut settings = export::Settings::default();
            settings.camera = Some(Camera::all_round([30.0 + distance, 30.0, 30.0]));
            settings.range_scale = 8.0;
            let seen = export::to_scene(&world, &settings).unwrap();
            let seen = seen.flatten().unwrap();
            assert_eq!(open_edges(&seen), 0, "from {distance} m");
            seen.triangles.len()
        })
    });
    assert!(without.iter().all(|&it| it > 8000), "{without:?}");
    assert!(with_lods.is_sorted_by(|a, b| a >= b), "{with_lods:?}");
    assert!((50..1500).contains(&with_lods[3]), "{with_lods:?}");
}
