import io.aeron.Aeron;
import io.aeron.cluster.client.AeronCluster;
import io.aeron.cluster.client.EgressListener;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import io.aeron.logbuffer.Header;
import java.nio.ByteBuffer;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.AgentInvoker;
import org.agrona.concurrent.IdleStrategy;
import org.agrona.concurrent.NoOpLock;
import org.agrona.concurrent.SleepingMillisIdleStrategy;
import org.agrona.concurrent.UnsafeBuffer;

/** One session and its media driver, on one thread. It sends random messages and checks every reply. */
final class Session implements EgressListener {
    private static final int POOL_SIZE = 1 << 20;
    private static final int EGRESS_POLLS = 400;

    private final UnsafeBuffer pool = new UnsafeBuffer(ByteBuffer.allocateDirect(2 * POOL_SIZE));
    private final IdleStrategy idle = Settings.newIdleStrategy();
    private final AgentInvoker driver;
    private final AgentInvoker conductor;
    private final AeronCluster cluster;
    private int size;
    private long sent;
    private long answered;
    private long wrong;
    private Runnable onReply;

    Session(String driverDir, String ingressEndpoints) {
        byte[] random = new byte[pool.capacity()];
        new Random().nextBytes(random);
        pool.putBytes(0, random);

        driver = MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(driverDir)
                .threadingMode(ThreadingMode.INVOKER)).sharedAgentInvoker();
        Aeron aeron = Aeron.connect(new Aeron.Context()
                .aeronDirectoryName(driverDir)
                .useConductorAgentInvoker(true)
                .driverAgentInvoker(driver)
                .clientLock(NoOpLock.INSTANCE));
        conductor = aeron.conductorAgentInvoker();
        cluster = AeronCluster.connect(new AeronCluster.Context()
                .aeron(aeron)
                .agentInvoker(driver)
                .idleStrategy(new SleepingMillisIdleStrategy(1))
                .egressListener(this)
                .isIngressExclusive(true)
                .messageTimeoutNs(TimeUnit.SECONDS.toNanos(30))
                .ingressChannel("aeron:udp?" + Settings.LOOPBACK)
                .ingressEndpoints(ingressEndpoints)
                .egressChannel("aeron:udp?endpoint=127.0.0.1:0"));
    }

    /** Starts a series of messages whose size is a multiple of 8. None may be in flight. */
    void begin(int size, Runnable onReply) {
        this.size = size;
        this.onReply = onReply;
        sent = 0;
        answered = 0;
    }

    long sent() {
        return sent;
    }

    long inFlight() {
        return sent - answered;
    }

    int leader() {
        return cluster.leaderMemberId();
    }

    /** Sends the next message, unless there is back pressure. */
    boolean trySend() {
        if (cluster.offer(pool, startOf(sent), size) < 0) {
            return false;
        }
        sent++;
        return true;
    }

    void keepAlive() {
        cluster.sendKeepAlive();
        poll(1);
    }

    /** Runs the driver and takes replies. It idles if neither it nor the caller had work. */
    void poll(int callersWork) {
        int work = callersWork + conductor.invoke();
        for (int i = 0, done; i < Settings.DRIVER_CYCLES && (done = driver.invoke()) > 0; i++) {
            work += done;
        }
        for (int i = 0, done; i < EGRESS_POLLS && (done = cluster.pollEgress()) > 0; i++) {
            work += done;
        }
        if (wrong > 0) {
            throw new IllegalStateException(wrong + " replies differ from their messages");
        }
        idle.idle(work);
    }

    @Override
    public void onMessage(long sessionId, long time, DirectBuffer reply, int offset, int length, Header header) {
        int start = startOf(answered++);
        long difference = length ^ size;
        for (int i = 0; i < size && length == size; i += Long.BYTES) {
            difference |= reply.getLong(offset + i) ^ pool.getLong(start + i);
        }
        if (difference != 0) {
            wrong++;
        }
        if (onReply != null) {
            onReply.run();
        }
    }

    private int startOf(long message) {
        return (int) (message * (size | 1)) & (POOL_SIZE - 1);
    }
}
