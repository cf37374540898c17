"""What every service runs on: gRPC plumbing, the job queue and job execution."""
