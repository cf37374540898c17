"""One reader for each format of dataset or labels. They run on workers."""
