"""A run is a folder: its record, its files, and the store that holds them all."""
