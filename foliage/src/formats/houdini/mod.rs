//! Houdini's geometry files, as JSON and as binary JSON. Only points, packed primitives and their
//! attributes are read.

#[cfg(feature = "blosc")]
mod blosc;
mod packed;
#[cfg(feature = "blosc")]
mod seekable;
mod value;

use openacre_files::decode_text;
use serde_json::json;

use super::attributes::{Attribute, Cloud, Point, TYPE_NAMES};
use super::{MAX_POINTS, Points};
use crate::{Error, ErrorKind, Instance};
#[cfg(feature = "blosc")]
use seekable::unpack as unpack_seekable;
use value::{Binary, Value};

const ID_ATTRIBUTE: &str = "openacre_id";
/// Houdini's pages hold 1,024. A limit keeps a small file from promising a huge attribute.
const MAX_PAGE_SIZE: usize = 4096;
/// Constant pages let a few bytes stand for thousands of points. Past this many, each needs a byte.
const FREE_POINTS: usize = 16_384;

pub(super) fn compressed() -> Error {
    Error::new(
        "",
        "this kind of compression is not read; save it as .bgeo.sc, .bgeo or .geo",
    )
    .of_kind(ErrorKind::Unsupported)
}

#[cfg(not(feature = "blosc"))]
fn unpack_seekable(_: &[u8]) -> Result<Vec<u8>, Error> {
    let cause = "Blosc compression is not read by this build; turn on the cargo feature `blosc`";
    Err(Error::new("", cause).of_kind(ErrorKind::Unsupported))
}

fn parse(bytes: &[u8]) -> Result<Value, Error> {
    if let Some(mut binary) = Binary::open(bytes) {
        let value = binary.tag().and_then(|tag| binary.value(tag, 0));
        return value.map_err(|cause| Error::new(format!("byte {}", binary.at), cause));
    }
    if bytes.starts_with(b"\x1f\x8b") {
        return Err(compressed());
    }
    if bytes.starts_with(b"PGEOMETRY") || bytes.starts_with(b"BgeoV") {
        return Err(Error::new(
            "",
            "this is the classic format of Houdini 11; save it again as .geo or .bgeo",
        ));
    }
    serde_json::from_str(&decode_text(bytes)).map_err(|cause| {
        let text = cause.to_string();
        let reason = text
            .rsplit_once(" at line ")
            .map_or(text.as_str(), |(reason, _)| reason);
        Error {
            line: Some(cause.line() as u64),
            ..Error::new("", format!("this is not Houdini geometry: {reason}"))
        }
    })
}

/// One attribute's values, `size` for each element. For text they are places in `strings`.
struct Column<'a> {
    size: usize,
    values: Vec<f64>,
    strings: Option<&'a [Value]>,
}

impl<'a> Column<'a> {
    fn find(list: Option<&'a Value>, name: &str, count: usize) -> Result<Option<Self>, Error> {
        let is_named = |head: &Value| head.get("name").and_then(Value::text) == Some(name);
        let body = list
            .map_or(&[][..], Value::items)
            .iter()
            .find_map(|attribute| match attribute.items() {
                [head, body] if is_named(head) => Some(body),
                _ => None,
            });
        let Some(body) = body else { return Ok(None) };
        let strings = body.get("strings").map(Value::items);
        let data = body.get(if strings.is_some() {
            "indices"
        } else {
            "values"
        });
        let size = data
            .and_then(|data| data.get("size"))
            .or(body.get("size"))
            .and_then(Value::count)
            .filter(|size| (1..=16).contains(size));
        let column = data.zip(size).and_then(|(data, size)| {
            Some(Self {
                size,
                values: unpack(data, size, count)?,
                strings,
            })
        });
        column.map(Some).ok_or_else(|| {
            Error::new(
                name,
                format!("it does not hold plain values for {count} elements"),
            )
        })
    }

    /// The first of these attributes that the list has.
    fn first_of(
        list: Option<&'a Value>,
        names: &[&str],
        count: usize,
    ) -> Result<Option<Self>, Error> {
        let mut found = names.iter().map(|name| Self::find(list, name, count));
        found.find_map(Result::transpose).transpose()
    }

    fn text(&self, element: usize) -> String {
        let value = self.values[element * self.size];
        match self.strings {
            Some(strings) => strings
                .get(value as usize)
                .filter(|_| value >= 0.0)
                .and_then(Value::text)
                .unwrap_or_default()
                .to_owned(),
            None => value.to_string(),
        }
    }
}

