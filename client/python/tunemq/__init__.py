"""Hyperparameter search and batch jobs: `Tuner` runs trials for you, `Study` hands them to you.

Only what a trial needs is imported here. The rest is loaded on first use, so that importing the
package inside a trial costs next to nothing.
"""

from __future__ import annotations

from tunemq._trial import TrialContext, TrialStopped, context, load_checkpoint, report

__all__ = ["TrialContext", "TrialStopped", "context", "load_checkpoint", "report"]
