"""Finished shards on a shared file system. Each task writes one file of its own, so none needs a lock."""

import os
from pathlib import Path
from typing import Final, Literal

from hima_dspy.core.errors import InputError
from hima_dspy.core.files import parse_json, write_private
from hima_dspy.core.frozen import Frozen, newer_format
from hima_dspy.evaluation.runner import Attempt
from hima_dspy.evaluation.shard import Shard

FORMAT_VERSION: Final = 3


class StoredShard(Frozen):
    format_version: Literal[1, 2, 3]
    """2 added calibrated outcomes, and 3 whether a screen was undecided."""
    shard: Shard
    terms: dict[str, str]
    """All that the shards of one study must agree on, by the name that a refusal gives it."""
    scorer: dict[str, str]
    log_text: bool
    """Whether the attempts hold quotes."""
    attempts: dict[str, list[Attempt]]
    """By run."""
    errors: list[str]
    """Why traces could not be saved."""

    @property
    def is_flawless(self) -> bool:
        attempts = [each for own in self.attempts.values() for each in own]
        return not (
            self.errors or any(each.failure or (each.calibrated and each.calibrated.error) for each in attempts)
        )


class ShardFolder:
    def __init__(self, out: Path) -> None:
        self.path = out / "shards"

    def file(self, shard: Shard) -> Path:
        return self.path / f"{shard.index}-of-{shard.count}.json"

    def write(self, stored: StoredShard) -> None:
        try:
            write_private(self.file(stored.shard), stored.model_dump_json() + "\n")
        except OSError as error:
            raise InputError(
                f"Cannot write {self.file(stored.shard)}: {error.strerror}. Put that right, and run the shard again."
            ) from None

    def read(self, *, skip_unreadable: bool = False) -> list[StoredShard]:
        found = []
        for file in self.path.glob("[0-9]*-of-*.json"):
            try:
                found.append(self._read_file(file))
            except InputError:
                if not skip_unreadable:
                    raise
        return sorted(found, key=lambda each: each.shard.index)

    def _read_file(self, file: Path) -> StoredShard:
        try:
            content = parse_json(file.read_bytes())
            if newer_format(content, FORMAT_VERSION):
                raise InputError(f"A later version of hima-dspy wrote {file}. Upgrade to read it.")
            stored = StoredShard.model_validate(content)
        except OSError as error:
            raise InputError(f"Cannot open {file}: {error.strerror}.") from None
        except ValueError:
            raise InputError(f"{file} is damaged. Delete it, and run that shard again.") from None
        if file.name != self.file(stored.shard).name:
            raise InputError(f"{file} holds shard {stored.shard}. Delete it, or give it back its name.")
        return stored

    def claim_merge(self, contents: str, shard: Shard) -> bool:
        """True for one task alone, and again if that one is rerun. Unlike locks, O_EXCL holds on NFS and Lustre."""
        claim = self.path / f".merge-{contents}"
        try:
            with os.fdopen(os.open(claim, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
                file.write(str(shard))
        except FileExistsError:
            return claim.read_text() == str(shard)
        except OSError as error:
            raise InputError(f"Cannot write in {self.path}: {error.strerror}. Put that right, and --merge.") from None
        return True
