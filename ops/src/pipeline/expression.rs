//! Variables, and the arithmetic in text that starts with `=`.

use serde_json::{Map, Value};

use super::error::unknown;

/// Of brackets, and of variables that refer to each other.
const MAX_DEPTH: usize = 64;
/// Numbers and texts in all the values of one run. Variables that each repeat the last would
/// otherwise double without end.
const MAX_VALUES: usize = 4_000_000;

pub(super) struct Variables {
    given: Map<String, Value>,
    known: Map<String, Value>,
    depth: usize,
    values: usize,
}

impl Variables {
    pub(super) fn new(given: Map<String, Value>) -> Self {
        Self {
            given,
            known: Map::new(),
            depth: 0,
            values: 0,
        }
    }

    pub(super) fn get(&mut self, name: &str) -> Result<Value, String> {
        if !self.known.contains_key(name) {
            let given = self
                .given
                .get(name)
                .ok_or_else(|| unknown("variable", name, self.given.keys()))?
                .clone();
            let value = self.deeper(|it| it.resolve(&given))?;
            self.known.insert(name.to_owned(), value);
        }
        fn size(value: &Value) -> usize {
            match value {
                Value::Array(items) => 1 + items.iter().map(size).sum::<usize>(),
                Value::Object(items) => 1 + items.values().map(size).sum::<usize>(),
                _ => 1 + value.as_str().map_or(0, str::len) / 16,
            }
        }
        self.values += size(&self.known[name]);
        if self.values > MAX_VALUES {
            return Err(format!(
                "the variables expand to more than {MAX_VALUES} values"
            ));
        }
        Ok(self.known[name].clone())
    }

    /// The value with each expression in it worked out.
    pub(super) fn resolve(&mut self, value: &Value) -> Result<Value, String> {
        Ok(match value {
            // TOML's `nan` and `inf` arrive as null.
            Value::Null => return Err("null, nan and inf are not values".to_owned()),
            Value::Array(items) => items
                .iter()
                .map(|it| self.resolve(it))
                .collect::<Result<_, _>>()?,
            Value::Object(items) => {
                let resolved = items
                    .iter()
                    .map(|(key, it)| Ok((key.clone(), self.resolve(it)?)));
                Value::Object(resolved.collect::<Result<_, String>>()?)
            }
            Value::String(text) if text.starts_with("==") => text[1..].into(),
            Value::String(text) if text.starts_with('=') => self.evaluate(text[1..].trim())?,
            Value::Number(number) if number.is_f64() => {
                plainest(number.as_f64().unwrap_or_default())
            }
            _ => value.clone(),
        })
    }

    fn evaluate(&mut self, text: &str) -> Result<Value, String> {
        if self.given.contains_key(text) {
            return self.get(text);
        }
        let is_outermost = self.depth == 0;
        let mut reader = Reader {
            rest: text,
            variables: self,
        };
        let number = reader.sum().and_then(|number| match reader.rest.trim() {
            "" if number.is_finite() => Ok(number),
            "" => Err(format!("the result is {number}")),
            rest => Err(format!("expected an operator at {rest:.20?}")),
        });
        let number = number.map_err(|cause| {
            if is_outermost {
                format!("in \"= {text:.80}\": {cause}")
            } else {
                cause
            }
        })?;
        Ok(plainest(number))
    }

    fn deeper<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, String>,
    ) -> Result<T, String> {
        if self.depth == MAX_DEPTH {
            return Err(format!(
                "a variable depends on itself, or it nests more than {MAX_DEPTH} deep"
            ));
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}

/// A whole number also suits settings that count. Some programs write every number with a point.
fn plainest(number: f64) -> Value {
    if number.fract() == 0.0 && number.abs() < 9e15 {
        (number as i64).into()
    } else {
        number.into()
    }
}

struct Reader<'t, 'v> {
    rest: &'t str,
    variables: &'v mut Variables,
}

impl Reader<'_, '_> {
    fn take(&mut self, signs: &[char]) -> Option<char> {
        let rest = self.rest.trim_start();
        let sign = rest.chars().next().filter(|it| signs.contains(it))?;
        self.rest = &rest[1..];
        Some(sign)
    }

    fn sum(&mut self) -> Result<f64, String> {
        let mut sum = self.product()?;
        while let Some(sign) = self.take(&['+', '-']) {
            sum += self.product()? * if sign == '+' { 1.0 } else { -1.0 };
        }
        Ok(sum)
    }

    fn product(&mut self) -> Result<f64, String> {
        let mut product = self.factor()?;
        while let Some(sign) = self.take(&['*', '/']) {
            product = if sign == '*' {
                product * self.factor()?
            } else {
                product / self.factor()?
            };
        }
        Ok(product)
    }

    fn factor(&mut self) -> Result<f64, String> {
        let mut sign = 1.0;
        while self.take(&['-']).is_some() {
            sign = -sign;
        }
        let rest = self.rest.trim_start();
        if rest.starts_with(|it: char| it.is_ascii_digit() || it == '.') {
            let (number, length) = fast_float2::parse_partial::<f64, _>(rest)
                .map_err(|_| format!("expected a number at {rest:.20?}"))?;
            self.rest = &rest[length..];
            return Ok(sign * number);
        }
        let name;
        (name, self.rest) = rest.split_at(
            rest.find(|it: char| !it.is_alphanumeric() && it != '_')
                .unwrap_or(rest.len()),
        );
        if self.take(&['(']).is_some() {
            return Ok(sign * call(name, &self.list()?)?);
        }
        if name.is_empty() {
            return Err(format!("expected a number or a name at {rest:.20?}"));
        }
        let value = self.variables.get(name)?;
        Ok(sign
            * value
                .as_f64()
                .ok_or_else(|| format!("{name} is {value}, not a number"))?)
    }

    /// What stands between commas, up to the closing bracket.
    fn list(&mut self) -> Result<Vec<f64>, String> {
        let (mut numbers, mut rest) = (Vec::new(), self.rest);
        self.variables.deeper(|variables| {
            let mut inner = Reader { rest, variables };
            loop {
                numbers.push(inner.sum()?);
                if inner.take(&[',', ')']).ok_or("a bracket is not closed")? == ')' {
                    rest = inner.rest;
                    return Ok(());
                }
            }
        })?;
        self.rest = rest;
        Ok(numbers)
    }
}

fn call(name: &str, numbers: &[f64]) -> Result<f64, String> {
    Ok(match (name, numbers) {
        ("", &[x]) => x,
        ("abs", &[x]) => x.abs(),
        ("floor", &[x]) => x.floor(),
        ("round", &[x]) => x.round(),
        ("sqrt", &[x]) => x.sqrt(),
        ("sin", &[x]) => crate::numbers::sin_cos(x).0,
        ("cos", &[x]) => crate::numbers::sin_cos(x).1,
        ("min", &[a, b]) => a.min(b),
        ("max", &[a, b]) => a.max(b),
        _ => {
            return Err(format!(
                "no function {name:?} takes {} numbers; abs, floor, round, sqrt, sin and cos take one, and min and max two",
                numbers.len()
            ));
        }
    })
}
