//! A `map_` statement of an MTL file: a path that may hold spaces, with options before or after it.

use crate::formats::side_files::forward_slashes;
use crate::formats::text::{Words, finite, without_comment};
use crate::{Texture, UvTransform, Wrap};

/// Bounds the search for where a name ends and its options begin.
const MAX_NAME_WORDS: usize = 64;

#[derive(Clone, Debug)]
pub(in crate::formats) struct Map {
    pub(in crate::formats) path: String,
    /// Its image is not set yet.
    pub(in crate::formats) texture: Texture,
    /// `-bm`
    pub(in crate::formats) strength: f32,
    /// `-imfchan`
    pub(in crate::formats) channel: Option<Channel>,
    /// `-mm`: what is added to each level, after it is multiplied by the second number.
    pub(in crate::formats) base_and_gain: [f32; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::formats) enum Channel {
    Red,
    Green,
    Blue,
    Alpha,
    Luminance,
}

impl Map {
    /// With no options.
    pub(in crate::formats) fn new(path: String) -> Self {
        Self {
            path,
            texture: Texture::new(0),
            strength: 1.0,
            channel: None,
            base_and_gain: [0.0, 1.0],
        }
    }

    pub(super) fn parse(mut words: Words<'_>, folder: &str) -> Option<Self> {
        let mut map = Self::new(String::new());
        map.take_options(&mut words);
        words.clone().next()?;
        // A `#` is part of the name unless it comes after the extension.
        let mut name = Some(without_comment(words.rest()))
            .filter(|name| name.contains('.'))
            .unwrap_or(words.rest());
        // Maya puts options last. `wall -o old.png` is still a name, since more than options follow.
        let is_option = |&(at, _): &(usize, _)| name[..at].ends_with([' ', '\t']);
        for (at, _) in name
            .match_indices('-')
            .filter(is_option)
            .take(MAX_NAME_WORDS)
        {
            let (mut tried, mut rest) = (map.clone(), Words(&name[at..]));
            tried.take_options(&mut rest);
            if rest.rest().is_empty() {
                (map, name) = (tried, name[..at].trim_end());
                break;
            }
        }
        map.texture.transform = flip_v(map.texture.transform);
        map.path = forward_slashes(name.trim_matches('"'));
        if !(map.path.starts_with('/') || map.path.contains(':')) {
            map.path.insert_str(0, folder);
        }
        Some(map)
    }

    /// Stops before the first word that is no option.
    fn take_options(&mut self, words: &mut Words<'_>) {
        let mut after = words.clone();
        while self.take_option(&mut after).is_some() {
            *words = after.clone();
        }
    }

    fn take_option(&mut self, words: &mut Words<'_>) -> Option<()> {
        let flat = |[u, v, _]: [f32; 3]| [u, v];
        match words.next()?.to_ascii_lowercase().as_str() {
            "-o" => self.texture.transform.offset = flat(numbers(words, [0.0; 3])),
            "-s" => self.texture.transform.scale = flat(numbers(words, [1.0; 3])),
            "-bm" => [self.strength] = numbers(words, [1.0]),
            "-mm" => self.base_and_gain = numbers(words, [0.0, 1.0]),
            "-t" => _ = numbers(words, [0.0; 3]),
            "-boost" | "-texres" => _ = numbers(words, [0.0]),
            "-clamp" => {
                let is_on = words.next()?.eq_ignore_ascii_case("on");
                self.texture.sampler.wrap = [if is_on { Wrap::Clamp } else { Wrap::Repeat }; 2];
            }
            "-imfchan" => {
                self.channel = Some(match words.next()? {
                    "r" | "R" => Channel::Red,
                    "g" | "G" => Channel::Green,
                    "b" | "B" => Channel::Blue,
                    "m" | "M" | "a" | "A" => Channel::Alpha,
                    _ => Channel::Luminance,
                });
            }
            "-blendu" | "-blendv" | "-cc" | "-type" | "-colorspace" => _ = words.next()?,
            _ => return None,
        }
        Some(())
    }

    /// A texel's level as a scalar texture, from 0 to 1. `default` stands in for `-imfchan`.
    pub(super) fn level(&self, texel: [u8; 4], default: Channel) -> f32 {
        let [r, g, b, alpha] = texel.map(f32::from);
        let level = match self.channel.unwrap_or(default) {
            Channel::Red => r,
            Channel::Green => g,
            Channel::Blue => b,
            Channel::Alpha => alpha,
            Channel::Luminance => 0.2126 * r + 0.7152 * g + 0.0722 * b,
        };
        let [base, gain] = self.base_and_gain;
        (base + gain * level / 255.0).clamp(0.0, 1.0)
    }

    /// Whether its levels are the image's own, in this channel or in one that it leaves open.
    pub(super) fn reads(&self, channel: Channel) -> bool {
        self.channel.is_none_or(|own| own == channel) && self.base_and_gain == [0.0, 1.0]
    }
}

/// Takes up to `N` numbers.
fn numbers<const N: usize>(words: &mut Words<'_>, mut values: [f32; N]) -> [f32; N] {
    for value in &mut values {
        let Some(found) = words.clone().next().and_then(finite) else {
            break;
        };
        *value = found;
        words.next();
    }
    values
}

/// The same scale and offset where v runs the other way. It is its own inverse.
pub(super) fn flip_v(mut transform: UvTransform) -> UvTransform {
    transform.offset[1] = 1.0 - transform.scale[1] - transform.offset[1];
    transform
}
