"""One writer for each format of dataset."""
