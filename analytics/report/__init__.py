"""The self-contained page that shows what the plugin would save, see and give up on a history."""
