//! GeoTIFF's keys, which describe a coordinate system. Their codes are EPSG's.

use openacre_files::decode_text;

use super::crs::{Crs, Cylinder, Horizontal, Projection};
use super::ellipsoid::Ellipsoid;
use super::{units, wkt};

const MODEL_TYPE: u16 = 1024;
const RASTER_TYPE: u16 = 1025;
const GEOGRAPHIC_CRS: u16 = 2048;
const ANGULAR_UNITS: u16 = 2054;
const ANGULAR_UNIT_SIZE: u16 = 2055;
const SEMI_MAJOR_AXIS: u16 = 2057;
const SEMI_MINOR_AXIS: u16 = 2058;
const INVERSE_FLATTENING: u16 = 2059;
const PROJECTED_CRS: u16 = 3072;
const PROJECTION: u16 = 3074;
const METHOD: u16 = 3075;
const LINEAR_UNITS: u16 = 3076;
const LINEAR_UNIT_SIZE: u16 = 3077;
const STANDARD_PARALLEL: u16 = 3078;
const ORIGIN_LATITUDE: u16 = 3081;
const FALSE_NORTHING: u16 = 3083;
const CENTRE_LATITUDE: u16 = 3089;
const SCALE_AT_ORIGIN: u16 = 3092;
const VERTICAL_CRS: u16 = 4096;
const VERTICAL_UNITS: u16 = 4099;

/// Values of `METHOD`.
const MERCATOR: u16 = 7;
const EQUIRECTANGULAR: u16 = 17;
const USER_DEFINED: u16 = 32_767;
const DOUBLES_TAG: u16 = 34_736;

pub(super) struct GeoKeys {
    /// A header, then each key's id, the tag that holds its value, a count, and the value or its place.
    pub(super) directory: Vec<u16>,
    pub(super) doubles: Vec<f64>,
    /// Citations, each ended by `|`. The first reads like `NAD83 / Texas North (ftUS) + MSL height`.
    pub(super) texts: Vec<u8>,
}

impl GeoKeys {
    fn find(&self, key: u16, tag: u16) -> Option<u16> {
        let mut entries = self.directory.as_chunks::<4>().0.iter().skip(1);
        Some(entries.find(|entry| entry[..2] == [key, tag])?[3])
    }

    /// 0 stands for a value that is not known.
    fn short(&self, key: u16) -> Option<u16> {
        self.find(key, 0).filter(|&value| value != 0)
    }

    fn code(&self, key: u16) -> Option<u16> {
        self.short(key).filter(|&code| code != USER_DEFINED)
    }

    fn double(&self, key: u16) -> Option<f64> {
        let at = usize::from(self.find(key, DOUBLES_TAG)?);
        self.doubles.get(at).copied()
    }

    /// Whether coordinates are those of a sample's centre rather than of its corner.
    pub(super) fn is_pixel_point(&self) -> bool {
        self.short(RASTER_TYPE) == Some(2)
    }

    /// `None` if the keys say nothing of a coordinate system.
    pub(super) fn crs(&self) -> Option<Crs> {
        let texts = decode_text(&self.texts);
        let mut names = texts.split('|').next().unwrap_or_default().split(" + ");
        let (name, vertical_name) = (names.next().unwrap_or_default(), names.next());
        let says = |keys: &[u16]| keys.iter().any(|&key| self.short(key).is_some());
        let is_geographic = match self.short(MODEL_TYPE) {
            Some(model @ (1 | 2)) => model == 2,
            _ => says(&[GEOGRAPHIC_CRS]) && !says(&[PROJECTED_CRS, LINEAR_UNITS]),
        };
        // Where the keys cannot hold a system, ArcGIS and GDAL put its whole text in a citation.
        let spelled_out = (texts.split_once("ESRI PE String = "))
            .filter(|_| self.code(MODEL_TYPE).is_none() || !says(&[PROJECTED_CRS, METHOD]))
            .and_then(|(_, text)| wkt::parse(text.split('|').next()?));
        let mut crs = match spelled_out {
            Some(crs) => crs,
            None if is_geographic => Crs {
                horizontal: self.geographic(),
                ..Crs::default()
            },
            None => Crs {
                code: self.code(PROJECTED_CRS),
                horizontal: self.projected(name),
                ..Crs::default()
            },
        };
        let vertical = self.code(VERTICAL_CRS).map(units::of_vertical_system);
        crs.height_unit = (self.code(VERTICAL_UNITS).and_then(units::length))
            .or(vertical_name.and_then(unit_in_name))
            .or(vertical.map(f64::abs))
            .or(crs.height_unit);
        crs.is_depth |= vertical.is_some_and(|unit| unit < 0.0)
            || vertical_name.is_some_and(|name| name.to_lowercase().contains("depth"));
        let is_stated = says(&[MODEL_TYPE, GEOGRAPHIC_CRS, PROJECTED_CRS, LINEAR_UNITS]);
        (is_stated || crs.height_unit.is_some() || unit_in_name(name).is_some()).then_some(crs)
    }

