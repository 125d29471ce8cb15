"""The games as text: prompts, the answer format and the wrappers."""

import functools
import re

import gymnasium
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import random_action, shuffled_deck

from pilegym.envs import steal_the_pile_v0
from pilegym.envs.text import AECAsText, AsText, illegal_action, parse_move, to_text

STEAL = "steal-the-pile"
FORMS = [
    ("pile-on", "PileOn-v0", {}),
    ("pile-on", "PileOnCompact-v0", {}),
    ("pile-on", "PileOn-v0", {"ranks": 16, "spaces": 3, "capacity": 5}),
    ("pile-on", "PileOn13x2Deep8-v0", {}),
    (STEAL, "StealThePile-v0", {"players": 4}),
    (STEAL, "StealThePileTiny-v0", {"history": True}),
]


def listed(prompt):
    return re.search(r"Legal moves:\n(.*?)\n\n", prompt, re.DOTALL)[1].splitlines()


def scripted(prompt):
    moves = listed(prompt)
    return f"I could {moves[-1]}, but 2 of the 3 options lose.\n**Move:** {moves[0]}."


@pytest.mark.parametrize(("game", "env_id", "options"), FORMS)
def test_each_listed_move_is_found_again_and_prompts_tell_observations_apart(game, env_id, options):
    env, random, prompts = gymnasium.make(env_id, **options), np.random.default_rng(0), {}
    observation, info = env.reset(seed=0)
    for _ in range(25):
        mask = info["action_mask"]
        prompt = to_text(game, observation, mask)
        assert prompts.setdefault(prompt, observation.tobytes()) == observation.tobytes()
        assert parse_move(game, prompt, observation, mask) is None
        for wording in ("{}", "Hmm. Move: {}", "Answer: `{}`"):
            found = [parse_move(game, wording.format(m), observation, mask) for m in listed(prompt)]
            assert found == np.flatnonzero(mask).tolist()
        observation, _, *ends, info = env.step(random_action(mask, random))
        if any(ends):
            observation, info = env.reset()


def table_with_kings():
    """player_1 is on turn with K, A, 10 and 5. A King lies open, and one tops the other pile."""
    first = [13, 13, 2, 1, 2, 10, 2, 5, 13, 13, 3, 3]
    rest = [rank for rank in range(1, 14) for _ in range(4 - first.count(rank))]
    env = steal_the_pile_v0.env()
    env.reset(options={"deck": first + rest})
    env.step(12 * 3)
    return env


@functools.cache
def position(game):
    """A game's observation and mask, and two legal moves with their actions."""
    if game == STEAL:
        seen = table_with_kings().observe("player_1")
        observation, mask = seen["observation"], seen["action_mask"]
    else:
        observation, info = gymnasium.make(game).reset(options={"deal": 1})
        mask = info["action_mask"]
    moves = listed(to_text(game, observation, mask))
    return observation, mask, {"A": moves[0], "B": moves[-1]}, np.flatnonzero(mask)[0]


def parsed(game, answer):
    return parse_move(game, answer, *position(game)[:2])


def spelled_out(game, answer):
    return re.sub(r"\b[AB]\b", lambda letter: position(game)[2][letter[0]], answer)


