import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import com.networknt.portal.registry.PortalRegistry;
import com.networknt.portal.registry.PortalRegistryConfig;
import com.networknt.portal.registry.client.PortalRegistryClientImpl;
import com.networknt.registry.URL;
import com.networknt.registry.URLImpl;
import java.util.HashMap;
import java.util.Map;
import java.util.Scanner;
import java.util.stream.Collectors;
import org.slf4j.LoggerFactory;

/** Drives light-4j's client by lines of input, and answers each with a line that begins "done:". All else goes to standard error. */
public final class Driver {
    public static void main(String[] args) {
        // The client logs to System.out. The test reads that only while it awaits an answer, and
        // a full pipe would block every thread that logs, those that send heartbeats included.
        var answers = System.out;
        System.setOut(System.err);
        ((Logger) LoggerFactory.getLogger("io.undertow.request.io")).setLevel(Level.INFO); // or one repeated trace buries the rest
        var config = PortalRegistryConfig.load();
        if (!config.getPortalUrl().matches("https://localhost:\\d+")) { // its default is a public host
            throw new IllegalStateException("portalUrl is not on loopback: " + config.getPortalUrl());
        }
        var registry = new PortalRegistry(new URLImpl("light", "localhost", 0, "portal"), new PortalRegistryClientImpl());
        try (var input = new Scanner(System.in)) {
            while (input.hasNextLine()) {
                answers.println("done:" + obey(registry, input.nextLine().split(" ")));
            }
        } catch (RuntimeException e) {
            e.printStackTrace();
        }
        System.exit(0); // the client's threads would keep the process alive
    }

    private static String obey(PortalRegistry registry, String[] words) {
        switch (words[0]) {
            case "register" -> registry.register(orders(words[1]));
            case "unregister" -> registry.unregister(orders(words[1]));
            case "subscribe" -> registry.subscribe(orders("localhost"), null);
            case "heartbeats-on" -> registry.available(null);
            case "heartbeats-off" -> registry.unavailable(null);
            case "discover" -> {
                return registry.discover(orders("localhost")).stream().map(URL::getHost).collect(Collectors.joining(" "));
            }
            default -> throw new IllegalArgumentException(words[0]);
        }
        return "";
    }

    private static URL orders(String host) {
        return new URLImpl("https", host, 8443, "com.example.orders-1.0.0", new HashMap<>(Map.of("environment", "uat")));
    }
}
