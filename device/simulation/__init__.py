"""The terminal in one process, on simulated drivers and simulated time."""
