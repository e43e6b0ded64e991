import pytest
from support.service import service


@pytest.fixture(scope="module")
def healthy():
    with service() as running:
        yield running
