"""The default budget. Nothing is imported, so `--help` stays quick."""

OPTIMIZER = "bootstrap"
RUNS = 200
# Two for each role of the full harness.
PROPOSALS = 14
DEMOS = 2
