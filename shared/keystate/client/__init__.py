"""The Python client. It needs none of the packages that the services do."""