    fn ellipsoid(&self) -> Ellipsoid {
        let Some(radius) = self.double(SEMI_MAJOR_AXIS) else {
            return Ellipsoid::WGS_84;
        };
        match (
            self.double(INVERSE_FLATTENING),
            self.double(SEMI_MINOR_AXIS),
        ) {
            (None, Some(polar)) => Ellipsoid::with_axes(radius, polar),
            (inverse_flattening, _) => Ellipsoid::new(radius, inverse_flattening.unwrap_or(0.0)),
        }
    }

    /// The horizontal system that a key gives by its code.
    fn registered(&self, key: u16) -> Option<Horizontal> {
        Crs::of_code(self.code(key)?.into())?.horizontal
    }

    fn geographic(&self) -> Option<Horizontal> {
        let degrees = match (self.short(ANGULAR_UNITS), self.registered(GEOGRAPHIC_CRS)) {
            (Some(USER_DEFINED), _) => self.double(ANGULAR_UNIT_SIZE)?.to_degrees(),
            (Some(code), _) => units::angle(code)?,
            (None, Some(Horizontal::Geographic(degrees, _))) => degrees,
            (None, _) => 1.0,
        };
        Some(Horizontal::Geographic(degrees, self.ellipsoid()))
    }

    fn projected(&self, name: &str) -> Option<Horizontal> {
        let registered = self.registered(PROJECTED_CRS).or_else(|| {
            // The two world-wide Mercators, by the codes of their projections alone.
            match self.code(PROJECTION)? {
                3856 | 19_847 => Crs::of_code(3857)?.horizontal,
                19_883 => Crs::of_code(3395)?.horizontal,
                _ => None,
            }
        });
        let (usual_unit, projection) = match registered {
            Some(Horizontal::Projected(unit, projection)) => (Some(unit), Some(projection)),
            _ => (None, None),
        };
        let unit = match self.short(LINEAR_UNITS) {
            Some(code) => units::length(code).or(self.double(LINEAR_UNIT_SIZE))?,
            None if name.is_empty() && self.code(PROJECTED_CRS).is_some() => usual_unit?,
            // A code may be newer than our table. EPSG's names give any unit but the metre.
            None => usual_unit.or(unit_in_name(name)).unwrap_or(1.0),
        };
        let projection = projection.or_else(|| self.projection(unit, name))?;
        Some(Horizontal::Projected(unit, projection))
    }

    /// `None` for a Mercator whose parameters are not given.
    fn projection(&self, unit: f64, name: &str) -> Option<Projection> {
        let origin = (self.double(ORIGIN_LATITUDE)).or(self.double(CENTRE_LATITUDE));
        let cylinder = |standard_parallel: Option<f64>| Cylinder {
            ellipsoid: self.ellipsoid(),
            standard_parallel: standard_parallel.unwrap_or(0.0),
            scale: self.double(SCALE_AT_ORIGIN).unwrap_or(1.0),
            false_northing: self.double(FALSE_NORTHING).unwrap_or(0.0) * unit,
            origin_latitude: origin.unwrap_or(0.0),
        };
        let (parallel, name) = (self.double(STANDARD_PARALLEL), name.to_lowercase());
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match self.short(METHOD) {
            Some(MERCATOR) => Some(Projection::Mercator(cylinder(parallel.or(origin)))),
            Some(EQUIRECTANGULAR) => Some(Projection::Equirectangular(cylinder(parallel))),
            None if has(&["mercator"]) && !has(&["transverse", "oblique"]) => {
                let is_web = has(&["web", "pseudo", "google", "popular"]);
                match Crs::of_code(3857)?.horizontal? {
                    Horizontal::Projected(_, projection) if is_web => Some(projection),
                    _ => None,
                }
            }
            _ => Some(Projection::Local),
        }
    }
}

fn unit_in_name(name: &str) -> Option<f64> {
    units::named(name.rsplit_once('(')?.1.strip_suffix(')')?)
}
