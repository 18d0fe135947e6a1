//! The content of `.jfc` files, and changes to it. It uses nothing else of this crate, so that a fuzz target can include it.

mod check;
mod control;
mod values;
mod xml;

use std::collections::BTreeMap;

use anyhow::{Context, bail, ensure};
use foldhash::HashSet;

pub use control::Control;
use control::Evaluator;
use xml::Element;

pub struct Configuration {
    root: Element,
    /// By `event#setting`: the values that were read or set since they were last taken.
    news: BTreeMap<String, String>,
}

impl Default for Configuration {
    fn default() -> Self {
        let attributes = [("version", "2.0"), ("label", "Custom")].map(|(key, value)| (key.into(), value.into()));
        let root = Element { name: "configuration".into(), attributes: attributes.into(), ..Element::default() };
        Self { root, news: BTreeMap::new() }
    }
}

impl Configuration {
    /// Adds the events and controls of a file.
    pub fn add(&mut self, text: &str) -> anyhow::Result<()> {
        let file = xml::parse(text)?;
        check::check(&file, text)?;
        let known: HashSet<&str> = controls(&self.root).map(|control| control.attribute("name")).collect();
        if let Some(twice) = controls(&file).find(|control| known.contains(control.attribute("name"))) {
            bail!(
                "{}: an earlier file has the control '{}' too",
                xml::place(text, twice.offset),
                twice.attribute("name")
            );
        }
        let set = settings(&file).filter(|(_, setting)| !setting.text.is_empty());
        self.news.extend(set.map(|(event, setting)| (full_name(event, setting), setting.text.clone())));
        self.root.children.extend(file.children);
        Ok(())
    }

    pub fn options(&self) -> impl Iterator<Item = Control<'_>> {
        controls(&self.root).filter_map(Control::of)
    }

    pub fn events(&self) -> impl Iterator<Item = &str> {
        self.root.all("event").map(|event| event.attribute("name"))
    }

    /// Each setting that names a control that is not there, with that name.
    pub fn missing_controls(&self) -> impl Iterator<Item = (String, &str)> {
        let known: HashSet<&str> = controls(&self.root).map(|control| control.attribute("name")).collect();
        settings(&self.root).filter_map(move |(event, setting)| {
            setting.get("control").filter(|name| !known.contains(name)).map(|name| (full_name(event, setting), name))
        })
    }

    /// Changes one of the [options](Self::options), and the settings that depend on it.
    pub fn set_option(&mut self, name: &str, value: &str) -> anyhow::Result<()> {
        let all = self.root.all_mut("control").flat_map(|control| &mut control.children);
        let mut options = all.filter(|element| Control::of(element).is_some_and(|option| option.name() == name));
        let option = options.next().context("there is no such option")?;
        let value = Control(option).accept(value.trim())?;
        drop(options);
        if option.name == "selection" {
            option.set("default", &value)
        } else {
            option.text = value
        }

        let mut evaluator = Evaluator::new(controls(&self.root), name);
        let mut new_values = Vec::new();
        for (event, setting) in settings(&self.root) {
            let verdict = setting.get("control").map(|control| evaluator.named(control, 0)).transpose()?;
            let value = verdict.filter(|verdict| verdict.is_affected).and_then(|verdict| verdict.value);
            self.news.extend(value.clone().map(|value| (full_name(event, setting), value)));
            new_values.push(value);
        }
        for (setting, value) in self.root.all_mut("event").flat_map(|event| event.all_mut("setting")).zip(new_values) {
            value.into_iter().for_each(|value| setting.text = value.trim().into());
        }
        Ok(())
    }

    /// Changes a setting wherever it stands, since a JVM goes by the last. `add` allows a new one.
    pub fn set_setting(&mut self, event: &str, name: &str, value: &str, add: bool) -> anyhow::Result<()> {
        [event, name, value].into_iter().try_for_each(xml::check_text)?;
        let value = values::setting(event, name, value.trim())?;
        if add && self.events().all(|own| own != event) {
            self.root.children.push(Element::named("event", event));
        }
        let mut events: Vec<_> = self.root.all_mut("event").filter(|own| own.attribute("name") == event).collect();
        let known: Vec<&str> =
            events.iter().flat_map(|event| event.all("setting")).map(|own| own.attribute("name")).collect();
        if !known.contains(&name) {
            ensure!(add, "the event has only the settings {}; a + before its name adds one", known.join(", "));
            events[0].children.push(Element::named("setting", name));
        }
        let all = events.into_iter().flat_map(|event| event.all_mut("setting"));
        all.filter(|setting| setting.attribute("name") == name).for_each(|setting| setting.text.clone_from(&value));
        self.news.insert(format!("{event}#{name}"), value);
        Ok(())
    }

    /// The settings that were read or set since the last call, by their names.
    pub fn take_news(&mut self) -> BTreeMap<String, String> {
        std::mem::take(&mut self.news)
    }

    pub fn to_xml(&self) -> String {
        xml::print(&self.root)
    }
}

fn controls(root: &Element) -> impl Iterator<Item = &Element> {
    let all = root.all("control").flat_map(|control| &control.children);
    all.filter(|element| element.name == "condition" || Control::of(element).is_some())
}

/// Each with its event.
fn settings(root: &Element) -> impl Iterator<Item = (&Element, &Element)> {
    root.all("event").flat_map(|event| event.all("setting").map(move |setting| (event, setting)))
}

fn full_name(event: &Element, setting: &Element) -> String {
    format!("{}#{}", event.attribute("name"), setting.attribute("name"))
}
