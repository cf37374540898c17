"""One reader for each format of labels. Pickles are read on the client, and the rest on workers."""
