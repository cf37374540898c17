"""Every option, request, job and result, declared once. A test holds the .proto files to these."""
