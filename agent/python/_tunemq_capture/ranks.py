"""Lets all ranks of a distributed PyTorch training stop at the same point.

Only rank 0 hears the verdict. It writes it to the key-value store of the process group, where the
others wait for it. A broadcast would hang if some rank ran without capture, as on an older agent.
"""

from __future__ import annotations

import sys
from typing import Any

from .trial import current_trial


class Ranks:
    """One rank's view of the others. All ranks must make the same calls in the same order."""

    def __init__(self) -> None:
        self._fits = 0
        self._questions = 0
        self._is_alone = True
        self._is_rank_zero = True
        self._store: Any = None

    def begin_fit(self, world_size: int, is_rank_zero: bool) -> None:
        self._is_alone = world_size == 1
        self._is_rank_zero = is_rank_zero
        self._store = None
        distributed: Any = sys.modules.get("torch.distributed")
        if self._is_alone or distributed is None or not distributed.is_initialized():
            return
        self._fits += 1
        self._questions = 0
        self._store = distributed.distributed_c10d._get_default_store()
        if is_rank_zero:
            self._store.add(self._key("captures"), 1)

    def end_fit(self) -> None:
        self._store = None

    def must_stop(self) -> bool:
        """Whether rank 0 has been told to stop."""
        must_stop = current_trial().must_stop
        if self._is_alone:
            return must_stop
        if self._store is None:
            return False  # No rank may stop alone, so the agent ends them all.
        self._questions += 1
        if self._is_rank_zero:
            self._store.set(self._key(self._questions), str(must_stop))
            return must_stop
        rank_zero_captures = self._store.add(self._key("captures"), 0) > 0
        return bool(rank_zero_captures and self._store.get(self._key(self._questions)) == b"True")

    def _key(self, name: object) -> str:
        return f"tunemq/{self._fits}/{name}"


def current_ranks() -> Ranks:
    return current_trial().state_of(Ranks)
