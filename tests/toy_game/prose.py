"""High Card in words, for language models and for `pilegym play`."""

NAMES = ["first", "second", "third", "fourth"]


def rules(observation):
    return "Pick the highest card."


def table(observation):
    return "Cards: " + " ".join(str(round(3 * value)) for value in observation)


def moves(observation, mask):
    return [name for name, legal in zip(NAMES, mask, strict=True) if legal]


def read_move(words, observation, mask):
    return NAMES.index(words) if words in NAMES else None
