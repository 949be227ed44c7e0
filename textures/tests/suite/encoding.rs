//! GPU formats, read back by another library than the one that encodes them.

use openacre_textures::{Alpha, Format, Header, Mips, Role, Settings, Texture, decode, mip_chain};

use crate::samples::{bitmap, ramps, settings};

/// Each with the number of channels that it holds.
pub(crate) const FORMATS: [(Format, usize); 6] = [
    (Format::Rgba8, 4),
    (Format::Bc1, 3),
    (Format::Bc3, 4),
    (Format::Bc4, 1),
    (Format::Bc5, 2),
    (Format::Bc7, 4),
];

pub(crate) fn encoded(size: [usize; 2], format: Format) -> Texture {
    let mut settings = settings(Role::Color, Alpha::Blend);
    settings.format = Some(format);
    Texture::encode(&ramps(size), &settings).unwrap()
}

#[test]
fn the_format_follows_the_role_and_the_alpha_that_is_used() {
    let (clear, opaque) = (ramps([8, 8]), bitmap([8, 8], |_, _| [255; 4]));
    for (image, role, alpha, format) in [
        (&clear, Role::Color, Alpha::Opaque, Format::Bc1),
        (&opaque, Role::Color, Alpha::Mask(0.5), Format::Bc1),
        (&clear, Role::Color, Alpha::Mask(0.5), Format::Bc7),
        (&clear, Role::Normal, Alpha::Opaque, Format::Bc5),
        (&clear, Role::Normal, Alpha::Separate, Format::Bc7),
        (&opaque, Role::Data, Alpha::Opaque, Format::Bc7),
    ] {
        let texture = Texture::encode(image, &settings(role, alpha)).unwrap();
        assert_eq!(texture.format(), format, "{role:?} with {alpha:?}");
        assert_eq!(texture.is_srgb(), role == Role::Color);
    }
    let mut hdr = Settings::default();
    hdr.format = Some(Format::Bc6h);
    assert!(Texture::encode(&opaque, &hdr).is_err());
}

#[test]
fn every_level_of_every_format_is_close_to_its_source() {
    let chain = mip_chain(ramps([44, 20]), &settings(Role::Color, Alpha::Blend)).unwrap();
    for (format, channels) in FORMATS {
        let texture = encoded([44, 20], format);
        for (at, level) in chain.iter().enumerate() {
            // Each halving makes the ramps twice as steep.
            let least = (36.0 - 6.0 * at as f64).max(24.0);
            let psnr = texture.decode_level(at).unwrap().psnr(level, 0..channels);
            assert!(psnr > least, "{format:?}, level {at}: {psnr}");
        }
        assert_eq!(texture.decode_level(chain.len()), None);
    }
}

#[test]
fn opaque_images_stay_opaque() {
    // Flat blocks give BC1 equal endpoints, with which one of its codes means clear.
    let flat = bitmap([64, 64], |x, y| [(y / 4 * 16 + x / 4) as u8; 4]);
    // In BC7, alpha shares its lowest bit with the colour.
    for (role, least) in [(Role::Color, 255), (Role::Data, 254)] {
        let texture = Texture::encode(&flat, &settings(role, Alpha::Opaque)).unwrap();
        for level in 0..7 {
            let texels = texture.decode_level(level).unwrap().into_texels();
            assert!(texels.iter().all(|it| it[3] >= least), "{role:?}");
        }
    }
}

#[test]
fn a_normal_map_gets_its_z_back() {
    let normals = settings(Role::Normal, Alpha::Opaque);
    let dome = bitmap([64, 64], |x, y| {
        [64 + 2 * x as u8, 64 + 2 * y as u8, 240, 255]
    });
    let source = mip_chain(dome, &normals).unwrap().remove(0);
    let file = Texture::encode(&source, &normals).unwrap().to_dds();
    assert!(decode(&file).unwrap().psnr(&source, 2..3) > 40.0);
}

