//! What GeoTIFF's tags, and GDAL's, say about a raster's size on the ground.

use tiff::tags::Tag;

use super::earth;
use super::geotiff::Tiff;
use super::tile::Location;

const MODEL_TYPE: u16 = 1024;
const GEOGRAPHIC_CRS: u16 = 2048;
const ANGULAR_UNITS: u16 = 2054;
const PROJECTED_CRS: u16 = 3072;
const LINEAR_UNITS: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const VERTICAL_CRS: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;
const GDAL_METADATA: u16 = 42112;

const FOOT: f64 = 0.3048;
const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

pub(super) struct Georeference {
    pub(super) spacing: Option<[f64; 2]>,
    pub(super) location: Option<Location>,
    pub(super) height_scale: Option<f64>,
    pub(super) nodata: Option<f64>,
    /// Whether the first row is the southernmost.
    pub(super) is_south_up: bool,
}

impl Georeference {
    /// A tag that cannot be read counts as absent.
    pub(super) fn read(tiff: &mut Tiff<'_>, rows: usize) -> Self {
        let keys = Keys {
            directory: tiff
                .get_tag_u16_vec(Tag::GeoKeyDirectoryTag)
                .unwrap_or_default(),
            doubles: doubles(tiff, Tag::GeoDoubleParamsTag),
            names: tiff
                .get_tag_ascii_string(Tag::GeoAsciiParamsTag)
                .unwrap_or_default(),
        };
        let lattice = Lattice::read(tiff);
        let spacing = lattice.as_ref().and_then(|lattice| {
            let middle = lattice
                .first_y
                .map(|first| first + lattice.y_per_row * rows as f64 / 2.0);
            keys.to_metres(lattice.step, middle)
        });
        let metadata = tiff
            .get_tag_ascii_string(Tag::from_u16_exhaustive(GDAL_METADATA))
            .unwrap_or_default();
        let unit = keys
            .vertical_unit()
            .or(metadata_item(&metadata, "unittype").and_then(named_unit));
        let scale = metadata_item(&metadata, "scale")
            .and_then(|scale| scale.parse::<f64>().ok())
            .or_else(|| {
                // Without a vertical system, the third scale is only a filler.
                let has_heights =
                    (VERTICAL_CRS..=VERTICAL_UNITS).any(|key| keys.code(key).is_some());
                let third = doubles(tiff, Tag::ModelPixelScaleTag).get(2).copied();
                third.filter(|&scale| has_heights && scale != 1.0)
            })
            .filter(|scale| scale.is_normal());
        Self {
            spacing: spacing
                .filter(|steps| steps.iter().all(|&step| step.is_finite() && step > 0.0)),
            location: lattice.as_ref().and_then(|it| it.location(rows)),
            height_scale: unit
                .into_iter()
                .chain(scale)
                .reduce(|unit, scale| unit * scale)
                .filter(|scale| scale.is_normal()),
            nodata: tiff
                .get_tag_ascii_string(Tag::GdalNodata)
                .ok()
                .and_then(|text| text.trim().replace(',', ".").parse().ok()),
            is_south_up: lattice.is_some_and(|lattice| lattice.y_per_row > 0.0),
        }
    }
}

fn doubles(tiff: &mut Tiff<'_>, tag: Tag) -> Vec<f64> {
    tiff.get_tag_f64_vec(tag).unwrap_or_default()
}

/// Where the samples lie, in the map's own units.
struct Lattice {
    step: [f64; 2],
    /// `None` too if the columns do not run east.
    first_x: Option<f64>,
    first_y: Option<f64>,
    y_per_row: f64,
}

impl Lattice {
    fn read(tiff: &mut Tiff<'_>) -> Option<Self> {
        if let [x, y, ..] = doubles(tiff, Tag::ModelPixelScaleTag)[..] {
            let (first_x, first_y) = match doubles(tiff, Tag::ModelTiepointTag)[..] {
                [column, row, _, east, north, ..] => {
                    (Some(east - column * x), Some(north + row * y))
                }
                _ => (None, None),
            };
            return Some(Self {
                step: [x.abs(), y.abs()],
                first_x: first_x.filter(|_| x > 0.0),
                first_y,
                y_per_row: -y,
            });
        }
        let [
            x_per_column,
            x_per_row,
            _,
            east,
            y_per_column,
            y_per_row,
            _,
            north,
            ..,
        ] = doubles(tiff, Tag::ModelTransformationTag)[..]
        else {
            return None;
        };
        let step = [
            libm::hypot(x_per_column, y_per_column),
            libm::hypot(x_per_row, y_per_row),
        ];
        Some(Self {
            step,
            first_x: (x_per_column > 0.0 && [x_per_row, y_per_column] == [0.0; 2]).then_some(east),
            first_y: Some(north),
            y_per_row,
        })
    }

    fn location(&self, rows: usize) -> Option<Location> {
        let north = self.first_y? + self.y_per_row.max(0.0) * rows as f64;
        Some(Location {
            corner: [self.first_x?, -north],
            step: self.step,
        })
    }
}

