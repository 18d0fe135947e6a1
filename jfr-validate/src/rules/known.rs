//! What readers expect of threads, stacks, methods and classes.

use jfr_core::model::{Known, Metadata, Primitive, Role, Type, names, parameter_types};
use jfr_core::read::{Class, Frame, Method, StackTrace};
use jfr_core::{Chunk, Object, Text, Value};

use super::metadata::Declared;
use super::usage::{Suspect, closure, has_java_class};
use crate::findings::excerpt;
use crate::{Effect, Readers, Rule};

rules! {
    ARRAY = "array-unprintable", Error, [FailsOnUse: JDK],
        "An array with elements stands outside a stack trace, or a stack's frames are not inline StackFrames. The \
         format allows it, but the text form of `jfr print` fails on it.",
        "Write one event per element, or join the elements into a string; keep frames inline.";
    NOT_POOLED = "known-type-inline", Error, [FailsOnUse: JDK],
        "An event's `stackTrace` or `eventThread` is a struct, but not a reference to the well-known type.",
        "Declare the field with constantPool=\"true\", as jdk.types.StackTrace or java.lang.Thread.";
    FRAME_METHOD = "frame-without-method", Error, [FailsOnUse: JDK],
        "A frame's method is null.",
        "Give a frame that cannot be resolved a placeholder method, such as `unknown`.";
    FRAME_TYPE = "frame-without-type", Error, [FailsOnUse: JMC],
        "A frame's type is null.",
        "Give every frame a type, such as Interpreted, JIT compiled, Inlined, Native or Unknown.";
    FRAME_LAYOUT = "frame-layout", Error, [Misreads: JMC],
        "StackFrame's fields are not the usual four in order. JMC goes by position.",
        "Declare method, lineNumber, bytecodeIndex and type, in that order.";
    METHOD_CLASS = "method-without-class", Error, [FailsOnUse: JDK],
        "A method's class is null.",
        "Give native functions a class with an empty name.";
    DESCRIPTOR = "method-descriptor", Error, [FailsOnUse: JDK],
        "A method's descriptor is null, has no `)`, or has an `L` without its `;`.",
        "Write a JVM descriptor; use `()V` where there is none.";
    CLASS_NAME = "class-without-name", Error, [FailsOnUse: JDK],
        "A class's name is null.",
        "Give every class a name; it may be empty.";
    CLASS_PACKAGE = "class-outside-package", Error, [FailsOnUse: JMC],
        "A class's name is not longer than its package's.",
        "Write the full name, such as `java/lang/String`, or make the package null.";
    ARRAY_NAME = "class-array-name", Error, [FailsOnUse: JMC],
        "A class's name starts with `[` but is not an array's descriptor.",
        "Start only the names of array classes with `[`.";
    LOADER = "class-loader-anonymous", Error, [FailsOnUse: JDK],
        "The loader of a class that an event shows has neither a name nor a type.",
        "Give the loader a name, or make the reference to it null.";
    FIELD_TYPE = "known-field-type", Error, [FailsOnUse: JMC, Misreads: JDK],
        "A well-known field has another type than readers cast it to.",
        "Declare lineNumber and bytecodeIndex as int, javaThreadId as long, and each reference with its usual type.";
    NOT_A_STRUCT = "known-type-simple", Error, [Rejects: JDK],
        "The type of threads, thread groups, stacks, frames, methods, classes or loaders is a simple type.",
        "Leave `simpleType` out, and declare the usual fields.";
    SYMBOL = "symbol-not-simple", Error, [FailsOnUse: ALL],
        "Symbol is not a simple type.",
        "Declare jdk.types.Symbol with simpleType=\"true\" and one String field.";
}

const FRAME_FIELDS: [Role; 4] = [Role::Method, Role::LineNumber, Role::BytecodeIndex, Role::Type];

