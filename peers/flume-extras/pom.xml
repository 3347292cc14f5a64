<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>peers</groupId>
  <artifactId>flume-extras</artifactId>
  <version>1</version>
  <!-- What the benchmark's survey adds to Flume's class path. -->
  <dependencies>
    <dependency><groupId>org.apache.flume</groupId><artifactId>flume-ng-embedded-agent</artifactId><version>1.11.0</version></dependency>
    <dependency>
      <groupId>org.apache.flume.flume-ng-sinks</groupId><artifactId>flume-ng-morphline-solr-sink</artifactId><version>1.11.0</version>
      <exclusions><exclusion><groupId>*</groupId><artifactId>*</artifactId></exclusion></exclusions>
    </dependency>
    <dependency><groupId>org.apache.flume.flume-ng-sources</groupId><artifactId>flume-scribe-source</artifactId><version>1.11.0</version></dependency>
    <dependency><groupId>io.airlift</groupId><artifactId>aircompressor</artifactId><version>0.27</version></dependency>
  </dependencies>
</project>
