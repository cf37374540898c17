"""Runs: from a request to a graph of jobs, and from those to a result."""
