//! What a file, or one beside it, says about its samples: where they lie and what they mean.

use super::crs::Crs;
use super::units;
use crate::Error;
use crate::heightfield::HeightUnit;

/// From columns and rows to the map's x and y, which run east and north.
#[derive(Clone, Copy, Debug)]
pub(super) struct Transform {
    /// The outer corner of the first sample.
    pub(super) corner: Option<[f64; 2]>,
    /// The step from one column to the next.
    pub(super) column: [f64; 2],
    /// The step from one row to the next.
    pub(super) row: [f64; 2],
}

impl Transform {
    /// Mends a transform whose `corner` is really the first sample's centre.
    pub(super) fn centre_to_corner(mut self) -> Self {
        let half = |axis: usize| (self.column[axis] + self.row[axis]) / 2.0;
        self.corner = self.corner.map(|[x, y]| [x - half(0), y - half(1)]);
        self
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Metadata {
    pub(super) transform: Option<Transform>,
    pub(super) crs: Option<Crs>,
    pub(super) nodata: Option<f64>,
    /// A stored value is multiplied by the first, and the second is added.
    pub(super) scaling: Option<[f64; 2]>,
    /// The unit of that result, as the band names it.
    pub(super) unit: Option<String>,
    pub(super) is_depth: bool,
    /// Whether the format is made for elevation, so that heights with no unit are metres.
    pub(super) is_elevation: bool,
}

/// How stored values become metres.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Heights {
    pub(super) scale: Option<f64>,
    pub(super) offset: f64,
    pub(super) unit: HeightUnit,
}

impl Metadata {
    /// `positive` is `up` or `down`, and comes with data from netCDF.
    pub(super) fn of_band(
        scale: Option<&str>,
        offset: Option<&str>,
        unit: Option<&str>,
        positive: Option<&str>,
    ) -> Result<Self, Error> {
        let scale = scale.map(|text| number("scale", text)).transpose()?;
        let offset = offset.map(|text| number("offset", text)).transpose()?;
        let is_named = |name: &&str| {
            let blanks = ["", "unknown", "unspecified", "none"];
            !blanks.iter().any(|blank| name.eq_ignore_ascii_case(blank))
        };
        Ok(Self {
            scaling: (scale.or(offset)).map(|_| [scale.unwrap_or(1.0), offset.unwrap_or(0.0)]),
            unit: unit.map(str::trim).filter(is_named).map(str::to_owned),
            is_depth: positive.is_some_and(|it| it.trim().eq_ignore_ascii_case("down")),
            ..Self::default()
        })
    }

    /// Takes from `other` whatever this does not say.
    pub(super) fn or(self, other: Self) -> Self {
        Self {
            transform: self.transform.or(other.transform),
            crs: self.crs.or(other.crs),
            nodata: self.nodata.or(other.nodata),
            scaling: self.scaling.or(other.scaling),
            unit: self.unit.or(other.unit),
            is_depth: self.is_depth || other.is_depth,
            is_elevation: self.is_elevation || other.is_elevation,
        }
    }

    pub(super) fn heights(&self) -> Result<Heights, Error> {
        let crs = self.crs.unwrap_or_default();
        let [scale, offset] = self.scaling.unwrap_or([1.0, 0.0]);
        let metres = match &self.unit {
            None => crs.height_unit,
            Some(name) => match units::named(name) {
                Some(metres) => Some(metres),
                None => return unknown_unit(name, offset),
            },
        };
        let sign = if self.is_depth || crs.is_depth {
            -1.0
        } else {
            1.0
        };
        let up = metres.unwrap_or(1.0) * sign;
        if !(scale * up).is_normal() || !(offset * up).is_finite() {
            return Err(Error::invalid(format!(
                "a scale of {scale} and an offset of {offset}, in units of {up} m, give no heights"
            )));
        }
        let is_stated = metres.is_some() || scale * up != 1.0 || offset != 0.0;
        let is_unitless = !is_stated && !self.is_elevation;
        Ok(Heights {
            scale: is_stated.then_some(scale * up),
            // Adding zero turns -0 into 0.
            offset: offset * up + 0.0,
            unit: if is_unitless {
                HeightUnit::None
            } else {
                HeightUnit::Metres
            },
        })
    }
}

/// A caller can give the scale that a unit we do not know leaves open, but not an offset in that unit.
fn unknown_unit(name: &str, offset: f64) -> Result<Heights, Error> {
    if offset != 0.0 {
        return Err(Error::unsupported(format!(
            "its heights are in {name:?}, which is not a known unit of length; \
             name another with `gdal_edit -units`"
        )));
    }
    Ok(Heights {
        unit: HeightUnit::Unknown(name.to_owned()),
        ..Heights::default()
    })
}

/// Programs write these with the decimal mark of their user's language.
pub(super) fn number(what: &str, text: &str) -> Result<f64, Error> {
    let text = text.trim();
    let parsed = text.replace(',', ".").parse();
    parsed.map_err(|_| Error::invalid(format!("the {what} {text:.40?} is not a number")))
}

pub(super) fn parse_xml(text: &str) -> Result<roxmltree::Document<'_>, Error> {
    let parsed = roxmltree::Document::parse(text.trim());
    parsed.map_err(|cause| Error::invalid(format!("not readable XML: {cause}")))
}
