import java.util.List;
import java.util.Map;
import java.util.Scanner;
import java.util.stream.Collectors;
import org.apache.hadoop.hive.metastore.api.Database;
import org.apache.hadoop.hive.metastore.api.EnvironmentContext;
import org.apache.hadoop.hive.metastore.api.GetTableRequest;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TSocket;

/** Hive's own client. It takes a command on each line, with tabs between the words, and answers on one line. */
class HiveClient {
  public static void main(String[] args) throws Exception {
    TSocket socket = new TSocket("127.0.0.1", Integer.parseInt(args[0]));
    socket.open();
    var client = new ThriftHiveMetastore.Client(new TBinaryProtocol(socket));
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
      String answer;
      try {
        answer = "answer " + run(client, lines.nextLine().split("\t"));
      } catch (Exception e) {
        answer = "failure " + e;
      }
      System.out.println(answer.replace('\n', ' '));
    }
  }

  static String run(ThriftHiveMetastore.Client client, String[] words) throws Exception {
    if (words[0].equals("create-database")) {
      client.create_database(new Database(words[1], "", words[2], Map.of()));
      return "";
    }
    Table table = client.get_table_req(new GetTableRequest(words[1], words[2])).getTable();
    switch (words[0]) {
      case "columns":
        return table.getSd().getCols().stream()
            .map(c -> c.getName() + " " + c.getType() + (c.isSetComment() ? " " + c.getComment() : ""))
            .collect(Collectors.joining(", "));
      case "type":
        return table.getTableType();
      case "get":
        return table.getParameters().get(words[3]);
      case "set":
        table.putToParameters(words[3], words[4]);
        client.alter_table_with_environment_context(words[1], words[2], table, new EnvironmentContext(Map.of()));
        return "";
      case "alter-if":
        var condition = Map.of("expected_parameter_key", words[3], "expected_parameter_value", words[4]);
        client.alter_table_with_environment_context(words[1], words[2], table, new EnvironmentContext(condition));
        return "";
      default:
        throw new IllegalArgumentException(List.of(words).toString());
    }
  }
}
