"""Checks of kubectl commands whose verb and flags exist."""
