//! Smooth curves, for roads and rivers.

use glam::DVec3;

/// A curve is followed in straight pieces about this long, in metres.
const PIECE_LENGTH: f64 = 2.0;
const MOST_PIECES: f64 = 64.0;

/// Points along a smooth curve through `points`: about 2 m apart, and at most 64 between two of those.
pub fn curve_through(points: &[[f64; 3]]) -> Vec<[f64; 3]> {
    let at = |index: usize| points[index.min(points.len() - 1)];
    let mut line = Vec::from_iter(points.first().copied());
    for span in 0..points.len().saturating_sub(1) {
        let around = [span.saturating_sub(1), span, span + 1, span + 2].map(at);
        let length = DVec3::from(around[1]).distance(around[2].into());
        let pieces = (length / PIECE_LENGTH).ceil().clamp(1.0, MOST_PIECES);
        line.extend(
            (1..=pieces as u32).map(|piece| curve_point(around, f64::from(piece) / pieces)),
        );
    }
    line
}

/// The point of that curve which lies the share `t` of the way between the middle two of four points.
/// At an end of the curve, give the end twice.
pub fn curve_point(around: [[f64; 3]; 4], t: f64) -> [f64; 3] {
    let [before, from, to, after] = around.map(DVec3::from);
    // Tangents as long as the span keep the curve from looping where points are uneven.
    let length = from.distance(to);
    let [out, into] = [to - before, after - from].map(|it| it.normalize_or_zero() * length);
    let rest = 1.0 - t;
    (from.lerp(to, t * t * (3.0 - 2.0 * t)) + (out * rest - into * t) * (t * rest)).to_array()
}
