"""Training of the shipped weights. Needs torch; a terminal never imports this."""
