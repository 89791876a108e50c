"""Wraps a framework's functions so that no failure of the capture reaches the program.

The adapters wrap the function through which a framework calls its callbacks, and add no callback of
their own. A model, a trainer or a checkpoint that is saved therefore holds nothing of this package.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import importlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

from . import channel, settings
from .trial import current_trial, failed_sources, give_hint


def install_adapter(adapter: str, module: object) -> None:
    """Calls `install` in this package's module `adapter`, if the spec asks for that framework."""
    if adapter in settings.FRAMEWORKS or adapter == "launchers":
        with guarded(adapter):
            importlib.import_module(f"{__package__}.{adapter}").install(module)


def call_after(source: str, owner: Any, name: str, hook: Callable[..., None]) -> None:
    """Each call of `owner.name` that returns is followed by one of `hook`, with its arguments."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        with guarded(source):
            if not current_trial().is_muted:
                hook(*args, **kwargs)
        return result

    setattr(owner, name, wrapper)


def call_within(
    owner: Any, name: str, context: Callable[[], contextlib.AbstractContextManager[None]]
) -> None:
    """Each call of `owner.name` runs within `context()`."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return original(*args, **kwargs)

    setattr(owner, name, wrapper)


def mute_during(owner: Any, name: str) -> None:
    call_within(owner, name, lambda: current_trial().muted())


@contextlib.contextmanager
def guarded(source: str) -> Iterator[None]:
    """An exception in the block turns off the capture from `source`, with one notice."""
    try:
        yield
    except Exception as error:
        if source not in failed_sources:
            failed_sources.add(source)
            _tell_user(
                f"Capture from {source} is off after {type(error).__name__}: {error}. This version "
                "may be one that tunemq does not know. Print the score, or call tunemq.report."
            )


def _tell_user(text: str) -> None:
    def send() -> None:
        with contextlib.suppress(OSError):
            give_hint("capture_failed", text)

    if channel.socket_id() is None:
        # The fork server is importing the framework, and no trial runs yet. Each fork inherits this
        # handler, and sends the notice when it exits.
        atexit.register(send)
    else:
        send()
    with contextlib.suppress(OSError, ValueError):
        print("tunemq:", text, file=sys.stderr)
