"""The render modes: pictures, coloured text, and the wrappers that use them."""

import itertools
import os
import re
import subprocess
import sys
from collections import Counter

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import HumanRendering, RecordVideo
from pettingzoo.test import render_test
from PIL import Image, ImageColor

from pilegym import agents
from pilegym.envs import steal_the_pile_v0
from pilegym.envs.core.cards import RANKS, Card, rank_colours
from pilegym.envs.drawing import faces
from pilegym.envs.drawing.canvas import MARK
from pilegym.envs.pile_on.render import render
from pilegym.envs.pile_on.render.text import cards_of
from pilegym.envs.steal_the_pile.render.scene import scene_of

IDS = ["PileOn-v0", "StealThePile-v0"]
SORTED_DECK = [rank for _ in range(4) for rank in range(1, RANKS + 1)]


def marked(frame):
    return (frame == ImageColor.getrgb(MARK)).all(2)


def random_steps(env, seed):
    """Reset a Gymnasium env and play it out, yielding each observation."""
    chance = np.random.default_rng(seed)
    observation, info = env.reset(seed=seed)
    yield observation
    ended = False
    while not ended:
        action = chance.choice(np.flatnonzero(info["action_mask"]))
        observation, _, terminated, truncated, info = env.step(action)
        ended = terminated or truncated
        yield observation


def random_turns(env, seed):
    """Play an AEC env out from where it is, yielding its record in each position."""
    chance = np.random.default_rng(seed)
    yield env.games[0]
    while not env.terminations[env.agent_selection]:
        env.step(chance.choice(np.flatnonzero(env.last()[0]["action_mask"])))
        yield env.games[0]


def visible_cards(scene):
    held = [card for seat in scene.seats for card in (*seat.hand, seat.top) if card]
    return Counter(held + scene.open_cards)


def test_each_card_has_a_face_of_its_own_in_its_colour():
    cards = [Card(rank, suit) for rank in range(1, RANKS + 1) for suit in range(4)]
    assert len({faces.face(card).tobytes() for card in cards}) == 52
    for card in cards:
        index = np.asarray(faces.face(card), int)[4:34, 4:19]
        assert (index[..., 0] - index[..., 2] > 100).any() == card.red


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("PileOn-v0", {}),
        ("PileOn-v0", {"layout": "columns", "spaces": 4}),
        ("PileOn-v0", {"ranks": 2, "spaces": 1}),
        ("PileOn-v0", {"ranks": 3, "layout": "columns"}),
        *(("StealThePile-v0", {"players": players}) for players in (2, 5, 7, 12)),
    ],
)
def test_frames_keep_one_size_that_suits_video(env_id, options):
    env = gymnasium.make(env_id, render_mode="rgb_array", **options)
    frames = [env.render() for _ in itertools.islice(random_steps(env, 1), 25)]
    [(height, width, channels)] = {frame.shape for frame in frames}
    assert (height % 16, width % 16, channels, frames[0].dtype) == (0, 0, 3, np.uint8)
    assert all((before != after).any() for before, after in itertools.pairwise(frames))


@pytest.mark.parametrize("players", range(2, 13))
def test_every_seat_is_drawn_whole_at_every_table(players):
    env = steal_the_pile_v0.env(players=players, render_mode="rgb_array")
    env.reset(seed=0)
    frame = env.render()
    for seat in scene_of(env.games[0], None).seats:
        assert shows(frame, seat.hand[-1])


