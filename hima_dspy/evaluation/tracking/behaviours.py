"""The behaviour suite as one run: its pass rates, and each case's result without its words."""

import json
import time
from collections.abc import Mapping
from typing import Any

from hima_dspy.evaluation.tracking.recording import log_contents, metric_name, started_run
from hima_dspy.evaluation.tracking.store import Store


def log_behaviour(store: Store, summary: Mapping[str, Any]) -> dict[str, str]:
    settings = summary["settings"] | {f"data_{name}": value for name, value in summary["suite"].items()}
    figures = {"failed": summary["failed"]}
    for part, rates in summary["rates"].items():
        figures |= {f"{part}/{name}": rates[name]["rate"] for name in ("overall", "risk_flagged")}
        for category, share in rates["categories"].items():
            figures[f"{part}_by_category/{metric_name(category)}"] = share["rate"]
    # An error can name a server's address.
    cases = [{**each, "error": bool(each["error"])} for each in summary["cases"]]
    files = {"behaviour.json": json.dumps({**summary, "cases": cases}, indent=1)}
    tags = {"hima_dspy.behaviour_format": str(summary["format_version"])}
    title = f"Behaviour: {settings['method']} with {settings['prompts']} prompts"
    with store.writing(), started_run(store, title, time.time_ns(), tags, command="behaviour") as run_id:
        log_contents(store, run_id, settings, figures, files)
    return {"uri": store.shown_uri, "run_id": run_id}
