//! Houdini's compressed geometry.

use openacre_foliage::formats::{self, Points, Settings};
use openacre_foliage::{Error, ErrorKind};

const GEO: &str = r#"["pointcount",2,"attributes",["pointattributes",[
    [["name","P"],["values",["size",3,"tuples",[[1,2,3],[4,5,6]]]]],
    [["name","id"],["values",["size",1,"arrays",[[7,8]]]]]]]]"#;

/// The same two positions, padded with spaces to 70,004 bytes, as C-Blosc packs them with Houdini's
/// settings: a full block in four streams, and a short one.
const FROM_C_BLOSC: &str = "\
    020121047411010000000100eb01000018000000cb01000069000000ff0f5b696f222272742c6f6169655b6e222222752c69\
    2c74655b322c355d5d200100ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
    ffffffffffffffffffffffffffffffffffffffffffffffffffff0a50202020202069000000ff0f226e752c6169655b697462\
    735b612c5d76655b7a3375735b2c5b2c5d5d200100ffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
    ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff0a50202020202069000000ff0f7074\
    6e32746273226e7475225b6d222c617322652c7022313334365d5d200100ffffffffffffffffffffffffffffffffffffffff\
    ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff0a5020202020\
    2068000000ff0e6f63742c747522707472742c2265505b6c227322226c2c2c5d2c5d5d200100ffffffffffffffffffffffff\
    ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff\
    ffff0b5020202020201c0000001f200100ffffffffffffffffffffffffffffffffff6c502020202020";

fn from_c_blosc() -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&FROM_C_BLOSC[at..at + 2], 16).unwrap();
    (0..FROM_C_BLOSC.len()).step_by(2).map(byte).collect()
}

fn chunk(flags: u8, plain_length: usize, body: &[u8]) -> Vec<u8> {
    let lengths = [plain_length, plain_length, 16 + body.len()].map(|it| (it as u32).to_le_bytes());
    [&[2, 1, flags, 4], lengths.as_flattened(), body].concat()
}

fn uncompressed(plain: &[u8]) -> Vec<u8> {
    chunk(0x02, plain.len(), plain)
}

/// One block of LZ4, shuffled but not split.
fn shuffled(plain: &[u8]) -> Vec<u8> {
    let (elements, spare) = plain.as_chunks::<4>();
    let bytes = (0..4).flat_map(|byte| elements.iter().map(move |it| it[byte]));
    let bytes = Vec::from_iter(bytes.chain(spare.iter().copied()));
    let packed = Some(lz4_flex::block::compress(&bytes))
        .filter(|it| it.len() < bytes.len())
        .unwrap_or(bytes);
    let opening = [20, packed.len() as u32].map(u32::to_le_bytes);
    chunk(
        0x31,
        plain.len(),
        &[opening.as_flattened(), &packed].concat(),
    )
}

fn file(metadata: &[u8], chunks: &[Vec<u8>]) -> Vec<u8> {
    let index = vec![0; 8 * (chunks.len() + 1)];
    let [before, after] = [metadata.len(), index.len()].map(|it| (it as u64).to_be_bytes());
    [
        &b"scf1"[..],
        &before,
        metadata,
        &chunks.concat(),
        &index,
        &after,
        b"1fcs",
    ]
    .concat()
}

fn read(name: &str, bytes: &[u8]) -> Result<Points, Error> {
    formats::read_bytes(name, bytes, &Settings::default())
}

#[test]
fn what_c_blosc_packed_is_read() {
    let points = read("a.bgeo.sc", &file(b"", &[from_c_blosc()])).unwrap();
    assert!(
        points
            .instances
            .iter()
            .map(|it| it.position)
            .eq([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    );
}

#[test]
fn compression_changes_no_point_and_no_id() {
    let plain = read("trees.geo", GEO.as_bytes()).unwrap();
    for cut in 1..GEO.len() {
        let (first, second) = GEO.as_bytes().split_at(cut);
        let bytes = file(b"notes", &[shuffled(first), uncompressed(second)]);
        for name in [
            "trees.geo.sc",
            "trees.BGEO.SC",
            "trees.bgeosc",
            "trees.bgeo",
        ] {
            assert_eq!(
                read(name, &bytes).as_ref(),
                Ok(&plain),
                "{name}, in chunks from {cut}"
            );
        }
    }
}

#[test]
fn a_chunk_that_cannot_be_read_is_refused_with_its_place() {
    for (chunk, kind, cause) in [
        (
            chunk(0x21, 2_000_000_000, &[0; 99]),
            ErrorKind::TooLarge,
            "limit",
        ),
        (chunk(0x21, 600, &[0; 99]), ErrorKind::Invalid, "block 0"),
        (chunk(0x81, 600, &[0; 99]), ErrorKind::Unsupported, "LZ4"),
        (chunk(0x02, 600, &[0; 99]), ErrorKind::Invalid, "cut short"),
        (vec![2; 9], ErrorKind::Invalid, "header"),
    ] {
        let error = read("a.bgeo.sc", &file(b"", &[uncompressed(b"["), chunk])).unwrap_err();
        assert_eq!(error.kind, kind, "{error}");
        assert!(
            error
                .to_string()
                .starts_with("a.bgeo.sc: the chunk at byte 29: "),
            "{error}"
        );
        assert!(error.message.contains(cause), "{error}");
    }
}

#[test]
fn damaged_files_are_survived() {
    let whole = file(b"", &[from_c_blosc(), shuffled(&[b' '; 99])]);
    for length in 0..whole.len() {
        assert!(
            read("a.bgeo.sc", &whole[..length]).is_err(),
            "cut at {length}"
        );
    }
    for seed in 0..2_000 {
        let (mut random, mut bytes) = (fastrand::Rng::with_seed(seed), whole.clone());
        let reach = if random.bool() { 48 } else { whole.len() };
        for _ in 0..random.u8(1..4) {
            bytes[random.usize(..reach)] = random.u8(..);
        }
        match read("a.bgeo.sc", &bytes) {
            Ok(points) => assert!(points.instances.len() <= 2, "seed {seed}"),
            Err(error) => assert!(error.to_string().starts_with("a.bgeo.sc"), "seed {seed}"),
        }
    }
}
