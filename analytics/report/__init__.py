"""The self-contained page that shows what tiering would save."""
