"""Which hosts save, what they have saved, and the key that they trust."""
