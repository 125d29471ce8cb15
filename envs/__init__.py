"""The two games: rules, batch engines, and Gymnasium and PettingZoo adapters."""
