//! Ties a plan to the types of a chunk, and keeps what was learnt of them for the result's headings and for errors.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use jfr_core::model::names::{matches, names_type};
use jfr_core::model::{Metadata, Type};

use super::path::{self, Access, Dead, MOST_COLUMNS};
use crate::filter::{TypeFilter, suggestion};
use crate::query::plan::Plan;
use crate::query::shape::Shape;
use crate::query::syntax::{Mistake, Name, Span};

/// Metadata that differs from chunk to chunk is remembered only this far.
const REMEMBERED: usize = 8;

pub struct Binding {
    /// By type index, for the selected types: the plan's paths, then those of `*`.
    pub accesses: Vec<Option<Vec<Access>>>,
    pub catalog: Catalog,
    metadata: Arc<Metadata>,
}

/// What the recordings declare of the things that a query names.
#[derive(Clone, Default)]
pub struct Catalog {
    /// Whether each name after `FROM` was found.
    pub found: Vec<bool>,
    /// By path.
    pub shapes: Vec<Option<Shape>>,
    pub wildcard: IndexMap<String, Shape, RandomState>,
    /// The name and label of the first selected type.
    pub first_type: Option<(String, Option<String>)>,
    pub is_experimental: bool,
    /// For each path, the dead end that lies furthest along it.
    dead_ends: Vec<Option<Dead>>,
    /// For messages.
    metadata: Vec<Arc<Metadata>>,
}

pub fn is_experimental(ty: &Type) -> bool {
    ty.annotation("jdk.jfr.Experimental").is_some()
}

/// A plan with its bindings, since most chunks have the types of the chunk before.
pub struct Bound {
    pub plan: Plan,
    /// It selects the types if the plan has no `FROM`.
    filter: TypeFilter,
    recent: Mutex<Vec<Arc<Binding>>>,
}

impl Bound {
    pub fn new(plan: Plan, filter: TypeFilter) -> Self {
        Self { plan, filter, recent: Mutex::default() }
    }

    pub fn binding(&self, metadata: &Arc<Metadata>) -> Arc<Binding> {
        let mut recent = self.recent.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent.iter().find(|known| Arc::ptr_eq(&known.metadata, metadata)) {
            return Arc::clone(known);
        }
        recent.truncate(REMEMBERED);
        recent.insert(0, Arc::new(self.bind(metadata)));
        Arc::clone(&recent[0])
    }

    fn selects(&self, name: &Name, ty: &Type) -> bool {
        let Name { text, .. } = name;
        if !self.plan.dialect.is_view {
            return ty.name() == text || names_type(text, ty.name());
        }
        // A view of the JDK's `FileRead` must not take in an application's.
        let own = ty.name().strip_prefix("com.oracle.").unwrap_or(ty.name());
        matches(text, own) || own.strip_prefix("jdk.").is_some_and(|simple| matches(text, simple))
    }

    fn bind(&self, metadata: &Arc<Metadata>) -> Binding {
        let plan = &self.plan;
        let mut catalog = Catalog { metadata: vec![Arc::clone(metadata)], ..Catalog::new(plan) };
        let mut accesses = vec![None; metadata.types().len()];
        let mut types: Vec<&Type> = Vec::new();
        for (name, found) in plan.query.from.iter().zip(&mut catalog.found) {
            for ty in metadata.event_types().filter(|ty| self.selects(name, ty)) {
                *found = true;
                types.extend(accesses[ty.index().get()].replace(Vec::new()).is_none().then_some(ty));
            }
        }
        if plan.query.from.is_empty() {
            types.extend(metadata.event_types().filter(|ty| self.filter.accepts(ty)));
        }
        catalog.first_type = types.first().map(|ty| (ty.name().into(), ty.label().map(String::from)));
        catalog.is_experimental = types.iter().copied().any(is_experimental);

        for ty in types.iter().filter(|_| plan.query.wildcard.is_some()) {
            for (path, label) in path::wildcard(metadata, ty, plan.dialect.mimics_jdk) {
                if let Ok((_, shape)) = path::resolve(metadata, ty, &path) {
                    catalog.add_to_wildcard(&path, &Shape { label, ..shape });
                }
            }
        }
        for ty in types {
            let mut row = Vec::new();
            for (index, path) in plan.paths.iter().enumerate() {
                let found = path::resolve(metadata, ty, path);
                catalog.learn(index, found.as_ref().map(|(_, shape)| shape));
                row.push(found.unwrap_or_default().0);
            }
            row.extend(catalog.wildcard.keys().map(|path| path::resolve(metadata, ty, path).unwrap_or_default().0));
            accesses[ty.index().get()] = Some(row);
        }
        Binding { accesses, catalog, metadata: Arc::clone(metadata) }
    }
}

