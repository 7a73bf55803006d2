"""One reader for each kind of transcript. `choice` picks among them."""
