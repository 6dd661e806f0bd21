"""A study: every optimizer on every problem, several times. It plans, runs and stores the runs.

`engine.run_study` is the way in. The engine knows problems and optimizers, and nothing of what any
problem is about.
"""
