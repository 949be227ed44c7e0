//! Coordinate systems as well-known text: versions 1 and 2, and Esri's dialect.

use super::crs::{Crs, Cylinder, Horizontal, Projection};
use super::ellipsoid::Ellipsoid;

/// Real systems nest about 8 deep.
const MAX_DEPTH: usize = 32;
const UNITS: &[&str] = &["unit", "lengthunit", "angleunit"];

/// `KEYWORD[value, value, CHILD[...]]`. Keywords are in lower case.
struct Node<'a> {
    keyword: String,
    values: Vec<&'a str>,
    children: Vec<Node<'a>>,
}

impl<'a> Node<'a> {
    /// Reads from just after the opening bracket, and leaves `rest` after the closing one.
    fn parse(keyword: &str, rest: &mut &'a str, depth: usize) -> Option<Self> {
        if depth == MAX_DEPTH {
            return None;
        }
        let mut node = Self {
            keyword: keyword.trim().to_lowercase(),
            values: Vec::new(),
            children: Vec::new(),
        };
        loop {
            let at = rest.find(['"', ',', '[', '(', ']', ')'])?;
            let (word, mark) = (rest[..at].trim(), rest.as_bytes()[at]);
            *rest = &rest[at + 1..];
            match mark {
                b'"' => {
                    let (text, after) = rest.split_once('"')?;
                    node.values.push(text);
                    *rest = after;
                }
                b'[' | b'(' => node.children.push(Self::parse(word, rest, depth + 1)?),
                _ => node.values.extend((!word.is_empty()).then_some(word)),
            }
            if matches!(mark, b']' | b')') {
                return Some(node);
            }
        }
    }

    fn child(&self, keywords: &[&str]) -> Option<&Self> {
        (self.children.iter()).find(|child| keywords.contains(&child.keyword.as_str()))
    }

    /// The first node with one of these keywords, from this one down.
    fn find(&self, keywords: &[&str]) -> Option<&Self> {
        if keywords.contains(&self.keyword.as_str()) {
            return Some(self);
        }
        self.children.iter().find_map(|child| child.find(keywords))
    }

    fn number(&self, at: usize) -> Option<f64> {
        self.values.get(at)?.parse().ok()
    }

    /// The letters and digits of its name, in lower case.
    fn name(&self) -> String {
        let letters = self.values.first().unwrap_or(&"").chars();
        (letters
            .filter(char::is_ascii_alphanumeric)
            .collect::<String>())
        .to_lowercase()
    }

    /// The metres or radians in a system's unit. Version 2 may give it with each axis.
    fn unit(&self) -> Option<f64> {
        let of_axis = || self.child(&["axis"])?.child(UNITS);
        self.child(UNITS).or_else(of_axis)?.number(1)
    }

    /// A parameter in metres or radians. In version 1 it has no unit of its own.
    fn parameter(&self, names: &[&str], usual_unit: f64) -> Option<f64> {
        let parameters = &self.child(&["conversion"]).unwrap_or(self).children;
        let named = |name: &&str| {
            (parameters.iter()).find(|it| it.keyword == "parameter" && it.name() == *name)
        };
        let found = names.iter().find_map(named)?;
        Some(found.number(1)? * found.unit().unwrap_or(usual_unit))
    }

    fn ellipsoid(&self) -> Ellipsoid {
        let stated = self.find(&["spheroid", "ellipsoid"]).and_then(|it| {
            let radius = it.number(1)? * it.unit().unwrap_or(1.0);
            Some(Ellipsoid::new(radius, it.number(2)?))
        });
        stated.unwrap_or(Ellipsoid::WGS_84)
    }

    fn projection(&self, unit: f64) -> Projection {
        let method = self.find(&["projection", "method"]).map(Self::name);
        let method = method.unwrap_or_default();
        let latitude = |names| (self.parameter(names, 1f64.to_radians())).map(f64::to_degrees);
        let parallel = latitude(&["standardparallel1", "latitudeof1ststandardparallel"]);
        let origin = latitude(&["latitudeoforigin", "latitudeofnaturalorigin"]).unwrap_or(0.0);
        let scale = self.parameter(&["scalefactor", "scalefactoratnaturalorigin"], 1.0);
        let mut cylinder = Cylinder {
            ellipsoid: self.ellipsoid(),
            standard_parallel: parallel.unwrap_or(0.0),
            scale: scale.unwrap_or(1.0),
            false_northing: self.parameter(&["falsenorthing"], unit).unwrap_or(0.0),
            origin_latitude: origin,
        };
        let starts = |names: &[&str]| names.iter().any(|name| method.starts_with(name));
        if starts(&["equirectangular", "equidistantcylindrical", "platecarree"]) {
            return Projection::Equirectangular(cylinder);
        }
        if !starts(&["mercator", "popularvisualisationpseudomercator"]) {
            return Projection::Local;
        }
        // Version 1 has no word for Web Mercator's sphere, so GDAL appends a PROJ string.
        let extension = self.child(&["extension"]).and_then(|it| it.values.get(1));
        let is_web = extension.is_some_and(|it| it.contains("+b=6378137"));
        if is_web || method.contains("pseudo") || method.contains("spher") {
            cylinder.ellipsoid = cylinder.ellipsoid.sphere();
        }
        cylinder.standard_parallel = parallel.unwrap_or(origin);
        Projection::Mercator(cylinder)
    }
}

/// `None` if the text is not well-known text.
pub(super) fn parse(text: &str) -> Option<Crs> {
    // Esri lists a vertical system after the horizontal one, with nothing round the two.
    let closed = format!("{text}]");
    let whole = Node::parse("", &mut closed.as_str(), 0)?;
    let first = whole.children.first()?;
    let root = first.child(&["sourcecrs"]).unwrap_or(&whole);
    let mut crs = Crs::default();
    if let Some(system) = root.find(&["projcs", "projcrs", "local_cs", "engcrs"]) {
        let id = system.child(&["authority", "id"]);
        crs.code =
            (id.filter(|id| id.name() == "epsg")).and_then(|id| id.values.get(1)?.parse().ok());
        crs.horizontal = (system.unit()).map(|it| Horizontal::Projected(it, system.projection(it)));
    } else if let Some(system) = root.find(&["geogcs", "geogcrs", "geodcrs"]) {
        let degrees = system.unit().map(f64::to_degrees);
        crs.horizontal = degrees.map(|it| Horizontal::Geographic(it, system.ellipsoid()));
    }
    if let Some(system) = root.find(&["vert_cs", "vertcs", "vertcrs"]) {
        let direction = system.child(&["axis"]).and_then(|axis| axis.values.last());
        crs.height_unit = system.unit();
        crs.is_depth = direction.is_some_and(|it| it.eq_ignore_ascii_case("down"))
            || system.parameter(&["direction"], 1.0) == Some(-1.0);
    }
    Some(crs)
}
