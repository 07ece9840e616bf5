"""Random kernels, planned tightly and synced, must run clean and match the same kernels with room and full barriers."""

import pytest
from support.sync_property import BATCH, faults_in_batch


@pytest.mark.parametrize("batch", [0, 1, 2, *(pytest.param(each, marks=pytest.mark.slow) for each in range(3, 40))])
def test_clean_and_equal_to_barriers_everywhere(batch):
    assert faults_in_batch(batch, BATCH if batch > 2 else 8) == []


def test_the_property_fails_without_sync():
    faults = faults_in_batch(0, 8, sync="none")
    assert len({fault.split(":")[0] for fault in faults if "race" in fault}) == 8
