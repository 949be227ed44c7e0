//! Culls instances and chooses their LODs, a few dozen neighbours at a time.
//!
//! Most clusters lie wholly in or out of view, and wholly within one LOD's range. Such a cluster costs one
//! test and a copy of its matrices.

use std::ops::Range;

use glam::{Mat4, Vec3, Vec4};

use super::Instance;
use super::frustum::{Frustum, Overlap};
use super::model::{Model, ModelId, Models};

/// Fewer would take more tests, and more would straddle the edges of views and ranges more often.
const MOST_IN_A_CLUSTER: usize = 64;
/// The number of the LOD that draws nothing.
const CULLED: u8 = 0;

/// What is the same for all the instances of one update.
pub(super) struct View {
    pub(super) frustum: Frustum,
    pub(super) frame: u64,
    pub(super) sway: f32,
    pub(super) distance_scale: f32,
    /// Takes its place for plants.
    pub(super) foliage_scale: f32,
    /// 1 or more.
    pub(super) hysteresis: f32,
    /// The share of a fade that this update covers.
    pub(super) fade_step: f32,
}

/// Round one instance, from its cell's origin.
#[derive(Clone, Copy)]
pub(super) struct Sphere {
    pub(super) center: Vec3,
    pub(super) radius: f32,
    pub(super) scale: f32,
    pub(super) cull_distance: f32,
}

#[derive(Clone, Copy)]
pub(super) struct Placement {
    rows: Rows,
    sphere: Sphere,
}

type Rows = [Vec4; 3];
/// What multiplies the distances of LODs: to take a finer one, and to give one up.
type Slacks = [f32; 2];

impl Placement {
    pub(super) fn new(transform: Mat4, sphere: Sphere) -> Self {
        let rows = [0, 1, 2].map(|row| transform.row(row));
        Self { rows, sphere }
    }
}

/// An instance's LOD, and the one that it is fading from.
#[derive(Clone, Copy)]
struct Fade {
    lod: u8,
    from: u8,
    /// Up to `u16::MAX`, where the fade has ended.
    progress: u16,
}

impl Fade {
    fn ended(lod: u8) -> Self {
        Self {
            lod,
            from: lod,
            progress: u16::MAX,
        }
    }

    fn advance(&mut self, wanted: u8, step: u16) {
        if wanted != self.lod {
            // One that turns back shows as much of each LOD as it did.
            let turns_back = wanted == self.from;
            self.progress = if turns_back {
                u16::MAX - self.progress
            } else {
                0
            };
            (self.from, self.lod) = (self.lod, wanted);
        }
        self.progress = self.progress.saturating_add(step);
    }
}

/// Neighbours with one model.
struct Cluster {
    model: ModelId,
    sways: bool,
    range: Range<usize>,
    /// The middle and the half sides of the box round their spheres' centres.
    center: Vec3,
    half: Vec3,
    /// The least and the most of their radii, their scales and their cull distances.
    extremes: [Vec3; 2],
    last_seen: u64,
    /// The LOD of them all, if none is fading. Their own fades are then not kept up.
    shared_lod: Option<u8>,
}

/// All of one cell's.
#[derive(Default)]
pub(super) struct Clusters {
    clusters: Vec<Cluster>,
    rows: Vec<Rows>,
    spheres: Vec<Sphere>,
    fades: Vec<Fade>,
}

impl Clusters {
    pub(super) fn add(&mut self, model: ModelId, sways: bool, placements: &mut [Placement]) {
        let extremes_of = |value: fn(&Sphere) -> Vec3| {
            let values = placements.iter().map(|it| value(&it.sphere));
            values.fold([Vec3::MAX, Vec3::MIN], |[min, max], it| {
                [min.min(it), max.max(it)]
            })
        };
        let [min, max] = extremes_of(|it| it.center);
        if placements.len() > MOST_IN_A_CLUSTER {
            let (axis, middle) = ((max - min).max_position(), placements.len() / 2);
            let along = |it: &Placement| it.sphere.center[axis];
            placements.select_nth_unstable_by(middle, |a, b| along(a).total_cmp(&along(b)));
            let (first, rest) = placements.split_at_mut(middle);
            self.add(model, sways, first);
            return self.add(model, sways, rest);
        }
        self.clusters.push(Cluster {
            model,
            sways,
            range: self.rows.len()..self.rows.len() + placements.len(),
            center: min.midpoint(max),
            half: (max - min) / 2.0,
            extremes: extremes_of(|it| Vec3::new(it.radius, it.scale, it.cull_distance)),
            last_seen: u64::MAX,
            shared_lod: None,
        });
        self.rows.extend(placements.iter().map(|it| it.rows));
        self.spheres.extend(placements.iter().map(|it| it.sphere));
        self.fades.resize(self.rows.len(), Fade::ended(CULLED));
    }

