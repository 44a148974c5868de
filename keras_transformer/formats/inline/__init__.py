"""The syntax inside a string, which several formats share. Each module offers layers of it."""
