import subprocess

from fastmeta.experiments import warmup


def test_parts_are_distributed_over_subprocesses_that_succeed(monkeypatch):
    processes, create_process = [], subprocess.Popen

    def record_process(*arguments, **options):
        processes.append(create_process(*arguments, **options))
        return processes[-1]

    monkeypatch.setattr(subprocess, "Popen", record_process)
    monkeypatch.setattr(warmup, "resolve_thread_count", lambda n_jobs: n_jobs)
    warmup.compile_in_subprocesses(["br", "scg"], n_jobs=1)
    assert not processes
    warmup.compile_in_subprocesses(["br", "scg"], n_jobs=2)
    assert [(process.args[-1], process.returncode) for process in processes] == [("br", 0), ("scg", 0)]
