import json

import pytest
from click.testing import CliRunner

from hima_dspy.cli.main import main


@pytest.fixture
def doctor():
    """Runs the command, and gives its results by check, having compared them with its exit status."""

    def doctor(*arguments):
        result = CliRunner().invoke(main, ["doctor", "--json", *arguments], catch_exceptions=False)
        report = json.loads(result.stdout)
        has_failed = any(each["status"] == "fail" for each in report["checks"])
        assert (result.exit_code, report["ok"]) == (int(has_failed), not has_failed)
        return {each["check"]: f"{each['status']}: {each['message']}" for each in report["checks"]}

    return doctor
