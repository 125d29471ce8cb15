from .training import train_runs as train_runs  # TEMP
