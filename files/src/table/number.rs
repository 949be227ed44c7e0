//! Numbers with a decimal point or a decimal comma. One table uses one of the two.

use super::DecimalMark;

/// The first decimal mark that a table's numbers have shown beyond doubt.
#[derive(Debug, Default)]
pub(super) struct Evidence {
    first: Option<char>,
}

/// How to read one table's numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Notation {
    /// `None` if neither the numbers nor the delimiter tell.
    decimal: Option<char>,
    /// Whether the user said so. Only then is `1,234` taken for a thousand and more.
    declared: bool,
}

impl Evidence {
    pub(super) fn note(&mut self, cell: &str) {
        if self.first.is_none() {
            let last = cell.chars().rfind(|letter| matches!(letter, '.' | ','));
            self.first = last.filter(|&mark| !is_grouped(cell, mark));
        }
    }

    pub(super) fn is_settled(&self) -> bool {
        self.first.is_some()
    }

    pub(super) fn notation(&self, declared: Option<DecimalMark>, delimiter: u8) -> Notation {
        let stated = declared.map(|mark| match mark {
            DecimalMark::Point => '.',
            DecimalMark::Comma => ',',
        });
        let usual = (delimiter == b',').then_some('.');
        Notation {
            decimal: stated.or(self.first).or(usual),
            declared: declared.is_some(),
        }
    }
}

impl Notation {
    /// The error is what to say after the cell's text.
    pub(super) fn parse(self, cell: &str) -> Result<f64, &'static str> {
        let plain = if self.decimal == Some('.') {
            cell.parse().ok()
        } else {
            None
        };
        let number = match plain {
            Some(number) => number,
            None => self.respell(cell)?.parse().map_err(|_| "is not a number")?,
        };
        if f64::is_finite(number) {
            Ok(number)
        } else {
            Err("is not a finite number")
        }
    }

    fn respell(self, cell: &str) -> Result<String, &'static str> {
        const UNCLEAR: &str = "could be read in two ways; set `decimal` to \"point\" or \"comma\"";
        let cell = cell.replace('−', "-");
        let (whole, fraction) = match self.decimal.and_then(|mark| cell.split_once(mark)) {
            Some((whole, fraction)) => (whole, Some(fraction)),
            None => (cell.as_str(), None),
        };
        let separators = ['.', ',', ' ', '\u{a0}', '\u{202f}', '\'', '’'];
        let whole = match whole.chars().find(|letter| separators.contains(letter)) {
            None => whole.to_owned(),
            Some(mark @ ('.' | ',')) if !is_grouped(whole, mark) => {
                return Err(
                    "is not a number, or has another decimal mark than the rest of the table",
                );
            }
            Some('.' | ',') if !self.declared && fraction.is_none() => return Err(UNCLEAR),
            Some(mark) if is_grouped(whole, mark) => whole.replace(mark, ""),
            Some(_) => return Err("is not a number"),
        };
        Ok(fraction.map_or(whole.clone(), |fraction| format!("{whole}.{fraction}")))
    }
}

/// Whether `cell` could be a whole number with `mark` between its thousands.
fn is_grouped(cell: &str, mark: char) -> bool {
    let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
    let mut groups = cell.trim_start_matches(['-', '+', '−']).split(mark);
    let leads =
        |first: &str| (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
    groups.next().is_some_and(leads) && groups.all(|group| group.len() == 3 && is_digits(group))
}
