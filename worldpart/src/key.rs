//! What names a cell, and the block that it is stored with.

use bytemuck::{Pod, Zeroable};

/// A grid's, layer's or group's name, hashed, so that keys do not depend on the order of tables.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct NameId(u32);

impl NameId {
    /// No name. It is never the id of one.
    pub const NONE: Self = Self(0);

    /// The id of `name`.
    pub fn of(name: &str) -> Self {
        Self((twox_hash::XxHash3_64::oneshot(name.as_bytes()) as u32).max(1))
    }
}

/// Which cell this is. It stays the same across bakes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
#[non_exhaustive]
pub struct CellKey {
    /// The grid.
    pub grid: NameId,
    /// The HLOD level; 0 is full detail.
    pub level: u16,
    /// How many times the square was split; 0 is a whole one.
    pub depth: u16,
    /// The square's column: it starts at `x * cell_size`, doubled for each level and halved for
    /// each split.
    pub x: i32,
    /// The storey, in a grid that is also cut by height; otherwise 0. Splits do not cut it.
    pub y: i32,
    /// The square's row.
    pub z: i32,
    /// The data layer, or [`NameId::NONE`].
    pub layer: NameId,
    /// Tells apart cells that are alike in all else, or [`NameId::NONE`].
    pub group: NameId,
}

/// A square of [`BlockKey::SIDE`] by [`BlockKey::SIDE`] cells: the unit of baking and indexing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct BlockKey {
    /// The grid.
    pub grid: NameId,
    /// The HLOD level.
    pub level: u16,
    /// The block's column: its first cell is in column `x * SIDE`.
    pub x: i32,
    /// The block's row.
    pub z: i32,
}

impl BlockKey {
    /// Cells along one side of a block.
    pub const SIDE: i32 = 16;

    /// A block of full-detail cells.
    pub const fn new(grid: NameId, x: i32, z: i32) -> Self {
        Self {
            grid,
            level: 0,
            x,
            z,
        }
    }

    /// The block that holds the parents of this one's cells.
    #[must_use]
    pub fn parent(&self) -> Self {
        Self {
            grid: self.grid,
            level: self.level.saturating_add(1),
            x: self.x >> 1,
            z: self.z >> 1,
        }
    }

    /// The four blocks that hold the children of this one's cells; `None` at full detail.
    pub fn children(&self) -> Option<[Self; 4]> {
        let level = self.level.checked_sub(1)?;
        Some([0, 1, 2, 3].map(|corner| Self {
            grid: self.grid,
            level,
            x: self.x.wrapping_mul(2) | corner & 1,
            z: self.z.wrapping_mul(2) | corner >> 1,
        }))
    }
}

impl CellKey {
    /// The full-detail cell of a whole square, on no layer.
    pub const fn new(grid: NameId, x: i32, z: i32) -> Self {
        Self {
            grid,
            level: 0,
            depth: 0,
            x,
            y: 0,
            z,
            layer: NameId::NONE,
            group: NameId::NONE,
        }
    }

    /// The same cell on another data layer, or with [`NameId::NONE`] on none.
    #[must_use]
    pub const fn on_layer(self, layer: NameId) -> Self {
        Self { layer, ..self }
    }

    /// The block that this cell is stored with.
    pub fn block(&self) -> BlockKey {
        let [x, z] = self.square().map(|at| at.div_euclid(BlockKey::SIDE));
        BlockKey {
            grid: self.grid,
            level: self.level,
            x,
            z,
        }
    }

    /// The proxy, one HLOD level up, that stands in for this cell and its siblings. Every cell below
    /// its grid's top level has one, whose bounds enclose its own.
    #[inline]
    #[must_use]
    pub fn parent(&self) -> Self {
        let [x, z] = self.square().map(|at| at >> 1);
        Self {
            level: self.level.saturating_add(1),
            y: self.y >> 1,
            layer: self.layer,
            ..Self::new(self.grid, x, z)
        }
    }

    /// The column and row of the whole square that it lies in, however often that was split.
    #[inline]
    pub fn square(&self) -> [i32; 2] {
        [self.x, self.z].map(|at| at >> self.depth.min(31))
    }

    /// Place along the Z-order curve through the block, which keeps neighbours together on disk.
    pub(crate) fn z_order(&self) -> u8 {
        let [x, z] = self.square();
        (0..4).fold(0, |code, bit| {
            code | (x >> bit & 1) << (2 * bit) | (z >> bit & 1) << (2 * bit + 1)
        }) as u8
    }

    /// The order of cells within a block.
    pub(crate) fn stored_order(&self) -> (u8, Self) {
        (self.z_order(), *self)
    }

    /// `grid.x.z`, then a lettered part for each other field that is not zero.
    pub(crate) fn id(&self, grid_name: &str) -> String {
        let mut id = String::with_capacity(grid_name.len() + 16);
        let mut digits = itoa::Buffer::new();
        id.push_str(grid_name);
        for number in [self.x, self.z] {
            id.push('.');
            id.push_str(digits.format(number));
        }
        if *self == Self::new(self.grid, self.x, self.z) {
            return id;
        }
        let extras: [(char, i64); 5] = [
            ('h', self.level.into()),
            ('d', self.depth.into()),
            ('y', self.y.into()),
            ('l', self.layer.0.into()),
            ('g', self.group.0.into()),
        ];
        for (letter, value) in extras.into_iter().filter(|&(_, value)| value != 0) {
            id.extend(['.', letter]);
            id.push_str(digits.format(value));
        }
        id
    }

    pub(crate) fn from_id(id: &str) -> Option<Self> {
        let mut parts = id.split('.');
        let grid = NameId::of(parts.next()?);
        let mut key = Self::new(
            grid,
            parts.next()?.parse().ok()?,
            parts.next()?.parse().ok()?,
        );
        for part in parts {
            match part.split_at_checked(1)? {
                ("h", value) => key.level = value.parse().ok()?,
                ("d", value) => key.depth = value.parse().ok()?,
                ("y", value) => key.y = value.parse().ok()?,
                ("l", value) => key.layer = NameId(value.parse().ok()?),
                ("g", value) => key.group = NameId(value.parse().ok()?),
                _ => return None,
            }
        }
        Some(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_gives_back_every_field_of_its_key() {
        let mut key = CellKey::new(NameId::of("near"), -3, 40);
        assert_eq!(key.id("near"), "near.-3.40");
        (key.level, key.depth, key.y) = (2, 1, -7);
        (key.layer, key.group) = (NameId::of("night"), NameId::of("bridge"));
        assert_eq!(CellKey::from_id(&key.id("near")), Some(key));
        assert_eq!(CellKey::from_id("near.1.2.é"), None);
    }

    #[test]
    fn negative_squares_round_down_to_their_block() {
        let block = CellKey::new(NameId::of("near"), -1, 16).block();
        assert_eq!((block.x, block.z), (-1, 1));
    }
}
