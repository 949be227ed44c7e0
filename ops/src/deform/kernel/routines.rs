//! Compiles a [`Deformer`] into each form that it runs in, so that a stack can hold layers of any type.

use super::batch::Columns;
use super::bend::{bend, bend_batch};
use super::placing::Bending;
use super::shift::{Shift, shift_batch};
use crate::deform::Deformer;
use crate::deform::real::Lanes;
use crate::deform::shader::Trace;

/// One layer's arithmetic, in each form that it runs in.
#[derive(Clone, Copy, Debug)]
pub(in crate::deform) struct Routines {
    pub(in crate::deform) parameters: usize,
    pub(super) shift: fn(&Shift<'_>, &mut Columns),
    pub(super) bend: fn(&[f32], &mut [Bending<Lanes>]),
    pub(super) bend_one: fn(&[f32], &mut Bending<f32>),
    pub(in crate::deform) trace: Trace,
}

impl Routines {
    pub(in crate::deform) fn of<D: Deformer>() -> Self {
        Self {
            parameters: D::PARAMETERS,
            shift: shift_batch::<D>,
            bend: bend_batch::<D>,
            bend_one: bend::<D, f32>,
            trace: |given, at, weight| D::offset(given, at, weight),
        }
    }
}
