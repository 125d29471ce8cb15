"""The kernels that step games of Steal the Pile and write what the envs return."""

from ..core.arrays import Array, Ints, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.prng import below, derive
from . import observation, rules, tuned

# What a game's key is used for, by the index of the derived key
_DECK, _NEXT_GAME, _SEATING, _OPPONENT_MOVES = range(4)

OVER, REFUSED = -1, -2


@inline
def _draw(game: State, opponents: int) -> None:
    rules.shuffle_deck(game, derive(game.key, _DECK))
    seating = derive(game.key, _SEATING)
    game.seat = below(seating, rules.MAX_PLAYERS, game.players)
    for seat in range(game.players):
        game.lineup[seat] = below(seating, seat, opponents)
    game.key = derive(game.key, _NEXT_GAME)


@kernel
def draw(games: Array, opponents: int) -> None:
    """Draw each game's deck, the learner's seat, and one of `opponents` for every seat."""
    for row in range(len(games)):
        _draw(games[row], opponents)


@kernel
def begin(games: Array) -> None:
    for row in range(len(games)):
        rules.begin(games[row])


@kernel
def first_illegal(games: Array, actions: Ints) -> int:
    for row in range(len(games)):
        if not games[row].over and not rules.is_legal(games[row], actions[row]):
            return row
    return -1


@inline
def _play(game: State, action: int) -> None:
    if not game.over:  # an opponent may have forfeited before the learner's first turn
        tuned.play_or_forfeit(game, action)


@kernel
def advance(games: Array, actions: Ints, opponents: int) -> None:
    for row in range(len(games)):
        game = games[row]
        if game.ended:
            _draw(game, opponents)
            rules.begin(game)
        else:
            game.stepped = True
            _play(game, actions[row])


@inline
def _awaits_opponent(game: State) -> bool:
    return bool((not game.over) & (game.turn != game.seat))


@kernel
def ask(
    games: Array, entries: int, rows: Ints, observations: Array, masks: Masks, keys: Ints
) -> int:
    """Gather the games in which an opponent is on turn, with what it sees. Returns how many.

    Bit i of `entries` is set if the opponent is entry i of the list that seats are drawn from.
    """
    waiting = 0
    for row in range(len(games)):  # apart from the writing, this loop needs no branch
        game = games[row]
        rows[waiting] = row
        waiting += _awaits_opponent(game) & (entries >> game.lineup[tuned.on_turn(game)] & 1)
    for index in range(waiting):
        game = games[rows[index]]
        observation.write(game, game.turn, observations[index], masks[index])
        keys[index] = derive(derive(game.key, _OPPONENT_MOVES), game.moves)
    return waiting


@kernel
def answer(games: Array, rows: Ints, actions: Ints) -> bool:
    """Play the opponents' actions, and say whether one of these games awaits an opponent again."""
    again = False
    for index in range(len(actions)):
        game = games[rows[index]]
        _play(game, actions[index])
        again |= _awaits_opponent(game)
    return again


@kernel
def report(
    games: Array,
    reward_cards: bool,
    observations: Array,
    masks: Masks,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    seats: Ints,
    cards: Ints,
    win_shares: Array,
    is_success: Array,
    illegal: Array,
) -> None:
    for row in range(len(games)):
        game = games[row]
        observation.write(game, game.seat, observations[row], masks[row])
        # The learner hears of the end in a step, even if the game was over before its first turn.
        ended = game.ended = game.over & game.stepped
        own, share, reward = rules.outcome(game, game.seat & 15, reward_cards)
        if not ended:
            share = reward = 0.0
        seats[row], cards[row], illegal[row] = game.seat, own, game.offender == game.seat
        rewards[row], win_shares[row], is_success[row] = reward, share, share > 0
        terminated[row], truncated[row] = ended, False


@kernel
def observe_one(games: Array, seat: int, seen: Array, mask: Masks) -> None:
    observation.write(games[0], seat, seen, mask)


@kernel
def step_one(games: Array, action: int, forfeit: bool) -> int:
    """Play one action. Returns the seat on turn, OVER, or REFUSED if nothing was done."""
    game = games[0]
    if not forfeit and not rules.is_legal(game, action):
        return REFUSED
    rules.play_or_forfeit(game, action)
    return OVER if game.over else game.turn


@kernel
def outcome_one(games: Array, seat: int, reward_cards: bool) -> tuple[int, float, float]:
    return rules.outcome(games[0], seat, reward_cards)
