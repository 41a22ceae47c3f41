"""What is learned from one series at a time: tolerance, change points and SAX letters."""
