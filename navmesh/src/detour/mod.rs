//! Export to Detour's tile format: `DT_NAVMESH_VERSION` 7, as in Recast Navigation 1.6, with 32-bit
//! polygon references and little-endian numbers.
//!
//! Pass [`DetourMesh`]'s parameters to `dtNavMesh::init`, and each tile's data to `addTile`.

mod tile;

use glam::{DVec2, DVec3, Vec3Swizzles};

use crate::tile::TileView;
use crate::{Gravity, NavMesh, TileId};

/// The `DT_NAVMESH_VERSION` that is written.
pub const VERSION: u32 = 7;

/// Detour joins tiles within a centimetre, and `f32` steps by nearly that much at this distance.
const FARTHEST: f64 = 131_072.0;
/// A 32-bit reference keeps 10 bits to tell stale ones by.
const REFERENCE_BITS: u32 = 22;

/// What Detour cannot hold.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum DetourError {
    /// A planet, or an up other than +Y.
    #[error("Detour has only +Y as up, and this navmesh has {0:?}")]
    Gravity(Gravity),
    /// The navmesh has no polygons.
    #[error("the navmesh has no polygons")]
    Empty,
    /// Tiles and polygons cannot all be told apart in a 32-bit reference.
    #[error(
        "Detour has 22 bits to number {tiles} tiles and up to {polygons} polygons in each; \
         export fewer tiles at a time, or use fewer, larger polygons"
    )]
    #[non_exhaustive]
    References {
        /// The number of tiles.
        tiles: usize,
        /// The most polygons and links in one.
        polygons: usize,
    },
    /// One tile is past a limit.
    #[error("tile {tile}: {cause}")]
    #[non_exhaustive]
    Tile {
        /// The tile.
        tile: TileId,
        /// The limit, and what to change.
        cause: &'static str,
    },
}

/// One tile in Detour's format.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DetourTile {
    /// The tile that it was made from. Its x and z are Detour's x and y.
    pub id: TileId,
    /// What `dtCreateNavMeshData` would return.
    pub data: Vec<u8>,
}

/// A navmesh in Detour's format. The first five fields are a `dtNavMeshParams`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DetourMesh {
    /// The corner of tile (0, 0).
    pub origin: [f32; 3],
    /// The side of a tile along x.
    pub tile_width: f32,
    /// The side of a tile along z.
    pub tile_height: f32,
    /// A power of two, with room for all the tiles.
    pub max_tiles: u32,
    /// The most polygons in a tile that the remaining bits allow.
    pub max_polygons: u32,
    /// In the order of their ids. Tiles with links but no polygons are left out.
    pub tiles: Vec<DetourTile>,
}

impl DetourMesh {
    /// Converts a navmesh whose tiles lie on one lattice, as the builder's do. `shift` is added to
    /// every point, to bring a distant level near the origin.
    ///
    /// Area types and flags are those that the tiles were built with.
    ///
    /// # Errors
    /// If up is not +Y, the navmesh is empty, or it is past what Detour's format holds.
    pub fn new(mesh: &NavMesh, shift: [f64; 3]) -> Result<Self, DetourError> {
        let gravity = mesh.gravity();
        if !matches!(gravity, Gravity::Fixed { up } if up[0] == 0.0 && up[1] > 0.0 && up[2] == 0.0)
        {
            return Err(DetourError::Gravity(gravity));
        }
        let mut views: Vec<_> = mesh
            .tiles()
            .map(|tile| tile.view())
            .filter(|view| view.polygon_count() > 0)
            .collect();
        views.sort_by_key(TileView::id);
        let grid = Grid::fit(&views, shift.into()).ok_or(DetourError::Empty)?;
        let polygons = views
            .iter()
            .map(|view| view.polygon_count() + view.links().len())
            .max()
            .unwrap_or(0);
        let max_tiles = views.len().next_power_of_two();
        if max_tiles.ilog2() + polygons.next_power_of_two().ilog2() > REFERENCE_BITS {
            return Err(DetourError::References {
                tiles: views.len(),
                polygons,
            });
        }
        let arrivals = tile::count_arrivals(&views, &grid);
        let convert = |view: &TileView<'_>| match tile::write(
            view,
            &grid,
            arrivals.get(&view.id()).map_or(0, |&count| count),
        ) {
            Ok(data) => Ok(DetourTile {
                id: view.id(),
                data,
            }),
            Err(cause) => Err(DetourError::Tile {
                tile: view.id(),
                cause,
            }),
        };
        Ok(Self {
            origin: [grid.corner.x as f32, 0.0, grid.corner.y as f32],
            tile_width: grid.size.x as f32,
            tile_height: grid.size.y as f32,
            max_tiles: max_tiles as u32,
            max_polygons: (1 << REFERENCE_BITS) / max_tiles as u32,
            tiles: views.iter().map(convert).collect::<Result<_, _>>()?,
        })
    }

    /// All the tiles as the `MSET` file, version 1, that Recast's demo saves and loads.
    pub fn to_bytes(&self) -> Vec<u8> {
        let [x, y, z] = self.origin;
        let mut bytes = Vec::new();
        put(
            &mut bytes,
            [u32::from_be_bytes(*b"MSET"), 1, self.tiles.len() as u32],
        );
        put(
            &mut bytes,
            [x, y, z, self.tile_width, self.tile_height].map(f32::to_bits),
        );
        put(&mut bytes, [self.max_tiles, self.max_polygons]);
        for (tile, slot) in self.tiles.iter().zip(0..) {
            put(
                &mut bytes,
                [
                    1 << REFERENCE_BITS | (slot * self.max_polygons),
                    tile.data.len() as u32,
                ],
            );
            bytes.extend(&tile.data);
        }
        bytes
    }
}

