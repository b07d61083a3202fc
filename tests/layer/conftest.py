import pytest
from layer_runner import DRIVERS, Runner


@pytest.fixture(params=DRIVERS)
def runner(request, tmp_path):
    return Runner(request.param, tmp_path)


@pytest.fixture
def any_runner(tmp_path):
    """For what does not depend on the driver."""
    return Runner(DRIVERS[0], tmp_path)
