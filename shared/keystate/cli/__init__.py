"""The command line. `app` lists the commands, and loads only the one that is run."""
