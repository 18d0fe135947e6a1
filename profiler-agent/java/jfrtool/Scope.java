package jfrtool;

/** A piece of work on one thread. Every sample that is taken while it is the innermost open one carries its ids. */
public final class Scope implements AutoCloseable {
    private final long handle;

    Scope(long handle) {
        this.handle = handle;
    }

    /**
     * Sets one of the fields that the agent's {@code attributes} option names, or clears it with null. Scopes that are
     * opened inside this one afterwards inherit it.
     *
     * @return this scope
     */
    public Scope setAttribute(String name, String value) {
        if (handle != 0 && name != null) {
            Agent.setAttribute(handle, Agent.Names.of(name), Agent.Names.of(value));
        }
        return this;
    }

    /** Ends the scope and records it. Any thread may call this, and a second call does nothing. */
    @Override
    public void close() {
        if (handle != 0) {
            Agent.close(handle);
        }
    }
}
