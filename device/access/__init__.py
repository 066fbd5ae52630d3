"""Who may enter, and when. Reads no clock and no disk."""
