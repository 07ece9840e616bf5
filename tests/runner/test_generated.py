from dataclasses import replace

import numpy as np
import pytest
from support.runner_kernels import PTO_PATH, kernel, line_of

from ptogen import ArgumentError, generate_inputs
from ptogen.runner.generated import search


def run(chosen, **choices):
    inputs = generate_inputs(chosen, **choices)
    arguments = inputs.arguments()
    return inputs, arguments, chosen.check(*arguments.values(), blocks=inputs.blocks)


def test_scalars_are_chosen_so_that_a_guarded_load_is_reached():
    inputs, arguments, report = run(kernel("pick", PTO_PATH), sizes={"table": 512})
    assert report.ok and arguments["length"] >= 200
    assert (len(arguments["table"]), len(arguments["which"]), len(arguments["y"])) == (512, 65, 64)
    assert np.array_equal(arguments["y"], arguments["table"].reshape(8, 64)[arguments["which"][64]])
    assert "table = 512 f32, random from -1 to 1" in str(inputs)


def test_loops_go_round_often_enough_to_show_a_race_between_passes():
    _, arguments, report = run(kernel("scale", PTO_PATH))
    assert [finding.kind for finding in report.findings] == ["race"]
    assert len(arguments["x"]) == 64 * arguments["rows"]


def test_an_overrun_that_no_guess_caused_is_a_finding():
    _, _, report = run(kernel("overrun", PTO_PATH), values={"rows": 3})
    assert [(finding.kind, finding.lines) for finding in report.findings] == [
        ("out-of-bounds", [line_of("overrun", PTO_PATH)])
    ]


def test_an_array_grows_when_inputs_slide_past_its_fixed_view():
    inputs, arguments, report = run(kernel("pick", PTO_PATH), values={"length": 200, "which": 8})
    assert report.ok and len(arguments["table"]) == 9 * 64 and "past the 512 of its views" in str(inputs)


def test_arrays_of_cpp_are_as_large_as_the_kernel_reaches():
    _, arguments, report = run(kernel("scale"), values={"rows": 3, "factor": 0.5}, blocks=2)
    assert report.ok and len(arguments["x"]) == 2 * 3 * 64
    assert np.array_equal(arguments["y"], 0.5 * arguments["x"])


def test_no_value_is_chosen_that_leads_beyond_any_array():
    _, arguments, report = run(kernel("far_off"))
    assert report.ok and arguments["n"] <= 2


def test_the_data_follow_the_seed():
    first, again, other = (generate_inputs(kernel("scale"), seed=seed).arguments()["x"] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@pytest.mark.parametrize(
    ("choices", "complaint"),
    [
        ({"values": {"columns": 1}}, "no parameter `columns`"),
        ({"sizes": {"rows": 1}}, "cannot have the size"),
        ({"sizes": {"x": 1 << 60}}, "no room"),
        ({"values": {"x": 0.5}}, "whole number"),
        ({"seed": -1}, "negative"),
    ],
)
def test_wrong_choices_are_refused(choices, complaint):
    with pytest.raises(ArgumentError, match=complaint):
        run(kernel("scale"), **choices)


def test_a_trial_that_is_cut_short_does_not_size_the_arrays(monkeypatch):
    monkeypatch.setattr(search, "_TRIAL", replace(search._TRIAL, time_limit=0.001))
    inputs = generate_inputs(kernel("scale"), values={"rows": 20_000}, blocks=1)
    assert inputs.arrays["y"].shape == (20_000 * 64,)
