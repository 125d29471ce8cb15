"""Both games once more, plain and slow, written from the rules and sharing no code with them."""

import math
from collections import Counter
from itertools import pairwise, product

import numpy as np

LETTERS = "-A23456789TJQK"


def piles_from(text, spaces=0):
    piles = [[LETTERS.index(card) for card in word.strip("-")] for word in text.split()]
    return piles + [[] for _ in range(spaces)]


def piles_in(observation):
    slots = np.ravel(observation)
    piles = slots.reshape(-1, (slots == slots.max()).sum()).tolist()
    return [[rank for rank in pile if rank] for pile in piles]


def capacity_of(piles):
    cards = [rank for pile in piles for rank in pile]
    return cards.count(cards[0])


def step_limit(piles):
    cards = sum(map(len, piles))
    return 200 if cards <= 52 else 4 * cards


def numbered_deal(number, ranks=13, spaces=2, capacity=4):
    deck = [rank for rank in range(1, ranks + 1) for _ in range(capacity)]
    dealt = []
    while deck:
        number = (214013 * number + 2531011) % 2**31
        pick = (number >> 16) % len(deck)
        deck[pick], deck[-1] = deck[-1], deck[pick]
        dealt.append(deck.pop())
    return [dealt[pile::ranks] for pile in range(ranks)] + [[] for _ in range(spaces)]


def legal_moves(piles):
    capacity = capacity_of(piles)
    return [
        (source, target, count)
        for (source, giving), (target, taking) in product(enumerate(piles), repeat=2)
        if source != target and giving and (not taking or taking[-1] == giving[-1])
        for count in range(1, len(giving) + 1)
        if len(set(giving[-count:])) == 1 and len(taking) + count <= capacity
    ]


def useful_moves(piles):
    legal, capacity = legal_moves(piles), capacity_of(piles)
    return [
        (source, target, count)
        for source, target, count in legal
        if piles[source] != piles[source][:1] * capacity
        and (piles[target] or len(set(piles[source])) > 1)
        and (piles[target] or target == piles.index([]))
        and (source, target, count + 1) not in legal
    ]


def moved(piles, move):
    source, target, count = move
    after = [list(pile) for pile in piles]
    after[target] += after[source][-count:]
    del after[source][-count:]
    return after


def action_of(piles, move):
    source, target, count = move
    return (source * len(piles) + target) * capacity_of(piles) + count - 1


def breaks(piles):
    return sum(below != above for pile in piles for below, above in pairwise(pile))


def is_won(piles):
    capacity = capacity_of(piles)
    return all(pile == pile[:1] * capacity for pile in piles)


def reachable(piles):
    """Each position that moves lead to, up to the order of places, with its distance."""
    layer, seen, distance = [piles], {str(sorted(piles))}, 0
    while layer:
        following = []
        for position in layer:
            yield position, distance
            for move in legal_moves(position):
                after = moved(position, move)
                if str(sorted(after)) not in seen:
                    seen.add(str(sorted(after)))
                    following.append(after)
        layer, distance = following, distance + 1


def is_lost(piles):
    now = breaks(piles)
    return now > 0 and not any(
        breaks(moved(position, move)) < now
        for position, _ in reachable(piles)
        for move in legal_moves(position)
    )


def shortest_win(piles):
    return next((distance for position, distance in reachable(piles) if is_won(position)), None)


def by_rank(cards, ranks=13):
    counts = Counter(cards)
    return [counts[rank] for rank in range(1, ranks + 1)]


