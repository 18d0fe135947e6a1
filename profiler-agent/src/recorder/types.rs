//! The event types of one recording, from `schemas/`.

use jfr_core::schema::{FieldDef, Schema as Types, TypeDef};
use jfr_core::write::{EventType, Sink, Writer};

use crate::options::{Options, Schema};

/// What an event type is for.
#[derive(Debug, Clone, Copy)]
pub enum Role {
    Cpu,
    Wall,
    Allocation,
    LiveObject,
    Monitor,
    Park,
    Malloc,
    Scope,
    Queue,
    Free,
    HeapUsage,
    Endpoint,
    Counter,
    Setting,
    Config,
    Jvm,
}

/// The names for each role, under Datadog's schema and the JDK's. Where the JDK has no event, async-profiler's is taken.
const NAMES: [[&str; 2]; 16] = [
    ["datadog.ExecutionSample", "jdk.ExecutionSample"],
    ["datadog.MethodSample", "profiler.WallClockSample"],
    ["datadog.ObjectSample", "jdk.ObjectAllocationSample"],
    ["datadog.HeapLiveObject", "profiler.LiveObject"],
    ["jdk.JavaMonitorEnter"; 2],
    ["jdk.ThreadPark"; 2],
    ["datadog.NativeMemoryAllocation", "profiler.Malloc"],
    ["datadog.Scope"; 2],
    ["datadog.QueueTime"; 2],
    ["datadog.NativeMemoryFree", "profiler.Free"],
    ["datadog.HeapUsage"; 2],
    ["datadog.Endpoint"; 2],
    ["datadog.ProfilerCounter"; 2],
    ["datadog.ProfilerSetting", "jdk.ActiveSetting"],
    ["datadog.DatadogProfilerConfig"; 2],
    ["jdk.JVMInformation"; 2],
];

/// The roles up to this one end with the context.
const LAST_WITH_CONTEXT: Role = Role::Queue;

pub struct EventTypes(Vec<EventType>);

impl EventTypes {
    pub fn register(writer: &mut Writer<impl Sink>, options: &Options) -> jfr_core::Result<Self> {
        let names = NAMES.map(|names| names[usize::from(options.schema == Schema::Jdk)]);
        let all = Types::datadog().types.iter().chain(&Types::jdk().types);
        let wanted = all.filter_map(|ty| match names.iter().position(|name| *name == ty.name) {
            Some(role) if role <= LAST_WITH_CONTEXT as usize => Some(with_context(ty.clone(), &options.attributes)),
            None if ty.kind == jfr_core::schema::Kind::Event => None,
            _ => Some(ty.clone()),
        });
        writer.register(&Types { types: wanted.collect() })?;
        names.iter().map(|name| writer.event_type(name)).collect::<Result<_, _>>().map(Self)
    }
}

impl std::ops::Index<Role> for EventTypes {
    type Output = EventType;

    fn index(&self, role: Role) -> &EventType {
        &self.0[role as usize]
    }
}

fn with_context(mut ty: TypeDef, attributes: &[String]) -> TypeDef {
    if ty.field_named("spanId").is_none() {
        ty = ty
            .field(FieldDef::long("spanId").label("Span Id"))
            .field(FieldDef::long("localRootSpanId").label("Local Root Span Id"));
    }
    // Tracers name attributes with dots, which no reader allows in a field.
    let field = |name: &String| {
        let identifier = name.replace(|c| !jfr_core::model::names::continues_identifier(c), "_");
        FieldDef::reference(identifier, "profiler.types.AttributeValue").label(name)
    };
    attributes.iter().map(field).fold(ty, TypeDef::field)
}

/// Whether the attributes can be fields.
///
/// # Errors
/// With the writer's reason.
pub fn check(options: &Options) -> Result<(), String> {
    let try_out =
        || EventTypes::register(&mut jfr_core::write::Options::default().open(Vec::new())?, options).map(drop);
    if options.attributes.is_empty() {
        Ok(())
    } else {
        try_out().map_err(|error| format!("bad option `attributes`: {error}"))
    }
}
