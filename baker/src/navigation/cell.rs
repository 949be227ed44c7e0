//! The tiles of one cell: what they read, its hash, and their build.

use std::collections::BTreeMap;

use openacre_foliage::Area;
use openacre_navmesh::build::{self, BuildError, Geometry, Scratch, Shape, UNWALKABLE};
use openacre_navmesh::{CellTiles, CoarseGraph, NavMesh, Tile, TileId, TileSummary};
use openacre_worldpart::{BlockKey, Bounds, CellKey, Channel, NameId, Tag};

use super::{Navigation, squares_under};
use crate::cache::{Cached, Decoder, Encoder};
use crate::cell::{Content, Part};
use crate::error::{Error, Fault};
use crate::fingerprint::Fingerprint;
use crate::props::area_under;
use crate::source::{Link, Volume};
use crate::terrain::{CellTerrain, Span, Terrain, paint};

/// The version of a cell's list of tiles.
const SECTION_VERSION: u16 = 1;
/// A surface that only touches a tile's side gives it nothing to walk on, so footprints shrink by this.
const TOUCH: f64 = 1e-6;

struct CellNavigation<'a> {
    navigation: &'a Navigation<'a>,
    cell: CellKey,
    /// In order; at least one.
    tiles: Vec<TileId>,
    /// Round the tiles and their margins.
    window: Area,
    /// On a data layer, those of the other layers too.
    bodies: Vec<usize>,
}

/// A cell's navigation, built.
struct BuiltTiles {
    /// One for each agent that has any tile there.
    sections: Vec<(Tag, Vec<u8>)>,
    /// Round what can be walked on, if anything can.
    bounds: Option<Bounds>,
}

impl Cached for BuiltTiles {
    fn encode(&self, out: &mut Encoder) {
        out.each(&self.sections, |(tag, bytes), out| {
            out.value(*tag).list(bytes);
        });
        out.list(self.bounds.as_slice());
    }

    fn decode(from: &mut Decoder<'_>) -> Option<Self> {
        Some(Self {
            sections: from.each(|from| Some((from.value()?, from.list()?)))?,
            bounds: from.list()?.pop(),
        })
    }
}

impl Content for Navigation<'_> {
    fn blocks(&self) -> Vec<BlockKey> {
        self.blocks.iter().copied().collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        if !self.blocks.contains(&block) {
            return Vec::new();
        }
        let area = Area::tile([block.x, block.z], self.block_size());
        let layers = self.layers_over(area.grown(self.tile_size() + self.margin));
        let cells = layers.into_iter().chain([NameId::NONE]).flat_map(|layer| {
            let tiles = self.tiles_near(area, layer).into_iter();
            tiles
                .filter_map(|tile| self.cell_of(tile))
                .map(move |mut cell| {
                    cell.layer = layer;
                    cell
                })
        });
        cells.filter(|cell| cell.block() == block).collect()
    }

    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        self.in_cell(cell).map(|it| it.fingerprint(print)).is_some()
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let own = self.in_cell(cell).expect("it has this cell");
        let built = own
            .build_cached()
            .map_err(|fault| self.world.explain(fault))?;
        let first_tile = self.lattice().center(own.tiles[0], 0.0);
        Ok(Part::with_hint(None, move |cell| {
            match built.bounds {
                Some(bounds) => cell.cover(bounds),
                None => cell.fallback_point = Some(first_tile),
            }
            for (tag, bytes) in built.sections {
                cell.section(tag, SECTION_VERSION, Channel::NAVIGATION, bytes);
            }
            Ok(())
        }))
    }
}

