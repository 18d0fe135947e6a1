//! Typed views of the well-known types. Producers differ in the fields that they declare, so most parts are optional.

use std::ops::Deref;

use super::{Object, Text, Value};
use crate::model::{Known, Role};

macro_rules! view {
    ($(#[$doc:meta])* $name:ident is $known:ident) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy)]
        pub struct $name<'a>(Object<'a>);

        impl<'a> $name<'a> {
            /// The view of a value, if it is of this type and not null.
            #[inline]
            pub fn of(value: Value<'a>) -> Option<Self> {
                value.as_object().filter(|object| object.ty().known() == Some(Known::$known)).map(Self)
            }
        }

        impl<'a> Deref for $name<'a> {
            type Target = Object<'a>;

            #[inline]
            fn deref(&self) -> &Object<'a> {
                &self.0
            }
        }
    };
}

view! {
    /// A `java.lang.Thread`.
    Thread is Thread
}
view! {
    /// A `jdk.types.ThreadGroup`.
    ThreadGroup is ThreadGroup
}
view! {
    /// A `jdk.types.StackTrace`.
    StackTrace is StackTrace
}
view! {
    /// A `jdk.types.StackFrame`.
    Frame is StackFrame
}
view! {
    /// A `jdk.types.Method`.
    Method is Method
}
view! {
    /// A `java.lang.Class`.
    Class is Class
}
view! {
    /// A `jdk.types.ClassLoader`.
    ClassLoader is ClassLoader
}

impl<'a> Thread<'a> {
    /// The name that Java knows it by.
    pub fn java_name(&self) -> Option<Text<'a>> {
        self.get_role(Role::JavaName).as_text()
    }

    /// `Thread.threadId()`; none for the JVM's own threads.
    pub fn java_id(&self) -> Option<i64> {
        self.get_role(Role::JavaThreadId).as_i64().filter(|id| *id > 0)
    }

    /// The name that the operating system knows it by.
    pub fn os_name(&self) -> Option<Text<'a>> {
        self.get_role(Role::OsName).as_text()
    }

    /// The operating system's id; none for a virtual thread.
    pub fn os_id(&self) -> Option<i64> {
        self.get_role(Role::OsThreadId).as_i64().filter(|_| !self.is_virtual())
    }

    /// The Java name of a Java thread, and otherwise the system's.
    pub fn name(&self) -> Option<Text<'a>> {
        self.java_id().and_then(|_| self.java_name()).or_else(|| self.os_name())
    }

    /// Whether it is a virtual thread.
    pub fn is_virtual(&self) -> bool {
        self.get_role(Role::Virtual).as_bool().unwrap_or(false)
    }

    /// Its group.
    pub fn group(&self) -> Option<ThreadGroup<'a>> {
        ThreadGroup::of(self.get_role(Role::Group))
    }
}

impl<'a> ThreadGroup<'a> {
    /// Its name.
    pub fn name(&self) -> Option<Text<'a>> {
        self.get_role(Role::Name).as_text()
    }

    /// The group that it belongs to.
    pub fn parent(&self) -> Option<Self> {
        Self::of(self.get_role(Role::Parent))
    }
}

impl<'a> StackTrace<'a> {
    /// Whether outer frames are missing. Like the JDK, it assumes so where the type does not say.
    pub fn is_truncated(&self) -> bool {
        self.get_role(Role::Truncated).as_bool().unwrap_or(true)
    }

    /// The frames, innermost first.
    #[inline]
    pub fn frames(&self) -> impl Iterator<Item = Frame<'a>> + use<'a> {
        self.get_role(Role::Frames).as_array().into_iter().flatten().filter_map(Frame::of)
    }
}

impl<'a> Frame<'a> {
    /// The method.
    #[inline]
    pub fn method(&self) -> Option<Method<'a>> {
        Method::of(self.get_role(Role::Method))
    }

    /// The line in the source, if it is known.
    #[inline]
    pub fn line(&self) -> Option<u32> {
        self.get_role(Role::LineNumber).as_i64()?.try_into().ok()
    }

    /// The index in the method's bytecode, if it is known.
    pub fn bytecode_index(&self) -> Option<u32> {
        self.get_role(Role::BytecodeIndex).as_i64()?.try_into().ok()
    }

    /// How it ran, such as `Interpreted`, `JIT compiled`, `Inlined` or `Native`.
    pub fn kind(&self) -> Option<Text<'a>> {
        self.get_role(Role::Type).as_text()
    }

    /// True unless a `javaFrame` field says otherwise.
    #[inline]
    pub fn is_java(&self) -> bool {
        self.get_role(Role::JavaFrame).as_bool().unwrap_or(true)
    }
}

impl<'a> Method<'a> {
    /// The class that declares it.
    pub fn class(&self) -> Option<Class<'a>> {
        Class::of(self.get_role(Role::Type))
    }

    /// Its name.
    pub fn name(&self) -> Option<Text<'a>> {
        self.get_role(Role::Name).as_text()
    }

    /// Its descriptor, such as `(I)V`; see [`parameter_types`](crate::model::parameter_types).
    pub fn descriptor(&self) -> Option<Text<'a>> {
        self.get_role(Role::Descriptor).as_text()
    }

    /// Its access flags.
    pub fn modifiers(&self) -> Option<i64> {
        self.get_role(Role::Modifiers).as_i64()
    }

    /// Whether the JVM generated it and leaves it out of stack traces.
    #[inline]
    pub fn is_hidden(&self) -> bool {
        self.get_role(Role::Hidden).as_bool().unwrap_or(false)
    }
}

impl<'a> Class<'a> {
    /// Its name as stored, such as `java/lang/String` or `[B`.
    pub fn name(&self) -> Option<Text<'a>> {
        self.get_role(Role::Name).as_text()
    }

    /// Its name as `Class.getName()` gives it, such as `java.lang.String`.
    pub fn java_name(&self) -> Option<String> {
        self.name().map(|name| name.to_str().replace('/', "."))
    }

    /// The name of its package, as stored.
    pub fn package_name(&self) -> Option<Text<'a>> {
        self.get_role(Role::Package).as_object()?.get_role(Role::Name).as_text()
    }

    /// Its loader.
    pub fn loader(&self) -> Option<ClassLoader<'a>> {
        ClassLoader::of(self.get_role(Role::ClassLoader))
    }

    /// Its access flags.
    pub fn modifiers(&self) -> Option<i64> {
        self.get_role(Role::Modifiers).as_i64()
    }
}

impl<'a> ClassLoader<'a> {
    /// Its name, such as `app` or `bootstrap`.
    pub fn name(&self) -> Option<Text<'a>> {
        self.get_role(Role::Name).as_text()
    }

    /// The loader's own class.
    pub fn class(&self) -> Option<Class<'a>> {
        Class::of(self.get_role(Role::Type))
    }
}
