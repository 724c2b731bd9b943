"""Runs deltactl's optimize, convert or append on a Spark cluster, as one commit.

    spark-submit scale_out.py --deltactl ./deltactl optimize s3://lake/events --zorder a,b --task-size 8gb

The driver plans and commits. Executors get the binary from Spark, and run the tasks.
With the command run, the caller has planned and will commit, as deltactl maintain does.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from pyspark import SparkContext, SparkFiles

# A task of convert reads only a few footers, so several share one process.
CONVERT_TASKS_PER_SLICE = 64

# Every step must reach the table in the same way, so these go to all of them.
SHARED_OPTIONS = [
    "allow-location",
    "billing-project",
    "config",
    "dynamodb-region",
    "dynamodb-table",
    "retry-for",
    "s3-addressing-style",
    "stall-timeout",
]
SHARED_SWITCHES = ["anonymous", "ignore-dynamodb", "requester-pays"]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    """Returns the driver's own arguments, and those that it passes on to the plan."""
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="Other arguments, which follow TABLE, are those of the deltactl command.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--deltactl", default="deltactl", help="the binary, which must suit driver and executors")
    parser.add_argument("--slices", type=int, help="how many Spark tasks share the plan's tasks")
    parser.add_argument("--memory", default="2gb", help="what each task may use, outside the JVM's heap")
    parser.add_argument("--format", default="table", choices=["table", "json", "jsonl"], help="of the commit's result")
    parser.add_argument("--tasks", type=Path, help="for run: the file that holds the plan")
    parser.add_argument("--results", type=Path, help="for run: the file to write the results to")
    for name in SHARED_OPTIONS:
        parser.add_argument(f"--{name}", dest=name, action="append", default=[], help="as for deltactl")
    for name in SHARED_SWITCHES:
        parser.add_argument(f"--{name}", dest=name, action="store_true", help="as for deltactl")
    parser.add_argument("command", choices=["optimize", "convert", "append", "run"])
    parser.add_argument("table", metavar="TABLE")
    arguments, rest = parser.parse_known_args()
    if arguments.slices is not None and arguments.slices < 1:
        parser.error("--slices must be at least 1")
    if any((file is None) == (arguments.command == "run") for file in (arguments.tasks, arguments.results)):
        parser.error("run needs --tasks and --results, and no other command takes them")
    if "--dry-run" in rest or "--dry-run=true" in rest:
        parser.error("--dry-run needs no cluster: give it to deltactl itself")
    binary = shutil.which(arguments.deltactl)
    if binary is None:
        parser.error(f"{arguments.deltactl} is not a program: name the binary with --deltactl")
    arguments.deltactl = str(Path(binary).absolute())
    return arguments, rest


def run_slice(binary_name: str, arguments: list[str], tasks: Iterable[bytes]) -> list[bytes]:
    """Runs on an executor. An exception makes Spark try the slice again."""
    command = [SparkFiles.get(binary_name), "task", "run", *arguments]
    done = subprocess.run(command, input=b"\n".join(tasks), capture_output=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"status {done.returncode}: {done.stderr.decode(errors='replace')}")
    sys.stderr.write(done.stderr.decode(errors="replace"))
    return done.stdout.splitlines()


def main() -> int:
    arguments, rest = parse_arguments()
    given = vars(arguments)
    table = [arguments.table, *(f"--{name}" for name in SHARED_SWITCHES if given[name])]
    table += [f"--{name}={value}" for name in SHARED_OPTIONS for value in given[name]]

    if arguments.command == "run":
        tasks = arguments.tasks.read_bytes().splitlines()
    else:
        plan_command = [arguments.deltactl, arguments.command, "--plan", *table, *rest]
        plan = subprocess.run(plan_command, stdout=subprocess.PIPE, check=False)
        if plan.returncode != 0:
            return plan.returncode
        tasks = plan.stdout.splitlines()
    if not tasks:
        print("The plan has no tasks.", file=sys.stderr)
        return 0

    with SparkContext(appName=f"deltactl {arguments.command}") as spark:
        slices = len(tasks)
        if arguments.command == "convert":
            slices = max(spark.defaultParallelism, len(tasks) // CONVERT_TASKS_PER_SLICE)
        spark.addFile(arguments.deltactl)
        run = partial(run_slice, Path(arguments.deltactl).name, [*table, "--memory", arguments.memory])
        results = spark.parallelize(tasks, min(arguments.slices or slices, len(tasks))).mapPartitions(run).collect()
        if arguments.command == "run":
            arguments.results.write_bytes(b"\n".join(results))
            return 0
        commit = [arguments.deltactl, "task", "commit", *table, "--format", arguments.format]
        return subprocess.run(commit, input=b"\n".join(results), check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
