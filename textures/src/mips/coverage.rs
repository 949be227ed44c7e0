//! Keeps the share of texels that pass an alpha test, so that leaves do not thin with distance.
//!
//! After Castaño, "Computing Alpha Mipmaps" (2010). Alpha is bent rather than scaled, so that clear
//! and opaque texels stay as they are.

pub(super) struct Coverage {
    /// The least alpha that is drawn.
    threshold: u8,
    share: f64,
}

impl Coverage {
    pub(super) fn of(texels: &[[u8; 4]], cutoff: f32) -> Self {
        let is_drawn = |&alpha: &u8| f32::from(alpha) / 255.0 >= cutoff;
        let threshold = (0..=255).find(is_drawn).unwrap_or(255);
        let drawn = texels.iter().filter(|it| it[3] >= threshold).count();
        Self {
            threshold,
            share: drawn as f64 / texels.len() as f64,
        }
    }

    pub(super) fn restore(&self, texels: &mut [[u8; 4]]) {
        if self.threshold == 0 {
            return;
        }
        let (from, to) = (u32::from(self.pivot(texels)), u32::from(self.threshold));
        // Both stretches round down, so exactly those at or above the pivot reach the threshold.
        let bent: [u8; 256] = std::array::from_fn(|alpha| match alpha as u32 {
            255 => 255,
            alpha if alpha < from => (alpha * to / from) as u8,
            alpha => (to + (alpha - from) * (255 - to) / (255 - from)) as u8,
        });
        for texel in texels {
            texel[3] = bent[usize::from(texel[3])];
        }
    }

    /// The threshold that would draw the right share of these texels; of several, the nearest to ours.
    fn pivot(&self, texels: &[[u8; 4]]) -> u8 {
        let mut at_least = [0_usize; 256];
        for texel in texels {
            at_least[usize::from(texel[3])] += 1;
        }
        for alpha in (0..255).rev() {
            at_least[alpha] += at_least[alpha + 1];
        }
        let wanted = (self.share * texels.len() as f64).round() as usize;
        let badness = |&pivot: &u8| {
            let drawn = at_least[usize::from(pivot)];
            // Too much of a distant plant is better than none.
            let vanishes = drawn == 0 && self.share > 0.0;
            let bend = pivot.abs_diff(self.threshold);
            (vanishes, drawn.abs_diff(wanted), bend)
        };
        (1..=255).min_by_key(badness).unwrap_or(self.threshold)
    }
}
