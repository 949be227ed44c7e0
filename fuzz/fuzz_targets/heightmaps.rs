//! TIFF, PNG, RAW and SRTM heights, and masks in each. The `png` crate skips its checksums when fuzzed.

#![no_main]

use openacre_fuzz::{named, pick};
use openacre_mesh_core::heightmap::{self, ByteOrder, Channel, Settings, Voids};

openacre_fuzz::target!(seeds, run);

const NAMES: [&str; 6] = [
    "a.tif",
    "a.png",
    "N44W072.hgt",
    "a.raw",
    "a.r32",
    "mask.png",
];

fn shorts(values: &[u16]) -> (u16, usize, Vec<u8>) {
    (
        3,
        values.len(),
        values.iter().flat_map(|it| it.to_le_bytes()).collect(),
    )
}

fn doubles(values: &[f64]) -> (u16, usize, Vec<u8>) {
    (
        12,
        values.len(),
        values.iter().flat_map(|it| it.to_le_bytes()).collect(),
    )
}

fn text(text: &str) -> (u16, usize, Vec<u8>) {
    (2, text.len() + 1, [text.as_bytes(), b"\0"].concat())
}

/// A GeoTIFF of 20 by 3 samples, in two tiles or two strips that share their bytes.
fn tiff(is_tiled: bool, compression: u16, [format, bits, predictor]: [u16; 3]) -> Vec<u8> {
    let plain = vec![1; if is_tiled { 16 * 16 } else { 20 * 2 } * usize::from(bits / 8)];
    let data = match compression {
        1 => plain,
        5 => (weezl::encode::Encoder::with_tiff_size_switch(weezl::BitOrder::Msb, 8))
            .encode(&plain)
            .unwrap(),
        // A frame of ZSTD, with one block that is stored as it is.
        50_000 => {
            let block = (plain.len() as u32) << 3 | 1;
            [
                &[0x28, 0xb5, 0x2f, 0xfd, 0, 0x10],
                &block.to_le_bytes()[..3],
                &plain,
            ]
            .concat()
        }
        _ => [241, 1].repeat(plain.len() / 16 + 1),
    };
    let (offsets, lengths) = (shorts(&[8; 2]), shorts(&[data.len() as u16; 2]));
    let mut tags = vec![
        (256, shorts(&[20])),
        (257, shorts(&[3])),
        (258, shorts(&[bits])),
        (259, shorts(&[compression])),
        (262, shorts(&[1])),
        (274, shorts(&[1])),
        (277, shorts(&[1])),
        (284, shorts(&[1])),
        (317, shorts(&[predictor])),
        (339, shorts(&[format])),
        (
            34735,
            shorts(&[
                1, 1, 0, 3, 1024, 0, 1, format, 3076, 0, 1, 9002, 4099, 0, 1, 9003,
            ]),
        ),
        (34737, text("Somewhere (ft) + height (m)|")),
        (
            42112,
            text(r#"<M><I sample="0" role="scale">2</I><I sample="0" role="unittype">ft</I></M>"#),
        ),
        (42113, text("-9999")),
    ];
    tags.extend(if is_tiled {
        vec![
            (322, shorts(&[16])),
            (323, shorts(&[16])),
            (324, offsets),
            (325, lengths),
            (33550, doubles(&[0.1, 0.1, 0.0])),
            (33922, doubles(&[0.0, 0.0, 0.0, 10.0, 45.0, 0.0])),
        ]
    } else {
        vec![
            (273, offsets),
            (278, shorts(&[2])),
            (279, lengths),
            (34264, doubles(&[2.0, 0.0, 0.0, 5.0, 0.0, 2.0, 0.0, 9.0])),
        ]
    });
    tags.sort();
    let (mut pool, mut directory) = (data, (tags.len() as u16).to_le_bytes().to_vec());
    for (tag, (kind, count, mut value)) in tags {
        if value.len() > 4 {
            let offset = 8 + pool.len() as u32;
            pool.extend(std::mem::replace(&mut value, offset.to_le_bytes().into()));
        }
        value.resize(4, 0);
        directory.extend(shorts(&[tag, kind, count as u16, 0]).2);
        directory.extend(value);
    }
    let offset = (8 + pool.len() as u32).to_le_bytes();
    [b"II*\0", &offset[..], &pool, &directory, &[0; 4]].concat()
}

fn seeds() -> Vec<Vec<u8>> {
    let ramp: Vec<u16> = (0..36).map(|at| at * 900).collect();
    let pictures = [
        heightmap::encode_png16(6, 6, &ramp).unwrap(),
        heightmap::encode_png8(3, 2, &[0, 1, 2, 3, 4, 255]).unwrap(),
    ];
    let mut seeds: Vec<_> = (NAMES[2..5].iter())
        .map(|name| {
            named(
                &NAMES,
                name,
                [7, 0, 128, 0].repeat(if *name == "a.r32" { 9 } else { 8 }),
            )
        })
        .collect();
    for picture in pictures {
        seeds.extend(["a.png", "mask.png"].map(|name| named(&NAMES, name, &picture)));
    }
    for samples in [[1, 8, 1], [2, 16, 2], [3, 32, 3], [3, 64, 1]] {
        for (is_tiled, compression) in [
            (false, 1),
            (false, 5),
            (true, 5),
            (true, 32773),
            (false, 50_000),
            (true, 50_000),
        ] {
            let file = tiff(is_tiled, compression, samples);
            heightmap::read_bytes("a.tif", &file, &Settings::default()).unwrap();
            seeds.push(named(&NAMES, "a.tif", file));
        }
    }
    seeds
}

fn run(input: &[u8]) -> Option<()> {
    let (name, flags, bytes) = pick(&NAMES, input)?;
    let channel = [Channel::Grey, Channel::Blue, Channel::Alpha][usize::from(flags % 3)];
    if let Ok(raster) = heightmap::read_raster_bytes(name, bytes, channel) {
        assert!((0.0..=1.0).contains(&raster.sample([0.5, 1.0])));
    }
    if name == "mask.png" {
        return Some(());
    }
    let mut settings = Settings::default();
    settings.voids = [Voids::Fill, Voids::Holes][usize::from(flags & 1)];
    settings.raw_byte_order = [ByteOrder::Little, ByteOrder::Big][usize::from(flags >> 1 & 1)];
    settings.nodata = (flags & 4 != 0).then_some(0.0);
    settings.raw_size = (flags & 8 != 0).then_some([3, bytes.len() / 6]);
    let field = heightmap::read_bytes(name, bytes, &settings).ok()?;
    let [low, high] = field.range();
    assert!(-1e9 <= low && high <= 1e9, "a void is left as a spike");
    let mut spacing = field.spacing.into_iter().flatten();
    assert!(spacing.all(|step| step.is_finite() && step > 0.0));
    assert!(field.height_scale.is_none_or(f64::is_finite));
    Some(())
}
