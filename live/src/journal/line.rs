//! The text of a journal's header, and of what goes round each record.

use openacre_worldpart::ContentHash;

const MAGIC: &str = "openacre-edits";
/// A journal has version 1 until it is compacted. In version 2, it starts with a snapshot.
const VERSIONS: [u32; 2] = [1, 2];
const CHECKSUM_DIGITS: usize = 16;
pub(super) const MAX_BYTES: usize = 64 << 20;

pub(super) fn header(is_compacted: bool) -> String {
    format!("{MAGIC} {}\n", VERSIONS[usize::from(is_compacted)])
}

pub(super) fn is_compacted(header: &[u8]) -> Result<bool, String> {
    let text = str::from_utf8(header).unwrap_or_default();
    let version = text
        .trim_start_matches('\u{feff}')
        .trim_start()
        .strip_prefix(MAGIC);
    match version.and_then(|it| it.trim().parse::<u32>().ok()) {
        Some(found) if VERSIONS.contains(&found) => Ok(found == VERSIONS[1]),
        Some(found) => Err(format!(
            "format version {found} is not supported (this build reads up to {}); upgrade Openacre",
            VERSIONS[1]
        )),
        None => Err(format!(
            "this is not a journal of edits, which is UTF-8 and starts with `{MAGIC}`"
        )),
    }
}

fn checksum(text: &[u8]) -> String {
    ContentHash::of(text).to_string()[..CHECKSUM_DIGITS].to_owned()
}

/// With its end; `None` if it would be too long.
pub(super) fn of(json: &[u8], number: usize) -> Option<Vec<u8>> {
    let body = [format!("{number} ").as_bytes(), json].concat();
    let line = [checksum(&body).as_bytes(), b" ", &body, b"\n"].concat();
    (line.len() <= MAX_BYTES).then_some(line)
}

/// The number that a trimmed line claims, unchecked.
pub(super) fn number_of(line: &[u8]) -> Option<usize> {
    let digits = line
        .get(CHECKSUM_DIGITS + 1..)?
        .split(|&it| it == b' ')
        .next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

pub(super) const OUT_OF_ORDER: &str = "it has another number, so a record is missing";
pub(super) const CONFLICT: &str =
    "this is a merge conflict; delete the lines that mark it, and keep both sides' records";

/// `line` is trimmed.
pub(super) fn json_of(line: &[u8], number: usize) -> Result<&[u8], String> {
    if line.len() > MAX_BYTES {
        return Err("it is over 64 MiB".into());
    }
    let (stated, rest) = line
        .split_at_checked(CHECKSUM_DIGITS + 1)
        .ok_or("it is cut short")?;
    if stated.trim_ascii() != checksum(rest).as_bytes() {
        return Err("it does not match its checksum".into());
    }
    let json = rest.strip_prefix(format!("{number} ").as_bytes());
    Ok(json.ok_or(OUT_OF_ORDER)?)
}
