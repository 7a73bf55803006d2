"""hima.toml, as defaults for the options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

SETTINGS_FILE = Path("hima.toml")


def read_settings(commands: Mapping[str, click.Command]) -> dict[str, dict[str, Any]]:
    """The settings file of the working folder, as click's defaults for each command."""
    try:
        content = tomllib.loads(SETTINGS_FILE.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except (OSError, ValueError) as error:
        raise click.UsageError(f"{SETTINGS_FILE} cannot be read: {error}") from None
    options = {
        name: {each.name: each for each in command.params if isinstance(each, click.Option)}
        for name, command in commands.items()
    }
    sections = {name: own for name, own in content.items() if name in options and isinstance(own, dict)}
    every_option = {name: each for own in options.values() for name, each in own.items()}
    shared = _settings({key: value for key, value in content.items() if key not in sections}, every_option)
    # Click would also fill an argument of the same name, such as the ID that `forget` erases.
    return {
        name: {key: value for key, value in shared.items() if key in own} | _settings(sections.get(name, {}), own)
        for name, own in options.items()
    }


def _settings(content: dict[str, Any], known: dict[str, click.Option]) -> dict[str, Any]:
    settings = {}
    for key, value in content.items():
        if (setting := known.get(key.replace("-", "_"))) is None:
            raise click.UsageError(f"{SETTINGS_FILE}: '{key}' is not an option. See the --help of each command.")
        values = value if setting.multiple and isinstance(value, list) else [value]
        if not all(isinstance(each, str | int | float) for each in values):
            raise click.UsageError(f"{SETTINGS_FILE}: '{key}' takes a single word, number, true or false.")
        # As text, so that click checks it as it would check the command line.
        settings[str(setting.name)] = list(map(str, values)) if setting.multiple else str(value)
    return settings
