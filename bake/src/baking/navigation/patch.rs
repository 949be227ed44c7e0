//! The tiles of one cell: what they read, its hash, and their build.

use std::collections::BTreeMap;

use openacre_foliage::Area;
use openacre_navmesh::build::{BuildError, Geometry, Shape, Terrain, UNWALKABLE};
use openacre_navmesh::{NavMesh, Tile, TileId};
use openacre_worldpart::{Bounds, CellKey, Tag};

use super::{Navigation, Rectangle, Solid};
use crate::baking::fingerprint::Fingerprint;
use crate::baking::ground::Ground;
use crate::baking::lattice::Stretch;
use crate::baking::paint;
use crate::baking::patch::Plot;
use crate::error::Fault;
use crate::source::{Link, Volume};

pub(in crate::baking) struct NavPatch<'a> {
    navigation: &'a Navigation<'a>,
    cell: CellKey,
    tiles: Vec<TileId>,
    /// Round the tiles and their margins.
    window: Rectangle,
    solids: Vec<&'a Solid<'a>>,
}

/// A cell's navigation, built.
pub(in crate::baking) struct NavSections {
    /// One for each agent that has any tile there.
    pub(in crate::baking) sections: Vec<(Tag, Vec<u8>)>,
    /// Round what can be walked on; a point if nothing can.
    pub(in crate::baking) bounds: Result<Bounds, [f64; 3]>,
}

impl<'a> NavPatch<'a> {
    pub(super) fn new(navigation: &'a Navigation<'a>, cell: CellKey) -> Self {
        Self {
            navigation,
            cell,
            tiles: Vec::new(),
            window: Rectangle([f64::MAX; 2], [f64::MIN; 2]),
            solids: Vec::new(),
        }
    }

    /// All that a tile's build reads.
    fn window_of(&self, tile: TileId) -> Rectangle {
        let bounds = self.navigation.lattice().bounds(tile, [0.0; 2]);
        Rectangle::under(bounds.min, bounds.max).grown(self.navigation.margin)
    }

    pub(super) fn add_tile(&mut self, tile: TileId) {
        let (Rectangle(min, max), own) = (self.window, self.window_of(tile));
        self.window = Rectangle(
            [0, 1].map(|axis| min[axis].min(own.0[axis])),
            [0, 1].map(|axis| max[axis].max(own.1[axis])),
        );
        self.tiles
            .insert(self.tiles.partition_point(|&it| it < tile), tile);
    }

    /// Call it once all tiles are added.
    pub(super) fn offer(&mut self, solid: &'a Solid<'a>) {
        self.solids
            .extend(solid.footprint.within(self.window).map(|_| solid));
    }

    /// The squares of the terrain that the tiles read.
    fn ground(&self) -> Option<(&'a Ground<'a>, [Stretch; 2])> {
        let (ground, Rectangle(min, max)) = (
            self.navigation.ground?,
            self.navigation.ground_footprint()?.within(self.window)?,
        );
        Some((
            ground,
            [0, 1].map(|axis| ground.axes[axis].squares_round(min[axis], max[axis])),
        ))
    }

