import java.util.concurrent.CountDownLatch;
import jdk.jfr.Event;
import jdk.jfr.consumer.RecordingStream;

/** Records three events, says when they are in the repository, and waits to be killed. It needs JDK 14 or later. */
public class Doomed {
    static class Step extends Event {
        int number;
    }

    public static void main(String[] args) throws Exception {
        CountDownLatch unseen = new CountDownLatch(3);
        RecordingStream stream = new RecordingStream();
        stream.onEvent(event -> unseen.countDown());
        stream.startAsync();
        for (int number = 0; number < 3; number++) {
            Step step = new Step();
            step.number = number;
            step.commit();
        }
        unseen.await();
        System.out.println("flushed");
        Thread.sleep(60_000);
        System.exit(1);
    }
}
