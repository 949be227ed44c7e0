//! Puts extreme numbers in the place of ordinary ones, which byte flips are slow to do.

const TEXTS: [&str; 16] = [
    "0",
    "1",
    "2",
    "-1",
    "0.5",
    "255",
    "65536",
    "9999999",
    "2147483647",
    "4294967295",
    "18446744073709551615",
    "1e-7",
    "1e-320",
    "3e38",
    "1e308",
    "-1e308",
];
const FLOATS: [f64; 12] = [
    0.0,
    1.0,
    -1.0,
    4.0,
    1e-3,
    1e-30,
    9e5,
    -9e5,
    3e38,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

/// Changes the first `size` bytes of `data`, and returns their new count, which is at most `most`.
pub fn mutate(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let is_ours = size >= 16 && random.u8(..3) == 0;
    let changed = is_ours.then(|| with_extreme_number(&data[..size], &mut random));
    match changed.filter(|it| it.len() <= most.min(data.len())) {
        Some(changed) => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

fn with_extreme_number(data: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let at = random.usize(..data.len() - 8);
    let float = FLOATS[random.usize(..FLOATS.len())];
    let is_text = data[at..at + 8].iter().all(|byte| (9..127).contains(byte));
    let (start, length, number) = if is_text {
        let start = at
            + data[at..]
                .iter()
                .take_while(|it| !it.is_ascii_digit())
                .count();
        let digits = (data[start..].iter()).take_while(|it| b"0123456789.".contains(it));
        (
            start,
            digits.count(),
            TEXTS[random.usize(..TEXTS.len())].into(),
        )
    } else {
        match random.u8(..4) {
            0 => (at & !3, 8, float.to_le_bytes().to_vec()),
            1 => (at & !3, 4, random.u32(..8).to_le_bytes().to_vec()),
            _ => (at & !3, 4, (float as f32).to_le_bytes().to_vec()),
        }
    };
    [&data[..start], &number, &data[start + length..]].concat()
}
