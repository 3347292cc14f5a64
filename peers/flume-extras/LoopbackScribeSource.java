package org.apache.flume.source.scribe;

import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.flume.Context;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.server.THsHaServer;
import org.apache.thrift.transport.TNonblockingServerSocket;
import org.apache.thrift.transport.TTransportException;

/** Flume's Scribe source listens on every address. This serves its receiver on loopback, with the same kind of server. */
public class LoopbackScribeSource extends ScribeSource {
  private InetSocketAddress address;
  private THsHaServer server;

  @Override public void configure(Context context) {
    super.configure(context);
    address = new InetSocketAddress(InetAddress.getLoopbackAddress(), context.getInteger("port"));
  }

  @Override public void start() {
    if (server != null) return;
    try {
      server = new THsHaServer(new THsHaServer.Args(new TNonblockingServerSocket(address))
          .processor(new Scribe.Processor<>(new Receiver()))
          .protocolFactory(new TBinaryProtocol.Factory(false, false)));
    } catch (TTransportException failure) {
      throw new IllegalStateException(failure);
    }
    new Thread(server::serve).start();
  }
}
