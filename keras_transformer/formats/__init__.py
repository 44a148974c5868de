"""A module for each format, which alone knows its syntax. None is public."""
