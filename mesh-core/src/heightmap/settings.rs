//! What a heightmap file cannot say for itself.

/// How to read a heightmap.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// What becomes of samples with no data. Default: filled.
    pub voids: Voids,
    /// A stored value that means "no data", besides any that the file declares. Default none.
    pub nodata: Option<f64>,
    /// Columns and rows of a RAW file. Default: square, from the file's length.
    pub raw_size: Option<[usize; 2]>,
    /// The byte order of a RAW file. Default little-endian, as Unity and Unreal save it.
    pub raw_byte_order: ByteOrder,
    /// Whether each file's first row is the southernmost, as in Unity's RAW files. Default false.
    pub flip_rows: bool,
    /// In a grid of files, whether neighbours repeat their common row or column. Default: maps
    /// overlap as their coordinates say, and other files repeat it if every such pair of edges is equal.
    pub shared_edges: Option<bool>,
}

/// What becomes of samples with no data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Voids {
    /// They get heights that join their surroundings smoothly.
    #[default]
    Fill,
    /// They get such heights too, and are marked as holes.
    Holes,
}

/// The order of the bytes in a sample.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ByteOrder {
    /// Least significant first; "Windows" in Unity.
    #[default]
    Little,
    /// Most significant first; "Mac" in Unity.
    Big,
}

/// The channel of an image that a [`Raster`](crate::Raster) is taken from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Channel {
    /// The grey level; of a colour image, the luma.
    #[default]
    Grey,
    /// Red; of a grey image, the grey level.
    Red,
    /// Green; of a grey image, the grey level.
    Green,
    /// Blue; of a grey image, the grey level.
    Blue,
    /// Alpha. An image with none is refused.
    Alpha,
}