    /// `shift` is the cell's origin, from the eye.
    pub(super) fn draw(&mut self, shift: Vec3, view: &View, models: &mut Models) {
        for cluster in &mut self.clusters {
            let (center, [_, most]) = (cluster.center + shift, cluster.extremes);
            let sway = f32::from(cluster.sways) * view.sway * most.y.max(1.0);
            let overlap = view.frustum.overlap(center, cluster.half + most.x + sway);
            if overlap == Overlap::Outside {
                continue;
            }
            let (model, range) = (&mut models[cluster.model], cluster.range.clone());
            let scale = [view.distance_scale, view.foliage_scale][usize::from(cluster.sways)];
            let slacks = [scale, scale * view.hysteresis];
            let members = Members {
                rows: &self.rows[range.clone()],
                spheres: &self.spheres[range.clone()],
                shift,
                view,
                margin: (overlap == Overlap::Across).then_some(sway),
            };
            // What has just come into view has nothing to fade from.
            let is_new = std::mem::replace(&mut cluster.last_seen, view.frame) != view.frame - 1;
            match cluster.lasting_lod(center, is_new, slacks, model) {
                Some(lod) => {
                    cluster.shared_lod = Some(lod);
                    members.draw_all(lod, model);
                }
                None => {
                    let fades = &mut self.fades[range];
                    if let Some(lod) = cluster.shared_lod {
                        fades.fill(Fade::ended(lod));
                    }
                    cluster.shared_lod = members.draw_each(fades, is_new, slacks, model);
                }
            }
        }
    }
}

/// The LOD of an instance whose centre is this far away.
#[inline]
fn lod_at(
    distance: f32,
    [radius, scale, cull_distance]: [f32; 3],
    slack: f32,
    model: &Model,
) -> u8 {
    if distance >= cull_distance * slack {
        CULLED
    } else if model.goes_by_size() {
        model.choose((distance - radius).max(0.0) / (scale * slack))
    } else {
        model.choose(distance / slack)
    }
}

impl Cluster {
    /// The LOD that all of its instances have and keep, if there is one.
    fn lasting_lod(
        &self,
        center: Vec3,
        is_new: bool,
        [tight, loose]: Slacks,
        model: &Model,
    ) -> Option<u8> {
        let nearest = (center.abs() - self.half).max(Vec3::ZERO).length();
        let furthest = (center.abs() + self.half).length();
        let [least, most] = self.extremes.map(<[f32; 3]>::from);
        let needed = lod_at(nearest, most, tight, model);
        if is_new {
            return (needed == lod_at(furthest, least, tight, model)).then_some(needed);
        }
        let allowed = lod_at(furthest, least, loose, model);
        self.shared_lod.filter(|it| (needed..=allowed).contains(it))
    }
}

/// The instances of a cluster that may be in view.
struct Members<'a> {
    rows: &'a [Rows],
    spheres: &'a [Sphere],
    shift: Vec3,
    view: &'a View,
    /// What their spheres grow by, if each must be tested against the view.
    margin: Option<f32>,
}

impl Members<'_> {
    #[inline]
    fn is_seen(&self, sphere: &Sphere) -> bool {
        let frustum = &self.view.frustum;
        (self.margin).is_none_or(|it| frustum.sees(sphere.center + self.shift, sphere.radius + it))
    }

    /// `offset` is added to the shape's own positions.
    #[inline]
    fn instance(&self, rows: &Rows, offset: Vec3, weight: f32) -> Instance {
        let row =
            |at: usize| rows[at] + Vec4::W * (self.shift[at] + rows[at].truncate().dot(offset));
        Instance {
            rows: [row(0).into(), row(1).into(), row(2).into()],
            weight,
        }
    }

    fn draw_all(&self, lod: u8, model: &mut Model) {
        let Some(step) = model.steps.get_mut(usize::from(lod).wrapping_sub(1)) else {
            return;
        };
        let [x, y, z] = self.shift.to_array().map(|it| Vec4::W * it);
        let moved = |&[a, b, c]: &Rows| Instance {
            rows: [(a + x).into(), (b + y).into(), (c + z).into()],
            weight: 1.0,
        };
        let seen = (self.rows.iter().zip(self.spheres)).filter(|it| self.is_seen(it.1));
        match (step.shift == Vec3::ZERO, self.margin) {
            (true, None) => step.instances.extend(self.rows.iter().map(moved)),
            (true, _) => step.instances.extend(seen.map(|it| moved(it.0))),
            _ => (step.instances).extend(seen.map(|it| self.instance(it.0, step.shift, 1.0))),
        }
    }

    /// Returns the LOD of them all, if none is fading.
    fn draw_each(
        &self,
        fades: &mut [Fade],
        is_new: bool,
        [tight, loose]: Slacks,
        model: &mut Model,
    ) -> Option<u8> {
        let step = (self.view.fade_step * f32::from(u16::MAX)) as u16;
        for ((rows, sphere), fade) in self.rows.iter().zip(self.spheres).zip(&mut *fades) {
            let distance = (sphere.center + self.shift).length();
            let own = [sphere.radius, sphere.scale, sphere.cull_distance];
            let needed = lod_at(distance, own, tight, model);
            // A level that the client has dropped cannot be faded from.
            if is_new || usize::from(fade.lod.max(fade.from)) > model.steps.len() {
                *fade = Fade::ended(needed);
            } else if fade.lod <= needed {
                fade.advance(needed, step);
            } else {
                let allowed = lod_at(distance, own, loose, model);
                fade.advance(fade.lod.min(allowed), step);
            }
            if fade.progress == u16::MAX {
                fade.from = fade.lod;
            }
            if self.is_seen(sphere) {
                let weight = f32::from(fade.progress) / f32::from(u16::MAX);
                for (lod, weight) in [(fade.lod, weight), (fade.from, weight - 1.0)] {
                    if lod != CULLED && weight != 0.0 {
                        let step = &mut model.steps[usize::from(lod) - 1];
                        step.instances.push(self.instance(rows, step.shift, weight));
                    }
                }
            }
        }
        let lod = fades[0].lod;
        (fades.iter().all(|it| it.lod == lod && it.from == lod)).then_some(lod)
    }
}
