"""What the reports of several services share."""
