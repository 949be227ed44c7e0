//! The inspector: a page that is built in, and the answers to what it asks.
//!
//! Whatever reads the index or a cell runs on the HTTP threads. The planning thread only copies out
//! a bounded view of its clients.

mod draws;
mod live;
mod page;
mod world_map;

use std::{
    error::Error,
    io,
    net::TcpStream,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicUsize, Ordering},
    },
};

use openacre_worldpart::{ContentHash, NameId, World};
use serde_json::json;

use crate::{
    Answer, Handle, Question,
    http::{Response, TIMEOUT},
};
pub(crate) use page::file;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Whether a topic tells what the clients hold, and so where they are.
pub(crate) fn shows_clients(topic: &str) -> bool {
    matches!(topic, "state" | "explain")
}

pub(crate) struct Inspector {
    server: Handle,
    /// Of the revision and the grid that were last asked about. It takes seconds for a large world.
    worst_case: Mutex<Option<(ContentHash, Option<String>, Answer)>>,
    /// How many more pages may have a draw list.
    free_draw_lists: AtomicUsize,
}

impl Inspector {
    pub(crate) fn new(server: Handle, draw_lists: usize) -> Self {
        Self {
            server,
            worst_case: Mutex::default(),
            free_draw_lists: draw_lists.into(),
        }
    }

    /// Returns when the page has gone.
    pub(crate) fn serve_draws(&self, stream: TcpStream, key: &str) -> io::Result<()> {
        let (socket, free) = (draws::Socket::accept(stream, key)?, &self.free_draw_lists);
        let taken = free.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |it| it.checked_sub(1));
        if taken.is_err() {
            socket.refuse("too many pages have the world view open; close one");
            return Ok(());
        }
        socket.serve(&self.server);
        free.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    /// `None` if the planning thread does not answer.
    pub(crate) fn answer(&self, topic: &str, query: &str) -> Option<Response> {
        let (world, supplement) = (self.server).ask(TIMEOUT, |it| {
            (it.service.world().clone(), it.supplement.clone())
        })?;
        let topics = supplement.as_ref().map_or(&[][..], |it| it.topics());
        let question = Question::new(topic, query);
        let answer = match (topic, &supplement) {
            ("world", _) => Ok(Answer::Json(json!({
                "hash": world.hash(),
                "cells": world.cell_count(),
                "bytes": world.cell_bytes(),
                "bounds": world.bounds(),
                "grids": world.grids(),
                "layers": world.layers(),
                "topics": topics,
            }))),
            ("state", _) => live::state(&self.server, &world, &question).transpose()?,
            ("explain", _) => live::explain(&self.server, &question).transpose()?,
            ("blocks", _) => world_map::blocks(&world, &question),
            ("tile", _) => world_map::tile(&world, &question),
            ("cells", _) => world_map::cells(&world, &question),
            ("cell", _) => world_map::cell(&world, &question),
            ("worst-case", _) => self.worst_case(&world, question.text("grid").ok()),
            (_, Some(supplement)) if topics.contains(&topic) => {
                supplement.answer(&world, &question)
            }
            _ => return Some(Response::text(404, "there is no such topic")),
        };
        Some(match answer {
            Ok(Answer::Json(value)) => {
                Response::ok("application/json", value.to_string().into_bytes())
            }
            Ok(Answer::Png(bytes)) => Response::ok("image/png", bytes),
            Ok(Answer::Bytes(bytes)) => Response::ok("application/octet-stream", bytes),
            Err(error) => Response::text(400, error),
        })
    }

    fn worst_case(&self, world: &World, grid: Option<&str>) -> Outcome<Answer> {
        let mut kept = self
            .worst_case
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some((hash, of, answer)) = &*kept
            && (*hash, of.as_deref()) == (world.hash(), grid)
        {
            return Ok(answer.clone());
        }
        let answer = world_map::worst_case(world, grid)?;
        *kept = Some((world.hash(), grid.map(str::to_owned), answer.clone()));
        Ok(answer)
    }
}

/// Which cells a question is about. What it does not name, it takes all of.
#[derive(Clone, Copy)]
struct CellFilter {
    grid: Option<NameId>,
    level: Option<u16>,
    /// An empty name stands for the cells in no layer.
    layer: Option<NameId>,
}

impl CellFilter {
    fn of(world: &World, question: &Question) -> Outcome<Self> {
        let grid = |name| {
            let grid = world.grids().iter().find(|it| it.name == name);
            grid.map(|it| it.id())
                .ok_or(format!("there is no grid {name:?}"))
        };
        let layer = |name: &str| {
            if name.is_empty() {
                NameId::NONE
            } else {
                NameId::of(name)
            }
        };
        Ok(Self {
            grid: question.text("grid").ok().map(grid).transpose()?,
            level: question.whole("level")?,
            layer: question.text("layer").ok().map(layer),
        })
    }

    fn takes(&self, grid: NameId, level: u16, layer: NameId) -> bool {
        self.grid.is_none_or(|it| it == grid)
            && self.level.is_none_or(|it| it == level)
            && self.layer.is_none_or(|it| it == layer)
    }
}
