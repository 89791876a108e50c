import optuna
import pytest
from tunemq.optuna import Sampler
from workspace import BINARY


@pytest.fixture(scope="session", autouse=True)
def samplers_broker():
    """All samplers of a process share a broker. One that a test started would count as its leak."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUNEMQ_BINARY", str(BINARY))
        optuna.create_study(sampler=Sampler()).ask().suggest_int("n", 1, 2)
