"""Running experiments on a Dask cluster."""

import contextlib
from collections.abc import Iterator

lazy import joblib

CONNECT_TIMEOUT = 10  # seconds


@contextlib.contextmanager
def connect_cluster(scheduler: str | None) -> Iterator[None]:
    """In this context, experiments run on the Dask cluster at ``scheduler``, unless that is None."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import CancelledError, Client, KilledWorker
    except ImportError:
        raise ValueError(f"--scheduler {scheduler} needs Dask: pip install 'fastmeta[dask]'.") from None
    try:
        client = Client(scheduler, timeout=CONNECT_TIMEOUT)
    except (OSError, ValueError) as error:
        raise OSError(f"Cannot reach a Dask scheduler at {scheduler}: {error}") from None
    try:
        with client, joblib.parallel_config(backend="dask"):
            yield
    except (CancelledError, KilledWorker) as error:
        raise OSError(
            f"The Dask cluster at {scheduler} failed; --resume DIR would store finished runs. {error}"
        ) from None
