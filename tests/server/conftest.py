import contextlib
from concurrent.futures import ThreadPoolExecutor

import deepl
import pytest

from keras_transformer.server import service
from tests.server.fakes import FakeModel, serving


@pytest.fixture(autouse=True, scope="module")
def _without_waiting():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(deepl.http_client, "max_network_retries", 0)
        patch.setattr(service, "_SECONDS_TO_FETCH", 0)
        patch.setenv("no_proxy", "*")
        yield


@pytest.fixture(scope="module")
def _shared(_without_waiting, tmp_path_factory):
    models = [FakeModel("en", ["de", "fr"]), FakeModel("es", ["en"])]
    with serving(models, tmp_path_factory.mktemp("data")) as running:
        yield running, models[0]


@pytest.fixture
def server(_shared):
    """From English into German and French, and from Spanish into English. A module shares it."""
    return _shared[0]


@pytest.fixture
def model(_shared):
    """The one that reads English."""
    _shared[1].calls.clear()
    _shared[1].gate.clear()
    yield _shared[1]
    _shared[1].gate.set()


@pytest.fixture
def start(tmp_path):
    """Starts a server for this test alone."""
    with contextlib.ExitStack() as stack:

        def started(*sources, **options):
            sources = sources or [FakeModel()]
            return stack.enter_context(serving(sources, tmp_path / "data", **options))

        yield started


@pytest.fixture
def meanwhile():
    """Calls a function in another thread, and gives its future."""
    threads = ThreadPoolExecutor(32)
    yield threads.submit
    threads.shutdown(wait=False)
