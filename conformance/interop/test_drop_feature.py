"""delta-rs takes a table that it refused, once the features that it lacks are dropped."""

import pyarrow as pa
import pytest
from harness import Table, by_id
from pyarrow import fs


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_delta_rs_reads_and_writes_what_it_refused(tmp_path):
    table = Table(str(tmp_path), fs.SubTreeFileSystem(str(tmp_path), fs.LocalFileSystem()))
    switches = ["enableDeletionVectors", "enableTypeWidening", "enableRowTracking", "enableInCommitTimestamps"]
    flags = [f"--property=delta.{switch}=true" for switch in switches]
    flags += ["--property=delta.columnMapping.mode=id", "--property=delta.checkpointPolicy=v2", "--partition-by=p"]
    table.run("create", "--schema", "id INT, old STRING, p DECIMAL(3,1)", *flags)
    table.run("append", "-", stdin=b"id,old,p\n1,a,1.5\n2,b,1.5\n3,c,2.5\n")
    table.run("delete", "--where", "id = 1")
    table.run("alter", "rename-column", "old", "name")
    table.run("alter", "set-type", "id", "BIGINT")
    table.run("alter", "set-type", "p", "DECIMAL(5,2)")
    table.run("checkpoint")
    rows = table.scan()

    with pytest.raises(Exception, match=r"parse value '\d\.5' as 'decimal\(5,2\)'"):
        table.delta_rs().to_pyarrow_table()
    table.run("alter", "drop-feature", "typeWidening")
    for feature in ("v2Checkpoint", "deletionVectors", "columnMapping"):
        with pytest.raises(Exception, match=r"(?i)unsupported|not support"):
            table.delta_rs().to_pyarrow_table()
        table.run("alter", "drop-feature", feature)
    assert table.delta_rs().protocol().min_reader_version == 1
    assert by_id(table.delta_rs().to_pyarrow_table()) == by_id(table.delta_rs_scan()) == by_id(rows)

    for feature in ("rowTracking", "domainMetadata", "inCommitTimestamp"):
        table.run("alter", "drop-feature", feature)
    table.delta_rs_append(rows)
    table.delta_rs().create_checkpoint()
    assert by_id(table.scan()) == by_id(pa.concat_tables([rows, rows]))
