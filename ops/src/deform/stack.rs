//! The layers, and their numbers for one frame.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use openacre_mesh_core::{Bounds, Matrix};

use super::kernel::Routines;
use super::{Deformer, Language, Moment, Vertices, WorldPoint, shader};
use crate::{Error, numbers};

/// Names one layer of the [`Stack`] that gave it. Index the stack with it.
pub struct LayerId<D>(usize, PhantomData<D>);

impl<D> Clone for LayerId<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D> Copy for LayerId<D> {}

impl<D> std::fmt::Debug for LayerId<D> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "LayerId({})", self.0)
    }
}

type Prepare = fn(&dyn Any, Moment, &mut Vec<f32>) -> Result<f64, Error>;

struct Layer {
    settings: Box<dyn Any + Send + Sync>,
    prepare: Prepare,
    routines: Routines,
    is_enabled: bool,
}

/// Layers whose offsets add up. Each sees the vertices at rest, so their order does not matter.
#[derive(Default)]
pub struct Stack {
    layers: Vec<Layer>,
}

const FOREIGN: &str = "the layer belongs to another stack";

impl Stack {
    /// Adds a layer, switched on. Shaders that were made before do not have it.
    pub fn push<D: Deformer>(&mut self, layer: D) -> LayerId<D> {
        self.layers.push(Layer {
            settings: Box::new(layer),
            prepare: |it, now, parameters| {
                it.downcast_ref::<D>()
                    .expect(FOREIGN)
                    .prepare(now, parameters)
            },
            routines: Routines::of::<D>(),
            is_enabled: true,
        });
        LayerId(self.layers.len() - 1, PhantomData)
    }

    /// Switches a layer on or off. Shaders need not be made again.
    pub fn set_enabled<D>(&mut self, layer: LayerId<D>, is_enabled: bool) {
        self.layers[layer.0].is_enabled = is_enabled;
    }

    /// The stack at `time` seconds, measured from `camera`. Give shadow passes the same frame.
    ///
    /// # Errors
    /// If a layer's setting is out of range, or a number is not finite.
    pub fn frame(&self, time: f64, camera: WorldPoint) -> Result<Frame, Error> {
        numbers::finite("time", &[time])?;
        numbers::finite("camera", &camera.0)?;
        let mut frame = Frame {
            camera,
            reach: 0.0,
            uniforms: Vec::new(),
            active: Vec::new(),
        };
        for layer in &self.layers {
            let (mut parameters, start) = (Vec::new(), frame.uniforms.len());
            if layer.is_enabled {
                frame.reach +=
                    (layer.prepare)(&*layer.settings, Moment { time, camera }, &mut parameters)?;
            }
            if parameters.len() > layer.routines.parameters
                || !parameters.iter().all(|it| it.is_finite())
            {
                return Err(Error::unsuitable(
                    "deform",
                    "a layer gave too many parameters, or one that is not finite",
                ));
            }
            frame.uniforms.extend(&parameters);
            frame
                .uniforms
                .resize(start + layer.routines.parameters, 0.0);
            if !parameters.is_empty() {
                frame.active.push((layer.routines, parameters));
            }
        }
        frame.uniforms.resize(4 * self.uniform_count(), 0.0);
        Ok(frame)
    }

    /// The length of [`Frame::uniforms`].
    pub fn uniform_count(&self) -> usize {
        self.layers
            .iter()
            .map(|layer| layer.routines.parameters)
            .sum::<usize>()
            .div_ceil(4)
            .max(1)
    }

    /// The source of the function `deform(rest, along, across)`, for every pass that draws the mesh.
    ///
    /// Its arguments are a vertex's [attributes](Vertices::attributes), with their first three
    /// numbers already multiplied by [`Frame::object_to_camera`]. It returns a struct of
    /// `position`, `normal` and `offset`; turn the normal round if the placement mirrors. It reads
    /// [`Frame::uniforms`] from `deform_uniforms`, an array of four-float vectors that you declare.
    pub fn shader(&self, language: Language) -> String {
        let routines = self.layers.iter().map(|layer| layer.routines);
        shader::emit(routines.map(|it| (it.parameters, it.trace)), language)
    }
}

impl<D: Deformer> Index<LayerId<D>> for Stack {
    type Output = D;

    fn index(&self, layer: LayerId<D>) -> &D {
        self.layers[layer.0].settings.downcast_ref().expect(FOREIGN)
    }
}

impl<D: Deformer> IndexMut<LayerId<D>> for Stack {
    fn index_mut(&mut self, layer: LayerId<D>) -> &mut D {
        self.layers[layer.0].settings.downcast_mut().expect(FOREIGN)
    }
}

impl std::fmt::Debug for Stack {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Stack({} layers)", self.layers.len())
    }
}

/// A [`Stack`] at one moment.
#[derive(Clone, Debug)]
pub struct Frame {
    pub(super) camera: WorldPoint,
    reach: f64,
    uniforms: Vec<f32>,
    pub(super) active: Vec<(Routines, Vec<f32>)>,
}

impl Frame {
    /// What the function from [`Stack::shader`] reads.
    pub fn uniforms(&self) -> &[[f32; 4]] {
        self.uniforms.as_chunks().0
    }

    /// The furthest that any vertex moves in this frame, in metres.
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// A world box that holds the deformed vertices, to cull by; `None` if there are none.
    pub fn bounds(&self, vertices: &Vertices, placement: &Matrix) -> Option<Bounds> {
        let Bounds { min, max } = vertices.bounds?.transformed(placement);
        let from_camera =
            (0..3).map(|axis| (min[axis] - self.camera.0[axis]).abs() + max[axis] - min[axis]);
        let margin = self.reach + 1e-6 * (self.reach + from_camera.sum::<f64>());
        Some(Bounds {
            min: min.map(|at| at - margin),
            max: max.map(|at| at + margin),
        })
    }
}
