//! FBX files that are put together object by object, as text or as binary.

use base64::prelude::{BASE64_STANDARD, Engine};

#[derive(Clone)]
pub(crate) enum Field {
    Id(i64),
    Whole(i32),
    Number(f64),
    Text(String),
    Bytes(Vec<u8>),
    Numbers(Vec<f64>),
    Indices(Vec<i32>),
    /// Only binary: how many numbers it claims to hold, and its zlib stream.
    Deflated(u32, Vec<u8>),
}

#[derive(Clone)]
pub(crate) struct Record {
    name: &'static str,
    fields: Vec<Field>,
    children: Vec<Record>,
}

pub(crate) fn text(text: &str) -> Field {
    Field::Text(text.to_owned())
}

pub(crate) fn record(name: &'static str, fields: impl Into<Vec<Field>>) -> Record {
    Record {
        name,
        fields: fields.into(),
        children: Vec::new(),
    }
}

pub(crate) fn object(class: &'static str, id: i64, name: &str, kind: &str) -> Record {
    record(
        class,
        [
            Field::Id(id),
            text(&format!("{name}\0\x01{class}")),
            text(kind),
        ],
    )
}

impl Record {
    pub(crate) fn with(mut self, child: Self) -> Self {
        self.children.push(child);
        self
    }

    pub(crate) fn field(self, name: &'static str, value: Field) -> Self {
        self.with(record(name, [value]))
    }

    pub(crate) fn property(
        mut self,
        name: &str,
        kind: &str,
        flags: &str,
        values: &[Field],
    ) -> Self {
        if self
            .children
            .first()
            .is_none_or(|it| it.name != "Properties70")
        {
            self.children.insert(0, record("Properties70", []));
        }
        let fields = [&[name, kind, "", flags].map(text), values].concat();
        self.children[0].children.push(record("P", fields));
        self
    }

    pub(crate) fn vector(self, name: &str, values: [f64; 3]) -> Self {
        self.property(name, "Vector3D", "", &values.map(Field::Number))
    }

    pub(crate) fn number(self, name: &str, value: f64) -> Self {
        self.property(name, "double", "", &[Field::Number(value)])
    }

    pub(crate) fn whole(self, name: &str, value: i32) -> Self {
        self.property(name, "int", "", &[Field::Whole(value)])
    }

    fn to_text(&self) -> String {
        let array =
            |values: Vec<String>| format!("*{} {{\na: {}\n}}", values.len(), values.join(","));
        let fields = self.fields.iter().map(|field| match field {
            Field::Id(id) => id.to_string(),
            Field::Whole(value) => value.to_string(),
            Field::Number(value) => value.to_string(),
            Field::Text(text) => match text.split_once("\0\x01") {
                Some((name, class)) => format!("\"{class}::{name}\""),
                None => format!("\"{text}\""),
            },
            Field::Bytes(bytes) => format!(", \"{}\"", BASE64_STANDARD.encode(bytes)),
            Field::Numbers(values) => array(values.iter().map(f64::to_string).collect()),
            Field::Indices(values) => array(values.iter().map(i32::to_string).collect()),
            Field::Deflated(..) => unreachable!("text is not deflated"),
        });
        let head = format!("{}: {}", self.name, Vec::from_iter(fields).join(", "));
        match &self.children[..] {
            [] => head + "\n",
            children => format!(
                "{head} {{\n{}}}\n",
                String::from_iter(children.iter().map(Self::to_text))
            ),
        }
    }

    fn append_binary(&self, file: &mut Vec<u8>) {
        let sized = |code: u8, counts: &[usize], bytes: &[u8]| {
            let counts = counts
                .iter()
                .copied()
                .chain([bytes.len()])
                .flat_map(|it| (it as u32).to_le_bytes());
            Vec::from_iter(
                [code]
                    .into_iter()
                    .chain(counts)
                    .chain(bytes.iter().copied()),
            )
        };
        let fields = self.fields.iter().flat_map(|field| match field {
            Field::Id(id) => [&b"L"[..], &id.to_le_bytes()].concat(),
            Field::Whole(value) => [&b"I"[..], &value.to_le_bytes()].concat(),
            Field::Number(value) => [&b"D"[..], &value.to_le_bytes()].concat(),
            Field::Text(text) => sized(b'S', &[], text.as_bytes()),
            Field::Bytes(bytes) => sized(b'R', &[], bytes),
            Field::Numbers(values) => sized(b'd', &[values.len(), 0], bytemuck::cast_slice(values)),
            Field::Indices(values) => sized(b'i', &[values.len(), 0], bytemuck::cast_slice(values)),
            Field::Deflated(count, bytes) => sized(b'd', &[*count as usize, 1], bytes),
        });
        let (fields, start) = (Vec::from_iter(fields), file.len());
        file.extend(
            [0, self.fields.len(), fields.len()]
                .iter()
                .flat_map(|&it| (it as u32).to_le_bytes()),
        );
        file.push(self.name.len() as u8);
        file.extend(self.name.bytes().chain(fields));
        if !self.children.is_empty() {
            self.children
                .iter()
                .for_each(|child| child.append_binary(file));
            file.extend([0; 13]);
        }
        let end = file.len() as u32;
        file[start..start + 4].copy_from_slice(&end.to_le_bytes());
    }
}

/// Version 7.4, with a unit of so many centimetres, and +Y up until its settings are changed.
#[derive(Clone)]
pub(crate) struct Fbx {
    pub(crate) creator: &'static str,
    pub(crate) settings: Record,
    objects: Record,
    connections: Record,
}

impl Fbx {
    pub(crate) fn new(centimetres: f64) -> Self {
        Self {
            creator: "Openacre",
            settings: record("GlobalSettings", []).number("UnitScaleFactor", centimetres),
            objects: record("Objects", []),
            connections: record("Connections", []),
        }
    }

    /// Adds an object, and connects it to each of `owners`. The root is 0.
    pub(crate) fn add(mut self, object: Record, owners: &[i64]) -> Self {
        for &owner in owners {
            let fields = [text("OO"), object.fields[0].clone(), Field::Id(owner)];
            self.connections.children.push(record("C", fields));
        }
        self.objects.children.push(object);
        self
    }

    /// Adds a texture, and connects it to a property of a material.
    pub(crate) fn bind(mut self, texture: Record, material: i64, property: &str) -> Self {
        let fields = [
            text("OP"),
            texture.fields[0].clone(),
            Field::Id(material),
            text(property),
        ];
        self.connections.children.push(record("C", fields));
        self.add(texture, &[])
    }

    fn records(&self) -> [Record; 4] {
        let header = record("FBXHeaderExtension", [])
            .field("FBXVersion", Field::Whole(7400))
            .field("Creator", text(self.creator));
        [
            header,
            self.settings.clone(),
            self.objects.clone(),
            self.connections.clone(),
        ]
    }

    pub(crate) fn text(&self) -> Vec<u8> {
        let records = self.records().map(|it| it.to_text()).concat();
        format!("; FBX 7.4.0 project file\n{records}").into_bytes()
    }

    pub(crate) fn binary(&self) -> Vec<u8> {
        let mut file = [&b"Kaydara FBX Binary  \0\x1a\0"[..], &7400u32.to_le_bytes()].concat();
        self.records()
            .iter()
            .for_each(|it| it.append_binary(&mut file));
        file.extend([0; 13]);
        file
    }
}
