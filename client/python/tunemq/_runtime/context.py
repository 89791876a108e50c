"""What a trial's variables say about it."""

from __future__ import annotations

import json
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

# Unlike `json.loads`, it runs no regular expression, for which each fork would copy more pages.
_read_json = json.JSONDecoder().raw_decode


class TrialContext:
    """Describes the running trial. Outside tunemq it has defaults: trial 0, with no parameters."""

    __module__ = "tunemq"  # The name under which every release can unpickle it.

    def __init__(self) -> None:
        variable = os.environ.get
        self.experiment: str | None = variable("TUNEMQ_EXPERIMENT")
        self.number = int(variable("TUNEMQ_TRIAL", 0))
        self.attempt = int(variable("TUNEMQ_ATTEMPT", 1))
        self.seed = int(variable("TUNEMQ_SEED", 0))
        self.rank = int(variable("RANK", 0))
        self.params: dict[str, Any] = _read_json(variable("TUNEMQ_PARAMS", "{}").lstrip())[0]
        """As they are stored: flat, with dotted names and labels."""
        budget = variable("TUNEMQ_BUDGET")
        self.budget: float | None = None if budget is None else json.loads(budget)
        """The step to train up to."""
        self._folder = variable("TUNEMQ_TRIAL_DIR", ".")
        self._checkpoint = variable("TUNEMQ_CHECKPOINT")

    @property
    def folder(self) -> Path:
        """What is left in it becomes the trial's artifacts."""
        from pathlib import Path

        return Path(self._folder)

    @property
    def checkpoint(self) -> Path | None:
        """The folder to resume from."""
        from pathlib import Path

        return Path(self._checkpoint) if self._checkpoint else None

    @property
    def inputs(self) -> Path | None:
        """With `after`: the folder that has the outputs of each of those experiments, by name."""
        from pathlib import Path

        folder = os.environ.get("TUNEMQ_INPUTS")
        return Path(folder) if folder else None
