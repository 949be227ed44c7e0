//! What to build, in metres and degrees.

use super::error::BuildError;
use crate::Gravity;
use crate::shape::is_in_world;

/// How floors are split into regions before they are cut into polygons.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(rename_all = "kebab-case")
)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Partition {
    /// Regions as large as can be without lying over themselves. The fewest polygons.
    #[default]
    Layers,
    /// A region round each open space, parted at narrow places. The slowest.
    Watershed,
    /// Bands with no holes, found in one sweep. Long, thin polygons.
    Monotone,
}

/// How a navmesh is built. Lengths are in metres.
#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(
    feature = "serde",
    derive(serde::Serialize, serde::Deserialize),
    serde(default, deny_unknown_fields)
)]
#[cfg_attr(
    feature = "schema",
    derive(schemars::JsonSchema),
    schemars(rename = "NavmeshSettings")
)]
#[non_exhaustive]
pub struct Settings {
    /// The width of a voxel. Half of it finds narrower gaps, in four times the time. Default 0.3.
    pub cell_size: f64,
    /// Surfaces closer together in height than this count as one. Default 0.2.
    pub cell_height: f64,
    /// The headroom that the agent needs. Default 2.
    pub agent_height: f64,
    /// Clearance from walls and ledges. Larger values close narrow gaps. Default 0.6.
    pub agent_radius: f64,
    /// The highest step; below the agent's height. Default 0.9.
    pub agent_climb: f64,
    /// The steepest walkable ground, in degrees; at least 0 and below 90. Default 45.
    pub max_slope: f64,
    /// The side of a tile. Default: 128 cells, or in a world fewer, to fit a grid's cell.
    /// Outside a world, 0 gives one tile round all the input.
    pub tile_size: Option<f64>,
    /// Which way is up, where there is no gravity centre. Default 0, 1, 0.
    pub up: [f64; 3],
    /// The centre of a planet. Up then points away from it. Default: none.
    pub gravity_center: Option<[f64; 3]>,
    /// The distance from the gravity centre at which cells have their size. Default: that of the
    /// input's surface, on average.
    pub planet_radius: Option<f64>,
    /// Whether floors inside closed meshes are left out. Turn it off for a level that stands in a
    /// closed shell whose faces point outward. Default true.
    pub fill_solids: bool,
    /// How floors are split into regions. Default layers.
    pub partition: Partition,
    /// Islands of fewer square metres than this are left out, unless they are long and thin.
    /// Default 0.
    pub min_island_area: f64,
    /// Watershed and monotone regions of fewer square metres than this join a neighbour. Default 36.
    pub region_merge_area: f64,
    /// Longer edges along walls are split; 0 for no limit. Default 12.
    pub max_edge_length: f64,
    /// How far a simplified edge may draw back from a wall. It never moves closer. Default 0.39.
    pub max_edge_error: f64,
    /// The most corners in a polygon, from 3 to 32. Detour takes up to 6. Default 6.
    pub max_polygon_corners: u32,
    /// The distance between height samples inside polygons; 0 for none. Default 1.8.
    pub detail_spacing: f64,
    /// How far the surface may be from those samples. Default 0.2.
    pub detail_error: f64,
    /// Links are found down from ledges up to this high; 0 for none. Default 0.
    pub max_drop: f64,
    /// Links are found across gaps up to this wide; 0 for none. Default 0.
    pub max_jump: f64,
    /// Links are found up walls up to this high; 0 for none. Default 0.
    pub max_climb: f64,
    /// The distance between found links along a ledge. Default 4.
    pub link_spacing: f64,
    /// The area type of found links, from 0 to 63, by which a query can price them. Default 0.
    pub link_area: u8,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cell_size: 0.3,
            cell_height: 0.2,
            agent_height: 2.0,
            agent_radius: 0.6,
            agent_climb: 0.9,
            max_slope: 45.0,
            tile_size: None,
            up: [0.0, 1.0, 0.0],
            gravity_center: None,
            planet_radius: None,
            fill_solids: true,
            partition: Partition::default(),
            min_island_area: 0.0,
            region_merge_area: 36.0,
            max_edge_length: 12.0,
            max_edge_error: 0.39,
            max_polygon_corners: 6,
            detail_spacing: 1.8,
            detail_error: 0.2,
            max_drop: 0.0,
            max_jump: 0.0,
            max_climb: 0.0,
            link_spacing: 4.0,
            link_area: 0,
        }
    }
}

impl Settings {
    /// What `up` and `gravity_center` come to.
    pub fn gravity(&self) -> Gravity {
        match self.gravity_center {
            Some(center) => Gravity::Radial { center },
            None => Gravity::Fixed { up: self.up },
        }
    }

    /// Names the first setting that is out of range.
    ///
    /// # Errors
    /// [`BuildError::Setting`], with that name.
    pub fn validate(&self) -> Result<(), BuildError> {
        let ranges = [
            ("cell_size", self.cell_size, 0.001, 1e3),
            ("cell_height", self.cell_height, 0.001, 1e3),
            ("agent_height", self.agent_height, 0.01, 1e4),
            ("agent_radius", self.agent_radius, 0.0, 1e4),
            ("agent_climb", self.agent_climb, 0.0, 1e4),
            ("tile_size", self.tile_size.unwrap_or(0.0), 0.0, 1e6),
            (
                "planet_radius",
                self.planet_radius.unwrap_or(1.0),
                0.01,
                1e9,
            ),
            ("min_island_area", self.min_island_area, 0.0, 1e9),
            ("region_merge_area", self.region_merge_area, 0.0, 1e9),
            ("max_edge_length", self.max_edge_length, 0.0, 1e6),
            ("max_edge_error", self.max_edge_error, 0.0, 1e3),
            (
                "max_polygon_corners",
                self.max_polygon_corners.into(),
                3.0,
                32.0,
            ),
            ("detail_spacing", self.detail_spacing, 0.0, 1e4),
            ("detail_error", self.detail_error, 0.0, 1e4),
            ("max_drop", self.max_drop, 0.0, 1e4),
            ("max_jump", self.max_jump, 0.0, 1e4),
            ("max_climb", self.max_climb, 0.0, 1e4),
            ("link_spacing", self.link_spacing, 0.01, 1e6),
            ("link_area", self.link_area.into(), 0.0, 63.0),
        ];
        for (name, value, least, most) in ranges {
            if !(least..=most).contains(&value) {
                return Err(BuildError::setting(
                    name,
                    value,
                    format!("from {least} to {most}"),
                ));
            }
        }
        if !(0.0..90.0).contains(&self.max_slope) {
            return Err(BuildError::setting(
                "max_slope",
                self.max_slope,
                "at least 0 and below 90",
            ));
        }
        if self.agent_climb > self.agent_height - 0.005 {
            let rule = format!("below `agent_height`, which is {}", self.agent_height);
            return Err(BuildError::setting("agent_climb", self.agent_climb, rule));
        }
        if let Some(size) = self
            .tile_size
            .filter(|&size| size > 0.0 && size < 4.0 * self.cell_size)
        {
            let rule = format!(
                "0, or at least four times `cell_size`, which is {}",
                self.cell_size
            );
            return Err(BuildError::setting("tile_size", size, rule));
        }
        if !(Gravity::Fixed { up: self.up }).is_valid() {
            return Err(BuildError::setting("up", self.up, "finite and not zero"));
        }
        match self.gravity_center {
            Some(center) if !is_in_world(&center) => Err(BuildError::setting(
                "gravity_center",
                center,
                "within 1e10 m of the origin",
            )),
            _ => Ok(()),
        }
    }
}
