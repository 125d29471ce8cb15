"""Evaluation: from played games to figures, tables and reports."""
