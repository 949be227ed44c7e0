//! The limits on the tables that plant a world.

use openacre_foliage::stored::MAX_RANGE_IN_SPACINGS;
use openacre_foliage::{self as foliage, Area, Region};

use super::rules::{DISTANCES, MAX_COORDINATE, distinct, each, within};
use super::{Exclusion, Foliage, WorldSource};
use crate::error::Fault;

impl From<foliage::Error> for Fault {
    fn from(error: foliage::Error) -> Self {
        Self::new(error.key, error.message)
    }
}

pub(super) fn check(source: &WorldSource) -> Result<(), Fault> {
    for (table, kinds) in [("foliage", &source.foliage), ("grass", &source.grass)] {
        distinct(table, "name", kinds.iter().map(|kind| &kind.species.name))?;
        each(table, kinds, check_kind)?;
    }
    each("foliage", &source.foliage, |kind| match kind.resolution {
        Some(_) => Err(Fault::new("resolution", "only [[grass]] has a mask")),
        None => Ok(()),
    })?;
    each("grass", &source.grass, check_grass)?;
    each("grass", &source.grass, |Foliage { species, .. }| {
        let key = match (species.on_dug_ground, species.on_props.is_empty()) {
            (true, _) => "on_dug_ground",
            (_, false) => "on_props",
            _ => return Ok(()),
        };
        Err(Fault::new(
            key,
            "grass grows only on the terrain's samples; make it [[foliage]]",
        ))
    })?;
    distinct("mask", "name", source.masks.iter().map(|mask| &mask.name))?;
    each("mask", &source.masks, |mask| {
        mask.area
            .map(|corners| area_of("area", corners))
            .transpose()
            .map(drop)
    })?;
    let names = || {
        source
            .foliage
            .iter()
            .chain(&source.grass)
            .map(|kind| kind.species.name.as_str())
    };
    for (index, exclusion) in source.exclusions.iter().enumerate() {
        exclusion
            .prepared()
            .map_err(|fault| fault.within(format!("exclusion[{index}]")))?;
        if let Some(name) = exclusion
            .types
            .iter()
            .find(|name| !names().any(|it| it == *name))
        {
            return Err(Fault::new(
                format!("exclusion[{index}].types"),
                Fault::unknown_name("foliage", name, names()).message,
            ));
        }
    }
    Ok(())
}

fn check_kind(kind: &Foliage) -> Result<(), Fault> {
    let one_model = |has_mesh: bool, has_asset: bool| {
        if has_mesh == has_asset {
            Err(Fault::new("mesh", "give either `mesh` or `asset`"))
        } else {
            Ok(())
        }
    };
    kind.species.validate()?;
    one_model(kind.mesh.is_some(), kind.asset.is_some())?;
    within("cull_distance", kind.cull_distance.as_slice(), DISTANCES)?;
    within(
        "fade_distance",
        kind.fade_distance.as_slice(),
        0.0..=kind.cull_distance.unwrap_or(*DISTANCES.end()),
    )?;
    let mut nearer = 0.0;
    for (index, lod) in kind.lods.iter().enumerate() {
        let checked = one_model(lod.mesh.is_some(), lod.asset.is_some()).and(within(
            "distance",
            &[lod.distance],
            nearer..=*DISTANCES.end(),
        ));
        checked.map_err(|fault| fault.within(format!("lods[{index}]")))?;
        nearer = lod.distance;
    }
    Ok(())
}

fn check_grass(
    Foliage {
        species,
        cull_distance,
        resolution,
        ..
    }: &Foliage,
) -> Result<(), Fault> {
    let spacing = species
        .least_distance()
        .ok_or_else(|| Fault::new("spacing", "grass needs `spacing` or `density`"))?;
    within(
        "cull_distance",
        cull_distance.as_slice(),
        0.0..=(spacing * f64::from(MAX_RANGE_IN_SPACINGS) * 0.999).floor(),
    )?;
    within("resolution", resolution.as_slice(), 0.05..=1000.0)?;
    let unused = [
        ("group", species.group.is_some()),
        ("collision_radius", species.collision_radius > 0.0),
        ("shade_radius", species.shade_radius > 0.0),
        ("stand_depth", species.stand_depth > 0.0),
    ];
    match unused.iter().find(|it| it.1) {
        Some((key, _)) => Err(Fault::new(
            key,
            "grass takes no such setting; make it [[foliage]]",
        )),
        None => Ok(()),
    }
}

/// The rectangle between the x and z of two corners.
pub(crate) fn area_of(key: &str, corners @ [x0, z0, x1, z1]: [f64; 4]) -> Result<Area, Fault> {
    within(key, &corners, -MAX_COORDINATE..=MAX_COORDINATE)?;
    if x0 == x1 || z0 == z1 {
        Err(Fault::new(
            key,
            format!("{corners:?} has no area; give x and z, then the opposite x and z"),
        ))
    } else {
        Ok(Area::new([x0, z0], [x1, z1]))
    }
}

impl Exclusion {
    pub(crate) fn prepared(&self) -> Result<foliage::Exclusion, Fault> {
        within("margin", &[self.margin], DISTANCES).and(within("soft", &[self.soft], DISTANCES))?;
        within("width", self.width.as_slice(), DISTANCES)?;
        let (key, region) = match (
            self.rectangle,
            self.circle,
            &self.polygon[..],
            &self.spline[..],
            self.width,
        ) {
            (Some(corners), None, [], [], None) => ("box", Ok(area_of("box", corners)?.into())),
            (None, Some([x, z, radius]), [], [], None) => {
                ("circle", Region::circle([x, z], radius))
            }
            (None, None, corners @ [_, ..], [], None) => ("polygon", Region::polygon(corners)),
            (None, None, [], points @ [_, ..], Some(width)) => {
                ("spline", Region::spline(points, width))
            }
            _ => {
                return Err(Fault::new(
                    "",
                    "give one of `box`, `circle`, `polygon`, or `spline` with `width`",
                ));
            }
        };
        let mut exclusion = foliage::Exclusion::new(
            region.map_err(|error| Fault::new(key, error.message))?,
            self.margin,
        );
        (exclusion.soft, exclusion.species) = (self.soft, self.types.clone());
        Ok(exclusion)
    }
}
