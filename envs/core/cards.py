"""Ranks and suits. Ranks count from 1 (Ace) to 13 (King); 0 means no card."""

RANKS = 13
SUITS = 4
RANK_LETTERS = "-A23456789TJQK"
SUIT_LETTERS = "CDHS"
SUIT_SYMBOLS = "♣♦♥♠"
