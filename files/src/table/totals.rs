//! Finds the row of sums that a spreadsheet puts under a table.

use super::header::{Header, trim};
use super::number::Notation;
use super::{Column, each_record};

const NAMES: [&str; 4] = ["total", "totals", "grand total", "sum"];
/// A spreadsheet may show a sum rounded to a whole number.
const ROUNDING: f64 = 0.5;

/// The line of the last row, if it is named as sums are and holds those of the rows above.
pub(super) fn line<C: Column>(text: &str, header: &Header<C>, notation: Notation) -> Option<u64> {
    let delimiter = char::from(header.delimiter);
    let mut cells = text.lines().rev().flat_map(|row| row.split(delimiter));
    let name = cells.find(|cell| !trim(cell).is_empty()).map(trim)?;
    if !NAMES.iter().any(|it| it.eq_ignore_ascii_case(name)) {
        return None;
    }
    let (mut sums, mut rows, mut found) = (vec![0.0; header.titles.len()], 0, None);
    let summed = each_record(text, header, |line, record| {
        let (mut matches, mut differs) = (0, false);
        for (cell, sum) in header.numbers(record).zip(&mut sums) {
            if let Ok(number) = notation.parse(cell) {
                matches += 1;
                differs |= (number - *sum).abs() > ROUNDING;
                *sum += number;
            }
        }
        // One row is its own sum, so a second like it proves nothing.
        found = (rows >= 2 && matches > 0 && !differs).then_some(line);
        rows += 1;
        Ok(true)
    });
    summed.ok().and(found)
}
