"""Data files, model files and downloads: bytes to plain data, and back."""
