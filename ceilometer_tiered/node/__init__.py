"""What an admin runs on a node: switching the plugin on and off, and finding what is wrong."""
