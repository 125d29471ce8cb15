"""Coloured text on consoles that take no escape codes."""

from rich.console import Console

from pilegym.envs.core import colour


def test_rich_writes_the_text_itself_so_that_an_old_windows_console_gets_no_raw_escapes(
    monkeypatch, capsys
):
    # There Rich colours by system calls, as it writes its buffer of styled segments.
    written = []
    monkeypatch.setattr(Console, "_write_buffer", lambda console: written.extend(console._buffer))
    monkeypatch.setenv("FORCE_COLOR", "1")
    colour.show(colour.paint("lost", "red"))
    assert capsys.readouterr().out == ""
    assert (written[0].text, written[0].style.color.number) == ("lost", 1)
