"""A fitted model: its parts, its file, and the migrations of older files."""
