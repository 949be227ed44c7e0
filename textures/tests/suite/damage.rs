//! Files that are cut short, changed at random, or lie about their size.

use openacre_textures::{Error, Header, decode};

use crate::encoding::{FORMATS, encoded};
use crate::samples::{Ktx2, RASTER_FORMATS, ZLIB, ZSTD, dds, etc1s, ramps, raster, uastc};

fn sound_files() -> Vec<Vec<u8>> {
    let image = ramps([8, 8]);
    let mut files = RASTER_FORMATS.map(|it| raster(&image, it)).to_vec();
    for (format, _) in FORMATS {
        let texture = encoded([8, 8], format);
        files.extend([texture.to_ktx2(), texture.to_dds()]);
    }
    let repeating = image.texels().concat().repeat(4);
    for scheme in [ZSTD, ZLIB] {
        files.push(Ktx2::new(43, [16, 16], &repeating).packed(scheme).bytes());
    }
    files.push(dds(b"DXT3", [8, 8], &repeating[..64]));
    files.push(Ktx2::new(144, [8, 8], &repeating[..64]).bytes());
    files.push(uastc([1, 2, 3]).bytes());
    files.push(uastc([1, 2, 3]).packed(ZSTD).bytes());
    files.push(etc1s(Some(255)).bytes());
    files
}

#[test]
fn a_file_that_is_cut_short_is_an_error_unless_no_texel_is_lost() {
    for (sample, file) in sound_files().iter().enumerate() {
        let whole = decode(file).unwrap();
        let is_checked_by_header = !(3..6).contains(&sample);
        for length in 0..file.len() {
            let cut = &file[..length];
            if is_checked_by_header {
                assert!(Header::read(cut).is_err(), "sample {sample} at {length}");
            }
            let is_wrong = decode(cut).is_ok_and(|image| image != whole);
            assert!(!is_wrong, "sample {sample} at {length}");
        }
    }
}

#[test]
fn a_file_that_is_changed_gives_an_error_or_an_image_of_its_stated_size() {
    let rounds = std::env::var("OPENACRE_MUTATIONS").map_or(400, |it| it.parse().unwrap());
    let mut outcomes = [0; 2];
    for (sample, file) in sound_files().iter().enumerate() {
        for seed in 0..rounds {
            let (mut random, mut file) = (fastrand::Rng::with_seed(seed), file.clone());
            for _ in 0..random.usize(1..5) {
                let at = random.usize(..file.len());
                let flipped = file[at] ^ 1 << random.u8(..8);
                file[at] = [0, 255, flipped, random.u8(..)][random.usize(..4)];
            }
            let Ok(header) = Header::read(&file) else {
                continue;
            };
            assert!(header.gpu_bytes() > 0, "sample {sample}, seed {seed}");
            // Larger ones are within the limit too, and only take longer.
            if header.size[0].saturating_mul(header.size[1]) <= 1 << 18 {
                let size = decode(&file).ok().map(|image| image.size());
                let is_right = size.is_none_or(|size| size == header.size);
                assert!(is_right, "sample {sample}, seed {seed}");
                outcomes[usize::from(size.is_some())] += 1;
            }
        }
    }
    assert!(outcomes.iter().all(|&count| count > 100), "{outcomes:?}");
}

#[test]
fn a_size_that_the_data_does_not_fill_is_an_error() {
    let huge = |scheme| Ktx2::new(109, [16_384; 2], &[0; 64]).packed(scheme).bytes();
    let dds = dds(b"DXT1", [16_384; 2], &[0; 64]);
    for file in [huge(0), huge(ZSTD), huge(ZLIB), dds] {
        assert!(matches!(decode(&file), Err(Error::Damaged(_))));
    }
}

#[test]
fn a_size_past_the_limit_is_counted_but_not_decoded() {
    let file = dds(b"DXT1", [16_388, 4], &[0; 4097 * 8]);
    assert_eq!(Header::read(&file).unwrap().gpu_bytes(), 4097 * 8);
    assert_eq!(
        decode(&file).unwrap_err().to_string(),
        "it is 16388 by 4 pixels; the limit is 16384 a side"
    );
}

#[test]
fn an_empty_huffman_table_in_basis_universal_is_an_error() {
    let outcome = decode(&etc1s(None).bytes());
    assert!(matches!(outcome, Err(Error::Damaged(_))));
}
