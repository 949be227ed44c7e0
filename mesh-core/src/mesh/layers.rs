//! Attribute layers: columns of 32-bit words, seen through typed handles.

use std::marker::PhantomData;

use super::journal::Entry;
use super::{Domain, Element, Mesh, MeshError, standard_layers};

/// The most numbers in one value.
pub(super) const MAX_WIDTH: usize = 16;

/// The kind of number that a value is made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scalar {
    /// `f32`.
    F32,
    /// `u32`.
    U32,
    /// `i32`.
    I32,
}

/// What a layer can hold: 1 to 16 numbers of one kind. Implement it for your own `#[repr(C)]` types.
pub trait Value: bytemuck::Pod {
    /// The kind of every number in the value.
    const SCALAR: Scalar;
}

impl Value for f32 {
    const SCALAR: Scalar = Scalar::F32;
}

impl Value for u32 {
    const SCALAR: Scalar = Scalar::U32;
}

impl Value for i32 {
    const SCALAR: Scalar = Scalar::I32;
}

impl<T: Value, const N: usize> Value for [T; N] {
    const SCALAR: Scalar = T::SCALAR;
}

/// How an element that lies between others gets its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Blend {
    /// The weighted sum. For `f32` values.
    Linear,
    /// The weighted sum of the first three `f32`s, at unit length; any others as for `Nearest`.
    Direction,
    /// The value with the greatest weight.
    Nearest,
    /// For [`JointWeights`](crate::JointWeights): the weighted sum for each joint, of the heaviest.
    Joints,
}

/// A handle to a layer of one mesh, with values `T` on the elements `K`. It also fits a clone.
pub struct Layer<K, T> {
    pub(super) slot: usize,
    types: PhantomData<fn(K) -> T>,
}

impl<K, T> Layer<K, T> {
    pub(super) fn at(slot: usize) -> Self {
        Self {
            slot,
            types: PhantomData,
        }
    }
}

impl<K, T> Clone for Layer<K, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, T> Copy for Layer<K, T> {}

impl<K, T> std::fmt::Debug for Layer<K, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Layer({})", self.slot)
    }
}

/// A layer seen without its Rust type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LayerInfo<'a> {
    /// Unique among the layers of its domain.
    pub name: &'a str,
    /// The elements that have a value.
    pub domain: Domain,
    /// The kind of number.
    pub scalar: Scalar,
    /// How many numbers a value has.
    pub width: usize,
    /// How values are blended.
    pub blend: Blend,
    /// The bits of all values: `width` words for each slot.
    pub words: &'a [u32],
}

/// A removed layer stays as a column of width 0, so that handles to later ones still fit.
#[derive(Clone, PartialEq)]
pub(super) struct Column {
    pub(super) name: String,
    pub(super) scalar: Scalar,
    pub(super) blend: Blend,
    pub(super) default: Vec<u32>,
    pub(super) words: Vec<u32>,
    pub(super) holds_groups: bool,
}

impl Column {
    pub(super) fn new(
        domain: Domain,
        name: &str,
        scalar: Scalar,
        blend: Blend,
        default: &[u32],
    ) -> Self {
        Self {
            name: name.to_owned(),
            scalar,
            blend,
            default: default.to_vec(),
            words: Vec::new(),
            holds_groups: domain == Domain::Triangle && name == standard_layers::GROUP,
        }
    }

    pub(super) fn removed() -> Self {
        Self::new(Domain::Vertex, "", Scalar::U32, Blend::Nearest, &[])
    }

    /// The same layer with no values.
    pub(super) fn blank(&self) -> Self {
        Self {
            name: self.name.clone(),
            default: self.default.clone(),
            words: Vec::new(),
            ..*self
        }
    }

    #[inline]
    pub(super) fn width(&self) -> usize {
        self.default.len()
    }

    #[inline]
    pub(super) fn row(&self, index: u32) -> &[u32] {
        &self.words[index as usize * self.width()..][..self.width()]
    }

    #[inline]
    pub(super) fn row_mut(&mut self, index: u32) -> &mut [u32] {
        let width = self.width();
        &mut self.words[index as usize * width..][..width]
    }

