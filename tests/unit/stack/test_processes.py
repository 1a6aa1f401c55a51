import signal
import subprocess
import sys
import time

import psutil
import pytest

from blocktag_services.stack.processes import Child, StackError, free_ports

PARENT = """
import time
from blocktag_services.stack.processes import Child
child = Child("sleeper", ["sleep", "600"])
child.start()
print(child.pid, flush=True)
time.sleep(600)
"""


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_child_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT], stdout=subprocess.PIPE) as parent:
        child = psutil.Process(int(parent.stdout.readline()))
        assert not has_ended(child)
        parent.kill()
    deadline = time.monotonic() + 10
    while not has_ended(child):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_stopping_leaves_no_process_behind():
    before = set(psutil.Process().children())
    child = Child("sleeper", ["sleep", "600"])
    child.start()
    assert child.stop() == -signal.SIGTERM
    assert set(psutil.Process().children()) == before


def test_a_program_that_ends_early_is_reported_with_its_log(tmp_path):
    child = Child("Broken", ["sh", "-c", "echo no luck"], log=tmp_path / "broken.log")
    child.start()
    with pytest.raises(StackError, match=r"Broken did not start.*broken\.log"):
        child.wait_until(lambda: False)
    assert child.log.read_text() == "no luck\n"


def test_free_ports_are_distinct():
    assert len(set(free_ports(50))) == 50
