"""`--report`: each suffix gives its format, and a label stays text in all of them."""

import base64
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pilegym.train import suite

TWO = SMALL, LARGER = suite.TASKS[:2]
TASK_FLAGS = ["--task", SMALL, "--task", LARGER]
LABEL = r"_<b>$x^$ & [a](b) 5% #1|*\{~=λ--"


def report(name):
    suite.compare(f"{LABEL}=strong", "[*]=weak", tasks=TWO).write_report(name)
    return Path(name).read_text(encoding="utf-8")


def svg_text(svg):
    return "\n".join(ElementTree.fromstring(svg).itertext())


def test_the_page_has_every_chart(folders):
    page = report("report.html")
    assert "<b>" not in page
    assert "Not the full protocol: 2 of 6 tasks;" in page
    charts = [base64.b64decode(each) for each in re.findall('base64,([^"]+)', page)]
    assert len(charts) == 4
    assert all(LABEL in svg_text(chart) for chart in charts)


def test_a_figure_has_the_labels_the_tasks_and_the_departures(folders):
    text = svg_text(report("figure.svg"))
    for said in (f"{LABEL} (rules)", "suite-v1: IQM", "6x1", "Not the full protocol"):
        assert said in text


def test_a_markdown_table(folders):
    tokens = MarkdownIt().enable("table").parse(report("table.md"))
    cells = [[(c.type, c.content) for c in each.children] for each in tokens if each.children]
    assert cells.count([("text", LABEL)]) == 2
    iqm = suite.compare("strong", tasks=TWO).summary["agents"][0]["iqm"]
    assert [("text", "{value:.3f} [{low:.3f}, {high:.3f}]".format(**iqm))] in cells


def test_a_latex_table(folders):
    table = report("table.tex")
    assert r"{\_\textless{}b\textgreater{}\$x\textasciicircum{}\$ \& [a](b) 5\% \#1" in table
    assert r"\textbar{}*\textbackslash{}\{\textasciitilde{}=$\lambda$-{}-{}} & rules & 3 &" in table
    assert "\n{[*]} & rules" in table
    if shutil.which("pdflatex"):
        paper = r"\documentclass{article}\begin{document}\input{table}\end{document}"
        done = subprocess.run(["pdflatex", "-halt-on-error", paper], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_the_suffix_decides_the_format(folders, command):
    starts = {"a.pdf": b"%PDF", "a.PNG": b"\x89PNG", "a.tex": b"\\begin{table}"}
    words = ["compare", "weak", *TASK_FLAGS, *(f"--report={name}" for name in starts)]
    assert command(*words)[0] == 0
    assert all(Path(name).read_bytes().startswith(start) for name, start in starts.items())
    assert b"/Type3" not in Path("a.pdf").read_bytes()
    assert "exists already" in command(*words)[2]
    for name in ("a.docx", "a"):
        code, _, err = command("compare", "nowhere", "--report", name)
        assert (code, Path(name).exists()) == (2, False)
        assert "suffix must be one of" in err


@pytest.mark.parametrize("suffix", ["html", "tex", "md", "svg"])
def test_two_files_and_a_single_seed_have_reports_too(suffix, folders):
    files = [f"{name}={name}/{SMALL}_seed-0_steps-10000.jsonl" for name in ("strong", "weak")]
    suite.compare(*files).write_report(f"files.{suffix}")
    assert "weak: random" in Path(f"files.{suffix}").read_text(encoding="utf-8")
    suite.record("one", SMALL, "random", seed=0, steps=5)
    suite.compare("one", tasks=SMALL).write_report(f"one.{suffix}")
    assert "one has 1 of 5 seeds" in Path(f"one.{suffix}").read_text(encoding="utf-8")


@pytest.mark.skipif(os.uname().sysname != "Linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", ["a\x1b[2Jb\n", os.fsdecode(b"caf\xe9")])
def test_an_odd_folder_name_is_shown_as_printable_text(name, folders, command):
    Path("weak").rename(name)
    for words in (["verify"], ["compare", *TASK_FLAGS, "--report=a.md"], ["compare"]):
        _, out, err = command(*words, name)
        assert "?" in out + err
        assert (out + err).replace("\n", "").isprintable()
    assert "?" in Path("a.md").read_text(encoding="utf-8")
