"""Prompts in MLflow's registry: the templates, never what was filled into them."""

import re
from pathlib import Path
from typing import Any

from hima_dspy.agents.prompts import Prompts, readable_yaml
from hima_dspy.agents.specialist import Specialist
from hima_dspy.core.errors import UsageError
from hima_dspy.core.records import fingerprint, write_private
from hima_dspy.evaluation.planning import Planned
from hima_dspy.evaluation.tracking.store import Store, TrackingError
from hima_dspy.models.adapter import HimaAdapter
from hima_dspy.storage.places import user_cache

WITHHELD = "This role ran with instructions or demonstrations that may quote participants. They are not logged here."


def link_prompts(client: Any, run_id: str, planned: Planned, log_text: bool = False) -> None:
    """Where an optimizer or the user changed a role, its template is not what was used, and a marker stands for it."""
    if planned.is_foreign:
        return
    roles = planned.program(HimaAdapter(), ()).roles if planned.harness else []
    changed = {"specialist" if isinstance(role, Specialist) else role.name for role in roles if role.was_changed}
    name = planned.prompts.name if planned.own is None else planned.name
    files = planned.prompts.model_dump(mode="json", exclude_defaults=True, include=set(planned.prompt_files))
    for file in planned.prompt_files:
        if file in changed:
            _link(
                client, run_id, f"{name}.{file}", {"withheld": WITHHELD, "hashes": planned.role_hashes}, withheld="true"
            )
        else:
            _link(client, run_id, f"{name}.{file}", files[file])
    if log_text and planned.harness:
        link_tuning(client, run_id, planned.prompts)


def fetch_variant(uri: str) -> Path:
    """A registered file, such as prompts:/hima-dspy.mine.specialist/1, as a variant's folder in the cache."""
    if not (match := re.fullmatch(r"prompts:/hima-dspy\.([\w.-]+)\.(\w+)[/@](\w+)", uri)):
        raise UsageError(
            f"{uri} is not one of hima-dspy's prompts, which look like prompts:/hima-dspy.mine.specialist/1."
        )
    try:
        store = Store(create=False)
        with store.explaining_failures():
            version = store.client.load_prompt(uri, cache_ttl_seconds=0)
    except TrackingError as error:
        raise UsageError(f"Cannot fetch {uri}. {error}") from None
    if version.tags.get("withheld") or version.tags.get("sensitive"):
        raise UsageError(f"{uri} stands for optimized prompts. Give their variant's folder.")
    folder = user_cache() / "prompts" / fingerprint(version.template) / f"{match[1]}-{match[2]}-{match[3]}"
    write_private(folder / f"{match[2]}.yaml", version.template)
    return folder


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
