"""Each link from an agent to a reader, and the one list of what is wrong with any of them."""
