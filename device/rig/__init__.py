"""Building and checking a terminal: boot settings, calibration, the doctor and recording."""
