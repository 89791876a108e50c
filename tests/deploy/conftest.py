import pytest
from workspace import ROOT


@pytest.fixture(scope="session")
def packages():
    """What scripts/package made, by the package's name."""
    return {file.name.partition("_")[0]: file for file in (ROOT / "dist").glob("*.deb")}
