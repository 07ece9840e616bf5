import pytest
from support.snippets import EXAMPLES

from ptogen.cli.main import COMMANDS, main


def exit_of(*words):
    with pytest.raises(SystemExit) as caught:
        main(words)
    return caught.value.code


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(command, capsys):
    for words in [command, "--help"], ["help", command]:
        assert exit_of(*words) == 0
        assert f"ptogen {command} " in capsys.readouterr().out.partition("example:")[2]


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "explain what a kernel does"),
        (["rnu", "k.pto"], "there is no command 'rnu'; did you mean 'run'?"),
        (["k.pto"], "invalid choice: 'k.pto'"),
        (["--verbose", "run"], "required: COMMAND"),
        (["run", "k.pto", "--insert-sync"], "did you mean '--enable-insert-sync'?"),
        (["compile", "k.pto", "--pto-arc=a5"], "did you mean '--pto-arch'?"),
    ],
)
def test_a_slip_is_answered_with_what_would_be_right(words, complaint, capsys):
    assert exit_of(*words) == 2
    assert complaint in capsys.readouterr().err


def test_python_is_pointed_to_the_python_interface(capsys):
    assert main(["run", str(EXAMPLES / "triton" / "softmax.py")]) == 1
    assert "softmax.py:1:1: error: this is Python; call ptogen.load" in capsys.readouterr().err


def test_examples_are_copied_but_replace_nothing(tmp_path, capsys):
    (tmp_path / "gemm.pto").write_text("mine")
    assert main(["examples", str(tmp_path)]) == 0
    assert (tmp_path / "gemm.pto").read_text() == "mine" and "kept your own" in capsys.readouterr().out
    assert (tmp_path / "audit" / "gate.pto").read_text() == (EXAMPLES / "audit" / "gate.pto").read_text()
