//! Mip chains.

use openacre_textures::{Alpha, Bitmap, Role, Settings, mip_chain};

use crate::samples::{bitmap, ramps, settings};

fn mean_of(texels: [[u8; 4]; 2], role: Role, alpha: Alpha) -> [u8; 4] {
    let pair = Bitmap::new([2, 1], texels.to_vec()).unwrap();
    mip_chain(pair, &settings(role, alpha)).unwrap()[1].texels()[0]
}

#[test]
fn colour_is_averaged_as_light_and_data_as_numbers() {
    let pair = [[0, 40, 255, 0], [255, 40, 1, 100]];
    let color = mean_of(pair, Role::Color, Alpha::Opaque);
    assert_eq!(color, [188, 40, 188, 255]);
    let data = mean_of(pair, Role::Data, Alpha::Separate);
    assert_eq!(data, [128, 40, 128, 50]);
}

#[test]
fn clear_texels_lend_no_colour_but_keep_their_own() {
    let blend = |pair| mean_of(pair, Role::Color, Alpha::Blend);
    assert_eq!(
        blend([[0, 200, 0, 254], [255, 0, 255, 0]]),
        [0, 200, 0, 127]
    );
    assert_eq!(blend([[9, 200, 70, 0]; 2]), [9, 200, 70, 0]);
}

#[test]
fn normals_have_unit_length_at_every_level() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise = bitmap([21, 13], |_, _| [0; 4].map(|_| random.u8(..)));
    for level in mip_chain(noise, &settings(Role::Normal, Alpha::Opaque)).unwrap() {
        for texel in level.texels() {
            let [x, y, z, _] = texel.map(|it| f64::from(it) / 127.5 - 1.0);
            assert!((x.hypot(y).hypot(z) - 1.0).abs() < 0.007, "{texel:?}");
        }
    }
    let opposed = [[0, 127, 127, 255], [255, 128, 128, 255]];
    let flat = mean_of(opposed, Role::Normal, Alpha::Opaque);
    assert_eq!(flat, [128, 128, 255, 255]);
}

#[test]
fn any_size_halves_as_a_gpu_expects_and_keeps_its_mean() {
    for seed in 0..100 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut size = [random.usize(1..40), random.usize(1..40)];
        let image = bitmap(size, |_, _| [random.u8(..); 4]);
        let mean = |image: &Bitmap| {
            let sum: f64 = image.texels().iter().map(|it| f64::from(it[0])).sum();
            sum / image.texels().len() as f64
        };
        let chain = mip_chain(image.clone(), &settings(Role::Data, Alpha::Separate)).unwrap();
        assert_eq!(chain[0], image, "seed {seed}");
        for (at, level) in chain.iter().enumerate() {
            assert_eq!(level.size(), size, "seed {seed}");
            assert_eq!(size == [1, 1], at + 1 == chain.len(), "seed {seed}");
            assert!((mean(level) - mean(&image)).abs() < 0.51, "seed {seed}");
            size = size.map(|side| (side / 2).max(1));
        }
    }
}

#[test]
fn thin_leaves_keep_their_coverage() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut texels = vec![[40, 120, 30, 0]; 256 * 256];
    for _ in 0..1200 {
        let start = random.usize(..256 * 244);
        (0..12).for_each(|step| texels[start + step * 257][3] = random.u8(200..));
    }
    let leaves = Bitmap::new([256, 256], texels).unwrap();
    for cutoff in [0.3, 0.5, 0.75] {
        let share = |level: &Bitmap| {
            let is_drawn = |it: &&[u8; 4]| f32::from(it[3]) / 255.0 >= cutoff;
            level.texels().iter().filter(is_drawn).count() as f64 / level.texels().len() as f64
        };
        let chain = |alpha| mip_chain(leaves.clone(), &settings(Role::Color, alpha)).unwrap();
        assert!(share(&chain(Alpha::Blend)[4]) < share(&leaves) / 3.0);
        for level in chain(Alpha::Mask(cutoff)) {
            let slack = 0.02 + 1.0 / level.texels().len() as f64;
            let error = share(&level) - share(&leaves);
            assert!(error.abs() < slack, "{level:?} at {cutoff}: {error}");
            assert!(share(&level) > 0.0, "{level:?} at {cutoff}");
        }
    }
}

#[test]
fn a_mask_leaves_solid_and_empty_images_as_they_are() {
    for alpha in [0, 255] {
        for cutoff in [0.0, 0.5, 1.0] {
            let pair = [[1, 2, 3, alpha]; 2];
            assert_eq!(mean_of(pair, Role::Color, Alpha::Mask(cutoff)), pair[0]);
        }
    }
}

#[test]
fn a_largest_size_drops_the_finer_levels() {
    let mut settings = Settings::default();
    let full = mip_chain(ramps([64, 16]), &settings).unwrap();
    settings.max_side = Some(20);
    let capped = mip_chain(ramps([64, 16]), &settings).unwrap();
    assert_eq!(capped.len(), full.len() - 2);
    for (capped, full) in capped.iter().zip(&full[2..]) {
        assert!(capped.psnr(full, 0..4) > 60.0);
    }
}

#[test]
fn bad_settings_and_sizes_are_refused() {
    let mut none = Settings::default();
    none.max_side = Some(0);
    for bad in [none, settings(Role::Color, Alpha::Mask(f32::NAN))] {
        assert!(mip_chain(ramps([2, 2]), &bad).is_err());
    }
    assert!(Bitmap::new([0, 0], Vec::new()).is_err());
    assert!(Bitmap::new([usize::MAX, 2], vec![[0; 4]]).is_err());
}
