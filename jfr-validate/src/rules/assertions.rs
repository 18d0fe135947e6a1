//! Rules that apply only when a user asks for them, through a [`Check`](crate::Check).

rules! {
    UNMET = "requirement-unmet", Error, [],
        "The number of events of a type is not what `--require` asks for.",
        "Enable the event, let the recording run long enough, and flush it before the process ends.";
    DRIFT = "schema-drift", Error, [],
        "An event type of the `--schema` is missing, or a field was added, removed or given another type or unit.",
        "Undo the change or, if it is meant, update the schema with `jfrtool metadata --schema`.";
}
