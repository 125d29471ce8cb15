"""The tables of a comparison over the suite, and any tables as LaTeX or Markdown."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from ..io.tables import Summary, TextTable, show

STATISTICS = {"mean": "mean", "iqm": "IQM", "optimality_gap": "optimality gap"}
SEARCH = {
    "budget": "budget",
    "simulated_steps": "simulated steps/game",
    "network_evaluations": "network evaluations/game",
}
_LATEX = {
    **{sign: f"\\{sign}" for sign in "{}$&#_%"},
    **{sign: f"{sign}{{}}" for sign in "-`',"},  # or two would join into another sign
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"},
    **{
        letter: rf"$\{unicodedata.name(letter).split()[-1].lower().replace('lamda', 'lambda')}$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
}

Row = Mapping[str, Any]


def described(agent: Row) -> str:
    """An agent's label, with the help that its scores had."""
    budget = f", budget {agent['budget']:,}" if agent["budget"] else ""
    return f"{agent['agent']} ({agent['track']}{budget})"


def short_name(task: str) -> str:
    return task.removesuffix("-v0").removeprefix("PileOn").replace("ThePile", "")


def with_search(table: TextTable, agents: Sequence[Row]) -> TextTable:
    """A table with a row for each agent, and the columns of any search that they used."""
    used = [key for key in SEARCH if any(each[key] for each in agents)]
    costs = [[show(each[key], ",.0f") for key in used] for each in agents]
    rows = [row + cost for row, cost in zip(table.rows, costs, strict=True)]
    return TextTable(table.title, table.header + [SEARCH[key] for key in used], rows)


def _cell(estimate: Row) -> str:
    return show({"mean": estimate["value"], **estimate}, "z.3f")


def _scores(summary: Summary, facts: Sequence[str], statistics: Sequence[str]) -> TextTable:
    statistics = sorted(statistics, key=lambda name: name != summary["headline"])
    agents = [each | {"seeds": len(each["seeds"])} for each in summary["agents"]]
    rows = [[str(a[key]) for key in facts] + [_cell(a[key]) for key in statistics] for a in agents]
    top = " or ppo" if any(high != 1 for _, high in summary["references"].values()) else ""
    title = f"Normalised score: 0 is random, 1 is perfect play{top}"
    return with_search(
        TextTable(title, [*facts, *map(STATISTICS.__getitem__, statistics)], rows), agents
    )


def paper_tables(summary: Summary) -> list[TextTable]:
    header = ["agent", *map(short_name, summary["tasks"])]
    rows = [[a["agent"], *(f"{t['value']:z.3f}" for t in a["tasks"])] for a in summary["agents"]]
    return [
        _scores(summary, ["agent", "track", "seeds"], ["mean", "iqm"]),
        TextTable("Mean on each task", header, rows),
    ]


def all_tables(summary: Summary) -> list[TextTable]:
    agents = summary["agents"]

    def by_agent(title: str, label: str, rows: Mapping[str, list[str]]) -> TextTable:
        header = [label, *map(described, agents)]
        return TextTable(title, header, [[name, *cells] for name, cells in rows.items()])

    improvements = [[each["agent"], each["over"], _cell(each)] for each in summary["improvement"]]
    by_task = {
        task: [f"{each['value']:z.3f} ({low + each['value'] * (high - low):z.1%})" for each in row]
        for (task, (low, high)), *row in zip(
            summary["references"].items(), *(each["tasks"] for each in agents), strict=True
        )
    }
    curves = [{point["steps"]: point["value"] for point in each["curve"]} for each in agents]
    by_steps = {
        f"{steps:,}": [
            show(curve.get(each["steps"] and steps), "z.3f")
            for each, curve in zip(agents, curves, strict=True)
        ]
        for steps in sorted({p["steps"] for each in agents if each["steps"] for p in each["curve"]})
    }
    profiles = {
        f"{threshold:.2f}": [f"{each['profile']['value'][index]:.0%}" for each in agents]
        for index, threshold in enumerate(summary["thresholds"])
        if threshold in (0, 0.25, 0.5, 0.75, 0.9)
    }
    curve = f"Learning curve: {STATISTICS[summary['headline']]}"
    found = [
        _scores(summary, ["agent", "track", "mode", "seeds"], [*STATISTICS]),
        TextTable("Probability of improvement", ["agent", "over", "probability"], improvements),
        by_agent("Mean normalised score (and share of games won)", "task", by_task),
        by_agent(curve, "steps", by_steps if len(by_steps) > 1 else {}),
        by_agent("Performance profile: share of runs above a score", "score", profiles),
    ]
    return [table for table in found if table.rows]


def as_markdown(caption: str, tables: Sequence[TextTable]) -> str:
    def text(words: str) -> str:
        is_number = re.fullmatch(r"[-+.%\d]+ \[[-+.,\d ]+\]", words)
        return words if is_number else re.sub(r"[\\`*_\[\]<>|~$&]", r"\\\g<0>", words)

    lines = [text(caption)]
    for title, header, rows in tables:
        cells = [header, ["---"] * len(header), *rows]
        lines += ["", f"**{title}**", "", *(f"| {' | '.join(map(text, row))} |" for row in cells)]
    return "\n".join(lines) + "\n"


def as_latex(caption: str, tables: Sequence[TextTable]) -> str:
    """One float for `\\input`. It needs no package, but uses booktabs if that is loaded."""

    def text(words: str) -> str:
        if re.fullmatch(r"[-+.,%\d\[\] ]*\d[%\]]?", words):
            return words.replace("-", "$-$").replace("%", r"\%").replace(" [", r" \scriptsize[")
        return words.translate(str.maketrans(_LATEX))

    def heading(words: str) -> str:
        return (
            r"\shortstack[r]{" + re.sub("[ ]|(?=/)", r"\\\\", words) + "}"
            if "/" in words
            else words
        )

    lines = [r"\begin{table}", r"\centering", rf"\caption{{{text(caption)}}}"]
    lines += [r"\scriptsize" if len(tables[0].header) > 6 else r"\footnotesize"]
    lines += [rf"\providecommand{{\{rule}rule}}{{\hline}}" for rule in ("top", "mid", "bottom")]
    lines += [r"\setlength{\tabcolsep}{3.5pt}"]
    for title, header, rows in tables:
        sides = "".join("l" if name in ("agent", "track", "minus") else "r" for name in header)
        lines += [rf"\par\medskip {title}\par\smallskip", rf"\begin{{tabular}}{{{sides}}}"]
        lines += [r"\toprule", " & ".join(map(heading, header)) + r" \\", r"\midrule"]
        # The braces keep a label's leading [ or * from being read as an argument of the last \\.
        lines += [
            " & ".join([f"{{{text(name)}}}", *map(text, row)]) + r" \\" for name, *row in rows
        ]
        lines += [r"\bottomrule", r"\end{tabular}"]
    return "\n".join([*lines, r"\end{table}", ""])