#[test]
fn files_hold_every_level_and_count_as_those_do() {
    for (format, _) in FORMATS {
        let texture = encoded([44, 20], format);
        let (ktx2, dds, all) = (
            texture.to_ktx2(),
            texture.to_dds(),
            texture.levels().concat(),
        );
        for file in [&ktx2, &dds] {
            let header = Header::read(file).unwrap();
            assert_eq!((header.format, header.mip_count), (format, 6));
            assert_eq!(header.gpu_bytes(), all.len() as u64);
            assert_eq!(decode(file).ok(), texture.decode_level(0));
        }
        assert_eq!(dds[148..], all);
        let reader = ktx2::Reader::new(&ktx2).unwrap();
        assert!(reader.levels().map(|it| it.data).eq(texture.levels()));
        let is_srgb = reader.transfer_function() == Some(ktx2::TransferFunction::SRGB);
        assert_eq!(is_srgb, texture.is_srgb());
    }
}

#[test]
fn a_bc_texture_is_stretched_to_whole_blocks_within_the_largest_size() {
    for (size, max_side, expected) in [
        ([13, 8], None, [16, 8]),
        ([1, 1], None, [4, 4]),
        ([60, 21], Some(30), [28, 12]),
        ([64, 64], Some(1), [4, 4]),
    ] {
        let mut settings = Settings::default();
        settings.max_side = max_side;
        let texture = Texture::encode(&bitmap(size, |_, _| [255, 0, 0, 255]), &settings).unwrap();
        let top = texture.decode_level(0).unwrap();
        assert_eq!(top, bitmap(expected, |_, _| [255, 0, 0, 255]));
    }
    assert_eq!(encoded([13, 7], Format::Rgba8).size(), [13, 7]);
}

/// The hash is pinned, so a processor or a library version that gives other bytes fails here.
#[test]
fn the_bytes_are_the_same_on_every_processor_and_thread_count() {
    let noise = bitmap([61, 35], |x, y| {
        let mixed = ((x * 61 + y * y * 977) as u32).wrapping_mul(0x9e37_79b9);
        mixed.to_le_bytes().map(|it| it / 2 + 2 * x as u8)
    });
    let hash = || {
        let mut hash = 0xcbf2_9ce4_8422_2325_u64;
        for role in [Role::Color, Role::Normal, Role::Data] {
            for alpha in [Alpha::Opaque, Alpha::Mask(0.5)] {
                let texture = Texture::encode(&noise, &settings(role, alpha)).unwrap();
                for byte in texture.to_ktx2() {
                    hash = (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
                }
            }
        }
        hash
    };
    for threads in [1, 3] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
        assert_eq!(pool.unwrap().install(hash), 0xbcaa_9b85_76db_1e64);
    }
}

#[test]
fn streamed_files_join_into_the_chain_and_each_can_be_a_gpus_largest_mip() {
    for (size, files) in [
        ([100, 60], 1),
        ([130, 40], 2),
        ([1000, 16], 4),
        ([512, 512], 3),
    ] {
        let image = bitmap(size, |x, y| [x as u8, y as u8, 0, 255]);
        let texture = Texture::encode(&image, &Settings::default()).unwrap();
        let streamed = texture.to_streamed_ktx2(b"an id");
        assert_eq!(streamed.len(), files);
        let mut mips = Mips::open(&streamed[0]).unwrap();
        assert!(mips.size.iter().all(|&it| it <= Texture::COARSE_SIDE));
        for file in &streamed[1..] {
            assert!(mips.size.iter().all(|it| it % 4 == 0), "{size:?}");
            assert!(mips.add_finer(&Mips::open(file).unwrap()));
            assert!(!mips.add_finer(&Mips::open(file).unwrap()));
            assert_eq!(decode(file).unwrap().size(), mips.size);
        }
        assert_eq!((mips.size, mips.is_srgb), (texture.size(), true));
        assert_eq!(mips.levels, texture.levels());
    }
}

#[test]
fn a_changed_file_gives_an_error_or_mips_of_their_stated_sizes() {
    let sound = encoded([16, 8], Format::Bc7).to_ktx2();
    let (mut random, mut opened) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..20_000 {
        let mut file =
            sound[..sound.len() - random.usize(..2) * random.usize(..sound.len())].to_vec();
        let at = random.usize(..file.len());
        file[at] = random.u8(..);
        let Ok(mips) = Mips::open(&file) else {
            continue;
        };
        for (level, data) in mips.levels.iter().enumerate() {
            let size = openacre_textures::mip_size(mips.size, level);
            assert_eq!(data.len() as u64, mips.format.level_bytes(size));
        }
        opened += 1;
    }
    assert!((1000..19_000).contains(&opened));
}
