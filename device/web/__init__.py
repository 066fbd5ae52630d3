"""The admin page and its API, in a process of their own."""
