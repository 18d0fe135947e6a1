//! Assembles chunks from parts, checking nothing, so that a test can make one that is wrong in exactly one way.

pub const SECOND: i64 = 1_000_000_000;

/// A value, written as it says whatever the metadata declares. References are `Long`s.
#[derive(Debug, Clone)]
pub enum V {
    Int(i32),
    Long(i64),
    Text(String),
    Raw(Vec<u8>),
    /// A struct's fields.
    All(Vec<V>),
    Array(Vec<V>),
}

macro_rules! from {
    ($($ty:ty => $convert:expr,)*) => {
        $(impl From<$ty> for V {
            fn from(value: $ty) -> Self {
                $convert(value)
            }
        })*
    };
}

from! {
    i32 => V::Int,
    i64 => V::Long,
    &str => |text: &str| V::Text(text.into()),
    &[u8] => |bytes: &[u8]| V::Raw(bytes.into()),
    bool => |value: bool| V::Raw(vec![value.into()]),
    f64 => |value: f64| V::Raw(value.to_be_bytes().into()),
}

/// The fields of a struct or an event.
#[macro_export]
macro_rules! fields {
    ($($value:expr),* $(,)?) => { $crate::assemble::V::All(vec![$($value.into()),*]) };
}

pub fn raw(bytes: &[u8]) -> V {
    bytes.into()
}

/// An element of the metadata. A `class` attribute may give a type's name, or its last part, in place of its id.
#[derive(Debug, Clone, Default)]
pub struct Node {
    pub name: String,
    pub attributes: Vec<(String, String)>,
    pub children: Vec<Node>,
}

impl Node {
    pub fn new(name: &str, attributes: &[(&str, &str)]) -> Self {
        let attributes = attributes.iter().map(|&(key, value)| (key.into(), value.into())).collect();
        Self { name: name.into(), attributes, children: Vec::new() }
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.attributes.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn set(&mut self, key: &str, value: impl ToString) -> &mut Self {
        self.unset(key).attributes.push((key.into(), value.to_string()));
        self
    }

    pub fn unset(&mut self, key: &str) -> &mut Self {
        self.attributes.retain(|(name, _)| name != key);
        self
    }

    pub fn field(&mut self, name: &str) -> &mut Self {
        self.children.iter_mut().find(|child| child.get("name") == Some(name)).unwrap()
    }

    /// Takes `TYPE[*][[]] NAME [@ANNOTATION[=VALUE]]...` with commas between fields; `*` means pooled.
    pub fn with_fields(&mut self, fields: &str) -> &mut Self {
        self.children = fields.split_terminator(',').map(parse_field).collect();
        self
    }
}

fn parse_field(text: &str) -> Node {
    let words: Vec<&str> = text.split_whitespace().collect();
    let mut field = Node::new("field", &[("name", words[1]), ("class", words[0].trim_end_matches(['*', '[', ']']))]);
    if words[0].contains('*') {
        field.set("constantPool", true);
    }
    if words[0].contains("[]") {
        field.set("dimension", 1);
    }
    for annotation in &words[2..] {
        let mut parts = annotation[1..].split('=');
        let mut node = Node::new("annotation", &[("class", parts.next().unwrap())]);
        parts.for_each(|value| _ = node.set("value", value));
        field.children.push(node);
    }
    field
}

pub type Pool = (String, Vec<(i64, V)>);

#[derive(Debug, Clone)]
pub enum Record {
    /// Without the types of these names.
    Metadata {
        without: Vec<String>,
    },
    /// `delta` replaces the link to the previous checkpoint; `tail` follows the pools.
    Checkpoint {
        pools: Vec<Pool>,
        delta: Option<i64>,
        tail: Vec<u8>,
    },
    Event {
        ty: String,
        values: V,
    },
    /// Written as it is, without a size.
    Bytes(Vec<u8>),
}

#[derive(Debug, Clone)]
pub struct Chunk {
    pub version: (u16, u16),
    pub start_nanos: i64,
    pub start_ticks: i64,
    pub ticks_per_second: i64,
    pub fixed_width: bool,
    pub metadata_id: i64,
    pub types: Vec<Node>,
    /// The root's children after `metadata`.
    pub region: Vec<Node>,
    pub records: Vec<Record>,
}

pub const START: &str = "long startTime @Timestamp=TICKS";

impl Chunk {
    /// Metadata, a checkpoint, and a `test.Sample`, a `test.Call` and a `test.Note`, `second` seconds into a recording.
    pub fn at(second: i64) -> Self {
        let start = second * SECOND;
        let mut chunk = Self {
            version: (2, 1),
            start_nanos: 1_800_000_000 * SECOND + start,
            start_ticks: start,
            ticks_per_second: SECOND,
            fixed_width: false,
            metadata_id: 1,
            types: Vec::new(),
            region: vec![Node::new("region", &[("locale", "en"), ("gmtOffset", "0")])],
            records: vec![Record::Metadata { without: Vec::new() }],
        };
        chunk.declare_usual_types();
        chunk.checkpoint();
        for (id, symbol) in (1..).zip(["shop/Cart", "add", "(Ljava/lang/String;I)V", "run", "()V", "shop", "app"]) {
            chunk.constant("Symbol", id, symbol);
        }
        chunk.constant("FrameType", 1, "Inlined");
        chunk.constant("Thread", 1, fields!["os-main", 500i64, "main", 1i64]);
        chunk.constant("ClassLoader", 1, fields![0i64, 7i64]);
        chunk.constant("Package", 1, fields![6i64, true]);
        chunk.constant("Class", 1, fields![1i64, 1i64, 1i64, 1]);
        chunk.constant("Method", 1, fields![1i64, 2i64, 3i64, 1, false]);
        chunk.constant("Method", 2, fields![1i64, 4i64, 5i64, 1, false]);
        chunk.constant("StackTrace", 1, stack(&[1, 2]));
        chunk.event("Sample", fields![start + 1_000_000, 1i64, 1i64]);
        chunk.event("Call", fields![start + 2_000_000, 500_000i64, 1i64, 200]);
        chunk.event("Note", fields![start + 3_000_000, "hello"]);
        chunk
    }

