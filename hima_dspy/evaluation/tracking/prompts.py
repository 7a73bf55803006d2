"""Prompts in MLflow's registry: the templates, never what was filled into them."""

import re
from typing import Any

from hima_dspy.agents.prompts import Prompts, readable_yaml
from hima_dspy.core.frozen import fingerprint
from hima_dspy.evaluation.planning import Planned


def link_prompts(client: Any, run_id: str, planned: Planned, log_text: bool = False) -> None:
    files = planned.prompts.model_dump(mode="json", exclude_defaults=True, include=set(planned.prompt_files))
    for file in planned.prompt_files:
        _link(client, run_id, f"{planned.prompts.name}.{file}", files[file])
    if log_text and planned.harness:
        link_tuning(client, run_id, planned.prompts)


def link_tuning(client: Any, run_id: str, prompts: Prompts) -> None:
    """What an optimizer learnt. It may quote participants, so this is only for those who ask to log text."""
    if prompts.tuned:
        content = prompts.model_dump(mode="json", include={"tuned"})["tuned"]
        _link(client, run_id, f"{prompts.name}.optimized", content, sensitive="true")


def _link(client: Any, run_id: str, title: str, content: object, **tags: str) -> None:
    """A new version is made only for text that the registry does not have."""
    name = re.sub(r"[^A-Za-z0-9_.-]", "_", f"hima-dspy.{title}")
    tags["hash"] = fingerprint(content)
    versions = client.search_prompt_versions(name) if client.get_prompt(name) else []
    version = next((each for each in versions if each.tags.get("hash") == tags["hash"]), None)
    if version is None:
        version = client.register_prompt(name, readable_yaml(content), tags=tags)
    client.link_prompt_version_to_run(run_id, version)