pub(super) fn check_declarations(metadata: &Metadata, declared: &mut Declared) {
    for ty in metadata.types() {
        let mut expect_primitive = |role, primitive: Primitive| {
            if let Some(field) = ty.field_in(role).filter(|field| field.primitive() != Some(primitive)) {
                declared.on_use(&FIELD_TYPE, field, format!("the field is not a plain {}", primitive.name()));
            }
        };
        let refers = |role, known| {
            ty.field_in(role).map(|field| field.is_pooled() && metadata[field.ty()].known() == Some(known))
        };
        let usual = match ty.known() {
            Some(_) if ty.is_simple() && has_java_class(ty) && !ty.fields()[0].is_array() => {
                declared.on_use(&NOT_A_STRUCT, ty, "the type stands for its one field".into());
                true
            }
            // The JDK cuts a loop of constants with a null, and a method cannot do without its class.
            Some(Known::Class) => {
                let reached = closure(metadata, [ty].into_iter(), |_| true);
                if metadata.types().iter().any(|ty| ty.known() == Some(Known::Method) && reached[ty.index().get()]) {
                    let breach = FIELD_TYPE.with(FIELD_TYPE.impact.with(Effect::FailsOnUse, Readers::JDK));
                    declared.on_use(breach, ty, "a class's references lead to methods, and so back to classes".into());
                }
                true
            }
            Some(Known::Thread) => {
                expect_primitive(Role::JavaThreadId, Primitive::Long);
                true
            }
            Some(Known::StackFrame) => {
                expect_primitive(Role::LineNumber, Primitive::Int);
                expect_primitive(Role::BytecodeIndex, Primitive::Int);
                check_frame_layout(ty, declared);
                refers(Role::Method, Known::Method) == Some(true)
            }
            Some(Known::Symbol) if !ty.is_simple() => {
                declared.on_use(&SYMBOL, ty, "the type does not stand for its string".into());
                true
            }
            _ if ty.is_event() => {
                refers(Role::EventThread, Known::Thread) != Some(false)
                    && refers(Role::StackTrace, Known::StackTrace) != Some(false)
            }
            _ => true,
        };
        if !usual {
            declared.look_at(ty.index());
        }
    }
}

fn check_frame_layout(ty: &Type, declared: &mut Declared) {
    let roles = ty.fields().iter().map(|field| field.role());
    if ty.name() == "jdk.types.StackFrame" && !roles.take(FRAME_FIELDS.len()).eq(FRAME_FIELDS.map(Some)) {
        let too_few = Readers::JMC.when(ty.fields().len() < FRAME_FIELDS.len());
        let names: Vec<&str> = ty.fields().iter().take(8).map(|field| field.name()).collect();
        let breach = FRAME_LAYOUT.with(FRAME_LAYOUT.impact.with(Effect::Rejects, too_few));
        declared.on_use(breach, ty, format!("the fields are {}", excerpt(&names.join(", "))));
    }
}

/// The methods and classes that have a defect, used or not. Frames are too many to look at here; `values` sees them.
pub(crate) fn suspects(chunk: &Chunk) -> Vec<Suspect> {
    let mut suspects = Vec::new();
    for ty in chunk.metadata().types().iter().filter(|ty| matches!(ty.known(), Some(Known::Method | Known::Class))) {
        for (_, constant) in chunk.pools()[ty.index()].in_force() {
            let mut any = false;
            chunk.value_of(ty.index(), constant).as_object().inspect(|&object| defects(object, &mut |_, _| any = true));
            suspects.extend(any.then_some((ty.index(), *constant)));
        }
    }
    suspects
}

/// A constant and, if it is a stack, its frames.
pub(super) fn objects_in(value: Value<'_>) -> impl Iterator<Item = Object<'_>> {
    let frames = StackTrace::of(value).into_iter().flat_map(|stack| stack.frames()).map(|frame| *frame);
    value.as_object().into_iter().chain(frames)
}

/// Tells `found` each rule that the object breaks in itself, and how to describe that.
pub(super) fn defects(object: Object<'_>, found: &mut impl FnMut(&'static Rule, &dyn Fn() -> String)) {
    let value = Value::Object(object);
    let id = object.id().unwrap_or_default();
    let quoted = |text: Option<Text<'_>>| text.map_or("null".into(), |text| format!("{:?}", excerpt(&text.to_str())));

    if let Some(frame) = Frame::of(value) {
        if frame.is_java() && frame.method().is_none() {
            found(&FRAME_METHOD, &|| "the frame has no method".into());
        }
        if object.ty().field_in(Role::Type).is_some_and(|field| object.value(field).is_null()) {
            found(&FRAME_TYPE, &|| "the frame has no type".into());
        }
    } else if let Some(method) = Method::of(value) {
        if method.class().is_none() {
            found(&METHOD_CLASS, &|| format!("method {id}, {}, has no class", quoted(method.name())));
        }
        let descriptor = method.descriptor();
        if descriptor.is_none_or(|descriptor| parameter_types(&descriptor.to_str()).is_none()) {
            found(&DESCRIPTOR, &|| format!("the descriptor of method {id} is {}", quoted(descriptor)));
        }
    } else if let Some(class) = Class::of(value) {
        if class.loader().is_some_and(|loader| loader.name().is_none() && loader.class().is_none()) {
            found(&LOADER, &|| format!("the loader of class {id}, {}, has no name and no type", quoted(class.name())));
        }
        let Some(name) = class.name() else { return found(&CLASS_NAME, &|| format!("class {id} has no name")) };
        let (text, package) = (name.to_str(), class.package_name());
        if names::is_false_array(&text) {
            found(&ARRAY_NAME, &|| format!("class {id} is named {}", quoted(Some(name))));
        } else if package.is_some_and(|package| names::is_outside_package(&text, &package.to_str())) {
            found(&CLASS_PACKAGE, &|| format!("class {id}, {}, is in package {}", quoted(Some(name)), quoted(package)));
        }
    }
}
