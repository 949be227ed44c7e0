//! Operators on real models, from the folder that `OPENACRE_DATA` names.

mod cutting;
#[cfg(feature = "pipeline")]
mod every_operator;
#[cfg(feature = "formats")]
mod game_models;
mod reshaping;