impl Navigation<'_> {
    /// In order, the tiles that may have something to walk on, or that a data layer may change: at
    /// least those with their centres in `area`.
    fn tiles_near(&self, area: Area, layer: NameId) -> Vec<TileId> {
        let Some(area) = area.grown(self.tile_size()).overlap(&self.region) else {
            return Vec::new();
        };
        let (terrain, reach) = match layer {
            NameId::NONE => (self.terrain, 0.0),
            _ => (None, self.margin),
        };
        let bodies =
            (self.bodies.over(area.grown(reach))).filter(|&it| self.bodies.layer(it) == layer);
        let bodies = bodies.map(|it| self.bodies.footprint(it));
        let footprints = terrain.map(Terrain::extent).into_iter().chain(bodies);
        let mut tiles: Vec<_> = footprints
            .filter_map(|it| it.grown(reach - TOUCH).overlap(&area))
            .flat_map(|it| squares_under(it, self.tile_size()))
            .map(|[x, z]| TileId::new(x, z))
            .collect();
        tiles.sort_unstable();
        tiles.dedup();
        tiles
    }

    pub(super) fn cell_of(&self, tile: TileId) -> Option<CellKey> {
        self.grid.key_at(self.lattice().center(tile, 0.0))
    }

    /// All that a tile's build reads.
    pub(super) fn window_of(&self, tile: TileId) -> Area {
        area_under(self.lattice().bounds(tile, [0.0; 2])).grown(self.margin)
    }

    /// `None` if the cell has no tiles.
    fn in_cell(&self, cell: CellKey) -> Option<CellNavigation<'_>> {
        let (square, mut plain) = (CellKey::new(self.grid.id(), cell.x, cell.z), cell);
        plain.layer = NameId::NONE;
        if plain != square {
            return None;
        }
        let mut tiles = self.tiles_near(
            Area::tile([cell.x, cell.z], self.grid.cell_size),
            cell.layer,
        );
        tiles.retain(|&tile| self.cell_of(tile) == Some(square));
        let counts = |&body: &usize| cell != square || self.bodies.layer(body) == NameId::NONE;
        let window = (tiles.iter().map(|&it| self.window_of(it))).reduce(Area::union)?;
        Some(CellNavigation {
            navigation: self,
            cell,
            tiles,
            window,
            bodies: self.bodies.over(window).filter(counts).collect(),
        })
    }
}

impl<'a> CellNavigation<'a> {
    /// The squares of the terrain that the tiles read.
    fn terrain(&self) -> Option<(&'a Terrain<'a>, [Span; 2])> {
        let terrain = self.navigation.terrain?;
        let Area { min, max } = terrain.extent().overlap(&self.window)?;
        let spans = [0, 1].map(|axis| terrain.axes[axis].squares_round(min[axis], max[axis]));
        Some((terrain, spans))
    }

    /// Whether a square of this half side, round a point, touches the window.
    fn is_near(&self, [x, _, z]: [f64; 3], reach: f64) -> bool {
        let square = Area::new([x, z], [x, z]).grown(reach);
        square.overlap(&self.window).is_some()
    }

