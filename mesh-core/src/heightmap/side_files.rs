//! The files that GIS programs keep beside a raster: `.aux.xml`, a world file, `.prj` and `.msk`.

use std::io::ErrorKind::{InvalidFilename, NotFound};
use std::path::{Path, PathBuf};

use openacre_files::{decode_text, read_ordinary};
use roxmltree::Node;

use super::crs::Crs;
use super::metadata::{Metadata, Transform, number, parse_xml};
use super::tile::Tile;
use super::{extension_of, geotiff, open, unreadable, wkt};
use crate::{Error, ErrorKind};

/// What `hills.tif.aux.xml` says. As in GDAL, it overrides the raster's own tags.
pub(super) fn overrides(raster: &Path) -> Result<Metadata, Error> {
    let extension = raster.extension().unwrap_or_default().to_string_lossy();
    let found = read_text(spellings(raster, &extension, ".aux.xml"), parse_aux)?;
    Ok(found.unwrap_or_default())
}

/// Takes a missing transform from `hills.tfw` or the like, and a missing system from `hills.prj`.
pub(super) fn complete(raster: &Path, metadata: &mut Metadata) -> Result<(), Error> {
    if metadata.transform.is_none() {
        let extension = extension_of(raster);
        let (first, last) = (extension.chars().next(), extension.chars().next_back());
        let short: String = first.into_iter().chain(last).chain(['w']).collect();
        let endings = [short, extension + "w", "wld".to_owned()];
        let names = endings.iter().flat_map(|it| spellings(raster, "", it));
        metadata.transform = read_text(names, parse_world_file)?;
    }
    if metadata.transform.is_some() && metadata.crs.is_none() {
        metadata.crs = read_text(spellings(raster, "", "prj"), |text| Ok(parse_crs(text)))?;
    }
    Ok(())
}

/// Marks the voids of `hills.tif.msk`, if there is one.
pub(super) fn apply_mask(raster: &Path, tile: &mut Tile) -> Result<(), Error> {
    let extension = raster.extension().unwrap_or_default().to_string_lossy();
    let applied = first_found(spellings(raster, &extension, ".msk"), |path| {
        let (mut file, length) = open(path)?;
        geotiff::apply_mask_file(&mut file, length, tile)
    });
    applied.map(drop)
}

/// The raster's path with the extension `kept` and then `ending`, in lower and in upper case.
fn spellings(raster: &Path, kept: &str, ending: &str) -> [PathBuf; 2] {
    let endings = [ending.to_owned(), ending.to_uppercase()];
    endings.map(|ending| raster.with_extension(format!("{kept}{ending}").trim_start_matches('.')))
}

fn first_found<T>(
    paths: impl IntoIterator<Item = PathBuf>,
    mut read: impl FnMut(&Path) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    for path in paths {
        match read(&path) {
            Err(error) if matches!(error.kind, ErrorKind::Io(NotFound | InvalidFilename)) => {}
            found => return found.map(Some).map_err(|error| error.in_file(path)),
        }
    }
    Ok(None)
}

fn read_text<T>(
    paths: impl IntoIterator<Item = PathBuf>,
    parse: fn(&str) -> Result<T, Error>,
) -> Result<Option<T>, Error> {
    first_found(paths, |path| {
        parse(&decode_text(&read_ordinary(path).map_err(unreadable)?))
    })
}

fn child<'a, 'xml>(parent: Node<'a, 'xml>, name: &str) -> Option<Node<'a, 'xml>> {
    parent
        .children()
        .find(|node| node.tag_name().name() == name)
}

fn parse_aux(text: &str) -> Result<Metadata, Error> {
    let document = parse_xml(text)?;
    let root = document.root_element();
    let band = (root.children())
        .find(|node| node.has_tag_name("PAMRasterBand") && node.attribute("band") == Some("1"));
    let of_band = |name| child(band?, name)?.text();
    let mut items = band.iter().flat_map(Node::descendants);
    let positive = items.find(|node| node.attribute("key") == Some("positive"));
    let [scale, offset, unit] = ["Scale", "Offset", "UnitType"].map(of_band);
    let mut metadata = Metadata::of_band(scale, offset, unit, positive.and_then(|it| it.text()))?;
    let nodata = of_band("NoDataValue").map(|text| number("nodata value", text));
    metadata.nodata = nodata.transpose()?;

    // ArcGIS keeps the system in an element of its own.
    let of_esri = || {
        let mut all = root.descendants();
        let place = all.find(|node| node.has_tag_name("GeodataXform"))?;
        child(child(place, "SpatialReference")?, "WKT")
    };
    let system = child(root, "SRS").or_else(of_esri).and_then(|it| it.text());
    metadata.crs = system.filter(|it| !it.trim().is_empty()).map(parse_crs);
    if let Some(text) = child(root, "GeoTransform").and_then(|node| node.text()) {
        let [x, x_column, x_row, y, y_column, y_row] = six_numbers(text.split(','))?;
        metadata.transform = Some(Transform {
            corner: Some([x, y]),
            column: [x_column, y_column],
            row: [x_row, y_row],
        });
    }
    Ok(metadata)
}

fn parse_world_file(text: &str) -> Result<Transform, Error> {
    let [x_column, y_column, x_row, y_row, x, y] = six_numbers(text.split_whitespace())?;
    let transform = Transform {
        corner: Some([x, y]),
        column: [x_column, y_column],
        row: [x_row, y_row],
    };
    Ok(transform.centre_to_corner())
}

fn six_numbers<'a>(words: impl Iterator<Item = &'a str>) -> Result<[f64; 6], Error> {
    let numbers = words.take(6).map(|word| number("transform's value", word));
    let numbers: Vec<f64> = numbers.collect::<Result<_, _>>()?;
    let too_few = format!(
        "a transform needs 6 numbers, but there are {}",
        numbers.len()
    );
    numbers.try_into().map_err(|_| Error::invalid(too_few))
}

/// A system that cannot be read has no known unit, and so gives no spacing.
fn parse_crs(text: &str) -> Crs {
    let code = || {
        text.trim()
            .to_uppercase()
            .strip_prefix("EPSG:")?
            .parse()
            .ok()
    };
    let parsed = wkt::parse(text).or_else(|| Crs::of_code(code()?));
    parsed.or_else(|| Crs::of_proj(text)).unwrap_or_default()
}
