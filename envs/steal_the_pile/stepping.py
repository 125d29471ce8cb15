"""The kernels that step games of Steal the Pile and write what the envs return."""

from ..core.arrays import Array, Ints, Masks, State
from ..kernels.jit import inline, kernel
from ..kernels.prng import below, derive
from . import history, observation, optimised, rules

# What a game's key is used for, by the index of the derived key
_DECK, _NEXT_GAME, _SEATING, _OPPONENT_MOVES, _POLICY_SEEDS = range(5)

OVER, REFUSED = -1, -2
_POSITIVE = 2**62 - 1  # masks an index, so that the compiler adds no case for a negative one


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
        optimised.begin(games[row])


@kernel
def take_over(games: Array, opponents: int) -> None:
    """Fit restored games to a batch, whose next report will say which have ended."""
    for row in range(len(games)):
        game = games[row]
        game.row, game.ended = row, False
        for seat in range(game.players):
            if 0 < opponents <= game.lineup[seat]:
                game.lineup[seat] %= opponents


@kernel
def first_illegal(games: Array, actions: Ints) -> int:
    for row in range(len(games)):
        game = games[row]
        if not (game.over or game.ended or rules.is_legal(game, actions[row])):
            return row
    return -1


@kernel
def advance(games: Array, actions: Ints, opponents: int, restart: bool) -> None:
    for row in range(len(games)):
        game = games[row]
        if not game.ended:
            game.steps += 1
            if not game.over:  # an opponent may have forfeited before the learner's first turn
                optimised.play_or_forfeit(game, actions[row])
        elif restart:
            _draw(game, opponents)
            optimised.begin(game)


@inline
def awaits_opponent(game: State) -> bool:
    return bool((not game.over) & (not game.ended) & (game.turn != game.seat))


@inline
def is_turn_of(game: State, entries: int) -> bool:
    """Bit i of `entries` is set if the opponent is entry i of those that seats are drawn from."""
    return bool(awaits_opponent(game) & (entries >> game.lineup[optimised.on_turn(game)] & 1))


@inline
def move_key(game: State) -> int:
    """What decides the randomness in the next move of an opponent."""
    return derive(derive(game.key, _OPPONENT_MOVES), game.moves)


@kernel
def gather(games: Array, entries: int, rows: Ints, seats: Ints, keys: Ints) -> int:
    """List the games in which an opponent is on turn. Returns how many."""
    waiting = 0
    for row in range(len(games)):  # apart from the keys, this loop needs no branch
        rows[waiting] = row
        waiting += is_turn_of(games[row], entries)
    for index in range(waiting):
        game = games[rows[index] & _POSITIVE]
        seats[index], keys[index] = game.turn, move_key(game)
    return waiting


@kernel
def answer(games: Array, rows: Ints, actions: Ints) -> bool:
    """Play the opponents' actions, and say whether one of these games awaits an opponent again."""
    again = False
    for index in range(len(actions)):
        game = games[rows[index] & _POSITIVE]
        optimised.play_or_forfeit(game, actions[index])
        again |= awaits_opponent(game)
    return again


@kernel
def held_seats(games: Array, among: Ints, entries: int, slots: Ints, seeds: Ints) -> int:
    """List the seats of an opponent, as `row * MAX_PLAYERS + seat`, each with a seed."""
    held = 0
    for row in among:
        game = games[row]
        for seat in range(game.players):
            if seat != game.seat and entries >> game.lineup[seat] & 1:
                slots[held] = game.row * rules.MAX_PLAYERS + seat
                seeds[held] = derive(derive(game.key, _POLICY_SEEDS), seat) & (2**32 - 1)
                held += 1
    return held


@kernel
def _observe(games: Array, rows: Ints, seats: Ints, observations: Array, masks: Masks) -> None:
    for index in range(len(observations)):
        observation.write(
            games[rows[index] & _POSITIVE], seats[index], observations[index], masks[index]
        )


def observe(
    games: Array, rows: Ints, seats: Ints, with_history: bool, observations: Array, masks: Masks
) -> None:
    """Write what `seats[i]` sees in game `rows[i]`."""
    _observe(games, rows, seats, observations, masks)
    if with_history:
        history.append(games, rows, seats, observations)


@kernel
def report_learner(
    games: Array,
    reward_cards: bool,
    max_steps: int,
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
    opponent_illegal: Array,
) -> None:
    for row in range(len(games)):
        game = games[row]
        seat = seats[row] = game.seat & 15
        observation.write(game, seat, observations[row], masks[row])
        # The learner hears of the end in a step, even if the game was over before its first turn.
        over = terminated[row] = game.over & (game.steps > 0)
        late = truncated[row] = game.steps >= max_steps
        game.ended = over | late
        own, share, reward = rules.outcome(game, seat, reward_cards)
        if not over:
            share = reward = 0.0
        cards[row], rewards[row], win_shares[row], is_success[row] = own, reward, share, share > 0
        illegal[row] = game.offender == seat
        opponent_illegal[row] = (game.offender != seat) & (game.offender != rules.NOBODY)


@inline
def _clear(array: Array) -> None:
    for entry in range(array.size):
        array.flat[entry] = 0


@kernel
def report_all(
    games: Array,
    reward_cards: bool,
    max_steps: int,
    observations: Array,
    masks: Masks,
    rewards: Array,
    terminated: Array,
    truncated: Array,
    seats: Ints,
    cards: Ints,
    win_shares: Array,
    illegal: Array,
) -> None:
    _clear(rewards)
    _clear(win_shares)
    _clear(illegal)
    for row in range(len(games)):
        game = games[row]
        if masks.shape[1]:  # a simulator's step asks for no observations
            observation.write(game, game.turn, observations[row], masks[row])
        late = truncated[row] = game.steps >= max_steps
        seats[row], terminated[row], game.ended = game.turn, game.over, game.over | late
        cards[row, 0], cards[row, 1] = game.pile[0], game.pile[1]  # two players need no loop
        for seat in range(2, cards.shape[1]):
            cards[row, seat] = game.pile[seat]
        if game.over:
            for seat in range(game.players):
                own, share, reward = rules.outcome(game, seat, reward_cards)
                cards[row, seat], win_shares[row, seat], rewards[row, seat] = own, share, reward
                illegal[row, seat] = game.offender == seat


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
    game.steps, game.ended = game.steps + 1, game.over
    return OVER if game.over else game.turn


@kernel
def outcome_one(games: Array, seat: int, reward_cards: bool) -> tuple[int, float, float]:
    return rules.outcome(games[0], seat, reward_cards)
