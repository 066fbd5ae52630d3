"""The half of the terminal that sees: camera, light, matching and enrolment."""
