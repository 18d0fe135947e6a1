import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import jdk.jfr.*;

/** Usage: Racing OUT.jfr. Four threads do the same work in every run, at other times and in another order. */
public class Racing {
    static class Step extends Event {
        int worker;
        int number;
        Class<?> task;
        String owner;
        @MemoryAddress long address;
    }

    static void work(int worker, Runnable pause) {
        for (int number = 0; number < 3; number++) {
            Step step = new Step();
            step.begin();
            pause.run();
            step.worker = worker;
            step.number = number;
            step.task = pause.getClass();
            step.owner = pause.toString();
            step.address = System.nanoTime();
            step.commit();
        }
    }

    public static void main(String[] args) throws Exception {
        try (Recording recording = new Recording()) {
            recording.start();
            Runnable pause = () -> java.util.concurrent.locks.LockSupport.parkNanos((long) (Math.random() * 5e6));
            List<Thread> threads = new ArrayList<>();
            for (int nth = 0; nth < 4; nth++) {
                int worker = nth;
                threads.add((int) (Math.random() * (nth + 1)), new Thread(() -> work(worker, pause)));
            }
            threads.forEach(Thread::start);
            for (Thread thread : threads) thread.join();
            recording.dump(Paths.get(args[0]));
        }
    }
}
