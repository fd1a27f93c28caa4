"""The ways to start a run, and what surrounds the loop in each."""
