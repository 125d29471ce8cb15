from ..core.cards import RANK_NAMES, Card, counted, rank_in_words  # TEMP

__all__ = ["RANK_NAMES", "Card", "counted", "rank_in_words"]
