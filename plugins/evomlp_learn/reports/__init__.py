"""The HTML page beside a model, and the tables and sentences that it shares with the terminal."""
