//! Real textures, from the folder that `OPENACRE_DATA` names. `--nocapture` shows the figures.

use std::path::PathBuf;

use openacre_textures::{Alpha, Bitmap, Role, Settings, Texture, decode, mip_chain};

fn image(path: &str) -> Bitmap {
    let folder =
        PathBuf::from(std::env::var_os("OPENACRE_DATA").expect("OPENACRE_DATA is not set"));
    decode(&std::fs::read(folder.join(path)).unwrap()).unwrap()
}

fn settings(role: Role, alpha: Alpha) -> Settings {
    let mut settings = Settings::default();
    (settings.role, settings.alpha) = (role, alpha);
    settings
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn a_basis_texture_looks_like_its_source() {
    let psnr = image("formats/soil.ktx2").psnr(&image("formats/soil.png"), 0..3);
    println!("{psnr:.1} dB");
    assert!(psnr > 28.0);
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn encoded_textures_keep_their_stated_psnr() {
    let ship = |part| format!("art/ship/textures/dutch_ship_medium_{part}_1k.jpg");
    for (path, role, least) in [
        (ship("hull_diff"), Role::Color, 38.7),
        (ship("sails_diff"), Role::Color, 40.3),
        ("art/ground/soil_color.jpg".into(), Role::Color, 30.3),
        ("art/ground/cliff_color.jpg".into(), Role::Color, 34.8),
        ("kit/citybits_texture.png".into(), Role::Color, 42.7),
        (ship("hull_nor_gl"), Role::Normal, 40.5),
        ("art/ground/cliff_normal.jpg".into(), Role::Normal, 40.2),
        (ship("hull_arm"), Role::Data, 39.2),
        (ship("rigging_arm"), Role::Data, 42.7),
    ] {
        let (source, settings) = (image(&path), settings(role, Alpha::Opaque));
        let texture = Texture::encode(&source, &settings).unwrap();
        let top = mip_chain(source, &settings).unwrap().remove(0);
        let channels = if role == Role::Normal { 2 } else { 3 };
        let psnr = texture.decode_level(0).unwrap().psnr(&top, 0..channels);
        println!("{path}: {:?}, {psnr:.1} dB", texture.format());
        assert!(psnr > least, "{path}: {psnr}");
    }
}

#[test]
#[ignore = "needs OPENACRE_DATA"]
fn leaves_keep_their_coverage_through_encoding() {
    let percent = |level: &Bitmap| {
        let drawn = level.texels().iter().filter(|it| it[3] >= 128).count();
        100.0 * drawn as f64 / level.texels().len() as f64
    };
    for tree in ["aspen", "oak", "pine"] {
        let source = image(&format!("art/trees/{tree}_color.png"));
        let texture = Texture::encode(&source, &settings(Role::Color, Alpha::Mask(0.5))).unwrap();
        let levels: Vec<_> = (0..7).map(|at| texture.decode_level(at).unwrap()).collect();
        let [color, alpha] = [0..3, 3..4].map(|channels| levels[0].psnr(&source, channels));
        let full = percent(&source);
        println!("{tree}: colour {color:.1} dB, alpha {alpha:.1} dB; covers {full:.1}%");
        assert!(color > 37.0 && alpha > 38.0, "{tree}");
        for level in levels {
            assert!((percent(&level) - full).abs() < 1.5, "{tree}: {level:?}");
        }
    }
}
