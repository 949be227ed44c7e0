//! What the clients hold and do now. Each function gives `None` if the planning thread is stuck.

use openacre_protocol::Explain;
use openacre_worldpart::{
    Bounds, NameId, Observer, World,
    schedule::{CellSnapshot, CellState, Demand, Snapshot, Status},
};
use serde_json::{Map, Value, json};

use super::{Answer, CellFilter, Outcome, Question};
use crate::{Handle, handle::ServerView, http::TIMEOUT, metrics::Metrics};

const MOST_CLIENTS: usize = 50;
const MOST_OBSERVERS: usize = 2000;
const MOST_CELLS: usize = 16_384;

/// Copied out on the planning thread, and put into words elsewhere.
struct State {
    metrics: Metrics,
    /// For all clients together.
    budget: Option<u64>,
    history: Vec<[[f64; 4]; 2]>,
    clients: Vec<Client>,
    /// Each with its client's number and its own id.
    observers: Vec<(u64, String, Observer)>,
    cells: Snapshot,
}

struct Client {
    number: u64,
    name: Option<String>,
    observers: usize,
    status: Status,
    demand: Demand,
}

impl State {
    /// `area` is the lowest x and z, then the highest. `only` is a client's number.
    fn of(view: &ServerView<'_>, filter: CellFilter, area: [f64; 4], only: Option<u64>) -> Self {
        let (scheduler, connected) = (view.service.scheduler(), view.service.clients());
        let chosen = connected.iter().find(|it| Some(it.id().number()) == only);
        let touches = |min: [f64; 3], max: [f64; 3], margin: f64| {
            (0..2)
                .all(|it| min[2 * it] - margin <= area[it + 2] && max[2 * it] + margin >= area[it])
        };
        let clients = connected.iter().take(MOST_CLIENTS).filter_map(|it| {
            Some(Client {
                number: it.id().number(),
                name: it.name().map(str::to_owned),
                observers: it.observers().len(),
                status: scheduler.status(it.id())?,
                demand: scheduler.demand(it.id())?,
            })
        });
        // The range of one that is out of sight may still show.
        let margin = (area[2] - area[0]) / 2.0;
        let shown = connected
            .iter()
            .filter(|it| chosen.is_none_or(|one| one.id() == it.id()));
        let observers = shown.flat_map(|client| {
            client.observers().filter_map(move |(name, id)| {
                let it = scheduler.observer(id)?;
                touches(it.position, it.position, margin)
                    .then(|| (client.id().number(), name.to_owned(), it))
            })
        });
        let takes = |grid, level, layer, bounds: &Bounds| {
            filter.takes(grid, level, layer) && touches(bounds.min, bounds.max, 0.0)
        };
        Self {
            metrics: view.metrics(),
            budget: view.settings.stream.schedule.overall.resident_bytes,
            history: view.history.past.iter().copied().collect(),
            clients: clients.collect(),
            observers: observers.take(MOST_OBSERVERS).collect(),
            cells: scheduler.snapshot(chosen.map(|it| it.id()), takes, MOST_CELLS),
        }
    }
}

/// The lowest x and z of a rectangle, its width and depth, then the state's place among all, the
/// HLOD level, and the grid's and the layer's places in the world; -1 for no layer.
fn row(world: &World, layers: &[NameId], it: &CellSnapshot, is_coarse: bool) -> Option<[f64; 8]> {
    let (key, Bounds { min, max }) = (it.key, it.bounds);
    let grid = world.grid(key.grid)?;
    let side = grid.cell_size_at(key.level) / f64::from(key.depth).exp2();
    let [x, z, width, depth] = if is_coarse || grid.always_loaded {
        [min[0], min[2], max[0] - min[0], max[2] - min[2]]
    } else {
        [f64::from(key.x) * side, f64::from(key.z) * side, side, side]
    };
    let [state, grid, layer] = [
        CellState::ALL.iter().position(|&state| state == it.state),
        world.grids().element_offset(grid),
        layers.iter().position(|&layer| layer == key.layer),
    ]
    .map(|place| place.map_or(-1.0, |it| it as f64));
    Some([x, z, width, depth, state, key.level.into(), grid, layer])
}

pub(super) fn state(
    server: &Handle,
    world: &World,
    question: &Question,
) -> Outcome<Option<Answer>> {
    let (filter, only) = (CellFilter::of(world, question)?, question.whole("client")?);
    let area = question.numbers("area")?;
    let Some(state) = server.ask(TIMEOUT, move |it| State::of(it, filter, area, only)) else {
        return Ok(None);
    };
    let figures = state
        .metrics
        .figures()
        .map(|(name, _, value)| (name.to_owned(), value.into()));
    let clients = state.clients.iter().map(|it| {
        json!({
            "number": it.number,
            "name": it.name,
            "observers": it.observers,
            "ready": it.status.is_ready,
            "blocked": it.status.is_blocked,
            "over_budget": it.status.is_over_budget,
            "wanted_cells": it.status.wanted_cells,
            "active_cells": it.status.active_cells,
            "resident_bytes": it.status.resident_bytes,
            "wanted_bytes": it.demand.wanted_bytes,
            "allowance": it.demand.allowance,
        })
    });
    let observers = state.observers.iter().map(|(client, id, observer)| {
        let mut value = json!(observer);
        (value["client"], value["id"]) = (json!(client), json!(id));
        value
    });
    let layers: Vec<_> = world.layers().iter().map(|it| it.id()).collect();
    let Snapshot {
        cells,
        is_coarse,
        counts,
        ..
    } = &state.cells;
    let cells = cells
        .iter()
        .filter_map(|it| row(world, &layers, it, *is_coarse));
    Ok(Some(Answer::Json(json!({
        "world": state.metrics.world,
        "figures": Map::from_iter(figures),
        "budget": state.budget,
        "history": state.history,
        "clients": Value::from_iter(clients),
        "observers": Value::from_iter(observers),
        "cells": Value::from_iter(cells.flatten()),
        "coarse": is_coarse,
        "counts": counts,
    }))))
}

pub(super) fn explain(server: &Handle, question: &Question) -> Outcome<Option<Answer>> {
    let mut request = Explain::default();
    request.cell = Some(question.text("cell")?.to_owned());
    request.client = Some(question.text("client").unwrap_or("*").to_owned());
    let found = server.ask(TIMEOUT, move |it| it.service.explain(None, &request));
    Ok(found.transpose()?.map(|it| Answer::Json(json!(it))))
}
