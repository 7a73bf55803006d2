"""A person's traces and rows in an MLflow store."""

from pathlib import Path
from tempfile import TemporaryDirectory

from hima_dspy.erasure.shared_files import clear_shared_file, is_shared
from hima_dspy.erasure.sweep import Sweep
from hima_dspy.evaluation.tracking.holdings import HeldRun, Holdings
from hima_dspy.evaluation.tracking.model_files import download_calibrator
from hima_dspy.evaluation.tracking.store import Store


def clear_store(uri: str, sweep: Sweep) -> None:
    store = Store(create=False, uri=uri)
    with store.writing():
        held = Holdings(store)
        runs = {run.id: run for run in held.runs()}
        for experiment, trace in held.traces_of(sweep.ids, runs):
            if not sweep.dry_run:
                held.delete_trace(experiment, trace)
            sweep.deleted.append(f"MLflow trace {trace}")
        if runs and not sweep.dry_run:
            held.compact()
        for run in runs.values():
            with sweep.attempting(f"MLflow run {run.id}"), store.explaining_failures():
                _clear_run(held, run, sweep)
        for model in held.calibrators(runs):
            with sweep.attempting(model), store.explaining_failures():
                if any(person.id in sweep.ids for person in download_calibrator(store, model).fitted.people):
                    sweep.name_fitted("calibrator", model)


def _clear_run(held: Holdings, run: HeldRun, sweep: Sweep) -> None:
    where = f"MLflow run {run.id} ({run.name})"
    if sweep.ids & set(run.examples):
        sweep.name_fitted("three-shot examples", where)
    for artifact in (each for each in held.artifacts(run.id) if is_shared(each.rpartition("/")[2])):
        with TemporaryDirectory() as folder:
            copy, of_copy = held.download(run.id, artifact, Path(folder)), Sweep(sweep.ids)
            clear_shared_file(copy, of_copy)
            if of_copy.edited:
                if not sweep.dry_run:
                    held.upload(run.id, artifact, copy)
                sweep.edited.append(f"{where}: {artifact}")
        for each in of_copy.fitted:
            sweep.name_fitted(each["kind"], f"{where}, and any copy in the prompt registry")
