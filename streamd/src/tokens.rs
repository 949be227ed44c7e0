//! Reads tokens from files and from the environment; never from a flag, which every user of the
//! machine could read.

use std::{env::VarError, fs::File, io::Read, path::Path};

/// No hello could carry more.
const MAX_BYTES: u64 = 64 << 10;

/// The token in `file`, or else in the environment's `variable`.
pub(crate) fn read(file: Option<&Path>, variable: &str) -> Result<Option<String>, String> {
    if let Some(path) = file {
        let token = from_file(path).map_err(|cause| format!("{}: {cause}", path.display()));
        return token.map(Some);
    }
    match std::env::var(variable) {
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(format!("{variable} is not valid Unicode")),
        // Most likely a secret that was not found, and it must not be taken for no token.
        Ok(token) if token.trim().is_empty() => Err(format!(
            "{variable} is set, but empty; give it the token, or unset it to go without one"
        )),
        Ok(token) => Ok(Some(token)),
    }
}

fn from_file(path: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes));
    read.map_err(|cause| cause.to_string())?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    let fault = match text.trim() {
        _ if bytes.len() as u64 == MAX_BYTES => "a token must be under 64 KiB",
        token if is_malformed || token.contains('\0') => {
            "the token file is not text; save it as UTF-8, or as UTF-16 with a byte order mark"
        }
        "" => "the token file is empty",
        token if token.contains(['\n', '\r']) => {
            "the token file has several lines; it must hold only the token"
        }
        token => return Ok(token.to_owned()),
    };
    Err(fault.into())
}
