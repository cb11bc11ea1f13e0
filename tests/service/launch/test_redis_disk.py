"""The private Redis's log as a power cut leaves it."""

import os
import re
import shutil
import subprocess

import pytest

from benchmarks.harness import COMMAND, Service
from benchmarks.traffic import long_job, small_job, submit

HALF_A_COMMAND = b"*4\r\n$4\r\nHSET\r\n$8\r\ndm:stats\r\n$9\r\nsubm"
WHOLE_COMMAND = b"*3\r\n$3\r\nSET\r\n$1\r\na\r\n$1\r\nb\r\n"
TAILS = {
    "zeros": bytes(4096),
    "torn": HALF_A_COMMAND,
    "torn, then zeros": b"*1\r\n$5\r\nMULTI\r\n" + WHOLE_COMMAND + HALF_A_COMMAND + bytes(4096),
    "a hole": bytes(4096) + WHOLE_COMMAND,
    "other bytes": bytes(range(256)),
}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("power-cut"), workers=0) as running:
        yield running


@pytest.mark.parametrize("name", TAILS)
def test_the_service_starts_with_every_accepted_job(service, name):
    submit(service, small_job())
    before = service.client.get("/v1/jobs").json()
    service.kill()
    (log,) = service.folder.glob("redis/appendonlydir/*.incr.aof")
    with log.open("ab") as file:
        file.write(TAILS[name])
    service.start()
    assert service.client.get("/v1/jobs").json() == before


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace on PATH")
def test_a_202_is_sent_only_after_the_table_and_the_record_are_synced(tmp_path):
    trace = tmp_path / "trace"
    options = ["-f", "--seccomp-bpf", "-y", "-s", "20", "-e", "trace=fsync,write,writev,sendto"]
    if subprocess.run(["strace", "-o", os.devnull, "true"]).returncode:
        pytest.skip("needs the right to trace a process")
    service = Service(tmp_path, workers=0, command=["strace", *options, "-o", trace, *COMMAND])
    try:
        service.start()
        submit(service, long_job())
    finally:
        service.children()[0].terminate()
        service.process.wait(30)
        service.client.close()
    calls = trace.read_text().partition("HTTP/1.1 202")[0]
    _, after = re.split(r"fsync\(\d+<[^>]*table\.0>", calls)
    assert "HTTP/1.1 202" in trace.read_text()
    # The thread that submits the job syncs the log after it has had Redis write the record.
    thread = re.findall(r"(\d+) +sendto\(.*MULTI", after)[-1]
    assert re.search(rf"{thread} +fsync\(\d+<[^>]*incr\.aof>", after.rpartition("MULTI")[2])
