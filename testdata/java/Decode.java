import java.nio.file.Paths;
import jdk.jfr.consumer.RecordingFile;

/** Usage: Decode FILE.jfr... What the JDK's reader takes to decode every event and constant: the benchmark's peer. */
public class Decode {
    public static void main(String[] args) throws Exception {
        for (String file : args) {
            try (RecordingFile recording = new RecordingFile(Paths.get(file))) {
                while (recording.hasMoreEvents()) recording.readEvent();
            }
        }
    }
}
