"""Stubs generated from protos/ by `make generate`."""