    fn declare_usual_types(&mut self) {
        for primitive in ["boolean", "byte", "char", "short", "int", "long", "float", "double", "java.lang.String"] {
            self.declare(primitive, "");
        }
        for (name, fields) in [
            ("ContentType", ""),
            ("Timestamp", "String value"),
            ("Timespan", "String value"),
            ("Unsigned", ""),
            ("Percentage", ""),
        ] {
            let ty =
                self.declare(&format!("jdk.jfr.{name}"), fields).set("superType", "java.lang.annotation.Annotation");
            ty.children.extend((name != "ContentType").then(|| Node::new("annotation", &[("class", "ContentType")])));
        }
        self.declare("jdk.types.Symbol", "String string").set("simpleType", true);
        self.declare("jdk.types.FrameType", "String description").set("simpleType", true);
        self.declare("java.lang.Thread", "String osName, long osThreadId, String javaName, long javaThreadId");
        self.declare("jdk.types.ClassLoader", "Class* type, Symbol* name");
        self.declare("jdk.types.Package", "Symbol* name, boolean exported");
        self.declare("java.lang.Class", "ClassLoader* classLoader, Symbol* name, Package* package, int modifiers");
        self.declare(
            "jdk.types.Method",
            "Class* type, Symbol* name, Symbol* descriptor, int modifiers, boolean hidden",
        );
        self.declare("jdk.types.StackFrame", "Method* method, int lineNumber, int bytecodeIndex, FrameType* type");
        self.declare("jdk.types.StackTrace", "boolean truncated, StackFrame[] frames");
        self.declare_event("test.Sample", &format!("{START}, Thread* eventThread, StackTrace* stackTrace"));
        self.declare_event(
            "test.Call",
            &format!("{START}, long duration @Timespan=TICKS, Thread* eventThread, int status"),
        );
        self.declare_event("test.Note", &format!("{START}, String text"));
    }

