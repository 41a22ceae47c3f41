"""Reading history, and putting it on a regular grid."""
