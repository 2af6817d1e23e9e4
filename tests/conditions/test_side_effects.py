from pathlib import Path

from tests.conditions.long_calls import LONG_CALLS


def test_sigint_ends_every_long_call_and_its_threads(start_script):
    code = f"""
    import sys
    sys.path.append({str(Path(__file__).parents[2])!r})
    from tests.conditions.long_calls import LONG_CALLS, measure_interrupt_latency

    for name in LONG_CALLS:
        measure_interrupt_latency(name)
        print(name)
    """
    assert start_script(code)().splitlines() == list(LONG_CALLS)


def test_the_library_does_not_modify_global_state(start_script):
    code = """
    import gc, logging, os, pickle, random, signal, warnings
    import matplotlib, numba, numpy as np, pandas, scipy.stats, sklearn.model_selection
    from threadpoolctl import threadpool_info

    def capture_state():
        return {
            "random": pickle.dumps((random.getstate(), np.random.get_state())),
            "logging": (logging.root.level, list(logging.root.handlers)),
            "threads": numba.get_num_threads(),
            "native": sorted((pool["filepath"], pool["num_threads"]) for pool in threadpool_info()),
            "directory": (os.getcwd(), os.listdir()),
            "others": (dict(os.environ), np.geterr(), gc.get_threshold(), signal.getsignal(signal.SIGINT)),
            "plots": matplotlib.rcParams.copy(),
        }

    capture_state()
    initial_state = capture_state()
    import fastmeta

    days = fastmeta.air.simulated_city(80)
    task = fastmeta.air.tasks.next_day(days)
    models = {"a": fastmeta.GABP(generations=2), "b": fastmeta.DBOLSSVM(generations=2), "c": fastmeta.MLR()}
    fastmeta.compare(models, task.X, task.y, runs=2, n_jobs=2)
    fastmeta.benchmark(["ga"], ["F1"], dim=2, runs=2, max_evals=100, n_jobs=2)
    fastmeta.air.Forecaster(1).fit(days).predict(days)
    print([name for name, value in capture_state().items() if value != initial_state[name]])
    """
    assert start_script(code)() == "[]"
