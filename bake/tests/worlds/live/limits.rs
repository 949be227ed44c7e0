//! What edits may take of the disk and of memory.

use std::fs;
use std::time::{Duration, Instant};

use super::*;

#[test]
fn old_revisions_go_while_edits_come_but_not_one_that_a_reader_holds() {
    let session = Session::start(field());
    let held = session.world();
    let revisions = || {
        fs::read_dir(session.folder.path().join("out/revisions"))
            .unwrap()
            .count()
    };
    for number in 0..20 {
        let center = [5.0 * f64::from(number), 10.0, 40.0];
        session.apply(&number.to_string(), crater(center, 2.0));
    }
    let wait_for = |count: usize| {
        let deadline = Instant::now() + Duration::from_secs(120);
        while revisions() != count {
            assert!(Instant::now() < deadline, "{} files are left", revisions());
            std::thread::sleep(Duration::from_millis(20));
        }
    };
    // The current one's copy of the manifest, and the held one's with its mark.
    wait_for(3);
    assert!(held.verify(drop).is_whole());
    drop(held);
    wait_for(1);
    assert!(session.checked().verify(drop).is_whole());
}

#[test]
fn a_batch_that_would_take_gigabytes_is_refused_from_an_estimate() {
    let mut source = field();
    let mut moss = Species::new("moss", 0.5);
    // It grows nowhere by itself, so the world bakes quickly.
    moss.altitude = Some(openacre::foliage::Band::new(900.0, 999.0));
    source.foliage.push(Foliage::new(moss, model([0.2; 3])));
    let session = Session::start(source);
    let batch = |op: Value| json!({"op": "batch", "edits": vec![op; 256]});
    let brush = |op: &str, radius: f64| json!({"op": op, "center": [64, 10, 64], "radius": radius, "foliage": "moss"});
    // 256 disks of 64 m, at 2.8 plants to a square metre.
    for (op, words) in [
        ("paint_foliage", "paint about 9223756"),
        ("erase_foliage", "cover about 9223756"),
    ] {
        let reason = session.refusal(batch(brush(op, 64.0)));
        assert!(reason.contains(words), "{reason}");
    }
    let reason = session.refusal(batch(
        json!({"op": "smooth", "center": [64, 10, 64], "radius": 256}),
    ));
    assert!(reason.contains("smooth about 16777216 samples"), "{reason}");
    session.apply("small", brush("paint_foliage", 3.0));
}
