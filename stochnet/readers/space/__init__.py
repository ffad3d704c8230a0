"""Bodies in three dimensions: what a source's poses tell as a whole, once all of its files are read."""
