//! Operators on real models, from the folder that `OPENACRE_DATA` names.

mod cutting;
mod reshaping;
