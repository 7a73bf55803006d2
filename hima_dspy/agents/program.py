"""The three layers of HiMA-MDD as one DSPy module."""

from typing import Any, Protocol

import dspy

from hima_dspy._version import __version__
from hima_dspy.agents.aggregator import Aggregator
from hima_dspy.agents.auditor import Auditor
from hima_dspy.agents.grounding import Grounder
from hima_dspy.agents.grounding_cache import GroundingCache
from hima_dspy.agents.prompts import Prompts
from hima_dspy.agents.role import Role, role_hashes
from hima_dspy.agents.specialist import Specialist
from hima_dspy.agents.stages import Stages
from hima_dspy.agents.variants import warn_once
from hima_dspy.core.errors import ModelError, UsageError, cause_of
from hima_dspy.core.interview import Interview
from hima_dspy.core.judgment import revised, score_changes
from hima_dspy.core.method import Method
from hima_dspy.core.profile import build_profile
from hima_dspy.core.progress import Progress
from hima_dspy.core.seam import ANSWERING, Answering
from hima_dspy.core.trace import ModelInfo, Provenance, Totals, Trace


class Adapter(Protocol):
    """A DSPy adapter that can also say what the program needs to know about a model."""

    def describe(self, lm: Any, answering: Answering | None = None) -> ModelInfo: ...

    def concurrency(self, lm: Any) -> int: ...


class HimaProgram(dspy.Module):  # type: ignore[misc]
    """Scores one interview. The prediction has `trace`, `scores`, `total` and `screen_positive`."""

    def __init__(self, method: Method, prompts: Prompts, adapter: Adapter, cache: GroundingCache | None = None) -> None:
        super().__init__()
        self.method, self.prompts, self.adapter, self.cache = method, prompts, adapter, cache
        self.grounder = Grounder(prompts)
        self.specialists = {owner: Specialist(owner, items, prompts) for owner, items in method.ownership.root.items()}
        self.auditor = Auditor(prompts) if method.audit else None
        self.aggregator = Aggregator(prompts) if method.reconstruct else None
        if prompts.tuned:
            self._adopt_tuning()

    @property
    def roles(self) -> list[Role]:
        return [role for role in (self.grounder, *self.specialists.values(), self.auditor, self.aggregator) if role]

    def answering(self) -> Answering:
        """Heads read no prompt, so they would hide whatever was done to a role's."""
        if not self.prompts.by_prompt and any(role.was_changed for role in self.roles):
            return Answering("The roles have instructions or demonstrations of their own, which heads would ignore.")
        return self.prompts.answering()

    def forward(self, interview: Interview, progress: Progress | None = None) -> Any:
        if self.grounder.model is None:
            raise UsageError("The program has no model. Call program.set_lm(hima_dspy.load_model()) first.")
        answering = self.answering()
        model = self.adapter.describe(self.grounder.model, answering)
        run = Stages(self, interview, model, progress or (lambda _stage, _done, _steps: None))
        try:
            # DSPy's history would keep every prompt, and so every transcript, in memory.
            with dspy.context(adapter=self.adapter, disable_history=True, **{ANSWERING: answering}):
                # Layer 1: ground the evidence and route it.
                links = run.ground()
                bundles = run.route(links)
                # Layer 2: each specialist scores the items it owns.
                provisional = run.judge(bundles)
                # Layer 3: audit, revise once, reconstruct.
                findings = run.audit(provisional, bundles)
                revision = run.revise(provisional, bundles, findings)
                judgments = revised(provisional, revision)
                reconstruction = run.reconstruct(judgments, bundles, findings)
        except Exception as error:
            if isinstance(error, UsageError) or not run.risk_flags:
                raise
            # Whatever failed, such as memory, the statements of risk still need a reader.
            failure = error if isinstance(error, ModelError) else ModelError(cause_of(error))
            failure.risk_flags = [interview.cite(flag.quote.unit, flag.quote.text) for flag in run.risk_flags]
            raise failure from None
        amendments = reconstruction.amendments
        profile = build_profile(judgments, amendments, bundles)
        trace = Trace(
            format_version=3,
            risk_flags=tuple(run.risk_flags),
            totals=Totals.of(profile),
            profile=profile,
            provenance=self._provenance(model),
            interview=interview,
            links=links,
            bundles=bundles,
            provisional=provisional,
            findings=findings,
            revision=revision,
            amendments=amendments,
            inference_probability=reconstruction.inference_probability,
            changes=score_changes(provisional, revision, amendments),
            rejections=tuple(run.rejections),
        )
        scores = {item.value: result.score for item, result in profile.items.items()}
        return dspy.Prediction(trace=trace, scores=scores, total=profile.total, screen_positive=profile.screen_positive)

    def _adopt_tuning(self) -> None:
        unused, outdated = dict(self.prompts.tuned), []
        for role in self.roles:
            tuned = unused.get(role.name)
            if tuned and tuned.items == self.method.ownership.root.get(role.name, ()):
                outdated += [role.name] if tuned.templates_hash != role.prompt_hash() else []
                role.adopt(unused.pop(role.name))
        where = f"Prompts '{self.prompts.name}'"
        if unused:
            warn_once(
                f"{where} were optimized for roles that {self.method.name} does not have, so it goes without "
                f"what was learnt for: {', '.join(unused)}."
            )
        if outdated:
            warn_once(f"{where}: the templates of {', '.join(outdated)} have changed since they were optimized.")

    def _provenance(self, model: ModelInfo) -> Provenance:
        return Provenance(
            software=__version__,
            model=model,
            method=self.method,
            prompts=self.prompts.name,
            prompt_hashes=role_hashes(self),
        )