    pub(super) fn resize(&mut self, slots: usize) {
        let (length, old) = (slots * self.width(), self.words.len());
        self.words.truncate(length);
        self.words
            .extend(self.default.iter().cycle().take(length.saturating_sub(old)));
    }

    pub(super) fn matches(&self, other: &Self) -> bool {
        (self.width(), self.scalar) == (other.width(), other.scalar) && self.name == other.name
    }

    fn holds<T: Value>(&self) -> bool {
        (self.scalar, self.width() * 4) == (T::SCALAR, size_of::<T>())
    }

    pub(super) fn check(&self, domain: Domain) -> Result<(), MeshError> {
        let cause = if self.name.is_empty() {
            "it needs a name"
        } else if !(1..=MAX_WIDTH).contains(&self.width()) {
            "a value must have 1 to 16 numbers"
        } else if self.blend != Blend::Nearest && self.scalar != Scalar::F32 {
            "whole numbers can only blend as `Nearest`"
        } else if self.blend == Blend::Direction && self.width() < 3 {
            "a direction needs three numbers"
        } else if self.blend == Blend::Joints && self.width() != MAX_WIDTH {
            "joint weights need 16 numbers"
        } else if self.scalar == Scalar::F32
            && self
                .default
                .iter()
                .any(|&bits| !f32::from_bits(bits).is_finite())
        {
            "its default is not a finite number"
        } else if standard_layers::described(domain, &self.name)
            .is_some_and(|standard| !standard.matches(self) || standard.blend != self.blend)
        {
            "the name belongs to a standard layer of another type"
        } else {
            return Ok(());
        };
        Err(MeshError::layer(domain, &self.name, cause))
    }
}

impl Mesh {
    /// Adds a layer in which every element has the default, or returns the one that has this name
    /// and type already.
    ///
    /// # Errors
    /// If the name is empty or in use for another type, or the default or the blend does not suit the type.
    pub fn add_layer<K: Element, T: Value>(
        &mut self,
        name: &str,
        default: T,
        blend: Blend,
    ) -> Result<Layer<K, T>, MeshError> {
        let column = Column::new(K::DOMAIN, name, T::SCALAR, blend, words_of(&default));
        column.check(K::DOMAIN)?;
        self.check_fit(K::DOMAIN, &column)?;
        Ok(Layer::at(self.ensure_column(K::DOMAIN, column)))
    }

    /// The layer with this name and type.
    pub fn layer<K: Element, T: Value>(&self, name: &str) -> Option<Layer<K, T>> {
        let slot = self.find_column(K::DOMAIN, name)?;
        self.columns(K::DOMAIN)[slot]
            .holds::<T>()
            .then(|| Layer::at(slot))
    }

    /// Removes a layer. Handles to the others still fit.
    pub fn remove_layer<K: Element, T: Value>(&mut self, layer: Layer<K, T>) {
        let column = &mut self.store.columns[K::DOMAIN as usize][layer.slot];
        let old = Box::new(std::mem::replace(column, Column::removed()));
        self.journal
            .note(Entry::Layer(K::DOMAIN, layer.slot as u32, old));
        self.touch_all_values();
    }

