"""What `make images`, `up`, `down` and `deploy` run. It needs only the standard library."""
