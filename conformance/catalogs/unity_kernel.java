import io.delta.kernel.DataWriteContext;
import io.delta.kernel.Operation;
import io.delta.kernel.Scan;
import io.delta.kernel.Snapshot;
import io.delta.kernel.Transaction;
import io.delta.kernel.commit.CommitFailedException;
import io.delta.kernel.data.ColumnVector;
import io.delta.kernel.data.FilteredColumnarBatch;
import io.delta.kernel.data.Row;
import io.delta.kernel.defaults.engine.DefaultEngine;
import io.delta.kernel.defaults.internal.data.DefaultColumnarBatch;
import io.delta.kernel.engine.Engine;
import io.delta.kernel.engine.FileReadResult;
import io.delta.kernel.exceptions.ConcurrentWriteException;
import io.delta.kernel.internal.InternalScanFileUtils;
import io.delta.kernel.internal.data.ScanStateRow;
import io.delta.kernel.internal.util.Utils;
import io.delta.kernel.internal.util.VectorUtils;
import io.delta.kernel.types.LongType;
import io.delta.kernel.types.StructType;
import io.delta.kernel.unitycatalog.UCCatalogManagedClient;
import io.delta.kernel.unitycatalog.UCTableIdentifier;
import io.delta.kernel.utils.CloseableIterable;
import io.delta.storage.commit.TableIdentifier;
import io.delta.storage.commit.uccommitcoordinator.UCDeltaTokenBasedRestClient;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;

/**
 * Delta Kernel as a client of Unity Catalog, for tables in main.sales with the one column id.
 * Each line of input is "create TABLE", "append TABLE ID" or "read TABLE", and gets a line that starts with "= ".
 */
class UnityKernel {
  private static final StructType COLUMNS = new StructType().add("id", LongType.LONG);

  private final Engine engine = DefaultEngine.create(new Configuration());
  private final UCDeltaTokenBasedRestClient server;
  private final UCCatalogManagedClient tables;

  UnityKernel(String url) {
    server = new UCDeltaTokenBasedRestClient(Map.of("uri", url, "auth.type", "static", "auth.token", "dummy"), Configuration::new);
    tables = new UCCatalogManagedClient(server);
  }

  public static void main(String[] args) throws Exception {
    UnityKernel kernel = new UnityKernel(args[0]);
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = input.readLine()) != null; ) {
      String[] words = line.split(" ");
      try {
        System.out.println("= " + switch (words[0]) {
          case "create" -> kernel.create(words[1]);
          case "append" -> kernel.append(words[1], Long.parseLong(words[2]));
          default -> kernel.read(words[1]);
        });
      } catch (Exception failure) {
        failure.printStackTrace();
        System.out.println("= failed: " + failure.toString().replace('\n', ' '));
      }
    }
  }

  private long create(String table) throws Exception {
    var staged = server.createStagingTable(new TableIdentifier("main", "sales", table));
    var name = new UCTableIdentifier("main", "sales", table);
    Map<String, String> properties = new HashMap<>(staged.getRequiredProperties());
    staged.getRequiredProtocol().getWriterFeatures().forEach(feature -> properties.put("delta.feature." + feature, "supported"));
    return tables.buildCreateTableTransaction(staged.getTableId().toString(), staged.getLocation(), COLUMNS, "kernel", name)
        .withTableProperties(properties).build(engine).commit(engine, CloseableIterable.emptyIterable()).getVersion();
  }

  private Snapshot latest(String table) throws Exception {
    var entry = server.loadTable(new TableIdentifier("main", "sales", table));
    var name = new UCTableIdentifier("main", "sales", table);
    return tables.loadSnapshot(engine, entry.getTableId().toString(), entry.getLocation(), name, Optional.empty(), Optional.empty());
  }

  private long append(String table, long id) throws Exception {
    List<Row> added = null;
    while (true) {
      Transaction transaction = latest(table).buildUpdateTableTransaction("kernel", Operation.WRITE).withMaxRetries(0).build(engine);
      if (added == null) {
        added = write(transaction, id);
      }
      try {
        var result = transaction.commit(engine, CloseableIterable.inMemoryIterable(Utils.toCloseableIterator(added.iterator())));
        result.getPostCommitSnapshot().orElseThrow().publish(engine);
        return result.getVersion();
      } catch (RuntimeException failure) {
        if (!isLostRace(failure)) {
          throw failure;
        }
      }
    }
  }

  private static boolean isLostRace(Throwable failure) {
    return failure != null && (failure instanceof ConcurrentWriteException
        || failure instanceof CommitFailedException refusal && refusal.isConflict()
        || isLostRace(failure.getCause()));
  }

  private List<Row> write(Transaction transaction, long id) throws Exception {
    Row state = transaction.getTransactionState(engine);
    ColumnVector[] columns = {VectorUtils.buildColumnVector(List.of(id), LongType.LONG)};
    var batch = new FilteredColumnarBatch(new DefaultColumnarBatch(1, COLUMNS, columns), Optional.empty());
    var physical = Transaction.transformLogicalData(engine, state, Utils.singletonCloseableIterator(batch), Map.of());
    DataWriteContext target = Transaction.getWriteContext(engine, state, Map.of());
    var files = engine.getParquetHandler().writeParquetFiles(target.getTargetDirectory(), physical, target.getStatisticsColumns());
    return Transaction.generateAppendActions(engine, state, files, target).toInMemoryList();
  }

  private List<Long> read(String table) throws Exception {
    Scan scan = latest(table).getScanBuilder().build();
    Row state = scan.getScanState(engine);
    List<Long> ids = new ArrayList<>();
    for (FilteredColumnarBatch files : scan.getScanFiles(engine).toInMemoryList()) {
      for (Row file : files.getRows().toInMemoryList()) {
        var status = Utils.singletonCloseableIterator(InternalScanFileUtils.getAddFileStatus(file));
        var physical = engine.getParquetHandler()
            .readParquetFiles(status, ScanStateRow.getPhysicalDataReadSchema(state), Optional.empty()).map(FileReadResult::getData);
        for (FilteredColumnarBatch batch : Scan.transformPhysicalData(engine, state, file, physical).toInMemoryList()) {
          batch.getRows().forEachRemaining(row -> ids.add(row.getLong(0)));
        }
      }
    }
    ids.sort(null);
    return ids;
  }
}
