import java.util.ArrayList;
import java.util.List;

/** Usage: ManyClasses COUNT. Keeps so many classes loaded, each of which has run, and prints its resident memory. */
public class ManyClasses {
    public static void main(String[] args) throws Exception {
        byte[] bytes = Churn.payloadBytes();
        List<Class<?>> classes = new ArrayList<>();
        for (int i = 0; i < Integer.parseInt(args[0]); i++) {
            Class<?> type = new Churn.ThrowAwayLoader().define(bytes);
            java.lang.reflect.Method work = type.getDeclaredMethod("work", long.class);
            work.setAccessible(true);
            work.invoke(null, 1L);
            classes.add(type);
        }
        Hello.main(args);
        System.out.println("classes=" + classes.size());
    }
}
