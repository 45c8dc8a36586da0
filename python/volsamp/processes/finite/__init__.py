"""DPPs on finitely many items."""
