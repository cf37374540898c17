"""Gymnasium environments: which one a dataset came from, and playing many of them in step."""
