"""Playing history through the decisions that agents run, and scoring the result."""