fn put(bytes: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    bytes.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

/// Detour's grid of tiles, in shifted x and z.
struct Grid {
    corner: DVec2,
    size: DVec2,
    shift: DVec3,
    /// The tiles that are exported, in order.
    tiles: Vec<TileId>,
}

impl Grid {
    /// A built tile has its origin in its middle, so two in different columns or rows give the size.
    fn fit(views: &[TileView<'_>], shift: DVec3) -> Option<Self> {
        let middle = |view: &TileView<'_>| (DVec3::from(view.origin()) + shift).xz();
        let place = |view: &TileView<'_>| DVec2::new(view.id().x.into(), view.id().z.into());
        let first = views.first()?;
        let reach = |view: &TileView<'_>| {
            let [low, high] = view
                .local_bounds()
                .unwrap_or_default()
                .map(|at| DVec2::new(at[0].into(), at[2].into()));
            low.abs().max(high.abs())
        };
        let least = 2.0 * views.iter().map(reach).fold(DVec2::ZERO, DVec2::max);
        let side = |axis: usize| {
            let steps = |view: &TileView<'_>| (place(view) - place(first))[axis];
            let furthest = views
                .iter()
                .max_by(|a, b| steps(a).abs().total_cmp(&steps(b).abs()))?;
            (steps(furthest) != 0.0)
                .then(|| (middle(furthest) - middle(first))[axis] / steps(furthest))
        };
        let size = side(0).or(side(1)).map_or(least, DVec2::splat);
        Some(Self {
            corner: middle(first) - (place(first) + 0.5) * size,
            size,
            shift,
            tiles: views.iter().map(TileView::id).collect(),
        })
    }

    fn rectangle(&self, tile: TileId) -> [DVec2; 2] {
        [0.0, 1.0]
            .map(|step| self.corner + (DVec2::new(tile.x.into(), tile.z.into()) + step) * self.size)
    }

    /// The tile in which Detour is to look for the end of a link that `view` stores. An end that is just
    /// outside, where there is no other tile, may still be within reach of this one.
    fn landing_tile(&self, view: &TileView<'_>, end: [f32; 3]) -> TileId {
        let point = self.place(view, end);
        let at = ((point.xz() - self.corner) / self.size).floor().as_ivec2();
        let (own, under) = (view.id(), TileId::new(at.x, at.y));
        let is_next = own.x.abs_diff(under.x).max(own.z.abs_diff(under.z)) == 1;
        if is_next && self.tiles.binary_search(&under).is_err() {
            own
        } else {
            under
        }
    }

    fn place(&self, view: &TileView<'_>, local: [f32; 3]) -> DVec3 {
        DVec3::from(view.origin()) + self.shift + DVec3::from(local.map(f64::from))
    }
}
