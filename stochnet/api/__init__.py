"""One file for each command, named as in `cli/`."""
