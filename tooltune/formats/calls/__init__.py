"""One module for each call format: its syntax and its parser. `formats.registry` lists them."""
