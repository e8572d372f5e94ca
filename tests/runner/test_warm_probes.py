import os

from support import eventually

from pixelfault.runner.job import Job


def test_one_import_serves_many_jobs(runner, environment, script):
    job = Job(
        script("import os, sys; print(os.getppid(), 'PIL.Image' in sys.modules)"),
        preload=("PIL.Image",),
    )
    first, second = (runner.run(environment, job) for _ in range(2))
    assert first.warm
    assert first.stdout == second.stdout
    assert first.stdout.endswith("True\n")


def test_jobs_share_no_state_and_no_random_numbers(runner, environment, script):
    path = script("""
        import numpy
        assert not hasattr(numpy, "mark")
        numpy.mark = True
        print(numpy.random.random())
    """)
    results = [runner.run(environment, Job(path, preload=("numpy.random",))) for _ in range(2)]
    assert [result.outcome for result in results] == ["ok", "ok"]
    assert results[0].stdout != results[1].stdout


def test_a_failed_preload_leaves_the_verdict_to_the_script(runner, environment, script):
    result = runner.run(environment, Job(script("import absent"), preload=("absent",)))
    assert (result.outcome, result.warm) == ("broken", False)
    assert "absent" in result.detail


def test_a_checkout_beside_the_script_wins_over_the_preload(runner, environment, script):
    script("LOCAL = True", name="PIL/__init__.py")
    job = Job(script("import PIL; assert PIL.LOCAL"), preload=("PIL.Image",))
    assert runner.run(environment, job).outcome == "ok"


def test_a_fork_of_the_driver_uses_the_same_probe(runner, environment, script, tmp_path):
    job = Job(script("import os; print(os.getppid())"), preload=())
    ours = runner.run(environment, job).stdout
    if not (pid := os.fork()):
        try:
            (tmp_path / "theirs").write_text(runner.run(environment, job).stdout)
        finally:
            os._exit(0)
    os.waitpid(pid, 0)
    assert (tmp_path / "theirs").read_text() == ours == runner.run(environment, job).stdout


def test_an_interrupted_job_is_no_crash(runner, environment, script):
    job = Job(script("import time; time.sleep(600)"), made_progress=runner.interrupt)
    assert runner.run(environment, job).outcome == "skip"


def test_an_interrupted_job_is_skipped_after_its_folder_is_gone(runner, environment, script):
    def interrupt_and_wait():
        runner.interrupt()
        eventually(lambda: not probe._root.exists())

    job = Job(script("import time; time.sleep(600)"), made_progress=interrupt_and_wait)
    probe, _ = runner.prepare(environment, job)
    assert runner.run(environment, job).outcome == "skip"
