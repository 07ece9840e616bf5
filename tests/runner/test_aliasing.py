import numpy as np
import pytest
from support.kernel_text import kernel

import ptogen


def test_a_race_through_overlapping_arrays_names_that_cause_and_its_cure_works(tmp_path):
    (path := tmp_path / "k.pto").write_text(kernel("tile a; tile b; load a 0; store a 1; load b 1; store b 2"))
    x = np.arange(262144, dtype=np.float32)
    assert ptogen.load(path, insert_sync=True).launch(x, x.copy(), 1, 1).ok
    with pytest.raises(ptogen.KernelError, match=r"(?s)`x` and `y` overlap.*compile with --may-alias x,y"):
        ptogen.load(path, insert_sync=True).launch(*[x.copy()] * 2, 1, 1)
    ptogen.load(path, insert_sync=True, may_alias=["x", "y"]).launch(x, x, 1, 1)
    assert (x[:1536].reshape(3, -1) == np.arange(512)).all()
