"""Plumbing for the other packages, which import its modules one by one. None is public."""