impl Binding {
    pub fn selects(&self, ty: &Type) -> bool {
        self.accesses[ty.index().get()].is_some()
    }
}

impl Catalog {
    pub fn new(plan: &Plan) -> Self {
        let (found, paths) = (vec![false; plan.query.from.len()], plan.paths.len());
        Self { found, shapes: vec![None; paths], dead_ends: vec![None; paths], ..Self::default() }
    }

    /// Notes what a path is in one more type.
    pub fn learn(&mut self, path: usize, found: Result<&Shape, &Dead>) {
        match (found, &mut self.dead_ends[path]) {
            (Ok(shape), _) => self.shapes[path].get_or_insert_with(|| shape.clone()).widen(shape),
            (Err(dead), Some(known)) if dead.at < known.at => {}
            (Err(dead), Some(known)) if dead.at == known.at => {
                for choice in &dead.choices {
                    if known.choices.len() < MOST_COLUMNS && !known.choices.contains(choice) {
                        known.choices.push(choice.clone());
                    }
                }
            }
            (Err(dead), known) => *known = Some(dead.clone()),
        }
    }

    pub fn add_to_wildcard(&mut self, path: &str, shape: &Shape) {
        if self.wildcard.len() <= MOST_COLUMNS {
            self.wildcard.entry(path.into()).or_insert_with(|| shape.clone()).widen(shape);
        }
    }

    /// Takes in what a later chunk declares.
    pub fn absorb(&mut self, later: &Self) {
        if later.metadata.iter().all(|theirs| self.metadata.iter().any(|ours| Arc::ptr_eq(ours, theirs))) {
            return;
        }
        self.metadata.truncate(REMEMBERED);
        self.metadata.splice(0..0, later.metadata.iter().cloned());
        self.found.iter_mut().zip(&later.found).for_each(|(ours, theirs)| *ours |= theirs);
        for (path, (shape, dead)) in later.shapes.iter().zip(&later.dead_ends).enumerate() {
            shape.as_ref().map(Ok).or(dead.as_ref().map(Err)).into_iter().for_each(|found| self.learn(path, found));
        }
        later.wildcard.iter().for_each(|(path, shape)| self.add_to_wildcard(path, shape));
        self.first_type = self.first_type.take().or_else(|| later.first_type.clone());
        self.is_experimental |= later.is_experimental;
    }

    fn type_names(&self) -> impl Iterator<Item = &str> {
        self.metadata.iter().flat_map(|metadata| metadata.event_types().map(Type::name))
    }

    /// Whether the latest chunks have an event type of this full name, selected or not.
    pub fn declares(&self, name: &str) -> bool {
        self.type_names().any(|declared| declared == name)
    }

    /// Such as `; did you mean 'jdk.CPULoad'?`
    pub fn type_suggestion(&self, name: &str) -> String {
        suggestion(name, self.type_names())
    }

    /// The shape of a path that stands at `span`, or what is wrong with it.
    pub fn shape(&self, plan: &Plan, path: &str, span: &Span) -> Result<Shape, Mistake> {
        const LISTED: usize = 16;

        let index = plan.paths.iter().position(|known| known == path).expect("the plan lists every path");
        let (None, Some(Dead { at, choices })) = (&self.shapes[index], &self.dead_ends[index]) else {
            return Ok(self.shapes[index].clone().unwrap_or_default());
        };
        let (known, rest) = path.split_at(*at);
        let name = rest.split('.').next().unwrap_or_default();
        let likely = [rest, name].map(|text| likely(text, choices)).into_iter().find(|hint| !hint.is_empty());
        let hint = match likely.filter(|_| !rest.is_empty()) {
            Some(hint) => hint,
            None if choices.is_empty() => String::new(),
            None if choices.len() <= LISTED => format!("; there are {}", choices.join(", ")),
            None => "; the query 'SHOW FIELDS type' lists the fields".into(),
        };
        let message = match known.strip_suffix('.') {
            None if rest.is_empty() => format!("'{path}' has fields of its own, so name one of them{hint}"),
            None => format!("there is no field '{name}'{hint}"),
            Some(owner) => format!("'{owner}' has no field '{name}'{hint}"),
        };
        // In backticks or parentheses, the path is not all of its span.
        let is_plain = span.len() == path.len() && !name.is_empty();
        Err(Mistake::new(message, &if is_plain { span.start + at..span.start + at + name.len() } else { span.clone() }))
    }
}

/// The choice that is spelt most like `text`, or else the first that has it in its name.
fn likely(text: &str, choices: &[String]) -> String {
    let names = || choices.iter().map(String::as_str);
    let text = if text == "eventThread" { "thread" } else { text };
    let alike = suggestion(text, names());
    if alike.is_empty() && text.len() > 2 { suggestion(&format!("*{text}*"), names()) } else { alike }
}
