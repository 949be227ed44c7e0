//! The layers that files and renderers know: normals, tangents, UVs, colours, materials and groups.

use super::layers::Column;
use super::{
    Blend, CornerId, Domain, Element, Layer, Mesh, NONE, Scalar, TriangleId, Value, VertexId,
};
use crate::JointWeights;

const NORMAL: &str = "normal";
const TANGENT: &str = "tangent";
const COLOR: &str = "color";
const MATERIAL: &str = "material";
const JOINTS: &str = "joint_weights";
pub(super) const GROUP: &str = "group";

/// The standard layer with this name, with no values.
pub(super) fn described(domain: Domain, name: &str) -> Option<Column> {
    let (scalar, blend, default): (_, _, &[u32]) = match (domain, name) {
        (Domain::Corner, NORMAL) => (Scalar::F32, Blend::Direction, &[0; 3]),
        (Domain::Corner, TANGENT) => (Scalar::F32, Blend::Direction, &[0; 4]),
        (Domain::Corner, COLOR) => (Scalar::F32, Blend::Linear, &[1f32.to_bits(); 4]),
        (Domain::Corner, _) if uv_set(name).is_some() => (Scalar::F32, Blend::Linear, &[0; 2]),
        (Domain::Vertex, JOINTS) => (Scalar::F32, Blend::Joints, &[0; 16]),
        (Domain::Triangle, MATERIAL | GROUP) => (Scalar::U32, Blend::Nearest, &[NONE]),
        _ => return None,
    };
    Some(Column::new(domain, name, scalar, blend, default))
}

pub(super) fn morph_target(target: usize) -> String {
    format!("morph_target{target}")
}

fn uv_set(name: &str) -> Option<usize> {
    name.strip_prefix("uv")?.parse().ok()
}

impl Mesh {
    /// Unit normals, in the corner layer `normal`. Zero marks a corner that has none.
    pub fn normals(&self) -> Option<Layer<CornerId, [f32; 3]>> {
        self.layer(NORMAL)
    }

    /// Unit tangents and the bitangent's sign, in the corner layer `tangent`. Zero marks none.
    pub fn tangents(&self) -> Option<Layer<CornerId, [f32; 4]>> {
        self.layer(TANGENT)
    }

    /// Linear colours with alpha, in the corner layer `color`. The default is white.
    pub fn colors(&self) -> Option<Layer<CornerId, [f32; 4]>> {
        self.layer(COLOR)
    }

    /// A UV set, in the corner layer `uv0`, `uv1` and so on.
    pub fn uvs(&self, set: usize) -> Option<Layer<CornerId, [f32; 2]>> {
        let columns = self.columns(Domain::Corner);
        columns
            .iter()
            .position(|column| uv_set(&column.name) == Some(set))
            .map(Layer::at)
    }

    /// The UV sets from 0 up to the first that is missing.
    pub fn uv_sets(&self) -> impl Iterator<Item = Layer<CornerId, [f32; 2]>> {
        (0..).map_while(|set| self.uvs(set))
    }

    /// Material indices, in the triangle layer `material`. `u32::MAX` marks none.
    pub fn materials(&self) -> Option<Layer<TriangleId, u32>> {
        self.layer(MATERIAL)
    }

    /// Polygon groups, in the triangle layer `group`. `u32::MAX` marks a triangle on its own.
    pub fn groups(&self) -> Option<Layer<TriangleId, u32>> {
        self.layer(GROUP)
    }

    /// Skin weights, in the vertex layer `joint_weights`.
    pub fn joint_weights(&self) -> Option<Layer<VertexId, JointWeights>> {
        self.layer(JOINTS)
    }

    /// The [shifts](crate::MorphTarget::shifts) of each morph target, in the vertex layers
    /// `morph_target0` and on. [`transform`](Self::transform) leaves them as they are.
    pub fn morph_targets(&self) -> impl Iterator<Item = Layer<VertexId, [f32; 6]>> {
        (0..).map_while(|target| self.layer(&morph_target(target)))
    }

    /// The layer of skin weights, added if it is missing.
    pub fn ensure_joint_weights(&mut self) -> Layer<VertexId, JointWeights> {
        self.ensure(JOINTS)
    }

    /// The layer of normals, added if it is missing.
    pub fn ensure_normals(&mut self) -> Layer<CornerId, [f32; 3]> {
        self.ensure(NORMAL)
    }

    /// The layer of tangents, added if it is missing.
    pub fn ensure_tangents(&mut self) -> Layer<CornerId, [f32; 4]> {
        self.ensure(TANGENT)
    }

    /// The layer of colours, added if it is missing.
    pub fn ensure_colors(&mut self) -> Layer<CornerId, [f32; 4]> {
        self.ensure(COLOR)
    }

    /// A UV set, added with all those before it if they are missing.
    pub fn ensure_uvs(&mut self, set: usize) -> Layer<CornerId, [f32; 2]> {
        for before in 0..set {
            self.ensure::<CornerId, [f32; 2]>(&format!("uv{before}"));
        }
        self.ensure(&format!("uv{set}"))
    }

    /// The layer of materials, added if it is missing.
    pub fn ensure_materials(&mut self) -> Layer<TriangleId, u32> {
        self.ensure(MATERIAL)
    }

    /// The layer of polygon groups, added if it is missing.
    pub fn ensure_groups(&mut self) -> Layer<TriangleId, u32> {
        self.ensure(GROUP)
    }

    fn ensure<K: Element, T: Value>(&mut self, name: &str) -> Layer<K, T> {
        self.layer(name).unwrap_or_else(|| {
            let column = described(K::DOMAIN, name).expect("the name is a standard one");
            Layer::at(self.ensure_column(K::DOMAIN, column))
        })
    }

    /// A triangle's index into [`Scene::materials`](crate::Scene::materials).
    #[inline]
    pub fn material(&self, triangle: TriangleId) -> Option<u32> {
        Some(self.get(self.materials()?, triangle)).filter(|&material| material != NONE)
    }

    /// Sets a triangle's material.
    pub fn set_material(&mut self, triangle: TriangleId, material: Option<u32>) {
        if material.is_some() || self.materials().is_some() {
            let layer = self.ensure_materials();
            self.set(layer, triangle, material.unwrap_or(NONE));
        }
    }

    /// The polygon that a triangle is part of; `None` if it is a polygon of its own.
    #[inline]
    pub fn group(&self, triangle: TriangleId) -> Option<u32> {
        Some(self.get(self.groups()?, triangle)).filter(|&group| group != NONE)
    }

    /// Sets a triangle's polygon group.
    pub fn set_group(&mut self, triangle: TriangleId, group: Option<u32>) {
        if group.is_some() || self.groups().is_some() {
            let layer = self.ensure_groups();
            self.set(layer, triangle, group.unwrap_or(NONE));
        }
    }

    /// Reserves `count` group ids in a row that no triangle has, and returns the first. Only the
    /// first call reads the whole layer.
    pub fn new_groups(&mut self, count: u32) -> u32 {
        let first = self.store.next_group.unwrap_or_else(|| {
            let groups = self.groups().map_or(&[][..], |layer| self.values(layer));
            let after = |at: TriangleId| Some(groups.get(at.index())?.wrapping_add(1));
            self.triangles().filter_map(after).max().unwrap_or(0)
        });
        self.store.next_group = Some(first.saturating_add(count));
        first
    }
}