def shows(frame, card):
    """Whether the card lies somewhere in the frame, uncovered but for its rim."""
    face = np.asarray(faces.face(card))[6:-6, 6:-6, :3]
    lines = [row.tobytes() for row in frame]
    for y, line in enumerate(lines[: -len(face)]):
        x = -1
        while (x := line.find(face[6].tobytes(), x + 1)) >= 0:
            if np.array_equal(frame[y - 6 :, x // 3 :][: len(face), : face.shape[1]], face):
                return True
    return False


@pytest.mark.parametrize("env_id", IDS)
@pytest.mark.parametrize("mode", ["rgb_array", "human"])
def test_rendering_changes_neither_the_game_nor_the_next_one(env_id, mode):
    plain, drawn = gymnasium.make(env_id), gymnasium.make(env_id, render_mode=mode)
    steps = zip(random_steps(plain, 3), random_steps(drawn, 3), strict=True)
    for expected, observation in itertools.islice(steps, 12):
        drawn.render()
        assert np.array_equal(observation, expected)
    assert np.array_equal(drawn.reset()[0], plain.reset()[0])
    assert drawn.np_random.random() == plain.np_random.random()


def test_a_numbered_deal_shows_its_true_suits_and_they_follow_the_cards():
    env = gymnasium.make("PileOn-v0", render_mode="rgb_array")
    env.reset(options={"deal": 1})
    env.step(13 * 4)  # from pile 0 to the first space
    piles = cards_of(env.unwrapped.engine.games[0])
    # The first cards of Microsoft FreeCell's game 1
    assert " ".join(str(pile[0]) for pile in piles[:8]) == "J♦ 2♦ 9♥ J♣ 5♦ 7♥ 7♣ 5♥"
    assert [str(card) for card in piles[13]] == ["7♦"]
    assert shows(env.render(), piles[13][0])


LARGE = [(26, 3, 4), (13, 2, 8), (13, 8, 5), (64, 8, 8), (14, 1, 2)]


def after_a_move(ranks, spaces, capacity):
    """A game whose first top card has gone to the last space, and its slots by place."""
    env = gymnasium.make("PileOn-v0", ranks=ranks, spaces=spaces, capacity=capacity)
    env.reset(seed=0)
    observation, *_ = env.step((ranks + spaces - 1) * capacity)
    return env.unwrapped.engine.games[0], observation.reshape(-1, capacity).tolist()


@pytest.mark.parametrize("table", LARGE)
@pytest.mark.parametrize("mode", ["ansi", "human"])
def test_any_table_fits_a_terminal_and_shows_each_card_in_its_place(table, mode):
    game, slots = after_a_move(*table)
    names = ".A23456789TJQK" if table[0] <= RANKS else [".", *range(1, 65)]
    expected = [[str(place), *(str(names[r]) for r in pile)] for place, pile in enumerate(slots)]
    for layout in ("fans", "columns"):
        shown = re.sub(r"\x1b\[[0-9;]*m", "", render(game, mode, layout))
        assert max(map(len, shown.splitlines())) <= 80
        cards, caption = re.split("step |Move 1: ", shown)
        assert mode == "ansi" or f"from 0 to {len(slots) - 1}" in caption
        rows = [words for line in cards.splitlines() if (words := re.findall(r"[\w.]+", line))]
        if layout == "columns":
            blocks = (rows[at : at + table[2] + 1] for at in range(0, len(rows), table[2] + 1))
            rows = [column for block in blocks for column in zip(*block, strict=True)]
        assert list(itertools.chain(*rows)) == list(itertools.chain(*expected))


@pytest.mark.parametrize("table", LARGE)
@pytest.mark.parametrize("layout", ["fans", "columns"])
def test_any_table_fits_a_screen_and_each_numbered_rank_has_its_colour(table, layout):
    game, _ = after_a_move(*table)
    frame = render(game, "rgb_array", layout)
    assert max(frame.shape) <= 1600
    assert marked(frame).any()
    if table[0] <= RANKS:
        assert all(shows(frame, pile[-1]) for pile in cards_of(game)[1 : table[0]])
        return
    pixels = {colour: count for count, colour in Image.fromarray(frame).getcolors(frame.size)}
    papers = {ImageColor.getrgb(rank_colours(rank)[0]) for rank in range(1, table[0] + 1)}
    assert len(papers) == table[0]
    assert all(700 < pixels[paper] / table[2] < 34 * 34 for paper in papers)


def test_only_the_last_move_of_pile_on_is_marked():
    env = gymnasium.make("PileOn-v0", layout="columns", render_mode="rgb_array")
    env.reset(options={"deal": 1})
    assert not marked(env.render()).any()
    env.step((7 * 15 + 14) * 4)
    frame = env.render()
    places = (np.flatnonzero(marked(frame).any(0)) - 16) * 15 // (frame.shape[1] - 32)
    assert set(places.tolist()) == {7, 14}
    env.step(0)  # illegal
    assert not marked(env.render()).any()


@pytest.mark.parametrize(("players", "decks"), [(2, 1), (5, 1), (7, 2), (12, 1), (12, 2)])
def test_each_card_of_steal_the_pile_keeps_its_suit(players, decks):
    env = steal_the_pile_v0.env(players=players, decks=decks)
    env.reset(seed=players)
    before, shown = None, Counter()
    for game in random_turns(env, 0):
        scene = scene_of(game, None)
        assert [seat.top.rank if seat.top else 0 for seat in scene.seats] == [
            *game["top"][:players]
        ]
        assert Counter(card.rank for card in scene.open_cards) == +Counter(
            dict(enumerate(game["open"]))
        )
        if before is None:
            shown.update(scene.open_cards)
        else:
            move = scene.last
            assert move.card in before.seats[before.turn].hand
            assert move.card in (scene.seats[move.seat].top, *scene.open_cards)
            assert scene.deck < before.deck or visible_cards(scene) <= visible_cards(before)
            shown[move.card] += 1
        before = scene
    assert len(shown) == 52
    assert set(shown.values()) == {decks}


@pytest.mark.parametrize("mode", ["rgb_array", "ansi"])
def test_a_seat_sees_no_other_hand(mode):
    def drawn(deck, viewer):
        env = steal_the_pile_v0.env(render_mode=mode, viewer=viewer)
        env.reset(seed=0, options={"deck": deck})
        return env.render()

    swapped = SORTED_DECK.copy()
    swapped[1], swapped[12] = swapped[12], swapped[1]  # a card of player_1, and one in the deck
    for viewer, same in [(0, True), ("player_0", True), ("player_1", False), (None, False)]:
        assert np.array_equal(drawn(SORTED_DECK, viewer), drawn(swapped, viewer)) == same


def test_the_one_seat_env_shows_only_the_learners_hand(capsys):
    env = gymnasium.make("StealThePile-v0", players=3, render_mode="human")
    env.reset(seed=0, options={"seat": 2})
    lines = [line for line in capsys.readouterr().out.splitlines() if " hand " in line]
    assert ["??" in line for line in lines] == [True, True, False]


@pytest.mark.parametrize("viewer", [2, -1, "player_2", "all", True])
def test_a_viewer_must_sit_at_the_table(viewer):
    with pytest.raises(ValueError, match="viewer must be"):
        steal_the_pile_v0.env(viewer=viewer)


def test_a_sampled_game_is_drawn_to_its_end():
    env = steal_the_pile_v0.env(players=3)
    env.reset(seed=0)
    list(itertools.islice(random_turns(env, 0), 30))
    sampled = steal_the_pile_v0.sample_game(env.observe("player_1"), 1, 0, render_mode="rgb_array")
    for game in random_turns(sampled, 0):
        assert max(visible_cards(scene_of(game, None)).values()) == 1
        assert not marked(sampled.render()).any()


def test_the_end_of_steal_the_pile_shows_the_envs_counts():
    env = steal_the_pile_v0.env(players=4)
    for seed in range(5):
        env.reset(seed=seed)
        *_, game = random_turns(env, seed)
        shown = [(seat.pile + seat.leftovers, seat.won) for seat in scene_of(game, 0).seats]
        assert shown == [(info["cards"], info["win_share"] > 0) for info in env.infos.values()]


def test_sixteen_open_cards_fit():
    start = [*range(1, 9), 13, 13, 13, 13, 9, 10, 11, 12]
    deck = start + list((Counter(SORTED_DECK) - Counter(start)).elements())
    env = steal_the_pile_v0.env(render_mode="rgb_array")
    env.reset(seed=0, options={"deck": deck})
    for rank in range(12):
        env.step(rank * 3)
    open_cards = scene_of(env.games[0], None).open_cards
    assert len(open_cards) == 16
    assert shows(env.render(), open_cards[-1])


def test_human_mode_prints_each_step(capsys):
    env = gymnasium.make("PileOn-v0", render_mode="human")
    env.reset(options={"deal": 1})
    env.step(13 * 4)
    assert env.render() is None
    printed = capsys.readouterr().out
    assert printed.count("The deal") == 1
    assert printed.count("Move 1: a Seven from 0 to 13") == 2


@pytest.mark.parametrize("env_id", IDS)
def test_a_batch_draws_the_games_of_single_envs(env_id):
    batch = gymnasium.make_vec(env_id, num_envs=2, render_mode="rgb_array")
    batch.reset(seed=5)
    for row, frame in enumerate(batch.render()):
        env = gymnasium.make(env_id, render_mode="rgb_array")
        env.reset(seed=5 + row)
        assert np.array_equal(frame, env.render())


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::SyntaxWarning")  # MoviePy's
@pytest.mark.parametrize("env_id", IDS)
def test_record_video(env_id, tmp_path):
    env = RecordVideo(gymnasium.make(env_id, render_mode="rgb_array"), str(tmp_path / "videos"))
    list(itertools.islice(random_steps(env, 0), 3))
    env.close()
    [video] = (tmp_path / "videos").iterdir()
    assert video.read_bytes()[4:8] == b"ftyp"
    assert video.stat().st_size > 10_000


@pytest.mark.parametrize("env_id", IDS)
def test_human_rendering_puts_the_frame_in_a_window(env_id, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    import pygame

    env = HumanRendering(gymnasium.make(env_id, render_mode="rgb_array"))
    env.metadata = env.metadata | {"render_fps": 1000}
    list(itertools.islice(random_steps(env, 0), 2))
    in_window = pygame.surfarray.array3d(env.window).swapaxes(0, 1)
    assert np.array_equal(in_window, env.unwrapped.render())
    env.close()


def test_pettingzoos_render_test(capsys):
    render_test(steal_the_pile_v0.env)
    assert "to play" in capsys.readouterr().out


def test_pillow_loads_only_for_a_picture_and_suits_fall_back_to_letters():
    script = (
        "import sys, gymnasium\n"
        "gymnasium.make('pilegym:PileOn-v0', render_mode='human').reset(options={'deal': 1})\n"
        "gymnasium.make('pilegym:StealThePile-v0', render_mode='human').reset()\n"
        "assert 'PIL' not in sys.modules"
    )
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"Jd  Qc  Ts  7d" in done.stdout


def test_the_caption_tells_a_win(capsys):
    env = gymnasium.make("PileOn-v0", ranks=3, render_mode="human")
    agent = agents.load("pile-on", "solver")
    observation, info = env.reset(options={"deal": 1})
    while not info["is_success"]:
        observation, *_, info = env.step(agent.act(observation, info["action_mask"]))
    assert capsys.readouterr().out.endswith("Won: every rank lies in one pile\n")
