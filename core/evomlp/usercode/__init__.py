"""Loads the files that users name, and observes what their code reads and does."""
