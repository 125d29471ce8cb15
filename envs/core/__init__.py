"""What every game's envs are built from: the engine, its adapters, and checks of input."""
