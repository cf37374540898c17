"""Datasets, segments and labels."""