    /// See [`Node::with_fields`].
    pub fn declare(&mut self, name: &str, fields: &str) -> &mut Node {
        self.types.push(Node::new("class", &[("name", name), ("id", &(20 + self.types.len()).to_string())]));
        self.types.last_mut().unwrap().with_fields(fields)
    }

    pub fn declare_event(&mut self, name: &str, fields: &str) -> &mut Node {
        self.declare(name, fields).set("superType", "jdk.jfr.Event")
    }

    /// Adds one event of a new type, `test.Probe`, which has a start time and then `fields`.
    pub fn probe(&mut self, fields: &str, values: V) {
        self.declare_event("test.Probe", &format!("{START},{fields}"));
        self.event("Probe", fields![self.start_ticks + 4_000_000, values]);
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.types
            .iter()
            .position(|ty| ty.get("name").is_some_and(|own| own == name || own.ends_with(&format!(".{name}"))))
    }

    pub fn ty(&mut self, name: &str) -> &mut Node {
        let position = self.position(name).unwrap();
        &mut self.types[position]
    }

    /// Anything that names no type is an id already.
    fn id<'a>(&'a self, name: &'a str) -> &'a str {
        self.position(name).and_then(|position| self.types[position].get("id")).unwrap_or(name)
    }

    pub fn event(&mut self, ty: &str, values: V) {
        self.records.push(Record::Event { ty: ty.into(), values });
    }

    pub fn checkpoint(&mut self) {
        self.records.push(Record::Checkpoint { pools: Vec::new(), delta: None, tail: Vec::new() });
    }

    /// The entries of a pool in the last checkpoint; it is added if it is missing.
    pub fn pool(&mut self, ty: &str) -> &mut Vec<(i64, V)> {
        let last = self.records.iter_mut().rfind(|record| matches!(record, Record::Checkpoint { .. }));
        let Some(Record::Checkpoint { pools, .. }) = last else { panic!("there is no checkpoint") };
        if !pools.iter().any(|(name, _)| name == ty) {
            pools.push((ty.into(), Vec::new()));
        }
        &mut pools.iter_mut().find(|(name, _)| name == ty).unwrap().1
    }

