"""What each change does to the rows of the store."""
