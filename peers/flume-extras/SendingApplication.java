import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.flume.Event;
import org.apache.flume.EventDeliveryException;
import org.apache.flume.agent.embedded.EmbeddedAgent;
import org.apache.flume.api.RpcClientFactory;
import org.apache.flume.event.EventBuilder;

/** Sends a file's lines over and over through Flume's library. Arguments: client|embedded PORT FILE BATCH */
public class SendingApplication {
  interface Send {
    void all(List<Event> events) throws EventDeliveryException;
  }

  public static void main(String[] args) throws Exception {
    int size = Integer.parseInt(args[3]);
    Send send = args[0].equals("client")
        ? RpcClientFactory.getDefaultInstance("127.0.0.1", Integer.parseInt(args[1]), size)::appendBatch
        : embedded(args[1], size)::putAll;
    List<String> lines = Files.readAllLines(Path.of(args[2]));
    for (long next = 0; ; ) {
      List<Event> events = new ArrayList<>(size);
      while (events.size() < size) events.add(EventBuilder.withBody(lines.get((int) (next++ % lines.size())).getBytes()));
      send.all(events);
    }
  }

  static EmbeddedAgent embedded(String port, int size) {
    EmbeddedAgent agent = new EmbeddedAgent("a1");
    agent.configure(Map.of("channel.type", "memory", "channel.capacity", "" + 20 * size,
        "channel.transactionCapacity", "" + size, "channel.keep-alive", "60", "processor.type", "default",
        "sinks", "k1", "k1.type", "avro", "k1.hostname", "127.0.0.1", "k1.port", port, "k1.batch-size", "" + size));
    agent.start();
    return agent;
  }
}
