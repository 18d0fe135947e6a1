//! The `<control>` elements: options that a user sets, and conditions that follow from them.

use anyhow::{bail, ensure};
use foldhash::HashMap;

use super::values;
use super::xml::Element;

/// Conditions and expressions that lead to one another.
const DEPTH: usize = 256;

/// An option.
#[derive(Clone, Copy)]
pub struct Control<'a>(pub(super) &'a Element);

impl<'a> Control<'a> {
    pub(super) fn of(element: &'a Element) -> Option<Self> {
        matches!(element.name.as_str(), "selection" | "text" | "flag").then_some(Self(element))
    }

    pub fn name(self) -> &'a str {
        self.0.attribute("name")
    }

    pub fn label(self) -> &'a str {
        self.0.get("label").unwrap_or(self.name())
    }

    pub fn is_flag(self) -> bool {
        self.0.name == "flag"
    }

    /// Those of a selection.
    pub fn choices(self) -> impl Iterator<Item = Self> {
        self.0.all("option").filter(move |_| self.0.name == "selection").map(Self)
    }

    pub fn chosen(self) -> Option<Self> {
        self.choices().find(|choice| choice.name() == self.0.attribute("default")).or(self.choices().next())
    }

    pub fn value(self) -> &'a str {
        &self.chosen().unwrap_or(self).0.text
    }

    /// Such as `gc=<off|normal>  (normal)`.
    pub fn syntax(self) -> String {
        let (takes, value) = match (self.chosen(), self.0.get("contentType").unwrap_or("text")) {
            (Some(chosen), _) => (self.choices().map(Self::name).collect::<Vec<_>>().join("|"), chosen.name().into()),
            _ if self.is_flag() => ("true|false".into(), self.value().into()),
            (_, kind) if self.value().is_empty() => (kind.into(), "\"\"".into()),
            (_, kind @ "timespan") => (kind.into(), self.value().replace(' ', "")),
            (_, kind) => (kind.into(), self.value().to_owned()),
        };
        format!("{}=<{takes}>  ({value})", self.name())
    }

    /// The value as it is written, if the option takes it.
    pub fn accept(self, value: &str) -> anyhow::Result<String> {
        match (self.0.name.as_str(), self.0.attribute("contentType")) {
            ("selection", _) if self.choices().all(|choice| choice.name() != value) => {
                bail!("'{value}' is none of {}", self.choices().map(Self::name).collect::<Vec<_>>().join(", "))
            }
            ("flag", _) => values::truth(value),
            ("text", "timespan") => values::timespan(value),
            ("text", "method-filter") => values::method_filter(value),
            _ => super::xml::check_text(value).map(|()| value.into()),
        }
    }
}

/// What the controls of one name come to.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub value: Option<String>,
    /// Whether it depends on the option that was changed.
    pub is_affected: bool,
}

/// Works out each control once, after one option has changed.
pub(super) struct Evaluator<'a> {
    controls: HashMap<&'a str, Vec<&'a Element>>,
    changed: &'a str,
    /// `None` while it is being worked out.
    verdicts: HashMap<&'a str, Option<Verdict>>,
}

impl<'a> Evaluator<'a> {
    pub fn new(all: impl Iterator<Item = &'a Element>, changed: &'a str) -> Self {
        let mut controls: HashMap<_, Vec<_>> = HashMap::default();
        all.for_each(|control| controls.entry(control.attribute("name")).or_default().push(control));
        Self { controls, changed, verdicts: HashMap::default() }
    }

    /// Several conditions may share a name. The first that gives a value counts.
    pub fn named(&mut self, name: &'a str, depth: usize) -> anyhow::Result<Verdict> {
        match self.verdicts.get(name) {
            Some(Some(known)) => return Ok(known.clone()),
            Some(None) => bail!("the condition '{name}' depends on itself"),
            None => self.verdicts.insert(name, None),
        };
        let mut verdict = Verdict { value: None, is_affected: name == self.changed };
        for control in self.controls.get(name).cloned().unwrap_or_default() {
            let value = match Control::of(control) {
                Some(option) => Some(option.value()),
                None => match self.operands(control, depth, &mut verdict.is_affected)?.first() {
                    Some(Some(truth)) => control.get(&truth.to_string()),
                    _ => None,
                },
            };
            verdict.value = verdict.value.or(value.map(|value| values::truth(value).unwrap_or(value.into())));
        }
        self.verdicts.insert(name, Some(verdict.clone()));
        Ok(verdict)
    }

    /// The truth of each expression in `parent`; `None` where a control has no value.
    fn operands(
        &mut self,
        parent: &'a Element,
        depth: usize,
        is_affected: &mut bool,
    ) -> anyhow::Result<Vec<Option<bool>>> {
        ensure!(depth < DEPTH, "conditions depend on one another more than {DEPTH} deep");
        let mut truths = Vec::new();
        for expression in &parent.children {
            let mut operands =
                || self.operands(expression, depth + 1, is_affected).map(|all| all.into_iter().flatten());
            truths.push(match expression.name.as_str() {
                "and" => operands()?.min(),
                "or" => operands()?.max(),
                "not" => operands()?.next().map(|truth| !truth),
                "test" => {
                    let tested = self.named(expression.attribute("name"), depth + 1)?;
                    *is_affected |= tested.is_affected;
                    tested.value.map(|value| value == expression.attribute("value"))
                }
                _ => continue,
            });
        }
        Ok(truths)
    }
}
