//! Types by name, as a writer takes them: built in Rust, read from XML, or taken from a recording.
//!
//! ```
//! use jfr_core::model::{DataUnit, Unit};
//! use jfr_core::schema::{FieldDef, Schema, TypeDef};
//!
//! let in_rust = TypeDef::event("shop.Order").duration().thread().field(FieldDef::long("size").unit(Unit::Data(DataUnit::Bytes)));
//! let in_xml = Schema::from_xml(
//!     r#"<Metadata>
//!          <Event name="shop.Order" duration="true" thread="true">
//!            <Field name="size" type="long" contentType="bytes"/>
//!          </Event>
//!        </Metadata>"#,
//! )?;
//! assert_eq!(in_xml.get("shop.Order"), Some(&in_rust));
//! # Ok::<(), jfr_core::Error>(())
//! ```

pub(crate) mod check;
mod defs;
mod mend;
mod wording;
mod xml;

use std::sync::LazyLock;

use foldhash::HashMap;

pub use defs::{AnnotationDef, FieldDef, Kind, Place, SettingDef, TypeDef};
pub(crate) use mend::Mended;
pub use wording::own_words;

use crate::Result;
use crate::model::{Metadata, Type};

/// A set of types. They may also refer to the [well-known](Self::well_known) ones.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Schema {
    /// The types, in any order.
    pub types: Vec<TypeDef>,
}

macro_rules! built_in {
    ($file:literal) => {{
        static PARSED: LazyLock<Schema> =
            LazyLock::new(|| xml::parse(include_str!(concat!("../../schemas/", $file))).expect("it is tested"));
        &PARSED
    }};
}

impl Schema {
    /// Threads, stacks, methods, classes and the JDK's annotations: `schemas/types.xml`.
    pub fn well_known() -> &'static Self {
        built_in!("types.xml")
    }

    /// The JDK's profiling events: `schemas/jdk.xml`.
    pub fn jdk() -> &'static Self {
        built_in!("jdk.xml")
    }

    /// The events of Datadog's profiler: `schemas/datadog.xml`.
    pub fn datadog() -> &'static Self {
        built_in!("datadog.xml")
    }

    /// Reads the XML form, and checks that every reader would accept the types.
    ///
    /// # Errors
    /// With the line and column of the first mistake.
    pub fn from_xml(text: &str) -> Result<Self> {
        let schema = xml::parse(text)?;
        check::resolve(&schema.types, &|_| None)?;
        Ok(schema)
    }

    /// The XML form.
    pub fn to_xml(&self) -> String {
        xml::print(self)
    }

    /// The types of a chunk, in a form that a writer accepts. What a reader would stumble over is changed, such as a
    /// misplaced `duration`, and types that cannot be mended are left out.
    pub fn from_metadata(metadata: &Metadata) -> Self {
        Self::from_metadata_where(metadata, |_| true)
    }

    /// Like [`from_metadata`](Self::from_metadata), with only the `wanted` event types and what they use.
    pub fn from_metadata_where(metadata: &Metadata, wanted: impl Fn(&Type) -> bool) -> Self {
        let mended = metadata
            .types()
            .iter()
            .zip(Mended::new(metadata, &|_| None).types)
            .filter_map(|(ty, def)| Some((ty, def?)));
        let (events, others): (Vec<_>, Vec<_>) = mended.partition(|(_, def)| def.kind == Kind::Event);
        let mut unused: HashMap<String, TypeDef> = others.into_iter().map(|(_, def)| (def.name.clone(), def)).collect();
        let mut types: Vec<TypeDef> = events.into_iter().filter(|(ty, _)| wanted(ty)).map(|(_, def)| def).collect();
        let mut next = 0;
        while let Some(ty) = types.get(next) {
            let used: Vec<TypeDef> = ty.uses().filter_map(|name| unused.remove(name)).collect();
            types.extend(used);
            next += 1;
        }
        let mut schema = Self::default();
        schema.merge(types);
        schema
    }

    /// The type of that name.
    pub fn get(&self, name: &str) -> Option<&TypeDef> {
        self.types.iter().find(|ty| ty.name == name)
    }

    /// Adds the types that it lacks, and to the types that it has, the fields that they lack.
    pub fn merge(&mut self, others: impl IntoIterator<Item = TypeDef>) {
        let mut by_name: HashMap<String, usize> = self.types.iter().map(|ty| ty.name.clone()).zip(0..).collect();
        let mut ids: foldhash::HashSet<_> = self.types.iter().filter_map(|ty| ty.id).collect();
        for mut other in others {
            let position = *by_name.entry(other.name.clone()).or_insert(self.types.len());
            let Some(known) = self.types.get_mut(position) else {
                other.id = other.id.filter(|id| ids.insert(*id));
                self.types.push(other);
                continue;
            };
            if known.kind == other.kind && matches!(known.kind, Kind::Event | Kind::Struct) {
                let names: foldhash::HashSet<String> = known.fields.iter().map(|field| field.name.clone()).collect();
                known.fields.extend(other.fields.into_iter().filter(|field| !names.contains(&field.name)));
                known.put_times_first();
            }
        }
    }
}

impl FromIterator<TypeDef> for Schema {
    fn from_iter<I: IntoIterator<Item = TypeDef>>(types: I) -> Self {
        Self { types: types.into_iter().collect() }
    }
}
