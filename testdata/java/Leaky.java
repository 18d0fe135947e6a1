import jdk.jfr.Event;

/** Repeats in an event of its own what its environment and its arguments give away. */
public class Leaky {
    static class Login extends Event {
        String message;
    }

    public static void main(String[] args) {
        Login login = new Login();
        login.message = System.getenv("USER") + " on " + System.getenv("HOSTNAME") + " with " + System.getenv("API_TOKEN")
                + " and " + System.getProperty("db.password");
        login.commit();
    }
}
