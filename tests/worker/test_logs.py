import json
import subprocess
import sys

CRASHES = """
import logging, threading
from driftmeans.worker.logs import configure_logging
configure_logging("info")
cell = "a caller's " + "value"
try:
    float(cell)
except ValueError:
    logging.getLogger("library").exception("it broke")
thread = threading.Thread(target=float, args=[cell])
thread.start()
thread.join()
float(cell)
"""


def test_an_exception_is_logged_by_type_and_stack_alone():
    said = subprocess.run([sys.executable, "-c", CRASHES], capture_output=True, text=True).stderr
    events = [json.loads(line) for line in said.splitlines()]
    assert [event["error"] for event in events] == ["ValueError"] * 3
    assert events[-1]["stack"] == ["<string>:13 in <module>"]
    assert events[1]["stack"][-1].startswith("threading.py:")
    assert "caller" not in said


def test_the_stack_tells_files_of_one_name_apart_and_follows_causes():
    program = """
from driftmeans.worker.logs import configure_logging
from driftmeans.worker.store.chunking import cut
configure_logging("info")
try:
    list(cut(["a caller's " + "value"], 8))
except TypeError as error:
    raise KeyError from error
"""
    said = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    (cause,) = json.loads(said)["causes"]
    assert cause["error"] == "TypeError"
    assert cause["stack"][-1].startswith("driftmeans/worker/store/chunking.py:")
    assert "caller" not in said
