"""Optuna's own tests for samplers, which it publishes for those who write one."""

import pytest
import tunemq.optuna
from optuna.testing import pytest_samplers as suites


class WithOurSampler:
    @pytest.fixture
    def sampler(self):
        return tunemq.optuna.Sampler


class TestBasic(WithOurSampler, suites.BasicSamplerTestCase):
    pass


class TestRelative(WithOurSampler, suites.RelativeSamplerTestCase):
    pass


class TestMultiObjective(WithOurSampler, suites.MultiObjectiveSamplerTestCase):
    pass
