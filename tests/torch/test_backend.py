"""`torch.compile(..., backend="ptogen")` on the emulator."""

import copy

import pytest
import torch

import ptogen
from ptogen.torch_backend import builds

pytestmark = pytest.mark.usefixtures("fresh_torch")


def compiled(model, dynamic=None, **options):
    return torch.compile(model, backend="ptogen", fullgraph=True, dynamic=dynamic, options=options)


@pytest.fixture
def compilations(monkeypatch):
    sources, compile_source = [], builds.compile_source
    monkeypatch.setattr(builds, "_kernels", {})
    monkeypatch.setattr(builds, "compile_source", lambda *given: sources.append(given[0]) or compile_source(*given))
    return sources


def test_a_training_step_at_a_second_size_compiles_nothing(compilations):
    eager = torch.nn.Sequential(torch.nn.Linear(24, 40), torch.nn.Tanh())
    ours = copy.deepcopy(eager)
    run, counts = compiled(ours, dynamic=True), []
    for rows in (5, 77):
        x = torch.randn(rows, 24)
        got, want = run(x), eager(x)
        with ptogen.record() as backward:
            got.square().sum().backward()
        want.square().sum().backward()
        torch.testing.assert_close(got, want)
        torch.testing.assert_close(
            *([each.grad for each in model.parameters()] for model in (ours, eager)), rtol=1e-4, atol=1e-4
        )
        assert backward and all(report.ok and report.cycles for report in backward)
        counts.append(len(compilations))
    assert counts[0] == counts[1] > 0


