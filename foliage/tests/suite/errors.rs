//! The kinds of error that a program tells apart.

use openacre_foliage::formats::{self, Settings};
use openacre_foliage::{Area, Editor, ErrorKind, Ground, Id, Layers, Site, Species};

#[test]
fn a_missing_plant_a_missing_type_and_too_much_work_have_their_own_kinds() {
    let level = |_: [f64; 2]| Some(Ground::new(0.0, [0.0, 1.0, 0.0]));
    let species = [Species::new("pine", 4.0)];
    let site = Site::new(1, &species, &level);
    let deleted = Editor::new(Layers::default()).delete(&site, &[Id(1)]);
    assert_eq!(deleted.unwrap_err().kind, ErrorKind::NoSuchPlant);
    assert_eq!(
        site.species_named("oak").unwrap_err().kind,
        ErrorKind::NoSuchSpecies
    );
    let scattered = site.scatter(Area::new([0.0; 2], [1e6; 2]));
    assert_eq!(scattered.unwrap_err().kind, ErrorKind::TooLarge);
}

#[test]
fn a_missing_file_can_be_told_from_a_malformed_or_an_unknown_one() {
    let (folder, settings) = (tempfile::tempdir().unwrap(), Settings::default());
    let missing = formats::read(folder.path().join("trees.csv"), &settings).unwrap_err();
    assert_eq!(missing.kind, ErrorKind::Io(std::io::ErrorKind::NotFound));
    for (name, kind) in [
        ("trees.csv", ErrorKind::Invalid),
        ("trees.glb", ErrorKind::Invalid),
        ("trees.xyz", ErrorKind::Unsupported),
        ("trees.bgeo.gz", ErrorKind::Unsupported),
    ] {
        let error = formats::read_bytes(name, b"nonsense", &settings).unwrap_err();
        assert_eq!(error.kind, kind, "{name}");
    }
}
