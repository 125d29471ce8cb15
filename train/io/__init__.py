"""Files, figures and progress bars."""
