//! Packs rectangles into the unit square at one scale, each as low as it goes on a skyline.

use glam::DVec2;

/// The largest scale found, and each rectangle's lowest corner. Rectangles keep `gap` from each
/// other and half of it from the square's sides. `None` if the gaps alone overfill the square.
pub(super) fn pack(sizes: &[DVec2], gap: f64) -> Option<(f64, Vec<DVec2>)> {
    let mut order: Vec<_> = (0..sizes.len()).collect();
    order.sort_by(|&a, &b| sizes[b].y.total_cmp(&sizes[a].y));
    let attempt = |scale: f64| {
        let (mut skyline, mut corners) =
            (Skyline(vec![DVec2::ZERO]), vec![DVec2::ZERO; sizes.len()]);
        for &place in &order {
            corners[place] = skyline.place(sizes[place] * scale + gap)? + gap / 2.0;
        }
        Some((scale, corners))
    };
    let area: f64 = sizes.iter().map(|size| size.element_product()).sum();
    let longest = sizes
        .iter()
        .fold(f64::MIN_POSITIVE, |most, size| most.max(size.max_element()));
    let mut too_large = ((1.0 - gap) / longest).min(area.sqrt().recip());
    let mut best = attempt(too_large / 1024.0)?;
    for _ in 0..10 {
        let scale = best.0.midpoint(too_large);
        match attempt(scale) {
            Some(better) => best = better,
            None => too_large = scale,
        }
    }
    Some(best)
}

/// The left end of each level stretch, from left to right.
struct Skyline(Vec<DVec2>);

impl Skyline {
    fn place(&mut self, size: DVec2) -> Option<DVec2> {
        let steps = &mut self.0;
        let mut best: Option<(DVec2, usize)> = None;
        for (first, step) in steps
            .iter()
            .enumerate()
            .take_while(|(_, step)| step.x + size.x <= 1.0)
        {
            if best.is_none_or(|(corner, _)| step.y < corner.y) {
                let under = steps[first..]
                    .iter()
                    .take_while(|it| it.x < step.x + size.x);
                let corner = step.with_y(under.fold(step.y, |top, it| top.max(it.y)));
                best = best
                    .filter(|(known, _)| known.y <= corner.y)
                    .or(Some((corner, first)));
            }
        }
        let (corner, first) = best.filter(|(corner, _)| corner.y + size.y <= 1.0)?;
        let right = corner.x + size.x;
        let end = steps.partition_point(|step| step.x <= right);
        let beyond = steps[end - 1].with_x(right);
        steps.splice(first..end, [corner.with_y(corner.y + size.y), beyond]);
        Some(corner)
    }
}
