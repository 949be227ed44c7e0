//! What GeoTIFF's tags, and GDAL's own, say about the first band.

use openacre_files::decode_text;
use tiff::tags::Tag;

use super::geo_keys::GeoKeys;
use super::geotiff::{Tiff, damaged};
use super::metadata::{Metadata, Transform, number, parse_xml};
use crate::Error;

const GDAL_METADATA: u16 = 42_112;

pub(super) fn read(tiff: &mut Tiff<'_>) -> Result<Metadata, Error> {
    let directory = tiff.find_tag_unsigned_vec(Tag::GeoKeyDirectoryTag);
    let keys = GeoKeys {
        directory: directory.map_err(damaged)?.unwrap_or_default(),
        doubles: doubles(tiff, Tag::GeoDoubleParamsTag)?,
        texts: bytes(tiff, Tag::GeoAsciiParamsTag)?,
    };
    let scale = doubles(tiff, Tag::ModelPixelScaleTag)?;
    let tie_point = doubles(tiff, Tag::ModelTiepointTag)?;
    let matrix = doubles(tiff, Tag::ModelTransformationTag)?;
    let mut metadata = band_metadata(&gdal_metadata(tiff)?)?;
    metadata.crs = keys.crs();
    metadata.transform = transform(&scale, &tie_point, &matrix);
    if keys.is_pixel_point() {
        metadata.transform = metadata.transform.map(Transform::centre_to_corner);
    }
    // Without a vertical system, the third scale is only a filler.
    if metadata.crs.is_some_and(|crs| crs.height_unit.is_some())
        && let (&[_, _, scale, ..], &[_, _, stored, _, _, height, ..]) =
            (&scale[..], &tie_point[..])
        && scale != 0.0
    {
        (metadata.scaling).get_or_insert([scale, height - stored * scale]);
    }
    let nodata = bytes(tiff, Tag::GdalNodata)?;
    metadata.nodata = number("nodata", &decode_text(&nodata)).ok();
    Ok(metadata)
}

/// The XML in which GDAL keeps what TIFF has no tag for.
pub(super) fn gdal_metadata(tiff: &mut Tiff<'_>) -> Result<String, Error> {
    let xml = bytes(tiff, Tag::from_u16_exhaustive(GDAL_METADATA))?;
    Ok(decode_text(&xml).into_owned())
}

fn band_metadata(xml: &str) -> Result<Metadata, Error> {
    if xml.trim().is_empty() {
        return Ok(Metadata::default());
    }
    let document = parse_xml(xml).map_err(|error| error.within("GDAL's metadata"))?;
    let item = |attribute: &str, value: &str| {
        let mut items = document.root_element().children();
        let found = items.rfind(|item| {
            item.attribute("sample") == Some("0")
                && (item.attribute(attribute)).is_some_and(|it| it.eq_ignore_ascii_case(value))
        });
        found?.text()
    };
    let [scale, offset, unit] = ["scale", "offset", "unittype"].map(|role| item("role", role));
    Metadata::of_band(scale, offset, unit, item("name", "positive"))
}

fn transform(scale: &[f64], tie_point: &[f64], matrix: &[f64]) -> Option<Transform> {
    if let &[x, y, ..] = scale
        && x != 0.0
        && y != 0.0
    {
        // Some programs write y's scale negative for rows that run south, so GDAL ignores its sign.
        let y = y.abs();
        let corner = match *tie_point {
            [column, row, _, east, north, ..] => Some([east - column * x, north + row * y]),
            _ => None,
        };
        return Some(Transform {
            corner,
            column: [x, 0.0],
            row: [0.0, -y],
        });
    }
    let [x, y, ..] = matrix.as_chunks::<4>().0 else {
        return None;
    };
    Some(Transform {
        corner: Some([x[3], y[3]]),
        column: [x[0], y[0]],
        row: [x[1], y[1]],
    })
}

fn doubles(tiff: &mut Tiff<'_>, tag: Tag) -> Result<Vec<f64>, Error> {
    let found = tiff.find_tag(tag);
    let values = found.and_then(|value| value.map(|it| it.into_f64_vec()).transpose());
    let values = values.map_err(|cause| damaged(cause).within(format_args!("{tag:?}")))?;
    Ok(values.unwrap_or_default())
}

/// A text's bytes. The decoder's own strings must be UTF-8, which older programs do not write.
fn bytes(tiff: &mut Tiff<'_>, tag: Tag) -> Result<Vec<u8>, Error> {
    let most = tiff.inner().length;
    let mut tags = tiff.image_ifd();
    let count = tags.find_entry(tag).map_or(0, |entry| entry.count());
    let mut bytes = vec![0; count.min(most) as usize];
    let read = tags.find_tag_bytes(tag, &mut bytes, 0);
    read.map_err(|cause| damaged(cause).within(format_args!("{tag:?}")))?;
    let end = bytes.iter().position(|&byte| byte == 0);
    bytes.truncate(end.unwrap_or(bytes.len()));
    Ok(bytes)
}
