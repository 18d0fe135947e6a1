import java.nio.file.Paths;
import jdk.jfr.Event;
import jdk.jfr.Recording;
import jdk.jfr.StackTrace;

/** Usage: Commit FILE.jfr. Prints the nanoseconds that the JVM takes to commit a stackless event: the writer's peer. */
public class Commit {
    @StackTrace(false)
    static class Five extends Event {
        long a, b, c, d, e;
    }

    static void commit(long events) {
        for (long n = 0; n < events; n++) {
            Five event = new Five();
            event.a = n;
            event.b = n * 31;
            event.c = n & 0xff;
            event.d = n << 20;
            event.e = n % 1000;
            event.commit();
        }
    }

    /** Only the loop is timed, once it is compiled; another thread does the JVM's writing to disk. */
    public static void main(String[] args) throws Exception {
        final long events = 10_000_000;
        try (Recording recording = new Recording()) {
            recording.setToDisk(true);
            recording.setDestination(Paths.get(args[0]));
            recording.start();
            for (int round = 0; round < 20; round++) commit(100_000);
            long started = System.nanoTime();
            commit(events);
            System.out.println((System.nanoTime() - started) / (double) events);
        }
    }
}
