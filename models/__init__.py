"""Arrays in, arrays out: finger geometry, quality, matchers, training and evaluation."""
