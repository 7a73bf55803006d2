"""The runs of a study: each method with each prompt variant, and its reruns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hima_dspy import defaults
from hima_dspy.agents.baselines.agentmental import AgentMental
from hima_dspy.agents.baselines.direct import Direct, Example, ReasonFirst
from hima_dspy.agents.baselines.mdagents import MDAgents
from hima_dspy.agents.program import HimaProgram
from hima_dspy.agents.prompts import Prompts, load_prompts
from hima_dspy.agents.role import role_hashes
from hima_dspy.core.errors import InputError, UsageError
from hima_dspy.core.interview import Interview
from hima_dspy.core.method import BASELINES, Method, method_named
from hima_dspy.core.trace import ModelInfo
from hima_dspy.ingest.units import build_units
from hima_dspy.models.adapter import HimaAdapter

THREE_SHOT = "three-shot"
# This variant is there to compare prompts with heads, so it leaves the other runs of a study as they are.
PROMPTED = "prompted"
PAPER_REFERENCE = "zero-shot"
_BASELINE_FILES = {"mdagents": ("direct", "mdagents"), "agentmental": ("agentmental",)}


@dataclass(frozen=True)
class Planned:
    name: str
    method: str
    harness: Method | None
    """None for a baseline."""
    prompts: Prompts
    interviewer: str | None = None
    rerun_of: str | None = None

    def program(self, adapter: HimaAdapter, examples: Sequence[Example]) -> Any:
        if self.harness:
            return HimaProgram(self.harness, self.prompts, adapter)
        if self.method in (PAPER_REFERENCE, THREE_SHOT):
            return Direct(self.prompts, adapter, examples if self.method == THREE_SHOT else ())
        return {"cot": ReasonFirst, "mdagents": MDAgents, "agentmental": AgentMental}[self.method](
            self.prompts, adapter
        )

    def describe(self, lm: Any) -> ModelInfo:
        """The model, as this run reads it."""
        return HimaAdapter().describe(lm, self.prompts.answering() if self.harness else None)

    @cached_property
    def role_hashes(self) -> dict[str, str]:
        """Of the harness."""
        return role_hashes(self.program(HimaAdapter(), ()))

    @property
    def prompt_files(self) -> tuple[str, ...]:
        if not self.harness:
            return ("shared", *_BASELINE_FILES.get(self.method, ("direct",)))
        optional = ["auditor"] * self.harness.audit + ["aggregator"] * self.harness.reconstruct
        return ("shared", "grounding", "specialist", *optional)


def plan_runs(methods: Sequence[str | Method], variants: Sequence[str | Path], views: Sequence[str]) -> list[Planned]:
    if unknown := [view for view in views if view not in VIEWS]:
        raise UsageError(f"--interviewer takes {' or '.join(VIEWS)}, not '{unknown[0]}'.")
    loaded = list(map(load_prompts, variants))
    runs = []
    for method in methods:
        harness = method if isinstance(method, Method) else None if method in BASELINES else method_named(method)
        method_name = harness.name if harness else str(method)
        for prompts in loaded:
            name = method_name if prompts.name == defaults.PROMPTS else f"{method_name}+{prompts.name}"
            run = Planned(name, method_name, harness, prompts)
            runs += [
                run,
                *(replace(run, name=f"{name}+interviewer-{view}", interviewer=view, rerun_of=name) for view in views),
            ]
    # Some file systems ignore case, and one prediction file would replace the other.
    names = [run.name.casefold() for run in runs]
    if repeated := [run.name for run in runs if names.count(run.name.casefold()) > 1]:
        raise UsageError(
            f"Two runs would be called '{repeated[0]}'. Give each method and variant once, each with its own name."
        )
    reasons = [run.prompts.by_prompt for run in runs if run.harness and run.prompts.name != PROMPTED]
    if len({(str(run.harness.ownership), run.harness.access) for run in runs if run.harness}) > 1:
        reasons.append("The methods differ in what each specialist is shown, and heads score every item by itself.")
    return all_prompted(runs, why) if (why := next(filter(None, reasons), None)) else runs


def all_prompted(runs: Sequence[Planned], why: str) -> list[Planned]:
    """Otherwise a difference between two runs would be that between heads and prompts, not between their prompts."""
    return [replace(run, prompts=run.prompts.prompted(why)) if run.harness else run for run in runs]


def reference_name(runs: Sequence[Planned], wanted: str | None) -> str:
    """As in the paper, tests are against zero-shot. Without it, they are against the first run."""
    names = [run.name for run in runs]
    if wanted is None:
        return next((run.name for run in runs if run.method == PAPER_REFERENCE), names[0])
    if not (name := wanted if wanted in names else next((run.name for run in runs if run.method == wanted), None)):
        raise UsageError(f"--reference must be one of the runs: {', '.join(names)}.")
    return name


WITHHELD = "(answer withheld)"


def without_interviewer(interview: Interview) -> Interview:
    """Answers keep their boundaries, and lose their questions."""
    kept = [index for index, turn in enumerate(interview.turns) if turn.role == "participant"]
    moved = {old: new for new, old in enumerate(kept)}
    units = [
        unit.model_copy(update={"question": "", "topic": "", "turns": tuple(moved[index] for index in unit.turns)})
        for unit in interview.units
    ]
    turns = tuple(interview.turns[index] for index in kept)
    return Interview(id=interview.id, turns=turns, units=tuple(units), sound=interview.sound)


def interviewer_alone(interview: Interview) -> Interview:
    """Each answer becomes the same placeholder, so that not even its length is left."""
    if not any(turn.role == "interviewer" for turn in interview.turns):
        raise InputError("No interviewer speaks, so there is nothing to score without the participant.")
    spoken = [turn for turn in interview.turns if turn.role != "other"]
    turns = [
        turn.model_copy(update={"text": WITHHELD}) if turn.role == "participant" else turn
        for before, turn in zip([None, *spoken], spoken, strict=False)
        if not (before and before.role == turn.role == "participant")
    ]
    return Interview(id=interview.id, turns=tuple(turns), units=tuple(build_units(turns)))


VIEWS = {"hidden": without_interviewer, "alone": interviewer_alone}