    /// All layers, by domain and then in the order that they were added.
    pub fn layers(&self) -> impl Iterator<Item = LayerInfo<'_>> {
        Domain::ALL.into_iter().flat_map(move |domain| {
            let columns = self
                .columns(domain)
                .iter()
                .filter(|column| column.width() > 0);
            columns.map(move |column| LayerInfo {
                name: &column.name,
                domain,
                scalar: column.scalar,
                width: column.width(),
                blend: column.blend,
                words: &column.words,
            })
        })
    }

    /// Adds the layers that only the other mesh has, filled with their defaults.
    ///
    /// # Errors
    /// If the two use one name for different types. None is then added.
    pub fn adopt_layers(&mut self, other: &Self) -> Result<(), MeshError> {
        let theirs = Domain::ALL
            .into_iter()
            .flat_map(|domain| {
                other
                    .columns(domain)
                    .iter()
                    .map(move |column| (domain, column))
            })
            .filter(|(_, column)| column.width() > 0);
        for (domain, column) in theirs.clone() {
            self.check_fit(domain, column)?;
        }
        for (domain, column) in theirs {
            self.ensure_column(domain, column.blank());
        }
        Ok(())
    }

    /// Replaces all layers by those of another mesh, filled with their defaults, so that the other
    /// mesh's handles fit this one.
    #[must_use]
    pub fn with_layers_of(self, other: &Self) -> Self {
        let mut store = self.store;
        for domain in Domain::ALL {
            let slots = store.slots(domain);
            let columns = &mut store.columns[domain as usize];
            *columns = other.columns(domain).iter().map(Column::blank).collect();
            columns.iter_mut().for_each(|column| column.resize(slots));
        }
        store.next_group = None;
        Self::of(store)
    }

    /// Whether any layer has values on the elements `K`.
    pub fn has_layers<K: Element>(&self) -> bool {
        let columns = self.columns(K::DOMAIN);
        columns.iter().any(|column| column.width() > 0)
    }

    /// An element's value.
    #[inline]
    pub fn get<K: Element, T: Value>(&self, layer: Layer<K, T>, id: K) -> T {
        self.values(layer)[id.raw() as usize]
    }

    /// Sets an element's value.
    #[inline]
    pub fn set<K: Element, T: Value>(&mut self, layer: Layer<K, T>, id: K, value: T) {
        self.write_value(K::DOMAIN, layer.slot, id.raw(), words_of(&value));
    }

    /// A whole layer, by element index. The slots of removed elements hold stale values.
    #[inline]
    pub fn values<K: Element, T: Value>(&self, layer: Layer<K, T>) -> &[T] {
        let column = &self.columns(K::DOMAIN)[layer.slot];
        assert!(
            column.holds::<T>(),
            "the layer was removed, or is another mesh's"
        );
        bytemuck::cast_slice(&column.words)
    }

    /// A whole layer, to write to. In a transaction each call copies it first.
    pub fn values_mut<K: Element, T: Value>(&mut self, layer: Layer<K, T>) -> &mut [T] {
        self.touch_all_values();
        let column = &mut self.store.columns[K::DOMAIN as usize][layer.slot];
        assert!(
            column.holds::<T>(),
            "the layer was removed, or is another mesh's"
        );
        if self.journal.is_open() {
            self.journal.note(Entry::Layer(
                K::DOMAIN,
                layer.slot as u32,
                Box::new(column.clone()),
            ));
        }
        if column.holds_groups {
            self.store.next_group = None;
        }
        bytemuck::cast_slice_mut(&mut column.words)
    }

    #[inline]
    pub(super) fn columns(&self, domain: Domain) -> &[Column] {
        &self.store.columns[domain as usize]
    }

    #[inline]
    pub(super) fn find_column(&self, domain: Domain, name: &str) -> Option<usize> {
        self.columns(domain)
            .iter()
            .position(|column| column.name == name && column.width() > 0)
    }

    fn check_fit(&self, domain: Domain, column: &Column) -> Result<(), MeshError> {
        match self.find_column(domain, &column.name) {
            Some(slot) if !self.columns(domain)[slot].matches(column) => Err(MeshError::layer(
                domain,
                &column.name,
                "it already holds another type",
            )),
            _ => Ok(()),
        }
    }

    pub(super) fn ensure_column(&mut self, domain: Domain, mut column: Column) -> usize {
        self.find_column(domain, &column.name).unwrap_or_else(|| {
            column.resize(self.store.slots(domain));
            self.store.columns[domain as usize].push(column);
            self.journal.note(Entry::AddedLayer(domain));
            self.touch_all_values();
            self.columns(domain).len() - 1
        })
    }
}

#[inline]
fn words_of<T: Value>(value: &T) -> &[u32] {
    const {
        assert!(
            align_of::<T>() == 4,
            "a layer's values must be made of 32-bit numbers"
        )
    };
    bytemuck::cast_slice(std::slice::from_ref(value))
}
