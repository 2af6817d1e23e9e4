import time

import pytest

from fastmeta._utils.deadline import call_with_deadline
from fastmeta._utils.thread_pool import ThreadPool, raise_if_cancelled


def loop_until_cancelled(_=None):
    while True:
        raise_if_cancelled()
        time.sleep(0.001)


def loop_in_pool():
    with ThreadPool(2) as pool:
        pool.map(loop_until_cancelled, range(2))


@pytest.mark.parametrize("function", [loop_until_cancelled, loop_in_pool])
def test_a_deadline_ends_only_its_own_call(function):
    with pytest.raises(TimeoutError):
        call_with_deadline(function, time.monotonic() + 0.01)
    assert call_with_deadline(lambda: raise_if_cancelled() or "result", time.monotonic() + 600) == "result"


def test_an_inner_call_does_not_absorb_an_outer_deadline():
    def catch_inner_timeout():
        try:
            call_with_deadline(loop_until_cancelled, time.monotonic() + 600)
        except TimeoutError:
            pytest.fail("The inner deadline has not passed.")

    with pytest.raises(TimeoutError):
        call_with_deadline(catch_inner_timeout, time.monotonic() + 0.01)
