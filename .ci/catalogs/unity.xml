<!-- Unity Catalog's server. Armeria is pinned to the newest versions that install. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId>
  <artifactId>unity</artifactId>
  <version>1</version>
  <dependencyManagement>
    <dependencies>
      <dependency><groupId>com.linecorp.armeria</groupId><artifactId>armeria</artifactId><version>1.40.0</version></dependency>
      <dependency><groupId>com.linecorp.armeria</groupId><artifactId>armeria-prometheus1</artifactId><version>1.36.0</version></dependency>
    </dependencies>
  </dependencyManagement>
  <dependencies>
    <dependency><groupId>io.unitycatalog</groupId><artifactId>unitycatalog-server</artifactId><version>0.8.0</version></dependency>
  </dependencies>
</project>
