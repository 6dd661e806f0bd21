"""Work that is shared among forks ends as it would in one process."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def output_of(code):
    """Runs in a process of its own, since a process with threads does not fork."""
    prelude = (
        "import os, time\nfrom evomlp.system.forking import map_by_forking\nparent = os.getpid()\n"
    )
    process = subprocess.run([sys.executable, "-c", prelude + code], capture_output=True, text=True)
    return process.stdout.strip(), process.stderr


def test_results_come_in_order_from_several_processes():
    code = """
def square(x):
    time.sleep(0.2)
    return x * x, os.getpid(), bytes(10**6)
results = map_by_forking(square, range(7), jobs=3)
print([square for square, _, _ in results], len({pid for _, pid, _ in results}) > 1)"""
    assert output_of(code) == ("[0, 1, 4, 9, 16, 25, 36] True", "")


def test_the_share_of_a_copy_that_dies_is_done_again():
    code = """
def only_in_the_parent(x):
    time.sleep(0.2)
    return x if os.getpid() == parent else os._exit(1)
print(map_by_forking(only_in_the_parent, [1, 2], 2))"""
    assert output_of(code)[0] == "[1, 2]"


def test_an_error_in_a_copy_is_raised_once_and_no_copy_is_left():
    code = """
import psutil
try:
    map_by_forking(lambda x: time.sleep(0.2) or 1 / x, [1, 0], 2)
except ZeroDivisionError:
    print("raised", psutil.Process().children())"""
    assert output_of(code) == ("raised []", "")


def test_a_process_with_another_thread_does_not_fork():
    code = """
import threading
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(map_by_forking(lambda x: os.getpid() == parent, [1, 2], 2))"""
    assert output_of(code)[0] == "[True, True]"
