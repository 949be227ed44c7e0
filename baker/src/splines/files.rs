//! Reads the lines of a GeoJSON file, or the polylines of an OBJ file.

use std::path::Path;

use serde_json::Value;

use crate::source::{SplinePoint, read_text};

const MAX_FILE_BYTES: u64 = 256 << 20;

/// One line or outline of a file.
pub(super) struct Polyline {
    /// Where it is in the file.
    pub(super) place: String,
    pub(super) points: Vec<[f64; 2]>,
    /// Its feature's own.
    pub(super) width: Option<f64>,
}

impl Polyline {
    pub(super) fn spline_points(&self) -> Vec<SplinePoint> {
        self.points.iter().map(|&it| it.into()).collect()
    }
}

/// `origin` is the easting and the northing of the world's origin. Errors do not name the file.
pub(super) fn read(path: &Path, origin: [f64; 2]) -> Result<Vec<Polyline>, String> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut lines = Vec::new();
    match extension.to_str() {
        Some("obj") => lines = of_obj(&read_text(path, MAX_FILE_BYTES)?)?,
        Some("geojson" | "json") => {
            let json = serde_json::from_str(&read_text(path, MAX_FILE_BYTES)?);
            of_geojson(&json.map_err(|it| it.to_string())?, "", None, &mut lines)?;
            refuse_degrees(&lines)?;
            for [x, z] in lines.iter_mut().flat_map(|it| &mut it.points) {
                (*x, *z) = (*x - origin[0], origin[1] - *z);
            }
        }
        _ => return Err("it is not a .geojson, .json or .obj file".into()),
    }
    if lines.is_empty() {
        return Err("it has no lines or polygons".into());
    }
    Ok(lines)
}

/// GeoJSON is in degrees unless its writer was told otherwise, and no road is a few centimetres long.
fn refuse_degrees(lines: &[Polyline]) -> Result<(), String> {
    let is_in_degrees = |line: &Polyline| {
        line.points.iter().all(|&[x, y]| {
            let [x0, y0] = line.points[0];
            x.abs() <= 180.0 && y.abs() <= 90.0 && (x - x0).abs().max((y - y0).abs()) < 1.0
        })
    };
    if !lines.is_empty() && lines.iter().all(is_in_degrees) {
        return Err("its coordinates are longitudes and latitudes; reproject it to the terrain's metres, as with `ogr2ogr -t_srs`".into());
    }
    Ok(())
}

/// Points and features with no geometry are passed over. Of a polygon, only the outer ring is read.
fn of_geojson(
    object: &Value,
    place: &str,
    width: Option<f64>,
    lines: &mut Vec<Polyline>,
) -> Result<(), String> {
    let inner = |key: &str| format!("{place}{}{key}", if place.is_empty() { "" } else { "." });
    let list = |key: &str| {
        let items = object[key].as_array();
        let items = items.ok_or_else(|| format!("{}: expected a list", inner(key)))?;
        let place = inner(key);
        let placed =
            (items.iter().enumerate()).map(|(index, it)| (it, format!("{place}[{index}]")));
        Ok::<_, String>(Vec::from_iter(placed))
    };
    let rings = match object["type"].as_str() {
        Some(kind @ ("FeatureCollection" | "GeometryCollection")) => {
            let key = if kind == "FeatureCollection" {
                "features"
            } else {
                "geometries"
            };
            return (list(key)?.iter())
                .try_for_each(|(it, place)| of_geojson(it, place, width, lines));
        }
        Some("Feature") if object["geometry"].is_null() => return Ok(()),
        Some("Feature") => {
            let width = width_of(&object["properties"]["width"]);
            let width = width.map_err(|cause| format!("{}: {cause}", inner("properties.width")))?;
            return of_geojson(&object["geometry"], &inner("geometry"), width, lines);
        }
        Some("Point" | "MultiPoint") => return Ok(()),
        Some("LineString") => vec![(&object["coordinates"], inner("coordinates"))],
        Some("MultiLineString") => list("coordinates")?,
        Some("Polygon") => vec![(&object["coordinates"][0], inner("coordinates[0]"))],
        Some("MultiPolygon") => Vec::from_iter(
            (list("coordinates")?.into_iter()).map(|(it, place)| (&it[0], place + "[0]")),
        ),
        _ => {
            return Err(format!(
                "{}: {} is no type of GeoJSON",
                inner("type"),
                object["type"]
            ));
        }
    };
    for (ring, place) in rings {
        let positions = ring.as_array();
        let positions =
            positions.ok_or_else(|| format!("{place}: expected a list of positions"))?;
        let point = |(index, it): (usize, &Value)| {
            let at = it[0].as_f64().zip(it[1].as_f64());
            (at.map(<[f64; 2]>::from))
                .ok_or_else(|| format!("{place}[{index}]: expected two numbers"))
        };
        let points = positions
            .iter()
            .enumerate()
            .map(point)
            .collect::<Result<_, _>>()?;
        lines.push(Polyline {
            place,
            points,
            width,
        });
    }
    Ok(())
}

/// OpenStreetMap's widths are text, such as "7.5" or "7.5 m".
fn width_of(value: &Value) -> Result<Option<f64>, String> {
    let number = match value {
        Value::Null => return Ok(None),
        Value::String(text) => text.trim().trim_end_matches('m').trim().parse().ok(),
        _ => value.as_f64(),
    };
    (number.map(Some)).ok_or_else(|| format!("{value} is not a number of metres"))
}

/// Editors save a curve as many short `l` lines, so one that starts where the last ended continues it.
fn of_obj(text: &str) -> Result<Vec<Polyline>, String> {
    let (mut vertices, mut lines, mut last) = (Vec::new(), Vec::<Polyline>::new(), None);
    for (number, row) in (1..).zip(text.lines()) {
        let mut words = row.split('#').next().unwrap_or_default().split_whitespace();
        match words.next() {
            Some("v") => {
                let numbers: Result<Vec<f64>, _> = words.take(3).map(str::parse).collect();
                let Ok([x, _, z]) = numbers.as_deref() else {
                    return Err(format!("line {number}: a vertex needs three numbers"));
                };
                vertices.push([*x, *z]);
            }
            Some("l") => {
                for (order, word) in words.enumerate() {
                    let index = word
                        .split('/')
                        .next()
                        .and_then(|it| it.parse::<isize>().ok());
                    let index = index.and_then(|it| match it {
                        ..0 => vertices.len().checked_add_signed(it),
                        _ => (it as usize)
                            .checked_sub(1)
                            .filter(|&it| it < vertices.len()),
                    });
                    let index =
                        index.ok_or_else(|| format!("line {number}: there is no vertex {word}"))?;
                    match lines.last_mut() {
                        Some(_) if order == 0 && last == Some(index) => {}
                        Some(line) if order > 0 => line.points.push(vertices[index]),
                        _ => lines.push(Polyline {
                            place: format!("line {number}"),
                            points: vec![vertices[index]],
                            width: None,
                        }),
                    }
                    last = Some(index);
                }
            }
            _ => {}
        }
    }
    Ok(lines)
}
