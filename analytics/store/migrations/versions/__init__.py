"""One migration a file. A released one never changes."""
