"""The application: terminal, reader, store, settings and commands."""
