from importlib.util import find_spec

import pytest

collect_ignore = (
    [] if find_spec("torch") else ["test_backend.py", "test_lowerings.py", "test_module.py", "test_models.py"]
)


@pytest.fixture
def fresh_torch():
    import torch

    torch.compiler.reset()
    torch.manual_seed(0)


@pytest.fixture
def interpreted(monkeypatch):
    from support.torch_interpreter import use_interpreter

    use_interpreter(monkeypatch.setattr)
