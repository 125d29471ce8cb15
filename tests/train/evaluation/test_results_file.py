"""The results file: saving, loading, verifying, and resuming it as a journal."""

import errno
import gzip
import json
import shutil
import subprocess
import sys
import tracemalloc

import gymnasium
import numpy as np
import pytest
from support import SAMPLES

from pilegym import agents
from pilegym.envs.games import SUITE, suite_deals
from pilegym.train import Evaluation, evaluate
from pilegym.train.io.files import locked

STEAL = "steal-the-pile"


def first_legal(observation, mask):
    return mask.argmax()


def clumsy(observation, mask):
    return -3 if int(observation[::3].sum() * 100) % 3 == 0 else np.flatnonzero(mask)[-1]


def rewritten(path, change):
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    change(*lines)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.mark.parametrize(
    ("game", "options", "name"),
    [
        ("pile-on", {"ranks": 2, "spaces": 1, "deals": 40}, "results.jsonl"),
        ("pile-on", {"mask": "useful", "deals": [9, 3, 4]}, "results.jsonl.gz"),
        ("PileOn6x1-v0", {"deals": 9}, "results.json"),
        (STEAL, {"players": 3, "deals": 4, "opponents": ["random", ["greedy", "counting"]]}, "r"),
    ],
)
def test_a_saved_evaluation_comes_back_whole(tmp_path, game, options, name):
    played = evaluate(game, ["random", "greedy", clumsy], seed=5, **options)
    assert any(row["illegal"] for row in played.summary["results"])
    played.save(tmp_path / name, extra={"steps": 7})
    loaded = Evaluation.load(tmp_path / name)
    loaded.verify()
    assert Evaluation.load(tmp_path / name, verify=True).summary == played.summary
    assert (loaded.summary, loaded.extra) == (played.summary, {"steps": 7})
    np.testing.assert_equal(loaded.games, played.games)
    with pytest.raises(ValueError, match="exists already"):
        played.save(tmp_path / name)


@pytest.fixture
def saved(tmp_path):
    evaluate("StealThePile2p-v0", "random", deals=5).save(tmp_path / "results.jsonl")
    return tmp_path / "results.jsonl"


def with_game(key, change):
    """Changes the fourth game, which is deal 2 from seat 1."""
    return lambda _, line: line[key].__setitem__(3, change(line[key][3]))


def without_last(_, line):
    line.update(games="2-10", moves=line["moves"][:-1], scores=line["scores"][:-1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (with_game("scores", lambda score: score + 0.25), "seat 1 .* on deal 2 .* its score is"),
        (with_game("scores", lambda _: float("nan")), "deal 2 .* its score is nan"),
        (with_game("moves", lambda moves: moves[:-1]), "deal 2 .* move 48 is missing"),
        (with_game("moves", lambda moves: moves + "0"), "deal 2 .* move 49 comes after the end"),
        (with_game("moves", lambda moves: "9" + moves[1:]), "deal 2 .* move 1 is not possible"),
        (with_game("moves", lambda moves: " " + moves[1:]), "deal 2 .* move 1 is not possible"),
        (without_last, "seat 1 .* on deal 5 .* it is missing"),
        (lambda _, line: line.update(games="2-10,2"), "deal 1 .* it is stored twice"),
        (lambda _, line: line.update(games="4-13"), "deal 2 does not hold"),
        (lambda _, line: line.update(games="2-99999999999"), "within the limit"),
        (lambda _, line: line.pop("scores"), "it lacks 'scores'"),
        (lambda _, line: line["scores"].pop(), "10 games, but 10 lists of moves and 9 scores"),
        (
            lambda _, line: line.update(moves=["", *line["moves"][1:]], forfeits={"3": "7"}),
            "deal 1 does not hold",
        ),
        (
            lambda _, line: line.update(games="3", moves=[""], scores=[1], forfeits={"3": "7"}),
            "an opponent's forfeit",
        ),
        (lambda header, _: header.update(deals="1-6"), "deal 6 .* it is missing"),
        (lambda header, _: header.update(deals="2001"), "deal 2001 is not in"),
        (lambda header, _: header.update(set="steal-the-pile-v1"), "its set must be one of"),
        (lambda header, _: header["options"].update(hand=3), "is played with hand=None"),
        (lambda header, _: header.update(agents=[]), "names no agent"),
        (lambda header, _: header.update(results=3), "needs a newer pilegym"),
    ],
)
def test_a_file_that_does_not_hold_is_refused_with_its_first_fault(saved, change, cause):
    with pytest.raises(ValueError, match=f"results.jsonl.*{cause}"):
        Evaluation.load(rewritten(saved, change))


