"""Fixtures for the agent tests."""

import pytest

from tests.helpers.stub_servers import run_scripted_model


@pytest.fixture
def model():
    with run_scripted_model() as scripted_model:
        yield scripted_model
