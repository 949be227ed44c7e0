//! When the tree is built and mended. Edits only note what they touch, and the next query catches up.

use std::sync::{Mutex, OnceLock, PoisonError};

use super::Bvh;
use crate::Mesh;

/// A tree and what has changed since it was true.
#[derive(Clone)]
struct Stale {
    bvh: Bvh,
    triangles: Vec<u32>,
    edges: Vec<u32>,
}

/// Queries read `current` with no lock. The first edit moves the tree out to `stale`.
#[derive(Default)]
pub(in crate::mesh) struct LazyBvh {
    current: OnceLock<Bvh>,
    stale: Mutex<Option<Stale>>,
}

impl LazyBvh {
    #[inline]
    pub(in crate::mesh) fn get(&self, mesh: &Mesh) -> &Bvh {
        self.current.get_or_init(|| {
            let stale = self
                .stale
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .take();
            let Some(Stale {
                mut bvh,
                triangles,
                edges,
            }) = stale
            else {
                return Bvh::new(mesh);
            };
            bvh.update(mesh, triangles, &edges);
            bvh
        })
    }

    pub(in crate::mesh) fn is_built(&self) -> bool {
        self.current.get().is_some() || self.stale.lock().is_ok_and(|stale| stale.is_some())
    }

    #[inline]
    pub(in crate::mesh) fn is_built_mut(&mut self) -> bool {
        self.current.get_mut().is_some() || self.stale.get_mut().is_ok_and(|stale| stale.is_some())
    }

    #[inline]
    pub(in crate::mesh) fn touch_triangle(&mut self, triangle: u32) {
        if self.is_built_mut() {
            self.note(triangle, |stale| &mut stale.triangles);
        }
    }

    #[inline]
    pub(in crate::mesh) fn touch_edge(&mut self, edge: u32) {
        if self.is_built_mut() {
            self.note(edge, |stale| &mut stale.edges);
        }
    }

    fn note(&mut self, index: u32, list: fn(&mut Stale) -> &mut Vec<u32>) {
        let slot = self.stale.get_mut().unwrap_or_else(PoisonError::into_inner);
        if let Some(mut bvh) = self.current.take() {
            bvh.wide.take();
            *slot = Some(Stale {
                bvh,
                triangles: Vec::new(),
                edges: Vec::new(),
            });
        }
        let Some(stale) = slot else { return };
        let limit = stale.bvh.leaf_of.len() / 2 + 256;
        let list = list(stale);
        if list.last() != Some(&index) {
            list.push(index);
        }
        // Past this, building afresh is cheaper than catching up.
        if list.len() > limit {
            *slot = None;
        }
    }
}

impl Clone for LazyBvh {
    fn clone(&self) -> Self {
        let current = self.current.clone();
        let stale = self
            .stale
            .lock()
            .ok()
            .filter(|_| current.get().is_none())
            .and_then(|stale| stale.clone());
        Self {
            current,
            stale: Mutex::new(stale),
        }
    }
}