    fn volumes(&self) -> impl Iterator<Item = &'a Volume> {
        self.navigation.source.volumes.iter().filter(|volume| {
            let (center, reach) = volume.shape.bounding_sphere();
            self.is_near(center, reach)
        })
    }

    fn links(&self) -> impl Iterator<Item = &'a Link> {
        let links = self.navigation.source.links.iter();
        links.filter(|link| self.is_near(link.start, 0.0))
    }

    /// Adds all that [`CellNavigation::build`] reads.
    fn fingerprint(&self, print: &mut Fingerprint) {
        let tiles: Vec<_> = self.tiles.iter().map(|tile| [tile.x, tile.z]).collect();
        print
            .value(self.navigation.hash)
            .list(&tiles)
            .value(self.bodies.len() as u64);
        for &body in &self.bodies {
            let (model, transform) = self.navigation.bodies.placed(body);
            print.value(model).value(transform);
        }
        if self.cell.layer != NameId::NONE {
            let layers = self
                .bodies
                .iter()
                .map(|&it| self.navigation.bodies.layer(it));
            print
                .value(self.cell)
                .value(self.navigation.grid.cell_size)
                .list(&Vec::from_iter(layers))
                .list(&self.navigation.layers_over(self.window));
        }
        self.volumes()
            .for_each(|volume| _ = print.text(&format!("{volume:?}")));
        self.links()
            .for_each(|link| _ = print.text(&format!("{link:?}")));
        if let Some(foliage) = self.navigation.foliage {
            foliage.fingerprint_trunks(self.window, print);
        }
        if let Some((terrain, [across, down])) = &self.terrain() {
            print.value([across, down].map(|it| [it.squares.start as u64, it.squares.end as u64]));
            CellTerrain {
                terrain,
                spans: [across, down],
            }
            .fingerprint(print);
        }
    }

    /// Each stands upright, and reaches down far enough to meet a steep slope on its low side.
    fn trunks(&self) -> Result<Vec<Shape>, Fault> {
        let trunks = self.navigation.foliage.map(|it| it.trunks(self.window));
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

    fn build_cached(&self) -> Result<BuiltTiles, Fault> {
        let (cache, mut print) = (&self.navigation.cache, Fingerprint::new());
        if cache.is_on() {
            self.fingerprint(&mut print);
        }
        cache.get_or_make_alone("navigation", print.finish(), || self.build())
    }

    fn build(&self) -> Result<BuiltTiles, Fault> {
        self.build_with_trunks(self.trunks()?)
            .map_err(|cause| Fault::new("navmesh", cause))
    }

    fn build_with_trunks(&self, trunks: Vec<Shape>) -> Result<BuiltTiles, BuildError> {
        let (navigation, terrain) = (self.navigation, self.terrain());
        let squares = terrain
            .as_ref()
            .map(|(terrain, spans)| Squares::read(navigation, terrain, spans));
        let area = |column, row| {
            squares
                .as_ref()
                .and_then(|it| it.areas.get(it.index(column, row)?).copied())
                .unwrap_or(0)
        };
        let is_hole = |column, row| {
            squares
                .as_ref()
                .is_some_and(|it| it.index(column, row).is_some_and(|at| it.holes[at]))
        };

        // All but the bodies.
        let mut ground = Geometry::new();
        if let Some(((terrain, _), squares)) = terrain.as_ref().zip(squares.as_ref()) {
            let [across, down] = &terrain.axes;
            let origin = [across.origin, terrain.height_offset, down.origin];
            let mut heights =
                build::Terrain::new(&terrain.heights, origin, [across.spacing, down.spacing]);
            // The terrain's offset already has the file's in it.
            (heights.origin, heights.height_scale) = (origin, terrain.height_scale);
            heights.areas = (!squares.areas.is_empty()).then_some(&area);
            heights.holes = (!squares.holes.is_empty()).then_some(&is_hole);
            ground.add_terrain(heights)?;
        }
        self.volumes()
            .try_for_each(|it| ground.add_volume(it.shape.clone(), it.area.number()))?;
        trunks
            .into_iter()
            .try_for_each(|it| ground.add_volume(it, UNWALKABLE))?;
        self.links()
            .try_for_each(|it| ground.add_link(it.to_build()))?;

        let mut scratch = navigation.scratches.pop().unwrap_or_default();
        let built = match self.cell.layer {
            NameId::NONE => self.build_tiles(&self.with_bodies(ground, &[])?, &mut scratch),
            _ => self.build_variants(&ground, &mut scratch),
        };
        navigation.scratches.push(scratch);
        built
    }

    /// Adds the bodies that are on no data layer, or on one of `layers`.
    fn with_bodies<'g>(
        &self,
        mut geometry: Geometry<'g>,
        layers: &[NameId],
    ) -> Result<Geometry<'g>, BuildError> {
        let bodies = &self.navigation.bodies;
        for &body in &self.bodies {
            if bodies.layer(body) == NameId::NONE || layers.contains(&bodies.layer(body)) {
                geometry.add_model(bodies.model(body)?, &bodies.placed(body).1)?;
            }
        }
        Ok(geometry)
    }

    fn build_tiles(
        &self,
        geometry: &Geometry<'_>,
        scratch: &mut Scratch,
    ) -> Result<BuiltTiles, BuildError> {
        let navigation = self.navigation;
        let (mut sections, mut boxes) = (Vec::new(), Vec::new());
        let is_untouched = |tile| {
            (navigation.previous).is_some_and(|it| !it.has_changed(navigation.window_of(tile)))
        };
        let previous = (navigation.previous)
            .filter(|_| self.tiles.iter().any(|&it| is_untouched(it)))
            .and_then(|it| it.tiles_of(self.cell));
        for (agent, (builder, tag)) in navigation
            .builders
            .iter()
            .zip(NavMesh::CELL_SECTIONS)
            .enumerate()
        {
            let kept = previous
                .as_ref()
                .map(|it| BTreeMap::from_iter(it[agent].iter().map(|it| (it.id(), it))));
            let built = self.tiles.iter().filter_map(|&tile| match &kept {
                Some(kept) if is_untouched(tile) => kept.get(&tile).map(|&it| Ok(it.clone())),
                _ => builder.build_tile(tile, geometry, scratch).transpose(),
            });
            let tiles: Vec<Tile> = built.collect::<Result<_, _>>()?;
            boxes.extend(tiles.iter().filter_map(|tile| tile.view().bounds()));
            if !tiles.is_empty() {
                sections.push((
                    tag,
                    Tile::write_list(&tiles).expect("a cell's tiles take less than 4 GiB"),
                ));
                if navigation.source.coarse_graph {
                    let summaries = Vec::from_iter(tiles.iter().map(TileSummary::of));
                    let bytes = CoarseGraph::bytes_of_summaries(&summaries);
                    let bytes = bytes.expect("a cell's summaries take less than 4 GiB");
                    sections.push((CoarseGraph::CELL_SECTIONS[agent], bytes));
                }
            }
        }
        let bounds = boxes.into_iter().reduce(Bounds::union);
        Ok(BuiltTiles { sections, bounds })
    }

    fn build_variants(
        &self,
        ground: &Geometry<'_>,
        scratch: &mut Scratch,
    ) -> Result<BuiltTiles, BuildError> {
        let navigation = self.navigation;
        let geometry =
            |layers: &[u32]| self.with_bodies(ground.clone(), bytemuck::cast_slice(layers));
        let (mut sections, mut boxes) = (Vec::new(), Vec::new());
        for (builder, tag) in navigation.builders.iter().zip(CellTiles::LAYER_SECTIONS) {
            let mut cell = CellTiles::default();
            for &tile in &self.tiles {
                let layers = navigation.layers_over(navigation.window_of(tile));
                if let Some(own) = layers.iter().position(|&it| it == self.cell.layer) {
                    let layers = (bytemuck::cast_slice(&layers), own);
                    builder.build_layer(tile, layers, geometry, scratch, &mut cell)?;
                }
            }
            boxes.extend(cell.tiles().filter_map(|tile| tile.view().bounds()));
            if !cell.is_empty() {
                sections.push((
                    tag,
                    cell.to_bytes()
                        .expect("a cell's tiles take less than 4 GiB"),
                ));
            }
        }
        // It covers its whole square, so that it comes into range with the tiles that it changes.
        let square = Area::tile([self.cell.x, self.cell.z], navigation.grid.cell_size);
        let own = self
            .bodies
            .iter()
            .filter(|&&it| navigation.bodies.layer(it) == self.cell.layer);
        boxes.extend(own.map(|&body| {
            let [_, y, _, _] = navigation.bodies.placed(body).1[3];
            let [min, max] = [square.min, square.max].map(|[x, z]| [x, y, z]);
            Bounds { min, max }
        }));
        let bounds = boxes.into_iter().reduce(Bounds::union);
        Ok(BuiltTiles { sections, bounds })
    }
}

