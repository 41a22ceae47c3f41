"""Whether a node's agents would start and work, for the pre-start check and for tierctl."""
