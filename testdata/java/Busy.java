import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Paths;
import java.util.*;
import jdk.jfr.*;

/**
 * Usage: Busy OUT.jfr. Records every event of the JVM over three chunks, while it leaks, renames a thread, unloads
 * classes and registers a new event type. The file holds the machine's environment: never commit one.
 */
public class Busy {
    @Name("busy.Late")
    static class Late extends Event {
        int round;
    }

    public static class Unloaded implements Runnable {
        @Override public void run() { Demo.sample(7); }
    }

    static final List<Object> LEAK = new LinkedList<>();

    public static void main(String[] args) throws Exception {
        Map<String, String> settings = new HashMap<>(Configuration.getConfiguration("profile").getSettings());
        settings.replaceAll((key, value) -> key.endsWith("#enabled") ? "true" : value);
        // Nothing else would be left to see.
        for (String flood : new String[] {"CompilerInlining", "CompilerPhase", "ObjectCount", "ObjectCountAfterGC"}) {
            settings.put("jdk." + flood + "#enabled", "false");
        }
        settings.put("jdk.OldObjectSample#cutoff", "infinity");
        try (Recording recording = new Recording(settings)) {
            recording.start();
            for (int round = 0; round < 3; round++) {
                work(round);
                if (round == 0) rotate();
            }
            recording.stop();
            recording.dump(Paths.get(args[0]));
        }
    }

    static void rotate() {
        try (Recording other = new Recording()) {
            other.start();
        }
    }

    static void work(int round) throws Exception {
        Thread.currentThread().setName("main-" + round);
        Awkward.emit();
        Awkward.emitRandom(round == 0 ? 1000 : 0);
        for (int i = 0; i < 200; i++) LEAK.add(new Object[] {new byte[40_000]});
        URL[] path = {Busy.class.getProtectionDomain().getCodeSource().getLocation()};
        try (URLClassLoader loader = new URLClassLoader(path, null)) {
            ((Runnable) loader.loadClass("Busy$Unloaded").getConstructor().newInstance()).run();
        }
        if (round > 0) late(round);
        System.gc();
        Thread.sleep(50);
    }

    static void late(int round) {
        Late event = new Late();
        event.round = round;
        event.commit();
    }
}
