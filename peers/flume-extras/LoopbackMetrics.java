import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import javax.management.JMException;
import javax.management.MBeanServer;
import javax.management.ObjectName;
import org.apache.flume.Context;
import org.apache.flume.instrumentation.MonitorService;

/**
 * A monitor that serves the count of events that sinks have committed. Flume's own listens on every address.
 * It asks the channels, since the null and logger sinks do not count.
 */
public class LoopbackMetrics implements MonitorService {
  private int port;
  private HttpServer server;

  @Override public void configure(Context context) {
    port = context.getInteger("port");
  }

  @Override public void start() {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    try {
      server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), port), 0);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
    server.createContext("/metrics", exchange -> {
      byte[] body = ("{\"sinks\":{\"EventDrainSuccessCount\":" + committed() + "}}").getBytes();
      exchange.sendResponseHeaders(200, body.length);
      exchange.getResponseBody().write(body);
      exchange.close();
    });
    server.start();
  }

  @Override public void stop() {
    server.stop(0);
  }

  private static long committed() throws IOException {
    MBeanServer beans = ManagementFactory.getPlatformMBeanServer();
    long sum = 0;
    try {
      for (ObjectName channel : beans.queryNames(new ObjectName("org.apache.flume.channel:*"), null)) {
        sum += (Long) beans.getAttribute(channel, "EventTakeSuccessCount");
      }
    } catch (JMException failure) {
      throw new IOException(failure);
    }
    return sum;
  }
}
