//! Lines, words and numbers of the text formats, read and written without allocating.

use crate::Error;

/// Lines that end in LF, CRLF or CR, trimmed, with blank ones skipped.
pub(super) struct Lines<'a> {
    rest: &'a str,
    /// Of the line last returned, from 1.
    pub(super) number: u64,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        // DOS tools end a file with Ctrl-Z, and C tools sometimes with zeros.
        Self {
            rest: text.trim_end_matches(['\x1a', '\0']),
            number: 0,
        }
    }
}

impl<'a> Iterator for Lines<'a> {
    type Item = &'a str;

    fn next(&mut self) -> Option<&'a str> {
        while !self.rest.is_empty() {
            let bytes = self.rest.as_bytes();
            let end = memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len());
            let skip = if bytes[end..].starts_with(b"\r\n") {
                2
            } else {
                usize::from(end < bytes.len())
            };
            let line = self.rest[..end].trim_ascii();
            self.rest = &self.rest[end + skip..];
            self.number += 1;
            if !line.is_empty() {
                return Some(line);
            }
        }
        None
    }
}

/// The words of a line, up to a `#` comment.
#[derive(Clone)]
pub(super) struct Words<'a>(pub(super) &'a str);

impl<'a> Words<'a> {
    /// All that is left, with any `#`: 3ds Max names its materials `Material #25`.
    pub(super) fn rest(&self) -> &'a str {
        self.0.trim()
    }

    /// The next three words as finite numbers.
    pub(super) fn point(&mut self) -> Result<[f64; 3], Error> {
        let mut point = [0.0; 3];
        for (found, coordinate) in point.iter_mut().enumerate() {
            let word = self.next().ok_or_else(|| {
                Error::invalid(format!("a vertex needs 3 coordinates, but has {found}"))
            })?;
            *coordinate = number(word)?;
            if !coordinate.is_finite() {
                return Err(Error::invalid(format!(
                    "the coordinate {} is not a finite number",
                    quoted(word)
                )));
            }
        }
        Ok(point)
    }
}

impl<'a> Iterator for Words<'a> {
    type Item = &'a str;

    #[inline]
    fn next(&mut self) -> Option<&'a str> {
        let bytes = self.0.as_bytes();
        let start = bytes.iter().position(|&byte| byte > b' ')?;
        if bytes[start] == b'#' {
            return None;
        }
        let length = bytes[start..]
            .iter()
            .position(|&byte| byte <= b' ')
            .unwrap_or(bytes.len() - start);
        let (word, rest) = self.0[start..].split_at(length);
        self.0 = rest;
        Some(word)
    }
}

/// Any number, NaN and infinity included.
#[inline]
pub(super) fn number(word: &str) -> Result<f64, Error> {
    fast_float2::parse(word).or_else(|_| unusual_number(word))
}

#[cold]
fn unusual_number(word: &str) -> Result<f64, Error> {
    // Microsoft's C library spells NaN and infinity in these ways.
    if word.contains("1.#") || word.contains("nan(") {
        return Ok(f64::NAN);
    }
    // Exporters that follow the user's locale write decimal commas, and never group digits.
    let plain = word.split('#').next().unwrap_or(word).replacen(',', ".", 1);
    fast_float2::parse(plain)
        .map_err(|_| Error::invalid(format!("{} is not a number", quoted(word))))
}

/// A number that `f32` can hold.
pub(super) fn finite(word: &str) -> Option<f32> {
    Some(number(word).ok()? as f32).filter(|value| value.is_finite())
}

pub(super) fn without_comment(text: &str) -> &str {
    text.split_once(" #")
        .map_or(text, |(before, _)| before.trim_end())
}

/// A word from a file, made short and printable for a message.
pub(super) fn quoted(word: &str) -> String {
    let shown: String = word
        .chars()
        .take(60)
        .map(|c| if c.is_control() { '?' } else { c })
        .collect();
    format!("`{shown}`")
}

/// Appends each number after a space, in the fewest digits that read back to the same bits.
pub(super) fn push_numbers<F: zmij::Float>(
    text: &mut String,
    numbers: impl IntoIterator<Item = F>,
) {
    let mut buffer = zmij::Buffer::new();
    for number in numbers {
        let digits = buffer.format(number);
        text.push(' ');
        text.push_str(digits.strip_suffix(".0").unwrap_or(digits));
    }
}

/// Appends a line of a keyword and numbers.
pub(super) fn push_line<F: zmij::Float>(
    text: &mut String,
    keyword: &str,
    numbers: impl IntoIterator<Item = F>,
) {
    text.push_str(keyword);
    push_numbers(text, numbers);
    text.push('\n');
}

/// A name that fits on one line and cannot be taken for a continued one.
pub(super) fn one_line(name: &str) -> String {
    name.replace(|c: char| c.is_control() || c == '\\', "_")
        .trim()
        .to_owned()
}
