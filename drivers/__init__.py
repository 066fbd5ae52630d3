"""Camera, LEDs, relay, buttons and feedback: a protocol each, real and simulated."""
