import java.nio.file.Paths;
import jdk.jfr.*;

/** Usage: Contexts OUT.jfr. Nested contexts on a virtual thread, the outer one across chunks. Needs Java 25. */
public class Contexts {
    @Name("demo.Trace") @StackTrace(false)
    static class Trace extends Event {
        @Contextual String name;
        @Contextual @DataAmount long budget;
        int notShown;
    }

    @Name("demo.Step") @StackTrace(false)
    static class Step extends Event {
        int number;
    }

    public static void main(String[] args) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            Thread.ofVirtual().name("traced").start(() -> {
                step(1);
                trace("outer", () -> {
                    step(2);
                    try (Recording rotation = new Recording()) {
                        rotation.start();
                    }
                    trace("inner", () -> step(3));
                    step(4);
                });
                step(5);
            }).join();
            recording.stop();
            recording.dump(Paths.get(args[0]));
        }
    }

    static void trace(String name, Runnable body) {
        Trace trace = new Trace();
        trace.begin();
        body.run();
        trace.name = name;
        trace.budget = 4096;
        trace.commit();
    }

    /** Pauses, since each chunk has its own clock and they agree only to a millisecond. */
    static void step(int number) {
        java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
        Step step = new Step();
        step.number = number;
        step.commit();
        java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
    }
}