CHOOSES_A = [
    "A",
    "- A",
    "Move: B\r\nWait, no. Move: A.\r\n",
    "B loses.\n\n### **Final move:** *A*",
    "Move: B\nWait, that loses.\n**Final Answer**\nA",
    "My answer:\n\nMove: A",
    "MOVE:\nA",
    "Move:\n1. A",
    "Move:\n\N{BULLET} `A`",
    "> -> **Move**: [A]! \N{WHITE HEAVY CHECK MARK}",
    "(Move: A)",
    "Move\N{FULLWIDTH COLON}\N{NARROW NO-BREAK SPACE}'A'",
    "<p>Hm.<br />\n<b>Move:</b> <code>A</code></p>",
    "B loses, so the answer is A.",
    "Move:\n```text\nA\n```",
    "```\nB\n```\nloses.\n```\nMove: A\n```",
    "I choose\n```A```",
    '```json\n{"reason": "B loses", "move": "A"}\n```',
    "The format is from <source> to <target>.\nMove: A",
    "Write Move: <source> <target>\n<hr>\nMove: A",
    "<plan>Hm.</plan>\n<check>Move: B</check>\nMove: A",
    "<|start|>assistant<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    "<|channel|>final<|message|>Move: A",
    '<ponder depth="2">Move: B</ponder><span style="color: red">Move: A</span>',
    "```\nfrom <source> to <target>\n```\nMove: A",
    "[Analysis]\n[EMPTY] is a space.\nMove: A",
    "<think>Move: B. No.</think><answer>A</answer>",
    "<answer>B</answer> is wrong.</think>A",
    "I use <answer> tags. Answer: <answer>\nA\n</answer>",
    "I use <answer> tags.\nMove: A",
    "<answer>B</answer><answer>B loses.\nMove: A</answer>",
    "<response>Move: A</response>",
    "<|im_start|>assistant\nMove: A<|im_end|>",
    "<|channel|>final<|message|>Move: A<|return|>",
    "It is <|begin_of_box|>A<|end_of_box|>.",
    r"\boxed{B} fails. The final answer is $\boxed{A}$",
    "Final answer:\n\\[\n\\boxed{\\textbf{Move: }\\text{A}}\n\\]",
    r"Move: \(\boxed{\mathrm{A}}\)",
]
CHOOSES_NOTHING = [
    "",
    "not B",
    "I would say B",
    "Playing B would lose\nMove: resign",
    "Move: B\nMove: resign",
    "Move: B\nMove:",
    "Move: not B",
    "Move: B?",
    "Move: B\nBut wait, that",
    "Move: B\nThis move is safer than A",
    "<answer>B</answer> Or perhaps",
    "<answer>A</answer>\nB",
    r"$\boxed{B}$, I think",
    "```\nMove: B\n```\nHm",
    "The options:\n- B",
    "Move: <del>B</del>",
    "Move: B or A",
    "Move: B would lose",
    "~~Move: B~~",
    "The worst move: B",
    "Move: B\nSo here is a better move: A",
    r"Move: \boxed{A} or \boxed{B}",
    r"<answer>not \boxed{B}</answer>",
    "<answer>A\nB</answer>",
    "Move: A\n<answer>B",
    "Move: A\n\\boxed{B",
    "<think>\nMove: B",
    "<think>\nMove: B</think>",
    "Move: B\n</think>",
    *(f"Move: B\n{tag}" for tag in ("<|end_of_thought|>", "<|END_MUSING|>", "<|idea_end|>")),
    *(f"Move: B\n{tag}" for tag in ("<channel|>", "[/THINK]", "<think>", "<answer>")),
    "Let me see.\n<think>\nMove: B",
    '<thinking mode="deep">Move: B',
    "```thinking\nMove: B",
    "Let me <thinking>\nMove: B",
    "<plan>Hm.</plan><check>Move: B",
    "<|start|>assistant<|channel|>analysis<|message|>Move: B",
    "<think>Hm.</think>Move: A\n<think>Move: B",
    "<think>Hm.</think>Move: B\n<think>No",
    "<think><reasoning>Hm.</reasoning>\nMove: B",
    "<think>" + "Hm. " * 10_000 + "\nMove: B",
]


@pytest.mark.parametrize("game", ["PileOn-v0", "PileOnCompact-v0", STEAL])
def test_only_the_whole_of_the_final_answer_counts(game):
    expected = dict.fromkeys(CHOOSES_A, position(game)[3]) | dict.fromkeys(CHOOSES_NOTHING)
    assert {answer: parsed(game, spelled_out(game, answer)) for answer in expected} == expected


THOUGHTS = [
    ("<think>", "</think>"),
    ("<Ponder>", "</ponder>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<start_working_out>", "<end_working_out>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|>"),
]
ENDS_OF_TURN = [
    *("", "<|im_end|>", "<|eot_id|>", "</s>", "\n<end_of_turn>\n<eos>", "<|end|>", "[|endofturn|]"),
    *("<\uff5cend▁of▁sentence\uff5c>", "<|END_RESPONSE|><|END_OF_TURN_TOKEN|>", "<seed:eos>"),
    *("[EOS]", "[e~[", "<|end_of_text|>", "<|role_end|>", "<turn|>", "**.<|endoftext|><pad><pad>"),
]


@pytest.mark.parametrize(("opening", "closing"), THOUGHTS)
@pytest.mark.parametrize("marked", ["Move: {}", "<answer>{}</answer>", r"\boxed{{{}}}"])
def test_no_draft_is_played_whatever_marks_the_thinking(opening, closing, marked):
    game = "PileOnCompact-v0"
    *_, moves, first = position(game)
    draft, final = f"Hm.\n{marked.format(moves['B'])}\n", marked.format(moves["A"])
    for end in ENDS_OF_TURN:
        for cut_off in (f"{opening}{draft}", f"{opening}{draft}{closing}", f"{draft}But wait"):
            assert parsed(game, cut_off + end) is None
        for thought in (f"{opening}{draft}{closing}", f"{draft}{closing}"):
            assert parsed(game, thought + final + end) == first
            assert parsed(game, thought + moves["A"] + end) == first


