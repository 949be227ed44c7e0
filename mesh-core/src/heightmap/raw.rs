//! Heightmaps with no header: RAW as terrain tools save it, and SRTM's `.hgt`.

use std::path::Path;

use bytemuck::Pod;

use super::crs::{Crs, Horizontal};
use super::metadata::{Metadata, Transform};
use super::tile::{Tile, zeroed};
use super::{ByteOrder, Settings, Source, unreadable};
use crate::heightfield::sample_count;
use crate::{Error, Samples};

pub(super) fn read(
    source: &mut dyn Source,
    length: u64,
    extension: &str,
    settings: &Settings,
) -> Result<Tile, Error> {
    let widths: &[u64] = match (extension, settings.raw_size) {
        ("r8", _) => &[1],
        ("r16", _) => &[2],
        ("r32", _) => &[4],
        (_, Some(_)) => &[2, 1, 4],
        // An even square of bytes could as well be 16 bits at 2 by 1, so that one needs its size given.
        (_, None) if length % 2 == 1 => &[1],
        (_, None) => &[2],
    };
    let fit = |&width: &u64| {
        let [columns, rows] = settings
            .raw_size
            .unwrap_or([(length / width).isqrt() as usize; 2]);
        let bytes = (columns as u64)
            .checked_mul(rows as u64)?
            .checked_mul(width)?;
        (bytes == length).then_some((columns, rows, width))
    };
    let bits = widths[0] * 8;
    let (columns, rows, width) = widths.iter().find_map(fit).ok_or_else(|| match settings.raw_size {
        Some([columns, rows]) => Error::invalid(format!("{length} bytes is not {columns} by {rows} samples of {bits} bits")),
        None => Error::invalid(format!("{length} bytes is not a square of {bits}-bit samples; give the file's size in columns and rows")),
    })?;
    let (count, order) = (sample_count(columns, rows)?, settings.raw_byte_order);
    let samples = match width {
        1 => Samples::U16(
            values::<u8>(source, count, order)?
                .into_iter()
                .map(u16::from)
                .collect(),
        ),
        2 => Samples::U16(values(source, count, order)?),
        _ => Samples::F32(values(source, count, order)?),
    };
    Ok(Tile::new(columns, rows, samples))
}

/// A tile spans one degree each way, edges included, in big-endian metres.
pub(super) fn read_srtm(
    source: &mut dyn Source,
    length: u64,
    name: &Path,
) -> Result<(Tile, Metadata), Error> {
    let side = (length / 2).isqrt() as usize;
    let (columns, rows) = match length {
        // Far from the equator, some tiles have half the columns.
        12_970_802 => (1801, 3601),
        1_443_602 => (601, 1201),
        _ if side >= 2 && (side as u64).pow(2) * 2 == length => (side, side),
        _ => {
            return Err(Error::invalid(format!(
                "{length} bytes is not a square of 16-bit samples, as 1201 or 3601 a side would be"
            )));
        }
    };
    let tile = Tile::new(
        columns,
        rows,
        Samples::I16(values(
            source,
            sample_count(columns, rows)?,
            ByteOrder::Big,
        )?),
    );
    let [east, south] = [columns, rows].map(|count| 1.0 / (count - 1) as f64);
    let transform = south_west_corner(name).map(|[longitude, latitude]| Transform {
        corner: Some([longitude, latitude + 1.0]),
        column: [east, 0.0],
        row: [0.0, -south],
    });
    let metadata = Metadata {
        transform: transform.map(Transform::centre_to_corner),
        crs: Some(Crs {
            horizontal: Some(Horizontal::DEGREES),
            height_unit: Some(1.0),
            ..Crs::default()
        }),
        ..Metadata::default()
    };
    Ok((tile, metadata))
}

/// The longitude and latitude in a name that holds something like `N44W072` or `s09_e120`.
fn south_west_corner(path: &Path) -> Option<[f64; 2]> {
    let name = path.file_name()?.to_string_lossy();
    let name = name.to_lowercase().replace('_', "");
    let degrees = |text: &str, [positive, negative]: [char; 2]| {
        let digits = text.strip_prefix([positive, negative])?;
        let count = digits
            .bytes()
            .take(3)
            .take_while(u8::is_ascii_digit)
            .count();
        let sign = if text.starts_with(negative) {
            -1.0
        } else {
            1.0
        };
        Some(sign * digits[..count].parse::<f64>().ok()?)
    };
    (0..name.len()).find_map(|at| {
        let latitude = degrees(name.get(at..at + 3)?, ['n', 's'])?;
        let longitude = degrees(name.get(at + 3..)?, ['e', 'w'])?;
        (-90.0..90.0)
            .contains(&latitude)
            .then_some([longitude, latitude])
    })
}

fn values<T: Pod>(
    source: &mut dyn Source,
    count: usize,
    order: ByteOrder,
) -> Result<Vec<T>, Error> {
    let mut values = zeroed::<T>(count)?;
    source
        .read_exact(bytemuck::cast_slice_mut(&mut values))
        .map_err(unreadable)?;
    if (order == ByteOrder::Big) != cfg!(target_endian = "big") {
        values
            .iter_mut()
            .for_each(|value| bytemuck::bytes_of_mut(value).reverse());
    }
    Ok(values)
}
