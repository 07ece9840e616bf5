import pytest

from ptogen.cxx.launch_syntax import rewrite_launches


@pytest.mark.parametrize(
    ("launch", "call", "configuration"),
    [
        ("add<<<8, nullptr, stream>>>(x, f(y))", "add(x, f(y))", "8, nullptr, stream"),
        ("ns::add<Pair<int, 2>, 4> <<<n * 2>>>(x)", "ns::add<Pair<int, 2>, 4> (x)", "n * 2"),
        ("add<half><<<(n >> 1), 0, s>>>((T*)x /* ) */)", "add<half>((T*)x /* ) */)", "(n >> 1), 0, s"),
        ("JOIN(run, NAME)<T><<<1>>>(x)", "JOIN(run, NAME)<T>(x)", "1"),
        ("add_##SIZE<<<1>>>()", "add_##SIZE()", "1"),
    ],
)
def test_a_launch_becomes_a_queued_call(launch, call, configuration):
    expected = f"if (n) ::ptogen::enqueue<0>([=]() mutable {{ {call}; }}, {configuration});"
    assert rewrite_launches(f"if (n) {launch};") == expected


def test_lines_stay_where_they_are():
    text = "add\n  <<<1,\n 0, s>>>\n(x,\n y);\nlast<<<2>>>(z);\nend"
    assert rewrite_launches(text).splitlines()[5:] == ["::ptogen::enqueue<1>([=]() mutable { last(z); }, 2);", "end"]


@pytest.mark.parametrize(
    "text", ["// k<<<1>>>(x)\n", 'puts("k<<<1>>>(x)");', "operator<<<A<B<C>>>(a, b);", "k<<<1>>>(x"]
)
def test_other_text_is_left_alone(text):
    assert rewrite_launches(text) == text
