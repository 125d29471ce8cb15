"""Evaluation: from played games to the results file, metrics, tables and reports."""
