"""Timing, memory and tables."""
