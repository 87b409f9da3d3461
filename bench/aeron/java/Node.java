import io.aeron.archive.Archive;
import io.aeron.archive.ArchiveThreadingMode;
import io.aeron.cluster.ConsensusModule;
import io.aeron.cluster.ElectionState;
import io.aeron.cluster.service.ClusteredServiceContainer;
import io.aeron.driver.MediaDriver;
import io.aeron.driver.ThreadingMode;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import org.agrona.concurrent.IdleStrategy;

/**
 * One member. With few cores Aeron is fastest on few threads, so the media driver, the consensus
 * module and perhaps the archive run on the service's thread, from its idle strategy.
 *
 * <p>Arguments: member id, member list, archive endpoint, data directory, driver directory.
 */
final class Node implements IdleStrategy {
    private static final String UDP = "aeron:udp?" + Settings.LOOPBACK;
    private static final String CONTROL = UDP + "|term-length=64k|mtu=1408";

    private final EchoService service = new EchoService();
    private final IdleStrategy idle = Settings.newIdleStrategy();
    private final ConsensusModule.Context consensusContext = new ConsensusModule.Context();
    private GuestAgent driver;
    private GuestAgent archive; // null if it has a thread
    private volatile GuestAgent consensus; // set last

    public static void main(String[] args) throws IOException {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> {
            failure.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        new Thread(() -> new Node().launch(Integer.parseInt(args[0]), args[1], args[2], args[3], args[4])).start();
        System.in.transferTo(OutputStream.nullOutputStream()); // until the harness is gone
        Runtime.getRuntime().halt(0);
    }

    private void launch(int id, String members, String archiveEndpoint, String dataDir, String driverDir) {
        driver = new GuestAgent("driver", MediaDriver.launch(new MediaDriver.Context()
                .aeronDirectoryName(driverDir)
                .threadingMode(ThreadingMode.INVOKER)).sharedAgentInvoker());

        Archive launched = Archive.launch(new Archive.Context()
                .aeronDirectoryName(driverDir)
                .archiveDir(new File(dataDir, "archive"))
                .controlChannel("aeron:udp?endpoint=" + archiveEndpoint)
                .replicationChannel(Settings.ANY_PORT)
                .recordingEventsEnabled(false)
                .idleStrategySupplier(Settings::newIdleStrategy)
                .threadingMode(Settings.ARCHIVE_THREAD ? ArchiveThreadingMode.SHARED : ArchiveThreadingMode.INVOKER));
        archive = Settings.ARCHIVE_THREAD ? null : new GuestAgent("archive", launched.invoker());

        // The container and the consensus module each wait for the other to start.
        File clusterDir = new File(dataDir, "cluster");
        clusterDir.mkdirs(); // or they race to make it, and the loser fails
        new Thread(() -> ClusteredServiceContainer.launch(new ClusteredServiceContainer.Context()
                .aeronDirectoryName(driverDir)
                .clusterDir(clusterDir)
                .clusteredService(service)
                .idleStrategySupplier(() -> this)
                .errorHandler(Throwable::printStackTrace))).start();

        consensus = new GuestAgent("consensus", ConsensusModule.launch(consensusContext
                .aeronDirectoryName(driverDir)
                .clusterDir(clusterDir)
                .clusterMemberId(id)
                .clusterMembers(members)
                // With the default flow control, a slow follower silently drops out.
                .logChannel(UDP + "|fc=min|term-length=" + System.getProperty("aeron.term.buffer.length"))
                .ingressChannel(UDP)
                .egressChannel(UDP)
                .followerCatchupChannel(UDP)
                .consensusChannel(CONTROL)
                .leaderArchiveControlChannel(CONTROL)
                .replicationChannel(Settings.ANY_PORT)
                .idleStrategySupplier(Settings::newIdleStrategy)
                .errorHandler(Throwable::printStackTrace)
                .useAgentInvoker(true)).conductorAgentInvoker());
    }

    private int runGuests() {
        if (consensus == null
                || !service.isServing()
                || consensusContext.electionStateCounter().get() != ElectionState.CLOSED.code()) {
            return 0;
        }
        int work = 0;
        for (int cycle = 0; cycle < Settings.DRIVER_CYCLES; cycle++) {
            int done = driver.takeTurn();
            if (done == 0) {
                break;
            }
            work += done;
        }
        work += consensus.takeTurn();
        if (archive != null) {
            if (work > 0) {
                work += driver.takeTurn(); // send to the followers before writing
            }
            work += archive.takeTurn();
        }
        return work;
    }

    @Override
    public void idle(int work) {
        idle.idle(work + runGuests());
    }

    @Override
    public void idle() {
        idle(0);
    }

    @Override
    public void reset() {
        idle.reset();
    }
}
