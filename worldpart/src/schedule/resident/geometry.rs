//! Lengths and directions of plain vectors.

#[inline]
pub(crate) fn length([x, y, z]: [f64; 3]) -> f64 {
    (x * x + y * y + z * z).sqrt()
}

/// The horizontal unit vector along `vector`, unless it has no horizontal direction.
pub(crate) fn heading([x, _, z]: [f64; 3]) -> Option<[f64; 2]> {
    // Scaling first keeps the squares from overflowing or vanishing.
    let largest = x.abs().max(z.abs());
    let [x, z] = [x / largest, z / largest];
    (largest > 0.0).then(|| [x, z].map(|part| part / length([x, 0.0, z])))
}
