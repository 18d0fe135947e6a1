//! Threads, classes, methods, stacks and leaked objects in the text format.

use foldhash::HashSet;
use jfr_core::model::{JavaType, Known, Role};
use jfr_core::read::{Class, ClassLoader, Frame, Method, StackTrace, Thread};
use jfr_core::{Object, Text, Value};

use super::ABSENT;
use crate::java::number;
use crate::java::signature::{base_name, parameters};
use crate::print::escape;
use crate::print::printer::Printer;

impl<'a> Printer<'a, '_> {
    pub(super) fn text_object(&mut self, object: Object<'a>) {
        let value = Value::Object(object);
        self.object(object, |printer| {
            if let Some(frame) = Frame::of(value).filter(Frame::is_java) {
                printer.frame(frame, frame.method());
            } else if object.ty().known() == Some(Known::OldObject) {
                printer.old_object(object);
            } else if object.id().is_none() {
                // The JDK knows the other types only as constants.
                printer.text_struct(object);
            } else if let Some(method) = Method::of(value) {
                printer.method(method);
            } else if let Some(thread) = Thread::of(value) {
                printer.thread(thread);
            } else if let Some(class) = Class::of(value) {
                printer.class(class);
            } else if let Some(loader) = ClassLoader::of(value) {
                printer.loader(loader);
            } else {
                printer.text_struct(object);
            }
        });
    }

    /// An event's own stack. It is remembered at level 0, apart from the same constant as a plain struct.
    pub(super) fn text_stack(&mut self, stack: StackTrace<'a>) {
        let depth = self.options.stack_depth;
        self.level = 0;
        self.object(*stack, |printer| {
            printer.push("[");
            let (mut visited, mut shown) = (0, 0);
            let mut frames = stack.frames();
            while shown < depth
                && printer.has_room()
                && let Some(frame) = frames.next()
            {
                visited += 1;
                let method = frame.method();
                if frame.is_java() && !method.is_some_and(|method| method.is_hidden()) {
                    shown += 1;
                    printer.push("\n    ");
                    printer.frame(frame, method);
                }
            }
            // The JDK's rule, though it says little about whether frames are missing.
            if visited == depth || stack.is_truncated() {
                printer.push("\n    ...");
            }
            printer.push("\n  ]");
        });
    }

    fn frame(&mut self, frame: Frame<'a>, method: Option<Method<'a>>) {
        match method {
            Some(method) => self.object(*method, |printer| printer.method(method)),
            None => self.push(ABSENT),
        }
        if let Some(line) = frame.line() {
            self.push(" line: ");
            number::integer(self.out, line);
        }
    }

    fn method(&mut self, method: Method<'a>) {
        self.class_name(method.class());
        self.push(".");
        self.nullable(method.name());
        parameters(self.out, method.descriptor().map(|descriptor| descriptor.to_str()).as_deref());
    }

    fn thread(&mut self, thread: Thread<'a>) {
        let (name, label, id) = match thread.java_id() {
            Some(id) => (thread.java_name(), "\" (javaThreadId = ", id),
            None => (thread.os_name(), "\" (osThreadId = ", thread.os_id().unwrap_or(-1)),
        };
        self.push("\"");
        self.nullable(name);
        self.push(label);
        number::integer(self.out, id);
        self.push(if thread.java_id().is_some() && thread.is_virtual() { ", virtual)" } else { ")" });
    }

    fn class(&mut self, class: Class<'a>) {
        self.source_name(class, None);
        self.push(" (classLoader = ");
        match class.loader().map(|loader| (loader.name(), loader.class())) {
            Some((None, Some(class))) => self.class_name(Some(class)),
            other => self.nullable(other.and_then(|(name, _)| name)),
        }
        self.push(")");
    }

    fn loader(&mut self, loader: ClassLoader<'a>) {
        let Some(class) = loader.class() else { return self.push("null") };
        self.class_name(Some(class));
        self.push(" (id = ");
        number::integer(self.out, loader.id().unwrap_or_default().0 as i64);
        self.push(")");
    }

    /// The path from a leaked object to its root.
    fn old_object(&mut self, leaked: Object<'a>) {
        let field = |object: Object<'a>, name| object.get(name).and_then(|value| value.as_object());
        let number = |object: Object<'a>, name| object.get(name).and_then(|value| value.as_i64());
        // The length of the array comes from the event.
        self.mark_irregular();
        self.push(" [");
        self.level += 1;
        self.new_line();
        self.heap_object(leaked, self.event.and_then(|event| number(event, "arrayElements")));

        let mut seen = HashSet::default();
        let mut object = Some(leaked);
        while let Some(referrer) = object.and_then(|object| field(object, "referrer"))
            && seen.insert(referrer.offset())
            && self.has_room()
        {
            if number(referrer, "skip").is_some_and(|skipped| skipped > 0) {
                self.new_line();
                self.push("...");
            }
            self.new_line();
            let array = field(referrer, "array");
            if let Some(holder) = field(referrer, "field") {
                self.nullable(holder.get_role(Role::Name).as_text());
            } else if let Some(index) = array.and_then(|array| number(array, "index")) {
                self.push(&format!("[{index}]"));
            }
            self.push(" : ");
            object = field(referrer, "object");
            object.inspect(|&object| self.heap_object(object, array.and_then(|array| number(array, "size"))));
        }
        self.level -= 1;
        self.new_line();
        self.push("]");
    }

    fn heap_object(&mut self, object: Object<'a>, length: Option<i64>) {
        let Some(class) = Class::of(object.get_role(Role::Type)) else { return };
        self.source_name(class, length.filter(|length| *length > 0));
        if let Some(Value::String(description)) = object.get("description") {
            self.push(" ");
            escape::plain(self.out, description);
        }
    }

    /// The name as in Java source: `byte[]` for `[B`, with `length` in the first brackets.
    fn source_name(&mut self, class: Class<'a>, length: Option<i64>) {
        let name = class.java_name().filter(|name| name.starts_with('['));
        let Some(array) = name.as_deref().and_then(JavaType::parse_all).and_then(|mut types| types.next()) else {
            return self.class_name(Some(class));
        };
        self.push(base_name(array));
        self.push("[");
        length.inspect(|&length| number::integer(self.out, length));
        self.push("]");
        (1..array.dimensions).for_each(|_| self.push("[]"));
    }

    fn class_name(&mut self, class: Option<Class<'a>>) {
        let start = self.out.len();
        self.nullable(class.and_then(|class| class.name()));
        self.out[start..].iter_mut().for_each(|byte| *byte = if *byte == b'/' { b'.' } else { *byte });
    }

    fn nullable(&mut self, text: Option<Text<'_>>) {
        escape::plain(self.out, text.unwrap_or("null".into()));
    }
}
