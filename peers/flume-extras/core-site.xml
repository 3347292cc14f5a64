<!-- Hadoop's zstd and LZO codecs need native libraries, so aircompressor's stand in for them. -->
<configuration>
  <property>
    <name>io.compression.codecs</name>
    <value>io.airlift.compress.zstd.ZstdCodec,io.airlift.compress.lzo.LzoCodec</value>
  </property>
</configuration>
