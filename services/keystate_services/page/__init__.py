"""The labelling page. It is a client of the services."""
