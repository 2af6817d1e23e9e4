import subprocess
import sys

SCRIPT = """
import _thread, collections, threading
import numba, numpy as np
import fastmeta._numba

Result = collections.namedtuple("Result", "values")

@numba.njit(nogil=True)
def wait_for_flag(flag):
    while not flag[0]:
        np.random.random()
    return Result(flag)

wait_for_flag(np.ones(1))
flag = np.zeros(1)
threading.Timer(0.1, lambda: (_thread.interrupt_main(), flag.fill(1))).start()
try:
    wait_for_flag(flag)
    threading.Event().wait(10)
except KeyboardInterrupt:
    print("interrupted")
"""


def test_an_interrupt_during_a_kernel_that_returns_a_named_tuple_does_not_crash():
    result = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout.strip()) == (0, "interrupted"), result.stderr