/// Values come as a tuple for each element, an array for each component, or pages.
fn unpack(data: &Value, size: usize, count: usize) -> Option<Vec<f64>> {
    let lists = |key, lists: usize, length: usize| {
        let items = data
            .get(key)?
            .items()
            .iter()
            .map(|item| item.numbers().filter(|it| it.len() == length));
        items
            .collect::<Option<Vec<_>>>()
            .filter(|items| items.len() == lists)
    };
    if count == 0 {
        return Some(Vec::new());
    }
    if let Some(tuples) = lists("tuples", count, size) {
        return Some(tuples.concat());
    }
    if let Some(arrays) = lists("arrays", size, count) {
        return Some(
            (0..count)
                .flat_map(|element| arrays.iter().map(move |array| array[element]))
                .collect(),
        );
    }
    unpack_pages(data, size, count)
}

/// A page holds each run of components in turn: for all its elements, or once if it is constant.
fn unpack_pages(data: &Value, size: usize, count: usize) -> Option<Vec<f64>> {
    let mut raw = data.get("rawpagedata")?.numbers()?;
    let page_size = data
        .get("pagesize")?
        .count()
        .filter(|it| (1..=MAX_PAGE_SIZE).contains(it))?;
    let runs: Vec<_> = data
        .get("packing")
        .map_or(Some(&[size as f64][..]), Value::numbers)?
        .iter()
        .map(|&it| (it as usize).min(size + 1))
        .collect();
    let flags = data.get("constantpageflags").map_or(&[][..], Value::items);
    (runs.iter().sum::<usize>() == size && !runs.contains(&0)).then_some(())?;
    let mut values = Vec::new();
    for page in 0..count.div_ceil(page_size) {
        let (start, elements) = (values.len(), page_size.min(count - page * page_size));
        values.resize(start + elements * size, 0.0);
        let mut first = 0;
        for (run, &width) in runs.iter().enumerate() {
            let is_constant =
                flags.get(run).and_then(|flags| flags.numbers()?.get(page)) == Some(&1.0);
            let given = raw.split_off(..if is_constant { width } else { width * elements })?;
            for (element, tuple) in values[start..].chunks_exact_mut(size).enumerate() {
                tuple[first..first + width].copy_from_slice(
                    &given[if is_constant { 0 } else { element * width }..][..width],
                );
            }
            first += width;
        }
    }
    raw.is_empty().then_some(values)
}

/// How many points or primitives there are, if the file could hold so many.
fn count_of(root: &Value, element: &str, bytes: &[u8]) -> Result<Option<usize>, Error> {
    let key = format!("{element}count");
    let message = match root.get(&key).and_then(Value::count) {
        Some(count) if count > MAX_POINTS => format!("{count} is past the limit of {MAX_POINTS}"),
        Some(count) if count > FREE_POINTS + bytes.len() => {
            format!("{} bytes cannot hold {count} {element}s", bytes.len())
        }
        count => return Ok(count),
    };
    Err(Error::new(key, message))
}

pub(super) fn read(bytes: &[u8], cloud: &mut Cloud<'_>) -> Result<(), Error> {
    if bytes.starts_with(b"scf1") {
        read_plain(&unpack_seekable(bytes)?, cloud)
    } else {
        read_plain(bytes, cloud)
    }
}

