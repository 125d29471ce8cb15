"""Pile-On puzzles and their verifier."""

import itertools
import json
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pilegym import agents
from pilegym.agents import puzzles
from pilegym.envs.pile_on.deals import numbered_deal, numbered_games, slots_of

ITEM = {"metadata": {"piles": [[1, 1, 2, 2], [2, 2, 1, 1], [], []]}}
WIN = "from 0 to 2 (2 cards)\nfrom 1 to 0 (2 cards)\nfrom 2 to 1 (2 cards)"


def each_line(form):
    return "\n".join(map(form.format, WIN.splitlines()))


def long_win(moves):
    """A solution with so many moves, which shifts two cards between the spaces."""
    there_and_back, split = divmod(moves - 3, 2)
    lines = ["0 to 2 (1 card)"] * split + ["0 to 2"] + ["2 to 3", "3 to 2"] * there_and_back
    return "\n".join(["<answer>", *lines, "1 to 0", "2 to 1", "</answer>"])


@pytest.mark.parametrize("table", [(4, 2, 4), (6, 1, 4), (13, 2, 4), (3, 1, 7), (16, 2, 5)])
def test_each_answer_is_a_shortest_solution_of_the_board_in_its_question(table):
    ranks, spaces, capacity = table
    items = puzzles.dataset(3, ranks, spaces, seed=1, capacity=capacity)
    assert json.loads(json.dumps(items)) == items
    for item in items:
        piles, deal, shortest = item["metadata"].values()
        assert piles == numbered_deal(deal, *table)
        assert f"at most {200 if ranks <= 13 else 320} moves" in item["question"]
        shown = re.findall(r"^Pile \d+: (.*?)(?:empty)?$", item["question"], re.MULTILINE)
        rank_of = "-A23456789TJQK".index if ranks <= 13 else int
        assert [list(map(rank_of, pile.split())) for pile in shown] == piles
        assert len(agents.solve(piles, optimal=True)) == shortest == item["answer"].count("from")
        assert puzzles.score_answer(item["answer"], item) == 1.0
        assert puzzles.score_answer(item["question"], item) == 0.0


def test_a_seed_decides_the_boards():
    items = puzzles.dataset(5, seed=3)
    assert puzzles.dataset(3, seed=3) == items[:3]
    assert not any(item in items for item in puzzles.dataset(5, seed=4))


def twin_classes(boards):
    """For boards of four ranks, the least of all their twins, by brute force."""
    names = np.array(list(itertools.permutations(range(4))))
    piles = np.sort(names[:, np.array(boards) - 1] @ 4 ** np.arange(4))
    return set((piles @ 256 ** np.arange(4)).min(0).tolist())


def test_no_board_is_a_twin_of_another_or_of_a_test_deal():
    boards = twin_classes([item["metadata"]["piles"][:4] for item in puzzles.dataset(1500)])
    assert len(boards) == 1500
    assert not boards & twin_classes(slots_of(numbered_games(range(1, 10_001), 4, 2))[:, :4])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 10**9}, "size on this table .* to 100,000"),
        ({"size": 10, "ranks": 3}, r"only \d winnable boards"),
        ({"size": 100_000, "spaces": 1}, r"only \d\d,\d+ winnable boards"),
        ({"size": 1, "ranks": 14, "spaces": 1}, "take too long to find here"),
        ({"size": 1001, "ranks": 13, "spaces": 1}, "size on this table .* to 1,000"),
        ({"size": 1, "ranks": 65}, "ranks .* from 2 to 64"),
        ({"size": 1, "spaces": 0}, "spaces"),
        ({"size": 1, "seed": -1}, "seed"),
    ],
)
def test_limits(arguments, message):
    with pytest.raises(ValueError, match=message):
        puzzles.dataset(**arguments)


def test_a_table_whose_shortest_solutions_are_not_found_is_refused(monkeypatch):
    monkeypatch.setattr(puzzles, "_SEARCH_LIMIT", 10)
    with pytest.raises(ValueError, match="shortest solutions take too long"):
        puzzles.dataset(1, ranks=13)


def test_any_winning_solution_scores():
    for answer in (
        f"<answer>{WIN}</answer>",
        "<answer>\r\nFrom 0 to 2\r\n\r\n1 -> 0\r\n2 to 1\r\n</answer>.<|im_end|>",
        f"<think>Is it <answer>0 to 1</answer>? No.</think>So: <answer>{WIN}</answer>",
        f"It goes in <answer> tags.\n<answer>0 to 1</answer> fails.\n<answer>{WIN}</answer>",
        f"**<answer>**\n{each_line('**{}**')}\n**</answer>**",
        f"```xml\n<answer>\n{WIN}\n</answer>\n```",
        f"<answer>\n```text\n{WIN}\n```\n</answer>",
        "$$\\boxed{\\begin{array}{l}" + each_line(r"\text{{{}}} \\") + "\\end{array}}$$",
        long_win(200),
    ):
        assert puzzles.score_answer(answer, ITEM) == 1.0


@pytest.mark.parametrize("line", ["{}", "- {},", "1. `{}`", "Move: {}", "**Step 2:** {}."])
def test_a_harness_may_strip_the_tags(line):
    for answer in (each_line(line), f"<answer>{each_line(line)}</answer>"):
        assert puzzles.score_answer(answer=answer, entry=ITEM) == 1.0


def test_no_trick_scores():
    tricks = [
        None,
        f"Let me try:\n{WIN}",
        f"<answer>{WIN}</answer>\nBut wait, that",
        f"[THINK]<answer>{WIN}</answer>[/THINK]",
        "<answer></answer>",
        f"<answer>{WIN}",
        f"</answer>{WIN}<answer>",
        f"<answer>{WIN.rpartition('from')[0]}</answer>",
        f"<answer>{WIN}</answer><ANSWER>0 to 2</ANSWER>",
        f"<think><answer>{WIN}</answer></think>",
        f"<think><answer>{WIN}</answer>",
        f"<answer>{WIN}</answer></think>",
        f"<answer>{WIN}\n0 to 2</answer>",
        f"<answer>{WIN}\nor else</answer>",
        f"<answer>0 to 1\n{WIN}</answer>",
        f"<answer>{WIN.replace('0 to 2', '-4 to 2')}</answer>",
        f"<answer>{WIN.replace('2 cards', '3 cards')}</answer>",
        long_win(201),
        long_win(100_000),
        f"<answer>{'9' * 10**6} to 1</answer>",
        "<answer>" * 10**5,
    ]
    assert [str(each)[:99] for each in tricks if puzzles.score_answer(each, ITEM)] == []


@given(st.permutations(WIN.splitlines()), st.text("0a2 .\n", max_size=4), st.integers(0, 3))
def test_shuffled_and_damaged_solutions(moves, junk, place):
    lines = [*moves[:place], junk, *moves[place:]]
    expected = moves == WIN.splitlines() and not junk.strip(" .\n")
    assert puzzles.score_answer("\n".join(["<answer>", *lines, "</answer>"]), ITEM) == expected


def test_the_reward_function_of_the_example(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "puzzle_reward.py", run_name="__main__")
    assert capsys.readouterr().out.endswith("[1.0, 0.0, 0.0]\n")