@pytest.mark.parametrize(
    ("start", "filling", "megabytes", "cause"),
    [
        (0, b"\0", 300, "unpacks to over"),
        (0, b"{}\n", 60, "unpacks to over"),
        (0, b"{}\n", 12, "no journal or results file"),
        (1, b"{}\n", 12, "it lacks 'games'"),
        (1, b"\n", 12, "it is missing"),
        (1, None, 12, "it is stored twice"),
    ],
)
def test_a_small_file_cannot_fill_the_memory(saved, start, filling, megabytes, cause):
    lines = saved.read_bytes().splitlines(keepends=True)
    filling = filling or lines[1]
    with gzip.open(path := saved.with_suffix(".gz"), "wb", 4) as file:
        file.writelines([*lines[:start], *[filling * (10**6 // len(filling))] * megabytes])
    tracemalloc.start()
    with pytest.raises(ValueError, match=cause):
        Evaluation.load(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 80e6


def test_whatever_is_saved_opens_however_well_it_packs(tmp_path):
    evaluate(STEAL, "random", deals=1).save(tmp_path / "r.gz", extra={"notes": "0" * 17_000_000})
    assert len(Evaluation.load(tmp_path / "r.gz").extra["notes"]) == 17_000_000


@pytest.mark.parametrize("contents", [b"", b"\xef\xbb\xbf", b"\xff\xfe{\0", b"\x1f\x8b", b"\x81"])
def test_an_empty_or_foreign_file_gets_one_line(command, tmp_path, contents):
    (tmp_path / "file").write_bytes(contents)
    for words in (["verify"], ["play", STEAL, "--replay"]):
        code, _, error = command(*words, tmp_path / "file")
        assert (bool(code), error.count("\n")) == (True, 1)


def test_a_tilde_is_the_home_folder_for_every_file(command, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    model = agents.from_text(lambda _: "", retries=0)
    result = evaluate(STEAL, model, deals=1, journal="~/journal", transcript="~/calls")
    result.save("~/saved")
    result.write_csv("~/csv")
    assert Evaluation.load("~/saved").summary == Evaluation.load("~/journal").summary
    flags = "eval", STEAL, "-a", "random", "--deals=1", "--out=~/out", "--csv=~/out.csv"
    assert [command(*flags)[0] for _ in "12"] == [0, 2]
    assert command("play", STEAL, "--replay=~/out", "--delay=0")[0] == 0
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
    assert len(list(tmp_path.glob("home/[!.]*"))) == 6


def test_a_weak_opponent_cannot_pass_for_counting(tmp_path):
    path = tmp_path / "results.jsonl"
    evaluate("StealThePile4p-v0", "greedy", opponents="random", deals=3).save(path)
    Evaluation.load(path).verify()
    path.write_text(path.read_text().replace('"random"', '"counting"'))
    with pytest.raises(ValueError, match=r"seat 0 .* deal 1 .* counting plays other moves"):
        Evaluation.load(path).verify()
    with pytest.raises(ValueError, match="counting plays other moves"):
        Evaluation.load(path, verify=True)


def test_stored_results_verify_without_torch():
    script = """
import sys
from pilegym.train import Evaluation
for loaded in map(Evaluation.load, sys.argv[1:]):
    loaded.verify()
    print([games["score"].sum().item() for games in loaded.games.values()], "torch" in sys.modules)
"""
    samples = sorted(SAMPLES.glob("results-v2-*.jsonl"))
    printed = subprocess.check_output([sys.executable, "-c", script, *samples], text=True)
    assert printed == "[3.0, 0.0] False\n[0.0] False\n"


@pytest.mark.parametrize("env_id", SUITE[2::2])
def test_a_suite_id_shows_its_own_observations_on_its_own_deals(env_id, monkeypatch):
    monkeypatch.setattr("pilegym.train.games.pile_on.task.solvable", None)
    seen, env = [], gymnasium.make(env_id)

    def policy(observations, masks):
        seen.append((observations, masks))
        return masks.argmax(1)

    result = evaluate(env_id, [agents.batched(policy), "random"])
    assert (result.summary["set"], result.summary["whole_set"]) == (f"{env_id}-test", True)
    assert len(result.games) == 2
    for games in result.games.values():
        assert np.array_equal(np.unique(games["deal"]), suite_deals(env_id))
    observations, masks = seen[0]
    assert env.observation_space.contains(observations[0])
    assert (observations.dtype, masks.shape[1]) == (env.observation_space.dtype, env.action_space.n)
    if env_id.startswith("PileOn"):
        first, info = env.reset(options={"deal": suite_deals(env_id)[0]})
        np.testing.assert_equal((observations[0], masks[0]), (first, info["action_mask"]))


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        ("PileOn4x1-v0", {"mask": "useful"}),
        ("PileOn4x1-v0", {"compact": False}),
        ("PileOn4x1-v0", {"ranks": 5}),
        ("StealThePile2p-v0", {"history": True}),
        ("StealThePile2p-v0", {"ranks": 5}),
        ("PileOnSmall-v0", {"set": "pile-on-hard-v1"}),
    ],
)
def test_a_set_takes_no_other_options_than_its_own(env_id, options):
    with pytest.raises(ValueError, match=r"is played with \w+="):
        evaluate(env_id, "random", **options)


@pytest.mark.parametrize(
    ("game", "options", "label"),
    [
        ("pile-on", {"mask": "useful"}, "pile-on-v1"),
        ("pile-on", {"ranks": 6, "set": "pile-on-v1"}, "pile-on-ranks6-v1"),
        ("PileOnThreeSpaces-v0", {}, "pile-on-spaces3-v1"),
        (STEAL, {"hand": 4}, "steal-the-pile-v1"),
        (STEAL, {"players": 4}, "steal-the-pile-players4-v1"),
        ("StealThePileTiny-v0", {}, "steal-the-pile-ranks3-hand2-v1"),
    ],
)
def test_only_the_standard_table_has_the_standard_label(game, options, label):
    summary = evaluate(game, "random", deals=1, **options).summary
    assert (summary["set"], summary["whole_set"]) == (label, False)


@pytest.mark.parametrize(
    ("agent", "settings", "cause"),
    [
        ("rollout", {"budget": 3}, "budget = 2, not 3"),
        ("tips", {}, "played with digest"),
        ("rollout", {"ranks": 5}, "has options"),
        ("rollout", {"compact": True}, "form = plain, not compact"),
    ],
)
def test_a_journal_is_refused_for_another_player_or_table(tmp_path, agent, settings, cause):
    usual = {"ranks": 4, "deals": 2, "budget": 2, "journal": tmp_path / "journal"}
    evaluate("pile-on", {"mine": "rollout"}, **usual)
    before = usual["journal"].read_bytes()
    with pytest.raises(ValueError, match=cause):
        evaluate("pile-on", {"mine": agent}, **usual | settings)
    assert usual["journal"].read_bytes() == before


def test_a_journal_knows_a_networks_weights_and_mode_and_a_declared_track(tmp_path):
    usual = {"ranks": 4, "deals": 2, "mask": "useful", "journal": tmp_path / "journal"}
    first = evaluate("pile-on", {"net": "student", "own": first_legal}, **usual)
    assert [row["mode"] for row in first.summary["results"]] == ["greedy-until-repeat", None]
    for players, settings, key in (
        ({"net": "ppo-reward"}, {}, "digest"),
        ({"net": "student"}, {"deterministic": False}, "mode"),
        ({"own": first_legal}, {"track": "rules"}, "track"),
    ):
        with pytest.raises(ValueError, match=f"were played with {key} ="):
            evaluate("pile-on", players, **usual, **settings)


def test_a_journal_keeps_the_games_of_earlier_calls_and_is_a_results_file(tmp_path):
    link, calls = tmp_path / "link", []
    link.symlink_to(tmp_path / "elsewhere" / "journal.jsonl")

    def counted(observation, mask):
        calls.append(1)
        return mask.argmax()

    evaluate(STEAL, counted, deals=2, journal=link)
    evaluate(STEAL, "random", deals=[7], journal=link)
    result = evaluate(STEAL, counted, deals=3, journal=link, resume=True)
    assert len(calls) == 3 * 48
    assert link.is_symlink()
    assert Evaluation.load(link).summary == result.summary
    result.write_csv(link, overwrite=True)
    assert link.is_symlink()
    assert link.resolve().read_text().startswith("row,")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"score": [[0.0]', '"score": [[1.0]', "seat 0 .* deal 1 .* its score is 1"),
        ('"score"', '"other"', "it lacks 'score'"),
    ],
)
def test_a_journal_of_format_1_is_checked_too(tmp_path, old, new, cause):
    journal = tmp_path / "journal.jsonl"
    journal.write_text((SAMPLES / "journal-v1.jsonl").read_text().replace(old, new))
    with pytest.raises(ValueError, match=cause):
        evaluate(STEAL, {"model": first_legal}, deals=1, journal=journal, resume=True)


def test_a_journal_of_format_1_is_upgraded(tmp_path):
    journal = shutil.copy(SAMPLES / "journal-v1.jsonl", tmp_path)
    evaluate(STEAL, {"model": first_legal}, deals=2, journal=journal, resume=True)
    loaded = Evaluation.load(journal)
    loaded.verify()
    assert loaded.games["model", "counting"]["cards"][:2].tolist() == [16, 39]


def test_a_journal_of_format_1_leaves_out_the_games_that_an_opponent_forfeited(tmp_path):
    header, first, second = map(json.loads, (SAMPLES / "journal-v1.jsonl").read_text().splitlines())
    for name, value in {"actions": "", "score": 1.0, "opponent_illegal": True}.items():
        second["columns"][name][0] = [value]
    journal = tmp_path / "journal.jsonl"
    journal.write_text("".join(json.dumps(line) + "\n" for line in (header, first, second)))
    resumed = evaluate(STEAL, {"model": first_legal}, deals=1, journal=journal, resume=True)
    [games] = resumed.games.values()
    [fresh] = evaluate(STEAL, first_legal, deals=1).games.values()
    assert games["actions"].tolist() == [first["columns"]["actions"][0][0], fresh["actions"][1]]


def test_a_lock_keeps_a_second_writer_out(tmp_path):
    with locked(tmp_path / ".journal.lock", ""), pytest.raises(ValueError, match="is writing to"):
        evaluate(STEAL, "random", deals=1, journal=tmp_path / "journal")


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_journal_works_where_there_are_no_locks(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no locks here")

    (tmp_path / ".journal.lock").touch()  # as a killed job leaves it
    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    result = evaluate(STEAL, "random", deals=1, journal=tmp_path / "journal")
    assert Evaluation.load(tmp_path / "journal").summary == result.summary
