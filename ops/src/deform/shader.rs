//! Writes the stack as a shader function, by running each layer on numbers that record what is done
//! to them.

use std::cell::RefCell;
use std::fmt::Write;
use std::ops::{Add, Div, Mul, Sub};

pub use openacre_mesh_core::stored::Language;

use super::dual::{self, Dual};
use super::real::sum;
use super::sealed::Sealed;
use super::{Parameters, Real};

/// The function's body so far: a statement for each value.
struct Body {
    language: Language,
    statements: RefCell<Vec<String>>,
}

impl Body {
    fn push(&self, expression: String) -> Symbol<'_> {
        let mut statements = self.statements.borrow_mut();
        statements.push(expression);
        Symbol(Some((self, statements.len() - 1)), 0.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Uniforms<'a> {
    body: &'a Body,
    first: usize,
    count: usize,
}

impl Sealed for Uniforms<'_> {}

impl<'a> Parameters<Dual<Symbol<'a>>> for Uniforms<'a> {
    fn get(self, index: usize) -> Dual<Symbol<'a>> {
        let at = self.first + index;
        Dual::constant(if index < self.count {
            self.body.push(format!(
                "deform_uniforms[{}].{}",
                at / 4,
                ['x', 'y', 'z', 'w'][at % 4]
            ))
        } else {
            Symbol::of(0.0)
        })
    }

    fn count(self) -> usize {
        self.count
    }
}

/// A constant, or the value of one statement.
#[derive(Clone, Copy)]
pub(super) struct Symbol<'a>(Option<(&'a Body, usize)>, f32);

impl<'a> Symbol<'a> {
    /// Constants are folded, as a shader compiler refuses some arithmetic on them that a value survives.
    fn combine<const N: usize>(
        operands: [Self; N],
        fold: fn([f32; N]) -> f32,
        text: impl Fn([Self; N], Language) -> String,
    ) -> Self {
        match operands.iter().find_map(|it| it.0) {
            Some((body, _)) => body.push(text(operands, body.language)),
            None => Self::of(fold(operands.map(|it| it.1))),
        }
    }
}

impl std::fmt::Display for Symbol<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            Some((_, statement)) => write!(f, "v{statement}"),
            None => write!(f, "({:e})", self.1.clamp(f32::MIN, f32::MAX)),
        }
    }
}

macro_rules! recorded {
    ($($name:ident $method:ident $sign:literal),*) => {$(
        impl $name for Symbol<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                Self::combine([self, other], |[a, b]| a.$method(b), |[a, b], _| format!("{a} {} {b}", $sign))
            }
        }
    )*};
}

recorded!(Add add '+', Sub sub '-', Mul mul '*', Div div '/');

impl Sealed for Symbol<'_> {}

impl Real for Symbol<'_> {
    fn of(value: f32) -> Self {
        Self(None, value)
    }

    fn sqrt(self) -> Self {
        Self::combine([self], |[it]| it.sqrt(), |[it], _| format!("sqrt({it})"))
    }

    fn round(self) -> Self {
        Self::combine(
            [self],
            |[it]| Real::round(it),
            |[it], _| format!("floor({it} + 0.5)"),
        )
    }

    fn choose(self, limit: Self, below: Self, otherwise: Self) -> Self {
        let text = |[test, limit, below, otherwise]: [Self; 4], language| match language {
            Language::Wgsl => format!("select({otherwise}, {below}, {test} < {limit})"),
            _ => format!("{test} < {limit} ? {below} : {otherwise}"),
        };
        Self::combine(
            [self, limit, below, otherwise],
            |[test, limit, a, b]| test.choose(limit, a, b),
            text,
        )
    }

    fn may_be_below(self, _: Self) -> bool {
        true
    }
}

type Traced<'a> = [Dual<Symbol<'a>>; 3];
/// A layer's offset, run on symbols.
pub(super) type Trace = for<'a> fn(Uniforms<'a>, Traced<'a>, Dual<Symbol<'a>>) -> Traced<'a>;

/// Each layer comes with the number of its parameters.
pub(super) fn emit(layers: impl Iterator<Item = (usize, Trace)>, language: Language) -> String {
    let body = Body {
        language,
        statements: RefCell::default(),
    };
    let [x, y, z, weight] = ['x', 'y', 'z', 'w'].map(|axis| {
        let [value, along, across] =
            ["rest", "along", "across"].map(|name| body.push(format!("{name}.{axis}")));
        Dual::varying(value, along, across)
    });
    let (mut offset, mut first) = ([Dual::of(0.0); 3], 0);
    for (parameters, trace) in layers {
        offset = sum(
            offset,
            trace(
                Uniforms {
                    body: &body,
                    first,
                    count: parameters,
                },
                [x, y, z],
                weight,
            ),
        );
        first += parameters;
    }
    let position = sum([x, y, z], offset);
    let results = [
        ("position", position.map(|it| it.value)),
        ("normal", dual::normal(position)),
        ("offset", offset.map(|it| it.value)),
    ];

    let (vector, scalar, variable) = match language {
        Language::Wgsl => ("vec3<f32>", "let", "var moved: Deformed"),
        Language::Glsl => ("vec3", "float", "Deformed moved"),
        Language::Hlsl => ("float3", "float", "Deformed moved"),
    };
    let mut text = match language {
        Language::Wgsl => {
            "struct Deformed { position: vec3<f32>, normal: vec3<f32>, offset: vec3<f32> }\n\
            fn deform(rest: vec4<f32>, along: vec4<f32>, across: vec4<f32>) -> Deformed {\n"
                .to_owned()
        }
        _ => format!(
            "struct Deformed {{ {vector} position; {vector} normal; {vector} offset; }};\n\
             Deformed deform({0} rest, {0} along, {0} across) {{\n",
            vector.replace('3', "4")
        ),
    };
    for (number, expression) in body.statements.borrow().iter().enumerate() {
        _ = writeln!(text, "  {scalar} v{number} = {expression};");
    }
    _ = writeln!(text, "  {variable};");
    for (field, [x, y, z]) in results {
        _ = writeln!(text, "  moved.{field} = {vector}({x}, {y}, {z});");
    }
    text + "  return moved;\n}\n"
}
