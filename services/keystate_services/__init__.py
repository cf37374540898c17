"""The five services, their jobs, and the programs that run them."""
