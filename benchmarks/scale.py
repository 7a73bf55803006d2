"""How the client's own work grows with the number of people. The server is a mock, and its time is not counted."""

import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import hima_dspy
from benchmarks.figures import Figure
from benchmarks.mock_interviews import exchanges_of, write_dataset
from benchmarks.served import mock_server

FEW, MANY = 100, 1000
EXCHANGES = range(2, 3)


def measure_scale(few: int = FEW, many: int = MANY) -> list[Figure]:
    with TemporaryDirectory() as folder, chdir(folder), mock_server(0.0) as (address, stop):
        lm = hima_dspy.load_model("hosted_vllm/mock", api_base=address)
        _, small, large = (_assessing(people, lm) for people in (1, few, many))
        _, logged_few, logged_many = (_logging(people, lm) for people in (2, few // 5, few * 2))
        stop()
    per_person = (logged_many - logged_few) / (few * 2 - few // 5)
    return [
        Figure("assess_few", f"Processor time of assess --out, {few} people", small, "s"),
        Figure("assess_many", f"The same, {many} people", large, "s"),
        Figure("assess_growth", "Time for each person, the second over the first", large / many / (small / few), "x"),
        Figure("mlflow_per_person", "Logging one more person to MLflow", per_person, "s", at_most=0.02),
    ]


def _assessing(people: int, lm: object) -> float:
    (inputs := Path(f"in{people}")).mkdir()
    for number in range(people):
        lines = (f"Interviewer: {asked}\nParticipant: {said}\n" for asked, said in exchanges_of(number, EXCHANGES))
        (inputs / f"p{number}.txt").write_text("".join(lines), encoding="utf-8")
    started = time.process_time()
    handled = hima_dspy.assess_all(inputs, out=f"out{people}", model=lm, cache=False)
    if error := next(filter(None, (each.error for each in handled)), None):
        raise error
    return time.process_time() - started


def _logging(people: int, lm: object) -> float:
    write_dataset(dataset := Path(f"people{people}.csv"), people, EXCHANGES)
    reached: dict[str, float] = {}
    hima_dspy.evaluate(dataset, model=lm, progress=lambda stage, *_: reached.update({stage: time.process_time()}))
    return time.process_time() - reached["Logging to MLflow"]