    fn volumes(&self) -> impl Iterator<Item = &'a Volume> {
        self.navigation.source.volumes.iter().filter(|volume| {
            let (center, reach) = volume.shape.extent();
            Rectangle::under(center, center)
                .grown(reach)
                .within(self.window)
                .is_some()
        })
    }

    fn links(&self) -> impl Iterator<Item = &'a Link> {
        let starts_here = |link: &&Link| {
            Rectangle::under(link.start, link.start)
                .within(self.window)
                .is_some()
        };
        self.navigation.source.links.iter().filter(starts_here)
    }

    /// Adds all that [`NavPatch::build`] reads.
    pub(in crate::baking) fn fingerprint(&self, print: &mut Fingerprint) {
        let tiles: Vec<_> = self.tiles.iter().map(|tile| [tile.x, tile.z]).collect();
        print
            .value(self.navigation.hash)
            .list(&tiles)
            .value(self.solids.len() as u64);
        for solid in &self.solids {
            print.value(solid.hash).value(solid.placed.transform);
        }
        self.volumes()
            .for_each(|volume| _ = print.text(&format!("{volume:?}")));
        self.links()
            .for_each(|link| _ = print.text(&format!("{link:?}")));
        if let Some(planting) = self.navigation.planting {
            planting.fingerprint_trunks(Area::new(self.window.0, self.window.1), print);
        }
        if let Some((ground, [across, down])) = &self.ground() {
            print.value([across, down].map(|it| [it.squares.start as u64, it.squares.end as u64]));
            Plot {
                ground,
                stretches: [across, down],
            }
            .fingerprint(print);
        }
    }

    /// Each stands upright, and reaches down far enough to meet a steep slope on its low side.
    fn trunks(&self) -> Result<Vec<Shape>, Fault> {
        let trunks = self
            .navigation
            .planting
            .map(|it| it.trunks(Area::new(self.window.0, self.window.1)));
        let shape = |([[x, y, z], top], radius): ([[f64; 3]; 2], f64)| {
            let low = y.min(top[1]) - 2.0 * radius - 0.5;
            Shape::Cylinder {
                base: [x, low, z],
                radius,
                height: y.max(top[1]) - low,
            }
        };
        Ok(trunks
            .transpose()?
            .into_iter()
            .flatten()
            .map(shape)
            .collect())
    }

    pub(in crate::baking) fn build(&self) -> Result<NavSections, Fault> {
        self.build_round(self.trunks()?)
            .map_err(|cause| Fault::new("navmesh", cause))
    }

    fn build_round(&self, trunks: Vec<Shape>) -> Result<NavSections, BuildError> {
        let (navigation, ground) = (self.navigation, self.ground());
        let squares = ground
            .as_ref()
            .map(|(ground, stretches)| Squares::read(navigation, ground, stretches));
        let area = |column, row| {
            squares
                .as_ref()
                .and_then(|it| it.areas.get(it.place(column, row)?).copied())
                .unwrap_or(0)
        };
        let is_hole = |column, row| {
            squares
                .as_ref()
                .is_some_and(|it| it.place(column, row).is_some_and(|at| it.holes[at]))
        };

        let mut geometry = Geometry::new();
        if let Some(((ground, _), squares)) = ground.as_ref().zip(squares.as_ref()) {
            let [across, down] = &ground.axes;
            let origin = [across.origin, ground.height_offset, down.origin];
            let mut terrain = Terrain::new(&ground.field, origin, [across.spacing, down.spacing]);
            // The ground's offset already has the file's in it.
            (terrain.origin, terrain.height_scale) = (origin, ground.height_scale);
            terrain.areas = (!squares.areas.is_empty()).then_some(&area);
            terrain.holes = (!squares.holes.is_empty()).then_some(&is_hole);
            geometry.add_terrain(terrain)?;
        }
        self.solids
            .iter()
            .try_for_each(|it| geometry.add_model(it.model.clone(), &it.placed.transform))?;
        self.volumes()
            .try_for_each(|it| geometry.add_volume(it.shape.clone(), it.area.number()))?;
        trunks
            .into_iter()
            .try_for_each(|it| geometry.add_volume(it, UNWALKABLE))?;
        self.links()
            .try_for_each(|it| geometry.add_link(it.to_build()))?;

        let mut scratch = navigation.scratches.pop().unwrap_or_default();
        let (mut sections, mut boxes) = (Vec::new(), Vec::new());
        let is_untouched =
            |tile| (navigation.earlier).is_some_and(|it| !it.has_changed(self.window_of(tile)));
        let earlier = (navigation.earlier)
            .filter(|_| self.tiles.iter().any(|&it| is_untouched(it)))
            .and_then(|it| it.tiles_of(self.cell));
        for (agent, (builder, tag)) in navigation
            .builders
            .iter()
            .zip(NavMesh::CELL_SECTIONS)
            .enumerate()
        {
            let kept = earlier
                .as_ref()
                .map(|it| BTreeMap::from_iter(it[agent].iter().map(|it| (it.id(), it))));
            let built = self.tiles.iter().filter_map(|&tile| match &kept {
                Some(kept) if is_untouched(tile) => kept.get(&tile).map(|&it| Ok(it.clone())),
                _ => builder
                    .build_tile(tile, &geometry, &mut scratch)
                    .transpose(),
            });
            let tiles: Vec<Tile> = built.collect::<Result<_, _>>()?;
            boxes.extend(tiles.iter().filter_map(|tile| tile.view().bounds()));
            if !tiles.is_empty() {
                sections.push((
                    tag,
                    Tile::write_list(&tiles).expect("a cell's tiles take less than 4 GiB"),
                ));
            }
        }
        navigation.scratches.push(scratch);
        let bounds = boxes
            .into_iter()
            .reduce(|a, b| a.union(b))
            .map(|it| Bounds {
                min: it.min,
                max: it.max,
            });
        Ok(NavSections {
            sections,
            bounds: bounds.ok_or(navigation.lattice().center(self.tiles[0], 0.0)),
        })
    }
}

/// The holes and area types of a rectangle of terrain squares. Either list is empty if it says nothing.
struct Squares<'a> {
    stretches: &'a [Stretch; 2],
    holes: Vec<bool>,
    areas: Vec<u8>,
}

impl<'a> Squares<'a> {
    /// A square takes the type of whatever covers most of it: a paint layer, or the terrain's material.
    fn read(navigation: &Navigation<'_>, ground: &Ground<'_>, stretches: &'a [Stretch; 2]) -> Self {
        let ([across, down], named) = (stretches, &navigation.source.areas);
        let area = |names: &[&str]| {
            names
                .iter()
                .find_map(|&name| named.get(name))
                .map_or(0, |it| it.number())
        };
        let layers = ground
            .layers
            .iter()
            .map(|layer| area(&[layer.name, layer.coat.look.name()]));
        let types: Vec<_> = layers.chain([area(&[ground.base.look.name()])]).collect();
        let mut areas = Vec::new();
        if types.iter().any(|&it| it != 0) {
            let (weights, width) = (
                paint::weights(ground, [across, down]),
                across.samples().len(),
            );
            let strongest = |first: usize| {
                let corners = [first, first + 1, first + width, first + width + 1];
                let covers = weights.iter().map(|layer| {
                    corners
                        .iter()
                        .map(|&at| layer.get(at).map_or(0, |&it| u32::from(it)))
                        .sum()
                });
                let bare = 4 * 255 - covers.clone().sum::<u32>();
                covers
                    .chain([bare])
                    .zip(&types)
                    .max_by_key(|(cover, _)| *cover)
                    .map_or(0, |(_, &area)| area)
            };
            areas = (0..down.squares.len())
                .flat_map(|row| row * width..(row + 1) * width - 1)
                .map(strongest)
                .collect();
        }
        Self {
            stretches,
            holes: paint::gaps(ground, [across, down]),
            areas,
        }
    }

    fn place(&self, column: usize, row: usize) -> Option<usize> {
        let [across, down] = self.stretches.each_ref().map(|it| &it.squares);
        (across.contains(&column) && down.contains(&row))
            .then(|| (row - down.start) * across.len() + column - across.start)
    }
}
