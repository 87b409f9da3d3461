import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * The client process. It answers each line of its input with a line of numbers, and exits when
 * its input ends.
 *
 * <p>Arguments: ingress endpoints, its own driver directory, then each member's.
 */
final class Client {
    public static void main(String[] args) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        PrintStream answers = System.out;
        System.setOut(System.err); // Aeron prints warnings
        BlockingQueue<String> commands = new LinkedBlockingQueue<>();
        new Thread(() -> {
            new BufferedReader(new InputStreamReader(System.in)).lines().forEach(commands::add);
            Runtime.getRuntime().halt(0);
        }).start();

        Session session = new Session(args[1], args[0]);
        Workloads workloads = new Workloads(session, new Recordings(List.of(args).subList(2, args.length)));
        while (true) {
            String command = commands.poll(100, TimeUnit.MILLISECONDS);
            if (command == null) {
                session.keepAlive();
                continue;
            }
            Scanner words = new Scanner(command);
            answers.println(switch (words.next()) {
                case "leader" -> String.valueOf(session.leader());
                case "flood" -> workloads.flood(words.nextLong(), words.nextInt(), words.nextLong());
                case "lone" -> workloads.lone(words.nextLong(), words.nextInt());
                case "paced" -> workloads.paced(words.nextLong(), words.nextInt(), words.nextLong());
                default -> throw new IllegalArgumentException(command);
            });
        }
    }
}
