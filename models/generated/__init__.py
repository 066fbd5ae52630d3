"""Fingers and window dirt that belong to nobody, for training, tests and the simulator."""
