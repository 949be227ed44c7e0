//! Queries, on tiles made from polygons that the tests lay out themselves.

mod allocation;
mod attaching;
mod budgets;
mod cells;
mod changing;
mod cheapest;
mod coarse;
mod costs;
mod crowds;
mod levels;
mod nearby;
mod oracle;
mod paths;
mod stored;
mod streaming;
