"""Reading and writing the documents that people and agents share."""
