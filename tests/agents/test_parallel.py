import threading
from concurrent.futures import CancelledError
from contextvars import ContextVar
from queue import Queue

import pytest

from hima_dspy.agents.parallel import _CallPool, in_parallel, overlapping, stop_if_abandoned

# Only a broken pool waits this long.
PATIENCE = 30


def test_calls_of_many_interviews_fill_every_slot_from_a_bounded_set_of_threads():
    all_slots, threads, setting = threading.Barrier(8, timeout=PATIENCE), set(), ContextVar("setting")

    def call(task):
        threads.add(threading.current_thread())
        all_slots.wait()
        return task, setting.get()

    def interview(number):
        threads.add(threading.current_thread())
        return list(in_parallel(call, [2 * number, 2 * number + 1], 8))

    setting.set("kept")
    results = [each for own in overlapping(interview, range(100), 8) for each in own]
    assert results == [(number, "kept") for number in range(200)]
    assert len(threads) <= 20


def test_a_slow_interview_lets_later_ones_run_but_only_so_far_ahead():
    taken, far_ahead = [], threading.Event()

    def tasks():
        for number in range(100):
            taken.append(number)
            yield number

    def work(number):
        if number == 19:
            far_ahead.set()
        return far_ahead.wait(PATIENCE) if number == 0 else number

    results = overlapping(work, tasks(), 4)
    assert (next(results), len(taken)) == (True, 20)
    assert list(results) == list(range(1, 100))


def test_one_at_a_time_stays_in_the_callers_thread():
    assert set(overlapping(lambda _: threading.current_thread(), range(3), 1)) == {threading.current_thread()}


@pytest.mark.parametrize("next_step", [stop_if_abandoned, lambda: list(in_parallel(str, [1, 2], 2))])
def test_an_interruption_stops_the_interviews_in_flight(next_step):
    started, interrupted, fates = threading.Event(), threading.Event(), Queue()

    def work(number):
        if number == 0:
            started.wait(PATIENCE)
            raise KeyboardInterrupt
        started.set()
        interrupted.wait(PATIENCE)
        try:
            fates.put(next_step())
        except CancelledError:
            fates.put("stopped")

    with pytest.raises(KeyboardInterrupt):
        list(overlapping(work, range(2), 2))
    interrupted.set()
    assert fates.get(timeout=PATIENCE) == "stopped"


@pytest.mark.parametrize(("has_last_interview", "order"), [(False, ["earlier", "later"]), (True, ["later", "earlier"])])
def test_earlier_interviews_go_first_until_the_last_ones_move_abreast(has_last_interview, order):
    pool, is_busy, may_end, ran = _CallPool(1), threading.Event(), threading.Event(), []
    pool.has_last_interview = has_last_interview
    pool.submit(0, lambda: (is_busy.set(), may_end.wait(30)))
    is_busy.wait(30)
    calls = [pool.submit(2, lambda: ran.append("later")), pool.submit(1, lambda: ran.append("earlier"))]
    may_end.set()
    for call in calls:
        call.result(30)
    pool.close()
    assert ran == order
