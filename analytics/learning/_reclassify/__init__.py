"""Learning some series again, within a plan that otherwise stands."""
