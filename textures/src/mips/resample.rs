//! A box filter between any two sizes. Every source texel counts equally, so the mean is kept.

/// The source texels under one new texel, along one axis.
struct Taps {
    first: usize,
    weights: Vec<f32>,
}

fn taps(from: usize, to: usize) -> Vec<Taps> {
    // In units of 1 / (from × to) of the side, all edges are whole numbers.
    let (from, to) = (from as u64, to as u64);
    let taps_of = |texel: u64| {
        let (start, end) = (texel * from, (texel + 1) * from);
        let overlap = |source: u64| end.min((source + 1) * to) - start.max(source * to);
        let sources = start / to..end.div_ceil(to);
        Taps {
            first: sources.start as usize,
            weights: sources.map(|it| overlap(it) as f32 / from as f32).collect(),
        }
    };
    (0..to).map(taps_of).collect()
}

#[inline]
fn add(sum: &mut [f32; 4], value: [f32; 4], weight: f32) {
    for (sum, value) in sum.iter_mut().zip(value) {
        *sum += value * weight;
    }
}

/// `value_of` is applied as texels are read, so that the source is never held in floats.
pub(super) fn resample<T: Copy>(
    source: &[T],
    from: [usize; 2],
    to: [usize; 2],
    value_of: impl Fn(T) -> [f32; 4],
) -> Vec<[f32; 4]> {
    let [columns, rows] = [0, 1].map(|axis| taps(from[axis], to[axis]));
    let mut values = Vec::with_capacity(to[0] * to[1]);
    let mut line = vec![[0.0; 4]; from[0]];
    for row in rows {
        line.fill([0.0; 4]);
        let source_rows = source[row.first * from[0]..].chunks_exact(from[0]);
        for (texels, &weight) in source_rows.zip(&row.weights) {
            for (sum, &texel) in line.iter_mut().zip(texels) {
                add(sum, value_of(texel), weight);
            }
        }
        values.extend(columns.iter().map(|column| {
            let mut sum = [0.0; 4];
            for (&value, &weight) in line[column.first..].iter().zip(&column.weights) {
                add(&mut sum, value, weight);
            }
            sum
        }));
    }
    values
}
