//! The types and field names that readers give a meaning of their own.

use super::{Field, named};

/// A well-known type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "named after the types")]
pub enum Known {
    Thread,
    ThreadGroup,
    StackTrace,
    StackFrame,
    FrameType,
    Method,
    Class,
    ClassLoader,
    Package,
    Symbol,
    OldObject,
}

impl Known {
    /// Whether the JDK gives its values a class of their own, such as `RecordedThread`.
    pub fn has_java_class(self) -> bool {
        !matches!(self, Self::FrameType | Self::Package | Self::Symbol | Self::OldObject)
    }

    /// The type's full name in format 2.
    pub fn name(self) -> &'static str {
        match self {
            Self::Thread => "java.lang.Thread",
            Self::ThreadGroup => "jdk.types.ThreadGroup",
            Self::StackTrace => "jdk.types.StackTrace",
            Self::StackFrame => "jdk.types.StackFrame",
            Self::FrameType => "jdk.types.FrameType",
            Self::Method => "jdk.types.Method",
            Self::Class => "java.lang.Class",
            Self::ClassLoader => "jdk.types.ClassLoader",
            Self::Package => "jdk.types.Package",
            Self::Symbol => "jdk.types.Symbol",
            Self::OldObject => "jdk.types.OldObject",
        }
    }

    pub(crate) fn of(type_name: &str) -> Option<Self> {
        // Format 1.0 has the second prefix.
        let simple = type_name.strip_prefix("jdk.types.").or_else(|| type_name.strip_prefix("com.oracle.jfr.types."));
        Some(match (type_name, simple) {
            ("java.lang.Thread", _) => Self::Thread,
            ("java.lang.Class", _) => Self::Class,
            ("jdk.types.OldObject", _) => Self::OldObject,
            (_, Some("ThreadGroup")) => Self::ThreadGroup,
            (_, Some("StackTrace")) => Self::StackTrace,
            (_, Some("StackFrame")) => Self::StackFrame,
            (_, Some("FrameType")) => Self::FrameType,
            (_, Some("Method")) => Self::Method,
            (_, Some("ClassLoader")) => Self::ClassLoader,
            (_, Some("Package")) => Self::Package,
            (_, Some("Symbol")) => Self::Symbol,
            _ => return None,
        })
    }
}

named! {
    /// A well-known field name. Finding a field by role compares no text.
    pub enum Role {
        StartTime = "startTime",
        Duration = "duration",
        EventThread = "eventThread",
        SampledThread = "sampledThread",
        StackTrace = "stackTrace",
        OsName = "osName",
        OsThreadId = "osThreadId",
        JavaName = "javaName",
        JavaThreadId = "javaThreadId",
        Virtual = "virtual",
        Group = "group",
        Parent = "parent",
        Truncated = "truncated",
        Frames = "frames",
        Method = "method",
        LineNumber = "lineNumber",
        BytecodeIndex = "bytecodeIndex",
        JavaFrame = "javaFrame",
        Type = "type",
        Name = "name",
        Descriptor = "descriptor",
        Modifiers = "modifiers",
        Hidden = "hidden",
        ClassLoader = "classLoader",
        Package = "package",
    }
}

/// Where the field of each role stands in one type.
#[derive(Debug, Clone)]
pub(crate) struct Roles([u32; Role::NAMES.len()]);

impl Roles {
    pub fn of(fields: &[Field]) -> Self {
        let mut positions = [u32::MAX; Role::NAMES.len()];
        for (position, field) in fields.iter().enumerate().rev() {
            if let Some(role) = field.role() {
                positions[role as usize] = position as u32;
            }
        }
        Self(positions)
    }

    /// Past the last field if the type has no such role.
    #[inline]
    pub fn position(&self, role: Role) -> usize {
        self.0[role as usize] as usize
    }
}
