"""From a series' readings and events to its rows. Nothing here knows of the database."""
