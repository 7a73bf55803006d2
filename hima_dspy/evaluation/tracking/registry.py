"""Prompts in MLflow's registry: the templates, never what was filled into them."""

import re
from typing import Any

import yaml

from hima_dspy.core.frozen import fingerprint
from hima_dspy.evaluation.plan import Planned


class _BlockDumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def link_prompts(client: Any, run_id: str, planned: Planned) -> None:
    """A new version is made only for text that the registry does not have."""
    files = planned.prompts.model_dump(mode="json", exclude_defaults=True)
    for file in planned.prompt_files:
        name = re.sub(r"[^A-Za-z0-9_.-]", "_", f"hima-dspy.{planned.prompts.name}.{file}")
        tags = {"hash": fingerprint(files[file])}
        versions = client.search_prompt_versions(name) if client.get_prompt(name) else []
        version = next((each for each in versions if each.tags.get("hash") == tags["hash"]), None)
        if version is None:
            text = yaml.dump(files[file], Dumper=_BlockDumper, sort_keys=False, allow_unicode=True, width=120)
            version = client.register_prompt(name, text, tags=tags)
        client.link_prompt_version_to_run(run_id, version)
