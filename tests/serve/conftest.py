import pytest

from tests.helpers.sample_tools import GARDEN_TOOLS
from tests.helpers.scripted_server import create_untrained_run, run_scripted_server


@pytest.fixture
def run(tmp_path, tiny_model):
    """A new untrained run, for a test that starts its own server."""
    settings = {"format": "pythonic", "date_in_prompt": True}
    return create_untrained_run(tmp_path / "run", tiny_model("smollm2"), GARDEN_TOOLS, **settings)


@pytest.fixture(scope="module")
def shared_server(tmp_path_factory, tiny_model):
    """The client and the scripted engine of a server that all tests in a module share."""
    path = tmp_path_factory.mktemp("run")
    run = create_untrained_run(path, tiny_model("smollm2"), GARDEN_TOOLS, format="pythonic")
    with run_scripted_server(run) as client_and_engine:
        yield client_and_engine
