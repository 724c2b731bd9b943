"""The PySpark driver on two executor processes, of which one is killed at its work."""

import json
import os
import random
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pyspark
from harness import Table, tool
from pyarrow import fs
from servers import BUCKET, aws_settings, free_port, minio_server

DRIVER = Path(__file__).parents[2] / "cmd/deltactl/spark/scale_out.py"
FILES, ROWS_PER_FILE = 12, 2000
PATIENCE_SECONDS = 240
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"

# The first task to start writes its files, then holds back its result until it is released.
STALLING_DELTACTL = """#!/bin/sh
if [ "$1 $2" = "task run" ] && mkdir "{home}/first" 2>/dev/null; then
    "{deltactl}" "$@" >"{home}/first/result" || exit
    echo $$ >"{home}/first/pid.new" && mv "{home}/first/pid.new" "{home}/first/pid"
    while [ -d "{home}/first" ] && [ ! -e "{home}/first/released" ]; do sleep 0.1; done
    exit 1
fi
exec "{deltactl}" "$@"
"""


def executor_above(pid, submit):
    """Returns the process id and Spark's id of the executor between a process and our spark-submit."""
    found = []
    while pid != submit.pid:
        assert pid > 1, "the task does not descend from this test's spark-submit"
        line = subprocess.check_output(["ps", "-ww", "-o", "ppid=,args=", "-p", str(pid)], text=True)
        if executor := re.search(r"CoarseGrainedExecutorBackend .*--executor-id (\d+)", line):
            found.append((pid, executor[1]))
        pid = int(line.split()[0])
    (only,) = found
    return only


def start_driver(home, log, settings, *args):
    # Workers write under SPARK_HOME, so the test has one of its own.
    spark_home = home / "spark"
    spark_home.mkdir()
    for name in ("bin", "jars", "python"):
        (spark_home / name).symlink_to(Path(pyspark.__file__).parent / name)
    wrapper = home / "deltactl"
    wrapper.write_text(STALLING_DELTACTL.format(home=home, deltactl=tool("DELTACTL")))
    wrapper.chmod(0o755)
    conf = {
        "spark.ui.enabled": "false",
        "spark.master.rest.enabled": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.local.dir": str(home),
        "spark.driver.extraJavaOptions": QUICK_JVM,
        "spark.executor.extraJavaOptions": QUICK_JVM,
        "spark.scheduler.minRegisteredResourcesRatio": "1",
    } | {f"spark.executorEnv.{name}": value for name, value in settings.items()}
    command = [spark_home / "bin/spark-submit", "--master", "local-cluster[2,1,1024]"]
    command += [f"--conf={key}={value}" for key, value in conf.items()]
    env = {"SPARK_HOME": str(spark_home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_HOSTNAME": "127.0.0.1"}
    env |= {"PYSPARK_PYTHON": sys.executable, "PYSPARK_DRIVER_PYTHON": sys.executable}
    command += [DRIVER, "--deltactl", wrapper, *args]
    return subprocess.Popen(command, cwd=home, env=os.environ | settings | env, stdout=log, stderr=log)


def optimize_and_kill_an_executor(home, table, *args):
    """Returns Spark's output, and its id for the executor that was killed."""
    output, stalled = home / "spark.log", home / "first/pid"
    with output.open("wb") as log:
        submit = start_driver(home, log, table.settings, "optimize", table.url, *args)
    try:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not stalled.exists():
            assert submit.poll() is None, output.read_text()
            assert time.monotonic() < deadline, output.read_text()
            time.sleep(0.1)
        pid, executor = executor_above(int(stalled.read_text()), submit)
        os.kill(pid, signal.SIGKILL)
        assert submit.wait(PATIENCE_SECONDS) == 0, output.read_text()
        return output.read_text(), executor
    finally:
        (home / "first").mkdir(exist_ok=True)
        (home / "first/released").touch()
        submit.terminate()
        submit.wait()


def test_distributed_z_order_gives_the_rows_of_a_local_one_though_an_executor_is_killed(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    (tmp_path / "minio").mkdir()
    with minio_server(url, tmp_path / "minio") as files:
        local, spread = (
            Table(f"s3://{path}", fs.SubTreeFileSystem(path, files), settings=aws_settings(url))
            for path in (f"{BUCKET}/local", f"{BUCKET}/spread")
        )
        numbers = random.Random(1)
        for first in range(0, FILES * ROWS_PER_FILE, ROWS_PER_FILE):
            ids = range(first, first + ROWS_PER_FILE)
            text = "id,x,y\n" + "".join(f"{i},{numbers.randrange(1000)},{numbers.randrange(1000)}\n" for i in ids)
            for table in (local, spread):
                table.run("append", "-", stdin=text.encode())
        before = spread.json("describe")
        z_order = ["--zorder", "x,y", "--target-size", "8kb", "--task-size", str(before["sizeInBytes"] // 5)]
        local.run("optimize", *z_order)

        output, executor = optimize_and_kill_an_executor(tmp_path, spread, *z_order)

        assert re.search(rf"Lost task .*ExecutorLostFailure \(executor {executor} ", output), output
        assert set(re.findall(r"Starting task .*executor (\d+)", output)) >= {"0", "1"}, output
        rows = spread.scan()
        assert rows.sort_by("id")["id"].to_pylist() == list(range(FILES * ROWS_PER_FILE))
        assert rows.sort_by("id").equals(local.scan().sort_by("id"))
        assert spread.json("describe")["version"] == before["version"] + 1

        live = spread.json("files")
        lost = json.loads((tmp_path / "first/result").read_text())
        assert len({file["tags"]["ZCUBE_ID"] for file in live}) == lost["count"] > 2
        assert lost["added"]
        assert not {file["path"] for file in lost["added"]} & {file["path"] for file in live}
        assert len(spread.json("files", "--where", "x < 100 AND y < 100")) <= len(live) // 2
        assert spread.run("optimize", *z_order, "--plan") == b""
