"""Playing history through the samplers that agents run, and scoring the result."""
