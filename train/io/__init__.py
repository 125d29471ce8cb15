"""Files, tables, figures and progress bars."""
