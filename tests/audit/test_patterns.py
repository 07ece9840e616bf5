import pytest
from support.snippets import ROOT

from ptogen.audit.evidence import gather, page
from ptogen.audit.patterns import PATTERNS


@pytest.fixture(scope="module")
def evidence():
    return {each.pattern.name: each for each in gather()}


@pytest.mark.parametrize("pattern", PATTERNS, ids=lambda pattern: pattern.anchor)
def test_a_pattern_is_found_in_its_kernel_and_not_in_the_twin(pattern, evidence):
    _, present, absent, change = evidence[pattern.name]
    assert list(map(str, present.report.findings + absent.report.findings)) == []
    found = [each for each in present.sightings if each.pattern is pattern]
    assert found
    assert not [each for each in absent.sightings if each.pattern is pattern]
    assert any(line[0] in "+-" for line in change)
    if pattern.advice:
        saved, promised = present.report.cycles - absent.report.cycles, sum(each.saving for each in found)
        assert saved > 0
        assert saved / 4 <= promised <= saved * 2


def test_the_page_is_current(evidence):
    assert (ROOT / "docs" / "patterns.md").read_text() == page(list(evidence.values())), (
        "run: python -m ptogen.audit.evidence > docs/patterns.md"
    )
