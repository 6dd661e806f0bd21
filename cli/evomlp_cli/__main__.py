"""Runs the command as `python -m evomlp_cli`."""

from evomlp_cli import main

main()
