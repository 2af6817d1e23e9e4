import numba

from fastmeta._numba.compile_events import install_compile_listener


def test_the_callback_runs_once_and_only_for_a_compilation():
    events, increment = [], numba.njit(lambda x: x + 1)
    with install_compile_listener(lambda: events.append("cold")):
        assert (increment(1), increment(1.5)) == (2, 2.5)
    with install_compile_listener(lambda: events.append("warm")):
        increment(1)
    assert events == ["cold"]