# Past the start of a reply, nothing tells <|inner_prefix|> from the token that closes it.
@pytest.mark.parametrize(("opening", "closing"), [t for t in THOUGHTS if "inner" not in t[0]])
@pytest.mark.parametrize("lead", ["Sure! ", "Well, ", "<|im_start|>assistant\n", "<plan>.</plan>"])
def test_thinking_may_open_anywhere(opening, closing, lead):
    game = "PileOnCompact-v0"
    *_, moves, first = position(game)
    thought = f"{lead}{opening}Hm.\nMove: {moves['B']}"
    assert parsed(game, thought) is None
    assert parsed(game, f"{thought}{closing}Move: {moves['A']}") == first


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        (r"\boxed{4 \to 13}", (4, 13, 1)),
        (r"\boxed{\text{from } 6 \text{ to } 14\ (\text{1 card})}", (6, 14, 1)),
        ("Move: from pile 6 to pile 13", (6, 13, 2)),
        ("Move: 6 -> 14 (1 card)", (6, 14, 1)),
        ("Move: from 6 to 13 (3 cards)", None),
        ("Move: from 0 to 1", None),
        ("Move: from -1 to 13", None),
        ("Move: -1 to 13", None),
        ("Move: from 0.1 to 13", None),
        ("Move: from 1 to 130", None),
        ("Move: from 40 to 13", None),
        ("Move: 1", None),
    ],
)
def test_spellings_in_pile_on(answer, move):
    assert parsed("PileOn-v0", answer) == (move and (move[0] * 15 + move[1]) * 4 + move[2] - 1)


def test_the_prompt_of_a_large_table_has_its_capacity_and_numbers_for_ranks():
    piles = [[rank % 30 + 1] + [rank] * 6 for rank in range(1, 31)] + [[]] * 2
    env = AsText(gymnasium.make("PileOn-v0", ranks=30, capacity=7))
    prompt, _ = env.reset(options={"piles": piles})
    assert "at most 7 cards" in prompt
    assert "Pile 9: 11 10 10 10 10 10 10\n" in prompt
    assert "Ten" not in prompt
    assert env.step("Move: from 29 to 30 (8 cards)")[-1]["unparsable"]
    assert "Pile 31: 30 30 30 30 30 30\n" in env.step("Move: from 29 to 31")[0]


def test_a_long_prompt_lies_in_the_space():
    piles = [[rank % 32 + 1] + [rank] * 7 for rank in range(1, 33)] + [[]] * 8
    env = AsText(gymnasium.make("PileOn-v0", ranks=32, spaces=8, capacity=8))
    prompt, _ = env.reset(options={"piles": piles})
    assert len(prompt) > 40_000
    assert prompt in env.observation_space


def test_a_compact_move_takes_no_other_number_of_cards_than_was_named():
    assert parsed("PileOnCompact-v0", "from 6 to 13 (2 cards)") == 6 * 15 + 13
    assert parsed("PileOnCompact-v0", "from 6 to 13 (1 card)") is None


@pytest.mark.parametrize(
    ("answer", "move"),
    [
        ("play a in the centre", (1, 0)),
        ("Move: play a King on the pile of Opponent 1", (13, 2)),
        ("Move: 10 in the center", (10, 0)),
        ("Move: play a card in the centre", None),
        ("Move: play -5 in the centre", None),
        ("Move: play K", None),
        ("Move: play Q in the centre", None),
        ("Move: play 9 on the pile of opponent 2", None),  # would wrap round to T in the centre
    ],
)
def test_spellings_in_steal_the_pile(answer, move):
    assert parsed(STEAL, answer) == (move and (move[0] - 1) * 3 + move[1])


PIECES = [
    *("Move:", "my ", "final ", "<answer>", "</answer>", "<think>", "</think>", "\\boxed{", "{"),
    *("}", "\n", " ", ".", "*", "-", "->", "from ", " to ", "play ", " in the centre", "0", "13"),
]
JUNK = st.lists(st.sampled_from([*PIECES, " A ", " B "]) | st.text(max_size=3)).map("".join)


