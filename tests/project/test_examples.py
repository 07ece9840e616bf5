import runpy

import pytest
from support.snippets import EXAMPLES


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_an_example_matches_numpy(script, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert "matches NumPy: no findings" in capsys.readouterr().out
