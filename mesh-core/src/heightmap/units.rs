//! Units of length, height and angle, by their EPSG codes and by the names that files give them.

const FOOT: f64 = 0.3048;
const SURVEY_FOOT: f64 = 1200.0 / 3937.0;

/// In metres. The old national feet, yards, chains and links differ from today's by millionths.
pub(super) fn length(code: u16) -> Option<f64> {
    Some(match code {
        1025 => 0.001,
        1033 => 0.01,
        9001 | 9031 => 1.0,
        9002 | 9005 | 9041 | 9051 | 9061 | 9070 | 9080..=9083 | 9094 | 9095 | 9300 => FOOT,
        9003 => SURVEY_FOOT,
        9014 => 6.0 * FOOT,
        9030 => 1852.0,
        9033 | 9038 | 9042 | 9052 | 9062 | 9097 | 9301 => 66.0 * FOOT,
        9034 | 9039 | 9043 | 9053 | 9063 | 9098 | 9302 => 0.66 * FOOT,
        9035 | 9093 => 5280.0 * FOOT,
        9036 => 1000.0,
        9037 | 9040 | 9050 | 9060 | 9084..=9087 | 9096 | 9099 => 3.0 * FOOT,
        _ => return None,
    })
}

/// In degrees.
pub(super) fn angle(code: u16) -> Option<f64> {
    Some(match code {
        9101 => 1f64.to_degrees(),
        9102 | 9122 => 1.0,
        9103 => 1.0 / 60.0,
        9104 => 1.0 / 3600.0,
        9105 | 9106 => 0.9,
        _ => return None,
    })
}

/// The metres upward in one unit of a vertical system, so negative for depths. All that are not
/// listed are heights in metres.
pub(super) fn of_vertical_system(code: u16) -> f64 {
    match code {
        5702 | 6360 | 8052 => SURVEY_FOOT,
        5754 | 6130..=6132 | 8050 | 8228 => FOOT,
        6358 | 6359 | 8053 => -SURVEY_FOOT,
        5614 | 8051 | 8897 => -FOOT,
        5336 | 5612 | 5706 | 5715 | 5734 | 5739 | 5789 | 5831 | 5861..=5867 | 5873 => -1.0,
        6357 | 7976 | 8358 | 8378 | 9287 | 9288 | 9672 | 10150 | 10151 | 10349 | 10364 => -1.0,
        10370..=10379 | 10547..=10552 | 10649 | 10650 | 10678 => -1.0,
        _ => 1.0,
    }
}

/// In metres. A band's unit is free text: `Foot_US`, `meters above sea level`, `Elevation (m)`.
pub(super) fn named(name: &str) -> Option<f64> {
    let name = name.to_lowercase();
    let words = || name.split(|letter: char| " _-().,[]".contains(letter));
    let is_survey = words().any(|word| matches!(word, "us" | "u" | "survey"));
    let unit = |word: &str| {
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "m" | "metre" | "meter" | "masl" => 1.0,
            "dm" | "decimetre" | "decimeter" => 0.1,
            "cm" | "centimetre" | "centimeter" => 0.01,
            "mm" | "millimetre" | "millimeter" => 0.001,
            "km" | "kilometre" | "kilometer" => 1000.0,
            "ft" | "foot" | "feet" if is_survey => SURVEY_FOOT,
            "ftu" | "usft" | "usfeet" | "footu" => SURVEY_FOOT,
            "ft" | "foot" | "feet" => FOOT,
            "inch" | "inche" => FOOT / 12.0,
            "in" if name == "in" => FOOT / 12.0,
            "yd" | "yard" => 3.0 * FOOT,
            "fath" | "fathom" => 6.0 * FOOT,
            "link" => 0.66 * FOOT,
            _ => return None,
        })
    };
    // `0.1 m` and `tenths of a metre` are not metres.
    let is_multiple = words().any(|word| word == "of" || word.starts_with(char::is_numeric));
    words().find_map(unit).filter(|_| !is_multiple)
}
