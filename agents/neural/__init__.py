"""Networks as agents, and the files that hold their weights. All of this needs torch."""
