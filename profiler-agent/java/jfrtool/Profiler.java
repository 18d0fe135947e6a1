package jfrtool;

/**
 * Ties samples to traces, and controls recordings.
 *
 * <pre>
 * try (Scope scope = Profiler.openScope(traceId, spanId, localRootSpanId, "checkout")) { ... }
 * </pre>
 *
 * Without the agent, every method does nothing.
 */
public final class Profiler {
    private static final String ABSENT = "the agent is not loaded";

    private Profiler() {}

    /** Whether the agent is loaded in this JVM. */
    public static boolean isAvailable() {
        return Agent.present;
    }

    /** Opens a scope on this thread, which is recorded with its duration and CPU time when it is closed. */
    public static Scope openScope(long traceId, long spanId, long localRootSpanId, String operation) {
        return openScope(0, traceId, spanId, localRootSpanId, operation);
    }

    /** The same, for a trace id of 128 bits. */
    public static Scope openScope(long traceIdHigh, long traceIdLow, long spanId, long localRootSpanId, String operation) {
        return new Scope(Agent.present
                ? Agent.open(traceIdHigh, traceIdLow, spanId, localRootSpanId, Agent.Names.of(operation), true)
                : 0);
    }

    /** Opens a scope that only marks samples. It reads no clock and is not recorded itself. */
    public static Scope openContext(long spanId, long localRootSpanId) {
        return new Scope(Agent.present ? Agent.open(0, 0, spanId, localRootSpanId, 0, false) : 0);
    }

    /** Names the endpoint that the samples with this local root span served. */
    public static void recordEndpoint(long localRootSpanId, String endpoint, String operation) {
        if (Agent.present) {
            Agent.endpoint(localRootSpanId, endpoint, operation);
        }
    }

    /**
     * Records that a task has waited in a queue until now. Any of the objects may be null.
     *
     * @param enqueuedAt {@link System#nanoTime} when it was put there
     * @param origin the thread that put it there
     */
    public static void recordQueueTime(
            long enqueuedAt, Class<?> task, Class<?> scheduler, Class<?> queueType, int queueLength, Thread origin) {
        if (Agent.present) {
            Agent.queueTime(System.nanoTime() - enqueuedAt, task, scheduler, queueType, queueLength, origin);
        }
    }

    /**
     * Starts a recording, with options such as {@code cpu=10ms,file=app.jfr}.
     *
     * @return false without the agent
     * @throws IllegalArgumentException if an option is wrong
     * @throws IllegalStateException if one is running, or the file cannot be written
     */
    public static boolean start(String options) {
        return execute("start,".concat(options));
    }

    /**
     * Finishes the recording, if one is running.
     *
     * @return false without the agent
     */
    public static boolean stop() {
        return execute("stop");
    }

    /**
     * Copies the recording, as it is so far, to a file. It goes on.
     *
     * @return false without the agent
     * @throws IllegalStateException if none is running, or the file cannot be written
     */
    public static boolean dump(String path) {
        return execute("dump,file=".concat(path.replace("%", "%%").replace(",", "%c")));
    }

    /** A line that says whether a recording is running. */
    public static String status() {
        return Agent.present ? Agent.execute("status") : ABSENT;
    }

    private static boolean execute(String command) {
        return Agent.present && Agent.execute(command) != null;
    }
}
