"""Tables of tracks, whatever file holds them."""
