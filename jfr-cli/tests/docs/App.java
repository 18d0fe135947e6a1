/** The docs' app.jar. It allocates for a moment; with an argument, it then says so and waits for its input to end. */
public class App {
    static volatile Object sink;

    public static void main(String[] args) throws Exception {
        for (long round = 0; round < 3_000_000; round++) sink = new byte[16];
        if (args.length > 0) {
            System.out.println("ready");
            System.in.read();
        }
    }
}
