//! Packed primitives: instances that stand on a point, and have a transform and a pivot of their own.

use glam::{DMat3, DVec3};

use super::value::Value;
use crate::Error;
use crate::formats::attributes::PackedTransform;

#[derive(Clone, Copy)]
pub(super) struct Packed<'a> {
    /// Its place among all the primitives.
    pub(super) primitive: usize,
    pub(super) point: usize,
    pub(super) transform: PackedTransform,
    /// The model, if it is one on disk.
    pub(super) file: Option<&'a str>,
}

impl<'a> Packed<'a> {
    /// Takes one field. `None` if it is malformed.
    fn set(&mut self, field: &str, value: &'a Value, points: &[f64]) -> Option<()> {
        match field {
            "vertex" => {
                let listed = || Value::Number(*value.numbers()?.first()?).count();
                let point = *points.get(value.count().or_else(listed)?)?;
                self.point = Value::Number(point).count()?;
            }
            // Houdini's rows are our columns.
            "transform" => {
                self.transform.linear = DMat3::from_cols_array(value.numbers()?.try_into().ok()?)
            }
            "pivot" => self.transform.pivot = DVec3::from_array(value.numbers()?.try_into().ok()?),
            "parameters" => {
                if let Some(flag) = value.get("pointinstancetransform") {
                    self.transform.follows_point = flag.count()? != 0;
                }
                self.file = value.get("filename").and_then(Value::text);
            }
            _ => {}
        }
        Some(())
    }

    fn with(
        mut self,
        fields: impl Iterator<Item = (&'a Value, &'a Value)>,
        points: &[f64],
    ) -> Result<Self, Error> {
        for (name, value) in fields {
            let name = name.text().unwrap_or_default();
            (self.set(name, value, points)).ok_or_else(|| self.malformed(name))?;
        }
        Ok(self)
    }

    fn malformed(&self, field: &str) -> Error {
        let place = format!("primitive {}", self.primitive);
        Error::new(place, format!("its {field} is missing or malformed"))
    }
}

fn pairs(map: Option<&Value>) -> impl Iterator<Item = (&Value, &Value)> {
    let items = map.map_or(&[][..], Value::items);
    items.as_chunks().0.iter().map(|[key, value]| (key, value))
}

/// The packed primitives of a file, in the order of their points.
pub(super) fn read(root: &Value, point_count: usize) -> Result<Vec<Packed<'_>>, Error> {
    let indices = || root.get("topology")?.get("pointref")?.get("indices");
    let points = indices().and_then(Value::numbers).unwrap_or_default();
    let (mut all, mut primitive) = (Vec::new(), 0_usize);
    for entry in root.get("primitives").map_or(&[][..], Value::items) {
        let [head, body] = entry.items() else {
            continue;
        };
        // A run lists the fields that its primitives share once, and then a row for each.
        let run = head.get("runtype").and_then(Value::text);
        let kind = run.or_else(|| head.get("type")?.text()).unwrap_or_default();
        let is_packed = kind.starts_with("Packed") || matches!(kind, "AlembicRef" | "Agent");
        let plain = Packed {
            primitive,
            point: usize::MAX,
            transform: PackedTransform {
                linear: DMat3::IDENTITY,
                pivot: DVec3::ZERO,
                follows_point: false,
            },
            file: None,
        };
        if is_packed && run.is_some() {
            let shared = plain.with(pairs(head.get("uniformfields")), points)?;
            let names = head.get("varyingfields").map_or(&[][..], Value::items);
            for (primitive, row) in (primitive..).zip(body.items()) {
                let mut packed = Packed {
                    primitive,
                    ..shared
                };
                // A row with nothing but its vertex has been read as a list of numbers.
                if row.numbers().is_some() && names.len() == 1 {
                    packed = packed.with(names.iter().zip([row]), points)?;
                }
                all.push(packed.with(names.iter().zip(row.items()), points)?);
            }
        } else if is_packed {
            all.push(plain.with(pairs(Some(body)), points)?);
        }
        let polygons = || body.get("nprimitives").or(body.get("n_p"))?.count();
        let count = run.map_or_else(|| polygons().unwrap_or(1), |_| body.items().len());
        primitive = primitive.saturating_add(count);
    }
    if let Some(lost) = all.iter().find(|packed| packed.point >= point_count) {
        return Err(lost.malformed("vertex"));
    }
    all.sort_by_key(|packed| packed.point);
    Ok(all)
}