fn read_plain(bytes: &[u8], cloud: &mut Cloud<'_>) -> Result<(), Error> {
    let root = parse(bytes)?;
    let count = count_of(&root, "point", bytes)?
        .ok_or_else(|| Error::new("", "this is not Houdini geometry: it has no `pointcount`"))?;
    let all_packed = packed::read(&root, count)?;
    let [of_points, of_primitives, of_all] =
        ["pointattributes", "primitiveattributes", "globalattributes"]
            .map(|key| root.get("attributes")?.get(key));
    let mut columns = Vec::new();
    for (attribute, name, sizes) in Attribute::HOUDINI {
        match Column::find(of_points, name, count)? {
            Some(column) if column.strings.is_none() && sizes.contains(&column.size) => {
                columns.push((attribute, column))
            }
            Some(column) if attribute != Attribute::Position => {
                cloud.warn(format!(
                    "the attribute {name} is left out: it has {} parts, not {} numbers",
                    column.size, sizes[0]
                ));
            }
            _ if attribute == Attribute::Position && count > 0 => {
                return Err(Error::new(name, "the points have no positions"));
            }
            _ => {}
        }
    }
    let chosen = cloud.settings.type_attribute.as_deref();
    let names = chosen
        .as_ref()
        .map_or(&TYPE_NAMES[..], std::slice::from_ref);
    let (species, shared) = (
        Column::first_of(of_points, names, count)?,
        Column::first_of(of_all, names, 1)?,
    );
    // A primitive's attribute overrides the detail's, unless that one has a likelier name.
    let is_detail = |name: &&str| matches!(Column::find(of_all, name, 1), Ok(Some(_)));
    let last = names.iter().position(is_detail).unwrap_or(names.len() - 1);
    let primitives = match all_packed.iter().map(|it| it.primitive).max() {
        Some(last) => count_of(&root, "primitive", bytes)?.filter(|&count| last < count),
        None => None,
    };
    let of_packed = primitives.map(|count| Column::first_of(of_primitives, &names[..=last], count));
    let of_packed = of_packed.transpose()?.flatten();
    if let Some(name) =
        chosen.filter(|_| species.is_none() && shared.is_none() && of_packed.is_none())
    {
        return Err(Error::new(
            "",
            format!(
                "there is no point, primitive or detail attribute {name:?} to take the type from"
            ),
        ));
    }
    let shared = shared.map(|column| column.text(0)).unwrap_or_default();
    let (ids, mut point) = (
        Column::first_of(of_points, &[ID_ATTRIBUTE, "id"], count)?,
        Point::default(),
    );
    let mut waiting = &all_packed[..];
    for element in 0..count {
        for (attribute, Column { size, values, .. }) in &columns {
            values[element * size..][..*size].clone_into(point.values(*attribute));
        }
        let [species, id] = [&species, &ids]
            .map(|column| Some(column.as_ref()?.text(element)).filter(|text| !text.is_empty()));
        let at_point = |error: Error| Error {
            key: format!("point {element}: {}", error.key),
            ..error
        };
        let (of_point, id) = (species.as_ref().unwrap_or(&shared), id.as_deref());
        let here;
        (here, waiting) = waiting.split_at(waiting.partition_point(|it| it.point == element));
        if here.is_empty() {
            cloud.push(&point, of_point, id).map_err(at_point)?;
        }
        for packed in here {
            let own = of_packed.as_ref().map(|it| it.text(packed.primitive));
            let names = [
                species.as_deref(),
                own.as_deref(),
                Some(&shared),
                packed.file,
            ];
            let name = names.into_iter().flatten().find(|name| !name.is_empty());
            let pushed = cloud.push_packed(
                &point,
                &packed.transform,
                [of_point, name.unwrap_or_default()],
                id,
            );
            pushed.map_err(at_point)?;
        }
    }
    let total = root.get("primitivecount").and_then(Value::count);
    if let count @ 1.. = total.unwrap_or(0).saturating_sub(all_packed.len()) {
        cloud.warn(format!(
            "its {count} primitives that are not packed are left out, and each point is read as a plant"
        ));
    }
    Ok(())
}

pub(super) fn write(points: &Points) -> String {
    let head = |kind: &str, name: &str, meaning: Option<&str>| {
        let options = meaning.map_or(
            json!({}),
            |meaning| json!({ "type": { "type": "string", "value": meaning } }),
        );
        json!([
            "scope", "public", "type", kind, "name", name, "options", options
        ])
    };
    let numeric = |name,
                   meaning,
                   storage: &str,
                   defaults: &[f64],
                   tuple: fn(&Instance) -> String| {
        let (size, tuples) = (
            defaults.len(),
            points
                .instances
                .iter()
                .map(tuple)
                .collect::<Vec<_>>()
                .join(",\n"),
        );
        let (head, shape) = (
            head("numeric", name, meaning),
            format!(r#""size",{size},"storage","{storage}""#),
        );
        format!(
            r#"[{head},[{shape},"defaults",["size",{size},"storage","fpreal64","values",{defaults:?}],"values",[{shape},"tuples",[{tuples}]]]]"#
        )
    };
    let text = |name, strings: &[String], indices: Vec<usize>| {
        let indices = json!(["size", 1, "storage", "int32", "arrays", [indices]]);
        json!([
            head("string", name, None),
            [
                "size", 1, "storage", "int32", "strings", strings, "indices", indices
            ]
        ])
        .to_string()
    };
    let (count, ids) = (
        points.instances.len(),
        points
            .instances
            .iter()
            .map(|it| it.id.to_string())
            .collect::<Vec<_>>(),
    );
    let attributes = [
        numeric("P", Some("point"), "fpreal64", &[0.0; 3], |it| {
            format!("{:?}", it.position)
        }),
        numeric(
            "orient",
            Some("quaternion"),
            "fpreal32",
            &[0.0, 0.0, 0.0, 1.0],
            |it| format!("{:?}", it.rotation),
        ),
        numeric("scale", None, "fpreal32", &[1.0; 3], |it| {
            format!("{:?}", it.scale)
        }),
        text(
            "name",
            &points.types,
            points
                .instances
                .iter()
                .map(|it| it.species as usize)
                .collect(),
        ),
        text(ID_ATTRIBUTE, &ids, (0..count).collect()),
    ];
    format!(
        "[\"fileversion\",\"16.5.268\",\"hasindex\",false,\"pointcount\",{count},\"vertexcount\",0,\"primitivecount\",0,\n\
         \"info\",{{\"software\":\"Openacre\"}},\"topology\",[\"pointref\",[\"indices\",[]]],\n\
         \"attributes\",[\"pointattributes\",[\n{}\n]],\"primitives\",[]]\n",
        attributes.join(",\n")
    )
}
