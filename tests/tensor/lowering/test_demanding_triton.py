import pytest

import ptogen

pytest.importorskip("triton")
from support.triton_demanding import CASES

QUICK = {
    ("attention_backward", "a3"),
    ("causal_attention_in_large_blocks", "a5"),
    ("sum_under_a_lock", "a3"),
    ("top_k_and_flip", "a5"),
}


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        pytest.param(name, arch, marks=() if (name, arch) in QUICK else pytest.mark.slow)
        for name in CASES
        for arch in ("a3", "a5")
    ],
)
def test_matches_numpy(name, arch):
    def run(kernel, grid, *arguments, **constants):
        report = ptogen.load(kernel, arch=arch).launch(*arguments, blocks=grid, **constants)
        assert not report.warnings

    CASES[name](run)
