"""People and their fingers, encrypted in SQLite. Imports no image library."""
