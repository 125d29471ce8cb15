"""Pile-On, a sorting patience for one player."""
