"""The cluster mode: the same services and jobs as separate processes, on S3 and Celery."""
