"""What the service and its agents say to each other, and how it is signed."""
