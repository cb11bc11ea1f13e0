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


def test_an_exception_is_logged_by_type_and_place_alone():
    said = subprocess.run([sys.executable, "-c", CRASHES], capture_output=True, text=True).stderr
    events = [json.loads(line) for line in said.splitlines()]
    assert [event["error"] for event in events] == ["ValueError"] * 3
    assert events[-1]["at"] == "<string>:13"
    assert "caller" not in said