class StealThePile:
    def __init__(self, players, deck, hand=None):
        self.players, self.deck, self.size = players, list(deck), len(deck)
        self.ranks, usual = max(deck), 3 if players in (5, 6) else 4
        self.hand = hand or usual
        self.small = (self.ranks, self.hand) != (13, usual)
        self.dealt_hands, self.moves = [], []
        self.hands = [[] for _ in range(players)]
        self.piles = [[] for _ in range(players)]
        self.dealer = players - 1
        self.deal()
        self.open = [self.deck.pop(0) for _ in range(2 if players == 5 else 4)]
        self.first_open = list(self.open)

    def deal(self):
        for _ in range(self.hand):
            for step in range(1, self.players + 1):
                if self.deck:
                    self.hands[(self.dealer + step) % self.players].append(self.deck.pop(0))
        self.dealt_hands.append([sorted(hand) for hand in self.hands])
        self.turn = (self.dealer + 1) % self.players

    @property
    def over(self):
        return not any(self.hands)

    def from_seat(self, seat, by_seat):
        return [by_seat[(seat + step) % self.players] for step in range(self.players)]

    def legal_actions(self):
        actions = set()
        for rank in self.hands[self.turn]:
            piles = self.from_seat(self.turn, self.piles)
            targets = [1 + step for step, pile in enumerate(piles) if pile[-1:] == [rank]]
            if rank in self.open or not targets:
                targets.append(0)
            actions |= {(rank - 1) * (self.players + 1) + target for target in targets}
        return sorted(actions)

    def play(self, action):
        rank, target = action // (self.players + 1) + 1, action % (self.players + 1)
        self.hands[self.turn].remove(rank)
        self.moves.append((rank, target))
        if target:
            victim = (self.turn + target - 1) % self.players
            stolen, self.piles[victim] = self.piles[victim], []
            self.piles[self.turn] += [*stolen, rank]
        elif rank in self.open:
            self.open.remove(rank)
            self.piles[self.turn] += [rank, rank]
        else:
            self.open.append(rank)
        if any(self.hands):
            self.turn = (self.turn + 1) % self.players
            while not self.hands[self.turn]:
                self.turn = (self.turn + 1) % self.players
        elif self.deck:
            self.dealer = (self.dealer + 1) % self.players
            self.deal()

    def final_counts(self):
        sizes = [len(pile) for pile in self.piles]
        bonus = len(self.open) // sizes.count(min(sizes))
        return [size + bonus * (size == min(sizes)) for size in sizes]

    def rewards(self, kind):
        counts = self.final_counts()
        if kind == "cards":
            return [(count - sum(counts) / self.players) / self.size for count in counts]
        shares = [(count == max(counts)) / counts.count(max(counts)) for count in counts]
        return [(self.players * share - 1) / (self.players - 1) for share in shares]

    def view(self, seat, history=False):
        sizes = {"ranks": self.ranks, "cards_a_hand": self.hand} if self.small or history else {}
        return self.table_view(seat) | sizes | (self.history_view(seat) if history else {})

    def history_view(self, seat):
        cards, targets = self.size - len(self.first_open), range(self.players + 1)
        hands = [hands[seat] for hands in self.dealt_hands]
        hands += [[]] * (math.ceil(cards / (self.players * self.hand)) - len(hands))
        moves = self.moves + [(None, None)] * (cards - len(self.moves))
        return {
            "first_open": by_rank(self.first_open, self.ranks),
            "dealt_hands": [by_rank(hand, self.ranks) for hand in hands],
            "move_ranks": [by_rank([rank], self.ranks) for rank, _ in moves],
            "move_targets": [[int(each == target) for each in targets] for _, target in moves],
        }

    def table_view(self, seat):
        piles = self.from_seat(seat, self.piles)
        return {
            "hand": by_rank(self.hands[seat]),
            "open_piles": by_rank(self.open),
            "played": by_rank(self.open + [card for pile in piles for card in pile]),
            "deck_left": len(self.deck),
            "decks": self.size // (4 * self.ranks),
            "players": self.players,
            "pile_tops": [by_rank(pile[-1:]) for pile in piles],
            "pile_sizes": [len(pile) for pile in piles],
            "hand_sizes": [len(hand) for hand in self.from_seat(seat, self.hands)],
            "dealer": [int(s == self.dealer) for s in self.from_seat(seat, range(self.players))],
        }
