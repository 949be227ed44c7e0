//! Points that Houdini and others saved, and real terrain. They are not ours to ship:
//! `OPENACRE_DATA=FOLDER cargo test -p openacre-foliage --test real_data -- --ignored`

use std::path::PathBuf;

use openacre_foliage::formats::{self, Points, Settings};
use openacre_foliage::{Area, Band, HeightfieldSurface, Site, Species};
use openacre_mesh_core::heightmap;

/// The height so many samples to the right of a plant, and down from it.
type Heights<'a> = &'a dyn Fn(isize, isize) -> f32;

fn folder() -> PathBuf {
    PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("set OPENACRE_DATA")).join("points")
}

fn read(name: &str) -> Points {
    formats::read(folder().join(name), &Settings::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn every_file_of_points_imports_and_keeps_its_poses_through_each_export() {
    let scratch = tempfile::tempdir().unwrap();
    for file in folder().read_dir().unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        let points = read(&name);
        assert!(points.instances.len() >= 6, "{name}");
        for extension in ["csv", "geo", "glb"] {
            let path = scratch.path().join("out").with_extension(extension);
            formats::write(&points, &path).unwrap();
            let again = formats::read(&path, &Settings::default()).unwrap();
            for plant in &points.instances {
                let twin = again
                    .instances
                    .iter()
                    .find(|it| it.id == plant.id)
                    .expect("ids are kept");
                let cells = plant
                    .matrix()
                    .into_iter()
                    .flatten()
                    .zip(twin.matrix().into_iter().flatten());
                assert!(
                    cells.into_iter().all(|(a, b)| (a - b).abs() < 1e-4),
                    "{name} as {extension}"
                );
                assert_eq!(
                    points.types[plant.species as usize],
                    again.types[twin.species as usize]
                );
            }
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_binary_file_reads_as_its_text_twin() {
    let [text, binary] = ["simple_partanim_16_5.geo", "simple_partanim_16_5.bgeo"].map(read);
    assert_eq!((text.instances.len(), binary.instances.len()), (10, 10));
    for (a, b) in text.instances.iter().zip(&binary.instances) {
        assert_eq!(a.id, b.id);
        assert!((0..3).all(|axis| (a.position[axis] - b.position[axis]).abs() < 1e-6));
        assert!((0..4).all(|part| (a.rotation[part] - b.rotation[part]).abs() < 1e-5));
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_damaged_binary_file_is_read_or_refused_without_a_panic() {
    let bytes = std::fs::read(folder().join("simple_partanim_16_5.bgeo")).unwrap();
    for at in 0..bytes.len() {
        assert!(formats::read_bytes("cut.bgeo", &bytes[..at], &Settings::default()).is_err());
        for byte in [0x00, 0x40, 0xf8] {
            let mut damaged = bytes.clone();
            damaged[at] = byte;
            let _ = formats::read_bytes("damaged.bgeo", &damaged, &Settings::default());
        }
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn in_real_mountains_oaks_follow_the_valleys_and_pines_the_north_sides() {
    let field = heightmap::read(
        folder().with_file_name("terrain").join("bigtujunga.tif"),
        &Default::default(),
    )
    .unwrap();
    let surface = HeightfieldSurface::new(&field, [30.0; 2]);
    let mut species = [Species::new("oak", 10.0), Species::new("pine", 9.0)];
    (species[0].flow, species[0].flow_reach) = (Some(Band::new(0.4, 1.0)), 250.0);
    species[1].aspect = Some(Band::new(315.0, 45.0));
    let plants = Site::new(1, &species, &surface)
        .scatter(Area::new([12_000.0, 6000.0], [16_000.0, 10_000.0]))
        .unwrap();
    let share = |kind: u32, holds: fn(Heights<'_>) -> bool| {
        let own: Vec<_> = plants
            .iter()
            .filter(|it| it.species == kind)
            .map(|it| it.position_xz().map(|at| (at / 30.0).round() as isize))
            .collect();
        assert!(own.len() > 3000);
        own.iter()
            .filter(|[x, z]| {
                holds(&|right, down| field.get((x + right) as usize, (z + down) as usize))
            })
            .count() as f64
            / own.len() as f64
    };
    assert!(
        share(0, |at| 4.0 * at(0, 0)
            < at(-3, 0) + at(3, 0) + at(0, -3) + at(0, 3))
            > 0.95
    );
    assert!(share(1, |at| at(0, -1) < at(0, 1)) > 0.95);
}
