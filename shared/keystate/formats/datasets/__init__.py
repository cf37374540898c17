"""One reader for each format of dataset. They run on workers."""
