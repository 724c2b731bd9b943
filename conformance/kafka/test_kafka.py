"""deltactl ingest against a real broker, with delta-rs reading what lands."""

import random
import signal
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest
from deltalake import DeltaTable
from kafka_broker import ENV, Topic, running_broker

MESSAGES = 1_000_000
SESSION_SECONDS = 2


@pytest.fixture(scope="module")
def broker(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    with running_broker(tmp_path_factory.mktemp("broker")) as address:
        yield address


def column(table: Path, name: str) -> list[object]:
    return sorted(DeltaTable(table).to_pyarrow_table(columns=[name], engine="datafusion")[name].to_pylist())


def test_three_consumers_land_each_message_once(broker: str, tmp_path: Path) -> None:
    topic, table, letters = Topic(broker, "clicks"), tmp_path / "clicks", tmp_path / "letters"
    topic.do("create", 12)
    flags = ["--group", "lake", "--session-timeout", f"{SESSION_SECONDS}s", "--dead-letters", str(letters)]
    command = topic.ingest(table, *flags, "--max-wait", "300ms", "--max-rows", "7000")
    chance, done = random.Random(1), Counter[str]()

    def start() -> subprocess.Popen[bytes]:
        return subprocess.Popen(command, env=ENV, stdout=subprocess.DEVNULL)

    consumers = [start() for _ in range(3)]
    producer = subprocess.Popen(topic.command("trickle", MESSAGES))
    try:
        while producer.poll() is None:
            time.sleep(chance.uniform(0.5, 3))
            assert [consumer.poll() for consumer in consumers] == [None] * 3, "a consumer gave up"
            victim, fate = chance.randrange(3), chance.choice(["kill", "kill", "kill", "leave", "stall"])
            done[fate] += 1
            if fate == "stall":
                # The group expels it, and it wakes with messages that are now another's.
                consumers[victim].send_signal(signal.SIGSTOP)
                time.sleep(2 * SESSION_SECONDS)
                consumers[victim].send_signal(signal.SIGCONT)
                continue
            consumers[victim].send_signal(signal.SIGKILL if fate == "kill" else signal.SIGTERM)
            assert consumers[victim].wait(120) == (-signal.SIGKILL if fate == "kill" else 0)
            consumers[victim] = start()
    finally:
        for process in [producer, *consumers]:
            process.kill()
            process.wait()
    assert producer.returncode == 0
    amid_faults = len(column(table, "id"))
    last = topic.drain(table, *flags)
    assert last.returncode == 0, last.stderr
    print(f"{dict(done)}; {amid_faults} rows landed amid them; {DeltaTable(table).version()} commits")

    assert amid_faults > MESSAGES // 4
    assert column(table, "id") == list(range(MESSAGES))
    assert column(letters, "value") == sorted(f"bad {first}".encode() for first in range(0, MESSAGES, 10_000))


def test_a_gap_and_a_new_topic_of_the_same_name_are_refused(broker: str, tmp_path: Path) -> None:
    topic, table = Topic(broker, "short"), tmp_path / "short"
    topic.do("create", 1)
    topic.do("fill", 3)
    assert topic.drain(table).returncode == 0
    topic.do("fill", 5)
    topic.do("drop", 6)
    assert "partition 0: Kafka has dropped the offsets 3 to 5" in topic.drain(table).stderr
    assert topic.drain(table, "--skip-gaps").returncode == 0
    topic.do("delete")
    topic.do("create", 1)
    topic.do("fill", 20)
    assert "deleted and made again" in topic.drain(table).stderr
    assert column(table, "id") == [0, 1, 2, 3, 4]
