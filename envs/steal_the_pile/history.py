"""Perfect recall: the part of an observation that holds all that its seat has seen, in order.

Seats play in the order in which they are dealt to. So the seat that makes move n is the one that
got the n-th of the cards that went into hands.
"""

from ..core.arrays import Array, Ints, State
from ..kernels.jit import inline, kernel
from . import observation as layout
from . import rules
from .rules import MAX_HAND


@inline
def _length(game: State) -> tuple[int, int]:
    return layout.length_of_game(game.players, rules.deck_size(game), rules.full_hand(game))


@inline
def starts(game: State) -> tuple[int, int, int, int, int]:
    """Where each of `observation.history_fields` starts, and where the last one ends."""
    (rounds, moves), ranks = _length(game), rules.ranks_of(game)
    first_open = layout.end_of_fields(game.players) + layout.SIZES
    dealt_hands = first_open + ranks
    move_ranks = dealt_hands + rounds * ranks
    move_targets = move_ranks + moves * ranks
    end = move_targets + moves * (game.players + 1)
    return first_open, dealt_hands, move_ranks, move_targets, end


@inline
def _first_seat(game: State) -> int:
    """The seat that began the game. It is seat 0 unless the table was read off an observation."""
    rounds_past = min(game.moves // rules.cards_a_round(game), _length(game)[0] - 1)
    return int((game.dealer + 1 - rounds_past) % game.players)


@inline
def mover(game: State, move: int) -> int:
    """The seat that makes a move, counted from 0."""
    return int((_first_seat(game) + move // rules.cards_a_round(game) + move) % game.players)


@inline
def seat_of_observer(game: State) -> int:
    """Where the observer really sits, in a game that was read off its observation."""
    return int(-_first_seat(game) % game.players)


@inline
def _place_in_deck(game: State, card: int) -> int:
    """Of the `card`-th card that goes into a hand."""
    return card if card < rules.cards_a_round(game) else card + rules.first_open_cards(game.players)


@inline
def write(game: State, seat: int, observation: Array) -> None:
    """Add the history to what `observation.write` wrote."""
    first_open, dealt_hands, move_ranks, move_targets, _ = starts(game)
    players, ranks, a_round = game.players, rules.ranks_of(game), rules.cards_a_round(game)
    layout.write_sizes(game, observation)
    for place in range(a_round, min(a_round + rules.first_open_cards(players), game.dealt)):
        observation[first_open + game.deck[place] - 1] += 1 / 4
    order = seat - _first_seat(game)  # of the seat in the first round; it moves up by one a round
    for past in range(game.moves // a_round + 1):
        for card in range(past * a_round + (order - past) % players, (past + 1) * a_round, players):
            place = _place_in_deck(game, card)
            if place < game.dealt:
                observation[dealt_hands + past * ranks + game.deck[place] - 1] += 1 / MAX_HAND
    for move in range(game.moves):
        rank, target = rules.decode(players, game.history[move])
        observation[move_ranks + move * ranks + rank - 1] = 1
        observation[move_targets + move * (players + 1) + target] = 1


@kernel
def append(games: Array, rows: Ints, seats: Ints, observations: Array) -> None:
    """Add to each observation the history of its seat in game `rows[i]`."""
    for index in range(len(observations)):
        write(games[rows[index]], seats[index], observations[index])


@inline
def _hot(observation: Array, start: int, count: int) -> int:
    index = 0
    for entry in range(count):
        index = entry if observation[start + entry] > 0.5 else index
    return index


@inline
def read_moves(game: State, observation: Array) -> None:
    """After `observation.read`, fill `game.history`."""
    _, _, move_ranks, move_targets, _ = starts(game)
    ranks, targets = rules.ranks_of(game), game.players + 1
    for move in range(game.moves):
        rank = 1 + _hot(observation, move_ranks + move * ranks, ranks)
        target = _hot(observation, move_targets + move * targets, targets)
        game.history[move] = rules.encode(game.players, rank, target)


@inline
def relive(game: State, observation: Array) -> bool:
    """Give a determinized game the past that its observation tells, and its seats their numbers.

    It stacks the deck so and plays the game again. Returns whether every move was legal.
    """
    read_moves(game, observation)
    for card in range(game.moves + game.in_hands):
        if card < game.moves:
            rank = rules.decode(game.players, game.history[card])[0]
        else:
            seat = mover(game, card)
            game.hand_size[seat] -= 1
            rank = game.hand[seat, game.hand_size[seat]]
        game.deck[_place_in_deck(game, card)] = rank
    first_open, place = starts(game)[0], rules.cards_a_round(game)
    end = place + rules.first_open_cards(game.players)
    for rank in range(1, rules.ranks_of(game) + 1):
        for _ in range(min(layout.whole(observation[first_open + rank - 1], 4), end - place)):
            game.deck[place] = rank
            place += 1
    return place == end and replay(game)


@inline
def replay(game: State) -> bool:
    """Play the game's moves again from its deck. Returns whether all were legal."""
    moves = game.moves
    rules.begin(game)
    while game.moves < moves and not game.over:
        rules.play_or_forfeit(game, game.history[game.moves])
    return bool(game.moves == moves)
