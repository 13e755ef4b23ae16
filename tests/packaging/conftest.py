import pytest
from desktop import Desktop

pytest.register_assert_rewrite("usage")


@pytest.fixture
def desktop(request):
    with Desktop(request.node.name) as own:
        yield own