    /// Adds a constant to the last checkpoint, or replaces the one with that id.
    pub fn constant(&mut self, ty: &str, id: i64, value: impl Into<V>) {
        let pool = self.pool(ty);
        match pool.iter_mut().find(|(own, _)| *own == id) {
            Some(entry) => entry.1 = value.into(),
            None => pool.push((id, value.into())),
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let mut out = vec![0; 68];
        let (mut metadata, mut checkpoint) = (0, 0);
        for record in &self.records {
            let at = out.len() as i64;
            let payload = match record {
                Record::Bytes(bytes) => {
                    out.extend(bytes);
                    continue;
                }
                Record::Event { ty, values } => fields![self.type_id(ty), values.clone()],
                Record::Metadata { without } => {
                    metadata = at;
                    fields![0i64, self.start_ticks, 0i64, self.metadata_id, self.metadata(without)]
                }
                Record::Checkpoint { pools, delta, tail } => {
                    let link = if checkpoint == 0 { 0 } else { checkpoint - at };
                    checkpoint = at;
                    let entries = |entries: &[(i64, V)]| {
                        V::Array(entries.iter().map(|(id, value)| fields![*id, value.clone()]).collect())
                    };
                    let pools =
                        V::Array(pools.iter().map(|(ty, pool)| fields![self.type_id(ty), entries(pool)]).collect());
                    fields![1i64, self.start_ticks, 0i64, delta.unwrap_or(link), false, pools, raw(tail)]
                }
            };
            let payload = self.encode(&payload);
            let size = |own: usize| self.encode(&V::Int((payload.len() + own) as i32));
            out.extend((1..).map(|own| (own, size(own))).find(|(own, size)| size.len() == *own).unwrap().1);
            out.extend(&payload);
        }
        let numbers =
            [out.len() as i64, checkpoint, metadata, self.start_nanos, SECOND, self.start_ticks, self.ticks_per_second];
        let version = [self.version.0, self.version.1].map(u16::to_be_bytes);
        let flags = [0, 0, 0, u8::from(!self.fixed_width)];
        out[..68].copy_from_slice(
            &[b"FLR\0", version.as_flattened(), numbers.map(i64::to_be_bytes).as_flattened(), &flags].concat(),
        );
        out
    }

    fn type_id(&self, name: &str) -> i64 {
        self.id(name).parse().unwrap_or(-1)
    }

    fn metadata(&self, without: &[String]) -> V {
        let mut classes = Node::new("metadata", &[]);
        classes.children = self.types.clone();
        classes.children.retain(|ty| !without.iter().any(|name| ty.get("name") == Some(name)));
        let mut root = Node::new("root", &[]);
        root.children = [vec![classes], self.region.clone()].concat();
        let mut strings = Vec::new();
        let tree = self.element(&root, &mut strings);
        fields![V::Array(strings.into_iter().map(V::Text).collect()), tree]
    }

    fn element(&self, node: &Node, strings: &mut Vec<String>) -> V {
        let mut index = |text: &str| {
            strings.extend((!strings.iter().any(|known| known == text)).then(|| text.into()));
            V::Int(strings.iter().position(|known| known == text).unwrap() as i32)
        };
        let name = index(&node.name);
        let pairs = node
            .attributes
            .iter()
            .map(|(key, value)| fields![index(key), index(if key == "class" { self.id(value) } else { value })]);
        let attributes = V::Array(pairs.collect());
        fields![name, attributes, V::Array(node.children.iter().map(|child| self.element(child, strings)).collect())]
    }

    fn encode(&self, value: &V) -> Vec<u8> {
        let counted = |len: usize, rest: Vec<u8>| [self.encode(&V::Int(len as i32)), rest].concat();
        let all = |values: &[V]| values.iter().flat_map(|value| self.encode(value)).collect();
        match value {
            V::Int(value) if self.fixed_width => value.to_be_bytes().into(),
            V::Long(value) if self.fixed_width => value.to_be_bytes().into(),
            V::Int(value) => varint(value.cast_unsigned().into()),
            V::Long(value) => varint(value.cast_unsigned()),
            V::Text(text) if text.is_empty() => vec![1],
            V::Text(text) => [vec![3], counted(text.len(), text.clone().into())].concat(),
            V::Raw(bytes) => bytes.clone(),
            V::All(values) => all(values),
            V::Array(values) => counted(values.len(), all(values)),
        }
    }
}

/// A stack of these methods, on lines 10, 20 and so on.
pub fn stack(methods: &[i64]) -> V {
    fields![false, V::Array((1..).zip(methods).map(|(nth, &method)| fields![method, 10 * nth, nth, 1i64]).collect())]
}

pub fn varint(value: u64) -> Vec<u8> {
    let len = (1..9).find(|len| value >> (7 * len) == 0).unwrap_or(9);
    let byte = |nth: usize| (value >> (7 * nth)) as u8;
    (0..len).map(|nth| if nth + 1 < len { byte(nth) | 0x80 } else { byte(nth) }).collect()
}

/// The bytes with some replaced.
pub fn patched(mut bytes: Vec<u8>, at: usize, with: &[u8]) -> Vec<u8> {
    bytes[at..at + with.len()].copy_from_slice(with);
    bytes
}

/// The chunks of a whole recording.
pub fn split(mut bytes: &[u8]) -> Vec<&[u8]> {
    let next = || bytes.split_off(..u64::from_be_bytes(*bytes.get(8..)?.first_chunk()?) as usize);
    std::iter::from_fn(next).collect()
}
