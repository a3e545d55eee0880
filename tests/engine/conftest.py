import pytest

from widemargin import _core


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run a test once with each instruction set that this processor has."""
    usual = _core.instruction_set()
    _core.select_instruction_set(request.param)
    yield request.param
    _core.select_instruction_set(usual)
