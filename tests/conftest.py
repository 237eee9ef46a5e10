import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings

import margrave

pytest.register_assert_rewrite("reference")

import interfaces  # noqa: E402 (it imports `reference`)

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    # The examples are mostly seeds, which shrinking cannot make simpler.
    phases=[Phase.explicit, Phase.generate],
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell starts a background job with SIGINT ignored, which the tests' subprocesses would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_folder():
    """The folder of public data sets."""
    if not os.environ.get("MARGRAVE_DATA"):
        pytest.skip("MARGRAVE_DATA does not name the folder of public data sets")
    return Path(os.environ["MARGRAVE_DATA"])


@pytest.fixture(scope="session")
def run_python():
    """Runs code in a new interpreter, which can import the modules of this folder."""

    def run(code, *arguments, check=True, **environment):
        folders = [Path(margrave.__file__).parents[1], Path(__file__).parent]
        path = os.pathsep.join([*map(str, folders), *filter(None, [os.getenv("PYTHONPATH")])])
        result = subprocess.run(
            [sys.executable, "-c", code, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": path, **environment},
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert not check or result.returncode == 0, result.stderr
        return result

    return run


@pytest.fixture
def in_scratch(tmp_path, monkeypatch):
    """Makes an empty folder the current one."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(params=interfaces.ALL)
def fit(request, in_scratch):
    """Each interface in turn."""
    return request.param
