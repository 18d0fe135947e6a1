import java.nio.file.Paths;
import jdk.jfr.*;

/** Usage: Demo OUT.jfr. Records three requests, four samples and the awkward values, and no event of the JVM's own. */
public class Demo {
    @Name("demo.Request") @Label("Request") @Category({"Demo", "Web Server"})
    static class Request extends Event {
        String path;
        int status;
        @DataAmount @Unsigned long responseSize;
    }

    /** Named and shaped like the samples of Datadog's profiler. */
    @Name("datadog.ExecutionSample") @Label("Method CPU Profiling Sample") @Category({"Datadog", "Profiling"})
    static class Sample extends Event {
        long weight;
        long spanId;
    }

    public static void main(String[] args) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            serve("/cart", 200, 2048);
            serve("/checkout", 500, 117);
            serve("/search?q=tea", 200, 1_500_000);
            sample(0);
            Awkward.emit();
            recording.stop();
            recording.dump(Paths.get(args[0]));
        }
    }

    static void serve(String path, int status, long size) throws InterruptedException {
        Request request = new Request();
        request.begin();
        sample(status + size);
        Thread.sleep(2);
        request.path = path;
        request.status = status;
        request.responseSize = size;
        request.commit();
    }

    static void sample(long spanId) {
        Sample sample = new Sample();
        sample.weight = 1;
        sample.spanId = spanId;
        sample.commit();
    }
}
