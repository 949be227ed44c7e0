//! Places and sizes, as they are typed after a flag.

/// Finite numbers with commas between them.
fn numbers(text: &str) -> Option<Vec<f64>> {
    let number = |word: &str| word.trim().parse().ok().filter(|it: &f64| it.is_finite());
    text.split(',').map(number).collect()
}

fn exactly<const N: usize>(text: &str) -> Option<[f64; N]> {
    numbers(text)?.try_into().ok()
}

pub(super) fn spot(text: &str) -> Result<[f64; 2], &'static str> {
    exactly(text).ok_or("expected x and z, such as 120,-40.5")
}

pub(super) fn point(text: &str) -> Result<[f64; 3], &'static str> {
    exactly(text).ok_or("expected three numbers, such as 10,2.5,-4")
}

pub(super) fn corners(text: &str) -> Result<[f64; 4], &'static str> {
    exactly(text).ok_or("expected four numbers, such as -100,0,250,400")
}

/// Points in the plane.
#[derive(Clone)]
pub(super) struct Spots(pub(super) Vec<[f64; 2]>);

pub(super) fn spots(text: &str) -> Result<Spots, &'static str> {
    match numbers(text).as_deref().map(<[f64]>::as_chunks) {
        Some((pairs, [])) => Ok(Spots(pairs.to_vec())),
        _ => Err("expected x and z for each point, such as 0,0,50,0,50,30"),
    }
}

pub(super) fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_size::parse_size(text).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or("write a size above 0, as in 50000000, 50MB or 1.5GiB")
}