/// The holes and area types of a rectangle of terrain squares. Either list is empty if it says nothing.
struct Squares<'a> {
    spans: &'a [Span; 2],
    holes: Vec<bool>,
    areas: Vec<u8>,
}

impl<'a> Squares<'a> {
    /// A square takes the type of whatever covers most of it: a paint layer, or the terrain's material.
    /// Water and roads override that.
    fn read(navigation: &Navigation<'_>, terrain: &Terrain<'_>, spans: &'a [Span; 2]) -> Self {
        let ([across, down], named) = (spans, &navigation.source.areas);
        let area = |names: &[&str]| {
            names
                .iter()
                .find_map(|&name| named.get(name))
                .map_or(0, |it| it.number())
        };
        let layers = terrain
            .layers
            .iter()
            .map(|layer| area(&[layer.name, layer.surface.material.name()]));
        let types: Vec<_> = layers.chain([area(&[terrain.base_material()])]).collect();
        let mut areas = Vec::new();
        if types.iter().any(|&it| it != 0) {
            let (weights, width) = (
                paint::weights(terrain, [across, down]),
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
        let (width, count) = (
            across.squares.len(),
            across.squares.len() * down.squares.len(),
        );
        for index in (0..count).take_while(|_| !terrain.shaping.marks.is_empty()) {
            let square = [
                across.squares.start + index % width,
                down.squares.start + index / width,
            ];
            if let Some(area) = terrain.shaping.area_of(terrain, square) {
                areas.resize(count, 0);
                areas[index] = area;
            }
        }
        Self {
            spans,
            holes: paint::holes_and_cuts(terrain, [across, down]),
            areas,
        }
    }

    fn index(&self, column: usize, row: usize) -> Option<usize> {
        let [across, down] = self.spans.each_ref().map(|it| &it.squares);
        (across.contains(&column) && down.contains(&row))
            .then(|| (row - down.start) * across.len() + column - across.start)
    }
}
