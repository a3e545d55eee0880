"""Work on several threads."""

import time

import pytest
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from widemargin.engine.resources import blas_threads
from widemargin.engine.tasks import in_threads, portion, reporting


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_results_come_in_order_and_arguments_are_taken_late(n_jobs):
    def square(number):
        time.sleep(0.002 * (number % 3 == 0))
        return number**2

    taken = []
    arguments = ((taken.append(number) or number,) for number in range(20))
    for number, found in enumerate(in_threads(square, arguments, n_jobs)):
        assert found == number**2
        assert len(taken) <= number + 2 * n_jobs
    assert len(taken) == 20


def test_a_listener_stops_every_task():
    def endless():
        while True:
            with portion(0.5, 0):
                time.sleep(0.001)

    def stop(fraction):
        raise KeyboardInterrupt

    with reporting(stop), pytest.raises(KeyboardInterrupt):
        list(in_threads(endless, [()] * 9, 2))


def test_blas_gets_its_threads_back_when_limits_end_in_any_order():
    first, second = blas_threads(1), blas_threads(2)
    with blas_threads(1):
        blas = ThreadpoolController().select(user_api="blas")

    def counts():
        return {library["num_threads"] for library in blas.info()}

    if not counts():
        pytest.skip("this BLAS cannot be limited")
    with blas.limit(limits=3):
        first.__enter__()
        second.__enter__()
        assert counts() == {1}
        first.__exit__(None, None, None)
        assert counts() == {2}
        second.__exit__(None, None, None)
        assert counts() == {3}


def test_any_thread_can_limit_blas_after_another_has():
    @blas_threads(1)
    def counts():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    counts()
    with threadpool_limits(3, "blas"):
        assert all(each <= {1} for each in in_threads(counts, [()] * 4, 2))
