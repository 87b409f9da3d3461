import io.aeron.ExclusivePublication;
import io.aeron.Image;
import io.aeron.Publication;
import io.aeron.cluster.codecs.CloseReason;
import io.aeron.cluster.service.ClientSession;
import io.aeron.cluster.service.Cluster;
import io.aeron.cluster.service.ClusteredService;
import io.aeron.logbuffer.Header;
import org.agrona.DirectBuffer;
import org.agrona.concurrent.IdleStrategy;

/** Replies with each message. */
final class EchoService implements ClusteredService {
    private IdleStrategy idle;
    private volatile boolean serving;

    /** Whether a client has connected, which means that start-up is over. */
    boolean isServing() {
        return serving;
    }

    @Override
    public void onStart(Cluster cluster, Image snapshot) {
        idle = cluster.idleStrategy();
    }

    @Override
    public void onSessionOpen(ClientSession session, long time) {
        serving = true;
    }

    @Override
    public void onSessionMessage(
            ClientSession session, long time, DirectBuffer buffer, int offset, int length, Header header) {
        while (session != null && shouldRetry(session.offer(buffer, offset, length))) {
            idle.idle();
        }
    }

    private static boolean shouldRetry(long result) {
        return result == Publication.BACK_PRESSURED
                || result == Publication.ADMIN_ACTION
                || result == Publication.NOT_CONNECTED;
    }

    @Override
    public void onSessionClose(ClientSession session, long time, CloseReason reason) {}

    @Override
    public void onTimerEvent(long id, long time) {}

    @Override
    public void onTakeSnapshot(ExclusivePublication snapshot) {}

    @Override
    public void onRoleChange(Cluster.Role role) {
        System.out.println("role: " + role);
    }

    @Override
    public void onTerminate(Cluster cluster) {}
}
