import java.io.OutputStream;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import javax.tools.ToolProvider;
import jfrtool.Profiler;

/**
 * A real program to profile: javac, on one file over and over.
 *
 * <pre>
 * Compile SOURCE SECONDS           for so much CPU time
 * Compile SOURCE 0 COUNT FOLDER    while the agent makes so many short recordings
 * </pre>
 */
public class Compile {
    static volatile boolean isRecording;

    public static void main(String[] args) throws Exception {
        isRecording = args.length > 2;
        if (isRecording) {
            Path folder = Files.createDirectories(Path.of(args[3]));
            new Thread(() -> record(Integer.parseInt(args[2]), folder)).start();
        }
        Path classes = Files.createTempDirectory("classes");
        long nanos = Long.parseLong(args[1]) * 1_000_000_000;
        while (isRecording || ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() < nanos) {
            OutputStream silence = OutputStream.nullOutputStream();
            if (ToolProvider.getSystemJavaCompiler().run(null, silence, silence, "-d", classes.toString(), args[0]) != 0) {
                throw new IllegalStateException(args[0] + " does not compile");
            }
        }
        try (var files = Files.list(classes)) {
            files.forEach(file -> file.toFile().delete());
        }
        Files.delete(classes);
    }

    static void record(int count, Path folder) {
        try {
            for (int i = 0; i < count; i++) {
                Profiler.start("cpu=1ms,schema=jdk,file=" + folder.resolve(String.format("%04d.jfr", i)));
                Thread.sleep(i % 50 == 0 ? 100 : 15);
                Profiler.stop();
            }
        } catch (InterruptedException unexpected) {
            throw new IllegalStateException(unexpected);
        } finally {
            isRecording = false;
        }
    }
}
