//! Numbers in the sentences that commands print.

use std::fmt::Display;

/// Reads as `1 cell`, `0 cells` or `2 entities`. `noun` is the singular.
pub(super) fn counted<N: Display + PartialEq + From<u8>>(count: N, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if count == N::from(1) => format!("1 {noun}"),
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{count} {stem}ies"),
        _ => format!("{count} {noun}s"),
    }
}

#[cfg(test)]
mod tests {
    use super::counted;

    #[test]
    fn only_one_is_singular() {
        let cells = [0_u64, 1, 21].map(|count| counted(count, "cell"));
        assert_eq!(cells, ["0 cells", "1 cell", "21 cells"]);
        let nouns = ["entity", "key"].map(|noun| counted(2_usize, noun));
        assert_eq!(nouns, ["2 entities", "2 keys"]);
    }
}
