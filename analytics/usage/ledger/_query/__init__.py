"""From rows to totals."""
