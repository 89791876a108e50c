"""Captures `add_scalar` and `add_scalars`, in `torch.utils.tensorboard` and in `tensorboardX`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import hooks
from .scalars import ScalarLog
from .trial import current_trial

SOURCE = "tensorboard"


def install(module: Any) -> None:
    hooks.call_after(SOURCE, module.SummaryWriter, "__init__", _on_new_writer)
    hooks.call_after(SOURCE, module.SummaryWriter, "add_scalar", _on_scalar)
    hooks.call_after(SOURCE, module.SummaryWriter, "add_scalars", _on_scalars)


class _Log(ScalarLog):
    source = SOURCE


def _on_new_writer(*args: Any, **kwargs: Any) -> None:
    current_trial().announce(SOURCE)


def _on_scalar(
    writer: Any, tag: str, scalar_value: Any, global_step: Any = None, *args: Any, **kwargs: Any
) -> None:
    current_trial().state_of(_Log).log({tag: scalar_value}, global_step, row=object())


def _on_scalars(
    writer: Any,
    main_tag: str,
    tag_scalar_dict: Mapping[str, Any],
    global_step: Any = None,
    *args: Any,
    **kwargs: Any,
) -> None:
    current_trial().state_of(_Log).log({main_tag: tag_scalar_dict}, global_step, row=object())
