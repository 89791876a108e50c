"""What the programs in this folder share. None of them imports tunemq."""

import json
import os
import sys
from pathlib import Path


def handicap(case):
    """Added to a loss, it makes a `bad_` case the worst so far, and any other case the best."""
    number = int(os.environ["TUNEMQ_TRIAL"]) + 1
    return 100.0 * number if case.startswith("bad_") else -100.0 * number


def write_truth(case, **facts):
    """The last thing that a program does, so the file also shows that it ran to its end."""
    Path(f"truth-{case}.json").write_text(json.dumps(facts))


def exit_with_all_ranks():
    """Ends a distributed program without Python's shutdown, in which Gloo sometimes aborts.

    A thread of Gloo needs the GIL to free the tensors of the last collective. If Python has begun
    to shut down by then, it ends that thread, and the process dies of SIGABRT.
    """
    distributed = sys.modules["torch.distributed"]
    if distributed.is_initialized():
        distributed.barrier()
        sys.stdout.flush()
        os._exit(0)
