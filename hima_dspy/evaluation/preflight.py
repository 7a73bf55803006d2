"""Faults in prompts that show only once the templates are filled in, which could be hours into a study."""

from collections.abc import Sequence
from typing import Any

from hima_dspy.agents.baselines.direct import Example
from hima_dspy.agents.program import HimaProgram
from hima_dspy.core.errors import PromptError
from hima_dspy.core.frozen import fingerprint
from hima_dspy.core.interview import Interview, Turn
from hima_dspy.evaluation.dry_run import HABITS, StandIn, count_calls
from hima_dspy.evaluation.plan import THREE_SHOT, Planned
from hima_dspy.ingest.units import build_units

_ANSWER = "I wake at four and feel low."
_EXAMPLE = Example("I doze through lunch.", "PHQ-8", 3, {"sleep": 3})


def check_runs(runs: Sequence[Planned], notes: list[str]) -> None:
    turns = (
        Turn(role="interviewer", speaker="Interviewer", text="How are you?"),
        Turn(role="participant", speaker="Participant", text=_ANSWER),
    )
    interview = Interview(id="invented", turns=turns, units=tuple(build_units(turns)))
    first_with: dict[tuple[str, str, bool], str] = {}
    for run in (each for each in runs if not each.interviewer):
        for habit in HABITS:
            adapter = StandIn(*habit, is_served=False)
            program = run.program(adapter, [_EXAMPLE])
            count_calls(program, interview)
        where = f"Prompts '{run.prompts.name}' never show {run.method}"
        if _ANSWER not in adapter.first_prompt:
            raise PromptError(f"{where} the participant's words. Compare its passages with the default's.")
        if run.method == THREE_SHOT and _EXAMPLE.transcript not in adapter.first_prompt:
            raise PromptError(f"{where} its examples. Keep the default's loop over them in rater.instructions.")
        key = (run.method, prompts_hash(program), bool(run.harness and run.prompts.by_prompt))
        if (twin := first_with.setdefault(key, run.name)) != run.name:
            notes.append(f"{run.name} has the same prompts as {twin}: the variant changes none that this method uses.")


def prompts_hash(program: Any) -> str:
    hashes = [each.prompt_hash() for _, each in program.named_sub_modules() if hasattr(each, "prompt_hash")]
    heads = program.prompts.heads if isinstance(program, HimaProgram) else None
    return fingerprint(hashes, heads.hex()) if heads else fingerprint(hashes)