@pytest.mark.parametrize("game", ["PileOn-v0", STEAL])
@settings(max_examples=150)
@given(junk=JUNK)
def test_any_text_gives_a_legal_move_or_none_and_never_overrides_a_final_answer(game, junk):
    _, mask, moves, first = position(game)
    junk = spelled_out(game, junk)
    action = parsed(game, junk)
    assert action is None or mask[action]
    assert parsed(game, f"{junk}\nMove: {moves['A']}") in (first, None)
    assert parsed(game, f"<think>{junk}</think>Move: {moves['A']}") in (first, None)
    assert parsed(game, f"<reasoning>{junk}</reasoning>Move: {moves['A']}") == first
    assert parsed(game, f"{junk}\nMove: {moves['A']}\nBut{junk}</think>") is None


@pytest.mark.parametrize(
    "piece",
    [
        *PIECES,
        "Move ",
        "Move: \\boxed{{}",
        ". my",
        "<",
        "[A",
        "<|a",
        "\n<think>",
        "`",
        "1. ",
        "<p ",
    ],
)
def test_huge_answers_are_read_to_their_end(piece):
    """A pattern that is quadratic in any of these would need some 10**10 steps."""
    flood = piece * (200_000 // len(piece))
    for answer in (flood, f"Move: {flood}x", f"\\boxed{{{flood}", f"<answer>{flood}", f"<{flood}"):
        assert parsed("PileOn-v0", answer) is None
    assert parsed("PileOn-v0", f"{flood}</think>Move: 0 to 13") == position("PileOn-v0")[3]


def test_a_prompt_has_the_table_and_the_played_cards():
    prompt = AECAsText(table_with_kings()).observe("player_1")
    for line in (
        "Your hand: A 5 T K",
        "Open cards in the centre: 3 3 K",
        "Opponent 1: a pile of 2 cards with K on top, 3 cards in hand\n",
        "first open ones included: 3 3 K K K",
        "Cards left in the deck: 40",
    ):
        assert line in prompt


def test_the_history_names_who_made_each_move():
    env, movers = steal_the_pile_v0.env(players=3, history=True), []
    env.reset(seed=0)
    for _ in range(30):
        movers.append((int(env.agent_selection[-1]) - 1) % 3)
        env.step(env.last()[0]["action_mask"].argmax())
    named = re.findall(r"^\d+\. (.*):", AECAsText(env).observe("player_1"), re.MULTILINE)
    assert named == [["you", "opponent 1", "opponent 2"][seat] for seat in movers]


@given(seed=st.integers(0, 2**32), history=st.booleans())
def test_hidden_cards_change_no_prompt(seed, history):
    random = np.random.default_rng(seed)
    deck = np.array(shuffled_deck(random))
    hidden = [1, 3, 5, 7, *range(12, 52)]
    prompts = set()
    for _ in range(2):
        env = AECAsText(steal_the_pile_v0.env(history=history))
        env.reset(options={"deck": deck})
        prompts.add(env.observe("player_0"))
        deck[hidden] = random.permutation(deck[hidden])
    assert len(prompts) == 1


@pytest.mark.parametrize(
    ("env_id", "illegal"), [("PileOn-v0", "3 to 3"), ("StealThePile-v0", "play A on my pile")]
)
def test_the_wrapper_tells_unparsable_from_illegal(env_id, illegal):
    env = AsText(gymnasium.make(env_id))
    flags = []
    for answer in (scripted, lambda _: "no idea", lambda _: illegal):
        prompt, _ = env.reset(seed=0)
        assert prompt in env.observation_space
        info = env.step(answer(prompt))[-1]
        flags.append((info["unparsable"], info["illegal"]))
    assert flags == [(False, False), (True, False), (False, True)]


def test_every_info_of_the_aec_wrapper_tells_unparsable_from_illegal():
    env = AECAsText(steal_the_pile_v0.env(players=3))
    for answer, flags in (("no idea", (True, False)), ("play A on my pile", (False, True))):
        env.reset(seed=0)
        for _ in range(2):
            assert list(env.infos.values()) == [{"unparsable": False}] * 3
            env.step(scripted(env.last()[0]))
        env.step(answer)
        last = {}
        for agent in env.agent_iter():
            info = env.last()[-1]
            last[agent] = info["unparsable"], info["illegal"]
            env.step(None)
        assert last == {"player_0": (False, False), "player_1": (False, False), "player_2": flags}


def test_no_legal_move_stands_in_for_an_unparsable_answer():
    assert illegal_action(np.array([1, 0, 1])) == 1
    with pytest.raises(ValueError, match="no illegal action"):
        illegal_action(np.ones(3))