struct Keys {
    /// A header, then each key's id, the tag that holds its value, a count, and the value or its place.
    directory: Vec<u16>,
    doubles: Vec<f64>,
    /// Such as `NAD83 / California zone 3 (ftUS) + NAVD88 height (ftUS)`.
    names: String,
}

impl Keys {
    fn find(&self, key: u16, tag: u16) -> Option<u16> {
        self.directory
            .as_chunks::<4>()
            .0
            .iter()
            .skip(1)
            .find(|entry| entry[..2] == [key, tag])
            .map(|entry| entry[3])
    }

    fn code(&self, key: u16) -> Option<u16> {
        self.find(key, 0)
    }

    fn double(&self, key: u16) -> Option<f64> {
        self.doubles
            .get(usize::from(
                self.find(key, Tag::GeoDoubleParamsTag.to_u16())?,
            ))
            .copied()
    }

    /// `middle` is the map's y halfway down the raster. The codes are EPSG's.
    fn to_metres(&self, step: [f64; 2], middle: Option<f64>) -> Option<[f64; 2]> {
        let is_geographic = match self.code(MODEL_TYPE) {
            Some(model @ (1 | 2)) => model == 2,
            _ => {
                self.code(GEOGRAPHIC_CRS).is_some()
                    && self
                        .code(PROJECTED_CRS)
                        .or(self.code(LINEAR_UNITS))
                        .is_none()
            }
        };
        if is_geographic {
            let degrees = match self.code(ANGULAR_UNITS) {
                None | Some(9102 | 9122) => 1.0,
                Some(9101) => 1f64.to_degrees(),
                Some(9103) => 1.0 / 60.0,
                Some(9104) => 1.0 / 3600.0,
                Some(9105) => 0.9,
                Some(_) => return None,
            };
            return Some(earth::degrees_to_metres(
                step.map(|step| step * degrees),
                middle? * degrees,
            ));
        }
        let metres = match (self.code(PROJECTED_CRS), self.code(LINEAR_UNITS)) {
            // Web Mercator's metres are true only at the equator.
            (Some(3857 | 3785), _) => 1.0 / libm::cosh(middle? / earth::EQUATORIAL_RADIUS),
            (_, Some(unit)) => length_unit(unit).or(self.double(LINEAR_UNIT_SIZE))?,
            // GeoTIFF 1.1 leaves the unit to the system's code. EPSG's names give any but the metre.
            (Some(code), None) if self.names.is_empty() && !is_in_metres(code) => return None,
            (_, None) => self.unit_in_name(0).unwrap_or(1.0),
        };
        Some(step.map(|step| step * metres))
    }

    /// The unit in the name of the horizontal system (0) or the vertical one (1).
    fn unit_in_name(&self, part: usize) -> Option<f64> {
        let name = self.names.split('|').next()?.split(" + ").nth(part)?;
        named_unit(name.rsplit_once('(')?.1.strip_suffix(')')?)
    }

    fn vertical_unit(&self) -> Option<f64> {
        self.code(VERTICAL_UNITS)
            .and_then(length_unit)
            .or(match self.code(VERTICAL_CRS) {
                // The North American height systems in feet.
                Some(5702 | 6360) => Some(SURVEY_FOOT),
                Some(8228) => Some(FOOT),
                _ => self.unit_in_name(1),
            })
    }
}

/// Whether a projected system is one of the common ones in metres, or has no code.
fn is_in_metres(code: u16) -> bool {
    let is_utm = matches!(
        code,
        7846..=7859 | 25828..=25838 | 26901..=26923 | 28348..=28358 | 32601..=32660 | 32701..=32760
    );
    const OTHERS: [u16; 17] = [
        0, 2056, 2154, 2193, 3006, 3031, 3035, 3067, 3395, 3413, 3979, 5070, 21781, 27700, 28992,
        31370, 32767,
    ];
    is_utm || OTHERS.contains(&code)
}

fn length_unit(code: u16) -> Option<f64> {
    match code {
        9001 => Some(1.0),
        9002 => Some(FOOT),
        9003 => Some(SURVEY_FOOT),
        9036 => Some(1000.0),
        _ => None,
    }
}

fn named_unit(name: &str) -> Option<f64> {
    match name.to_lowercase().as_str() {
        "m" | "metre" | "metres" | "meter" | "meters" => Some(1.0),
        "cm" => Some(0.01),
        "ft" | "foot" | "feet" => Some(FOOT),
        "us survey foot" | "ftus" => Some(SURVEY_FOOT),
        _ => None,
    }
}

/// The text of the first `<Item ... role="ROLE">` in GDAL's metadata.
fn metadata_item<'a>(metadata: &'a str, role: &str) -> Option<&'a str> {
    let (_, rest) = metadata.split_once(&format!("role=\"{role}\""))?;
    Some(rest.split_once('>')?.1.split_once('<')?.0.trim())
}