def test_equal_layers_share_a_build_and_the_summary_tells_them_apart(compilations):
    model = torch.nn.Sequential(*(torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU()) for _ in range(3)))
    x = torch.randn(8, 32)
    with torch.no_grad(), ptogen.record() as reports:
        torch.testing.assert_close(compiled(model)(x), model(x))
    assert len(compilations) == 1
    summary = ptogen.summarize(reports)
    [kernel] = summary.kernels
    assert (kernel.name.split()[0], kernel.launches) == ("aten.addmm", 3)
    assert kernel.cycles == summary.cycles == sum(report.cycles for report in reports)
    modules = {row.name: row.cycles for row in summary.modules}
    assert modules == dict.fromkeys(["0", "0.0", "1", "1.0", "2", "2.0"], summary.cycles // 3)
    assert f"{summary.cycles:,} cycles in 3 launches of 1 kernel" in str(summary)


def with_digamma(x):
    return x.digamma() + 1


def test_an_op_without_a_lowering_is_refused_at_the_users_line():
    line = with_digamma.__code__.co_firstlineno + 1
    with pytest.raises(
        ptogen.CompileError, match=rf"test_backend.py:{line}:1: error: cannot compile aten.digamma.*host_ops"
    ):
        compiled(with_digamma)(torch.rand(8))


@pytest.mark.parametrize("host_ops", [True, ["aten.digamma"], torch.ops.aten.digamma])
def test_the_user_may_send_it_to_the_host_and_the_summary_says_so(host_ops):
    x = torch.rand(8)
    with ptogen.record() as reports:
        torch.testing.assert_close(compiled(with_digamma, host_ops=host_ops)(x), with_digamma(x))
    summary = ptogen.summarize(reports)
    assert (summary.host_ops, summary.launches) == ({"aten.digamma": 1}, 1)
    assert "ran on the host, and not in the estimate: aten.digamma (1 call)" in str(summary)


def test_an_op_that_is_refused_for_its_type_may_go_to_the_host_too(interpreted):
    def function(x):
        return torch.view_as_complex(x + 1).sin().real * 2

    x = torch.randn(3, 2)
    with pytest.raises(ptogen.CompileError, match=r"cannot compile aten.sin: it is not supported on torch.complex64"):
        compiled(function)(x)
    torch.testing.assert_close(compiled(function, host_ops=True)(x), function(x))


def test_a_dropout_asks_for_eval_or_draws_eager_torchs_numbers_on_the_host():
    model, x = torch.nn.Dropout(), torch.ones(64)
    with pytest.raises(ptogen.CompileError, match=r"call .eval\(\) first"):
        compiled(model)(x)
    results = []
    for run in compiled(model, host_ops="aten.native_dropout"), model:
        torch.manual_seed(1)
        results.append(run(x))
    assert torch.equal(*results)


def test_sizes_and_numbers_may_come_from_data(interpreted):
    def function(x, count):
        return x[x > 0].sum() + x.narrow(0, count, 2) * count.item()

    x, count = torch.randn(9), torch.tensor(3)
    torch.testing.assert_close(compiled(function, host_ops=True)(x, count), function(x, count))


def test_an_op_at_which_dynamo_breaks_the_graph_needs_the_users_choice_too(interpreted):
    def function(x):
        return (x > 0).nonzero() + 1

    x, line = torch.randn(9), function.__code__.co_firstlineno + 1
    with pytest.raises(ptogen.CompileError, match=rf"test_backend.py:{line}:1: error: cannot compile aten.nonzero"):
        torch.compile(function, backend="ptogen")(x)
    with ptogen.record() as reports:
        got = torch.compile(function, backend="ptogen", options={"host_ops": ["aten.nonzero"]})(x)
    assert torch.equal(got, function(x)) and ptogen.summarize(reports).host_ops == {"aten.nonzero": 1}


def test_torchs_own_layers_compile_under_inference_mode_and_autocast(interpreted):
    model, x = torch.nn.TransformerEncoderLayer(16, 2, 24, batch_first=True).eval(), torch.randn(2, 5, 16)
    with torch.inference_mode():
        padding = {"src_key_padding_mask": torch.arange(5) > torch.tensor([[4], [2]])}
        torch.testing.assert_close(compiled(model)(x, **padding), model(x, **padding))
        torch.testing.assert_close(compiled(model.self_attn)(x, x, x), model.self_attn(x, x, x))
        with torch.autocast("cpu"):
            torch.testing.assert_close(compiled(model.linear1)(x), model.linear1(x))


def test_inputs_change_and_results_alias_as_in_eager_torch(interpreted):
    def function(x):
        y = x.mul_(2) + 1
        return y, y[0], x.T

    x = torch.ones(3, 4)
    whole, row, turned = compiled(function)(x)
    row.zero_()
    assert (whole.sum(), x.sum(), turned.data_ptr()) == (24, 24, x.data_ptr())


def test_weights_may_be_unaligned_and_inputs_may_overlap():
    weights = torch.frombuffer(bytearray(33), dtype=torch.float32, offset=1).copy_(torch.arange(8))
    x = torch.randn(12)
    assert torch.equal(compiled(lambda x: x[:8] * weights + x[4:])(x), x[:8] * weights + x[4:])


def test_an_index_out_of_range_is_a_finding_that_names_the_line():
    with pytest.raises(ptogen.KernelError, match=r"(?s)an index is out of range.*test_backend.py:\d+"):
        compiled(lambda x, i: x[i])(torch.randn(4, 8), torch.tensor([1, 4]))


def cancelling(x):
    return (x.double() + 1e9 - 1e9).float()


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_f64_that_depends_on_data_is_refused_or_runs_on_the_host(interpreted, dtype):
    x, line = torch.randn(5, dtype=dtype), cancelling.__code__.co_firstlineno + 1
    with pytest.raises(ptogen.CompileError, match=rf"test_backend.py:{line}:1: error: cannot compile aten.*narrow_f64"):
        compiled(cancelling)(x)
    assert torch.equal(compiled(cancelling, host_ops=True)(x), cancelling(x))


def test_f64_is_narrowed_only_on_request():
    x = torch.randn(5, dtype=torch.float64)
    torch.testing.assert_close(compiled(lambda x: x * 3, narrow_f64=True)(x), x * 3, rtol=1e-6, atol=0)
    with pytest.raises(ptogen.CompileError, match="no core has f64"):
        compiled(lambda x: torch.arange(4, dtype=torch.float64))(x)


def test_python_floats_and_constants_keep_the_precision_of_f64():
    def function(x, decay):
        steps = torch.linspace(0, 2**40, 7, dtype=torch.int64)
        return (x + 1) / (1 - decay), x > decay, x.long() + steps

    run, x = compiled(function, dynamic=True), torch.randn(7)
    for decay in 0.9999999, 0.99999:
        with ptogen.record() as reports:
            torch.testing.assert_close(run(x, decay), function(x, decay))
        assert len(reports) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [({"hostops": True}, "did you mean 'host_ops'"), ({"host_ops": ["sin"]}, "names of ops"), ({"arch": "b"}, "arch")],
)
def test_a_wrong_option_is_refused(options, message):
    with pytest.raises(Exception, match=message):
        compiled(lambda x: x + 1, **options)(torch.ones(2))


def test_progress_is_shown_once_building_takes_long(monkeypatch, capsys, compilations):
    monkeypatch.setattr(builds, "_QUIET_SECONDS", 0)
    compiled(lambda x: x + 1, arch="a5")(torch.ones(8))
    assert capsys.readouterr().err.endswith("ptogen: built 1 of 1 segments\n")
