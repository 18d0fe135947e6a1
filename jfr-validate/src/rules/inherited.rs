//! JDK 17 and later take a constant's value from the chunk before, if that has its id. So a broken method, class or
//! stack can outlive its chunk, and one that is broken only in a later chunk does those readers no harm.

use foldhash::HashSet;
use jfr_core::model::{ConstantId, Known, Role, Type, TypeId, parameter_types};
use jfr_core::read::Constant;
use jfr_core::{Chunk, Value};

use super::usage::{Referenced, Suspect};
use super::{chunks, known};
use crate::findings::{Breach, Findings};
use crate::{Effect, Readers, Rule, Severity};

/// What `jfr print` fails on in a constant itself.
static FATAL: [&Rule; 4] = [&known::FRAME_METHOD, &known::METHOD_CLASS, &known::DESCRIPTOR, &known::CLASS_NAME];

/// The constants of the latest chunk that are broken as those JDKs see them.
#[derive(Default)]
pub(crate) struct Broken(HashSet<(TypeId, ConstantId)>);

impl Broken {
    /// Moves on to `chunk`, and corrects its `findings`, which judge it alone.
    pub fn advance(&mut self, previous: Option<&Chunk>, chunk: &Chunk, suspects: &[Suspect], findings: &mut Findings) {
        let metadata = chunk.metadata();
        let fatal = suspects.iter().filter(|(ty, constant)| is_fatal(chunk.value_of(*ty, constant)));
        let own: HashSet<_> = fatal.map(|(ty, constant)| (metadata[*ty].id(), constant.id)).collect();
        let Some(previous) = previous else { return self.0 = own };

        self.0.retain(|&key| entry(chunk, key).is_some());
        self.0.extend(own.iter().filter(|&&key| entry(previous, key).is_none()));
        if findings.iter().any(|finding| finding.rule == &chunks::CONSTANT_ID) {
            self.0.extend(methods_with_stale_descriptor(previous, chunk));
        }
        if !own.is_empty() && own.is_disjoint(&self.0) {
            findings.revise(|finding| {
                if FATAL.contains(&finding.rule) {
                    finding.impact = finding.impact.only(Readers::JDK_17_UP.others());
                }
            });
        }
        report(chunk, self.0.difference(&own).filter_map(|&key| entry(chunk, key)).collect(), findings);
    }
}

fn entry(chunk: &Chunk, (ty, id): (TypeId, ConstantId)) -> Option<(&Type, &Constant)> {
    let ty = chunk.metadata().type_by_id(ty)?;
    Some((ty, chunk.pools()[ty.index()].get(id)?))
}

fn is_fatal(value: Value<'_>) -> bool {
    let mut any = false;
    known::objects_in(value).for_each(|object| known::defects(object, &mut |rule, _| any |= FATAL.contains(&rule)));
    any
}

/// The new methods whose descriptor has an id under which the chunk before had some other text.
fn methods_with_stale_descriptor(previous: &Chunk, chunk: &Chunk) -> Vec<(TypeId, ConstantId)> {
    let mut methods = Vec::new();
    for ty in chunk.metadata().types().iter().filter(|ty| ty.known() == Some(Known::Method)) {
        let Some(field) = ty.field_in(Role::Descriptor) else { continue };
        let old_text = |method: &Constant| {
            let id = chunk.value_of(ty.index(), method).as_object()?.reference(field)?;
            let (symbols, symbol) = entry(previous, (chunk.metadata()[field.ty()].id(), id))?;
            previous.value_of(symbols.index(), symbol).as_text()
        };
        let all = chunk.pools()[ty.index()].in_force().map(|(_, method)| method);
        let new = all.filter(|method| entry(previous, (ty.id(), method.id)).is_none());
        let stale = new.filter(|method| old_text(method).is_some_and(|text| parameter_types(&text.to_str()).is_none()));
        methods.extend(stale.map(|method| (ty.id(), method.id)));
    }
    methods
}

fn report(chunk: &Chunk, mut inherited: Vec<(&Type, &Constant)>, findings: &mut Findings) {
    if inherited.is_empty() {
        return;
    }
    // A large chunk has given up its events by now, and is taken to use all its constants.
    if let Some(whole) = chunk.stretch().and_then(|bytes| bytes.decode_with(chunk.metadata_id(), chunk.metadata())) {
        let used = Referenced::by_events(&whole);
        inherited.retain(|(_, constant)| used.contains(&constant.start));
    }
    inherited.sort_unstable_by_key(|(_, constant)| constant.start);
    let rule = &chunks::CONSTANT_ID;
    let breach =
        Breach { rule, severity: Severity::Error, impact: rule.impact.with(Effect::FailsOnUse, Readers::JDK_17_UP) };
    for (ty, constant) in inherited {
        let message = || format!("with the values of the chunk before, constant {} cannot be printed", constant.id);
        findings.add(chunk, breach, ty, constant.start, message);
    }
}
