//! Who needs which part of a cell.

use serde::{Deserialize, Serialize};

/// Who needs a section or an asset: 0 to 31. A channel's sections lie together, under one checksum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Channel(pub u8);

impl Channel {
    /// What is drawn.
    pub const RENDER: Self = Self(0);
    /// What physics needs.
    pub const COLLISION: Self = Self(1);
    /// What path finding needs.
    pub const NAVIGATION: Self = Self(2);
    /// Entities and other game data.
    pub const GAME: Self = Self(3);
    /// This channel and all above it are the user's.
    pub const FIRST_USER: Self = Self(16);
    /// The highest channel.
    pub const LAST: Self = Self(31);

    const NAMES: [&str; 4] = ["render", "collision", "navigation", "game"];
}

impl std::fmt::Display for Channel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match Self::NAMES.get(usize::from(self.0)) {
            Some(name) => f.write_str(name),
            None => self.0.fmt(f),
        }
    }
}

/// Reads as: `"sound" is not a channel: use render, collision, navigation, game, or 0 to 31`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a channel: use render, collision, navigation, game, or 0 to 31")]
pub struct UnknownChannel(String);

impl std::str::FromStr for Channel {
    type Err = UnknownChannel;

    fn from_str(text: &str) -> Result<Self, UnknownChannel> {
        let named = Self::NAMES.iter().position(|name| *name == text);
        let number = named.map(|place| place as u8).or(text.parse().ok());
        (number.map(Self).filter(|&it| it <= Self::LAST))
            .ok_or_else(|| UnknownChannel(text.to_owned()))
    }
}

/// A set of channels. The default is all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Channels(u32);

impl Channels {
    /// Every channel.
    pub const ALL: Self = Self(u32::MAX);
    /// No channel.
    pub const NONE: Self = Self(0);

    /// The set in which bit `n` stands for channel `n`.
    pub const fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    /// Bit `n` stands for channel `n`.
    pub const fn bits(self) -> u32 {
        self.0
    }

    /// Whether `channel` is one of them.
    #[inline]
    pub fn contains(self, channel: Channel) -> bool {
        self.intersects(channel.into())
    }

    /// Whether a channel is in both sets.
    #[inline]
    pub fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// The channels, lowest first.
    pub fn iter(self) -> impl Iterator<Item = Channel> {
        let mut left = self.0;
        std::iter::from_fn(move || {
            let lowest = (left != 0).then(|| Channel(left.trailing_zeros() as u8));
            left &= left.wrapping_sub(1);
            lowest
        })
    }
}

impl Default for Channels {
    fn default() -> Self {
        Self::ALL
    }
}

impl From<Channel> for Channels {
    #[inline]
    fn from(channel: Channel) -> Self {
        Self(1u32.checked_shl(channel.0.into()).unwrap_or(0))
    }
}

impl FromIterator<Channel> for Channels {
    fn from_iter<T: IntoIterator<Item = Channel>>(channels: T) -> Self {
        Self((channels.into_iter()).fold(0, |bits, it| bits | Self::from(it).0))
    }
}
