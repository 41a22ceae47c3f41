"""Every decision, and no clock, file or socket: the pollster and replay both run this."""
